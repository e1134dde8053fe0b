import numpy as np
import pytest

from minimaxlab.numerics.lepski import select_level
from minimaxlab.numerics.polynomials import evaluate_monomials
from minimaxlab.smoothing.grid import Bins, Grid
from minimaxlab.smoothing.lepski_interval import LocalFits
from minimaxlab.smoothing.windows import Windows, iterate_windows


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def build_even_grid(*cell_counts):
    return Grid(tuple(np.linspace(0, 1, count + 1) for count in cell_counts))


def fit_local_quadratics(x, y, points):
    bins = Bins.from_samples(Grid.from_points(x), x, y)
    return LocalFits.from_windows(points, iterate_windows(bins, np.ones(len(bins.count))))


def test_window_levels_stop_at_the_axis_with_fewer_cells(rng):
    x = rng.random((50, 2))
    bins = Bins.from_samples(build_even_grid(14, 56), x, x[:, 0])
    levels = iterate_windows(bins, np.ones(14 * 56))
    assert [windows.blocks.shape for windows in levels] == [(7, 7), (10, 10), (14, 14)]


def test_noise_variance_scales_only_the_standard_error(rng):
    x = rng.random((200, 1))
    bins = Bins.from_samples(build_even_grid(7), x, x[:, 0] ** 3)
    unscaled, scaled = (
        LocalFits.from_windows(x, [Windows.from_bins(bins, np.full(7, variance))])
        for variance in (1.0, 1e12)
    )
    assert scaled.value == pytest.approx(unscaled.value)
    assert scaled.standard_error == pytest.approx(1e6 * unscaled.standard_error)


def test_local_fits_reproduce_quadratics_with_calibrated_standard_errors(rng):
    x = rng.random((4000, 2)) ** [1, 2]
    coefficients, points = rng.normal(size=6), rng.random((50, 2))
    design, test_design = evaluate_monomials(x, 2), evaluate_monomials(points, 2)
    fits = fit_local_quadratics(x, design @ coefficients, points)
    assert np.abs(fits.value - test_design @ coefficients).max() < 1e-8
    # The coarsest window is the unit square, where the fit is nearly ordinary least squares.
    leverage = np.vecdot(test_design @ np.linalg.inv(design.T @ design), test_design)
    assert fits.standard_error[0] == pytest.approx(np.sqrt(leverage), rel=0.08)


def test_distant_extrapolation_is_inadmissible(rng):
    x = 0.8 + 0.2 * rng.random((2000, 1))
    fits = fit_local_quadratics(x, x[:, 0], np.array([[0.0], [0.9]]))
    assert np.isinf(fits.standard_error[:, 0]).all()
    low, high = fits.compute_interval(3)
    assert high[0] - low[0] > 1e50
    expected = 0.9 + np.array([-12, 12]) * fits.standard_error[:, 1].min()
    assert (low[1], high[1]) == pytest.approx(expected)


def test_pooled_selection_uses_the_maximum_bias_over_points():
    fits, noise = np.array([[0.0, 5.0], [0.0, 0.0]]), np.array([[0.1], [1.0]])
    assert select_level(fits, noise).level.tolist() == [0, 1]
    assert select_level(fits, noise, pooled=True).level.tolist() == [1, 1]
