"""The two constructions behind Theorem 1, as the review reports them, at s = 1 and p = q = 2.

The review does not give the bump. Ours is K(u) = Π cos²(πu_j) on [−1/2, 1/2]^d.
"""

import math
from dataclasses import dataclass

import numpy as np

from minimaxlab.numerics.arrays import Array
from minimaxlab.numerics.partitions import locate_points
from minimaxlab.numerics.quadrature import build_gauss_rule

CELLS_PER_POINT = 200


@dataclass(frozen=True)
class Spike:
    """Case I: one bump of Sobolev norm `radius` on a cell of volume 1/(200n), and 0 elsewhere.

    The source is uniform. The target is uniform on a cube of volume 1/B, with B the `bound`. The
    cell and the cube are both centred in the unit cube.
    """

    n: int
    dim: int = 1
    bound: float = 1.0
    radius: float = 1.0

    def __post_init__(self) -> None:
        if not (self.n >= 1 and self.dim >= 1 and self.bound >= 1 and self.radius > 0):
            raise ValueError(f"n, dim and bound must be at least 1, and radius > 0; got {self}")

    @property
    def volume(self) -> float:
        return 1 / (CELLS_PER_POINT * self.n)

    @property
    def side(self) -> float:
        return float(self.volume ** (1 / self.dim))

    @property
    def height(self) -> float:
        """The peak at which ``∫ f² + ‖∇f‖² = radius²``."""
        squared_integral = self.volume * (3 / 8) ** self.dim
        return self.radius / math.sqrt(
            squared_integral * (1 + self.dim * 4 * math.pi**2 / 3 / self.side**2)
        )

    def __call__(self, x: Array) -> Array:
        u = (x - 0.5) / self.side
        return np.asarray(self.height * (np.cos(np.pi * u) ** 2 * (abs(u) < 0.5)).prod(axis=-1))

    def compute_ratio(self, x: Array) -> Array:
        """w = p*, which is B on the target's cube."""
        in_support = (abs(x - 0.5) <= self.bound ** (-1 / self.dim) / 2).all(axis=-1)
        return np.asarray(self.bound * in_support, dtype=float)

    @property
    def moment(self) -> float:
        """``E*[f²]``, by quadrature over the part of the cell that the target covers."""
        covered_side = min(self.side, self.bound ** (-1 / self.dim))
        nodes, weights = build_gauss_rule(24)
        axis_integral = (
            covered_side * weights @ np.cos(np.pi * (nodes - 0.5) * covered_side / self.side) ** 4
        )
        return float(self.bound * self.height**2 * axis_integral**self.dim)

    @property
    def reported_moment(self) -> float:
        """B ∫ f², the proof's value, which takes p* = B on the whole cell."""
        return self.bound * self.height**2 * self.volume * (3 / 8) ** self.dim

    @property
    def empty_cell_probability(self) -> float:
        """The probability that none of the n points falls in the cell."""
        return math.exp(self.n * math.log1p(-self.volume))

    @property
    def risk_bound(self) -> float:
        """Every estimator's mean absolute error is at least this, on the spike or on f = 0."""
        return self.empty_cell_probability * self.moment / 2


@dataclass(frozen=True)
class SignedBumpFamily:
    """Case II on the interval: f = √scale · (3 + Σ η_j K_j / cells), where `scale` is B · b̄.

    Source and target are both uniform. `signs` holds one η_j per cell.
    """

    scale: float

    def __post_init__(self) -> None:
        if not self.scale > 0:
            raise ValueError(f"scale must be positive; got {self.scale}")

    def compute_moment(self, signs: Array) -> float:
        """``E*[f²] = ∫ f²``."""
        return self._integrate_squares(signs)[0]

    def compute_norm(self, signs: Array) -> float:
        """The Sobolev norm (∫ f² + f′²)^(1/2)."""
        return math.sqrt(sum(self._integrate_squares(signs)))

    def _integrate_squares(self, signs: Array) -> tuple[float, float]:
        nodes, weights = build_gauss_rule(16, len(signs))
        cell_index, z = locate_points(nodes[:, None], len(signs))
        angle, amplitude = np.pi * z[:, 0], math.sqrt(self.scale)
        values = amplitude * (3 + signs[cell_index] * np.sin(angle) ** 2 / len(signs))
        derivatives = 2 * np.pi * amplitude * np.sin(angle) * np.cos(angle)  # up to their signs
        return float(weights @ values**2), float(weights @ derivatives**2)
