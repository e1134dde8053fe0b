"""Values for Lemmas 3, 4 and 6 that were computed independently of the engine."""

import numpy as np
import pytest
from scipy.integrate import dblquad

from minimaxlab.numerics.quadrature import build_gauss_rule
from minimaxlab.overlap import Template
from minimaxlab.overlap.equal_cell.enclosures import enclose_constants
from minimaxlab.overlap.lemmas.conditioning import compute_gram, search_worst_design
from minimaxlab.overlap.lemmas.ordered_masses import ShuffledLaw, TiledLaw, TiltedLaw
from minimaxlab.overlap.lemmas.testing_pair import (
    BumpPair,
    PairConstants,
    compute_bump_derivative_norm,
    compute_two_point_bound,
)
from minimaxlab.overlap.masses import compute_ordered_masses, compute_tail_gaps
from minimaxlab.overlap.propensities import Constant, Radial, integrate_boxes
from minimaxlab.overlap.rates import (
    compute_oracle_mesh,
    compute_ordered_mass_bound,
    compute_setwise_mass_bound,
)


@pytest.mark.parametrize(
    ("shape", "constants"),
    [
        ((1, 1), (0.02212213024515, 2.414213562373, 0.006479421934513)),
        ((1, 2), (0.0004222193720357, 6.872983346207, 5.362889180238e-5)),
        ((2, 1), (0.0184035055378, 4.449489742783, 0.003377106189101)),
        ((2, 2), (0.0003764834373037, 17.16515138991, 2.072558764981e-5)),
    ],
)
def test_template_constants_match_reference_values(shape, constants):
    for implementation in (Template.paper(*shape), enclose_constants(*shape)):
        actual = [float(getattr(implementation, name)) for name in ("lambda0", "lipschitz", "eta")]
        np.testing.assert_allclose(actual, constants, rtol=1e-11)


@pytest.mark.parametrize(("shape", "ratio"), [((1, 1), 0.962), ((1, 2), 0.9996), ((2, 1), 0.979)])
def test_worst_design_matches_reference_values(shape, ratio):
    template = Template.paper(*shape)
    design = search_worst_design(template, np.random.default_rng(0))
    min_eigenvalue = np.linalg.eigvalsh(compute_gram(design, template.degree))[0]
    assert min_eigenvalue / template.lambda0 == pytest.approx(ratio, abs=5e-4)


@pytest.mark.parametrize(
    "arguments", [(0, 1, 0.1), (1, 0, 0.1), (1, 1, 0.4), (1, 1, np.nan), (99, 1, 0.1)]
)
def test_template_rejects_invalid_arguments(arguments):
    with pytest.raises(ValueError, match="must"):
        Template(*arguments)


@pytest.mark.parametrize(
    ("gamma", "smallest"),
    [
        (2, (3.279914734801e-7, 1.34987956969e-4, 2.024819354535e-4)),
        (1.5, (1.770995956333e-10, 2.249816992777e-5, 5.062066096298e-5)),
    ],
)
def test_ordered_masses_match_reference_values(gamma, smallest):
    template = Template.paper(1, 1)
    masses, _ = compute_ordered_masses(Radial([1 / 3], gamma), template, 3)
    np.testing.assert_allclose(masses[:3], smallest, rtol=1e-10)
    bound = compute_ordered_mass_bound(np.ones(1), mesh=1 / 8, dim=1, eta=template.eta, gamma=gamma)
    np.testing.assert_allclose(bound, smallest[0], rtol=1e-10)


def test_mass_bounds_are_attained_by_ball_around_radial_zero():
    # The k lowest-mass microcells, packed into one ball, have total mass k times the k-th bound.
    ranks, volume = np.array([1, 5, 20]), (0.2 / 4) ** 2
    radii = np.sqrt(ranks * volume)[:, None] / np.full(2, 2)
    masses = Radial([0.5, 0.5], 2.7).treated_mass(0.5 - radii, 0.5 + radii)
    bounds = compute_ordered_mass_bound(ranks, mesh=1 / 4, dim=2, eta=0.2, gamma=2.7)
    np.testing.assert_allclose(ranks * bounds, masses, rtol=1e-6)
    assert compute_setwise_mass_bound(volume, gamma=2.7) == pytest.approx(masses[0])


