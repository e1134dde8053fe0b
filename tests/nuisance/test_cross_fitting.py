"""The cross-fitting loop, against scikit-learn's `cross_val_predict` and closed forms."""

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_predict

from minimaxlab.nuisance.cross_fitting import cross_fit
from minimaxlab.nuisance.splits import draw_shuffled_splits
from minimaxlab.validation.tables import FeatureTable

RNG = np.random.default_rng(0)
FEATURES, Y = FeatureTable(RNG.random((60, 2)), np.zeros(2, dtype=int)), RNG.random(60)
LABELS = np.arange(60) < 21
SPLITS = draw_shuffled_splits(LABELS, 3, RNG)


def test_predictions_match_cross_val_predict():
    regressor, classifier = LinearRegression(), LogisticRegression()
    means = cross_val_predict(regressor, FEATURES.matrix, Y, cv=SPLITS)
    assert cross_fit(regressor, FEATURES, Y, SPLITS, task="regression") == pytest.approx(means)
    expected = cross_val_predict(
        classifier, FEATURES.matrix, LABELS, cv=SPLITS, method="predict_proba"
    )
    actual = cross_fit(classifier, FEATURES, LABELS, SPLITS, task="classification")
    assert actual == pytest.approx(expected[:, 1])


def test_train_mask_restricts_only_training_and_untested_rows_are_nan():
    train, test = SPLITS[0]
    actual = cross_fit(
        DummyRegressor(), FEATURES, Y, SPLITS[:1], task="regression", train_mask=LABELS
    )
    assert actual[test] == pytest.approx(Y[train][LABELS[train]].mean())
    assert np.isnan(actual[train]).all()


def test_shuffled_splits_divide_each_class_equally():
    assert [np.bincount(LABELS[test]).tolist() for _, test in SPLITS] == [[13, 7]] * 3
