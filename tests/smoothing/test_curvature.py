"""The test of a curvature bound, against least squares on the observations."""

import itertools

import numpy as np
import pytest
from scipy import stats

from minimaxlab.numerics.partitions import flatten_index
from minimaxlab.numerics.polynomials import evaluate_monomials, list_multi_indices
from minimaxlab.smoothing.curvature import SIGNIFICANCE_LEVEL, compute_curvature_ratio
from minimaxlab.smoothing.grid import Bins, Grid
from minimaxlab.smoothing.noise import Noise
from minimaxlab.smoothing.windows import Windows


def build_known_noise(bins, variance):
    return Noise(*np.full((2, len(bins.count)), float(variance)), skewness=0)


def compute_deleted_residuals(design, y, cells):
    """Each observation's block mean, less the least-squares fit of `design` to the other blocks."""
    residuals = np.empty(len(y))
    for cell in np.unique(cells):
        in_cell = cells == cell
        coefficients = np.linalg.lstsq(design[~in_cell], y[~in_cell])[0]
        residuals[in_cell] = np.mean(y[in_cell] - design[in_cell] @ coefficients)
    return residuals


def test_curvature_ratio_of_a_parabola_matches_its_closed_form():
    x = np.linspace(0, 1, 7001)[:, None]
    bins = Bins.from_samples(Grid.from_points(x), x, 5 * x[:, 0] ** 2, np.full(7001, 1e6))
    noise = build_known_noise(bins, 1e-14)
    windows = Windows.from_bins(*bins.merge_cells(7, noise.variance))
    ratio, location = compute_curvature_ratio([windows], noise, np.array([2.0]))
    squares = np.arange(-3, 4) ** 2 + 1 / 12
    contrast = squares - squares.mean()
    assert ratio == pytest.approx(5 * contrast @ squares / (np.abs(contrast) @ squares), rel=0.01)
    assert location == pytest.approx([0.5])


@pytest.mark.parametrize(("bound", "cell_count"), [([3.0], 10), ([900.0], 20), ([3.0, 0.5], 8)])
def test_curvature_ratio_is_a_bonferroni_bound_at_level_one_in_a_thousand(bound, cell_count):
    rng, dim, curvature = np.random.default_rng(0), len(bound), np.array(bound)
    x = 0.7 * rng.random((1200, dim))  # the last windows of the finest grid have too few blocks
    y = 30 * x[:, 0] ** 3 + rng.normal(0, 0.1, len(x))
    grid = Grid((np.linspace(0, 1, cell_count + 1),) * dim)
    is_second_order = np.sum(list_multi_indices(dim, 2), axis=1) == 2
    bins, cells = Bins.from_samples(grid, x, y), flatten_index(grid.locate_cells(x), grid.shape)
    starts = list(itertools.product(range(cell_count - 6), repeat=dim))
    tail, centres = 0.001 / 2 / len(starts) / is_second_order.sum(), {}
    for start in starts:
        centre = (np.array(start) + 3.5) / cell_count
        in_window = (np.abs(x - centre) < 3.5 / cell_count).all(axis=1)
        if len(set(cells[in_window])) >= 3 * dim:
            same_cell, offsets = cells[in_window, None] == cells[in_window], x[in_window] - centre
            design = same_cell @ evaluate_monomials(offsets, 2) / same_cell.sum(axis=1)[:, None]
            plane = design[:, ~is_second_order]
            residuals = compute_deleted_residuals(plane, y[in_window], cells[in_window])
            sd = np.abs(residuals).clip(0.1)
            for w in np.linalg.pinv(design)[is_second_order]:
                degrees_of_freedom = np.sum(w**2) ** 2 / np.sum(w**4)
                margin = np.linalg.norm(w * sd) * stats.t(degrees_of_freedom).isf(tail)
                null_bound = np.abs(w) @ offsets**2 @ curvature / 2
                centres[(abs(w @ y[in_window]) - margin) / null_bound] = centre
    noise = build_known_noise(bins, 0.01)
    windows = Windows.from_bins(bins, noise.variance)
    ratio, location = compute_curvature_ratio([windows], noise, curvature)
    assert ratio == pytest.approx(max(centres), rel=1e-4)
    assert location == pytest.approx(centres[max(centres)])


def test_curvature_ratio_under_skewed_noise_matches_a_quadratic_fit_to_the_blocks():
    rng = np.random.default_rng(0)
    x, curvature = rng.random((2000, 2)) * [1, 0.8], np.array([0.7, 0.2])
    y = 4 * x[:, 0] ** 2 + 6 * x[:, 0] * x[:, 1]
    grid = Grid((np.linspace(0, 1, 8), np.linspace(0, 0.8, 8)))
    bins, cells = Bins.from_samples(grid, x, y), flatten_index(grid.locate_cells(x), grid.shape)
    noise, ones = Noise(np.full(49, 0.3), np.full(49, 0.3), 0.5), np.ones(2000)
    averaging = (cells[:, None] == cells) / bins.count[cells, None]
    a, b = (x - [0.5, 0.4]).T
    z, ratios = stats.norm.isf(SIGNIFICANCE_LEVEL / 6), []
    design = averaging @ np.c_[a * a, a * b, b * b, a, b, ones]
    variance = np.maximum(compute_deleted_residuals(design[:, 3:], y, cells) ** 2, 0.3)
    for w in np.linalg.pinv(design)[:3]:
        margin = noise.adjust_quantile(z, w, ones, ones).max() * np.sqrt(w**2 @ variance)
        ratios.append((abs(w @ y) - margin) / (np.abs(w) @ np.c_[a * a, b * b] @ curvature / 2))
    actual, _ = compute_curvature_ratio([Windows.from_bins(bins, noise.variance)], noise, curvature)
    assert actual == pytest.approx(max(ratios))
