"""The components of the plug-in moment estimator, against closed forms."""

import math

import numpy as np
from numpy.testing import assert_allclose

from minimaxlab.moments import fit_ratio
from minimaxlab.moments.density_ratio import Logistic
from minimaxlab.moments.learners import GlobalMean, Interpolation
from minimaxlab.moments.shifts import ExponentialShift
from minimaxlab.moments.stages import fit_first_stage, fit_sampled_first_stage
from minimaxlab.numerics.quadrature import build_gauss_rule

RTOL = 1e-4
SHIFT = ExponentialShift(3)
GRID, WEIGHTS = build_gauss_rule(4, 256)
NODES = GRID[:, None]
TRUE_RATIO = 3 * np.exp(3 * GRID) / math.expm1(3)


def f(x):
    return 1 + 2 * x[:, 0] ** 2


def test_true_and_fitted_ratios_match_closed_form():
    assert_allclose(SHIFT.ratio(NODES), TRUE_RATIO, rtol=RTOL)
    labels, weights = np.repeat([0, 1], len(NODES)), np.append(WEIGHTS, 4 * WEIGHTS * TRUE_RATIO)
    population_fit = Logistic().fit(np.vstack([NODES, NODES]), labels, weights)
    source_probability, target_probability = population_fit.predict_proba(NODES).T
    assert_allclose(target_probability / source_probability / 4, TRUE_RATIO, rtol=RTOL)
    source_quantiles = (np.arange(4000) + 0.5) / 4000
    target_quantiles = np.log1p((np.arange(7000) + 0.5) / 7000 * math.expm1(3)) / 3
    fitted_ratio = fit_ratio(source_quantiles, target_quantiles, classifier=Logistic())
    assert_allclose(fitted_ratio(NODES), TRUE_RATIO, rtol=RTOL)


def test_target_sampler_inverts_cdf():
    draws = SHIFT.sample_target(np.random.default_rng(0), 5)[:, 0]
    expected = np.random.default_rng(0).random(5)
    assert_allclose(np.expm1(3 * draws) / math.expm1(3), expected, rtol=RTOL)


def test_stages_match_manual_calculation():
    constant_stage = fit_first_stage([0, 1], [0, 1], learner=GlobalMean(), target=SHIFT, power=3)
    assert_allclose(constant_stage.moment, 1 / 8, rtol=RTOL)
    first_stage = fit_sampled_first_stage(
        [0, 1], [1, 3], [0.5, 1, 1], learner=Interpolation(), power=3
    )
    estimate = first_stage.calibrate(
        np.array([[0.0], [0.5]]), np.array([2, 3]), np.array([2, 5]), 3
    )
    assert_allclose(estimate.value, 62 / 3 + (14 + 57) / 2, rtol=RTOL)
    assert_allclose(estimate.variance, 19**2 / 9 + 43**2 / 4, rtol=RTOL)


def test_interpolant_moment_matches_finer_quadrature():
    knots = np.arange(16, 49)[:, None] / 64
    first_stage = fit_first_stage(knots, f(knots), learner=Interpolation(), target=SHIFT, power=2)
    expected = WEIGHTS @ (TRUE_RATIO * np.interp(GRID, knots[:, 0], f(knots)) ** 2)
    assert_allclose(first_stage.moment, expected, rtol=0, atol=1e-8)


def test_samplers_have_correct_first_and_second_moments():
    shift, rng = ExponentialShift(-1.7), np.random.default_rng(0)
    source, target = shift.sample_source(rng, 100_000), shift.sample_target(rng, 100_000)
    for uniform_draws in (source, np.expm1(-1.7 * target) / math.expm1(-1.7)):
        assert_allclose(
            [uniform_draws.mean(), (uniform_draws**2).mean()], [1 / 2, 1 / 3], rtol=0, atol=0.009
        )


def test_reported_variance_matches_target_variance_over_sample_size():
    rng, target_weights = np.random.default_rng(0), WEIGHTS * TRUE_RATIO
    target_variance = target_weights @ f(NODES) ** 4 - (target_weights @ f(NODES) ** 2) ** 2
    scaled_variances = []
    for m in [2**5, 2**8, 2**11] * 900:
        (x1, x2), x_target = SHIFT.sample_source(rng, 2, 256), SHIFT.sample_target(rng, m)
        first_stage = fit_sampled_first_stage(x1, f(x1), x_target, learner=Interpolation(), power=2)
        scaled_variances.append(m * first_stage.calibrate(x2, f(x2), SHIFT.ratio(x2)).variance)
    assert_allclose(np.mean(scaled_variances), target_variance, rtol=0.025)
