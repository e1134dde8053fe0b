"""Data-generating processes (DGPs) on [0, 1] whose propensity vanishes at one point."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from minimaxlab.numerics.arrays import Array, Mask

NOISE_SD = 0.5
RESPONSES: dict[str, Callable[[Array, float], Array]] = {
    "exponential": lambda x, zero: 0.3 * np.exp(x),
    "sine": lambda x, zero: 0.5 * np.sin(2 * np.pi * x),
    "cusp": lambda x, zero: np.abs(x - zero) ** 1.5,
    "kink": lambda x, zero: np.abs(x - zero - 0.1),
    "bump": lambda x, zero: 0.3 * x + 0.5 * np.exp(-(((x - zero - 0.08) / 0.04) ** 2)),
    "step": lambda x, zero: 0.4 * np.tanh(25 * (x - 0.75)),
}


@dataclass(frozen=True)
class BenchmarkDGP:
    """X is uniform, and the propensity rises from 0 at `zero` to 1 as the distance to `power`."""

    response: str
    zero: float
    power: int

    def evaluate_response(self, x: Array) -> Array:
        return RESPONSES[self.response](x, self.zero)

    def draw_sample(self, rng: np.random.Generator, n: int) -> tuple[Array, Mask, Array]:
        """The covariate, with shape (n, 1), the treatment and the outcome."""
        x, treated, _ = _draw_design(rng, n, self.zero, self.power)
        return x[:, None], treated, self.evaluate_response(x) + NOISE_SD * rng.standard_normal(n)


BENCHMARK_DGPS = [
    BenchmarkDGP(response, zero, power)
    for response in RESPONSES
    for zero in (0.5, 0)
    for power in (1, 2)
]


@dataclass(frozen=True)
class LeastFavorableDGP:
    """A hard case for a band: the response attains `curvature` where the propensity vanishes.

    If `width` is None the response is a parabola. Otherwise it is a bump of parabolic arcs, supported
    within `width` of `zero`. Skewed noise is exponential, and its standard deviation is four times as
    large at `zero` as at the farthest point.
    """

    curvature: float
    width: float | None
    zero: float
    power: int
    skewed: bool

    def evaluate_response(self, x: Array) -> Array:
        distance = np.abs(x - self.zero)
        if self.width is None:
            return np.asarray(-self.curvature * distance**2 / 2)
        outer, inner = (np.maximum(radius - distance, 0) for radius in (self.width, self.width / 2))
        return np.asarray(self.curvature * (outer**2 / 2 - inner**2))

    def draw_sample(self, rng: np.random.Generator, n: int) -> tuple[Array, Mask, Array]:
        """The covariate, with shape (n, 1), the treatment and the outcome."""
        x, treated, distance = _draw_design(rng, n, self.zero, self.power)
        if self.skewed:
            errors = (rng.standard_exponential(n) - 1) * (2 - 1.5 * distance)
        else:
            errors = rng.standard_normal(n)
        return x[:, None], treated, self.evaluate_response(x) + NOISE_SD * errors


def _draw_design(
    rng: np.random.Generator, n: int, zero: float, power: int
) -> tuple[Array, Mask, Array]:
    """The covariate, the treatment, and the distance to `zero`, scaled to [0, 1]."""
    x = rng.random(n)
    distance = np.abs(x - zero) / (1 - zero)
    return x, rng.random(n) < distance**power, distance
