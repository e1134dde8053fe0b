"""The extension of Lemma 2 and the search of Lemma 7, against their defining formulas."""

import math

import numpy as np
import pytest
from numpy.polynomial import Chebyshev
from numpy.polynomial.chebyshev import chebpts2

from minimaxlab.overlap.lemmas.completion import find_extremal_polynomial
from minimaxlab.overlap.lemmas.extension import (
    compute_reflection_weights,
    evaluate_extension,
    find_optimal_extension,
)


@pytest.mark.parametrize("face", [-1, 1])
@pytest.mark.parametrize("m", [1, 2, 3])
def test_extension_equals_reflection_times_cutoff(m, face):
    r = np.arange(1.0, m + 2)
    weights = np.linalg.solve(np.vander(-r, increasing=True).T, np.ones(m + 1))
    assert compute_reflection_weights(m) == np.round(weights).tolist()

    # Four points in the collar's third quarter, where the cutoff falls, and three beyond it.
    u = np.array([0.1, 0.3, 0.55, 0.8])
    distances = (2 + np.append(u, [1.2, 2, 9])) / (4 * (m + 1))
    cutoff = np.append(1 / (1 + np.exp(1 / (1 - u**2) - 1 / (1 - (1 - u) ** 2))), [0, 0, 0])
    expected = cutoff * (np.exp(face * (1 - np.outer(distances, r)) / 2) @ weights)
    actual = evaluate_extension(lambda z: np.exp(z[..., 0] / 2), face * (1 + distances[:, None]), m)
    assert actual == pytest.approx(expected, abs=1e-9)


def test_optimal_extension_radius_matches_closed_form():
    radius, _ = find_optimal_extension(np.array([1 - 0.7 / 200, 1]), 1 / 200, 1, 200)
    assert radius == pytest.approx((1 + math.sqrt(1.98)) / 2, abs=3e-3)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_extremal_polynomial_attains_markov_bound(order):
    polynomial = find_extremal_polynomial(3.4, order, bound=0.7, seminorm=0)
    expected = 0.7 * Chebyshev.basis(3).deriv(order)(1)
    assert polynomial.deriv(order)(1) == pytest.approx(expected, rel=1e-4)


def test_extremal_parabola_matches_closed_form():
    polynomial = find_extremal_polynomial(1.3, 1, bound=2, seminorm=0.6, degree=2)
    assert polynomial.deriv()(1) == pytest.approx(2 + 2 ** (1.3 - 2) * 0.6, rel=1e-4)


@pytest.mark.parametrize("seminorm", [0.1, 0.3, 0.5, 0.7, 0.9])
@pytest.mark.parametrize(("beta", "order"), [(1.5, 1), (2, 1), (3, 1), (3, 2)])
def test_extremal_polynomial_has_degree_ten_and_active_constraint(beta, order, seminorm):
    polynomial = find_extremal_polynomial(beta, order, bound=1 - seminorm, seminorm=seminorm)
    m, z = math.ceil(beta) - 1, chebpts2(25)
    derivative, (i, j) = polynomial.deriv(m)(z), np.tril_indices(25, -1)
    actual_seminorm = np.max(abs(derivative[i] - derivative[j]) / (z[i] - z[j]) ** (beta - m))
    ratios = abs(polynomial(z)).max() / (1 - seminorm), actual_seminorm / seminorm
    assert polynomial.degree() == 10
    assert max(ratios) == pytest.approx(1, abs=1e-4)
