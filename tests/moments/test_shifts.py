"""Densities, samplers and target moments, against 40-digit reference values and SciPy."""

import math

import numpy as np
import pytest
from scipy import integrate, stats

from minimaxlab.moments.shifts import (
    BoxShift,
    CappedPowerShift,
    ExponentialShift,
    NormalShift,
    PolynomialShift,
    PowerShift,
)
from minimaxlab.numerics.lacunary import LacunarySeries
from minimaxlab.numerics.quadrature import build_gauss_rule

NORMAL_SHIFT = NormalShift((0.2, 0.3), (0.6, 0.3))
SHIFTS = [PolynomialShift(1), ExponentialShift(3), PowerShift(0.75), BoxShift(4, 2), NORMAL_SHIFT]
BREAKS = np.linspace(0, 1, 33)


def approximate_value(value):
    return pytest.approx(value, rel=1e-10)


def test_normal_shift_has_the_reference_bounds():
    assert NORMAL_SHIFT.bound == approximate_value(12.0795387251)
    assert NORMAL_SHIFT.source(np.array([[0.2], [1.0]])) == approximate_value(
        [1.78815191933, 0.0510794550546]
    )
    assert NormalShift((0.2, 0.3), (0.5, 0.15)).bound == approximate_value(2.89945842107)


def test_normal_shift_has_the_reference_moments():
    x, weights = NORMAL_SHIFT.target_rule(8, BREAKS)
    f = 1 + x[:, 0] ** 2 + np.sin(16 * x[:, 0]) / 5
    assert weights @ NORMAL_SHIFT.ratio(x) == approximate_value(2.79998247001)
    assert (weights @ f**2, weights @ f**3) == approximate_value((2.00619282279, 3.05501828519))


@pytest.mark.parametrize(
    ("s", "dim", "value"),
    [
        (0.5, 1, 3.64845679876),
        (0.5, 2, 3.50577388204),
        (1.5, 1, 3.24743595841),
        (1.5, 2, 3.19870776566),
    ],
)
def test_lacunary_moment_is_the_reference_value(s, dim, value):
    assert PolynomialShift(dim).compute_second_moment(LacunarySeries(s)) == approximate_value(value)


def test_lacunary_moment_matches_2d_quadrature():
    series, shift = LacunarySeries(0.7, terms=5), PolynomialShift(2)
    x, weights = shift.target_rule(6, BREAKS)
    assert weights @ (2 + series(x).mean(axis=1)) ** 2 == approximate_value(
        shift.compute_second_moment(series)
    )


def test_exponential_shift_has_the_reference_moments_and_truncation_bias():
    shift = ExponentialShift(3)
    threshold_point = math.log(0.5 * math.expm1(3)) / 3  # where w = 1.5
    x, weights = shift.target_rule(16, np.array([0, threshold_point, 1]))
    square, w = (1 + 2 * x[:, 0] ** 2) ** 2, shift.ratio(x)
    assert weights @ square == approximate_value(4.94499975673)
    assert math.sqrt(weights @ square**2 - (weights @ square) ** 2) == approximate_value(
        2.39685062001
    )
    assert weights @ ((np.minimum(w, 1.5) / w - 1) * (square - 25 / 9)) == approximate_value(
        -0.830014149679
    )


@pytest.mark.parametrize("shift", [*SHIFTS, BoxShift(1), BoxShift(16, 1 / 8)])
def test_target_has_mass_one_and_sampler_follows_the_source(shift):
    assert shift.target_rule(8, BREAKS)[1].sum() == approximate_value(1)
    nodes, weights = build_gauss_rule(2, 1024)
    cdf = np.cumsum(weights * shift.source(nodes[:, None]))
    assert cdf[-1] == approximate_value(1)
    sample = shift.sample_source(np.random.default_rng(1), 5000)[:, 0]
    assert stats.kstest(sample, lambda x: np.interp(x, nodes, cdf)).pvalue > 1e-3


def test_exponential_sampler_matches_truncexpon():
    sample = ExponentialShift(3).sample_target(np.random.default_rng(1), 5000)[:, 0]
    assert stats.kstest(3 * (1 - sample), stats.truncexpon(3).cdf).pvalue > 1e-3


def test_power_rule_gives_the_beta_moment():
    x, weights = PowerShift(0.75).target_rule(8, BREAKS)
    assert weights @ x[:, 0] ** 2 == approximate_value(stats.beta(0.25, 1).moment(2))


@pytest.mark.parametrize(
    ("call", "expected_message"),
    [
        (lambda: PolynomialShift(0), "dim"),
        (lambda: PowerShift(1), "gamma"),
        (lambda: ExponentialShift(0), "tilt"),
        (lambda: BoxShift(0.5), "bound"),
        (lambda: BoxShift(4, 0.25), "density"),
        (lambda: NormalShift((0.2, 0), (0.5, 1)), "deviation"),
    ],
)
def test_invalid_parameters_raise_value_error(call, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        call()


def test_capped_shift_moments_match_quad():
    shift = CappedPowerShift(0.7, 12)
    nodes, weights = shift.target_rule(10, np.array([0, shift.cap_point, 0.2, 1]))
    mean = integrate.quad(
        lambda x: x * shift.target(np.array([x])), 0, 1, points=[shift.cap_point]
    )[0]
    assert (weights.sum(), shift.ratio(np.zeros(1))) == approximate_value((1, 12))
    assert (shift.compute_moment(1), weights @ nodes[:, 0]) == pytest.approx((mean, mean))
    with pytest.raises(ValueError, match="bound must be finite and greater than 1"):
        CappedPowerShift(0.7, 1)
