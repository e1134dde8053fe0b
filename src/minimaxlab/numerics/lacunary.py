"""Lacunary cosine series: test functions that are equally rough everywhere."""

from dataclasses import dataclass

import numpy as np

from minimaxlab.numerics.arrays import Array


@dataclass(frozen=True)
class LacunarySeries:
    """W(x) = Σ_{k < terms} 2^(−ks) cos(frequency · 2^k x + twist · k).

    The infinite series has Hölder–Zygmund smoothness exactly s, the `smoothness`.
    """

    smoothness: float
    terms: int = 21
    frequency: float = np.pi
    twist: float = 1.0

    @property
    def frequencies(self) -> Array:
        return self.frequency * 2.0 ** np.arange(self.terms)

    @property
    def coefficients(self) -> np.typing.NDArray[np.complex128]:
        """c_k with W(x) = Re Σ c_k exp(i ω_k x)."""
        k = np.arange(self.terms)
        return np.asarray(2.0 ** (-k * self.smoothness) * np.exp(1j * self.twist * k))

    def __call__(self, x: Array) -> Array:
        partial_sum = np.zeros(x.shape, dtype=complex)
        for k, coefficient in enumerate(self.coefficients):
            # Squaring is far cheaper than a cosine, but doubles the error: restart periodically.
            if k % 21 == 0:
                complex_exponential = np.exp(1j * self.frequency * 2.0**k * x)
            partial_sum += coefficient * complex_exponential
            complex_exponential *= complex_exponential
        return partial_sum.real
