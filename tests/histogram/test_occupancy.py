"""Moments of a binomial count against a geometric sum and high-precision quadrature."""

from fractions import Fraction

import mpmath
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minimaxlab.histogram.occupancy import compute_empty_probability, compute_reciprocal_moment


def test_reciprocal_moment_matches_reference_value():
    assert compute_reciprocal_moment(10, 0.3) == pytest.approx(0.404963636092, abs=1e-12)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(m=st.integers(0, 160), p=st.fractions(0, 1, max_denominator=50))
def test_reciprocal_moment_matches_geometric_sum(m, p):
    expected = sum(((1 - p) ** (m - j) - (1 - p) ** m) / j for j in range(1, m + 1))
    assert compute_reciprocal_moment(m, p) == expected
    assert compute_reciprocal_moment(m, float(p)) == pytest.approx(
        float(expected), rel=1e-13, abs=0
    )


@pytest.mark.parametrize("m", [500, 10**18])
@pytest.mark.parametrize("expected_count", [1e-6, 4, 99.9, 100.1, 450])
def test_moments_match_quadrature_around_series_threshold(m, expected_count):
    p = expected_count / m
    with mpmath.workdps(45):
        zero_probability = (1 - mpmath.mpf(p)) ** m
        integral = mpmath.quad(  # 1/j = ∫ t^(j − 1) dt
            lambda t: ((1 - p * (1 - t)) ** m - zero_probability) / t,
            [0, 0.5, 0.9, 0.98, 1],
            method="gauss-legendre",
            maxdegree=4,
        )
    assert compute_reciprocal_moment(m, p) == pytest.approx(float(integral), rel=1e-13, abs=0)
    assert compute_empty_probability(m, p) == pytest.approx(
        float(zero_probability), rel=1e-12, abs=0
    )


@pytest.mark.parametrize(
    ("m", "p", "zero_probability", "reciprocal_moment"),
    [(0, 1.0, 1, 0), (0, 0.0, 1, 0), (4, 0.0, 1, 0), (4, 1.0, 0, 0.25), (100, 1 - 1e-16, 0, 0.01)],
)
def test_moments_at_boundary_parameters(m, p, zero_probability, reciprocal_moment):
    assert (compute_empty_probability(m, p), compute_reciprocal_moment(m, p)) == pytest.approx(
        (zero_probability, reciprocal_moment)
    )


@pytest.mark.parametrize("compute_moment", [compute_empty_probability, compute_reciprocal_moment])
@pytest.mark.parametrize(
    ("m", "p"), [(-1, 0.5), (1.5, 0.5), (3, Fraction(3, 2)), (3, float("nan"))]
)
def test_moments_reject_invalid_parameters(compute_moment, m, p):
    with pytest.raises(ValueError, match="must"):
        compute_moment(m, p)
