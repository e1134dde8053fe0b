"""Hölder norms of a function known only by its values on a regular grid.

Finite differences are averages of true derivatives, so each result here is a lower bound that
rises to the true one as the grid is refined.
"""

import itertools
import math

import numpy as np

from minimaxlab.numerics.arrays import Array
from minimaxlab.numerics.polynomials import list_multi_indices


def compute_holder_degree(beta: float) -> int:
    """m = ⌈β⌉ − 1, the order of the highest derivative in the Hölder class of smoothness β."""
    return math.ceil(beta) - 1


def compute_finite_difference(values: Array, spacing: float, alpha: tuple[int, ...]) -> Array:
    """D^α by differences; the result is α_i points shorter along axis i."""
    for axis, order in enumerate(alpha):
        values = np.diff(values, order, axis=axis) / spacing**order
    return values


def compute_seminorm(values: Array, spacing: float, exponent: float) -> float:
    """max |g(x) − g(x′)| / ‖x − x′‖_∞^exponent, over pairs along the axes and the diagonals."""
    lags = np.unique(np.geomspace(1, min(values.shape) - 1, 40).round().astype(int))
    directions = [v for v in itertools.product((0, 1, -1), repeat=values.ndim) if v > (0,) * len(v)]
    quotients = []
    for lag, direction in itertools.product(lags, directions):
        slice_by_step = {0: slice(None), 1: slice(lag, None), -1: slice(None, -lag)}
        forward_slices, backward_slices = (
            tuple(slice_by_step[sign * step] for step in direction) for sign in (1, -1)
        )
        quotients.append(
            np.abs(values[forward_slices] - values[backward_slices]).max()
            / (lag * spacing) ** exponent
        )
    return float(np.max(quotients))


def compute_top_seminorm(values: Array, spacing: float, beta: float) -> float:
    """The largest (β − m)-seminorm among the derivatives of order m."""
    degree = compute_holder_degree(beta)
    top_order_indices = (
        alpha for alpha in list_multi_indices(values.ndim, degree) if sum(alpha) == degree
    )
    derivatives = (compute_finite_difference(values, spacing, alpha) for alpha in top_order_indices)
    return float(np.max([compute_seminorm(g, spacing, beta - degree) for g in derivatives]))


def compute_holder_radius(
    values: Array, spacing: float, beta: float, *, level: float = 0.0
) -> float:
    """The minimum L with level + g in H^β(L): every derivative to order m, and the top seminorm.

    `level` is passed separately so that it cannot round a tiny g away.
    """
    multi_indices = list_multi_indices(values.ndim, compute_holder_degree(beta))[1:]
    derivative_maxima = [
        np.abs(compute_finite_difference(values, spacing, alpha)).max() for alpha in multi_indices
    ]
    return float(
        np.max(
            [
                np.abs(level + values).max(),
                *derivative_maxima,
                compute_top_seminorm(values, spacing, beta),
            ]
        )
    )
