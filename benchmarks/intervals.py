"""How often the evidence package's 99.9% intervals really miss the truth."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from minimaxlab import evidence as ev

Trial = Callable[[np.random.Generator, int], ev.Estimate]
SIZES = (20, 100, 1000, 10_000)
TRIAL_DIVISORS = (1, 1, 1, 5)  # the longest runs get a fifth of the trials
LOGNORMAL_MEAN = math.exp(0.5)


def estimate_maximum_of_ties(rng: np.random.Generator, n: int) -> ev.Estimate:
    return ev.largest(ev.mean(sample) for sample in rng.normal(size=(100, n)))


def estimate_ratio(rng: np.random.Generator, n: int) -> ev.Estimate:
    return ev.ratio(*(ev.mean(sample) for sample in rng.exponential(size=(2, n))))


def estimate_slope(rng: np.random.Generator, n: int) -> ev.Estimate:
    return ev.slope([1, 2, 4, 8], [ev.mean(sample) for sample in rng.exponential(size=(4, n))])


def estimate_antithetic_difference(rng: np.random.Generator, n: int) -> ev.Estimate:
    uniform = rng.random(n)
    return ev.difference(ev.mean(uniform), ev.mean(1 - uniform))


def estimate_james_stein_risk(rng: np.random.Generator, n: int) -> ev.Estimate:
    """At p = 3 and θ = 0 the risk is 2, and the loss has infinite variance."""
    squared_norm = rng.chisquare(3, n)
    return ev.mean((squared_norm - 1) ** 2 / squared_norm)


# A name, one trial, the truth, and how many trials.
CASES: list[tuple[str, Trial, float, int]] = [
    ("mean, normal", lambda rng, n: ev.mean(rng.normal(size=n)), 0, 40_000),
    ("mean, exponential", lambda rng, n: ev.mean(rng.exponential(size=n)), 1, 40_000),
    ("mean, lognormal", lambda rng, n: ev.mean(rng.lognormal(size=n)), LOGNORMAL_MEAN, 40_000),
    (
        "mean, 0.1 + 100 × Bernoulli(0.001)",
        lambda rng, n: ev.mean(0.1 + 100.0 * (rng.random(n) < 0.001)),
        0.2,
        10_000,
    ),
    ("mean, Pareto with index 3", lambda rng, n: ev.mean(rng.pareto(3, size=n)), 0.5, 40_000),
    ("root mean square, normal", lambda rng, n: ev.root_mean_square(rng.normal(size=n)), 1, 20_000),
    ("median, lognormal", lambda rng, n: ev.quantile(rng.lognormal(size=n), 0.5), 1, 10_000),
    ("ratio of exponential means", estimate_ratio, 1, 10_000),
    ("slope of four exponential means", estimate_slope, 0, 10_000),
    ("difference of antithetic means", estimate_antithetic_difference, 0, 10_000),
    ("mean, James–Stein loss", estimate_james_stein_risk, 2, 5000),
    ("largest of 100 tied normal means", estimate_maximum_of_ties, 0, 2000),
]


def compute_miscoverage(
    trial: Trial, truth: float, n: int, trials: int, rng: np.random.Generator
) -> float:
    estimates = (trial(rng, n) for _ in range(trials))
    return sum(not estimate.low <= truth <= estimate.high for estimate in estimates) / trials


def measure_intervals() -> Iterator[list[str]]:
    rng = np.random.default_rng()
    yield ["Misses, of 0.1% allowed", "Trials", *(f"{n:,} replications" for n in SIZES)]
    for name, trial, truth, trials in CASES:
        rates = (
            f"{compute_miscoverage(trial, truth, n, trials // divisor, rng):.2%}"
            for n, divisor in zip(SIZES, TRIAL_DIVISORS, strict=True)
        )
        yield [name, f"{trials:,}", *rates]
