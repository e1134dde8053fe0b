import math

import numpy as np
import pytest

from minimaxlab.projection.obstruction import PACKING_RATE
from minimaxlab.projection.packing import (
    GreedyCode,
    compute_gilbert_varshamov,
    compute_required_distance,
)


@pytest.mark.parametrize(
    ("length", "distance", "bits", "min_size"),
    [
        (8, 1, 8, 256),
        (9, 2, 8, 52),
        (16, 2, 15, 3856),
        (17, 3, 12, 852),
        (20, 3, 15, 4970),
        (24, 3, 19, 55739),
        (25, 4, 19, 12778),
        (27, 4, 21, 40623),
    ],
)
def test_sizes_against_reference_values(length, distance, bits, min_size):
    assert compute_required_distance(length) == distance
    assert GreedyCode(length).size == 2**bits
    assert compute_gilbert_varshamov(length) == min_size


def test_long_codes_against_reference_values():
    assert [math.log2(GreedyCode(k).size) for k in (32, 40, 48, 64)] == [26, 28, 35, 44]
    rates = [math.log(compute_gilbert_varshamov(k)) / k for k in (64, 512, 2000)]
    assert rates == pytest.approx([0.3748, 0.3256, 0.3191], abs=5e-5)


def test_gilbert_varshamov_size_attains_the_packing_rate():
    assert all(math.log(compute_gilbert_varshamov(k)) >= PACKING_RATE * k for k in range(1, 601))
    assert all(GreedyCode(k).size >= compute_gilbert_varshamov(k) for k in range(1, 41))


@pytest.mark.parametrize("length", [3, 9, 17])
def test_codewords_against_a_literal_greedy_scan(length):
    patterns = np.arange(2**length)
    ball = patterns[np.bitwise_count(patterns) < length / 8]
    is_available, codewords = np.ones(2**length, dtype=bool), []
    for pattern in range(2**length):
        if is_available[pattern]:
            codewords.append(pattern)
            is_available[pattern ^ ball] = False
    assert GreedyCode(length).list_codewords().tolist() == codewords


def test_distance_of_a_long_code_against_its_weight_enumeration():
    code = GreedyCode(33)
    column_xors = {0}
    for weight in (1, 2):  # minimum distance 5: the XORs of at most two columns are all different
        column_xors |= {
            partial_xor ^ column for partial_xor in column_xors for column in code.columns
        }
        assert len(column_xors) == sum(math.comb(33, k) for k in range(weight + 1))


@pytest.mark.parametrize("length", [1, 9, 17])
def test_decoder_against_brute_force(length):
    code = GreedyCode(length)
    log_ratios = np.random.default_rng(1).normal(0.9, 1, (200, length))
    codeword_bits = code.list_codewords()[:, None] >> np.arange(length) & 1
    is_error = (log_ratios @ codeword_bits.T).min(axis=1) < 0
    assert 0 < is_error.mean() < 1
    assert (code.detect_decoding_errors(log_ratios) == is_error).all()


def test_invalid_input_raises_value_error():
    with pytest.raises(ValueError, match="from 1 to 64"):
        GreedyCode(0)
    with pytest.raises(ValueError, match="at most 24 to list codewords; got 25"):
        GreedyCode(25).list_codewords()
