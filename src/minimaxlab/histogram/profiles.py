"""Functions on [0, 1] of known smoothness, with mean 0 and values in [−1/2, 1/2]."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.polynomial import polyval

from minimaxlab.numerics.arrays import Array
from minimaxlab.numerics.lacunary import LacunarySeries

# 1 − sin(z)/z, as a series in z²
_SINC_DEFICIT = [0, *(-((-1) ** n) / math.factorial(2 * n + 1) for n in range(1, 12))]


class Ramp:
    """f(x) = x − 1/2, for which β = 1 and C = 1."""

    beta = 1.0
    holder_constant = 1.0

    def __call__(self, x: Array) -> Array:
        return x - 0.5

    def compute_squared_bias(self, bins: int) -> float:
        """∫ (f − its cell means)² = 1 / (12 k²)."""
        return 1 / (12 * bins**2)


@dataclass(frozen=True)
class Weierstrass:
    """f(x) = A Σ_{j ≥ 0} 2^(−jβ) cos(2π 2^j x), with A = (1 − 2^(−β)) / 2 and 0 < β < 1.

    It is β-Hölder, and no smoother on any interval.
    """

    beta: float

    def __post_init__(self) -> None:
        if not 0 < self.beta < 1:
            raise ValueError(f"beta must lie strictly between 0 and 1; got {self.beta}")

    @property
    def amplitude(self) -> float:
        return (1 - 2**-self.beta) / 2

    @property
    def holder_constant(self) -> float:
        """A valid C, not minimal: term j changes by at most 2 min(1, π 2^j t) over a step t."""
        low_frequency_sum, high_frequency_sum = (
            1 / (1 - 2 ** (self.beta - 1)),
            1 / (1 - 2**-self.beta),
        )
        return float(
            2 * self.amplitude * math.pi**self.beta * (low_frequency_sum + high_frequency_sum)
        )

    def __call__(self, x: Array) -> Array:
        """The first 21 terms. The remainder has a fraction 4^(−21β) of the variance."""
        return self.amplitude * LacunarySeries(self.beta, frequency=2 * math.pi, twist=0)(x)

    def compute_squared_bias(self, bins: int) -> float:
        """∫ (f − its cell means)², for the infinite series and k = 2^J bins.

        The cell means retain a fraction sinc²(2^j / k) of the variance of term j if j ≤ J − 2, and none
        of any later term.
        """
        if bins < 1 or bins & (bins - 1):
            raise ValueError(f"bins must be a power of two; got {bins}")
        resolved_count = max(int(bins).bit_length() - 2, 0)
        j = np.arange(resolved_count)
        sinc_complement = polyval((math.pi * 2.0**j / float(bins)) ** 2, _SINC_DEFICIT)
        # This is 1 − sinc², which a subtraction would round to 0.
        residual_fraction = sinc_complement * (2 - sinc_complement)
        decay_ratio = 4**-self.beta
        return float(
            self.amplitude**2
            / 2
            * (
                np.sum(decay_ratio**j * residual_fraction)
                + decay_ratio**resolved_count / (1 - decay_ratio)
            )
        )
