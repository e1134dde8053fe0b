"""`plug_in`'s folds, weights and interval, against a literal implementation."""

import numpy as np
import pandas as pd
import pytest
from causaldata import nhefs_complete
from scipy import optimize, stats
from sklearn.dummy import DummyRegressor
from sklearn.isotonic import IsotonicRegression

from minimaxlab.moments import effect_on_treated
from minimaxlab.nuisance.default_models import DefaultClassifier, DefaultRegressor

TOLERANCE = 1e-6


def predict_out_of_fold(x, y, treated):
    fold_indices = np.empty(len(y))
    for in_arm in (treated, ~treated):
        fold_indices[in_arm] = np.resize(range(5), in_arm.sum())
    predictions, scores = np.empty((2, len(y)))
    for test_mask in fold_indices == np.arange(5)[:, None]:
        control_mask, level_counts = ~test_mask & ~treated, np.zeros(x.shape[1], dtype=int)
        learner = DefaultRegressor(level_counts).fit(x[control_mask], y[control_mask])
        classifier = DefaultClassifier(level_counts).fit(x[~test_mask], 1 * treated[~test_mask])
        predictions[test_mask] = learner.predict(x[test_mask])
        scores[test_mask] = classifier.predict_proba(x[test_mask])[:, 1]
    return predictions, scores


def estimate_effect_on_treated(y, treated, predictions, scores):
    """The estimate and the limits of its 95% interval."""
    probability = IsotonicRegression().fit_transform(scores, treated).round(12)
    source_mask, n, m = ~treated, np.sum(~treated), np.sum(treated)
    w = n / m * probability / np.maximum(1 - probability, 1e-300)

    def compute_truncated_mass(threshold):
        return (1 - min(threshold, w[source_mask].max()) / w[treated]).clip(0)

    threshold = optimize.brentq(lambda t: t - n * compute_truncated_mass(t).mean(), 0, n)
    truncated_mass = compute_truncated_mass(threshold)
    weights = w[source_mask].clip(max=threshold) / w[source_mask].clip(max=threshold).sum()
    residuals = y - predictions - weights @ (y - predictions)[source_mask]
    by_stratum = pd.Series(residuals).where(source_mask).groupby(probability)
    influence = (residuals - by_stratum.transform("mean").fillna(0).to_numpy())[treated]
    samples = weights * residuals[source_mask], (influence - influence.mean()) / m
    squared_terms = [np.square(terms) / (1 - 1 / len(terms)) for terms in samples]
    variance = sum(s.sum() for s in squared_terms)
    variance_of_variance = sum(
        max(len(s) * np.var(s), 2 * s.sum() ** 2 / (len(s) - 1)) for s in squared_terms
    )
    deviations = predictions[treated] - weights @ y[source_mask]
    extrapolation = np.average(deviations**2, weights=truncated_mass)
    bias_scale = (
        max(y[source_mask].var(), weights @ residuals[source_mask] ** 2, extrapolation) ** 0.5
    )
    critical_value = stats.t.ppf(0.975, 2 * variance**2 / variance_of_variance)
    margin = critical_value * variance**0.5 + truncated_mass.mean() * bias_scale
    return residuals[treated].mean() + np.array([0, -margin, margin])


class FirstColumnClassifier:
    def fit(self, x, y):
        pass

    def predict_proba(self, x):
        return np.hstack([1 - x, x])


@pytest.fixture(scope="module")
def nhefs():
    data = nhefs_complete.load_pandas().data[:720]
    x = data[["age", "wt71", "smokeyrs", "exercise", "sex"]].to_numpy(float)
    return data, x


def test_default_effect_on_treated_matches_reference(nhefs):
    data, x = nhefs
    step = 20 * (x[:, 0] > 40) * (x[:, 1] > 70)
    y, treated = (
        data.wt82_71.to_numpy(float) + data.wt71.to_numpy() + step,
        data.qsmk.to_numpy() == 1,
    )
    effect = effect_on_treated(x, y, treated)
    permutation = np.random.default_rng(0).permutation(len(y))
    x, y, treated = x[permutation], y[permutation], treated[permutation]
    expected = estimate_effect_on_treated(y, treated, *predict_out_of_fold(x, y, treated))
    assert [effect.value, effect.low, effect.high] == pytest.approx(expected, abs=TOLERANCE)


def test_tied_scores_and_sparse_strata_match_reference():
    # One stratum has a single source observation, and one has none.
    scores, treated = np.array([1, 1, 1, 5, 1, 5, 5, 5, 9]) / 10, np.arange(9) > 3
    y, learner = (
        np.array([0, 1, 2, 9, 3, 4, 8, 7, 5]),
        DummyRegressor(strategy="constant", constant=0),
    )
    effect = effect_on_treated(
        scores, y, treated, learner=learner, classifier=FirstColumnClassifier()
    )
    expected = estimate_effect_on_treated(y, treated, 0 * y, scores)
    assert [effect.value, effect.low, effect.high] == pytest.approx(expected, abs=TOLERANCE)
