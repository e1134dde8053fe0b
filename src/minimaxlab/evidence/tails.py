"""The allowance that a mean's confidence interval makes for a power tail of the replications."""

import math

import numpy as np

from minimaxlab.numerics.arrays import Array

INFINITE_VARIANCE_SHAPE = 0.5
LOGNORMAL_SHAPE = 0.3  # the fitted shape of a standard lognormal sample, whose variance is finite
STABLE_TERM_COUNT = 200
MIN_TAIL_SIZE = 50  # fewer values cannot tell a power tail from a bounded mixture


def compute_tail_factor(deviations: Array) -> float:
    """The factor that lengthens the interval's upper side; infinite if the variance seems to be.

    `deviations` are the centred replications, scaled into [−1, 1]. A generalised Pareto law is
    fitted to the largest 3√n of them. Its mean excess is 1/(1 − shape) times an exponential's,
    and its variance is infinite from shape 1/2.
    """
    squares = deviations * deviations
    if not squares.sum() ** 2 <= STABLE_TERM_COUNT * (squares @ squares):
        return 1  # many terms share the variance, which a power tail would not allow
    tail_size = min(len(deviations) // 5, 3 * math.isqrt(len(deviations)))
    if tail_size < MIN_TAIL_SIZE:
        return 1
    tail = np.partition(deviations, -tail_size - 1)[-tail_size - 1 :]
    excesses = tail[tail > tail[0]] - tail[0]
    if not len(excesses):
        return 1
    shape, shape_error = _fit_pareto_shape(excesses), 1 / math.sqrt(len(excesses))
    if shape > max(INFINITE_VARIANCE_SHAPE, LOGNORMAL_SHAPE + 4 * shape_error):
        return math.inf
    return 1 / (1 - min(max(shape - shape_error, 0), INFINITE_VARIANCE_SHAPE))


def _fit_pareto_shape(excesses: Array) -> float:
    """The positive shape of greatest profile likelihood, on a grid of shape / scale."""
    rates = np.geomspace(0.02, 50, 100) / np.median(excesses)
    shapes = np.log1p(rates[:, None] * excesses).mean(axis=1)
    return float(shapes[np.argmax(np.log(rates / shapes) - shapes)])
