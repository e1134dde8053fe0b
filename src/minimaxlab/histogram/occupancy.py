"""Two moments of a cell's count N ~ Binomial(m, p). A fraction p gives an exact answer."""

import math
from fractions import Fraction

import numpy as np

from minimaxlab.validation.scalars import check_integer

Number = float | Fraction

_SERIES_THRESHOLD = 100  # above this m·p the factorial series is exact to rounding
_MAX_COUNT = 300  # below that threshold, larger counts have probability under 1e-50


def compute_empty_probability(m: int, p: Number) -> Number:
    """P(N = 0) = (1 − p)^m, without loss of precision when 1 − p would round to 1."""
    m = _check_binomial_parameters(m, p)
    if isinstance(p, Fraction) or p == 1:
        return (1 - p) ** m
    return math.exp(m * math.log1p(-p))


def compute_reciprocal_moment(m: int, p: Number) -> Number:
    """h(m, p) = E[1{N > 0} / N] = Σ_{j ≥ 1} C(m, j) p^j (1 − p)^(m − j) / j.

    For a float p, the cost does not grow with m and the relative error is below 1e-13.
    """
    m = _check_binomial_parameters(m, p)
    if isinstance(p, Fraction):
        success_weight, failure_weight = p.numerator, p.denominator - p.numerator
        count_weights = (
            math.comb(m, j) * success_weight**j * failure_weight ** (m - j) for j in range(1, m + 1)
        )
        partial_sum = sum(Fraction(weight, j) for j, weight in enumerate(count_weights, start=1))
        return Fraction(partial_sum, p.denominator**m)
    if m == 0 or p == 0:
        return 0.0
    if p == 1:
        return 1 / m
    return _sum_factorial_series(m, p) if m * p > _SERIES_THRESHOLD else _sum_binomial_terms(m, p)


def _sum_binomial_terms(m: int, p: float) -> float:
    """h(m, p), with the probabilities computed by recurrence to avoid m!."""
    j = np.arange(1.0, min(m, _MAX_COUNT) + 1)
    log_weights = np.append(0, np.cumsum(np.log((float(m) - j + 1) / j * (p / (1 - p)))))
    weights = np.exp(log_weights - log_weights.max())
    return float(np.sum(weights[1:] / j) / np.sum(weights))


def _sum_factorial_series(m: int, p: float) -> float:
    """Σ_r (r − 1)! / ((m + 1) ⋯ (m + r) p^r), from 1/N = Σ_r (r − 1)! / ((N + 1) ⋯ (N + r))."""
    term, partial_sum = 1 / ((m + 1) * p), 0.0
    for r in range(1, 21):
        partial_sum += term
        term *= r / ((m + r + 1) * p)
    return partial_sum


def _check_binomial_parameters(m: int, p: Number) -> int:
    if not 0 <= p <= 1:
        raise ValueError(f"p must lie in [0, 1]; got {p}")
    return check_integer(m, "m", minimum=0)
