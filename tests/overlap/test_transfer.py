"""The capped laws and the transport of Proposition 2, against closed forms and fine grids."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minimaxlab.numerics.arrays import build_product_grid
from minimaxlab.overlap.gaussian.capping import Capped, build_capped_strip
from minimaxlab.overlap.gaussian.dorn import GaussianLaw
from minimaxlab.overlap.gaussian.transfer import (
    compute_max_mean,
    map_to_unit_cube,
    transport_outcomes,
)
from minimaxlab.overlap.lemmas.ordered_masses import TiltedLaw
from minimaxlab.overlap.propensities import Constant, Radial


@pytest.mark.parametrize(
    ("gamma", "exponent", "constant"), [(1.5, 3, 2 / 3**0.5), (2, 2, 4 / 3), (3, 1.5, 16 / 9)]
)
def test_witness_constants_match_proof(gamma, exponent, constant):
    law = build_capped_strip(2, gamma)
    assert (law.uncapped.exponent, law.tail_constant) == pytest.approx((exponent, constant))
    assert law(np.array([[0.5, 0.5], [0.0, 1.0]])) == pytest.approx([1 / 4, 3 / 4])


def test_a_cap_never_lowers_the_tail_constant():
    assert Capped(Constant(1, 2, level=0.1)).tail_constant == pytest.approx(10)


def test_capped_mass_matches_closed_form():
    law = Capped(Radial([0.5], 2))  # min{|2x − 1|, 3/4}
    low, high = np.array([[0.5], [0.9], [0.75]]), np.array([[0.75], [1.0], [1.0]])
    assert law.treated_mass(low, high) == pytest.approx([1 / 16, 0.075, 11 / 64])
    assert law.ceiling(low, high) == pytest.approx([1 / 2, 3 / 4, 3 / 4])


def test_mass_above_cap_equals_cap_times_box_probability():
    law = Capped(TiltedLaw(Radial([0.0], 2), 0.4), cap=0.3)  # its density is 0.4 + 1.2x
    assert law.treated_mass(np.array([[0.8]]), np.array([[1.0]])) == pytest.approx(
        [0.3 * 0.2 * 1.48], rel=1e-5
    )


@pytest.mark.parametrize("corner", [(0.5, 0.5), (0.85, 0.55), (0.88, 0.9)])
def test_capped_strip_mass_matches_a_fine_grid(corner):
    law, low = build_capped_strip(2, 2), np.array([corner])
    values = law(low + 0.08 * build_product_grid([(np.arange(300) + 0.5) / 300] * 2))
    mass = law.treated_mass(low, low + 0.08)[0]
    assert mass == pytest.approx(0.08**2 * values.mean(), rel=5e-3)
    assert values.max() <= law.ceiling(low, low + 0.08)[0]


def test_transport_preserves_response_and_noise():
    law = GaussianLaw(Constant(2), lambda z: z[..., 0] - z[..., 1] ** 3, sigma=0.3)
    x = map_to_unit_cube(np.array([[-1.0, 1.0], [0.0, 0.5]]))
    assert x.tolist() == [[0, 1], [0.5, 0.75]]
    outcomes = transport_outcomes(law)
    assert outcomes.response(x) == pytest.approx([-2, -0.125])
    assert outcomes.sd == 0.3


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.floats(0.1, 10), st.floats(0.01, 0.75))
def test_max_mean_solves_fourth_moment_equation(moment, noise_ratio):
    sigma = noise_ratio * moment
    mean = compute_max_mean(moment, sigma, 4)
    assert mean**4 + 6 * mean**2 * sigma**2 + 3 * sigma**4 == pytest.approx(moment**4, rel=1e-9)


@pytest.mark.parametrize(
    ("call", "expected_message"),
    [
        (lambda: compute_max_mean(1, 1, 4), "sigma is too large"),
        (lambda: compute_max_mean(1, 0, 4), "sigma must be positive"),
        (lambda: Capped(Constant(1), cap=1), "cap must lie"),
        (lambda: build_capped_strip(2, 1), "gamma must be"),
        (lambda: build_capped_strip(1, 2), "dim must be at least 2"),
    ],
)
def test_invalid_input_raises_value_error(call, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        call()
