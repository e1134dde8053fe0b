"""Effects of a known smoothness, whose cell averages and approximation errors are exact."""

import math
from dataclasses import dataclass

import numpy as np

from minimaxlab.numerics.arrays import Array
from minimaxlab.numerics.lacunary import LacunarySeries


@dataclass(frozen=True)
class RoughEffect:
    """τ(x) = amplitude · Σ_{k ≥ 0} 2^(−ks) cos(2π 2^k x) on [0, 1], where s is the `smoothness`."""

    smoothness: float
    amplitude: float

    def compute_cell_means(self, bins: int) -> Array:
        """τ's average on each of `bins` equal cells."""
        series = self._truncate_series(bins)
        means = np.zeros(bins)
        for frequency, coefficient in zip(
            series.frequencies, series.coefficients.real, strict=True
        ):
            means += (
                coefficient * np.diff(np.sin(frequency * np.arange(bins + 1) / bins)) / frequency
            )
        return self.amplitude * bins * means

    def compute_squared_bias(self, bins: int) -> float:
        """The squared L² distance from τ to its averages on `bins` equal cells."""
        series = self._truncate_series(bins)
        angle = series.frequencies / (2 * float(bins))
        residual_fraction = np.where(angle < 1e-4, angle**2 / 3, 1 - (np.sin(angle) / angle) ** 2)
        decay_ratio = 4**-self.smoothness
        tail_sum = decay_ratio**series.terms / (1 - decay_ratio)
        return float(
            self.amplitude**2 / 2 * (series.coefficients.real**2 @ residual_fraction + tail_sum)
        )

    def _truncate_series(self, bins: int) -> LacunarySeries:
        """Drop the terms with at least bins/2 periods, which average to zero on every cell."""
        if bins < 1 or bins & (bins - 1):
            raise ValueError(f"bins must be a power of two; got {bins}")
        term_count = max(0, int(bins).bit_length() - 2)
        return LacunarySeries(self.smoothness, term_count, frequency=2 * math.pi, twist=0)
