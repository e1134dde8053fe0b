"""Held-out DGPs whose noise is heavy-tailed, skewed or heteroscedastic, with one covariate."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from minimaxlab.numerics.arrays import Array, Mask

RESPONSES: dict[str, Callable[[Array], Array]] = {
    "constant": lambda x: np.full_like(x, 2),
    "logistic": lambda x: 1 + 2 / (1 + np.exp(6 - 10 * x)),
    "decay": lambda x: 1 + 3 * np.exp(-3 * x),
    "peak": lambda x: 1 + 2 / (1 + ((x - 0.7) / 0.1) ** 2),
}
# Each draws outcomes of the given mean.
OUTCOME_SAMPLERS: dict[str, Callable[[np.random.Generator, Array, Array], Array]] = {
    "t(2.5)": lambda rng, x, mean: mean + 0.5 * rng.standard_t(2.5, len(x)),
    "Pareto": lambda rng, x, mean: mean * 1.5 * rng.pareto(2.5, len(x)),
    "gamma": lambda rng, x, mean: rng.gamma(0.25, 4 * mean),
    "left skew": lambda rng, x, mean: mean + 1 - rng.weibull(0.5, len(x)) / 2,
    "variance peak": lambda rng, x, mean: rng.laplace(mean, 0.2 + 2 / (1 + (10 * x - 3) ** 2)),
}


@dataclass(frozen=True)
class ThirdSuiteDGP:
    """X is uniform, and the propensity is x."""

    response: str
    noise: str

    def evaluate_response(self, x: Array) -> Array:
        return RESPONSES[self.response](x)

    def draw_sample(self, rng: np.random.Generator, n: int) -> tuple[Array, Mask, Array]:
        x = rng.random(n)
        y = OUTCOME_SAMPLERS[self.noise](rng, x, self.evaluate_response(x))
        return x[:, None], rng.random(n) < x, y


THIRD_SUITE_DGPS = [
    ThirdSuiteDGP(response, noise) for response in RESPONSES for noise in OUTCOME_SAMPLERS
]
