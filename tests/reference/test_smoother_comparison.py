"""The baseline spline, the benchmark DGPs and the strip's windows, against their definitions."""

import collections
import copy
import itertools

import numpy as np
import pytest
from scipy.integrate import fixed_quad
from scipy.interpolate import BSpline

from minimaxlab.numerics.arrays import build_product_grid
from minimaxlab.overlap.comparison.baseline import fit_baseline_spline
from minimaxlab.overlap.comparison.datasets import BENCHMARK_DGPS, BenchmarkDGP, LeastFavorableDGP
from minimaxlab.overlap.comparison.strip_windows import build_population_window
from minimaxlab.overlap.propensities import ThinStrip


def assert_close(actual, expected):
    """Equal shapes, and differences within 1e-6 of the largest expected value."""
    assert np.shape(actual) == np.shape(expected)
    assert np.abs(np.subtract(actual, expected)).max() <= 1e-6 * np.abs(expected).max()


@pytest.mark.parametrize("point", np.array([[1e-3, 6.3e-5], [-1e-3, -6.3e-5]]))  # strip boundaries
def test_population_window_matches_iterated_integrals(point):
    law, side = ThinStrip(2, 2.3, 1.4), 1e-5
    window = build_population_window(law, lambda x: x[:, 1], point, 3.5 * side)
    left, low = (point + side * build_product_grid([np.arange(-3.5, 3)] * 2)).T[..., None]

    def integrate_vertically(t):
        """The integrals over x₂, in each block, of the propensity and of x₂ times it."""
        distance, limits = np.abs(left + t), np.array([low, low + side])
        strip_limits = limits.clip(-(distance**1.4), distance**1.4)
        radial_propensity = law.radial.evaluate_at_radius(distance)
        antiderivatives = [
            (radial_propensity * limits**k + strip_limits**k / 4) / k for k in (1, 2)
        ]
        return np.diff(antiderivatives, axis=1)[:, 0]

    mass, moment = fixed_quad(integrate_vertically, 0, side, n=9)[0]
    assert_close(window.count[0] / window.variance[0], mass)
    assert_close(window.y[0], moment / mass)
    assert_close([window.centre[0], window.half_side[0]], [point, [3.5 * side] * 2])


def replace_by_bin_means(x):
    bins = (512 * x).astype(int).clip(0, 511)
    return np.bincount(bins, x)[bins] / np.bincount(bins)[bins]


def fit_spline_densely(x, y, piece_count):
    values = np.unique(x)
    quantiles = np.sort(x)[-(-np.arange(1, piece_count) * len(x) // piece_count) - 1]
    indices = np.floor(np.searchsorted(values, quantiles) / 4 + 0.5).astype(int)
    inner_knots = values[::4][np.unique(indices.clip(1, len(values) // 4 - 1))]
    knots = np.r_[0, 0, 0, 0, inner_knots, 1, 1, 1, 1]
    design = BSpline(knots, np.eye(len(inner_knots) + 4), 3)(x)
    return BSpline(knots, np.linalg.solve(design.T @ design, design.T @ y), 3)


def test_baseline_matches_dense_cross_validation():
    rng = np.random.default_rng(0)
    cases = [(rng.random(300) ** 1.5, frequency) for frequency in (0, 2, 5, 7, 9, 14, 25)]
    tied_x = (np.arange(300) % 97).clip(0, 23) / 23  # 24 values, with most of the mass at one end
    cases += [(tied_x, 12), (1 - tied_x, 12)]
    cases += [(np.r_[np.arange(299) % 23, 23] / 23, 12), (np.arange(300) % 24 / 23, 12)]
    test_masks = np.arange(300) % 5 == np.c_[:5]
    for x, frequency in cases:
        y, errors = np.sin(frequency * x) + rng.normal(0, 0.3, 300), collections.Counter()
        max_pieces = min(len(np.unique(replace_by_bin_means(x[~m]))) for m in test_masks) // 8
        for mask in test_masks:
            train_x, test_x = replace_by_bin_means(x[~mask]), replace_by_bin_means(x[mask])
            for piece_count in (k for k in (1, 2, 3, 5, 9, 16) if k <= max_pieces):
                spline = fit_spline_densely(train_x, y[~mask], piece_count)
                errors[piece_count] += np.sum((spline(test_x) - y[mask]) ** 2)
        expected = fit_spline_densely(replace_by_bin_means(x), y, min(errors, key=errors.get))
        assert_close(fit_baseline_spline(x, y)(x), expected(x))


def test_dgps_match_their_formulas():
    rng = np.random.default_rng(0)
    x, uniform_draws, normal_draws = (
        rng.random(400),
        rng.random(400),
        copy.deepcopy(rng).standard_normal(400),
    )
    exponential_draws, expected_dgps = rng.standard_exponential(400), []
    for z, p in itertools.product((0.5, 0), (1, 2)):
        u, t = np.abs(x - z) / (1 - z), x - z
        responses = {
            "exponential": 0.3 * np.exp(x),
            "sine": 0.5 * np.sin(2 * np.pi * x),
            "cusp": np.abs(t) ** 1.5,
            "kink": np.abs(t - 0.1),
            "bump": 0.3 * x + 0.5 * np.exp(-625 * (t - 0.08) ** 2),
            "step": 0.4 * np.tanh(25 * x - 18.75),
        }
        arcs = BSpline(np.arange(-5, 6) / 5, np.isin(range(8), (3, 4)), 2)(t) * (np.abs(t) < 0.4)
        outcomes = {
            BenchmarkDGP(name, z, p): mean + normal_draws / 2 for name, mean in responses.items()
        }
        expected_dgps += outcomes
        outcomes[LeastFavorableDGP(7, None, z, p, False)] = normal_draws / 2 - 3.5 * t**2
        skewed_errors = (exponential_draws - 1) * (1 - 0.75 * u)
        outcomes[LeastFavorableDGP(7, 0.4, z, p, True)] = skewed_errors + 0.28 * arcs
        for dgp, y in outcomes.items():
            actual = np.column_stack(dgp.draw_sample(np.random.default_rng(0), 400))
            assert_close(actual, np.c_[x, uniform_draws < u**p, y])
    assert collections.Counter(BENCHMARK_DGPS) == collections.Counter(expected_dgps)


@pytest.mark.parametrize(
    ("dgp", "treated_fraction", "variance"),
    [
        (BenchmarkDGP("kink", 0.5, 2), 1 / 3, 1 / 4),
        (LeastFavorableDGP(7, 0.3, 0, 1, skewed=True), 1 / 2, (2**3 - 0.5**3) / 4.5 / 4),
        (LeastFavorableDGP(7, 0.3, 0.5, 3, skewed=False), 1 / 4, 1 / 4),
    ],
)
def test_dgps_have_their_stated_moments(dgp, treated_fraction, variance):
    x, treated, y = dgp.draw_sample(np.random.default_rng(0), 200_000)
    errors = y - dgp.evaluate_response(x[:, 0])
    actual = [treated.mean(), errors.mean(), errors.var()]
    assert actual == pytest.approx([treated_fraction, 0, variance], abs=0.01)


@pytest.mark.parametrize(("width", "expected"), [(None, (-7, -7)), (0.3, (-7, 7))])
def test_least_favorable_response_attains_its_curvature(width, expected):
    response = LeastFavorableDGP(7, width, 0, 1, False).evaluate_response(
        np.linspace(-0.5, 1, 1501)
    )
    second_derivative = np.diff(response, 2) * 1e6
    assert (second_derivative.min(), second_derivative.max()) == pytest.approx(expected)
