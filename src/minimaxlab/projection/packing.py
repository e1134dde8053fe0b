"""Hamming packings of the hypercube: a greedy linear code, its size, and its best decoder."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from minimaxlab.numerics.arrays import Array, Integers, Mask

MAX_LENGTH = 64
MAX_LISTED_LENGTH = 24


def compute_required_distance(length: int) -> int:
    """⌈K/8⌉, the Hamming distance that the proof of Proposition 3 asks for."""
    return -(-length // 8)


def compute_gilbert_varshamov(length: int) -> int:
    """The size that any greedy packing reaches: 2^K over the volume of a deleted ball."""
    ball_volume = sum(
        math.comb(length, flip_count) for flip_count in range(compute_required_distance(length))
    )
    return int(-(-(2**length) // ball_volume))


@dataclass(frozen=True)
class GreedyCode:
    """The codewords of `length` bits with zero syndrome, at Hamming distance D ≥ ⌈K/8⌉.

    Each column of the check matrix is the smallest integer that is not an XOR of at most D − 2
    earlier columns, so no D − 1 columns can cancel.
    """

    length: int

    def __post_init__(self) -> None:
        if not 1 <= self.length <= MAX_LENGTH:
            raise ValueError(f"length must be from 1 to {MAX_LENGTH}; got {self.length}")

    @cached_property
    def columns(self) -> list[int]:
        max_excluded_weight = compute_required_distance(self.length) - 2
        min_weights = np.zeros(1, dtype=np.int8)  # minimum weight for each syndrome
        columns = []
        for _ in range(self.length):
            if min_weights.max() <= max_excluded_weight:
                min_weights = np.append(min_weights, np.full_like(min_weights, MAX_LENGTH))
            column = int(np.argmax(min_weights > max_excluded_weight))
            min_weights = np.minimum(
                min_weights, min_weights[np.arange(len(min_weights)) ^ column] + 1
            )
            columns.append(column)
        return columns

    @property
    def check_count(self) -> int:
        return max(self.columns).bit_length()

    @property
    def size(self) -> int:
        return int(2 ** (self.length - self.check_count))

    def list_codewords(self) -> Integers:
        """Every codeword in increasing order, as an integer whose bit j is set if cell j flips."""
        if self.length > MAX_LISTED_LENGTH:
            raise ValueError(
                f"length must be at most {MAX_LISTED_LENGTH} to list codewords; got {self.length}"
            )
        syndromes = np.zeros(1, dtype=np.uint8)
        for column in self.columns:
            syndromes = np.concatenate([syndromes, syndromes ^ np.uint8(column)])
        return np.flatnonzero(syndromes == 0)

    def detect_decoding_errors(self, log_ratios: Array) -> Mask:
        """Whether maximum likelihood prefers another codeword to the true, all-plus one.

        `log_ratios` has shape (replications, K): half of each cell's log-likelihood ratio for plus
        against minus. Dynamic programming over syndromes finds the flips of minimum cost.
        """
        syndromes = np.arange(2**self.check_count)
        min_costs = np.tile(np.where(syndromes == 0, 0, np.inf), (len(log_ratios), 1))
        for column, flip_cost in zip(self.columns, log_ratios.T, strict=True):
            min_costs = np.minimum(min_costs, min_costs[:, syndromes ^ column] + flip_cost[:, None])
        return min_costs[:, 0] < 0
