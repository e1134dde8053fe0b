"""The selection rule of Goldenshluger and Lepski: compare each fit with all the finer ones.

Fits μ_j run from coarse to fine. Suppose that ``|μ_j − μ| ≤ b_j + s_j``, where the noise bounds s_j
are known, and the bias bounds b_j are unknown but do not increase with j. The rule minimises
``A_j + 2 s_j``, where ``A_j = max over k ≥ j of (|μ_j − μ_k| − s_j − s_k)₊`` is the estimated bias.
Then ``A_j ≤ 2 b_j``, and the chosen fit errs by at most ``4 min_j (b_j + s_j)``.
"""

from typing import NamedTuple

import numpy as np

from minimaxlab.numerics.arrays import Array, Integers


class LepskiSelection(NamedTuple):
    """The index of the chosen fit, and its ``A + 2s``, which is at most ``2 min_j (b_j + s_j)``."""

    level: Integers
    radius: Array


def select_level(fits: Array, noise: Array, *, pooled: bool = False) -> LepskiSelection:
    """Apply the rule along the first axis of `fits`, separately at each index of the other axes.

    `noise` broadcasts to the shape of `fits`. A fit that does not exist has infinite noise.
    If one b_j bounds the bias at all indices, `pooled` lets each use the largest A_j of any.
    """
    # A_j is the largest distance from the interval μ_j ± s_j to a finer one, so one sweep finds them all.
    bias, max_lower_limit, min_upper_limit = np.empty(fits.shape), -np.inf, np.inf
    for j in reversed(range(len(fits))):
        low, high = fits[j] - noise[j], fits[j] + noise[j]
        # fmax and fmin ignore the NaN of a fit that does not exist.
        max_lower_limit, min_upper_limit = (
            np.fmax(max_lower_limit, low),
            np.fmin(min_upper_limit, high),
        )
        bias[j] = np.fmax(np.fmax(max_lower_limit - high, low - min_upper_limit), 0)
    if pooled:
        bias[:] = bias.max(axis=tuple(range(1, bias.ndim)), keepdims=True)
    criterion = bias + 2 * noise
    return LepskiSelection(criterion.argmin(axis=0), criterion.min(axis=0))
