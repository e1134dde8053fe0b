import numpy as np
import pytest
from scipy import stats

from minimaxlab.smoothing import band
from minimaxlab.smoothing.grid import Bins, Grid
from minimaxlab.smoothing.noise import Noise


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def build_bins(x, y):
    return Bins.from_samples(Grid.from_points(x), x, y)


def build_known_noise(bins, variance):
    return Noise(*np.full((2, len(bins.count)), float(variance)), skewness=0)


@pytest.mark.parametrize("alpha", [0.05, 0.9])
def test_tube_quantile_of_parallel_loadings_is_the_normal_quantile(rng, alpha):
    loadings = np.outer(rng.uniform(-2, 2, 60), rng.normal(size=7))
    z = band.compute_tube_quantile(loadings, (59,), alpha)
    assert z == pytest.approx(stats.norm.isf(alpha / 2), abs=1e-4)


def test_tube_quantile_is_exact_on_an_arc_and_conservative_on_a_surface(rng):
    angles = np.linspace(0, np.pi, 200)
    z = band.compute_tube_quantile(np.c_[np.cos(angles), np.sin(angles)], (199,), 0.05)
    assert np.exp(-(z**2) / 2) + 2 * stats.norm.sf(z) == pytest.approx(0.05)
    loadings = rng.normal(size=(12, 30))
    loadings /= np.linalg.norm(loadings, axis=1, keepdims=True)
    maxima = np.abs(loadings @ rng.normal(size=(30, 40_000))).max(axis=0)
    assert 0.01 < np.mean(maxima > band.compute_tube_quantile(loadings, (2, 3), 0.05)) < 0.05


def test_band_grid_has_at_most_forty_cells_per_axis_in_two_dimensions(rng):
    x, grid = rng.random((10, 2)), Grid((np.linspace(0, 1, 65), np.linspace(0, 1, 3)))
    bins = Bins.from_samples(grid, x, x[:, 0], np.full(10, 1e6))
    operator = band.build_band_operator(bins, build_known_noise(bins, 1), x, np.zeros(2), 0.05)
    assert operator.grid.shape == (40, 2)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_local_linear_weights_need_two_points_and_extrapolate_at_any_scale(unit):
    offsets = unit * np.array([[[1], [1.000001], [1.0000031]]] * 2)
    kernel = np.array([[1.0, 0, 0], [1, 2, 4]])
    weights, is_exact = band._compute_local_linear_weights(offsets, kernel)
    assert is_exact.tolist() == [False, True]
    assert weights[1].sum() == pytest.approx(1)


def test_zero_curvature_gives_the_working_hotelling_band(rng):
    x = np.linspace(0, 1, 20_000)[:, None]
    y, points = rng.standard_normal(len(x)), np.linspace(0, 1, 7)
    bins = build_bins(x, y)
    noise = build_known_noise(bins, 1)
    low, high = band.compute_band(bins, noise, points[:, None], np.zeros(1), 0.05)
    error = np.sqrt((1 + 12 * (points - 0.5) ** 2) / len(x))
    line = np.polyval(np.polyfit(x[:, 0], y, 1), points)
    assert (low + high) / 2 == pytest.approx(line, abs=3e-4)
    z = np.mean((high - low) / 2 / error)  # the unit loadings rotate through 120°
    assert 2 * stats.norm.sf(z) + 2 / 3 * np.exp(-(z**2) / 2) == pytest.approx(0.05, abs=3e-4)


@pytest.mark.parametrize("curvature", [[3.0], [3.0, 0.7]])
def test_noiseless_paraboloid_attains_the_lower_endpoint(rng, curvature):
    x, points = rng.random((20_000, len(curvature))), rng.uniform(0.3, 0.7, (200, len(curvature)))
    bins, bound = build_bins(x, x**2 @ curvature / 2), np.array(curvature)
    low, high = band.compute_band(bins, build_known_noise(bins, 1e-14), points, bound, 0.05)
    assert np.all(low <= points**2 @ bound / 2)
    assert np.median((points**2 @ bound / 2 - low) / (high - low)) < 0.02


@pytest.mark.parametrize("node", [-0.5, 0, 0.1, 0.5, 1.2])
def test_peano_bound_is_the_bias_of_the_least_favorable_response(rng, node):
    offsets = np.sort(rng.random(200)) - node
    weights = np.linalg.pinv(np.c_[np.ones(200), offsets])[0]
    t, step = np.linspace(-2, 2, 20_001, retstep=True)
    # Each row has a unit point mass of curvature at t, and value and slope 0 at the node.
    hinges = np.where(t[:, None] >= 0, offsets - t[:, None], t[:, None] - offsets).clip(0)
    expected = np.abs(hinges @ weights).sum() * step
    actual = band.integrate_peano_kernel(weights[None], offsets[None])
    assert actual == pytest.approx([expected], rel=1e-3)
