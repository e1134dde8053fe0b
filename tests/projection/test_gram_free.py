import math

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import chi2, norm

from minimaxlab.projection.gram_free import (
    build_bernstein_ball,
    build_markov_ball,
    build_wald_ball,
    compute_bernstein_radius,
)
from minimaxlab.projection.knots import KnotBasis, build_cell_basis
from minimaxlab.projection.least_squares import compute_inverse_gram

SPLINES = KnotBasis([[0, 0.3, 1]], degree=1)
GRID = np.linspace(0, 1, 101)


def draw_sample(seed, n=600):
    rng = np.random.default_rng(seed)
    x = rng.random(n) ** 1.5
    return (
        x,
        np.sin(5 * x) + rng.uniform(-1, 1, n) * (0.5 + x),
        compute_inverse_gram(SPLINES, rng.random(50)),
    )


def test_radius_against_the_two_tail_bounds_solved_numerically():
    rms_norm, max_norm, n, eta = 1.3, 7.0, 150, 0.07

    def compute_lower_tail(sigma):
        return math.exp(-n * (sigma**2 - rms_norm**2) ** 2 / (2 * max_norm**2 * sigma**2))

    sigma = brentq(lambda sigma: compute_lower_tail(sigma) - eta / 3, rms_norm, 99)
    r = compute_bernstein_radius(rms_norm, max_norm, n=n, miss_level=eta)
    assert 2 * math.exp(-n * r**2 / (2 * sigma**2 + 2 * max_norm * r / 3)) == pytest.approx(
        2 * eta / 3
    )


@pytest.mark.parametrize("bias", [0, 0.2])
def test_ball_against_inverting_the_test_along_random_rays(bias):
    x, z, metric = draw_sample(1)
    ball = build_bernstein_ball(
        SPLINES, x, z, metric=metric, score_bound=2.5, miss_level=0.1, remainder_bound=bias
    )
    design, xi = (
        SPLINES.build_design(x).toarray(),
        SPLINES.evaluate_quadratic_form(GRID, metric).max() ** 0.5,
    )

    def compute_residual(step, direction):
        v = ball.centre.coefficients + step * direction
        terms = (design * (z - design @ v)[:, None]) @ np.linalg.cholesky(metric)
        rms_norm, max_norm = np.sqrt(np.sum(terms**2) / 600), xi * (2.5 + np.abs(v).max() + bias)
        threshold = compute_bernstein_radius(rms_norm, max_norm, n=600, miss_level=0.1) + xi * bias
        return np.linalg.norm(terms.mean(axis=0)) - threshold

    rays = np.random.default_rng(2).normal(size=(100, 3))
    distances = [
        ball.compute_distance(
            ball.centre.coefficients + brentq(compute_residual, 0, 99, (ray,)) * ray
        )
        for ray in rays
    ]
    assert 0.95 * ball.radius < max(distances) <= ball.radius


@pytest.mark.parametrize("n", [6, 10, 12, 14, 16, 20, 40])
def test_small_sample_ball_matches_test_inversion_for_a_mean(n):
    z = np.linspace(-0.5, 1, n)

    def compute_residual(v):  # M = 9, so that every length is tripled
        rms_norm, max_norm = 3 * np.sqrt(np.mean((z - v) ** 2)), 3 * (1 + v)
        return 3 * (v - z.mean()) - compute_bernstein_radius(
            rms_norm, max_norm, n=n, miss_level=0.1
        )

    upper_limit = brentq(compute_residual, z.mean(), 1e6) if compute_residual(1e6) > 0 else math.inf
    ball = build_bernstein_ball(
        build_cell_basis(1), 0 * z, z, metric=[[9]], score_bound=1, miss_level=0.1
    )
    assert ball.radius == pytest.approx(3 * (upper_limit - z.mean()))


def test_band_against_the_boundary_of_the_ball():
    x, z, metric = draw_sample(3)
    ball = build_markov_ball(SPLINES, x, z, metric=metric, root_mean_square=2, miss_level=0.1)
    assert ball.radius == pytest.approx(
        2 * (SPLINES.evaluate_quadratic_form(GRID, metric).max() / 60) ** 0.5
    )
    rays = np.random.default_rng(4).normal(size=(20_000, 3))
    rays *= ball.radius / np.linalg.norm(rays @ ball.transform.T, axis=1)[:, None]
    values = SPLINES.build_design(GRID) @ (ball.centre.coefficients + rays).T
    low, high = ball.compute_band(GRID)
    assert values.min(axis=1) == pytest.approx(low, abs=0.005)
    assert values.max(axis=1) == pytest.approx(high, abs=0.005)
    assert ball.contains(ball.centre.coefficients + 0.999 * rays[0])
    assert not ball.contains(ball.centre.coefficients + 1.001 * rays[0])


def test_wald_ball_against_the_normal_and_chi_square_quantiles():
    x, z, _ = draw_sample(5)
    ball = build_wald_ball(build_cell_basis(1), x, z, metric=[[1]], miss_level=0.05)
    assert ball.radius == pytest.approx(norm.isf(0.025) * z.std() / 600**0.5)
    x, z = np.arange(6) // 2 / 3, [2, -2] * 3
    ball = build_wald_ball(
        build_cell_basis(3), x, z, metric=3 * np.eye(3), miss_level=0.1, counts=[50] * 6
    )
    assert ball.radius == pytest.approx(2 * (chi2.isf(0.1, 3) / 300) ** 0.5)


def test_wald_ball_of_constant_scores_is_a_point():
    ball = build_wald_ball(build_cell_basis(1), [0.2, 0.4], [3, 3], metric=[[1]], miss_level=0.1)
    assert ball.contains([3])
    assert not ball.contains([3.001])


def test_balls_scale_with_the_scores():
    x, z, metric = draw_sample(6)
    small_scale_radius, large_scale_radius = (
        build_bernstein_ball(
            SPLINES, x, c * z, metric=metric, score_bound=3 * c, miss_level=0.1
        ).radius
        / c
        for c in (1e-15, 1e15)
    )
    assert small_scale_radius == pytest.approx(large_scale_radius)


def test_insufficient_sample_gives_unbounded_ball():
    options = {"metric": np.eye(2), "miss_level": 0.1}
    empty_cell = build_cell_basis(2), [0.1, 0.2], [1, -1]
    for ball in (
        build_markov_ball(*empty_cell, root_mean_square=1, **options),
        build_wald_ball(*empty_cell, **options),
        build_bernstein_ball(*empty_cell, score_bound=1, **options),
        build_bernstein_ball(build_cell_basis(2), [0.1, 0.7], [1, -1], score_bound=1, **options),
    ):
        assert ball.contains([1e9, -1e9])
        assert np.isinf(ball.compute_band(GRID)).all()


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"score_bound": 1}, r"score_bound is 1, but max \|scores\| is"),
        ({"score_bound": np.inf}, "score_bound"),
        ({"miss_level": 5}, "miss_level"),
        ({"remainder_bound": -1}, "remainder_bound"),
        ({"metric": np.eye(2)}, "3 × 3"),
        ({"metric": -np.eye(3)}, "positive definite"),
    ],
)
def test_invalid_input_raises_value_error(overrides, expected_message):
    x, z, metric = draw_sample(7)
    with pytest.raises(ValueError, match=expected_message):
        build_bernstein_ball(
            SPLINES, x, z, **{"metric": metric, "score_bound": 3, "miss_level": 0.1} | overrides
        )
