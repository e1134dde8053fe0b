"""A test of `bound` against the outcomes, since clipping would hide a bound that is too low."""

import math

import numpy as np

from minimaxlab.numerics.arrays import Array
from minimaxlab.numerics.partitions import build_corners, find_bin_index, flatten_index

FALSE_POSITIVE_RATE = 1e-6  # the probability of rejecting a valid bound, under normal noise
MAX_CUBES = 2**12
RELATIVE_TOLERANCE = 1e-6  # outcomes may have been stored in single precision


def check_bound_consistency(points: Array, outcomes: Array, bound: float) -> None:
    """Raise ValueError if the mean outcome in some dyadic cube significantly exceeds `bound`.

    A cube's mean outcome estimates an average of the response, so it has no smoothing bias. Each
    cube gets Student's test, with Bonferroni's correction. Its variance is raised to the pooled
    one, so that a few tied outcomes do not give a zero standard error.
    """
    tolerated_bound = bound * (1 + RELATIVE_TOLERANCE)
    if not len(outcomes) or max(outcomes.max(), -outcomes.min()) <= tolerated_bound:
        return
    dim, overall_mean = points.shape[1], outcomes.mean()
    finest_level = int(math.log2(min(len(outcomes), MAX_CUBES))) // dim
    cube_indices, centred_outcomes = (
        flatten_index(find_bin_index(points, 2**finest_level), 2**finest_level),
        outcomes - overall_mean,
    )
    power_sums = np.array(
        [
            np.bincount(cube_indices, terms, 2 ** (finest_level * dim))
            for terms in (None, centred_outcomes, centred_outcomes**2)
        ]
    )
    for level in range(finest_level + 1):
        blocks = power_sums.reshape(3, *[2**level, 2 ** (finest_level - level)] * dim)
        level_sums = blocks.sum(axis=tuple(range(2, 2 * dim + 1, 2))).reshape(3, -1)
        tested_indices = np.flatnonzero(level_sums[0] > 1)
        counts, sums, square_sums = level_sums[:, tested_indices]
        means, residual_square_sums = (
            overall_mean + sums / counts,
            np.maximum(square_sums - sums**2 / counts, 0),
        )
        if not (np.abs(means) > tolerated_bound).any():
            continue
        from scipy.special import stdtrit  # deferred: SciPy would triple the import time

        variances = np.maximum(
            residual_square_sums / (counts - 1), residual_square_sums.sum() / (counts - 1).sum()
        )
        standard_errors = np.sqrt(variances / counts)
        critical_values = -stdtrit(
            counts - 1, FALSE_POSITIVE_RATE / (2 * len(tested_indices) * (finest_level + 1))
        )
        bound_excess = np.abs(means) - tolerated_bound - critical_values * standard_errors
        worst_index = bound_excess.argmax()
        if bound_excess[worst_index] > 0:
            corner = build_corners(2**level, dim)[tested_indices[worst_index]]
            box = " × ".join(f"[{low:g}, {low + 2.0**-level:g}]" for low in corner)
            raise ValueError(
                f"the data contradict bound = {bound:g}: the {counts[worst_index]:,.0f} treated"
                f" observations in {box} have mean outcome {means[worst_index]:.4g}, with standard error"
                f" {standard_errors[worst_index]:.2g}. Increase `bound`, or omit it"
            )
