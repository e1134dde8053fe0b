"""The constants, code and sampler of Proposition 3, against the steps of its proof."""

import itertools
import math

import numpy as np
import pytest
from scipy.special import ndtr, rel_entr

from minimaxlab.numerics.quadrature import build_gauss_rule
from minimaxlab.projection.laws import FiniteLaw
from minimaxlab.projection.obstruction import (
    I1,
    I2,
    KL_RATE,
    PACKING_RATE,
    ProofConstants,
    compute_fano_bound,
)
from minimaxlab.projection.packing import GreedyCode, compute_gilbert_varshamov
from minimaxlab.projection.submodel import SignedBumps

NODES, WEIGHTS = build_gauss_rule(200)
BUMP = np.exp(1 - 1 / np.maximum(1 - ((NODES - 0.5) / 0.45) ** 2, 1e-9))
STRONG_MODEL, STRONG_EFFECT = SignedBumps(4, 170, 3), 3 * math.sqrt(4 / 170) * BUMP
SAMPLE_FACTOR = ProofConstants(0.8, 0.1).sample_factor
SMOOTH_MODEL = SignedBumps(20, math.ceil(SAMPLE_FACTOR * 20**3), 0.8)
TOLERANCE = 1e-4


def compute_kl(p, q):
    return rel_entr(p, q).sum()


def compute_probabilities(effect):
    return FiniteLaw(WEIGHTS, propensity=0.5, treated_mean=effect).probabilities


def test_rate_constants_match_their_definitions():
    # By Stirling's formula, the Gilbert–Varshamov size is near √K·exp(c₀K).
    log_ratio = math.log(compute_gilbert_varshamov(8000)) - math.log(
        compute_gilbert_varshamov(4000)
    )
    x = np.linspace(0, 1, 80_001)
    effect = SMOOTH_MODEL.evaluate_effect(x, (-1.0) ** np.arange(20))
    max_slope = np.abs(np.diff(effect) / np.diff(x)).max()
    actual = [I1, I2, SAMPLE_FACTOR, PACKING_RATE, KL_RATE]
    expected = [
        WEIGHTS @ BUMP,
        WEIGHTS @ BUMP**2,
        max_slope**2 * SMOOTH_MODEL.n / 20**3,
        (log_ratio - math.log(2) / 2) / 4000,
        WEIGHTS @ BUMP**2 * 2 * compute_kl([0.75, 0.25], 0.5),
    ]
    assert actual == pytest.approx(expected, rel=TOLERANCE)


# The packing determines c at (0.7, 0.07), and the two-point bound at (0.95, 0.2).
@pytest.mark.parametrize(("a", "eta"), [(0.8, 0.1), (0.7, 0.07), (0.95, 0.2), (1.13, 0.03)])
def test_proof_constants_match_the_steps_of_the_proof(a, eta):
    k0 = next(
        k
        for k in itertools.count(1)
        if compute_fano_bound(KL_RATE * a**2 * k, PACKING_RATE * k) >= 0.5
    )
    flip_distance = 2 * a * WEIGHTS @ BUMP
    separation = flip_distance * math.sqrt(1 / 8)
    tv = math.sqrt(a**2 * WEIGHTS @ BUMP**2 * compute_kl([0.75, 0.25], [0.25, 0.75]))
    c = min((1 / 2 - eta) * separation, (1 - 2 * eta - tv) * flip_distance / math.sqrt(k0 - 1))
    constants = ProofConstants(a, eta)
    assert constants.min_fano_cells == k0
    actual = [constants.separation, constants.total_variation, constants.diameter_factor]
    assert actual == pytest.approx([separation, tv, c], rel=TOLERANCE)


def test_divergences_match_sums_over_the_law():
    positive_law, null_law, negative_law = (
        compute_probabilities(sign * STRONG_EFFECT) for sign in (1, 0, -1)
    )
    assert STRONG_MODEL.compute_kl() == pytest.approx(
        170 * compute_kl(positive_law, null_law), rel=TOLERANCE
    )
    assert STRONG_MODEL.compute_flip_kl() == pytest.approx(
        170 / 4 * compute_kl(positive_law, negative_law), rel=TOLERANCE
    )


def test_fano_bound_matches_the_symmetric_channel():
    channel = np.append(1 / 2, np.full(6, 1 / 12))  # 7 codewords, and error probability 1/2
    actual = compute_fano_bound(compute_kl(channel, 1 / 7), math.log(7))
    assert actual == pytest.approx(math.log(6) / math.log(7) / 2, rel=TOLERANCE)


def test_cell_projection_matches_the_marginal_law():
    projection = SMOOTH_MODEL.build_cell_projection(np.ones(20))
    assert projection.target == pytest.approx(
        SMOOTH_MODEL.compute_coefficients(np.ones(20)), rel=TOLERANCE
    )
    marginal_probabilities = compute_probabilities(0.8 * math.sqrt(20 / SMOOTH_MODEL.n) * BUMP).sum(
        axis=0
    )
    assert projection.law.probabilities == pytest.approx(
        np.tile(marginal_probabilities / 20, (20, 1)), rel=TOLERANCE
    )


def test_code_matches_its_listed_codewords():
    code, log_ratios = GreedyCode(17), np.random.default_rng(0).normal(1, 1, (100, 17))
    codeword_bits = code.list_codewords()[:, None] >> np.arange(17) & 1
    assert (
        len(codeword_bits) == 2**12
    )  # the maximum that the sphere-packing bound allows a linear code
    min_costs = (log_ratios @ codeword_bits.T).min(axis=1)
    assert (code.detect_decoding_errors(log_ratios) == (min_costs < 0)).all()
    for k in (4, 8, 9, 16, 17):
        codewords = GreedyCode(k).list_codewords()
        assert len(codewords) == GreedyCode(k).size
        assert np.bitwise_count(codewords[1:]).min() == math.ceil(k / 8)
    ball_volume = np.sum(np.bitwise_count(np.arange(2**17)) < 17 / 8)
    assert compute_gilbert_varshamov(17) == math.ceil(2**17 / ball_volume)


def test_log_ratios_have_their_exact_mean_and_variance():
    log_ratios = STRONG_MODEL.draw_log_ratios(np.random.default_rng(0), 12_000)
    mean = STRONG_MODEL.compute_flip_kl() / 2
    variance = 170 / 8 * WEIGHTS @ np.arctanh(STRONG_EFFECT) ** 2 - mean**2 / 170
    assert log_ratios.mean() == pytest.approx(mean, rel=0.06)
    assert np.mean((log_ratios - mean) ** 2) == pytest.approx(variance, rel=0.06)


def test_single_cell_decoding_error_matches_the_normal_approximation():
    log_ratios = SignedBumps(1, 100, 2).draw_log_ratios(np.random.default_rng(0), 7000)
    error_rate = GreedyCode(1).detect_decoding_errors(log_ratios).mean()
    assert error_rate == pytest.approx(ndtr(-2 * math.sqrt(I2 / 2)), abs=0.045)
