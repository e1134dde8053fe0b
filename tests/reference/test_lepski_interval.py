"""The smoother's grid and Lepski interval, against ranks and least squares on the observations."""

import numpy as np

from minimaxlab.numerics.partitions import flatten_index
from minimaxlab.numerics.polynomials import evaluate_monomials
from minimaxlab.smoothing.grid import Bins, Grid
from minimaxlab.smoothing.lepski_interval import LocalFits, compute_noise_threshold, compute_weights
from minimaxlab.smoothing.windows import iterate_windows


def assert_close(actual, expected):
    """Equal shapes, and differences within 1e-6 of the largest expected value."""
    assert np.shape(actual) == np.shape(expected)
    assert np.abs(np.subtract(actual, expected)).max() <= 1e-6 * np.abs(expected).max()


def test_grid_edges_are_even_in_the_mean_of_value_and_rank():
    rng = np.random.default_rng(0)
    for n, dim, cell_count in [(300, 1, 256), (70_000, 1, 265), (300, 2, 32), (40_000, 2, 34)]:
        x, levels = rng.random((n, dim)) ** 2, np.linspace(0, 1, cell_count + 1)
        grid = Grid.from_points(x)
        quantiles, edges = np.quantile(x[:, -1], levels, method="nearest"), grid.edges[-1]
        ranks = np.interp(edges, np.r_[0, quantiles, 1], np.r_[0, levels, 1])
        assert_close((edges + ranks) / 2, levels)
        assert_close(grid.locate_cells(x)[:, -1], np.digitize(x[:, -1], edges[1:-1]))
        assert_close(grid.merge_cells(9).edges[-1], edges[np.arange(10) * (len(edges) - 1) // 9])


def fit_quadratics_densely(blocks, x, y, variance, points):
    """For precision weights and equal weights: the fit, its standard error and its Σ|w|."""
    dim, block_count = x.shape[1], blocks.shape[0]
    occupied_cells, codes = np.unique(blocks.locate_cells(x), axis=0, return_inverse=True)
    centres = blocks.locate_cells(points).clip(3, block_count - 4)
    in_window = (np.abs(occupied_cells - centres[:, None]) <= 3).all(axis=-1)
    averaging_matrix = (codes == np.arange(len(occupied_cells))[:, None]) / np.bincount(codes)[
        :, None
    ]
    errors = np.sqrt(averaging_matrix**2 @ variance)
    design = averaging_matrix @ evaluate_monomials(x - points[:, None], 2)
    occupied_count = in_window.sum(axis=1)
    for sqrt_weights, is_stable in [
        (in_window / errors, False),
        (in_window, occupied_count == 7**dim),
    ]:
        w = np.linalg.pinv(sqrt_weights[..., None] * design)[:, 0] * sqrt_weights
        weight_sum = np.abs(w).sum(axis=1)
        is_admissible = (occupied_count >= 3 * dim) & (is_stable | (weight_sum <= 8))
        error = np.where(is_admissible, np.linalg.norm(w * errors, axis=1), np.inf)
        yield w @ (averaging_matrix @ y), error, weight_sum


def test_lepski_interval_matches_dense_least_squares():
    rng = np.random.default_rng(0)
    for dim, n, point_count, outcome_scale in [(1, 400, 60, 1e5), (1, 40, 30, 1), (2, 300, 12, 1)]:
        x, points = rng.random((n, dim)) ** 1.5, rng.uniform(-0.3, 1.3, (point_count, dim))
        y, grid = outcome_scale * rng.normal(9 * np.sin(9 * x[:, 0])), Grid.from_points(x)
        bins, cells = Bins.from_samples(grid, x, y), flatten_index(grid.locate_cells(x), grid.shape)
        variance, fits = outcome_scale**2 * rng.uniform(0.5, 2, len(bins.count)), []
        levels, block_counts = list(iterate_windows(bins, variance)), 7 * 2 ** (np.arange(20) / 2)
        for windows, count in zip(levels, block_counts[block_counts <= grid.shape[0]], strict=True):
            blocks = grid.merge_cells(round(count))
            pair = list(fit_quadratics_densely(blocks, x, y, variance[cells], points))
            fits.append(np.where(pair[0][1] <= pair[1][1], *pair))
            for equal_weights, (_, error, weight_sum) in zip((False, True), pair, strict=True):
                weights, is_admissible = compute_weights(windows, points, equal_weights)
                assert np.array_equal(is_admissible, np.isfinite(error))
                if is_admissible.any():
                    assert_close(np.abs(weights[is_admissible]).sum(1), weight_sum[is_admissible])
        value, error, _ = np.swapaxes(fits, 0, 1)
        actual, has_fit = LocalFits.from_windows(points, levels), np.isfinite(error).any(axis=0)
        assert_close(1 / actual.standard_error, 1 / error)
        s = np.sqrt(2 * np.log(n)) * error
        bias = [(np.abs(value - value[j]) - s - s[j])[j:].max(initial=0) for j in range(len(s))]
        criterion = np.c_[bias] + 2 * s
        centre = value[criterion.argmin(axis=0), range(point_count)]
        expected = centre + np.outer([-2, 2], criterion.min(axis=0))
        interval = actual.compute_interval(compute_noise_threshold(n))
        assert_close(interval[:, has_fit], expected[:, has_fit])
