"""The histogram's fit, laws and bounds, against literal implementations of their definitions."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from minimaxlab.histogram import bins_for_bandwidth, bounds, fit_histogram, optimal_bins
from minimaxlab.histogram.designs import AdditiveLaw, UnbalancedLaw
from minimaxlab.histogram.finite import PartitionLaw, estimate_cell_mean
from minimaxlab.histogram.meshes import compute_max_sample_size
from minimaxlab.histogram.occupancy import compute_empty_probability, compute_reciprocal_moment
from minimaxlab.histogram.profiles import Ramp, Weierstrass
from minimaxlab.histogram.risk import Cell, compute_exact_risk
from minimaxlab.numerics.holder import compute_seminorm
from minimaxlab.numerics.partitions import build_midpoints, find_bin_index, locate_points
from minimaxlab.numerics.quadrature import build_gauss_rule, build_tensor_rule

HALF, QUARTER = Fraction(1, 2), Fraction(1, 4)
GENERIC_SETTINGS = [(0.3, 1), (0.65, 2), (0.8, 3)]  # (beta, dim)


def assert_close(actual, expected):
    assert actual == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("compute_moment", [compute_reciprocal_moment, compute_empty_probability])
@pytest.mark.parametrize(
    ("m", "p"), [(7, "2/7"), (350, "3/11"), (350, "4/13"), *itertools.product((0, 3), "01")]
)
def test_float_count_moments_match_rational_values(compute_moment, m, p):
    expected = float(compute_moment(m, Fraction(p)))
    assert abs(compute_moment(m, float(Fraction(p))) - expected) <= 1e-11 * (expected or 1)


@pytest.mark.parametrize("sample_size", range(4))
def test_fit_matches_clipped_cell_mean(sample_size):
    for y in itertools.product([-2, -0.5, 0.25, 1, 3], repeat=sample_size):
        fit = fit_histogram([0.5] * sample_size, y, bins=1, default=0.25, clip=True)
        assert fit.values[0] == pytest.approx(estimate_cell_mean(y, default=0.25), abs=1e-11)


@pytest.mark.parametrize(
    ("constants", "bias_constant", "count_constant"),
    [
        (bounds.SOURCE, 2, 2 * (2 + 1)),
        (bounds.SHARP, HALF**2, 1),
        (bounds.SHARP_NONEMPTY, HALF**2, HALF),
    ],
)
def test_partition_bound_matches_formula(constants, bias_constant, count_constant):
    cells = PartitionLaw.build_example().cells.values()  # two cells, each with oscillation 2/5
    for m in (0, 6):
        expected = bias_constant * Fraction(2, 5) ** 2 + Fraction(2 * count_constant, m + 1)
        assert bounds.compute_partition_bound(cells, m, constants) == expected
    equal_cells = [Cell(Fraction(1, 100), HALF, QUARTER, multiplicity=100)]
    actual = bounds.compute_partition_bound(equal_cells, 6, constants)
    assert actual == Fraction(100 * count_constant, 7)


def test_empty_sample_risk_is_mean_squared_error_of_default():
    law, tenths = PartitionLaw.build_example(), [(1, 2), (2, 6), (3, 5), (4, 9)]
    expected = sum(Fraction(mass, 10) * (QUARTER - Fraction(g, 10)) ** 2 for mass, g in tenths)
    assert law.compute_expectation(lambda s: law.compute_loss(s, default=QUARTER), 0) == expected


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_ramp_risk_terms_match_finite_law(dim):
    m, k, a, law = 11, 3, 0.2, AdditiveLaw(Ramp(), dim)
    nodes, weights = build_tensor_rule(build_gauss_rule(2, k), dim)  # exact for quadratics
    finite_law = PartitionLaw.from_bernoulli(
        weights, nodes.mean(axis=1), locate_points(nodes, k)[0]
    )
    cells = list(finite_law.cells.values())
    expected_terms = [
        sum(c.mass * c.squared_bias for c in cells),
        sum(c.mass * c.variance * compute_reciprocal_moment(m, c.mass) for c in cells),
        sum(c.mass * (a - c.mean) ** 2 * (1 - c.mass) ** m for c in cells),
    ]
    cubes = [Cell(k**-dim, HALF, QUARTER, oscillation=dim**0.5 / k, multiplicity=k**dim)]
    mesh_bound = bounds.compute_mesh_bound(m, k, beta=1, dim=dim, holder_constant=1)
    for actual, expected in [
        (law.evaluate_regression(build_midpoints(k, dim)), [c.mean for c in cells]),
        (law.compute_risk_terms(m, k, default=a), expected_terms),
        (law.compute_risk(m, k, default=a), compute_exact_risk(cells, m, default=a)),
        (law.compute_risk(m, k), compute_exact_risk(cells, m, default=0.5)),
        (law.compute_risk(m, k), sum(law.compute_risk_terms(m, k))),
        (mesh_bound, bounds.compute_partition_bound(cubes, m)),
    ]:
        assert actual == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_ramp_risk_is_quarter_of_rate_at_large_m(dim):
    m = compute_max_sample_size(2 ** math.ceil(60 / (2 + dim)), beta=1, dim=dim)
    risk = AdditiveLaw(Ramp(), dim).compute_risk(m, optimal_bins(m, beta=1, dim=dim))
    assert risk * m ** (2 / (2 + dim)) == pytest.approx(1 / 4, abs=1e-6)


def test_bin_indices_and_counts_are_exact_at_integer_boundaries():
    for k in range(2, 101):
        assert find_bin_index(np.arange(1, k + 1) / k, k).tolist() == [*range(1, k), k - 1]
    for k in range(1, 1001):
        assert bins_for_bandwidth(1 / k) == optimal_bins(k**5, beta=1, dim=3) == k


def test_naive_float_formulas_fail_where_package_is_exact():
    assert math.floor(15 / 22 * 22) != find_bin_index(np.array([15 / 22]), 22).item()
    assert math.ceil(1 / (1 / 49)) != bins_for_bandwidth(1 / 49)
    sample_sizes = [k**5 for k in range(1, 1001)]
    assert any(math.ceil(1 / m ** (-1 / 5)) != optimal_bins(m, beta=1, dim=3) for m in sample_sizes)


def test_ramp_holder_constant_matches_seminorm():
    ramp, x = Ramp(), np.arange(2**14 + 1) / 2**14
    assert_close(ramp.holder_constant, compute_seminorm(ramp(x), x[1], ramp.beta))


@pytest.mark.parametrize("beta", [0.3, 0.65, 0.8])
def test_weierstrass_constants_and_bias_match_series(beta):
    f, j = Weierstrass(beta), np.arange(400)
    weights, frequencies = 2 ** (-j * beta), 2.0**j
    assert_close(f.amplitude * weights.sum(), 1 / 2)
    # Term j changes by at most 2 min(1, π 2^j t), which gives two geometric series.
    series_sum = np.sum(2 ** (j * (beta - 1)) + weights)
    assert_close(f.holder_constant, 2 * f.amplitude * np.pi**beta * series_sum)
    cosines = np.cos(0.6 * np.pi * frequencies[:21])
    assert_close(f(np.array(0.3)), f.amplitude * weights[:21] @ cosines)
    for k in (1, 2, 4, 32):
        retained_fractions = np.sinc(frequencies[:40] / k) ** 2 * (frequencies[:40] != k / 2)
        residual = np.sum(weights**2) - weights[:40] ** 2 @ retained_fractions
        assert_close(f.compute_squared_bias(k), f.amplitude**2 / 2 * residual)


@pytest.mark.parametrize(("beta", "dim"), GENERIC_SETTINGS)
def test_unbalanced_law_cells_match_its_atoms(beta, dim):
    m, k = 40, 3
    law = UnbalancedLaw(m, k, beta=beta, dim=dim)
    points, masses = law.build_atoms()
    labels = locate_points(points, k)[0]
    finite_law = PartitionLaw.from_bernoulli(masses, law.evaluate_regression(points), labels)
    actual, expected = law.build_cells(), finite_law.cells.values()
    assert_close(*(compute_exact_risk(cells, m, default=0.2) for cells in (actual, expected)))
    assert_close(*(bounds.compute_partition_bound(cells, m) for cells in (actual, expected)))
    oscillation = bounds.compute_oscillation_bound(1 / k, beta=beta, dim=dim, holder_constant=1)
    assert_close(law.oscillation, oscillation)


@pytest.mark.parametrize(("beta", "dim"), GENERIC_SETTINGS)
def test_optimal_bins_increments_after_max_sample_size(beta, dim):
    for level in range(1, math.ceil(60 / (2 * beta + dim)) + 1):
        m = compute_max_sample_size(2**level, beta=beta, dim=dim)
        assert optimal_bins(m, beta=beta, dim=dim) == 2**level
        assert optimal_bins(m + 1, beta=beta, dim=dim) == 2**level + 1
