"""The confidence band, against weighted least squares on the observations."""

import numpy as np
from scipy.interpolate import RegularGridInterpolator
from scipy.optimize import brentq
from scipy.special import chdtrc, ndtri

from minimaxlab.numerics.arrays import build_product_grid
from minimaxlab.numerics.partitions import flatten_index
from minimaxlab.smoothing.band import build_band_operator, compute_band
from minimaxlab.smoothing.grid import Bins, Grid
from minimaxlab.smoothing.noise import Noise


def assert_close(actual, expected):
    """Equal shapes, and differences within 1e-6 of the largest expected value."""
    assert np.shape(actual) == np.shape(expected)
    assert np.abs(np.subtract(actual, expected)).max() <= 1e-6 * np.abs(expected).max()


def replace_by_cell_means(cells, values):
    return np.bincount(cells, values)[cells] / np.bincount(cells)[cells]


def compute_cornish_fisher(z, loadings, skewness):
    """The lower and the upper critical value."""
    unit_loadings = loadings / np.linalg.norm(loadings, axis=-1, keepdims=True)
    skewness_bounds = np.array(
        [(sign * skewness * unit_loadings**3).clip(0).sum(axis=-1) for sign in (-1, 1)]
    )
    concentration = np.sum(unit_loadings**4, axis=-1)
    skewness_term = (
        skewness_bounds * (2 * z**2 + 1) / 6 + skewness_bounds**2 * (20 * z**3 - 5 * z) / 72
    )
    return z + skewness_term + concentration * (z**3 + z) / 4


def compute_hunter_quantile(loadings, shape, alpha):
    angles = np.arccos(np.abs(np.corrcoef(np.hstack([loadings, -loadings]))).clip(0, 1))
    index = build_product_grid([range(size + 1) for size in shape])
    is_predecessor = np.tril(np.abs(index[:, None] - index).sum(axis=-1) == 1)
    length = np.where(is_predecessor, angles, np.inf).min(axis=1)[1:].sum()
    return brentq(lambda z: chdtrc(1, z * z) + length / np.pi * chdtrc(2, z * z) - alpha, 1, 9)


def compute_bias_bound(w, offsets, cell_offsets, curvature):
    """For d = 1, the lesser of Taylor's bound and one from the Peano kernel at the cell means."""
    taylor_bound = np.abs(w) @ offsets**2 @ curvature / 2
    if len(curvature) == 2:
        return taylor_bound
    d = cell_offsets[:, 0]
    t = np.unique(np.r_[d, min(0, d.min()), max(0, d.max())])
    kernel = (d - t[:, None]).clip(0) @ w - (-t).clip(0)
    integral = w @ d**2 / 2 + 2 * np.trapezoid((-kernel).clip(0), t)
    return min(taylor_bound, curvature[0] * (integral + np.abs(w) @ (offsets[:, 0] - d) ** 2 / 2))


def test_band_matches_dense_least_squares():
    rng = np.random.default_rng(0)
    for bound, power in [([9], 1), ([14, 3], 1), ([900], 4), ([300, 0], 1), ([0], 4)]:
        curvature, dim, n = np.array(bound, float), len(bound), 80
        x = rng.random((n, dim)) ** power
        bins = Bins.from_samples(Grid.from_points(x), x, rng.normal(size=n))
        noise = Noise(*rng.uniform(0.1, 0.3, (2, len(bins.count))), -0.7)
        points = rng.uniform(-0.1, 1.2, (20, 1)) if dim == 1 else rng.random((20, 2))
        band = build_band_operator(bins, noise, points, curvature, 0.1)
        coarse_bins, grid, weights, shift, radius = band
        inner_grid = bins.grid.merge_cells(int([32 * n ** (1 / 5), 6 * n ** (1 / 6)][dim - 1]))
        outer_edges = np.linspace([min(0, points.min()), 1], [0, max(1, points.max())], 9)
        assert_close(grid.edges[0], np.union1d(inner_grid.edges[0], outer_edges))
        cells, fine_cells = (
            flatten_index(g.locate_cells(x), g.shape) for g in (coarse_bins.grid, bins.grid)
        )
        sd, raw_sd = (
            np.sqrt(replace_by_cell_means(cells, variance[fine_cells]))
            for variance in (noise.variance, noise.raw_variance)
        )
        row_weights = weights[:, cells] / coarse_bins.count[cells]
        z = compute_hunter_quantile(row_weights * sd, grid.shape, 0.1)
        min_bandwidth = 2 * min(np.diff(edges).min() for edges in inner_grid.edges)
        bandwidth_count = min(int(np.emath.logn(1.25, 2 / min_bandwidth)) + 1, 60)
        bandwidths = np.c_[[np.inf, *np.geomspace(2, min_bandwidth, bandwidth_count)]]
        metric = (curvature / max(bound)).clip(1e-6) if any(bound) else np.ones(dim)
        pilot_z, pooled_sd = dim + ndtri(0.95), np.sqrt(np.mean(sd**2))
        binned_x = np.transpose([replace_by_cell_means(cells, column) for column in x.T])
        bias = [
            compute_bias_bound(w, x - node, binned_x - node, curvature)
            for w, node in zip(row_weights, grid.nodes, strict=True)
        ]
        paraboloid = grid.nodes**2 @ curvature / 2
        table = np.c_[weights @ coarse_bins.y, bias + paraboloid].reshape(*np.add(grid.shape, 1), 2)
        fitted_values, cell_bias = RegularGridInterpolator(grid.edges, table)(binned_x).T
        cell_bias -= binned_x**2 @ curvature / 2
        raw_sd = np.maximum(raw_sd, np.abs(coarse_bins.y[cells] - fitted_values) - cell_bias)
        for node in rng.choice(len(radius), 12):
            offsets = x - grid.nodes[node]
            remainder = offsets**2 @ curvature / 2
            design = np.c_[np.ones(n), binned_x - grid.nodes[node]]
            sqrt_weights = np.sqrt((1 - design[:, 1:] ** 2 @ metric / bandwidths**2).clip(0))
            candidates = np.linalg.pinv(design * sqrt_weights[..., None])[:, 0] * sqrt_weights
            is_exact = np.isclose(candidates @ design, np.eye(dim + 1)[0], atol=1e-12).all(axis=1)
            candidates = candidates[is_exact]
            margins = pooled_sd * np.linalg.norm(candidates, axis=1)
            margins *= compute_cornish_fisher(pilot_z, candidates, -0.7).mean(axis=0)
            w = candidates[np.argmin(np.abs(candidates) @ remainder + margins)]
            error = max(np.linalg.norm(w * sd), np.linalg.norm(w * raw_sd))
            assert_close(row_weights[node], w)
            expected = bias[node] + error * compute_cornish_fisher(z, w * sd, -0.7)
            assert_close([radius[node] - shift[node], radius[node] + shift[node]], expected)
        table = np.c_[weights @ coarse_bins.y + shift, radius + paraboloid]
        table = table.reshape(*np.add(grid.shape, 1), 2)
        centre, half_width = RegularGridInterpolator(grid.edges, table)(points).T
        half_width -= points**2 @ curvature / 2
        expected = [centre - half_width, centre + half_width]
        assert_close(compute_band(bins, noise, points, curvature, 0.1), expected)
