"""Misaligned indexes and degenerate samples, against exact binomial limits and aligned copies."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression

from minimaxlab.moments import effect_on_treated, fit_ratio, importance_weighted, plug_in, two_stage
from minimaxlab.moments.shifts import BoxShift

X = pd.Series(np.random.default_rng(0).random(100))
SIMPLE_MODELS = {"learner": LinearRegression(), "classifier": DummyClassifier()}
ESTIMATORS = [
    lambda x, y: plug_in(x, y, X, **SIMPLE_MODELS).value,
    lambda x, y: two_stage(x, y, learner=LinearRegression(), shift=BoxShift(2), power=1).value,
    lambda x, y: importance_weighted(x, y, shift=BoxShift(2), power=1),
]


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_conflicting_pandas_indexes_are_rejected(estimator):
    x = X.sample(frac=1, random_state=0)
    with pytest.raises(ValueError, match=r"another order; pass y\.loc\[x\.index\]"):
        estimator(x, 3 * X)
    assert estimator(x, 3 * x) == estimator(x.to_numpy(), 3 * x.to_numpy())


def test_effect_on_treated_rejects_conflicting_indexes():
    treated = np.arange(100) % 2
    with pytest.raises(ValueError, match=r"another order; pass y\.loc\[x\.index\]"):
        effect_on_treated(X.sort_values(), 3 * X, treated)
    with pytest.raises(ValueError, match="x lacks 1 of the row labels of y"):
        effect_on_treated(X.drop(5), 3 * X.drop(80), treated[1:])
    subset = X.sample(60, random_state=0)  # a default index does not conflict with it
    effect = effect_on_treated(
        subset.reset_index(drop=True), 3 * subset + treated[:60], treated[:60], **SIMPLE_MODELS
    )
    assert effect.value == pytest.approx(1)


def test_effect_on_treated_rejects_permuted_treated_index():
    with pytest.raises(ValueError, match="treated has the rows of y in another order"):
        effect_on_treated(X.to_numpy(), X, X.sort_values() > 0.5)


@pytest.mark.parametrize("outcome", [0, 1])
def test_constant_binary_outcome_gets_exact_binomial_interval(outcome):
    estimate = plug_in(X[:50], np.full(50, outcome), X, threshold=math.inf, **SIMPLE_MODELS)
    exact = stats.binomtest(50 * outcome, 50).proportion_ci()
    assert (estimate.low, estimate.high) == pytest.approx(tuple(exact), abs=1e-9)


def test_standard_error_is_infinite_without_points_in_target_support():
    x = 0.1 + 0.9 * X
    estimate = two_stage(x, x**2, learner=LinearRegression(), shift=BoxShift(1000), power=1)
    assert estimate.standard_error == math.inf


def test_integer_and_float_codes_are_same_categories():
    source, target = pd.Series([1, 2] * 50, dtype="category"), pd.Series([1, 2, 2, 2] * 25)
    ratios = [fit_ratio(source, target.astype(dtype))([1, 2]) for dtype in (int, float)]
    assert ratios[0].tolist() == ratios[1].tolist()
