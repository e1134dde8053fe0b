"""Dorn's Gaussian laws and their conditions, against quadrature and closed forms."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import ndtr

from minimaxlab import evidence as ev
from minimaxlab.numerics.bumps import compute_bump_peak, evaluate_bump
from minimaxlab.numerics.holder import compute_holder_radius
from minimaxlab.overlap.gaussian.capping import Capped, build_capped_strip
from minimaxlab.overlap.gaussian.dorn import (
    DornConstants,
    GaussianLaw,
    compute_anti_concentration,
    compute_condition_ratios,
    compute_degenerate_mass,
)
from minimaxlab.overlap.gaussian.hard_pair import GaussianPair
from minimaxlab.overlap.gaussian.transfer import compute_max_mean, transport_outcomes
from minimaxlab.overlap.propensities import Radial, ThinStrip

LINEAR_LAW = GaussianLaw(
    Capped(Radial([0.5], 2.5), cap=0.6),
    treated_mean=lambda z: 0.3 + 0.5 * z[..., 0],
    control_mean=lambda z: 0.7 * z[..., 0] ** 2,
    sigma=0.4,
)
PAIR = GaussianPair(Radial([0.5], 2.6), height=1.7, mesh=0.8)


def integrate_moment(mean, sigma, order):
    def evaluate_integrand(t):
        return abs(mean + sigma * t) ** order * np.exp(-(t**2) / 2) / np.sqrt(2 * np.pi)

    return quad(evaluate_integrand, -12, 12, points=[-mean / sigma])[0]


def integrate_over_bump(function):
    """E function(μ(Z), |Z|), where μ is the nonzero treated curve of `PAIR`."""
    return quad(lambda z: function(1.7 * evaluate_bump(np.array(z / 0.8)), z), 0, 1, points=[0.8])[
        0
    ]


def test_max_mean_attains_moment_bound():
    mean = compute_max_mean(1.9, 0.4, 3.7)
    assert integrate_moment(mean, 0.4, 3.7) == pytest.approx(1.9**3.7, rel=2e-3)


def test_condition_ratios_of_linear_law_match_closed_form():
    constants = DornConstants(2, 2.5, 3.7, 1.9, 2.3, tail_constant=2.7)
    expected = {
        "moment": integrate_moment(0.8, 0.4, 3.7) / 1.9**3.7,
        "variance": 0.5**2 / 3 / 1.9,
        "smoothness": 1.4 / 2.3,
        "tail": 0.6**-1.5 / 2.7,
    }
    actual = compute_condition_ratios(LINEAR_LAW, constants, bins=2**12)
    assert actual == pytest.approx(expected, rel=2e-3)


def test_capped_propensity_matches_closed_form():
    law, boxes = LINEAR_LAW.propensity, (np.array([[0.55], [0.8]]), np.array([[0.7], [0.95]]))
    expected_masses = [0.3 * (0.4 ** (5 / 3) - 0.1 ** (5 / 3)), 0.09]
    assert law.tail_constant == pytest.approx(0.6**-1.5, rel=2e-3)
    assert law.treated_mass(*boxes) == pytest.approx(expected_masses, rel=2e-3)
    assert law.ceiling(*boxes) == pytest.approx([0.4 ** (2 / 3), 0.6], rel=2e-3)


def test_transport_scales_seminorm_by_two_to_beta():
    law = GaussianLaw(Radial([0.5], 2), lambda z: z[..., 0] * (0.2 + abs(z[..., 0]) / 4))
    values = transport_outcomes(law).response(np.linspace(0, 1, 257)[:, None])
    assert compute_holder_radius(values, 1 / 256, beta=2) == pytest.approx(2**2 * 0.5, rel=2e-3)


def test_capped_strip_parameters_match_proof():
    law = build_capped_strip(3, 2.6)
    assert (law.uncapped.exponent, law.cap) == pytest.approx((1 + 3 / 3.2, 3 / 4))


def test_wedge_degenerate_mass_matches_closed_form():
    # The wedge is half of the square, and e = 1 on the quarter of it where (2R)² ≥ 3/4.
    assert compute_degenerate_mass(ThinStrip(2, 2, 1), bins=1044) == pytest.approx(1 / 8, rel=2e-3)


def test_sample_moments_match_closed_form():
    z, treated, y = LINEAR_LAW.draw_sample(np.random.default_rng(0), 4000, 200)
    z, cap_start = z[..., 0], 0.6**1.5  # e equals the cap where |z| ≥ cap_start
    noise = (y - np.where(treated, 0.3 + 0.5 * z, 0.7 * z**2)) / 0.4
    treated_fraction = 0.6 * cap_start ** (5 / 3) + 0.6 * (1 - cap_start)
    for residuals in [z, z**2 - 1 / 3, treated - treated_fraction, noise, noise**2 - 1]:
        assert abs(ev.mean(residuals.mean(axis=1))).high <= 0.015


def test_single_observation_error_matches_direct_integral():
    expected = 0.5 - integrate_over_bump(lambda mu, z: z ** (1 / 1.6) * (0.5 - ndtr(-mu / 2)))
    assert PAIR.compute_minimax_error(1, order=96) == pytest.approx(expected, abs=1e-9)


def test_bump_slope_peaks_at_inflection_point():
    expected = -evaluate_bump(np.array(3**-0.25), derivative=1)  # ψ″ vanishes where 3t⁴ = 1
    assert compute_bump_peak(1) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("centre", "radius"), [(0.1, 0.3), (0.85, 0.4), (0.45, 0.2), (0.6, 0.7)])
def test_anti_concentration_matches_interval_lengths(centre, radius):
    low, high = max(centre - radius, 0) - 0.5, min(centre + radius, 1) - 0.5
    min_distance = max(-low, high) / 2  # e < ρ sup e within this distance of the zero
    expected = 1 - max(min(high, min_distance) - max(low, -min_distance), 0) / (high - low)
    actual = compute_anti_concentration(
        PAIR.propensity, [centre], radius, rho=2 ** (-1 / 1.6), bins=2**15
    )
    assert actual == pytest.approx(expected, rel=2e-3)


def test_condition_ratios_of_bump_match_quadrature():
    constants = DornConstants(2, 2.6, 4, 2.5, 70, tail_constant=1.2)
    variance = integrate_over_bump(lambda mu, z: mu**2) - integrate_over_bump(lambda mu, z: mu) ** 2
    expected = {
        "moment": (1.7**4 + 6 * 1.7**2 + 3) / 2.5**4,
        "variance": variance / 2.5,
        "smoothness": 1.7 * compute_bump_peak(2) / 0.8**2 / 70,
        "tail": 1 / 1.2,
    }
    actual = compute_condition_ratios(PAIR.laws[1], constants, bins=2**14)
    assert actual == pytest.approx(expected, rel=2e-3)
