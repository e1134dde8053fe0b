"""Lower bounds on the risk under Lemma 6's bump, given the risk under the null law (ours).

The bump has height Δ, and the estimator's risk under the null law is at most εΔ. The relative
bounds are fractions of Δ. They take `log_size` = log ε, which does not underflow for very large n.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from scipy.optimize import minimize_scalar
from scipy.special import ndtr, ndtri_exp

from minimaxlab.overlap.lemmas.testing_pair import BumpPair

_AMPLITUDE_SCALE = 1e-13


def compute_chi_square(pair: BumpPair) -> float:
    """χ²(P1 ‖ P0) for one observation.

    It is exactly quadratic in the bump's amplitude, and twice the KL divergence as that tends to 0.
    """
    scaled_pair = replace(pair, amplitude=_AMPLITUDE_SCALE * pair.amplitude)
    return 2 * scaled_pair.compute_kl() / _AMPLITUDE_SCALE**2


def compute_constrained_risk_bound(pair: BumpPair, n: float, null_risk: float) -> float:
    """Δ(1 − √(ε(1 + χ²)ⁿ)), a lower bound on the risk at x0, for `null_risk` = εΔ."""
    distance = math.sqrt(n * math.log1p(compute_chi_square(pair)))
    return pair.height * max(
        0.0, compute_cauchy_schwarz_bound(math.log(null_risk / pair.height), distance)
    )


def compute_cauchy_schwarz_bound(log_size: float, distance: float) -> float:
    """1 − √(ε exp λ²), where λ is the `distance`. It is negative where the bound is vacuous."""
    return -math.expm1(min((log_size + distance**2) / 2, 100))


def compute_neyman_pearson_bound(log_size: float, distance: float) -> float:
    """Φ(Φ⁻¹(1 − ε) − λ), the minimum risk over Δ for normal laws at distance λ."""
    return float(ndtr(-ndtri_exp(min(log_size, 0)) - distance))


class WorstBump(NamedTuple):
    """The largest lower bound over the bump's widths, and the distance λ that gives it."""

    risk: float
    distance: float


def find_worst_bump(
    relative_bound: Callable[[float, float], float], log_gain: float, power: float
) -> WorstBump:
    """Maximise λ^p · `relative_bound`, in units in which the bump's height is λ^p.

    In these units the risk under the null law is exp(−`log_gain`), which must be at most 1.
    """
    if not log_gain >= 0:
        raise ValueError(f"log_gain must be at least 0; got {log_gain}")

    def compute_risk(distance: float) -> float:
        return float(
            distance**power * relative_bound(-log_gain - power * math.log(distance), distance)
        )

    max_distance = math.sqrt(2 * log_gain) + 3  # where the optimal test has power near 1
    optimum = minimize_scalar(lambda distance: -compute_risk(distance), bounds=(0, max_distance))
    return WorstBump(max(0.0, -float(optimum.fun)), float(optimum.x))
