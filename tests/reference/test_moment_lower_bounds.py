"""The constructions for the moment lower bound, against their definitions."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from minimaxlab.moments.exponents import compute_rare_exponent, compute_regular_exponent
from minimaxlab.moments.hard_instances import SignedBumpFamily, Spike
from minimaxlab.moments.shifts import BoxShift
from minimaxlab.moments.tent_prior import TentPrior
from minimaxlab.numerics.arrays import build_product_grid
from minimaxlab.numerics.quadrature import build_gauss_rule, build_tensor_rule


def compute_gradient(function, x, step=1e-8):
    differences = [function(x + step * e) - function(x - step * e) for e in np.eye(x.shape[1])]
    return np.array(differences) / (2 * step)


@pytest.mark.parametrize(
    ("n", "dim", "bound", "radius"), [(1, 1, 3, 1), (3, 2, 2400, 2.5), (2, 3, 5, 0.7)]
)
def test_spike_norm_moment_and_risk_bound_match_quadrature(n, dim, bound, radius):
    spike, side = Spike(n, dim, bound, radius), (200 * n) ** (-1 / dim)
    unit_nodes, unit_weights = build_tensor_rule(build_gauss_rule(6, 8), dim)
    x, weights = 0.5 + side * (unit_nodes - 0.5), unit_weights / (200 * n)
    squared_norm = weights @ (spike(x) ** 2 + (compute_gradient(spike, x) ** 2).sum(axis=0))
    assert_allclose(squared_norm, radius**2, rtol=1e-6)
    assert_allclose(spike.reported_moment, bound * weights @ spike(x) ** 2, rtol=1e-6)
    moment = weights @ (spike.compute_ratio(x) * spike(x) ** 2)
    assert_allclose(spike.risk_bound, (1 - 1 / (200 * n)) ** n * moment / 2, rtol=1e-6)
    assert Spike(n, bound=bound) == Spike(n, dim=1, bound=bound, radius=1)
    assert spike(0.5 + side * np.full(dim, 0.51)) == 0


@pytest.mark.parametrize(("scale", "signs"), [(3, np.array([1.0, 1, -1])), (1, np.ones(1))])
def test_signed_bumps_norm_and_moment_match_closed_forms(scale, signs):
    bumps, m = SignedBumpFamily(scale), len(signs)
    moment = scale * (9 + 3 * signs.sum() / m**2 + 3 / (8 * m**2))
    assert_allclose(bumps.compute_moment(signs), moment, rtol=1e-6)
    assert_allclose(bumps.compute_norm(signs) ** 2, moment + scale * math.pi**2 / 2, rtol=1e-6)


@pytest.mark.parametrize("p", [3, 4])
@pytest.mark.parametrize(
    ("dim", "bound", "density", "bins"), [(1, 1, 1, 1), (1, 3, 2, 6), (2, 2, 2, 2)]
)
def test_tent_norm_and_moment_match_midpoint_rule(dim, bound, density, bins, p):
    prior = TentPrior(bins**dim // density, bound, p, dim, density)
    signs = prior.sample_signs(np.random.default_rng(0))
    x = build_product_grid([(np.arange(120 * bins) + 0.5) / (120 * bins)] * dim)
    gradient = compute_gradient(lambda x: prior(x, signs), x + np.arange(dim) * 1e-6)
    assert_allclose(np.mean(np.linalg.norm(gradient, axis=0) ** p), 1, rtol=1e-3)
    cell_index = np.floor(x * bins) @ bins ** np.arange(dim)[::-1]
    x_target = x[cell_index < bins**dim / (bound * density)]
    assert_allclose(prior.compute_moment(signs), np.mean(prior(x_target, signs) ** 2), rtol=1e-3)


def test_box_shift_density_and_sampler_match_definition():
    shift, x = BoxShift(4, density=3), (np.arange(2400)[:, None] + 0.5) / 2400
    actual = [shift.source(x).mean(), shift.ratio(x).max(), shift.source(x[0])]
    assert_allclose(actual, [1, 4, 3], rtol=1e-3)
    draws = shift.sample_source(np.random.default_rng(0), 9)[:, 0]
    cdf_values = np.interp(draws, x[:, 0] + 1 / 4800, shift.source(x).cumsum() / 2400)
    assert_allclose(cdf_values, np.random.default_rng(0).random(9), rtol=0, atol=1e-3)


@pytest.mark.parametrize(("bound", "density"), [(1, 1), (2, 3)])
def test_bayes_risk_matches_enumeration(bound, density):
    prior = TentPrior(4, bound, 4, density=density)
    # Each cell in the target's support has mass 1/4. Points outside it carry no information.
    locations = np.where(np.arange(4) < 4 / bound, (np.arange(4) + 0.3) / (4 * density), 0.99)
    errors = [
        abs(prior.compute_bayes_estimate(x, prior(x, signs)) - prior.compute_moment(signs))
        for x in build_product_grid([locations] * 4)[..., None]
        for signs in build_product_grid([[-1, 1]] * (4 // bound))
    ]
    assert_allclose(prior.bayes_risk, np.mean(errors), rtol=1e-3)


def test_exponents_match_scaling_of_bumps():
    s, p, q, h = 0.7, 3.3, 2.5, 2.0 ** -np.array([3, 4])
    # On a cell of width h, a bump of unit norm has height h^(s − 1/p).
    spike_moments, bump_sums = h * (h ** (s - 1 / p)) ** q, h**-0.5 * h * h**s
    assert_allclose(np.diff(np.log2(spike_moments)), compute_rare_exponent(s, p=p, q=q), rtol=1e-3)
    assert_allclose(np.diff(np.log2(bump_sums)), compute_regular_exponent(s), rtol=1e-3)


def test_scaled_bayes_risk_is_near_its_limit():
    scaled_risk = TentPrior(4096, 4, 2).bayes_risk * 4096**1.5 / 4
    assert_allclose(scaled_risk, (2 * math.pi * math.e) ** -0.5, rtol=1e-3)
