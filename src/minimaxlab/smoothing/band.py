"""A simultaneous confidence band for every response whose curvature is within a given bound.

The bound has one number for each covariate: the second derivative along any vector v is at most
``Σ curvature[k] v[k]²`` in absolute value. A weighted sum that is exact for planes then has a bias
of at most ``½ Σ |weight| × (that form, at the observation's offset)``, whatever the design.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from minimaxlab.numerics.arrays import Array, Mask
from minimaxlab.smoothing.grid import Bins, Grid
from minimaxlab.smoothing.noise import Noise

WEIGHTS_PER_BATCH = 2**16
BANDWIDTH_RATIO = 1.25
MAX_BANDWIDTHS = 60
MAX_CELLS = 40  # per axis, with two covariates: the cost grows as its fourth power


class SingularDesignError(ValueError):
    """The local linear design is singular at some node, to working precision."""


class BandOperator(NamedTuple):
    """At each node of `grid`, the band is ``weights @ bins.y + shift ± radius``."""

    bins: Bins
    grid: Grid
    weights: Array
    shift: Array
    radius: Array


def compute_band(bins: Bins, noise: Noise, points: Array, curvature: Array, alpha: float) -> Array:
    """The endpoints of the 1 − `alpha` band at `points`, which may lie outside the cube."""
    band = build_band_operator(bins, noise, points, curvature, alpha)
    node_values = np.array([band.weights @ band.bins.y + band.shift, band.radius])
    centre, radius = band.grid.interpolate_values(node_values, points)
    radius += compute_interpolation_error(band.grid, points, curvature)
    return np.array([centre - radius, centre + radius])


def build_band_operator(
    bins: Bins, noise: Noise, points: Array, curvature: Array, alpha: float
) -> BandOperator:
    """Local linear weights and radii on a grid that contains `points`."""
    n, dim = bins.count.sum(), bins.x.shape[1]
    max_cells = int(32 * n ** (1 / 5) if dim == 1 else min(6 * n ** (1 / 6), MAX_CELLS))
    coarse_bins, variances = bins.merge_cells(max_cells, noise.variances)
    variance, raw_variance = variances.T
    grid, pooled_variance = _extend_grid(coarse_bins.grid, points), coarse_bins.count @ variance / n
    pilot_z = dim - ndtri(alpha / 2)  # approximates the critical value, for bandwidth selection
    batches = np.array_split(grid.nodes, -(-len(grid.nodes) * len(variance) // WEIGHTS_PER_BATCH))
    selections = (
        select_weights(coarse_bins, nodes, curvature, noise, pooled_variance, pilot_z)
        for nodes in batches
    )
    weights, bias = map(np.concatenate, zip(*selections, strict=True))
    if (is_singular := np.isinf(bias)).any():
        raise SingularDesignError(
            f"bins.x is collinear or too narrow for a local linear fit at {grid.nodes[is_singular][0]}"
        )
    count = np.maximum(coarse_bins.count, 1)
    z = compute_tube_quantile(weights * np.sqrt(variance / count), grid.shape, alpha)
    # The spline's residuals hide outliers that it interpolates. The band's residuals show them.
    node_values = np.array([weights @ coarse_bins.y, bias])
    centre, cell_bias = grid.interpolate_values(node_values, coarse_bins.x)
    cell_bias += compute_interpolation_error(grid, coarse_bins.x, curvature)
    residuals = (np.abs(coarse_bins.y - centre) - cell_bias).clip(0)
    raw_variance = np.maximum(raw_variance, residuals**2)
    error = np.sqrt(np.maximum(*(weights**2 @ (v / count) for v in (variance, raw_variance))))
    lower, upper = bias + error * noise.adjust_quantile(z, weights, variance, count)
    return BandOperator(coarse_bins, grid, weights, (upper - lower) / 2, (upper + lower) / 2)


def select_weights(
    bins: Bins, nodes: Array, curvature: Array, noise: Noise, pooled_variance: float, z: float
) -> tuple[Array, Array]:
    """At each node, the local linear weights with the shortest interval, and their bias bound.

    The selection uses only `pooled_variance`. Under skewed noise a local variance is correlated with
    the local mean, so weights that depended on it would be biased.
    """
    is_occupied = bins.count > 0
    count, offsets = bins.count[is_occupied], bins.x[is_occupied] - nodes[:, None]
    within_cells = np.einsum("ckk,k->c", bins.covariance[is_occupied], curvature)
    remainder_bound = (offsets**2 @ curvature + within_cells) / 2
    # Windows are balls in the metric of the curvature. An infinite bandwidth gives the global fit.
    metric = np.maximum(curvature / curvature.max(), 1e-6) if curvature.any() else 1 + curvature
    squared_distance, variance = offsets**2 @ metric, np.full(len(count), pooled_variance)
    min_bandwidth = 2 * min(np.diff(edges).min() for edges in bins.grid.edges)
    bandwidth_count = 1 + int(np.log(2 / min_bandwidth) / np.log(BANDWIDTH_RATIO))
    bandwidths = np.geomspace(2, min_bandwidth, min(bandwidth_count, MAX_BANDWIDTHS))
    best_weights, best_radius = np.zeros_like(squared_distance), np.full(len(nodes), np.inf)
    for bandwidth in [np.inf, *bandwidths]:
        kernel = np.maximum(1 - squared_distance / bandwidth**2, 0) * count
        weights, is_exact = _compute_local_linear_weights(offsets, kernel)
        error = np.sqrt(weights**2 @ (pooled_variance / count))
        radius = np.vecdot(np.abs(weights), remainder_bound)
        radius += error * noise.adjust_quantile(z, weights, variance, count).mean(axis=0)
        is_better = is_exact & (radius < best_radius)
        best_weights[is_better], best_radius[is_better] = weights[is_better], radius[is_better]
        if np.all(~is_exact | (z * error > best_radius)):
            break  # smaller bandwidths only increase the standard error
    weights = np.zeros((len(nodes), len(is_occupied)))
    weights[:, is_occupied] = best_weights
    bias_bound = np.vecdot(np.abs(best_weights), remainder_bound)
    if len(curvature) == 1:
        sharp_bound = curvature * integrate_peano_kernel(best_weights, offsets[..., 0])
        bias_bound = np.minimum(bias_bound, sharp_bound + np.abs(best_weights) @ within_cells / 2)
    return weights, np.where(np.isfinite(best_radius), bias_bound, np.inf)


def integrate_peano_kernel(weights: Array, offsets: Array) -> Array:
    """A bound on the bias at unit curvature in one dimension, for increasing `offsets` d.

    The bias is ∫ μ″ G, where ``G(t) = Σ w (d − t)₊ − (−t)₊``. So it is at most ∫ |G|, which is
    below ½ Σ |w| d² where some `weights` w are negative, as at a boundary.
    """
    tail_weights, tail_moments = (
        np.cumsum(terms[:, ::-1], axis=1)[:, ::-1] for terms in (weights, weights * offsets)
    )
    kernel = tail_moments - offsets * tail_weights + np.minimum(offsets, 0)
    breakpoints = np.c_[np.minimum(offsets[:, 0], 0), offsets, np.maximum(offsets[:, -1], 0)]
    # G is concave between offsets, so the trapezoidal rule bounds its negative part from above.
    negative_part = np.trapezoid(np.pad((-kernel).clip(0), [(0, 0), (1, 1)]), breakpoints)
    return np.asarray(np.vecdot(weights, offsets**2) / 2 + 2 * negative_part)


def compute_interpolation_error(grid: Grid, points: Array, curvature: Array) -> Array:
    """A bound on the distance at `points` between the response and its multilinear interpolant."""
    axes = zip(grid.edges, grid.locate_cells(points).T, points.T, strict=True)
    products = [(x - edges[cell]) * (edges[cell + 1] - x) for edges, cell, x in axes]
    return np.asarray(curvature @ products / 2)


def compute_tube_quantile(loadings: Array, shape: tuple[int, ...], alpha: float) -> float:
    """A z that some node's standardised Gaussian sum exceeds with probability at most `alpha`.

    By Hunter's bound, a node adds only the probability that it exceeds z while a chosen earlier
    neighbour does not, which is at most (their angle/π)·exp(−z²/2).
    """
    directions = loadings / np.linalg.norm(loadings, axis=1, keepdims=True)
    directions = directions.reshape(*(size + 1 for size in shape), -1)
    angles = np.full(directions.shape[:-1], np.inf)
    for axis in range(len(shape)):
        axis_directions, axis_angles = directions.swapaxes(0, axis), angles.swapaxes(0, axis)
        cosines = np.abs(np.vecdot(axis_directions[1:], axis_directions[:-1])).clip(0, 1)
        axis_angles[1:] = np.minimum(axis_angles[1:], np.arccos(cosines))
    length = angles.ravel()[1:].sum()
    return float(
        brentq(lambda z: 2 * ndtr(-z) + length / np.pi * np.exp(-z * z / 2) - alpha, 0, 40)
    )


def _compute_local_linear_weights(offsets: Array, kernel: Array) -> tuple[Array, Mask]:
    """The weights of each node's weighted least-squares plane, and whether they reproduce planes."""
    normalized_kernel = (kernel / kernel.sum(axis=1, keepdims=True).clip(1e-100))[:, None]
    centre = normalized_kernel @ offsets
    centred_offsets = offsets - centre
    centred_offsets = (
        centred_offsets - normalized_kernel @ centred_offsets
    ).mT  # a distant node magnifies the first rounding
    covariance = (centred_offsets * normalized_kernel) @ centred_offsets.mT
    ridge = (1e-14 * covariance + 1e-100) * np.eye(offsets.shape[-1])
    weights = normalized_kernel * (1 - centre @ np.linalg.inv(covariance + ridge) @ centred_offsets)
    first_moment, scale = np.abs(weights @ offsets), normalized_kernel @ np.abs(offsets)
    is_exact = (first_moment <= 1e-7 * scale).all(axis=(1, 2))
    return weights[:, 0], is_exact & (np.abs(weights.sum(axis=(1, 2)) - 1) < 1e-7)


def _extend_grid(grid: Grid, points: Array) -> Grid:
    """`grid`, with eight more cells on each side where `points` lie outside it."""
    lows, highs = points.min(axis=0, initial=0), points.max(axis=0, initial=1)
    return Grid(
        tuple(
            np.unique(np.r_[np.linspace(low, 0, 9), edges, np.linspace(1, high, 9)])
            for low, edges, high in zip(lows, grid.edges, highs, strict=True)
        )
    )
