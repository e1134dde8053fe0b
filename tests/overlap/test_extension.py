"""Lemma 2's construction, against its moment equations, polynomials and closed forms."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minimaxlab.numerics.arrays import build_product_grid
from minimaxlab.overlap.lemmas.extension import (
    compute_extension_constant,
    compute_reflection_weights,
    evaluate_cutoff,
    evaluate_extension,
    evaluate_reflection,
    find_optimal_extension,
)


def test_weights_match_reference_values():
    assert [compute_reflection_weights(m) for m in range(4)] == [
        [1],
        [3, -2],
        [6, -8, 3],
        [10, -20, 15, -4],
    ]


@pytest.mark.parametrize("degree", range(8))
def test_weights_solve_the_moment_equations(degree):
    terms = list(enumerate(compute_reflection_weights(degree), 1))
    assert {sum(a * (-r) ** k for r, a in terms) for k in range(degree + 1)} == {1}


@settings(derandomize=True, max_examples=20, deadline=None)
@given(dim=st.integers(1, 3), degree=st.integers(1, 3), shift=st.floats(-1, 1))
def test_reflection_reproduces_polynomials_from_values_on_the_cube(dim, degree, shift):
    def evaluate_polynomial(z):
        return ((z + shift) ** degree).prod(axis=-1)

    def evaluate_on_cube(z):
        assert np.abs(z).max() <= 1
        return evaluate_polynomial(z)

    z = build_product_grid([np.linspace(-1, 1, 5) * (1 + 1 / (degree + 1))] * dim)
    np.testing.assert_allclose(
        evaluate_reflection(evaluate_on_cube, z, degree), evaluate_polynomial(z), atol=1e-7
    )


def test_cutoff_radii_match_proof():
    z = np.array([[0, 1.25], [-1.3125, 0], [1.375, 0], [0, -9]])
    np.testing.assert_allclose(evaluate_cutoff(z, 1), [1, 0.5, 0, 0], atol=1e-15)


def test_extension_equals_function_on_cube_and_vanishes_outside_collar():
    z = np.array([[0.3, -1], [1, 1], [5, 0], [-2, -2]])
    values = evaluate_extension(lambda z: np.exp(z.sum(axis=-1)), z, 2)
    np.testing.assert_allclose(values, [math.exp(-0.7), math.exp(2), 0, 0])


def test_proof_constant_matches_closed_form():
    lower_face_factor, upper_face_factor = 8 * 42 * 8, (1.8 * 4.05) * 42 * (2.25 * 4.05)
    assert compute_extension_constant(1, 2) == pytest.approx(
        lower_face_factor * upper_face_factor * (4 * 256 * 2 * 2 + 1)
    )
    assert compute_extension_constant(3, 0.5) == 1


@pytest.mark.parametrize(("slope", "expected"), [(1, (1 + 3**0.5) / 2), (0.5, (1 + 1.5**0.5) / 2)])
def test_optimal_extension_matches_quadratic_solution(slope, expected):
    radius, extension = find_optimal_extension(np.array([1 - slope / 100, 1]), 0.01, 1, 100)
    assert radius == pytest.approx(expected, abs=0.005)
    assert extension.max() == pytest.approx(radius)


def test_optimal_extension_ignores_differences_above_smoothness_order():
    # The second difference quotients are ±16, and the third are four times as large.
    radius, extension = find_optimal_extension(np.array([1.0, -1, 1, -1]), 0.5, 1, 7)
    assert radius == pytest.approx(16)
    assert len(extension) == 7


@pytest.mark.parametrize(
    ("call", "expected_message"),
    [
        (lambda: compute_reflection_weights(-1), "degree"),
        (lambda: evaluate_reflection(np.sum, np.array([[1.6]]), 1), "within 1/2"),
        (lambda: compute_extension_constant(0, 2), "dim"),
        (lambda: compute_extension_constant(1, math.nan), "beta"),
        (lambda: find_optimal_extension(np.ones(1), 0.1, 1, 5), "values"),
    ],
)
def test_invalid_input_raises_value_error(call, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        call()
