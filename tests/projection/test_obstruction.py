import math

import mpmath
import numpy as np
import pytest
from scipy.special import ndtr

from minimaxlab.numerics.holder import compute_seminorm
from minimaxlab.projection.ball import ball_radius
from minimaxlab.projection.obstruction import (
    I1,
    I2,
    KL_RATE,
    MAX_AMPLITUDE,
    PACKING_RATE,
    ProofConstants,
    compute_fano_bound,
)
from minimaxlab.projection.packing import GreedyCode, compute_gilbert_varshamov
from minimaxlab.projection.submodel import SignedBumps, evaluate_cell_bump

CONSTANTS = ProofConstants(amplitude=0.8, miss_level=0.1)


def integrate_over_bump(function):
    """∫ function(k(u)) du, for a function that vanishes at 0."""
    return 0.9 * float(
        mpmath.quad(
            lambda v: function(mpmath.exp(1 - 1 / (1 - v * v))) if v < 1 else 0, [0, 0.8, 1]
        )
    )


def test_bump_integrals_against_mpmath_and_reference_values():
    assert [
        integrate_over_bump(lambda k: k),
        integrate_over_bump(lambda k: k * k),
    ] == pytest.approx([I1, I2], abs=1e-12)
    assert pytest.approx([0.543105145097, 0.442521365811], abs=1e-12) == [I1, I2]


def test_constants_against_reference_values():
    actual = [PACKING_RATE, KL_RATE, CONSTANTS.sample_factor, CONSTANTS.total_variation]
    assert actual == pytest.approx([0.316377, 0.115774, 14.887348, 0.394425], abs=1e-6)
    assert CONSTANTS.diameter_factor == pytest.approx(0.122890665919, abs=1e-12)
    assert pytest.approx(1.1689, abs=1e-4) == MAX_AMPLITUDE


def test_constant_for_few_cells_against_its_reference_value():
    # At η = 0.1 the single flip gives 0.124603. It loses faster as η grows, and then sets c.
    expected = 0.124603 * (0.6 - 0.394425) / (0.8 - 0.394425)
    assert ProofConstants(0.8, 0.2).diameter_factor == pytest.approx(expected, abs=1e-6)


def test_miss_levels_are_accepted_until_the_constant_vanishes():
    max_miss_level = (1 - 0.394425) / 2
    assert 0 < ProofConstants(0.8, max_miss_level - 1e-5).diameter_factor < 1e-4
    with pytest.raises(ValueError, match="two-point bound is vacuous"):
        ProofConstants(0.8, max_miss_level + 1e-5)


@pytest.mark.parametrize(("a", "cell_count"), [(0.25, 5), (0.5, 6), (0.8, 9), (1, 17), (1.1, 39)])
def test_first_dimension_for_fano_against_a_search(a, cell_count):
    bounds = {k: compute_fano_bound(KL_RATE * a * a * k, PACKING_RATE * k) for k in range(1, 99)}
    assert (
        ProofConstants(a, 0.1).min_fano_cells
        == min(k for k in bounds if bounds[k] >= 0.5)
        == cell_count
    )


@pytest.mark.parametrize(
    ("cell_count", "slope"), [(2, 0.9960), (4, 0.9997), (16, 0.9998), (64, 0.9998)]
)
def test_lipschitz_constant_against_reference_values(cell_count, slope):
    model = SignedBumps(cell_count, math.ceil(CONSTANTS.sample_factor * cell_count**3), 0.8)
    x = np.linspace(0, 1, 2000 * cell_count + 1)
    max_slope = np.abs(np.diff(model.evaluate_effect(x, np.ones(cell_count))) / np.diff(x)).max()
    assert max_slope <= 1
    assert max_slope == pytest.approx(slope, abs=3e-4)  # a grid of differences underestimates it


def test_half_holder_seminorm_against_reference_values():
    u = np.linspace(0, 1, 1001)
    single_bump_seminorm = compute_seminorm(evaluate_cell_bump(u), 1e-3, 0.5)
    alternating_seminorm = compute_seminorm(
        np.append(evaluate_cell_bump(u), -evaluate_cell_bump(u[1:])), 1e-3, 0.5
    )
    assert [single_bump_seminorm, alternating_seminorm / single_bump_seminorm] == pytest.approx(
        [1.7202, 1.2355], rel=3e-3
    )


