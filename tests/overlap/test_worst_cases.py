"""The extreme designs, laws and bumps of Lemmas 3, 4 and 6, against their definitions."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.polynomial import Polynomial

from minimaxlab.numerics.bumps import evaluate_bump
from minimaxlab.overlap import Template
from minimaxlab.overlap.lemmas.conditioning import search_worst_design
from minimaxlab.overlap.lemmas.ordered_masses import ExtremalLaw
from minimaxlab.overlap.lemmas.testing_pair import BumpPair, compute_bump_derivative_norm
from minimaxlab.overlap.propensities import Radial


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_worst_design_lies_exactly_in_its_microcubes(degree):
    template = Template.paper(1, degree)
    design = search_worst_design(template, np.random.default_rng(0), start_count=3)
    for node, [z] in enumerate(design, 1):
        assert abs(Fraction(z) - Fraction(node, degree + 2)) <= Fraction(template.eta) / 2


def test_extremal_density_integrates_to_one_and_is_minimal_on_microcells():
    template = Template(1, 1, 1 / 6)
    law = ExtremalLaw(template, 2, 3, gamma=2.7, tail_constant=1.5, density_floor=0.6)
    assert law.evaluate_density((np.arange(48)[:, None] + 0.5) / 48).mean() == pytest.approx(1)
    for corners in template.microcells(2):
        assert law.evaluate_density(corners[:3, 0]).tolist() == [0.6] * 3


def test_bump_fifth_derivative_norm_is_attained_off_diagonal():
    z = np.linspace(0, 1, 400)
    factors = np.array([evaluate_bump(z, order) for order in range(6)])
    symbols = [Polynomial([1, 1]) ** (5 - k) * Polynomial([1, -1]) ** k for k in range(6)]
    derivative_maxima = [
        np.abs(factors.T * symbol.coef @ factors[::-1]).max() for symbol in symbols
    ]
    assert max(derivative_maxima) > 1.0001 * derivative_maxima[0]
    assert compute_bump_derivative_norm(2, 5) == pytest.approx(max(derivative_maxima))


def test_kl_series_matches_quadrature_at_max_amplitude():
    pair = BumpPair(Radial([0.9], 2.6), 2, 0.2, 0.74 * 0.2 / 0.3**2, 0.3)
    assert pair.compute_kl_by_series() == pytest.approx(pair.compute_kl(), rel=1e-10)
