import numpy as np
import pytest
from scipy import stats

from minimaxlab.smoothing.grid import Bins, Grid
from minimaxlab.smoothing.noise import Noise


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def estimate_noise(x, residuals):
    bins = Bins.from_samples(Grid.from_points(x), x, residuals)
    return bins, Noise.from_residuals(bins, bins.grid.locate_cells(x)[:, 0], residuals)


def test_noise_recovers_a_known_variance_and_skewness(rng):
    x = rng.random((100_000, 1))
    bins, noise = estimate_noise(x, (1 + x[:, 0]) * (rng.exponential(size=len(x)) - 1))
    assert noise.variance == pytest.approx((1 + bins.x[:, 0]) ** 2, rel=0.15)
    assert noise.skewness == pytest.approx(2, abs=0.1)
    assert not noise.is_homoscedastic


def test_constant_variance_is_homoscedastic(rng):
    assert estimate_noise(rng.random((2000, 1)), rng.normal(size=2000))[1].is_homoscedastic


def test_adjusted_quantile_matches_student_and_a_simulated_skewed_quantile(rng):
    one = np.ones(1)
    actual = Noise(one, one, 0).adjust_quantile(2.5, one, one, 60 * one)
    assert actual == pytest.approx([stats.t(60).isf(stats.norm.sf(2.5))] * 2, abs=0.004)
    draws = rng.exponential(size=(100_000, 50)) - 1
    t_statistics = np.sqrt(50) * draws.mean(axis=1) / draws.std(axis=1)
    lower, upper = Noise(one, one, 2).adjust_quantile(2, one, one, 50 * one)
    assert upper == pytest.approx(-np.quantile(t_statistics, stats.norm.sf(2)), abs=0.1)
    assert np.quantile(t_statistics, stats.norm.cdf(2)) < lower < 2.1
    reflected_quantile = Noise(one, one, 2).adjust_quantile(2, -one, one, 50 * one)
    assert reflected_quantile == pytest.approx([upper, lower])
