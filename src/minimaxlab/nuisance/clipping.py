"""Limits for an estimated propensity, from how often each arm occurs in its tails."""

import numpy as np

from minimaxlab.numerics.arrays import Array, Mask

PSEUDO_COUNT = 5


def compute_propensity_limits(propensity: Array, treated: Mask) -> tuple[float, float]:
    """The smallest and largest propensities that the out-of-fold estimates `propensity` support.

    A logistic model extrapolates to 0 and 1 where the truth may level off, and its weights then add
    variance and remove no bias. The lower limit is the least treated fraction among the k smallest
    estimates, over k, after adding `PSEUDO_COUNT` treated rows at the overall rate. Likewise above.
    """
    sorted_treatment = treated[np.argsort(propensity, kind="stable")]
    return _compute_min_fraction(sorted_treatment), 1 - _compute_min_fraction(
        ~sorted_treatment[::-1]
    )


def _compute_min_fraction(in_arm: Mask) -> float:
    tail_sizes = np.arange(1, len(in_arm) + 1) + PSEUDO_COUNT / in_arm.mean()
    return float(np.min((in_arm.cumsum() + PSEUDO_COUNT) / tail_sizes))
