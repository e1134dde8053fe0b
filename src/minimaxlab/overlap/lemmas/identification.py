"""Joint laws with both potential outcomes, on which identification can fail (Lemma 1)."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from minimaxlab.numerics.arrays import Array, Mask
from minimaxlab.overlap.propensities import Propensity
from minimaxlab.overlap.responses import Response


@dataclass(frozen=True)
class CausalLaw:
    """Uniform covariates, an unobserved standard normal S, and treatment ``A = 1{Φ(S) < e(X)}``.

    Y(a) is μ_a(X) plus normal noise of standard deviation `sd`, whose correlation with S is ρ_a.
    `responses` is (μ0, μ1) and `correlations` is (ρ0, ρ1). The propensity is e for any values,
    and treatment is exchangeable only if both correlations are zero. The remaining noise is
    common to Y(0) and Y(1); that choice does not affect the observed law.
    """

    propensity: Propensity
    responses: tuple[Response, Response]
    sd: float
    correlations: tuple[float, float] = (0.0, 0.0)

    def __post_init__(self) -> None:
        self.propensity.check_uniform()
        if not 0 <= self.sd < math.inf:
            raise ValueError(f"sd must be finite and at least 0; got {self.sd}")
        if not all(abs(rho) <= 1 for rho in self.correlations):
            raise ValueError(f"correlations must lie from -1 to 1; got {self.correlations}")

    def draw_sample(self, rng: np.random.Generator, n: int) -> tuple[Array, Mask, Array]:
        """`n` observations (X, A, Y), where Y is the potential outcome of the treatment received."""
        x = rng.random((n, self.propensity.dim))
        confounder, independent_noise = rng.standard_normal((2, n))
        y0, y1 = (
            response(x) + self.sd * (rho * confounder + math.sqrt(1 - rho**2) * independent_noise)
            for response, rho in zip(self.responses, self.correlations, strict=True)
        )
        treated = ndtr(confounder) < self.propensity(x)
        return x, treated, np.where(treated, y1, y0)

    def compute_selection_bias(self, x: Array) -> Array:
        """``E[Y | A = 1, X = x] − μ1(x) = −sd·ρ1·φ(Φ⁻¹(e))/e``, at points where e is positive."""
        e = self.propensity(x)
        if not (e > 0).all():
            raise ValueError(
                f"x must have positive propensity, or the treated mean is undefined;"
                f" got x={x[~(e > 0)][0]}"
            )
        normal_density = np.exp(-(ndtri(e) ** 2) / 2) / math.sqrt(2 * math.pi)
        return np.asarray(-self.sd * self.correlations[1] * normal_density / e)


class Excluded(Propensity):
    """A law in which no unit within `radius` of the cube's centre is treated.

    It violates the tail bound for every γ and every C.
    """

    tail_constant = math.inf

    def __init__(self, base: Propensity, radius: float) -> None:
        base.check_uniform()
        if not 0 < radius < 0.5:
            raise ValueError(f"radius must lie strictly between 0 and 1/2; got {radius}")
        super().__init__(base.dim, base.gamma)
        self.base, self.radius = base, radius

    def __call__(self, x: Array) -> Array:
        return np.where(np.abs(x - 0.5).max(axis=-1) <= self.radius, 0.0, self.base(x))
