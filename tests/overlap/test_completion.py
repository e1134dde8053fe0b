"""Lemma 7's constants, against closed forms and the inequalities of Markov and Landau."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.polynomial import Chebyshev

from minimaxlab.numerics.holder import compute_holder_radius, compute_top_seminorm
from minimaxlab.overlap.lemmas.completion import (
    compute_completion_constant,
    compute_optimal_constant,
    find_extremal_polynomial,
)


def test_proof_constant_matches_closed_form():
    assert compute_completion_constant(1, 2) == 4 * (2 * 2**8 * 2 * 9 + 1) * 2
    assert compute_completion_constant(2, 2) == pytest.approx(
        4 * (4 * 2**16 * 3 * 13 + 1) * (1 + 2**0.5)
    )


@pytest.mark.parametrize("degree", [2, 3, 4, 5])
def test_optimal_constant_equals_transported_chebyshev_derivative(degree):
    shifted_chebyshev = Chebyshev.basis(degree, domain=[0, 1])
    assert compute_optimal_constant(degree + 0.5) == pytest.approx(
        shifted_chebyshev.deriv(degree)(1)
    )


@settings(derandomize=True, max_examples=30, deadline=None)
@given(beta=st.floats(1.05, 4), coefficients=st.lists(st.floats(-1, 1), min_size=1, max_size=7))
def test_no_polynomial_exceeds_optimal_constant(beta, coefficients):
    values = Chebyshev(coefficients)(np.linspace(-1, 1, 129))
    norm_sum = np.abs(values).max() + compute_top_seminorm(values, 2 / 128, beta)
    assert (
        compute_holder_radius(values, 1 / 128, beta)
        <= 1.01 * compute_optimal_constant(beta) * norm_sum + 1e-300
    )


@pytest.mark.parametrize(("order", "expected"), [(1, 9), (2, 24), (3, 24)])
def test_extremal_polynomial_attains_markov_bound_at_zero_seminorm(order, expected):
    polynomial = find_extremal_polynomial(4, order, bound=1, seminorm=0)
    assert polynomial.deriv(order)(1) == pytest.approx(expected, rel=1e-5)


def test_extremal_polynomial_attains_landau_bound_at_beta_two():
    assert find_extremal_polynomial(2, 1, bound=1, seminorm=0.5).deriv()(1) == pytest.approx(
        1.5, rel=0.01
    )


def test_extremal_polynomial_has_active_constraints_at_chebyshev_points():
    polynomial = find_extremal_polynomial(2, 1, bound=0.2, seminorm=0.8)
    z = np.polynomial.chebyshev.chebpts2(25)
    assert np.abs(polynomial(z)).max() == pytest.approx(0.2)
    assert np.abs(np.diff(polynomial.deriv()(z)) / np.diff(z)).max() == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("call", "expected_message"),
    [
        (lambda: compute_completion_constant(0, 2), "dim"),
        (lambda: compute_optimal_constant(1), "beta"),
        (lambda: find_extremal_polynomial(2, 2, bound=1, seminorm=1), "order"),
        (lambda: find_extremal_polynomial(2, 1, bound=-1, seminorm=1), "bound"),
    ],
)
def test_invalid_input_raises_value_error(call, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        call()
