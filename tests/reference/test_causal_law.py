"""The confounded sampler and its bias formula, against integrals over the confounder."""

import numpy as np
import pytest
from scipy import special
from scipy.integrate import quad

from minimaxlab import evidence as ev
from minimaxlab.numerics.quadrature import build_graded_gauss_rule
from minimaxlab.overlap.lemmas.identification import CausalLaw
from minimaxlab.overlap.propensities import Constant, Radial, integrate_boxes
from minimaxlab.overlap.responses import Flat

LAW = CausalLaw(Constant(2, level=0.3), (Flat(-1), Flat(2)), 1.7, (-0.6, 0.8))
THRESHOLD = special.ndtri(0.3)  # a unit is treated if its confounder is below this


def integrate_normal(function, low, high):
    return quad(lambda s: function(s) * np.exp(-(s**2) / 2), low, high)[0] / np.sqrt(2 * np.pi)


def assert_mean_equals(samples, expected, tolerance):
    estimate = ev.mean(samples)
    assert [estimate.low, estimate.high] == pytest.approx([expected] * 2, abs=tolerance)


@pytest.fixture(scope="module")
def sample():
    _, treated, y = LAW.draw_sample(np.random.default_rng(0), 400_000)
    return treated, (y - np.where(treated, 2, -1)) / 1.7


@pytest.mark.parametrize(
    ("arm", "rho", "support"),
    [(True, 0.8, (-np.inf, THRESHOLD)), (False, -0.6, (THRESHOLD, np.inf))],
)
def test_noise_moments_match_truncated_normal(sample, arm, rho, support):
    treated, noise = sample
    mass = integrate_normal(lambda s: 1, *support)
    first_moment = rho * integrate_normal(lambda s: s, *support)
    second_moment = rho**2 * integrate_normal(np.square, *support) + (1 - rho**2) * mass
    for order, expected in enumerate([mass, first_moment, second_moment]):
        assert_mean_equals(noise**order * (treated == arm), expected, 0.02)


def test_treated_noise_matches_characteristic_function(sample):
    treated, noise = sample
    confounder_factor = integrate_normal(lambda s: np.cos(0.8 * s), -np.inf, THRESHOLD)
    expected = np.exp(-(1 - 0.8**2) / 2) * confounder_factor
    assert_mean_equals(np.cos(noise) * treated, expected, 0.005)


def test_selection_bias_matches_quadrature():
    expected = 1.7 * 0.8 * integrate_normal(lambda s: s, -np.inf, THRESHOLD) / 0.3
    assert LAW.compute_selection_bias(np.zeros((1, 2))) == pytest.approx([expected], rel=1e-6)


@pytest.mark.parametrize("gamma", [1.5, 2, 4])
def test_bump_information_matches_beta_function(gamma):
    law, h, power = Radial([0.5], gamma), 0.2, 1 / (gamma - 1)

    def evaluate_integrand(x):
        return law(x) * (h**2 * (1 - ((x[..., 0] - 0.5) / h) ** 2) ** 3) ** 2

    endpoints = np.array([[0.5 - h], [0.5], [0.5 + h]])
    actual = integrate_boxes(
        evaluate_integrand, endpoints[:-1], endpoints[1:], build_graded_gauss_rule(200)
    )
    expected = h**5 * (2 * h) ** power * special.beta((power + 1) / 2, 7)
    assert actual.sum() == pytest.approx(expected, rel=1e-6, abs=0)
