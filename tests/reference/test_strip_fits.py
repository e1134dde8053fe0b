"""The thin strip's population fits and masses, against weighted sums over points."""

import numpy as np
import pytest

from minimaxlab.numerics.arrays import build_product_grid
from minimaxlab.numerics.partitions import build_midpoints
from minimaxlab.numerics.polynomials import evaluate_monomials
from minimaxlab.numerics.quadrature import (
    build_composite_rule,
    build_graded_gauss_rule,
    build_tensor_rule,
)
from minimaxlab.overlap import Template
from minimaxlab.overlap.gaussian.dorn import compute_min_tail_constant
from minimaxlab.overlap.gaussian.strip import compute_microcell_means, compute_pooled_means
from minimaxlab.overlap.propensities import Radial, ThinStrip
from minimaxlab.overlap.responses import Cusp


@pytest.fixture(params=[(2, 1.5), (2.6, 1.7)], ids=["default", "generic"])
def law(request):
    return ThinStrip(2, *request.param)


def fit_weighted_least_squares(z, weights):
    """The coefficients of the linear fit to z₁²."""
    z, scale = z.reshape(-1, 2), np.sqrt(weights.ravel())
    return np.linalg.lstsq(scale[:, None] * evaluate_monomials(z, 1), scale * z[:, 0] ** 2)[0]


@pytest.mark.parametrize("mesh", [1 / 4, 1 / 32])
def test_equal_cell_fit_matches_weighted_least_squares(law, mesh):
    template = Template.paper(2, 1)
    offsets, weights = build_tensor_rule(build_graded_gauss_rule(24), 2)
    z = template.nodes[:, None] + template.eta * (offsets - 0.5)
    weights = weights * law(0.5 + mesh * z)
    expected = fit_weighted_least_squares(z, weights / weights.sum(axis=1, keepdims=True))
    means = compute_microcell_means(law, mesh, template, (2, 0))
    assert means.solve_coefficients()[:, 0] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("mesh", [1 / 4, 1 / 32])
def test_pooled_fit_matches_weighted_least_squares(law, mesh):
    z1, w1 = rule = build_graded_gauss_rule(48)
    strip_edge = (mesh * z1) ** law.exponent / mesh
    z2, w2 = build_composite_rule(rule, np.column_stack([0 * z1, strip_edge, z1, 1 + 0 * z1]))
    z = np.stack(np.broadcast_arrays(z1[:, None], z2), axis=-1)
    expected = fit_weighted_least_squares(z, w1[:, None] * w2 * law(0.5 + mesh * z))
    means = compute_pooled_means(law, mesh, 1, (2, 0))
    assert means.solve_coefficients()[:, 0] == pytest.approx(expected, abs=1e-8)


def test_corner_cube_mass_matches_closed_form(law):
    h, delta, a = 0.1, 2 / (law.gamma - 1), law.exponent
    expected = h**2 * (h ** (a - 1) / (4 * (a + 1)) + 2 * (2 * h) ** delta / (delta + 2))
    actual = law.treated_mass(np.full((1, 2), 0.5), np.full((1, 2), 0.5 + h))
    assert actual == pytest.approx([expected], rel=2e-3)


def test_min_tail_constant_matches_closed_form_for_overstated_gamma():
    # For γ = 2.6 against 3.1, the ratio is maximal at the minimum threshold, t^2.1 = 1/16.
    actual = compute_min_tail_constant(Radial([0.5], 2.6), 3.1, bins=2**14)
    assert actual == pytest.approx(16 ** (0.5 / 2.1), rel=2e-3)


def test_cusp_response_matches_formula():
    x = build_product_grid([np.linspace(0, 1, 101)] * 2)
    u = x[:, 0] - 0.5
    np.testing.assert_allclose(Cusp(2)(x), 0.4 + 0.2 * u + u * abs(u), rtol=2e-3)


def test_strip_excess_mass_matches_midpoint_rule(law):
    low = build_midpoints(7, 2) - 1 / 14
    x = low[:, None] + build_midpoints(60, 2) / 7
    excess_mass = law.treated_mass(low, low + 1 / 7) - law.radial.treated_mass(low, low + 1 / 7)
    assert 49 * excess_mass == pytest.approx((law(x) - law.radial(x)).mean(axis=1), abs=0.01)
