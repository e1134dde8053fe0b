"""The laws that test Lemma 3, against generic quadrature and closed-form tails.

At γ = 2.7 no exponent equals 1, so a wrong exponent changes the result.
"""

import numpy as np
import pytest

from minimaxlab.numerics.quadrature import build_gauss_rule
from minimaxlab.overlap import Template
from minimaxlab.overlap.lemmas.ordered_masses import ExtremalLaw, ShuffledLaw, TiledLaw, TiltedLaw
from minimaxlab.overlap.masses import (
    compute_ordered_masses,
    compute_tail_gaps,
    compute_tail_probability,
)
from minimaxlab.overlap.propensities import Radial, integrate_boxes
from minimaxlab.overlap.rates import compute_ordered_mass_bound

RADIAL = Radial([1 / 3, 0.6], 2.7)
REARRANGED_LAWS = [TiledLaw(RADIAL, 3), ShuffledLaw(RADIAL, 7, np.random.default_rng(0))]
CONSTANTS = {"gamma": 2.7, "tail_constant": 1.5, "density_floor": 0.6}
TAIL_LEVELS = np.array([0.01, 0.05, 0.08, 0.5, 1])  # values of t^(γ − 1)


@pytest.mark.parametrize("law", [*REARRANGED_LAWS, TiltedLaw(RADIAL, 0.3)])
def test_treated_masses_match_composite_gauss_rule(law):
    boxes, rule = Template(2, 1, 0.01).microcells(1), build_gauss_rule(2, panels=60)
    expected = integrate_boxes(lambda x: law(x) * law.evaluate_density(x), *boxes, rule)
    np.testing.assert_allclose(law.treated_mass(*boxes), expected, rtol=1e-3)


@pytest.mark.parametrize("dim", [1, 2])
def test_extremal_law_attains_bound_with_wide_microcells(dim):
    template = Template(dim, 1, 0.3)
    masses, errors = compute_ordered_masses(ExtremalLaw(template, 2, 3, **CONSTANTS), template, 2)
    bound = compute_ordered_mass_bound(3, mesh=1 / 4, dim=dim, eta=0.3, **CONSTANTS)
    assert abs(masses[2] - bound) + errors[2] <= 1e-6 * bound


def test_extremal_tail_matches_closed_form():
    # The three low-mass microcells have covariate mass 3 × 0.6 × 0.3/4 = 0.135.
    law = ExtremalLaw(Template(1, 1, 0.3), 2, 3, **CONSTANTS)
    expected = np.where(TAIL_LEVELS < 1, np.minimum(1.5 * TAIL_LEVELS, 0.135), 1)
    actual = compute_tail_probability(law, TAIL_LEVELS ** (1 / 1.7))
    assert actual == pytest.approx(expected, abs=8e-4)


def test_tilted_tail_matches_closed_form():
    law = TiltedLaw(Radial([1], 2.7), 0.6)
    actual = compute_tail_probability(law, TAIL_LEVELS ** (1 / 1.7))
    assert actual == pytest.approx(law.tail_constant * TAIL_LEVELS - 0.4 * TAIL_LEVELS**2, abs=8e-4)


@pytest.mark.parametrize("law", REARRANGED_LAWS)
def test_rearranged_tail_attains_bound(law):
    assert np.abs(compute_tail_gaps(law)).max() <= 8e-4