def test_radial_mass_matches_adaptive_quadrature():
    law = Radial([0.2, 0.5], 3)
    expected, _ = dblquad(lambda b, a: law(np.array([a, b])), 0.1, 0.6, 0.45, 0.8, epsabs=1e-6)
    mass = law.treated_mass(np.array([[0.1, 0.45]]), np.array([[0.6, 0.8]]))
    assert mass[0] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("centre", "n", "expected"),
    [
        (0.5, 1e3, 0.01459459810325),
        (0.5, 1e30, 0.01479161419839),
        (0.0, 1e3, 0.003648649525813),
        (0.0, 1e30, 0.003697903549597),
    ],
)
def test_sample_kl_matches_reference_values(centre, n, expected):
    pair = BumpPair(
        Radial([centre], 2), 2, 0.25, 0.1, compute_oracle_mesh(n, dim=1, beta=2, gamma=2)
    )
    np.testing.assert_allclose(
        [n * pair.compute_kl(), n * pair.compute_kl_by_series()], expected, rtol=1e-10
    )


def test_paper_pair_matches_reference_values():
    norms = [compute_bump_derivative_norm(dim, order) for dim in (1, 2) for order in (1, 2)]
    np.testing.assert_allclose(norms[:2], [2.170357, 21.06588], rtol=1e-6)
    np.testing.assert_allclose(norms[2:], [2.203, 21.15], rtol=5e-4)
    paper_constants = PairConstants.from_paper(dim=1, beta=2, gamma=2)
    np.testing.assert_allclose(
        [paper_constants.amplitude, paper_constants.mesh_factor], [0.00593377, 0.124859], 1e-5
    )
    mesh = paper_constants.mesh_factor * compute_oracle_mesh(1e6, dim=1, beta=2, gamma=2)
    pair = BumpPair(Radial([0.5], 2), 2, paper_constants.baseline, paper_constants.amplitude, mesh)
    assert 1e6 * pair.compute_kl() == pytest.approx(1.973e-10, rel=5e-4, abs=0)


@pytest.mark.parametrize(
    "rearrange",
    [
        lambda law: TiledLaw(law, 3),
        lambda law: ShuffledLaw(law, 7, np.random.default_rng(0)),
        lambda law: TiltedLaw(law, 0.3),
    ],
)
def test_rearranged_masses_match_fine_quadrature(rearrange):
    law, boxes = rearrange(Radial([1 / 3, 0.6], 2.5)), Template(2, 1, 0.01).microcells(1)
    expected = integrate_boxes(
        lambda x: law(x) * law.evaluate_density(x), *boxes, build_gauss_rule(2, panels=100)
    )
    np.testing.assert_allclose(law.treated_mass(*boxes), expected, rtol=1e-3)


@pytest.mark.parametrize("centre", [[0.3], [1 / 3, 1 / 3], [0.0, 0.7]])
def test_radial_law_attains_tail_bound(centre):
    assert np.abs(compute_tail_gaps(Radial(centre, 2.7))).max() < 2e-4


def test_constant_propensity_tail_gaps_match_closed_form():
    probabilities = np.arange(1, 51) / 50
    expected = (probabilities > 0.7**3) - probabilities / 0.7**3
    np.testing.assert_allclose(compute_tail_gaps(Constant(2, 4, 0.7)), expected, atol=1e-12)
    with pytest.raises(ValueError, match="dim 1 or 2"):
        compute_tail_gaps(Constant(3))


@pytest.mark.parametrize(("divergence", "expected"), [(-1e-20, 1.5), (0.125, 1.125), (3, 0)])
def test_two_point_bound_matches_closed_form(divergence, expected):
    assert compute_two_point_bound(3, divergence) == pytest.approx(expected)


def test_kl_series_rejects_large_amplitude():
    pair = BumpPair(Radial([0.5], 2), 2, 0.8, 0.64, 0.5)
    with pytest.raises(ValueError, match="too tall"):
        pair.compute_kl_by_series()


def test_tilted_mass_matches_closed_form():
    # The box is symmetric about the zero, so the tilt averages to the density there.
    mass = TiltedLaw(Radial([0.7], 6), 0.3).treated_mass(np.array([[0.6]]), np.array([[0.8]]))
    assert mass[0] == pytest.approx((0.3 + 1.4 * 0.7) * 0.2**1.2 / 1.2, rel=1e-7)
