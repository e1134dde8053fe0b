import itertools
import math

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minimaxlab.numerics.bumps import evaluate_bump, integrate_bump
from minimaxlab.numerics.divergences import compute_bernoulli_kl
from minimaxlab.numerics.holder import compute_holder_radius, compute_seminorm, compute_top_seminorm
from minimaxlab.numerics.lacunary import LacunarySeries
from minimaxlab.numerics.partitions import build_corners, find_bin_index, locate_points
from minimaxlab.numerics.polynomials import evaluate_monomials
from minimaxlab.numerics.quadrature import (
    build_gauss_rule,
    build_graded_gauss_rule,
    build_tensor_rule,
)

deterministic_settings = settings(derandomize=True, deadline=None)


@deterministic_settings
@given(st.integers(1, 3000))
def test_bin_includes_its_left_edge(bins):
    grid = np.arange(bins + 1) / bins
    assert find_bin_index(grid, bins).tolist() == [*range(bins), bins - 1]
    assert find_bin_index(np.nextafter(grid[1:], 0), bins).tolist() == list(range(bins))


def test_bin_includes_its_left_edge_in_low_precision():
    for bins in range(1, 65):
        grid = (np.arange(bins) / bins).astype(np.float32).astype(float)
        assert find_bin_index(grid, bins, np.float32).tolist() == list(range(bins))


@deterministic_settings
@given(st.integers(1, 12), st.integers(1, 3))
def test_corner_and_local_coordinates_reconstruct_point(bins, dim):
    x = np.random.default_rng(bins).random((50, dim))
    cubes, z = locate_points(x, bins)
    np.testing.assert_allclose(build_corners(bins, dim)[cubes] + z / bins, x)


@pytest.mark.parametrize(("dim", "degree"), [(1, 4), (2, 2), (3, 3)])
def test_monomials_against_their_definition(dim, degree):
    z = np.random.default_rng(0).random(dim)
    powers = [a for a in itertools.product(range(degree + 1), repeat=dim) if sum(a) <= degree]
    np.testing.assert_allclose(
        evaluate_monomials(z, degree), [np.prod(z**a) for a in np.array(powers)]
    )


@deterministic_settings
@given(st.floats(0.05, 0.95), st.floats(-25, -0.05), st.sampled_from([-1, 1]))
def test_bernoulli_kl_against_mpmath(p, exponent, sign):
    shift = sign * 10**exponent * min(p, 1 - p)
    with mpmath.workdps(90):
        a, b = mpmath.mpf(p), mpmath.mpf(p) + shift
        expected = a * mpmath.log(a / b) + (1 - a) * mpmath.log((1 - a) / (1 - b))
    assert compute_bernoulli_kl(p, np.array(shift)) == pytest.approx(
        float(expected), rel=1e-12, abs=0
    )


def evaluate_exact_bump(z):
    return mpmath.exp(1 - 1 / (1 - z * z))


@pytest.mark.parametrize("order", range(5))
def test_bump_derivatives_against_mpmath(order):
    z = np.array([-0.9, 0.1, 0.6])
    expected = [float(mpmath.diff(evaluate_exact_bump, point, order)) for point in z]
    np.testing.assert_allclose(evaluate_bump(z, order), expected, rtol=1e-9)
    assert not evaluate_bump(np.array([-1.0, 1.0, 3.0]), order).any()


def test_bump_integral_against_mpmath():
    expected = mpmath.quad(lambda z: evaluate_exact_bump(z) ** 2 if abs(z) < 1 else 0, [-1, 0, 1])
    assert integrate_bump(2) == pytest.approx(float(expected), rel=1e-10)


def test_rules_integrate_powers():
    nodes, weights = build_tensor_rule(build_gauss_rule(3, panels=2), 2)
    assert nodes[:, 0] ** 5 * nodes[:, 1] @ weights == pytest.approx(1 / 12)
    nodes, weights = build_graded_gauss_rule(48)
    assert nodes**0.2 @ weights == pytest.approx(1 / 1.2, rel=1e-11)


def test_holder_norms_of_a_cusp():
    x = np.linspace(-1, 1, 4001)
    assert compute_top_seminorm(np.abs(x) ** 1.5, x[1] - x[0], 1.5) == pytest.approx(
        1.5 * math.sqrt(2), 0.01
    )
    assert compute_holder_radius(x**2 / 10, x[1] - x[0], 2, level=3) == pytest.approx(3.1)


@pytest.mark.parametrize(
    "field",
    [lambda i, j: i + j, lambda i, j: i - j, lambda i, j: (i + j) % 2],
    ids=["diagonal", "other diagonal", "axes"],
)
def test_seminorm_against_every_pair_of_points(field):
    points = itertools.product(range(6), repeat=2)
    expected = max(
        abs(field(*p) - field(*q)) / (0.2 * np.abs(np.subtract(p, q)).max()) ** 0.4
        for p, q in itertools.combinations(points, 2)
    )
    assert compute_seminorm(np.fromfunction(field, (6, 6)), 0.2, 0.4) == pytest.approx(expected)


def test_holder_norms_of_a_quadratic_in_2d():
    x, y = np.meshgrid(*[np.linspace(0, 1, 21)] * 2, indexing="ij")
    assert compute_top_seminorm(x**2 + 3 * y**2, 0.05, 2) == pytest.approx(6)
    # The last difference along y is the slope at 0.975, and is the largest part of the radius.
    assert compute_holder_radius(y**2 / 2 + 2 * y - 1, 0.05, 2) == pytest.approx(2.975)
    assert compute_holder_radius(x / 4 + 2, 0.05, 2) == pytest.approx(2.25)


def test_single_panel_rule_matches_numpy_leggauss():
    nodes, weights = np.polynomial.legendre.leggauss(5)
    np.testing.assert_allclose(build_gauss_rule(5), [(nodes + 1) / 2, weights / 2])


def test_long_lacunary_series_is_accurate_in_last_terms():
    x = np.linspace(0, 1, 17) * 0.93
    expected = sum(2 ** (-k / 10) * np.cos(np.pi * 2**k * x + k) for k in range(45))
    np.testing.assert_allclose(LacunarySeries(0.1, terms=45)(x), expected, atol=1e-3)


def test_lacunary_series_against_its_cosines():
    x = np.linspace(0, 1, 17) * 0.93
    expected = sum(2 ** (-k / 2) * np.cos(np.pi * 2**k * x + k) for k in range(21))
    np.testing.assert_allclose(LacunarySeries(0.5)(x), expected, atol=1e-10)
