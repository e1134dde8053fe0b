"""The confidence ball of Proposition 1: its score, its mean square and its radius."""

import math

import numpy as np
from scipy.special import digamma

from minimaxlab.projection.bases import Projection
from minimaxlab.projection.laws import OUTCOME, TREATED, FiniteLaw, Numbers
from minimaxlab.validation.scalars import (
    check_finite_scalar,
    check_integer,
    check_positive,
    check_probability,
)


def weighted_score(law: FiniteLaw) -> Numbers:
    """Z = WY/e − (1 − W)Y/(1 − e), whose conditional mean is τ(X).

    Parameters
    ----------
    law : FiniteLaw
        Its propensity must lie strictly between 0 and 1.

    Returns
    -------
    ndarray
        A row for each value of X, and a column for (W, Y) = (1, 1), (1, −1), (0, 1) and (0, −1).

    Examples
    --------
    >>> weighted_score(FiniteLaw([1], propensity=0.2))
    array([[ 5.  , -5.  , -1.25,  1.25]])
    """
    e = _check_overlap(law)[..., None]
    return np.asarray(TREATED * OUTCOME / e - (1 - TREATED) * OUTCOME / (1 - e))


def mean_square(projection: Projection) -> Numbers:
    """n times the mean squared error of the estimate: ``E[Z² b′G⁻¹b] − ‖τ_K‖²``.

    Parameters
    ----------
    projection : Projection
        A law and a basis. Outcomes are ±1, so that ``E[Z² | X] = 1/(e(1 − e))``.

    Returns
    -------
    ndarray
        One number for each law. It is exact if the law is given in fractions.

    Examples
    --------
    >>> law = FiniteLaw([0.5, 0.5], propensity=0.5, treated_mean=[0, 1])
    >>> float(mean_square(Projection(law, np.eye(2))))
    7.5
    """
    law, e = projection.law, _check_overlap(projection.law)
    squared_target_norm = projection.compute_squared_norm(projection.target)
    return np.asarray(projection.leverage / (e * (1 - e)) @ law.mass - squared_target_norm)


def ball_radius(*, score_bound: float, dimension: int, n: float, miss_level: float) -> float:
    """The note's radius, r = A sqrt(K/(nη)).

    Parameters
    ----------
    score_bound : float
        A, with ``|Z| ≤ A``.
    dimension : int
        K, the number of basis functions.
    n : float
        The number of evaluation observations.
    miss_level : float
        η, the upper bound on the miscoverage probability.

    Returns
    -------
    float

    Examples
    --------
    >>> ball_radius(score_bound=2, dimension=4, n=1000, miss_level=0.1)
    0.4
    """
    miss_level = check_probability(miss_level, "miss_level")
    check_positive(score_bound=score_bound, dimension=dimension, n=n)
    squared_ratio = check_finite_scalar(dimension, "dimension") / (
        check_finite_scalar(n, "n") * miss_level
    )
    return check_finite_scalar(score_bound, "score_bound") * math.sqrt(squared_ratio)


def reuse_factor(candidates: int) -> float:
    """sqrt(1 + 1/2 + … + 1/J). Widened by this, the balls of J nested models cover all at once.

    This is ours, and false for models that are not nested. The scaled squared errors Tₖ increase
    with k, so every Tₖ/k is at most Σ (Tⱼ − Tⱼ₋₁)/j, whose mean is at most A²(1 + 1/2 + … + 1/J).

    Parameters
    ----------
    candidates : int
        The number J of models. Model K has the first K functions of a basis fixed in advance.

    Returns
    -------
    float

    Examples
    --------
    >>> round(reuse_factor(50), 3)
    2.121
    """
    return math.sqrt(digamma(check_integer(candidates, "candidates", minimum=1) + 1.0) - digamma(1))


def _check_overlap(law: FiniteLaw) -> Numbers:
    invalid_values = law.propensity[(law.propensity <= 0) | (law.propensity >= 1)]
    if invalid_values.size:
        raise ValueError(
            f"law.propensity must lie strictly between 0 and 1; got {invalid_values[0]}"
        )
    return law.propensity
