"""How often `plug_in`'s 95% interval covers, and what a call costs, with every default.

The designs were fixed before any of them was run, and the defaults were chosen on others.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

from minimaxlab.moments import PlugInEstimate, effect_on_treated, plug_in
from minimaxlab.numerics.arrays import Array

Trial = tuple[Callable[[], PlugInEstimate], float]  # a call, and the true value
Generator = np.random.Generator
REPLICATIONS = 100


def draw_noiseless_sine(rng: Generator) -> Trial:
    x = rng.random(500)
    return partial(plug_in, x, np.sin(2 * np.pi * x), rng.random(2000) ** 0.5), -1 / np.pi


def draw_noisy_square(rng: Generator) -> Trial:
    """E*[(X + XZ)²] = 2 E*[X²], with the noise largest where the target is."""
    x = rng.beta(1, 2, 1000)
    y = x + x * rng.normal(size=1000)
    return partial(plug_in, x, y, rng.beta(2, 2, 1000), power=2), 2 * 0.3


def draw_small_sample(rng: Generator) -> Trial:
    x = rng.normal(size=(60, 2))
    y = x[:, 0] + x[:, 1] ** 2 + rng.standard_t(4, 60)
    return partial(plug_in, x, y, rng.normal(0.4, 1, (40, 2))), 0.4 + 1.16


def draw_wider_target(rng: Generator) -> Trial:
    """The weights have infinite variance."""
    x = rng.normal(size=1000)
    y = abs(x) + rng.normal(0, 0.5, 1000)
    return partial(plug_in, x, y, rng.normal(0, 1.6, 1000)), 1.6 * np.sqrt(2 / np.pi)


def draw_rare_event(rng: Generator) -> Trial:
    x = rng.random((1000, 3))
    y = rng.random(1000) < 0.2 * x[:, 0] * x[:, 1]
    return partial(plug_in, x, y, rng.beta(2, 1, (500, 3))), 0.2 * 4 / 9


def draw_survey(rng: Generator) -> Trial:
    """A frame sorted by income, in currency units, with a category and skewed noise."""
    region_effects = {"north": 0.0, "south": 4000.0, "east": -2000.0, "west": 9000.0}

    def draw_people(
        sample_size: int, log_income: float, probabilities: list[float]
    ) -> pd.DataFrame:
        income = rng.lognormal(log_income, 0.7, sample_size).round(-2)
        region = rng.choice(list(region_effects), sample_size, p=probabilities)
        return pd.DataFrame({"income": income, "region": region}).sort_values("income")

    x, target = draw_people(1000, 10, [0.4, 0.3, 0.2, 0.1]), draw_people(1500, 10.3, [0.25] * 4)
    y = 0.3 * x["income"] * rng.exponential(size=1000) + x["region"].map(region_effects)
    return partial(plug_in, x, y, target), 0.3 * np.exp(10.3 + 0.7**2 / 2) + 2750


def draw_twenty_columns(rng: Generator) -> Trial:
    x, slopes = rng.normal(size=(1000, 20)), 1 / np.arange(1, 21)
    y = x @ slopes + x[:, 0] * x[:, 1] + rng.normal(size=1000)
    return partial(plug_in, x, y, rng.normal(0.2, 1, (1000, 20))), 0.2 * slopes.sum() + 0.04


def draw_kang_schafer(rng: Generator) -> Trial:
    """Both true models are linear in columns that are observed only after a transformation."""
    z = rng.normal(size=(1000, 4))
    a, b, c, d = z.T
    x = [np.exp(a / 2), b / (1 + np.exp(a)) + 10, (a * c / 25 + 0.6) ** 3, (b + d + 20) ** 2]
    treated = rng.random(1000) < expit(z @ [-1, 0.5, -0.25, -0.1])
    y = 210 + z @ [27.4, 13.7, 13.7, 13.7] + rng.normal(size=1000)
    return partial(effect_on_treated, np.column_stack(x), y, treated), 0.0


def draw_heterogeneous_effect(rng: Generator) -> Trial:
    """A tenth are treated, and their first column has mean 2/3."""
    x = rng.random((2000, 4))
    treated = rng.random(2000) < 0.2 * x[:, 0]
    y = 3 * (x[:, 0] > 0.6) + np.cos(4 * x[:, 1]) + 6 * x[:, 0] * treated + rng.normal(size=2000)
    return partial(effect_on_treated, x, y, treated), 4.0


def draw_unsupported_target(rng: Generator) -> Trial:
    """An eleventh of the target lies beyond the source, so the theory does not apply."""
    x = rng.random(1000)
    y = np.exp(2 * x) + rng.normal(0, 0.3, 1000)
    return partial(plug_in, x, y, rng.uniform(0, 1.1, 1000)), np.expm1(2.2) / 2.2


DESIGNS = {
    "no noise, a sine": draw_noiseless_sine,
    "second moment, heteroscedastic noise": draw_noisy_square,
    "n = 60, heavy-tailed noise": draw_small_sample,
    "weights of infinite variance": draw_wider_target,
    "a rare 0/1 outcome": draw_rare_event,
    "a sorted frame, skewed noise": draw_survey,
    "20 columns": draw_twenty_columns,
    "on the treated: Kang and Schafer": draw_kang_schafer,
    "on the treated: a heterogeneous effect": draw_heterogeneous_effect,
    "9% of the target unsupported": draw_unsupported_target,
}


def measure_coverage(replications: int = REPLICATIONS) -> Iterator[list[str]]:
    yield [
        "Design",
        "Covered",
        "Rejected",
        "Half-width / 1.96 RMSE",
        "Truncated mass",
        "ms per call",
    ]
    rng = np.random.default_rng()
    for label, draw_trial in DESIGNS.items():
        estimates, start = [], time.process_time()
        for _ in range(replications):
            call, truth = draw_trial(rng)
            try:
                estimates.append(call())
            except ValueError as error:
                if "overlap fails" not in str(error):
                    raise
        elapsed_seconds = (time.process_time() - start) / replications
        value, low, high, weight_cut = _collect_fields(
            estimates, "value", "low", "high", "weight_cut"
        )
        yield [
            label,
            f"{np.mean((low <= truth) & (truth <= high)):.1%}",
            f"{1 - len(estimates) / replications:.1%}",
            f"{np.mean(high - low) / 2 / 1.96 / np.sqrt(np.mean((value - truth) ** 2)):.2f}",
            f"{weight_cut.mean():.1%}",
            f"{1000 * elapsed_seconds:.0f}",
        ]


def measure_timing() -> Iterator[list[str]]:
    yield ["Size of each sample, with 5 columns", "CPU seconds"]
    rng = np.random.default_rng()
    for sample_size in (10**3, 10**4, 10**5, 10**6):
        x, target = rng.normal(size=(sample_size, 5)), rng.normal(0.2, 1, (sample_size, 5))
        y = np.sin(x[:, 0]) + x[:, 1] * x[:, 2] + rng.normal(size=sample_size)
        start = time.process_time()
        plug_in(x, y, target)
        yield [f"{sample_size:,}", f"{time.process_time() - start:.2g}"]


def _collect_fields(estimates: list[PlugInEstimate], *names: str) -> list[Array]:
    return [np.array([getattr(estimate, name) for estimate in estimates]) for name in names]
