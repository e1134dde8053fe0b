"""Shifts, constructions and integrals away from the book's settings, against brute force and SciPy."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats
from scipy.integrate import quad
from scipy.spatial.distance import cdist

from minimaxlab.moments import shifts
from minimaxlab.moments.covering import compute_covering_radius
from minimaxlab.moments.exponents import compute_shift_factor
from minimaxlab.moments.hard_instances import Spike
from minimaxlab.moments.stages import MomentEstimate, fit_first_stage, fit_sampled_first_stage
from minimaxlab.moments.tent_prior import TentPrior
from minimaxlab.moments.truncation import Truncation, find_best_threshold
from minimaxlab.numerics.partitions import build_midpoints

BREAKS = np.array([0, 0.013, 0.21, 0.67, 1])
CAPPED_SHIFT = shifts.CappedPowerShift(0.62, 4.3)


def integrate_target_moment(shift, power, low, high):
    def evaluate_integrand(x):
        return x**power * float(shift.target(np.array([x])))

    breakpoints = [getattr(shift, name) for name in ("cap_point", "volume") if hasattr(shift, name)]
    return quad(evaluate_integrand, low, high, points=breakpoints or None, epsabs=1e-13)[0]


@pytest.mark.parametrize(
    ("shift", "degree"),
    [
        *itertools.product([shifts.PolynomialShift(1), shifts.BoxShift(2.7, 1.3)], range(5)),
        *itertools.product([shifts.PowerShift(0.3), CAPPED_SHIFT], range(2)),
    ],
)
def test_exact_order_is_minimum_order_matching_quad(shift, degree):
    def compute_error(order):
        x, weights = shift.target_rule(order, BREAKS)
        actual = weights @ (x[:, 0] ** degree * (x[:, 0] < 0.67))
        return abs(actual - integrate_target_moment(shift, degree, 0, 0.67))

    minimum_order = next((order for order in range(1, 6) if compute_error(order) < 1e-11), None)
    assert shift.exact_order(degree) == minimum_order


@pytest.mark.parametrize("end", [0.01, 0.4])
def test_capped_shift_partial_moments_match_quad(end):
    assert CAPPED_SHIFT.compute_moment(1.7, end) == pytest.approx(
        integrate_target_moment(CAPPED_SHIFT, 1.7, 0, end)
    )


@pytest.mark.parametrize(
    "parameters",
    [
        [(0.3, 0.4), (0.6, 0.17)],
        [(0.2, 0.4), (0.9, 0.3)],
        [(0.8, 0.4), (0.1, 0.3)],
        [(0.7, 0.3), (0.2, 0.3)],
        [(0.3, 0.2), (0.45, 0.35)],
        [(0.6, 0.4), (0.3, 0.35)],
        [(0.2, 0.35), (0.7, 0.3)],
        [(0.5, 0.2), (0.45, 0.35)],
    ],
)
def test_normal_shift_matches_truncnorm(parameters):
    x, shift = np.linspace(0, 1, 20_001), shifts.NormalShift(*parameters)
    source, target = (stats.truncnorm(-m / s, (1 - m) / s, m, s) for m, s in parameters)
    assert shift.bound == pytest.approx(np.max(target.pdf(x[1:-1]) / source.pdf(x[1:-1])), rel=2e-3)
    sample = shift.sample_source(np.random.default_rng(0), 20_000)[:, 0]
    assert stats.kstest(sample, source.cdf).pvalue > 1e-3


@pytest.mark.parametrize("seed", range(24))
def test_covering_radius_matches_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    x = rng.beta(*rng.uniform(0.2, 3, 2), (rng.integers(1, 9), 2))
    boundary_lines = [(*axis, side) for axis in np.eye(2) for side in (0, 1)]
    bisectors = [(*(a - b), (a @ a - b @ b) / 2) for a, b in itertools.combinations(x, 2)]
    pairs = np.array(list(itertools.combinations(boundary_lines + bisectors, 2)))
    intersections = (np.linalg.pinv(pairs[..., :2]) @ pairs[..., 2:])[..., 0].clip(0, 1)
    assert compute_covering_radius(x) == pytest.approx(cdist(intersections, x).min(axis=1).max())
    grid = np.linspace(0, 1, 10_001)[:, None]
    max_distance = cdist(grid, x[:, :1]).min(axis=1).max()
    assert compute_covering_radius(x[:, :1]) == pytest.approx(max_distance, abs=1e-4)


@pytest.mark.parametrize(("dim", "bound"), [(1, 3.3), (2, 3.3), (2, 1600.0)])
def test_spike_norm_and_moment_match_midpoint_rule(dim, bound):
    spike = Spike(2, dim, bound, radius=1.7)
    x = 0.5 + spike.side * (build_midpoints(400, dim) - 0.5)
    derivatives = [(spike(x + step) - spike(x - step)) / 2e-8 for step in 1e-8 * np.eye(dim)]
    squared_norm = np.mean(spike(x) ** 2 + np.square(derivatives).sum(axis=0)) * spike.volume
    assert squared_norm == pytest.approx(1.7**2, rel=1e-6)
    moment = np.mean(spike(x) ** 2 * spike.compute_ratio(x)) * spike.volume
    assert spike.moment == pytest.approx(moment, rel=1e-4)
    assert spike.reported_moment == pytest.approx(bound * np.mean(spike(x) ** 2) * spike.volume)


@pytest.mark.parametrize("dim", [1, 2])
def test_tent_norm_and_moment_match_midpoint_rule(dim):
    prior, signs = TentPrior(12, 4, 2.6, dim, density=3), np.array([1.0, -1, 1])
    x = build_midpoints(prior.bins * 50, dim) + 1e-5 * np.arange(dim)
    f = prior(x, signs)
    assert prior.compute_moment(signs) == pytest.approx(np.mean(f[f != 1] ** 2), rel=1e-3)
    derivatives = [(prior(x + step, signs) - f) / 1e-8 for step in 1e-8 * np.eye(dim)]
    assert np.mean(np.linalg.norm(derivatives, axis=0) ** 2.6) == pytest.approx(1, rel=1e-4)


class ProductRegressor:
    def fit(self, x, y):
        return self

    def predict(self, x):
        return 1 + x.prod(axis=1)


@pytest.mark.parametrize("dim", [1, 3, 4])
def test_generic_learner_moment_is_within_reported_error(dim):
    x, law = np.full((2, dim), 0.5), stats.beta(3, 2)
    stage = fit_first_stage(
        x, [0, 1], learner=ProductRegressor(), target=shifts.PolynomialShift(dim), power=2
    )
    error = abs(stage.moment - 1 - 2 * law.mean() ** dim - law.moment(2) ** dim)
    assert error <= stage.variance**0.5 + 1e-12 < 1e-3


def test_explicit_quadrature_rule_adds_no_variance():
    x, y, weights = np.random.default_rng(0).random((3, 9))
    rule = np.array([[0.2], [0.7]]), np.array([0.4, 0.6])
    stage = fit_first_stage(x, y, learner=ProductRegressor(), target=rule, power=3)
    estimate = stage.calibrate(x[:, None], y, weights, 0.6)
    terms = weights.clip(max=0.6) * (y**3 - (1 + x) ** 3)
    assert estimate.value == pytest.approx(0.4 * 1.2**3 + 0.6 * 1.7**3 + terms.mean())
    assert estimate.standard_error == pytest.approx(stats.sem(terms))


def test_sampled_first_stage_variance_matches_sem():
    x = np.random.default_rng(0).random(7)
    stage = fit_sampled_first_stage([0.5], [1], x, learner=ProductRegressor(), power=3)
    assert stage.variance == pytest.approx(stats.sem((1 + x) ** 3) ** 2)


def test_sobol_variance_matches_variance_across_seeds():
    options = {"learner": ProductRegressor(), "target": shifts.PolynomialShift(5), "power": 1}
    stages = [fit_first_stage(np.ones((1, 5)), [0], rng=seed, **options) for seed in range(12)]
    errors = np.array([stage.moment for stage in stages]) - 1 - 0.6**5
    assert 1 / 3 < np.mean(errors**2) / np.mean([stage.variance for stage in stages]) < 3


@pytest.mark.parametrize(
    ("error", "expected_text"),
    [(0.034, "1,234.568 (standard error 0.034)"), (340, "1,235 (standard error 340)")],
)
def test_repr_rounds_to_two_digits_of_standard_error(error, expected_text):
    assert repr(MomentEstimate(1234.5678, error**2)) == f"estimate: {expected_text}"


@pytest.mark.parametrize(
    "shift",
    [shifts.ExponentialShift(2), shifts.BoxShift(3), shifts.NormalShift((0.2, 0.3), (0.6, 0.3))],
)
def test_univariate_shift_samples_have_one_column(shift):
    for draw in (shift.sample_source, getattr(shift, "sample_target", shift.sample_source)):
        assert draw(np.random.default_rng(0), 3, 4).shape == (3, 4, shift.dim) == (3, 4, 1)


def test_box_shift_attains_bound_and_defaults_to_uniform_source():
    x = build_midpoints(60, 1)
    assert shifts.BoxShift(3).source(x) == pytest.approx(np.ones(60))
    assert shifts.BoxShift(3, 2).ratio(x).max() == pytest.approx(3)


@pytest.mark.parametrize("bound", [1.05, 2, 3, 7, 11, 40])
def test_capped_shift_has_unit_mass_and_nodes_in_unit_interval(bound):
    shift = shifts.CappedPowerShift(0.62, bound)
    assert integrate_target_moment(shift, 0, 0, 1) == pytest.approx(1)
    assert shift.target_rule(2, np.array([0.0, 1, 1]))[0].max() <= 1


def test_truncated_normal_extremes_stay_in_unit_interval():
    extreme_rng = SimpleNamespace(uniform=lambda low, high, shape: np.array([low, high]))
    draws = shifts.NormalShift((0.5, 0.01), (0.5, 0.3)).sample_source(extreme_rng, 2)
    assert draws.tolist() == [0, 1]


def test_spike_defaults_to_unit_norm_and_no_shift():
    spike, x = Spike(1), build_midpoints(40_000, 1)
    assert spike.compute_ratio(x).min() == spike.compute_ratio(x).max() == 1
    squared_norm = np.mean(spike(x) ** 2 + np.gradient(spike(x), x[:, 0]) ** 2)
    assert squared_norm == pytest.approx(1, rel=1e-3)


def test_tent_prior_signs_are_rademacher():
    signs = TentPrior(2000, 1, 2).sample_signs(np.random.default_rng(0))
    assert set(signs) == {-1, 1}
    assert stats.binomtest(int((signs > 0).sum()), 2000).pvalue > 1e-3


def test_shift_factor_equals_norm_ratio_of_target_indicator():
    w = shifts.BoxShift(5).ratio(build_midpoints(50, 1))
    assert compute_shift_factor(5, 3.3) == pytest.approx(
        np.mean(w**2) ** 0.5 / np.mean(w > 0) ** (1 / 3.3)
    )


def test_best_threshold_matches_grid_search_at_small_n():
    expected = min(np.linspace(1, 8, 701), key=lambda T: Truncation(0.4, T).compute_rmse(8))
    assert find_best_threshold(0.4, 8) == pytest.approx(expected, abs=0.01)
