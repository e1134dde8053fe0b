"""The average effect from `EffectProjection` and from DoubleML, on the same samples."""

import os
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from unittest.mock import patch

import joblib
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.nuisance.designs import Design, Sample, load_acic, load_ihdp
from minimaxlab.estimators import EffectProjection, OverlapError
from minimaxlab.moments import effect_on_treated
from minimaxlab.numerics.arrays import Array

TRIAL_COUNT = int(os.environ.get("TRIALS", "100"))
FIRST_SEED = int(os.environ.get("FIRST_SEED", "1000"))  # tuning used seeds below 1000
PEER_CACHE = joblib.Memory(os.environ.get("PEER_CACHE"), verbose=0)
HEADER = ["Design", "Trials", "Refused", "RMSE", "DoubleML", "Ratio", "Covered", "DoubleML"]
HEADER += ["Width", "CPU s"]

Interval = tuple[float, float, float]  # the estimate, then the limits


def fit_default(sample: Sample) -> Interval:
    try:
        average = EffectProjection().fit(sample.x, sample.y, treated=sample.treated).average_
    except OverlapError:
        return np.nan, np.nan, np.nan
    return average.value, average.low, average.high


def fit_default_on_treated(sample: Sample) -> Interval:
    effect = effect_on_treated(sample.x, sample.y, sample.treated)
    return effect.value, effect.low, effect.high


@PEER_CACHE.cache
def fit_doubleml(x: Array, y: Array, treated: Array, score: str) -> Interval:
    try:
        from doubleml import DoubleMLData, DoubleMLIRM
        from lightgbm import LGBMClassifier, LGBMRegressor
    except ImportError:
        raise SystemExit(
            "This benchmark needs peers: run `pip install doubleml lightgbm`."
        ) from None

    common_options = {"verbose": -1, "n_jobs": 1}
    outcome_model = LGBMRegressor(
        n_estimators=100, learning_rate=0.1, num_leaves=8, **common_options
    )
    propensity_model = LGBMClassifier(
        n_estimators=50, learning_rate=0.05, num_leaves=6, **common_options
    )
    np.random.seed(0)  # noqa: NPY002 (DoubleML draws its folds from the global state)
    data = DoubleMLData.from_arrays(x, y, treated)
    with warnings.catch_warnings(action="ignore"):
        model = DoubleMLIRM(data, outcome_model, propensity_model, score=score).fit()
    return model.coef[0], *model.confint().to_numpy()[0]


def measure_errors(
    samples: Iterable[Sample], fit: Callable[[Sample], Interval] = fit_default, score: str = "ATE"
) -> Array:
    """For each sample, our interval and DoubleML's, less the truth; and then our CPU seconds."""
    rows = []
    for sample in samples:
        x = pd.get_dummies(pd.DataFrame(sample.x)).to_numpy(float)
        with threadpool_limits(1):
            start = time.process_time()
            our_result = fit(sample)
            seconds = time.process_time() - start
            peer = fit_doubleml(x, sample.y, sample.treated.astype(int), score)
        rows.append([*np.subtract([*our_result, *peer], sample.average_effect), seconds])
    return np.array(rows)


def summarize_errors(name: str, errors: Array) -> list[str]:
    """A table row, over the samples not refused. Width is relative to what would just cover 95%."""
    is_refused = np.isnan(errors[:, 0])
    error, low, high, peer_error, peer_low, peer_high, seconds = errors[~is_refused].T
    rmse, peer_rmse = np.sqrt(np.mean(error**2)), np.sqrt(np.mean(peer_error**2))
    required_factors = np.abs(error) / np.where(error > 0, error - low, high - error)
    return [
        name,
        f"{len(errors)}",
        f"{is_refused.sum()}",
        f"{rmse:.3f}",
        f"{peer_rmse:.3f}",
        f"{rmse / peer_rmse:.2f}",
        f"{np.mean((low <= 0) & (high >= 0)):.0%}",
        f"{np.mean((peer_low <= 0) & (peer_high >= 0)):.0%}",
        f"{1 / np.quantile(required_factors, 0.95):.2f}",
        f"{seconds.mean():.1f}",
    ]


def compare_simulated(designs: Mapping[str, Design]) -> Iterator[list[str]]:
    yield HEADER
    for index, (name, design) in enumerate(designs.items()):
        seeds = range(FIRST_SEED, FIRST_SEED + TRIAL_COUNT)
        samples = (design.draw_sample(np.random.default_rng([seed, index])) for seed in seeds)
        yield summarize_errors(name, measure_errors(samples))


def compare_acic() -> Iterator[list[str]]:
    yield HEADER
    # Nine instances have a region with no treated observation, and `fit` rejects them.
    with patch("minimaxlab.estimators.effect.check_overlap", lambda p, *_, **__: p < 0):
        errors = measure_errors(load_acic())
    yield summarize_errors("ACIC 2016, overlap check disabled", errors)
    errors = measure_errors(load_acic(on_treated=True), fit_default_on_treated, "ATTE")
    yield summarize_errors("ACIC 2016, `effect_on_treated`", errors)


def compare_ihdp() -> Iterator[list[str]]:
    yield HEADER
    yield summarize_errors("IHDP", measure_errors(load_ihdp()))
