"""The doubly robust score of Proposition 2, its remainder, and bounds on the two."""

import numpy as np
from numpy.typing import ArrayLike

from minimaxlab.numerics.arrays import Array
from minimaxlab.projection.laws import OUTCOME, TREATED, FiniteLaw, Numbers, check_exact_or_float
from minimaxlab.validation.arrays import (
    check_boolean_array,
    check_column,
    check_finite,
    check_numeric_array,
)


class Nuisances:
    """Training-sample estimates of e, m0 and m1 at each value of X, or constants."""

    def __init__(
        self, *, propensity: ArrayLike, control_mean: ArrayLike = 0, treated_mean: ArrayLike = 0
    ) -> None:
        self.propensity, self.control_mean, self.treated_mean = np.broadcast_arrays(
            np.atleast_1d(check_exact_or_float(propensity, "propensity")),
            check_exact_or_float(control_mean, "control_mean"),
            check_exact_or_float(treated_mean, "treated_mean"),
        )
        invalid_entries = self.propensity[~((self.propensity > 0) & (self.propensity < 1))]
        if invalid_entries.size:
            raise ValueError(
                f"propensity must lie strictly between 0 and 1; got {invalid_entries[0]}"
            )
        check_finite(self.control_mean.astype(float, copy=False), "control_mean")
        check_finite(self.treated_mean.astype(float, copy=False), "treated_mean")


def compute_robust_score(fitted: Nuisances) -> Numbers:
    """``Z* = m̂1 − m̂0 + W(Y − m̂1)/ê − (1 − W)(Y − m̂0)/(1 − ê)`` at each (X, W, Y)."""
    e, m0, m1 = (
        f[..., None] for f in (fitted.propensity, fitted.control_mean, fitted.treated_mean)
    )
    return _evaluate_score(TREATED, OUTCOME, e, m0, m1)


def compute_scores(
    y: ArrayLike,
    treated: ArrayLike,
    *,
    propensity: ArrayLike,
    control_mean: ArrayLike = 0,
    treated_mean: ArrayLike = 0,
) -> Array:
    """Z* for each observation. Each nuisance is a vector of predictions or a scalar."""
    sample_size = len(np.atleast_1d(check_numeric_array(y, "y")))
    outcome, is_treated = (
        check_column(y, "y", sample_size),
        check_boolean_array(treated, "treated", sample_size),
    )
    check_finite(outcome, "y")
    predictions = {
        "propensity": propensity,
        "control_mean": control_mean,
        "treated_mean": treated_mean,
    }
    fitted = Nuisances(
        **{
            name: check_column(f, name, sample_size) if np.ndim(f) else f
            for name, f in predictions.items()
        }
    )
    scores = _evaluate_score(
        is_treated, outcome, fitted.propensity, fitted.control_mean, fitted.treated_mean
    )
    return scores.astype(float, copy=False)


def compute_score_bound(overlap: float) -> float:
    """``A* = 2/ε``, if Y and the fitted means lie in [−1, 1] and ê in [ε, 1 − ε]. This is ours."""
    _check_overlap(overlap)
    return 2 / overlap


def compute_nuisance_errors(law: FiniteLaw, fitted: Nuisances) -> tuple[Numbers, Numbers, Numbers]:
    """ê − e, D0 = m̂0 − m0 and D1 = m̂1 − m1."""
    return (
        fitted.propensity - law.propensity,
        fitted.control_mean - law.control_mean,
        fitted.treated_mean - law.treated_mean,
    )


def compute_remainder(law: FiniteLaw, fitted: Nuisances) -> Numbers:
    """R = (ê − e) {D1/ê + D0/(1 − ê)}, the bias of the score given X."""
    propensity_error, d0, d1 = compute_nuisance_errors(law, fitted)
    return np.asarray(propensity_error * (d1 / fitted.propensity + d0 / (1 - fitted.propensity)))


def compute_product_bound(
    law: FiniteLaw, fitted: Nuisances, *, overlap: float, power: int = 4
) -> Numbers:
    """‖ê − e‖ (‖D0‖ + ‖D1‖)/ε in L^power. It bounds R in L^(power/2); the note has power 4."""
    _check_overlap(overlap)
    invalid_entries = np.minimum(fitted.propensity, 1 - fitted.propensity) < overlap * (1 - 1e-12)
    if invalid_entries.any():
        raise ValueError(
            f"fitted.propensity must lie in [{overlap:g}, {1 - overlap:g}];"
            f" got {fitted.propensity[invalid_entries][0]}"
        )
    propensity_error, d0, d1 = (
        law.compute_norm(error, power) for error in compute_nuisance_errors(law, fitted)
    )
    return np.asarray(propensity_error * (d0 + d1) / overlap)


def _evaluate_score(w: Numbers, y: Numbers, e: Numbers, m0: Numbers, m1: Numbers) -> Numbers:
    return np.asarray(m1 - m0 + w * (y - m1) / e - (1 - w) * (y - m0) / (1 - e))


def _check_overlap(overlap: float) -> None:
    if not 0 < overlap <= 0.5:
        raise ValueError(f"overlap must lie in (0, 1/2]; got {overlap}")
