"""The submodel of Proposition 3: one bump of unknown sign in each of K cells of [0, 1]."""

import math
from dataclasses import dataclass

import numpy as np

from minimaxlab.numerics.arrays import Array
from minimaxlab.numerics.bumps import evaluate_bump
from minimaxlab.numerics.divergences import compute_bernoulli_kl
from minimaxlab.numerics.partitions import locate_points
from minimaxlab.numerics.quadrature import build_gauss_rule
from minimaxlab.projection.bases import Projection
from minimaxlab.projection.laws import FiniteLaw

HALF_WIDTH = 0.45  # so that each bump is supported strictly inside its cell


def evaluate_cell_bump(u: Array) -> Array:
    """k(u) on [0, 1], with maximum 1."""
    return evaluate_bump((u - 0.5) / HALF_WIDTH)


@dataclass(frozen=True)
class SignedBumps:
    """τ(x) = a sqrt(K/n) ω_j k(Kx − j) in cell j, with X uniform, e = 1/2, m0 = 0 and Y = ±1."""

    cell_count: int
    n: int
    amplitude: float

    def __post_init__(self) -> None:
        if self.cell_count < 1 or self.n < 1:
            raise ValueError(
                f"cell_count and n must be at least 1; got {self.cell_count} and {self.n}"
            )
        if not 0 < self.height <= 0.5:
            raise ValueError(
                f"amplitude·sqrt(cell_count/n) must lie in (0, 1/2]; got {self.height:.3g}"
            )

    @property
    def height(self) -> float:
        return self.amplitude * math.sqrt(self.cell_count / self.n)

    def evaluate_effect(self, x: Array, signs: Array) -> Array:
        """τ(x), elementwise in x."""
        cell, u = locate_points(x[..., None], self.cell_count)
        return self.height * signs[cell] * evaluate_cell_bump(u[..., 0])

    def compute_coefficients(self, signs: Array) -> Array:
        """β = E[b τ] for the basis b_j = sqrt(K) 1{cell j}, by quadrature."""
        x, weights = build_gauss_rule(128, self.cell_count)
        cell_terms = (self.evaluate_effect(x, signs) * weights).reshape(self.cell_count, -1)
        return np.asarray(math.sqrt(self.cell_count) * cell_terms.sum(axis=1))

    def compute_kl(self) -> float:
        """KL of the sample from the law with τ = 0; the same for every sign vector."""
        u, weights = build_gauss_rule(128)
        perturbation = self.height * evaluate_cell_bump(u) / 2
        treated_count = self.n / 2
        return float(
            treated_count * (compute_bernoulli_kl(0.5 + perturbation, -perturbation) @ weights)
        )

    def compute_flip_kl(self) -> float:
        """KL of the sample between two sign vectors that differ in one cell."""
        u, weights = build_gauss_rule(128)
        effect = self.height * evaluate_cell_bump(u)
        return float(
            self.n
            / (2 * self.cell_count)
            * (compute_bernoulli_kl((1 + effect) / 2, -effect) @ weights)
        )

    def build_cell_projection(self, signs: Array) -> Projection:
        """The law of (cell, W, Y), which determines the ball, with the indicator basis."""
        scale = math.sqrt(self.cell_count)
        mass = np.full(self.cell_count, 1 / self.cell_count)
        law = FiniteLaw(mass, propensity=0.5, treated_mean=scale * self.compute_coefficients(signs))
        return Projection(law, scale * np.eye(self.cell_count))

    def draw_log_ratios(self, rng: np.random.Generator, size: int) -> Array:
        """Σ Y artanh τ(X) over each cell's treated units when all signs are plus: (size, K)."""
        counts = rng.multinomial(self.n, [0.5 / self.cell_count] * self.cell_count + [0.5], size)[
            :, :-1
        ]
        cell_indices = np.repeat(np.arange(counts.size), counts.ravel())
        effect = self.height * evaluate_cell_bump(rng.random(len(cell_indices)))
        y = np.where(rng.random(len(cell_indices)) < (1 + effect) / 2, 1.0, -1.0)
        sums = np.bincount(cell_indices, y * np.arctanh(effect), counts.size)
        return np.asarray(sums.reshape(counts.shape), dtype=float)
