"""The two-stage estimator and its components, against literal implementations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import KDTree

from minimaxlab.moments import importance_weighted, two_stage
from minimaxlab.moments.covering import compute_covering_radius
from minimaxlab.moments.exponents import compute_oracle_exponent
from minimaxlab.moments.learners import LocalPolynomial, NearestNeighbour
from minimaxlab.moments.shifts import PolynomialShift
from minimaxlab.moments.stages import fit_first_stage
from minimaxlab.numerics.arrays import build_product_grid
from minimaxlab.numerics.lacunary import LacunarySeries
from minimaxlab.numerics.quadrature import build_gauss_rule, build_tensor_rule

RTOL = 1e-6
FIT_CASES = pytest.mark.parametrize(("d", "degree", "q"), [(1, 2, 3), (2, 1, 2)])


def evaluate_series(x, s):
    return 2 + LacunarySeries(s)(x).mean(axis=-1)


def draw_sample(d):
    x = np.random.default_rng(0).random((36, d))
    return x, evaluate_series(x, 0.5)


@pytest.mark.parametrize(("d", "s", "q"), [(1, 0.7, 3), (2, 1.3, 1)])
def test_series_moment_and_weighted_mean_match_direct_formulas(d, s, q):
    shift, series = PolynomialShift(d), LacunarySeries(s, terms=4)
    x, weights = build_tensor_rule(build_gauss_rule(8, 6), d)
    f = 2 + sum(2 ** (-k * s) * np.cos(np.pi * 2**k * x + k) for k in range(4)).mean(axis=-1)
    source, target = (1.5 - x).prod(axis=-1), (12 * x**2 * (1 - x)).prod(axis=-1)
    assert_allclose(2 + series(x).mean(axis=-1), f, rtol=RTOL)
    assert_allclose(shift.compute_second_moment(series), weights @ (target * f**2), rtol=RTOL)
    expected = np.mean(target / source * f**q)
    assert_allclose(importance_weighted(x, f, shift=shift, power=q), expected, rtol=RTOL)


@pytest.mark.parametrize("d", [1, 2])
def test_polynomial_source_sampler_inverts_cdf(d):
    x = PolynomialShift(d).sample_source(np.random.default_rng(0), 9)
    assert_allclose(1.5 * x - x**2 / 2, np.random.default_rng(0).random((9, d)), rtol=RTOL)


@FIT_CASES
def test_first_stage_moment_matches_high_order_quadrature(d, degree, q):
    shift, (x, y) = PolynomialShift(d), draw_sample(d)
    first_stage = fit_first_stage(x, y, learner=LocalPolynomial(degree), target=shift, power=q)
    nodes, weights = build_tensor_rule(build_gauss_rule(12, 9), d)
    expected = weights @ (shift.target(nodes) * first_stage.model.predict(nodes) ** q)
    assert_allclose(first_stage.moment, expected, rtol=RTOL)


@pytest.mark.parametrize(("d", "degree"), [(1, 2), (2, 1)])
def test_local_polynomial_matches_least_squares_intercept(d, degree):
    x, y = draw_sample(d)
    powers = [k for k in build_product_grid([range(degree + 1)] * d) if k.sum() <= degree]
    neighbour_indices = np.linalg.norm(x - 0.5, axis=1).argsort()[: 3 * len(powers) + 2]
    design = ((x[neighbour_indices, None] - 0.5) ** np.array(powers)).prod(axis=-1)
    expected = np.linalg.lstsq(design, y[neighbour_indices])[0][0]
    actual = LocalPolynomial(degree).fit(x, y).predict(np.full((1, d), 0.5))
    assert_allclose(actual, expected, rtol=RTOL)


@FIT_CASES
def test_two_stage_matches_direct_formula(d, degree, q):
    shift, (x, y) = PolynomialShift(d), draw_sample(d)
    options = {"learner": LocalPolynomial(degree), "power": q}
    # The default rng=0 determines the split.
    train_indices, test_indices = np.split(np.random.default_rng(0).permutation(36), 2)
    first_stage = fit_first_stage(x[train_indices], y[train_indices], target=shift, **options)
    residuals = y[test_indices] ** q - first_stage.model.predict(x[test_indices]) ** q
    terms = shift.ratio(x[test_indices]) * residuals
    estimate = two_stage(x, y, shift=shift, **options)
    assert_allclose(estimate.value, first_stage.moment + terms.mean(), rtol=RTOL)
    assert_allclose(estimate.standard_error, terms.std(ddof=1) / 18**0.5, rtol=RTOL)


def test_reported_variance_is_unbiased_for_variance_formula():
    shift, knots = PolynomialShift(1), np.linspace(0, 0.7, 64)[:, None]
    options = {"learner": LocalPolynomial(0), "target": shift, "power": 2}
    first_stage = fit_first_stage(knots, evaluate_series(knots, 1.5), **options)
    nodes, weights = shift.target_rule(4, np.linspace(0, 1, 256 * first_stage.model.bins + 1))
    g = evaluate_series(nodes, 1.5) ** 2 - first_stage.model.predict(nodes) ** 2
    expected = (weights @ (shift.ratio(nodes) * g**2) - (weights @ g) ** 2) / 32
    x = shift.sample_source(np.random.default_rng(0), 40_000, 32)
    variances = first_stage.calibrate(x, evaluate_series(x, 1.5), shift.ratio(x)).variance
    assert_allclose(variances.mean(), expected, rtol=0.02)


@pytest.mark.parametrize(("s", "p", "r"), [(0.7, 3, 5), (0.7, 3, 2.2)])
def test_oracle_exponent_matches_scaling_of_bumps(s, p, r):
    # Halving the cell side scales the L^r norm by 2^(−s) if every cell has a bump.
    single_bump_factor = 2 ** (1 / p - s) * 2 ** (-1 / r)
    expected = max(2**-s, single_bump_factor)
    assert_allclose(2 ** compute_oracle_exponent(s, p=p, r=r), expected, rtol=RTOL)


@pytest.mark.parametrize(("d", "grid_size"), [(1, 4001), (2, 161)])
def test_covering_radius_matches_grid_search(d, grid_size):
    grid = build_product_grid([np.linspace(0, 1, grid_size)] * d)
    for n in range(1, 14):
        x = np.random.default_rng(n).random((n, d))
        assert_allclose(compute_covering_radius(x), KDTree(x).query(grid)[0].max(), rtol=0.025)


@pytest.mark.parametrize("m", [1, 4, 20])
def test_nearest_neighbour_residual_of_identity_attains_lipschitz_variance_bound(m):
    rng, grid = np.random.default_rng(m), (np.arange(500)[:, None] + 0.5) / 500
    fits = (NearestNeighbour().fit(x, x[:, 0]) for x in rng.random((1500, m, 1)))
    residuals = np.array([grid[:, 0] - fit.predict(grid) for fit in fits])
    bound = (m + 7) / (2 * m * (m + 1) * (m + 2) * (m + 3))
    for draws, expected in [
        (np.mean(residuals**2, axis=1) / m, bound),
        (np.var(residuals, axis=1) / m, bound * (1 - 20 / ((m + 4) * (m + 7)))),
    ]:
        standard_error = draws.std() / np.sqrt(len(draws))
        assert draws.mean() == pytest.approx(expected, abs=4 * standard_error + 1e-5 * expected)
