"""Responses against their stated smoothness, and outcomes against their laws."""

import math

import numpy as np
import pytest
from scipy.stats import kstest, norm

from minimaxlab.overlap.responses import Bernoulli, Cusp, Flat, Gaussian


@pytest.mark.parametrize("beta", [1, 2, 3, 4])
def test_cusp_top_derivative_jumps_by_twice_beta_factorial(beta):
    x = np.linspace(0, 1, 21)[:, None]
    top_derivative = np.diff(Cusp(beta)(x) - Cusp(beta, height=0)(x), beta) * 20**beta
    assert top_derivative[[0, -1]] == pytest.approx([-math.factorial(beta), math.factorial(beta)])


def test_gaussian_outcomes_match_normal_distribution():
    y = Gaussian(Flat(), sd=0.3).draw(np.random.default_rng(0), np.full(2000, 0.7))
    assert kstest(y, norm(0.7, 0.3).cdf).pvalue > 1e-6


def test_default_bernoulli_outcome_has_probability_one_half():
    outcomes = Bernoulli(Flat())
    y = outcomes.draw(np.random.default_rng(0), outcomes.response(np.zeros((4000, 1))))
    assert set(y) == {0, 1}
    assert y.mean() == pytest.approx(0.5, abs=0.06)
