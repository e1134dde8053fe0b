"""Laws on the unit cube whose histogram risk is known exactly at every sample size."""

from dataclasses import dataclass

import numpy as np

from minimaxlab.histogram.occupancy import compute_empty_probability, compute_reciprocal_moment
from minimaxlab.histogram.profiles import Ramp, Weierstrass
from minimaxlab.histogram.risk import Cell
from minimaxlab.numerics.arrays import Array
from minimaxlab.numerics.partitions import build_corners


@dataclass(frozen=True)
class AdditiveLaw:
    """X is uniform, and Y is Bernoulli with mean g(x) = 1/2 + (f(x₁) + … + f(x_d)) / d.

    g has the smoothness of its `profile` f, and f's Hölder constant is valid for it.
    """

    profile: Ramp | Weierstrass
    dim: int = 1

    def evaluate_regression(self, x: Array) -> Array:
        """g: shape (..., d) to (...)."""
        return np.asarray(0.5 + self.profile(x).mean(axis=-1))

    def draw_sample(self, rng: np.random.Generator, *shape: int) -> tuple[Array, Array]:
        """Independent observations: y has shape `shape`, and x has shape (*shape, d)."""
        x = rng.random((*shape, self.dim))
        return x, (rng.random(shape) < self.evaluate_regression(x)).astype(float)

    def compute_squared_bias(self, bins: int) -> float:
        """∫ (g − its cell means)²."""
        return self.profile.compute_squared_bias(bins) / self.dim

    def compute_risk_terms(
        self, m: int, bins: int, *, default: float = 0.5
    ) -> tuple[float, float, float]:
        """The squared bias, the variance of non-empty cells, and the error of empty cells.

        With P the variance of the cell means and p = k^(−d), the last two are (1/4 − P) h(m, p)
        and (P + (a − 1/2)²) (1 − p)^m.
        """
        bias, mass = self.compute_squared_bias(bins), 1 / bins**self.dim
        between_variance = self.compute_squared_bias(1) - bias
        variance_term = (0.25 - between_variance) * compute_reciprocal_moment(m, mass)
        return (
            bias,
            variance_term,
            (between_variance + (default - 0.5) ** 2) * compute_empty_probability(m, mass),
        )

    def compute_risk(self, m: int, bins: int, *, default: float = 0.5) -> float:
        """E ∫ (ĝ − g)², the sum of `compute_risk_terms`."""
        return sum(self.compute_risk_terms(m, bins, default=default))


@dataclass(frozen=True)
class UnbalancedLaw:
    """A nearly least favourable law for given `m` and `bins` and the default 0, with C = 1.

    Every cell but the last has mass 1/(m + 1), at its lower corner, where g = 1. The last cell has
    the remaining mass, split between the two ends of its diagonal, along which g decreases at the
    maximum Hölder rate. Y is Bernoulli.
    """

    m: int
    bins: int
    beta: float
    dim: int

    def __post_init__(self) -> None:
        if not (0 < self.beta <= 1 and self.dim <= self.bins**2):
            raise ValueError(
                "g is Hölder and within [0, 1] only if 0 < beta ≤ 1 and bins ≥ √dim;"
                f" got beta={self.beta}, bins={self.bins}, dim={self.dim}"
            )
        if self.bins**self.dim > self.m + 1:
            raise ValueError(
                f"bins^dim must be at most m + 1; got bins={self.bins}, dim={self.dim}, m={self.m}"
            )

    @property
    def oscillation(self) -> float:
        """(√d / k)^β, the range of g on the last cell."""
        return float((self.dim**0.5 / self.bins) ** self.beta)

    def evaluate_regression(self, x: Array) -> Array:
        """g(x) = min(1, 1 − oscillation + ‖x − (1, …, 1)‖^β): shape (..., d) to (...)."""
        distance = np.linalg.norm(x - 1, axis=-1)
        return np.asarray(np.minimum(1, 1 - self.oscillation + distance**self.beta))

    def build_atoms(self) -> tuple[Array, Array]:
        """The k^d + 1 points that X can take, and their masses. For small meshes only."""
        points = np.vstack([build_corners(self.bins, self.dim), np.ones(self.dim)])
        masses = np.full(len(points), 1 / (self.m + 1))
        masses[-2:] = (1 - masses[:-2].sum()) / 2
        return points, masses

    def build_cells(self) -> list[Cell]:
        """The cells of mass 1/(m + 1), then the last cell."""
        low_mass_count, mean = self.bins**self.dim - 1, 1 - self.oscillation / 2
        return [
            Cell(1 / (self.m + 1), mean=1, variance=0, multiplicity=low_mass_count),
            Cell(
                1 - low_mass_count / (self.m + 1),
                mean,
                mean * (1 - mean),
                self.oscillation**2 / 4,
                self.oscillation,
            ),
        ]
