"""ResponseCurve under heavy tails, skew and heteroscedasticity."""

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from statsmodels.datasets import engel

from minimaxlab.estimators import ResponseCurve

POINTS = np.linspace(0.01, 0.99, 99)


def test_lognormal_outcomes_give_an_unbiased_curve_without_spikes():
    errors, cubic_errors, biases = [], [], []
    for seed in range(20, 40):
        rng = np.random.default_rng(seed)
        x, y = rng.random(1000), rng.lognormal(0, 1.5, 1000)
        predictions = ResponseCurve().fit(x[:, None], y).predict(POINTS)
        errors.append(np.abs(predictions - np.exp(1.125)).max())
        cubic_errors.append(np.abs(np.polyval(np.polyfit(x, y, 3), POINTS) - np.exp(1.125)).max())
        biases.append(predictions.mean() - y.mean())
    assert max(errors) < max(cubic_errors)
    assert abs(np.mean(biases)) < 0.02 * np.exp(1.125)  # the median is a third of the mean


def test_curve_follows_a_mean_that_only_rare_large_outcomes_carry():
    rng = np.random.default_rng(0)
    x = rng.random(10_000)
    y = rng.normal(size=len(x)) + 50 * np.sin(2 * np.pi * x) * (rng.random(len(x)) < 0.02)
    predictions = ResponseCurve().fit(x[:, None], y).predict(POINTS)
    assert predictions == pytest.approx(np.sin(2 * np.pi * POINTS), abs=0.4)


@pytest.mark.parametrize("dim", [1, 2])
def test_outlier_shifts_the_curve_by_about_its_share_of_the_mean(dim):
    rng = np.random.default_rng(0)
    x = rng.random((1000, dim))
    y = np.sin(4 * x[:, 0]) + rng.normal(0, 0.3, 1000)
    expected = ResponseCurve().fit(x, y).predict(x) + 0.1
    y[0] += 100
    assert ResponseCurve().fit(x, y).predict(x) == pytest.approx(expected, abs=0.2)


def test_narrow_peak_keeps_its_height_among_outliers():
    rng = np.random.default_rng(0)
    x = rng.random(1000)
    y = 20 * np.exp(-(((x - 0.5) / 0.04) ** 2)) + 0.3 * rng.standard_t(2, 1000)
    assert ResponseCurve().fit(x[:, None], y).predict([0.3, 0.5]) == pytest.approx([0, 20], abs=1)


def test_engel_curve_is_increasing_with_a_moderate_curvature():
    data = engel.load_pandas().data
    curve = ResponseCurve().fit(data[["income"]], data.foodexp)
    assert np.all(np.diff(curve.predict(np.linspace(400, 4900, 200))) > 0)
    quadratic_curvature = 2 * abs(np.polyfit(data.income, data.foodexp, 2)[0])
    assert 0.5 < curve.curvature_ / quadratic_curvature < 5


def test_band_accepts_and_covers_a_line_with_large_noise_where_treatment_is_rare():
    covered_count = 0
    for seed in range(1000, 1040):
        rng = np.random.default_rng(seed)
        x = rng.random(2000)
        treated, y = rng.random(2000) < x**2, np.where(x < 0.15, 1, 0.1) * rng.normal(size=2000)
        band = ResponseCurve().fit(x[:, None], y, treated=treated).band(POINTS, curvature=0)
        covered_count += np.all((band.low < 0) & (band.high > 0))
    assert covered_count >= 34  # the 0.3% quantile at 95% coverage


def test_noisy_region_does_not_widen_the_lepski_interval_elsewhere():
    rng = np.random.default_rng(0)
    x, errors = rng.random((20_000, 1)) ** (1 / 3), rng.normal(0, 0.1, 20_000)
    curve = ResponseCurve(DummyRegressor(strategy="constant", constant=100))
    homoscedastic, heteroscedastic = (
        curve.fit(x, errors * np.where(x[:, 0] < 0.06, factor, 1)).predict([0.7])
        for factor in (1, 30)
    )
    assert heteroscedastic < 2 * homoscedastic


@pytest.mark.parametrize("dim", [1, 2])
def test_band_accepts_the_fitted_curvature_at_a_discontinuity(dim):
    rng = np.random.default_rng(0)
    x = rng.random((5000, dim))
    curve = ResponseCurve().fit(x, (x[:, 0] > 0.4) + rng.normal(0, 0.01, 5000))
    band = curve.band(x[:5], curvature=curve.curvature_)
    assert np.all(band.low < band.high)


def test_band_and_curve_of_a_binary_outcome_lie_in_the_unit_interval():
    rng = np.random.default_rng(0)
    x = rng.random((300, 1))
    treated = rng.random(300) < 0.7
    y = np.where(treated, rng.random(300) < (3 * x[:, 0] - 1), 7)
    points = np.linspace(-1, 2, 31)
    band = ResponseCurve().fit(x, y, treated).band(points, curvature=30)
    assert (band.low.min(), band.high.max()) == (0, 1)
    curve = ResponseCurve(DummyRegressor(strategy="constant", constant=2)).fit(x, y, treated)
    assert curve.predict(points).max() == 1
