"""`EffectProjection`: its speed beside DoubleML's, its error, and how often its intervals cover."""

import time
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.effect_designs import DESIGNS, TEST_SIZE, TRIALS, create_generator, draw_population
from minimaxlab.estimators import EffectProjection, OverlapError
from minimaxlab.numerics.arrays import Array
from minimaxlab.projection.knots import KnotBasis


def measure_coverage() -> Iterator[list[str]]:
    """With the default models and at 95%. Fits that raise `OverlapError` are not counted."""
    yield [
        "Design",
        "Sample size",
        "Fits",
        "RMSE",
        "Over the constant's",
        "Band's half-width",
        "Covers: average",
        "Effect",
        "Projection",
    ]
    for name, design in DESIGNS.items():
        population = draw_population(name)
        trials = (measure_trial(name, trial, population) for trial in range(TRIALS))
        results = [result for result in trials if result is not None]
        squared_error, constant_squared_error, half_width, *rates = np.mean(results, axis=0)
        yield [
            name,
            f"{design.sample_size:,}",
            str(len(results)),
            f"{np.sqrt(squared_error):.3f}",
            f"{np.sqrt(squared_error / constant_squared_error):.2f}",
            f"{half_width:.2f}",
            *(f"{rate:.0%}" for rate in rates),
        ]


def measure_trial(name: str, trial: int, population: pd.DataFrame) -> list[float] | None:
    """The curve's and the constant's mean squared errors, the half-width, and coverage indicators."""
    design = DESIGNS[name]
    x, y, treated = design.draw_sample(create_generator(name, trial), design.sample_size)
    try:
        fit = EffectProjection(design.on).fit(x, y, treated=treated)
    except OverlapError:
        return None
    effects, points = np.asarray(design.effect(population)), population[design.on]
    band, average = fit.band(points[:TEST_SIZE]), fit.average_
    truths = (
        effects[:TEST_SIZE],
        project_effects(fit.basis_, points.to_numpy(), effects)[:TEST_SIZE],
    )
    return [
        np.mean((band.estimate - truths[0]) ** 2),
        np.mean((average.value - truths[0]) ** 2),
        np.median(band.high - band.low) / 2,
        average.low <= effects.mean() <= average.high,
        *(np.all((band.low <= truth) & (truth <= band.high)) for truth in truths),
    ]


def project_effects(basis: KnotBasis, points: Array, effects: Array) -> Array:
    """The least-squares projection at `points`, which need not identify every coefficient."""
    design = basis.build_design(points)
    return design @ np.linalg.lstsq((design.T @ design).toarray(), effects @ design)[0]


def draw_villages(rng: np.random.Generator) -> dict[str, Array]:
    """A placebo in 15 of 30 villages of unequal size. One column is constant in each village."""
    villages = np.repeat(np.arange(30), rng.integers(5, 40, 30))
    altitude, shocks = rng.normal(size=(2, 30))[:, villages]
    x = np.column_stack([altitude, rng.normal(size=len(villages))])
    y = x.sum(axis=1) + shocks + rng.normal(size=len(x))
    return {"X": x, "y": y, "treated": rng.permutation(30)[villages] % 2, "groups": villages}


def draw_small_arm(
    rng: np.random.Generator, outcomes: Array, treated_count: int
) -> dict[str, Array]:
    treated = np.arange(len(outcomes)) < treated_count
    return {"X": rng.normal(size=(len(outcomes), 2)), "y": outcomes, "treated": treated}


def draw_costs(rng: np.random.Generator) -> Array:
    return (rng.random(600) < 0.08) * rng.lognormal(7, 1, 600)


PLACEBOS = {
    "30 villages, with `groups`": draw_villages,
    "5% events, 30 treated of 600": lambda rng: draw_small_arm(rng, rng.random(600) < 0.05, 30),
    "costs 92% zeros, 30 treated of 600": lambda rng: draw_small_arm(rng, draw_costs(rng), 30),
    "costs 92% zeros, 100 treated of 600": lambda rng: draw_small_arm(rng, draw_costs(rng), 100),
    "lognormal costs, 30 treated of 600": lambda rng: draw_small_arm(
        rng, rng.lognormal(7, 1, 600), 30
    ),
}


def measure_placebos() -> Iterator[list[str]]:
    """How often the 95% interval contains 0, with the default models. The estimands alternate."""
    yield ["Design", "Fits", "Covers"]
    for name in PLACEBOS:
        trials = (measure_placebo_trial(name, trial) for trial in range(TRIALS))
        coverage_results = [result for result in trials if result is not None]
        yield [name, str(len(coverage_results)), f"{np.mean(coverage_results):.0%}"]


def measure_placebo_trial(name: str, trial: int) -> bool | None:
    estimator = EffectProjection(estimand="treated" if trial % 2 else "all")
    try:
        average = estimator.fit(**PLACEBOS[name](create_generator(name, trial))).average_
    except OverlapError:
        return None
    return average.low <= 0 <= average.high


def measure_speed() -> Iterator[list[str]]:
    """CPU seconds on one thread, the best of three. Only ours also fits a projection."""
    try:
        from doubleml import DoubleMLData, DoubleMLIRM
    except ImportError:
        raise SystemExit("This benchmark needs DoubleML: run `pip install doubleml`.") from None

    yield ["Sample size", "Ours, s", "DoubleML's fit, s", "Speed-up", "Difference in the average"]
    linear = LinearRegression()
    logistic = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-10))
    for sample_size in (1000, 10**6):
        rng = create_generator("speed", 0)
        x, y, treated = DESIGNS["constant"].draw_sample(rng, sample_size)
        x["d"], x["race"] = rng.normal(size=sample_size), rng.integers(2, size=sample_size)
        folds = list(KFold(5, shuffle=True, random_state=7).split(x))
        estimator = EffectProjection(
            ["age"], outcome_model=linear, propensity_model=logistic, cv=folds
        )
        data = DoubleMLData(x.assign(y=y, treated=1 * treated), "y", "treated")
        baseline = DoubleMLIRM(data, linear, logistic, draw_sample_splitting=False)
        baseline.set_sample_splitting(folds)
        our_seconds, baseline_seconds = (
            measure_cpu_seconds(estimator.fit, x, y, treated),
            measure_cpu_seconds(baseline.fit),
        )
        difference = abs(estimator.average_.value - baseline.coef[0])
        yield [
            f"{sample_size:,}",
            f"{our_seconds:.3g}",
            f"{baseline_seconds:.3g}",
            f"{baseline_seconds / our_seconds:.1f}",
            f"{difference:.0e}",
        ]


def measure_cpu_seconds(task: Callable[..., object], *arguments: object) -> float:
    times = []
    with threadpool_limits(1):
        for _ in range(3):
            start = time.process_time()
            task(*arguments)
            times.append(time.process_time() - start)
    return min(times)
