"""Dorn's conditions, against closed forms."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from minimaxlab.overlap.gaussian.dorn import (
    DornConstants,
    GaussianLaw,
    compute_anti_concentration,
    compute_condition_ratios,
    compute_degenerate_mass,
    compute_gaussian_moment,
    compute_min_tail_constant,
)
from minimaxlab.overlap.lemmas.ordered_masses import TiltedLaw
from minimaxlab.overlap.propensities import Constant, Propensity, Radial, ThinStrip


class CappedStrip(ThinStrip):
    def __call__(self, x):
        return np.minimum(0.75, super().__call__(x))


@pytest.mark.parametrize(("mean", "sigma", "order"), [(0, 1, 4), (0.7, 0.5, 3.5), (-3, 2, 6)])
def test_gaussian_moment_matches_quadrature(mean, sigma, order):
    expected = norm(mean, sigma).expect(lambda y: abs(y) ** order)
    assert compute_gaussian_moment(mean, sigma, order) == pytest.approx(expected, rel=1e-7)


def test_condition_ratios_of_parabola_match_closed_form():
    law = GaussianLaw(Constant(1), treated_mean=lambda z: z[..., 0] ** 2)
    ratios = compute_condition_ratios(law, DornConstants(2, 3, 4, 2, 4, 8), bins=2**13)
    expected = {"moment": 10 / 16, "variance": 4 / 45 / 2, "smoothness": 0.5, "tail": 0.5}
    assert ratios == pytest.approx(expected, rel=1e-6)


def test_smoothness_ratio_includes_control_curve():
    law = GaussianLaw(Constant(1), control_mean=lambda z: 3 * z[..., 0] ** 2)
    ratios = compute_condition_ratios(law, DornConstants(2, 2, 4, 3, 1, 2), bins=16)
    assert ratios["smoothness"] == pytest.approx(6)


def test_min_tail_constants_match_paper():
    assert compute_min_tail_constant(Radial([0.3], 2.5), 2.5, bins=2**14) == pytest.approx(
        1, abs=2e-3
    )
    assert compute_min_tail_constant(CappedStrip(2, 3, 1.5), 3, bins=128) == pytest.approx(16 / 9)


def test_heavy_tail_ratio_is_maximal_at_min_threshold():
    # P{e ≤ t} = t, so the ratio is t^(−1.5), and the minimum threshold has t^2.5 = 1/16.
    assert compute_min_tail_constant(Radial([0.0], 2), 3.5, bins=2**14) == pytest.approx(
        16**0.6, rel=1e-3
    )


@pytest.mark.parametrize("fraction", [3 / 32, 17 / 32])
def test_atom_just_below_threshold_determines_tail_constant(fraction):
    class TwoLevelPropensity(Propensity):
        def __call__(self, x):
            return np.where(x[..., 0] < 0.7, (fraction - 1e-9) ** (1 / 1.6), 1)

    assert compute_min_tail_constant(TwoLevelPropensity(1, 2.6), 2.6, bins=10) == pytest.approx(
        0.7 / fraction
    )


def test_probabilities_are_weighted_by_density():
    class DoubledPropensity(TiltedLaw):
        def __call__(self, x):
            return np.minimum(1, 2 * x[..., 0])

    law = DoubledPropensity(Radial([0.0], 2), 0.4)  # its density is 0.4 + 1.2x
    assert compute_degenerate_mass(law, bins=10) == pytest.approx(0.65)
    fraction = compute_anti_concentration(law, [0.2], 0.2, rho=0.5, bins=100)
    assert fraction == pytest.approx(0.76 / (0.52 + 0.76), rel=1e-4)


def test_only_uncapped_strip_has_degenerate_mass():
    assert compute_degenerate_mass(ThinStrip(2, 2, 1.5), bins=128) > 0.05
    assert compute_degenerate_mass(CappedStrip(2, 2, 1.5), bins=128) == 0
    assert compute_degenerate_mass(Radial([0.5, 0.5], 2), bins=128) == 0


@pytest.mark.parametrize("centre", [[0.0], [0.5, 0.5], [1.0, 0.2], [0.0, 0.0, 0.9]])
def test_constant_propensity_has_anti_concentration_one(centre):
    assert compute_anti_concentration(Constant(len(centre)), centre, 0.3, rho=1, bins=4) == 1


@pytest.mark.parametrize("radius", [0.1, 1e-6])
def test_radial_anti_concentration_matches_area_ratio(radius):
    ratio = compute_anti_concentration(
        Radial([0.5, 0.5], 2), [0.5, 0.5], radius, rho=0.25, bins=128
    )
    assert ratio == pytest.approx(1 - 1 / math.pi, abs=0.01)


def test_ball_is_truncated_to_unit_cube():
    # e = x on [0, 0.4], and is at least half its supremum on half of that.
    fraction = compute_anti_concentration(Radial([0.0], 2), [0.1], 0.3, rho=0.5, bins=2**12)
    assert fraction == pytest.approx(0.5, abs=1e-3)


@pytest.mark.parametrize("radius", [1e-3, 1e-6])
def test_strip_anti_concentration_matches_area_ratio(radius):
    ratio = compute_anti_concentration(ThinStrip(2, 2, 1.5), [0.5, 0.5], radius, rho=0.5, bins=128)
    assert ratio == pytest.approx(4 * radius**0.5 / (2.5 * math.pi), rel=0.03)


def test_sample_moments_match_law():
    law = GaussianLaw(Radial([0.0], 2), lambda z: 3 * z[..., 0], sigma=0.5)
    z, treated, y = law.draw_sample(np.random.default_rng(1), 4, 10_000)
    assert z[treated].mean() == pytest.approx(1 / 3, abs=0.02)
    assert (y - 3 * z[..., 0] * treated).std() == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    ("call", "expected_message"),
    [
        (lambda: GaussianLaw(Constant(1), sigma=0), "sigma"),
        (lambda: GaussianLaw(TiltedLaw(Radial([0.5], 2), 0.5)), "uniform"),
        (lambda: compute_anti_concentration(Constant(1), [-0.5], 0.1, rho=1, bins=4), "unit cube"),
        (lambda: compute_anti_concentration(Constant(2), [0.5], 0.1, rho=1, bins=4), "shape"),
        (lambda: compute_anti_concentration(Constant(1), [0.5], 0, rho=1, bins=4), "radius"),
    ],
)
def test_invalid_input_raises_value_error(call, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        call()


@pytest.mark.parametrize(
    ("name", "lower_bound"),
    [("beta", 0), ("gamma", 1), ("order", 3), ("moment", 0), ("seminorm", 0), ("tail_constant", 0)],
)
def test_constants_have_strict_lower_bounds(name, lower_bound):
    constants = DornConstants(2, 2, 4, 1, 1, 1)
    assert getattr(replace(constants, **{name: lower_bound + 1e-9}), name) > lower_bound
    with pytest.raises(ValueError, match=f"{name} must be finite and exceed {lower_bound}"):
        replace(constants, **{name: lower_bound})
