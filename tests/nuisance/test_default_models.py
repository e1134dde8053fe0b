"""The default models, judged by their error against a known function on new rows."""

import numpy as np
import pytest
from scipy.special import expit

from minimaxlab.nuisance import default_models
from minimaxlab.nuisance.default_models import DefaultClassifier, DefaultRegressor


def compute_test_error(x, means, rng, level_counts=None, noise=1.0):
    """The mean squared error on the second half of the rows, after fitting to the first."""
    half = len(x) // 2
    level_counts = (
        np.zeros(x.shape[1], dtype=int) if level_counts is None else np.array(level_counts)
    )
    model = DefaultRegressor(level_counts).fit(x[:half], means[:half] + rng.normal(0, noise, half))
    return np.mean((model.predict(x[half:]) - means[half:]) ** 2)


@pytest.mark.parametrize("column_count", [2, 16, 200])
@pytest.mark.parametrize("row_count", [200, 800])
def test_regressor_finds_interaction_without_main_effects(row_count, column_count):
    # With 200 rows and 200 columns, about one sample in ten is missed.
    rng = np.random.default_rng(0)
    samples = rng.normal(size=(5, 2 * row_count, column_count))
    errors = [compute_test_error(x, x[:, 0] * x[:, -1], rng) for x in samples]
    assert np.median(errors) < 40 / row_count


@pytest.mark.parametrize(
    "compute_means",
    [
        lambda a, b, c: a * b * c,
        lambda a, b, c: (a**2 - 1) * b,
        lambda a, b, c: 1.5 * np.sin(2 * a + 2 * b),
    ],
)
def test_regressor_finds_interaction_orthogonal_to_pairwise_products(compute_means):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1600, 30))
    assert compute_test_error(x, compute_means(*x.T[:3]), rng) < 0.25


def test_regressor_locates_thresholds_of_step_interaction():
    rng = np.random.default_rng(0)
    x = rng.random((2000, 20))
    assert compute_test_error(x, 5.0 * (x[:, 0] > 0.61) * (x[:, 1] > 0.27), rng) < 0.1


def test_regressor_fits_three_way_step_interaction():
    rng = np.random.default_rng(0)
    x = rng.random((4000, 3))
    assert compute_test_error(x, 1.0 * (x > 0.3).all(axis=1), rng, noise=0) < 0.01


def test_regressor_fits_smooth_surface_with_little_noise():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (1600, 10))
    assert compute_test_error(x, np.sin(2 * x[:, 0] + x[:, 1]) + x[:, 1], rng, noise=0.05) < 0.003


def test_regressor_pools_many_weak_slopes():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1600, 50))
    assert compute_test_error(x, x.sum(axis=1) / 12, rng) < 0.12


def test_regressor_fits_category_with_many_levels():
    rng = np.random.default_rng(0)
    codes, effects = rng.integers(100, size=4000), rng.normal(size=100)
    assert compute_test_error(1.0 * codes[:, None], effects[codes], rng, [100]) < 0.1


def test_regressor_does_not_fit_heavy_tailed_noise():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(1600, 20)), rng.lognormal(0, 1.5, 800)
    predictions = DefaultRegressor(np.zeros(20, dtype=int)).fit(x[:800], y).predict(x[800:])
    assert predictions.var() < 0.03 * y.var()


def test_regressor_shares_baseline_between_arms():
    rng = np.random.default_rng(0)
    x, treated = rng.normal(size=(600, 3)), np.arange(600) % 40 == 0
    baseline = 3 * np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2]
    y = baseline + 2 * treated + rng.normal(0, 0.5, 600)
    model = DefaultRegressor(np.zeros(3, dtype=int)).fit(x, y, treated)
    assert np.mean((model.predict(x, True) - baseline - 2) ** 2) < 0.2


def test_trees_learn_from_rows_beyond_expansion_limit(monkeypatch):
    monkeypatch.setattr(default_models, "MAX_EXPANSION_ROWS", 20)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(12_000, 2))
    assert compute_test_error(x, np.sin(4 * x[:, 0]), rng, noise=0.3) < 0.03


def test_binary_outcome_predictions_stay_in_unit_interval():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 1))
    model = DefaultRegressor(np.array([0])).fit(x, 1.0 * (rng.random(300) < expit(2 * x[:, 0])))
    np.testing.assert_allclose(model.predict(np.array([[-50.0], [50.0]])), [0, 1], atol=0.3)
    assert 0 <= model.predict(10 * x).min() <= model.predict(10 * x).max() <= 1


@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_predictions_do_not_depend_on_units(scale):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 2))
    y = np.sin(2 * x[:, 0]) + x[:, 1] + rng.normal(0, 0.3, 200)
    expected = DefaultRegressor(np.array([0, 0])).fit(x, y).predict(x)
    actual = DefaultRegressor(np.array([0, 0])).fit(x * scale, y * scale).predict(x * scale)
    np.testing.assert_allclose(actual / scale, expected, atol=1e-6)


@pytest.mark.parametrize("row_count", [2, 3, 10, 100])
def test_degenerate_columns_give_finite_predictions(row_count):
    values = np.arange(row_count, dtype=float)
    x = np.column_stack([values, values, np.full(row_count, 0.1), values == 0, np.zeros(row_count)])
    level_counts, labels = np.array([0, 0, 0, 0, 3]), (values >= row_count / 2).astype(int)
    new_rows = np.array([[1e9, -1e9, 5, 1, 2]])
    assert np.isfinite(DefaultRegressor(level_counts).fit(x, values).predict(new_rows)).all()
    assert np.isfinite(DefaultClassifier(level_counts).fit(x, labels).predict_proba(new_rows)).all()


def test_classifier_finds_interaction_among_irrelevant_columns():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 60))
    expected = expit(x[:, 0] * x[:, 1])
    model = DefaultClassifier(np.zeros(60, dtype=int)).fit(
        x[:1000], rng.binomial(1, expected[:1000])
    )
    assert np.mean((model.predict_proba(x[1000:])[:, 1] - expected[1000:]) ** 2) < 0.005


def test_classifier_corrects_for_sampling_by_label(monkeypatch):
    monkeypatch.setattr(default_models, "MAX_EXPANSION_ROWS", 1000)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(20_000, 1))
    labels = rng.binomial(1, expit(x[:, 0] - 4))
    probabilities = DefaultClassifier(np.array([0])).fit(x, labels).predict_proba(x)[:, 1]
    assert probabilities.mean() == pytest.approx(labels.mean(), rel=0.1)
