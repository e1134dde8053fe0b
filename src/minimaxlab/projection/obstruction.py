"""Explicit constants for Proposition 3, at d = s = L = 1. The note gives none: these are ours."""

import math
from dataclasses import dataclass

from minimaxlab.numerics.bumps import compute_bump_peak, integrate_bump
from minimaxlab.projection.submodel import HALF_WIDTH

I1, I2 = HALF_WIDTH * integrate_bump(1), HALF_WIDTH * integrate_bump(2)  # ∫ k and ∫ k²
# c0 = log 2 − H(1/8): a greedy packing has at least exp(c0 K) codewords.
PACKING_RATE = math.log(2) + math.log(1 / 8) / 8 + 7 * math.log(7 / 8) / 8
# C1, with KL ≤ C1 a² K: KL(t)/t² increases, and the bumps have height at most t = 1/2.
KL_RATE = (1.5 * math.log(1.5) + 0.5 * math.log(0.5)) * I2
MAX_AMPLITUDE = math.sqrt(PACKING_RATE / (2 * KL_RATE))


def compute_fano_bound(kl: float, log_size: float) -> float:
    """A lower bound on any decoder's mean error, for exp(log_size) laws within `kl` of one law."""
    return 1 - (kl + math.log(2)) / log_size


@dataclass(frozen=True)
class ProofConstants:
    """The constants of the proof, for an amplitude a and a miscoverage level η."""

    amplitude: float
    miss_level: float

    def __post_init__(self) -> None:
        if not 0 < self.amplitude < MAX_AMPLITUDE:
            raise ValueError(
                f"amplitude must lie in (0, {MAX_AMPLITUDE:.4f}), or Fano's bound never"
                f" reaches 1/2; got {self.amplitude}"
            )
        max_miss_level = (1 - self.total_variation) / 2
        if not 0 < self.miss_level < max_miss_level:
            raise ValueError(
                f"at amplitude={self.amplitude}, miss_level must lie in (0, {max_miss_level:.3f}),"
                f" or the two-point bound is vacuous; got {self.miss_level}"
            )

    @property
    def sample_factor(self) -> float:
        """C: the bumps are 1-Lipschitz once n ≥ C K³."""
        return (self.amplitude * compute_bump_peak(1) / HALF_WIDTH) ** 2

    @property
    def min_fano_cells(self) -> int:
        """The smallest K from which the crude constants c0 and C1 give Fano's bound 1/2."""
        return math.ceil(math.log(2) / (PACKING_RATE / 2 - KL_RATE * self.amplitude**2))

    @property
    def separation(self) -> float:
        """Packing points are at least this many times sqrt(K/n) apart."""
        return self.amplitude * I1 / math.sqrt(2)

    @property
    def total_variation(self) -> float:
        """Pinsker's bound for two laws that differ in one cell, whose KL is at most a² I2 log 3."""
        return self.amplitude * math.sqrt(I2 * math.log(3) / 2)

    @property
    def diameter_factor(self) -> float:
        """c: by Fano from `min_fano_cells` on, and below that by flipping one cell, with Pinsker."""
        packing_constant = (1 / 2 - self.miss_level) * self.separation
        joint_coverage = 1 - 2 * self.miss_level - self.total_variation
        two_point_constant = (
            joint_coverage * 2 * self.amplitude * I1 / math.sqrt(self.min_fano_cells - 1)
        )
        return min(packing_constant, two_point_constant)
