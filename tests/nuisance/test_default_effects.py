"""The default models inside the estimators: accuracy, held-out outcomes, size limits and progress."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LinearRegression

from benchmarks.nuisance.designs import PUBLISHED
from minimaxlab.estimators import EffectProjection
from minimaxlab.moments import effect_on_treated, plug_in
from minimaxlab.nuisance import cross_fitting, default_models
from minimaxlab.nuisance.cross_fitting import cross_fit
from minimaxlab.nuisance.default_models import DefaultRegressor
from minimaxlab.nuisance.splits import draw_shuffled_splits
from minimaxlab.validation.tables import FeatureTable

ESTIMATORS = [
    lambda x, y, treated: EffectProjection().fit(x, y, treated=treated).average_,
    effect_on_treated,
    lambda x, y, treated: plug_in(x[~treated], y[~treated], x[treated]),
]


def draw_categories(row_count, rng):
    columns = {name: pd.Categorical(rng.integers(200, size=row_count)) for name in "abc"}
    x = pd.DataFrame(columns).assign(age=rng.normal(size=row_count))
    treated = rng.random(row_count) < 0.5
    return x, x.age + treated + rng.normal(size=row_count), treated


@pytest.mark.parametrize("estimator", ESTIMATORS[:2])
@pytest.mark.parametrize("irrelevant", ["category", "numbers"])
def test_irrelevant_columns_do_not_hide_confounding_interaction(estimator, irrelevant):
    rng, estimates = np.random.default_rng(0), []
    for _ in range(3):
        x = pd.DataFrame(rng.normal(size=(800, 2 if irrelevant == "category" else 50)))
        x = x.add_prefix("x")
        if irrelevant == "category":
            x["state"] = rng.choice([f"s{index}" for index in range(20)], 800)
        treated = rng.random(800) < expit(0.7 * x.x0 * x.x1)
        estimates.append(estimator(x, x.x0 + x.x0 * x.x1 + rng.normal(size=800), treated).value)
    assert abs(np.mean(estimates)) < 0.15  # three standard errors; omitting the product gives 0.54


def test_kang_schafer_error_is_below_one():
    sample = PUBLISHED["Kang and Schafer"].draw_sample(np.random.default_rng(0))
    average = EffectProjection().fit(sample.x, sample.y, treated=sample.treated).average_
    assert abs(average.value) < 3 * average.standard_error < 1


def test_predictions_do_not_depend_on_held_out_outcomes():
    rng = np.random.default_rng(0)
    x, treated = rng.normal(size=(200, 3)), rng.random(200) < 0.5
    y = np.sin(2 * x[:, 0]) + treated + rng.normal(0, 0.3, 200)
    features, splits = (
        FeatureTable(x, np.zeros(3, dtype=int)),
        draw_shuffled_splits(treated, 2, rng),
    )
    model, is_held_out = DefaultRegressor(features.level_counts), np.isin(range(200), splits[0][1])
    before, after = (
        cross_fit(model, features, outcomes, splits, task="regression", treated=treated)
        for outcomes in (y, y + 5 * is_held_out * x[:, 1])
    )
    assert np.array_equal(before[:, is_held_out], after[:, is_held_out])
    assert not np.allclose(before[:, ~is_held_out], after[:, ~is_held_out])


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_too_many_columns_are_rejected_before_any_fit(estimator, monkeypatch):
    monkeypatch.delattr(default_models, "fit_expansion")
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match=r"at most 2,000 columns.*got 2,001"):
        estimator(rng.normal(size=(40, 2001)), rng.normal(size=40), np.arange(40) < 20)


def test_categories_are_not_expanded_for_every_row(monkeypatch):
    monkeypatch.setattr(default_models, "MAX_EXPANSION_ROWS", 500)
    x, y, treated = draw_categories(50_000, np.random.default_rng(0))
    tracemalloc.start()
    average = EffectProjection(cv=2).fit(x, y, treated=treated).average_
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 8 * 50_000 * 600 / 3  # a third of the one-hot matrix
    assert abs(average.value - 1) < 4 * average.standard_error


def test_oversized_one_hot_matrix_is_rejected_for_user_model(monkeypatch):
    monkeypatch.setattr(cross_fitting, "MAX_ONE_HOT_CELLS", 100_000)
    x, y, treated = draw_categories(4000, np.random.default_rng(0))
    with pytest.raises(ValueError, match=r"LinearRegression would get .* by 601 one-hot columns"):
        EffectProjection(outcome_model=LinearRegression()).fit(x, y, treated, propensity=0.5)


@pytest.mark.parametrize(("seconds", "is_shown"), [(0, True), (10, False)])
def test_progress_is_shown_only_for_slow_fits(seconds, is_shown, monkeypatch, capsys):
    monkeypatch.setattr(cross_fitting, "PROGRESS_SECONDS", seconds)
    x = np.linspace(0, 1, 30)
    plug_in(x, x, x)
    assert ("1/5" in capsys.readouterr().err) == is_shown
