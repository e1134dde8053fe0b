"""Published designs for the average effect: simulated ones, and two with real covariates."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from minimaxlab.numerics.arrays import Array, Mask

Generator = np.random.Generator
# The covariates, the propensity, the mean of the two arms' outcomes, and the effect.
Population = tuple[Array | pd.DataFrame, Array | float, Array | float, Array | float]


@dataclass(frozen=True)
class Sample:
    x: Array | pd.DataFrame
    y: Array
    treated: Mask
    average_effect: float


@dataclass(frozen=True)
class Design:
    draw_population: Callable[[Generator, int], Population]
    sample_size: int = 1000
    draw_noise: Callable[[Generator, int], Array] = Generator.standard_normal
    is_binary: bool = False  # the means are then probabilities

    @cached_property
    def average_effect(self) -> float:
        rng = np.random.default_rng(0)
        return float(np.mean([np.mean(self.draw_population(rng, 10_000)[3]) for _ in range(50)]))

    def draw_sample(self, rng: Generator) -> Sample:
        n = self.sample_size
        x, propensity, baseline, effect = self.draw_population(rng, n)
        treated = rng.random(n) < propensity
        mean = baseline + (treated - 0.5) * effect
        y = 1.0 * (rng.random(n) < mean) if self.is_binary else mean + self.draw_noise(rng, n)
        return Sample(x, y, treated, self.average_effect)


def draw_kang_schafer(rng: Generator, n: int) -> Population:
    """Both models are linear in z, which is observed only through a nonlinear transformation."""
    z = rng.normal(size=(n, 4))
    a, b, c, d = z.T
    x = [np.exp(a / 2), b / (1 + np.exp(a)) + 10, (a * c / 25 + 0.6) ** 3, (b + d + 20) ** 2]
    baseline = 210 + z @ [27.4, 13.7, 13.7, 13.7]
    return np.column_stack(x), expit(z @ [-1, 0.5, -0.25, -0.1]), baseline, 0.0


def draw_nie_wager_a(rng: Generator, n: int) -> Population:
    x = rng.random((n, 6))
    a, b, c, d, e, _ = x.T
    wave = np.sin(np.pi * a * b)
    return x, wave.clip(0.1, 0.9), wave + 2 * (c - 0.5) ** 2 + d + e / 2, (a + b) / 2


def draw_nie_wager_b(rng: Generator, n: int) -> Population:
    x = rng.normal(size=(n, 6))
    a, b, c, d, e, _ = x.T
    return x, 0.5, np.maximum(a + b, c).clip(0) + (d + e).clip(0), a + np.logaddexp(0, b)


def draw_nie_wager_c(rng: Generator, n: int) -> Population:
    x = rng.normal(size=(n, 6))
    a, b, c, *_ = x.T
    return x, expit(-b - c), 2 * np.logaddexp(0, a + b + c), 1.0


def draw_nie_wager_d(rng: Generator, n: int) -> Population:
    x = rng.normal(size=(n, 6))
    a, b, c, d, e, _ = x.T
    first, second = (a + b + c).clip(0), (d + e).clip(0)
    return x, 1 / (1 + np.exp(-a) + np.exp(-b)), (first + second) / 2, first - second


def draw_wager_athey_confounded(rng: Generator, n: int) -> Population:
    x = rng.random((n, 10))
    return x, (1 + 20 * x[:, 0] * (1 - x[:, 0]) ** 3) / 4, 2 * x[:, 0] - 1, 0.0


def draw_wager_athey_heterogeneous(rng: Generator, n: int) -> Population:
    x = rng.random((n, 6))
    return x, 0.5, 0.0, np.prod(1 + expit(20 * (x[:, :2] - 1 / 3)), axis=1)


PUBLISHED = {
    "Kang and Schafer": Design(draw_kang_schafer),
    "Nie and Wager A": Design(draw_nie_wager_a),
    "Nie and Wager B": Design(draw_nie_wager_b),
    "Nie and Wager C": Design(draw_nie_wager_c),
    "Nie and Wager D": Design(draw_nie_wager_d),
    "Wager and Athey, confounded": Design(draw_wager_athey_confounded),
    "Wager and Athey, heterogeneous": Design(draw_wager_athey_heterogeneous),
}


def load_acic(*, on_treated: bool = False) -> Iterator[Sample]:
    """The ten instances of ACIC 2016 that causallib ships. The estimand averages over their rows."""
    if not (package := find_spec("causallib")):
        raise SystemExit("This benchmark needs ACIC 2016: run `pip install causallib`.")
    directory = Path(package.origin).parent / "datasets/data/acic_challenge_2016"
    x = pd.read_csv(directory / "x.csv")
    for instance in range(1, 11):
        treated, y0, y1, mu0, mu1 = pd.read_csv(directory / f"zymu_{instance}.csv").to_numpy().T
        effect = np.average(mu1 - mu0, weights=treated if on_treated else None)
        yield Sample(x, np.where(treated, y1, y0), treated == 1, effect)


def load_ihdp() -> Iterator[Sample]:
    """The ten replications in datasets/IHDP/csv of github.com/AMLab-Amsterdam/CEVAE."""
    if not (directory := os.environ.get("IHDP_DIRECTORY")):
        raise SystemExit("Set IHDP_DIRECTORY to the directory that holds ihdp_npci_1.csv.")
    for replication in range(1, 11):
        table = np.loadtxt(Path(directory) / f"ihdp_npci_{replication}.csv", delimiter=",")
        treated, y, _, mu0, mu1 = table[:, :5].T
        yield Sample(table[:, 5:], y, treated == 1, np.mean(mu1 - mu0))
