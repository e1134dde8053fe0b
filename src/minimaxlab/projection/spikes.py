"""Bases of rare indicators, on which Markov's inequality is nearly attained. These are ours.

There is no effect and e = 1/2, so Z = ±2 and β = 0. On a set of mass p the basis function is
1/sqrt(p), and its estimated coefficient is 2S/(n sqrt(p)), where S sums the signs of Z on the set.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import toeplitz
from scipy.special import bdtr, comb, factorial, gammaln, xlog1py, xlogy

from minimaxlab.numerics.arrays import Array
from minimaxlab.projection.bases import Projection
from minimaxlab.projection.laws import FiniteLaw

# With at most 5 observations expected in the spikes, more than 40 have probability below 1e-22.
MAX_EXPECTED_COUNT, MAX_SPIKE_COUNT = 5, 40


def compute_spike_miscoverage(*, n: int, mass: float, radius: float) -> float:
    """The ball's miscoverage probability for one spike: a sum over its binomial count."""
    if not 0 < mass <= 1:
        raise ValueError(f"mass must lie in (0, 1]; got {mass}")
    counts = np.arange(n + 1)
    log_binomial = gammaln(n + 1) - gammaln(counts + 1) - gammaln(n - counts + 1)
    probabilities = np.exp(log_binomial + xlogy(counts, mass) + xlog1py(n - counts, -mass))
    max_minority_count = np.ceil((counts - radius * n * math.sqrt(mass) / 2) / 2) - 1
    is_attainable = max_minority_count >= 0
    return float(
        2
        * probabilities[is_attainable]
        @ bdtr(max_minority_count[is_attainable], counts[is_attainable], 0.5)
    )


@dataclass(frozen=True)
class NestedSpikes:
    """Disjoint spikes of masses p, p/2, …, p/J and a sample of size n. Model K has the first K."""

    n: int
    first_mass: float
    candidate_count: int

    def __post_init__(self) -> None:
        if self.candidate_count < 1:
            raise ValueError(f"candidate_count must be at least 1; got {self.candidate_count}")
        total_mass, max_mass = self.masses.sum(), min(1, MAX_EXPECTED_COUNT / self.n)
        if not 0 < total_mass < max_mass:
            raise ValueError(
                f"first_mass={self.first_mass:g} must give a total mass in (0, {max_mass:g});"
                f" got {total_mass:.3g}"
            )

    @property
    def masses(self) -> Array:
        return self.first_mass / np.arange(1, self.candidate_count + 1)

    def build_projection(self) -> Projection:
        """The largest model. Its Gram matrix is the identity."""
        law = FiniteLaw(np.append(1 - self.masses.sum(), self.masses), propensity=0.5)
        return Projection(
            law, np.vstack([np.zeros(self.candidate_count), np.diag(self.masses**-0.5)])
        )

    def compute_miscoverage(self, radii: Sequence[float] | Array) -> Array:
        """For each fixed K, the miscoverage of model K's ball, of radius ``radii[K − 1]``."""
        return np.array([1 - coverage for coverage in self._compute_coverage(radii, jointly=False)])

    def compute_joint_miscoverage(self, radii: Sequence[float] | Array) -> Array:
        """For each K, the probability that at least one of the first K balls fails to cover."""
        return np.array([1 - coverage for coverage in self._compute_coverage(radii, jointly=True)])

    def _compute_coverage(
        self, radii: Sequence[float] | Array, *, jointly: bool
    ) -> Iterator[float]:
        """Multiply generating functions in the observation count and in Σ j S_j², spike by spike."""
        if len(radii) != self.candidate_count:
            raise ValueError(f"radii must have length {self.candidate_count}; got {len(radii)}")
        thresholds = (np.square(radii) * self.n**2 * self.first_mass / 4).astype(int)
        counts, term_count = np.arange(min(self.n, MAX_SPIKE_COUNT) + 1), thresholds.max() + 1
        falling_factorials = np.cumprod(np.append(1, 1 - counts[:-1] / self.n))  # n!/((n − m)! n^m)
        series = np.zeros((len(counts), term_count))
        series[0, 0], remaining_mass = 1, 1.0
        for j, (mass, threshold) in enumerate(zip(self.masses, thresholds, strict=True), 1):
            series_terms = (self.n * mass / 2) ** counts / factorial(counts)
            previous_series, series = series, np.zeros_like(series)
            for s in range(math.isqrt((term_count - 1) // j) + 1):
                sign_patterns = (
                    comb(counts, (counts + s) // 2) * ((counts + s) % 2 == 0) * (2 if s else 1)
                )
                series_product = np.tril(toeplitz(series_terms * sign_patterns)) @ previous_series
                series[:, j * s * s :] += series_product[:, : term_count - j * s * s]
            if jointly:
                series[:, threshold + 1 :] = 0
            remaining_mass -= mass
            coverage = series[:, : threshold + 1].sum(axis=1)
            yield float(falling_factorials * remaining_mass ** (self.n - counts) @ coverage)
