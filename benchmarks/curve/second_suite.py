"""Held-out DGPs: other responses, two covariates, non-normal noise and tied covariates."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from minimaxlab.numerics.arrays import Array, Mask

CURVES: dict[str, Callable[..., Array]] = {
    "saturating": lambda x: x / (x + 0.1),
    "seasons": lambda x: 0.3 * np.sin(7 * np.pi * x) + 0.5 * x,
    "chirp": lambda x: np.sqrt(x * (1 - x)) * np.sin(2.6 * np.pi / (x + 0.3)),
    "two tents": lambda x: np.interp(x, [0.2, 0.3, 0.45, 0.6, 0.8, 0.85], [0, 0.7, 0, 0, -0.5, 0]),
    "quartic": lambda x: 12 * (x - 0.1) * (x - 0.4) * (x - 0.7) * (x - 1),
}
SURFACES: dict[str, Callable[..., Array]] = {
    "interaction": lambda x, z: np.sin(3 * x * z) - x**2,
    "additive": lambda x, z: 0.4 * np.cos(5 * x) + np.log(z + 0.3) / 2,
    "ripple": lambda x, z: 0.4 * np.sin(8 * x + 4 * z),
    "cone": lambda x, z: 1.5 * np.hypot(x - 0.6, z - 0.3),
}
CONDITIONS = ("heteroscedastic", "heavy tails", "ties")


@dataclass(frozen=True)
class SecondSuiteDGP:
    """X is uniform, and the propensity is the mean of its coordinates, to the power 1.5."""

    response: str
    condition: str

    @property
    def dim(self) -> int:
        return 1 if self.response in CURVES else 2

    def evaluate_response(self, x: Array) -> Array:
        return (CURVES | SURFACES)[self.response](*x.reshape(len(x), -1).T)

    def draw_sample(self, rng: np.random.Generator, n: int) -> tuple[Array, Mask, Array]:
        x = rng.random((n, self.dim))
        errors = rng.standard_normal(n)
        if self.condition == "ties":
            level_count = 50 if self.dim == 1 else 12
            x = np.round(level_count * x) / level_count
        elif self.condition == "heavy tails":
            errors = rng.standard_t(3, n) / np.sqrt(3)
        else:
            errors *= 0.3 + 1.7 * np.sin(np.pi * x[:, 0]) ** 2
        return x, rng.random(n) < x.mean(axis=1) ** 1.5, self.evaluate_response(x) + 0.4 * errors


SECOND_SUITE_DGPS = [
    SecondSuiteDGP(response, condition)
    for response in CURVES | SURFACES
    for condition in CONDITIONS
]
