"""Kullback–Leibler divergences that retain relative precision when the two laws nearly coincide."""

import numpy as np
from numpy.polynomial.polynomial import polyval

from minimaxlab.numerics.arrays import Array

_SERIES = np.array([0, 0, *((-1) ** k / k for k in range(2, 20))])


def compute_bernoulli_kl(p: Array | float, shift: Array) -> Array:
    """KL(Bernoulli(p) ‖ Bernoulli(p + shift)).

    The shift is passed apart from p, because p + shift would round a small one away. The two
    first-order terms cancel exactly, so they are left out and both summands are positive.
    """
    success_term = p * _compute_log_remainder(shift / p)
    return success_term + (1 - p) * _compute_log_remainder(-shift / (1 - p))


def _compute_log_remainder(t: Array) -> Array:
    """t − log(1 + t)."""
    return np.where(np.abs(t) < 0.1, polyval(t, _SERIES), t - np.log1p(t))
