"""Margins for the mean of a sample with too few events for its variance to be estimated."""

import numpy as np
from scipy.special import betaincinv

from minimaxlab.numerics.arrays import Array

MIN_EVENT_COUNT = 10


def compute_rare_event_margins(
    sample: Array, reference: Array, alpha: float
) -> tuple[float, float]:
    """How far below, and how far above, the mean of `sample` the population's mean may lie.

    An event is an outcome other than the majority's. On each side, the margin is the distance from
    the events' frequency to its Clopper-Pearson limit, times the mean size of such events in both
    `sample` and `reference`. Both margins are 0 if there is no majority, or events are many.
    """
    mode = np.median(sample)  # which a majority sets
    if np.count_nonzero(sample != mode) >= min(MIN_EVENT_COUNT, len(sample) / 2):
        return 0.0, 0.0
    deviations = np.append(sample, reference) - mode
    if not deviations.any() and mode in (0, 1):  # a binary outcome whose other value never occurred
        deviations = np.array([1 - 2 * mode])

    def compute_margin(sign: int) -> float:
        event_sizes, count = sign * deviations, np.count_nonzero(sign * (sample - mode) > 0)
        if not (event_sizes > 0).any():
            return 0.0
        limit = betaincinv(count + 1, len(sample) - count, 1 - alpha / 2)
        return float((limit - count / len(sample)) * event_sizes[event_sizes > 0].mean())

    return compute_margin(-1), compute_margin(1)
