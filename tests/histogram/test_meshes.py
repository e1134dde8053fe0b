"""Bin counts against integer arithmetic."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minimaxlab.histogram import bins_for_bandwidth, optimal_bins
from minimaxlab.histogram.meshes import compute_max_sample_size


def test_bin_count_increments_just_below_reciprocal_bandwidth():
    for k in range(1, 1001):
        assert bins_for_bandwidth(1 / k) == bins_for_bandwidth(Fraction(1, k)) == k
        assert bins_for_bandwidth(math.nextafter(1 / k, 0)) == k + 1


@pytest.mark.parametrize(("bandwidth", "bins"), [(0.3, 4), (0.999, 2), (1, 1), (7.5, 1)])
def test_bins_for_bandwidth_matches_known_values(bandwidth, bins):
    assert bins_for_bandwidth(bandwidth) == bins


@pytest.mark.parametrize(("beta", "dim", "power"), [(0.5, 1, 2), (1, 1, 3), (1, 2, 4), (1, 3, 5)])
def test_optimal_bins_increments_after_perfect_powers(beta, dim, power):
    for k in [*range(1, 120), 10**9 + 7]:
        assert optimal_bins(k**power, beta=beta, dim=dim) == k
        assert optimal_bins(k**power + 1, beta=beta, dim=dim) == k + 1
        assert compute_max_sample_size(k, beta=beta, dim=dim) == k**power


@settings(derandomize=True, deadline=None)
@given(
    m=st.integers(1, 10**30),
    numerator=st.integers(1, 20),
    denominator=st.integers(1, 20),
    dim=st.integers(1, 5),
)
def test_optimal_bins_matches_integer_arithmetic(m, numerator, denominator, dim):
    k, power = (
        optimal_bins(m, beta=numerator / denominator, dim=dim),
        2 * numerator + dim * denominator,
    )
    assert (k - 1) ** power < m**denominator <= k**power
    max_size = compute_max_sample_size(k, beta=numerator / denominator, dim=dim)
    assert max_size**denominator <= k**power < (max_size + 1) ** denominator


def test_float_beta_is_converted_to_simple_fraction():
    assert optimal_bins(2**5, beta=1 / 3, dim=1) == 2**3
    assert optimal_bins(3**6, beta=0.1, dim=1) == 3**5


@pytest.mark.parametrize(("dtype", "max_denominator"), [(np.float32, 1000), (float, 1_000_000)])
def test_beta_conversion_respects_max_denominator(dtype, max_denominator):
    def compute_max_size(beta):  # large enough to depend on the rounding of beta
        return compute_max_sample_size(10**9, beta=beta, dim=4)

    assert compute_max_size(dtype(1 / max_denominator)) == compute_max_size(
        Fraction(1, max_denominator)
    )
    beta_above_limit = dtype(1 / (max_denominator + 1))
    assert (
        compute_max_size(beta_above_limit)
        == compute_max_size(Fraction(float(beta_above_limit)))
        != compute_max_size(Fraction(1, max_denominator + 1))
    )


def test_max_sample_size_is_exact_for_large_integers():
    k = 10**20 + 39
    max_size = compute_max_sample_size(k, beta=Fraction(20, 3), dim=1)
    assert max_size**3 <= k**43 < (max_size + 1) ** 3


def test_power_of_two_bandwidth_gives_exact_bin_count():
    assert bins_for_bandwidth(2.0**-60) == 2**60
    assert bins_for_bandwidth(np.float32(2**-26)) == 2**26


def test_small_dtypes_match_python_scalars():
    assert all(bins_for_bandwidth(np.float32(1 / k)) == k for k in range(1, 1001))
    assert optimal_bins(2**12, beta=np.float32(0.7), dim=1) == 2**5
    assert optimal_bins(np.int8(125), beta=np.int8(100), dim=np.int8(100)) == 2
    assert compute_max_sample_size(np.uint8(200), beta=1, dim=np.int8(1)) == 200**3


def test_optimal_bins_accepts_extreme_and_irrational_beta():
    assert optimal_bins(1000, beta=1e-300, dim=1) == 1000
    assert optimal_bins(1000, beta=1e300, dim=1) == 2
    assert optimal_bins(10**6, beta=math.pi / 4, dim=2) == 48  # the root is 47.89


@pytest.mark.parametrize("bandwidth", [0, -1, Fraction(-1, 2), math.nan, math.inf, "0.1"])
def test_bins_for_bandwidth_rejects_invalid_bandwidth(bandwidth):
    with pytest.raises(ValueError, match="bandwidth must be"):
        bins_for_bandwidth(bandwidth)


@pytest.mark.parametrize(("name", "value"), [("m", 0), ("m", 2.5), ("beta", 0), ("dim", 0)])
def test_optimal_bins_rejects_invalid_parameters(name, value):
    with pytest.raises(ValueError, match=f"{name} must be"):
        optimal_bins(**{"m": 10, "beta": 1, "dim": 1} | {name: value})
