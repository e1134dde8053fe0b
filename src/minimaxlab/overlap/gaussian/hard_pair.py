"""Two of Dorn's Gaussian laws that differ by a bump, and their minimax error probability."""

import math
from dataclasses import dataclass

import numpy as np

from minimaxlab.numerics.arrays import Array
from minimaxlab.numerics.bumps import evaluate_bump
from minimaxlab.numerics.quadrature import (
    build_composite_rule,
    build_graded_gauss_rule,
    build_tensor_rule,
)
from minimaxlab.overlap.gaussian.dorn import GaussianLaw
from minimaxlab.overlap.propensities import Propensity
from minimaxlab.validation.scalars import check_positive


@dataclass(frozen=True)
class GaussianPair:
    """Unit noise and one propensity. The treated curve is 0, or height × ψ(z/mesh) on [−1, 1]^d."""

    propensity: Propensity
    height: float
    mesh: float

    def __post_init__(self) -> None:
        check_positive(height=self.height)
        if not 0 < self.mesh <= 1:
            raise ValueError(f"mesh must be above 0 and at most 1; got {self.mesh}")

    def compute_perturbation(self, z: Array) -> Array:
        return np.asarray(self.height * evaluate_bump(z / self.mesh).prod(axis=-1))

    @property
    def laws(self) -> tuple[GaussianLaw, GaussianLaw]:
        return GaussianLaw(self.propensity), GaussianLaw(self.propensity, self.compute_perturbation)

    def compute_minimax_error(self, n: float, *, order: int = 48) -> float:
        """The minimax probability that the error at μ(0) exceeds a threshold below `height`/2.

        Given the design, the best test errs with probability Φ(−sqrt(S)/2) under either law, where
        S = Σ A_i perturbation(Z_i)². Craig's formula writes that as the mean of exp(−S/(8 sin²θ))
        over θ in (0, π/2), which factorises over the observations. So the cost is constant in `n`.
        """
        if not 0 <= n < math.inf:
            raise ValueError(f"n must be finite and at least 0; got {n}")
        rule, dim = build_graded_gauss_rule(order), self.propensity.dim
        z, weights = build_tensor_rule(
            build_composite_rule(rule, self.mesh * np.array([-1.0, 0, 1])), dim
        )
        treated_weights = self.propensity((z + 1) / 2) * weights / 2**dim
        sines = np.sin(np.pi / 2 * rule[0])[:, None]
        transform_minus_one = (
            np.expm1(-(self.compute_perturbation(z) ** 2) / (8 * sines**2)) @ treated_weights
        )
        return float(np.exp(n * np.log1p(transform_minus_one)) @ rule[1] / 2)
