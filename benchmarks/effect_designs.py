"""Simulated designs whose effect depends only on the columns `on`. They need no part of minimaxlab."""

import os
import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

TRIALS = int(os.environ.get("TRIALS", "100"))
SEED = int(os.environ.get("SEED", "1"))
TEST_SIZE = 2000

Generator = np.random.Generator
CovariateFunction = Callable[[pd.DataFrame], pd.Series]


def draw_mixed(rng: Generator, sample_size: int) -> pd.DataFrame:
    x = pd.DataFrame(rng.normal(size=(sample_size, 3)), columns=[*"abc"])
    x["age"] = rng.integers(20, 70, sample_size)
    x["pay"] = 30_000 * np.exp(0.4 * x.a + 0.6 * rng.normal(size=sample_size))
    x["sex"] = rng.integers(2, size=sample_size)
    return x


def draw_uniform(rng: Generator, sample_size: int) -> pd.DataFrame:
    return pd.DataFrame(rng.random((sample_size, 6)), columns=[*"abcdef"])


def draw_normal(rng: Generator, sample_size: int) -> pd.DataFrame:
    return pd.DataFrame(rng.normal(size=(sample_size, 6)), columns=[*"abcdef"])


@dataclass(frozen=True)
class Design:
    sample_size: int
    on: list[str]
    propensity: CovariateFunction
    baseline: CovariateFunction  # the mean of the two arms' outcomes
    effect: CovariateFunction
    draw_covariates: Callable[[Generator, int], pd.DataFrame] = draw_mixed
    draw_noise: Callable[[Generator, pd.DataFrame], np.ndarray] = lambda rng, x: rng.normal(
        size=len(x)
    )

    def draw_sample(
        self, rng: Generator, sample_size: int
    ) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
        x = self.draw_covariates(rng, sample_size)
        treated = rng.random(sample_size) < np.asarray(self.propensity(x))
        y = self.baseline(x) + (treated - 0.5) * self.effect(x) + self.draw_noise(rng, x)
        return x, np.asarray(y), treated


def create_generator(name: str, trial: int) -> Generator:
    return np.random.default_rng([SEED, zlib.crc32(name.encode()), trial])


def draw_population(name: str) -> pd.DataFrame:
    """Covariates for the true average and projection. Errors are measured on the first `TEST_SIZE`."""
    return DESIGNS[name].draw_covariates(create_generator(name, 2**31), 50_000)


DESIGNS = {
    "constant": Design(
        500,
        ["age"],
        lambda x: expit(0.6 * x.a - 0.4 * x.b),
        lambda x: x.a + x.c,
        lambda x: 1 + 0 * x.a,
    ),
    "small slope, heteroscedastic t₃ noise": Design(
        1000,
        ["age"],
        lambda x: expit((x.age - 45) / 25 + 0.5 * x.a),
        lambda x: x.a + x.age / 20,
        lambda x: x.age / 100,
        draw_noise=lambda rng, x: rng.standard_t(3, len(x)) * x.age / 70,
    ),
    "sine, nonlinear confounding": Design(
        1000,
        ["age"],
        lambda x: expit(np.sin(2 * x.a) + 0.5 * np.tanh(x.b * x.c)),
        lambda x: np.sin(2 * x.a) + x.b * x.c,
        lambda x: np.sin(x.age / 6),
    ),
    "skewed column, 8% treated": Design(
        2000,
        ["pay"],
        lambda x: expit(-2.6 + 0.5 * x.a + 0.3 * x.b),
        lambda x: np.log(x.pay) + x.b,
        lambda x: np.log(x.pay / 30_000),
        draw_noise=lambda rng, x: rng.exponential(size=len(x)),
    ),
    "line, weak overlap": Design(
        1000, ["b"], lambda x: expit(2 * x.a), lambda x: x.a + x.a**2 / 2, lambda x: 1 + x.b / 2
    ),
    "Nie and Wager A": Design(
        1000,
        ["a", "b"],
        lambda x: np.sin(np.pi * x.a * x.b).clip(0.1, 0.9),
        lambda x: np.sin(np.pi * x.a * x.b) + 2 * (x.c - 0.5) ** 2 + x.d + x.e / 2,
        lambda x: (x.a + x.b) / 2,
        draw_uniform,
    ),
    "Nie and Wager B": Design(
        1000,
        ["a", "b"],
        lambda x: 0.5 + 0 * x.a,
        lambda x: np.maximum(x.a + x.b, x.c).clip(0) + (x.d + x.e).clip(0),
        lambda x: x.a + np.logaddexp(0, x.b),
        draw_normal,
    ),
    "Wager and Athey, heterogeneous": Design(
        1000,
        ["a", "b"],
        lambda x: 0.5 + 0 * x.a,
        lambda x: 0 * x.a,
        lambda x: (1 + expit(20 * (x.a - 1 / 3))) * (1 + expit(20 * (x.b - 1 / 3))),
        draw_uniform,
    ),
    "step, two columns (not smooth)": Design(
        1000,
        ["age", "sex"],
        lambda x: expit(x.sex - 0.5 + 0.5 * x.a),
        lambda x: np.abs(x.a) + x.sex,
        lambda x: 1.0 * x.sex * (x.age > 50),
    ),
}
