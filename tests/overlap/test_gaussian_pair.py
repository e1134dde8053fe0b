"""The minimax error probability, against direct integration and its large-sample limit."""

import math

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import ndtr

from minimaxlab.numerics.bumps import evaluate_bump, integrate_bump
from minimaxlab.overlap.gaussian.hard_pair import GaussianPair
from minimaxlab.overlap.propensities import Constant, Radial


def test_minimax_error_is_one_half_without_data():
    assert GaussianPair(Constant(1), 1, 0.5).compute_minimax_error(0) == pytest.approx(0.5)


def test_single_observation_error_matches_direct_integration():
    error_reduction = quad(
        lambda z: z * (0.5 - ndtr(-1.5 * evaluate_bump(np.array(z / 0.8)))), 0, 0.8
    )[0]
    actual = GaussianPair(Radial([0.5], 2), 3, 0.8).compute_minimax_error(1)
    assert actual == pytest.approx(0.5 - error_reduction, abs=1e-6)


@pytest.mark.parametrize("dim", [1, 2])
def test_large_sample_error_matches_gaussian_shift_limit(dim):
    mesh, n = 1e-3, 1e24
    pair = GaussianPair(Constant(dim), 3 / math.sqrt(n * mesh**dim), mesh)
    information = 9 / 2 * (integrate_bump(2) / 2) ** dim
    assert pair.compute_minimax_error(n) == pytest.approx(
        ndtr(-math.sqrt(information) / 2), abs=1e-6
    )


def test_laws_differ_by_height_at_centre():
    assert [law.treated_mean(np.zeros(2)) for law in GaussianPair(Constant(2), 3, 0.1).laws] == [
        0,
        3,
    ]


@pytest.mark.parametrize(
    ("height", "mesh", "n", "expected_message"),
    [(0, 1, 1, "height"), (1, 2, 1, "mesh"), (1, 1, -1, "n must")],
)
def test_invalid_input_raises_value_error(height, mesh, n, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        GaussianPair(Constant(1), height, mesh).compute_minimax_error(n)


@pytest.mark.parametrize("order", [4, 48])
def test_minimax_error_vanishes_for_large_height(order):
    assert (
        0
        <= GaussianPair(Constant(1, level=1), 1e100, 1).compute_minimax_error(100, order=order)
        < 1e-30
    )
