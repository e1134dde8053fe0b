"""Lemma 6's divergence and the Hölder radius, against series, limits and closed forms."""

import itertools

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import rel_entr

from minimaxlab.numerics.arrays import build_product_grid
from minimaxlab.numerics.bumps import compute_bump_peak
from minimaxlab.numerics.divergences import compute_bernoulli_kl
from minimaxlab.numerics.holder import compute_holder_radius
from minimaxlab.overlap.lemmas.testing_pair import (
    BumpPair,
    PairConstants,
    compute_bump_derivative_norm,
)
from minimaxlab.overlap.propensities import Radial


@pytest.mark.parametrize("centre", [[0.5, 0.5], [0.01, 0.5], [0, 0.5], [0, 0]])
def test_kl_quadrature_matches_series_to_nine_digits(centre):
    constants = PairConstants.from_paper(dim=2, beta=2, gamma=2)
    for n in 10.0 ** np.array([0, 1, 2, 3, 6, 10, 15, 20, 25, 30]):
        mesh = constants.mesh_factor * n ** (-1 / 8)
        pair = BumpPair(Radial(centre, 2), 2, constants.baseline, constants.amplitude, mesh)
        assert pair.compute_kl(order=96) / pair.compute_kl_by_series() == pytest.approx(1, abs=1e-9)


def test_bernoulli_kl_avoids_cancellation_of_naive_formula():
    theta, delta = 0.25, np.geomspace(1e-12, 1e-10, 9)
    expected = delta**2 / (2 * theta * (1 - theta))
    naive_kl = rel_entr(theta, theta + delta) + rel_entr(1 - theta, 1 - theta - delta)
    np.testing.assert_allclose(compute_bernoulli_kl(theta, delta), expected, rtol=1e-9)
    assert np.abs(naive_kl / expected - 1).max() > 1e-9


def test_kl_matches_limit_at_generic_parameters():
    beta, gamma, theta, a, c, n = 1.7, 2.6, 0.2, 0.15, 1.3, 1e100
    exponent = 2 * beta + 2 * gamma / (gamma - 1)

    def evaluate_squared_bump(z):
        return np.exp(2 - 2 / max(1 - z**2, 1e-3))

    def integrate_shell(r):
        face_integral = evaluate_squared_bump(r) * quad(evaluate_squared_bump, -r, r)[0]
        return (2 * r) ** (2 / (gamma - 1)) * 4 * face_integral

    expected = a**2 * c**exponent / (2 * theta * (1 - theta)) * quad(integrate_shell, 0, 1)[0]
    pair = BumpPair(Radial([0.3, 0.6], gamma), beta, theta, a, c * n ** (-1 / exponent))
    assert n * pair.compute_kl(order=96) == pytest.approx(expected, rel=1e-6, abs=0)


def test_kl_quadrature_matches_series_for_large_amplitude():
    pair = BumpPair(Radial([0.1, 0.8], 2.6), 1.7, 0.2, 0.7, 0.3)
    assert pair.compute_kl(order=96) / pair.compute_kl_by_series() == pytest.approx(1, abs=1e-6)


def test_holder_radius_matches_closed_forms():
    x = np.linspace(0, 1, 4001)
    grid = build_product_grid([np.linspace(0, 0.61, 62)] * 2).reshape(62, 62, 2)
    bump = BumpPair(Radial([0.4], 2), 3, 0.2, 0.7, 0.3).compute_perturbation(x[:, None])
    for actual, expected in [
        (compute_holder_radius(bump, 1 / 4000, 3), 0.7 * compute_bump_peak(3)),
        (compute_holder_radius((grid @ [1, -2]) ** 2 / 2, 0.01, 1.7), 6 * 0.6**0.3),
        (compute_holder_radius((grid @ [2, 1]) ** 2 / 2, 0.01, 1.7), 6 * 0.6**0.3),
        (compute_holder_radius(x / 2, 1 / 4000, 1.7, level=3), 3.5),
        (compute_holder_radius(x / 2 + 2, 1 / 4000, 1.7), 2.5),
        (compute_holder_radius((x + 2) ** 2 / 2 - 3, 1 / 4000, 1.7), 3),
    ]:
        assert actual == pytest.approx(expected, rel=5e-3)


@pytest.mark.parametrize(("dim", "order"), list(itertools.product((1, 2), range(4))))
def test_derivative_norm_matches_mixed_differences_along_diagonals(dim, order):
    axis = np.linspace(-0.02, 1.02, 4001 if dim == 1 else 701)  # ψ is even in each coordinate
    psi, maxima = np.exp(1 - 1 / np.maximum(1 - axis**2, 1e-3)), []
    for diagonals in itertools.combinations_with_replacement((1, -1)[:dim], order):
        values = np.outer(psi, psi if dim == 2 else np.ones(order + 1))
        for sign in diagonals:
            values = (values[1:, ::sign][:, 1:] - values[:-1, ::sign][:, :-1])[:, ::sign]
        maxima.append(np.abs(values).max() / (axis[1] - axis[0]) ** order)
    assert compute_bump_derivative_norm(dim, order) == pytest.approx(max(maxima), rel=5e-3)


@pytest.mark.parametrize(("dim", "gamma"), list(itertools.product((1, 2), (1.2, 6))))
def test_kl_quadrature_of_order_24_has_four_digits(dim, gamma):
    pair = BumpPair(Radial([0.03] * dim, gamma), 2, 0.25, 0.1, 0.1)
    assert pair.compute_kl(order=24) / pair.compute_kl_by_series() == pytest.approx(1, abs=8e-5)