def test_projection_against_its_closed_form():
    model, signs = SignedBumps(3, 500, 0.8), np.array([1.0, -1.0, 1.0])
    assert model.compute_coefficients(signs) == pytest.approx(
        0.8 * I1 * signs / math.sqrt(500), rel=1e-10
    )
    assert model.build_cell_projection(signs).target == pytest.approx(
        model.compute_coefficients(signs)
    )
    assert model.build_cell_projection(signs).law.probabilities[:, :2].sum() == pytest.approx(
        0.5
    )  # half are treated


@pytest.mark.parametrize(("n", "kl"), [(41, 1.173225), (800, 1.134749), (61_000, 1.132879)])
def test_divergences_against_mpmath_and_reference_values(n, kl):
    model = SignedBumps(16, n, 0.8)
    h = model.height
    null_kl = integrate_over_bump(
        lambda k: h * k * mpmath.atanh(h * k) + mpmath.log1p(-((h * k) ** 2)) / 2
    )
    flip_kl = integrate_over_bump(lambda k: 2 * h * k * mpmath.atanh(h * k))
    assert model.compute_kl() == pytest.approx(n / 2 * null_kl, rel=1e-10)
    assert model.compute_kl() == pytest.approx(kl, abs=1e-6)
    assert 0.64 * 16 * I2 / 4 < model.compute_kl() < 0.64 * 16 * KL_RATE
    assert model.compute_flip_kl() == pytest.approx(n / 32 * flip_kl, rel=1e-10)
    assert math.sqrt(model.compute_flip_kl() / 2) < CONSTANTS.total_variation


def test_fano_bound_against_reference_values():
    kl = SignedBumps(16, 61_000, 0.8).compute_kl()
    assert kl == pytest.approx(1.13287943938, abs=1e-11)
    assert compute_fano_bound(kl, math.log(32768)) == pytest.approx(0.824373363392, abs=1e-12)

    def compute_guaranteed_bound(k):
        model = SignedBumps(k, math.ceil(CONSTANTS.sample_factor * k**3), 0.8)
        return compute_fano_bound(model.compute_kl(), math.log(compute_gilbert_varshamov(k)))

    actual = [compute_guaranteed_bound(k) for k in (1, 2, 3, 4, 512)]
    assert actual == pytest.approx([-0.103, 0.398, 0.565, 0.648, 0.778], abs=1e-3)


@pytest.mark.parametrize(
    ("cell_count", "a", "expected_error"),
    [
        (1, 0.8, ndtr(-0.8 * math.sqrt(I2 / 2))),
        (4, 2, 0.524),
        (8, 3, 0.482),
        (16, 3, 0.587),
        (32, 3, 0.485),
    ],
)
def test_best_decoder_against_reference_simulations(cell_count, a, expected_error):
    log_ratios = SignedBumps(cell_count, 100 * cell_count, a).draw_log_ratios(
        np.random.default_rng(1), 1500
    )
    assert GreedyCode(cell_count).detect_decoding_errors(log_ratios).mean() == pytest.approx(
        expected_error, abs=0.06
    )


def test_upper_to_lower_bound_ratio_against_reference_values():
    diameter = 2 * ball_radius(score_bound=2, dimension=1, n=1, miss_level=0.1)
    assert diameter / CONSTANTS.diameter_factor == pytest.approx(102.93, abs=0.005)
    two_cell_diameter = (
        2 * ball_radius(score_bound=2, dimension=2, n=1000, miss_level=0.1) + 12**-0.5
    )
    assert 1000 * (two_cell_diameter / CONSTANTS.diameter_factor) ** 2 == pytest.approx(
        48333, abs=1
    )


@pytest.mark.parametrize(
    ("operation", "expected_message"),
    [
        (lambda: ProofConstants(1.2, 0.1), "never reaches 1/2"),
        (lambda: ProofConstants(1.1, 0.24), "two-point bound is vacuous"),
        (lambda: SignedBumps(16, 40, 0.8), r"must lie in \(0, 1/2\]"),
        (lambda: SignedBumps(16, 0, 0.8), "at least 1"),
    ],
)
def test_invalid_input_raises_value_error(operation, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        operation()
