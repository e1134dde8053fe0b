"""Our repair of Theorem 1's Case II: a prior inside a fixed Sobolev ball, and its exact Bayes risk."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from minimaxlab.numerics.arrays import Array
from minimaxlab.numerics.partitions import locate_points


@dataclass(frozen=True)
class TentPrior:
    """f = 1 + Σ η_j · tent_j with Rademacher signs η, for q = 2 and s = 1.

    The cube is partitioned into n · `density` cells. The target is uniform on the first n/B of them, where
    the source has density `density` and w = B, the `bound`. Each of these has a tent function,
    scaled so that ``‖∇f‖ₚ = 1``. In one dimension the two laws are those of `BoxShift`.
    """

    n: int
    bound: int
    p: float
    dim: int = 1
    density: int = 1

    def __post_init__(self) -> None:
        if min(self.n, self.bound, self.p, self.dim, self.density) < 1:
            raise ValueError(f"n, bound, p, dim and density must be at least 1; got {self}")
        if self.n % self.bound:
            raise ValueError(f"bound must divide n; got bound={self.bound}, n={self.n}")
        if self.bins**self.dim != self.n * self.density:
            raise ValueError(
                f"n * density must be an integer to the power dim={self.dim};"
                f" got n={self.n}, density={self.density}"
            )

    @property
    def bins(self) -> int:
        return round(math.pow(self.n * self.density, 1 / self.dim))

    @property
    def cell_count(self) -> int:
        """The number of tents."""
        return self.n // self.bound

    @property
    def height(self) -> float:
        slope = (self.bound * self.density) ** (1 / self.p)
        return float(slope / (2 * self.bins))

    @property
    def sign_effect(self) -> float:
        """One sign's contribution to ``E*[f²]``: twice the target mean of its tent."""
        return 2 * self.height / (self.dim + 1) / self.cell_count

    def sample_signs(self, rng: np.random.Generator) -> Array:
        return rng.choice([-1.0, 1.0], self.cell_count)

    def __call__(self, x: Array, signs: Array) -> Array:
        cell_index, z = locate_points(x, self.bins)
        sign = np.append(signs, 0)[np.minimum(cell_index, self.cell_count)]
        return np.asarray(1 + sign * self.height * (1 - 2 * abs(z - 0.5).max(axis=-1)))

    def compute_moment(self, signs: Array) -> float:
        """``E*[f²]``."""
        return (
            1 + self.sign_effect * float(signs.sum()) + self.height**2 / math.comb(self.dim + 2, 2)
        )

    def compute_bayes_estimate(self, x: Array, y: Array) -> float:
        """The posterior median. An observation determines its cell's sign; other signs are 0."""
        cell_index = locate_points(x, self.bins)[0]
        observed_signs = np.zeros(self.cell_count + 1)
        observed_signs[np.minimum(cell_index, self.cell_count)] = np.sign(y - 1)
        return self.compute_moment(observed_signs[:-1])

    @property
    def bayes_risk(self) -> float:
        """The minimum mean absolute error: `sign_effect` · ``E|sum of the unobserved signs|``."""
        return self.sign_effect * _compute_mean_absolute_sum(self.n, self.cell_count)


def compute_empty_cell_pmf(n: int, cell_count: int) -> Array:
    """P(N = k) for k ≤ `cell_count`, where N counts the cells of mass 1/n empty after n draws."""
    if not 0 <= cell_count <= n:
        raise ValueError(f"cell_count must be between 0 and n={n}; got {cell_count}")
    pmf = np.zeros(cell_count + 1)
    pmf[cell_count] = 1
    fill_probability = np.arange(cell_count + 1) / n  # that the next point falls in an empty cell
    for point_index in range(n):
        transition_mass = pmf * fill_probability
        pmf -= transition_mass
        pmf[:-1] += transition_mass[1:]
        if point_index % 32 == 0:
            pmf[pmf < 1e-200] = 0  # subnormal numbers are very slow
    return pmf


@cache
def _compute_mean_absolute_sum(n: int, cell_count: int) -> float:
    # For a simple random walk S, E|S(k + 1)| = E|S(k)| + P(S(k) = 0).
    pair_counts = np.arange(1, cell_count // 2 + 1)
    zero_probability = np.zeros(cell_count + 1)
    zero_probability[::2] = np.cumprod(np.append(1, 1 - 0.5 / pair_counts))
    return float(compute_empty_cell_pmf(n, cell_count)[1:] @ np.cumsum(zero_probability)[:-1])
