"""The ball for τ and the Weierstrass effects, against enumeration and their definitions."""

import itertools
import math

import numpy as np
import pytest
from scipy.stats import binom

from minimaxlab.numerics.lacunary import LacunarySeries
from minimaxlab.projection.cate_ball import EffectClass, compute_variance_bound
from minimaxlab.projection.laws import FiniteLaw
from minimaxlab.projection.rough_effects import RoughEffect

TOLERANCE = 1e-5


def test_u_statistic_moments_match_enumeration_of_all_samples():
    model = EffectClass(smoothness=0.9, roughness=7, score_bound=2)
    k = model.choose_bins(n=3, miss_level=0.3)
    samples = np.array(list(itertools.product(range(2 * k), repeat=3)))
    cell_indices, scores, tau = samples // 2, 2 - 4 * (samples % 2), np.linspace(-0.2, 0.9, k)
    probabilities = np.prod((1 + tau[cell_indices] / scores) / (2 * k), axis=1)
    # U does not depend on the order of the observations.
    _, indices, inverse_indices = np.unique(
        np.sort(samples), axis=0, return_index=True, return_inverse=True
    )

    def compute_estimates(centre):
        balls = [
            model.build_ball(centre, (cell_indices[i] + 0.5) / k, scores[i], miss_level=0.3)
            for i in indices
        ]
        return np.array([ball.estimate for ball in balls])[inverse_indices]

    theta = np.mean((tau - (np.arange(k) + 0.5) / k / 2) ** 2)
    assert probabilities @ compute_estimates(lambda x: x / 2) == pytest.approx(theta, rel=TOLERANCE)
    u_squared = compute_estimates(np.zeros_like) ** 2
    slope, intercept = compute_variance_bound(2, n=3, cell_count=k)
    assert np.mean(u_squared) == pytest.approx(intercept, rel=TOLERANCE)
    second_moment = slope * np.mean(tau**2) / 2 + intercept  # exact for n = 3
    assert probabilities @ u_squared == pytest.approx(second_moment, rel=TOLERANCE)


def test_mixture_chi_square_matches_the_binomial_sum():
    rho, n, k = 0.7, 3, 2
    samples = np.array(list(itertools.product(range(4 * k), repeat=n)))

    def compute_likelihood(tau):
        law = FiniteLaw([1 / k] * k, propensity=0.5, treated_mean=tau)
        return law.probabilities.ravel()[samples].prod(axis=1)

    mixture = np.mean(
        [compute_likelihood(tau) for tau in itertools.product((-rho, rho), repeat=k)], axis=0
    )
    s = np.arange(-k, k + 1, 2)
    expected = binom.pmf((s + k) // 2, k, 0.5) @ (1 + rho**2 * s / (2 * k)) ** n - 1
    assert np.sum(mixture**2 / compute_likelihood(0)) - 1 == pytest.approx(expected, rel=TOLERANCE)


def test_bivariate_ball_matches_the_pair_sum_and_cantelli_bound():
    x = np.random.default_rng(0).random((500, 2))
    model = EffectClass(smoothness=0.7, roughness=3, score_bound=1.5, dim=2)
    ball = model.build_ball(lambda x: x[:, 1] / 3 - x[:, 0], x, x[:, 0], miss_level=0.07)
    k, bins = ball.centre.basis.size, math.isqrt(ball.centre.basis.size)
    corners = np.floor(x * bins)
    pair_mask = (corners[:, None] == corners).all(axis=2) & ~np.eye(500, dtype=bool)
    residuals = x[:, 0] - (corners + 0.5) @ [-1, 1 / 3] / bins
    assert x[:, 0] - ball.centre(x) == pytest.approx(residuals, rel=TOLERANCE)
    u = k * (residuals @ pair_mask @ residuals) / (500 * 499)
    assert ball.estimate == pytest.approx(u, rel=TOLERANCE)

    theta = ball.radius**2 - 3**2 * k ** (-2 * 0.7 / 2)
    sigma = 1.5 + 1 - 2 / 3 / bins  # |centre| is largest on a corner cube
    variance = 4 * sigma**2 * theta / 500 + 2 * sigma**4 * k / (500 * 499)
    assert variance / (variance + (theta - u) ** 2) == pytest.approx(0.07, rel=TOLERANCE)


def test_choose_bins_matches_an_exhaustive_search():
    s, grids = 0.35, [2**j for j in range(60)]
    effect = RoughEffect(s, 1 - 2**-s)
    roughness = max(effect.compute_squared_bias(k) ** 0.5 * k**s for k in grids)
    model = EffectClass(smoothness=s, roughness=roughness, score_bound=2)
    for n in np.geomspace(10, 1e9, 25):
        costs = [
            model.compute_squared_radius(0, n=n, bins=k, height=0, miss_level=0.07) for k in grids
        ]
        assert model.choose_bins(n=n, miss_level=0.07) == grids[np.argmin(costs)]


def test_rough_effect_matches_its_series():
    effect, midpoints = RoughEffect(1.7, 0.3), (np.arange(2**16) + 0.5) / 2**16
    values = 0.3 * LacunarySeries(1.7, 13, 2 * math.pi, twist=0)(midpoints)
    means = values.reshape(16, -1).mean(axis=1)
    assert effect.compute_cell_means(16) == pytest.approx(means, rel=TOLERANCE)
    squared_bias = np.mean(values**2) - np.mean(means**2)
    assert effect.compute_squared_bias(16) == pytest.approx(squared_bias, rel=TOLERANCE)
    squared_slope = 0.3**2 * sum((2 * math.pi * 2 ** (j - 1.7 * j)) ** 2 / 2 for j in range(99))
    assert effect.compute_squared_bias(2**40) * 4**40 == pytest.approx(
        squared_slope / 12, rel=TOLERANCE
    )
