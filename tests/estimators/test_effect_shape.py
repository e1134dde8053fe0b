"""The default fit of the effect's shape, and its band, on scores from the true nuisances."""

import numpy as np
import pandas as pd
import pytest
from causaldata import nhefs_complete
from scipy.special import expit
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression

from minimaxlab.estimators import EffectProjection
from minimaxlab.estimators.doubly_robust.averaging import fit_averaged_projection
from minimaxlab.estimators.doubly_robust.sample import ScoredSample
from minimaxlab.projection.least_squares import fit_projection
from minimaxlab.validation.encoders import ColumnEncoder


def fit_oracle(rng, x, effects, propensity=0.5):
    """The fit along one continuous column, and the mean of its scores."""
    propensity = np.broadcast_to(propensity, len(x))
    treated, noise = rng.random(len(x)) < propensity, rng.normal(size=len(x))
    scores = effects + noise / (propensity - ~treated)
    sample = ScoredSample(x[:, None], (ColumnEncoder("x"),), scores, noise, treated, propensity)
    return fit_averaged_projection(sample), scores.mean()


@pytest.mark.parametrize(
    ("distribution", "compute_effect"),
    [
        ("uniform", lambda x: x / 2),
        ("uniform", lambda x: 0.6 * np.exp(-50 * (x - 0.4) ** 2)),
        ("normal", lambda x: 0.15 * x**2),
        ("lognormal", np.log),
    ],
    ids=["line", "peak", "parabola", "logarithm"],
)
def test_band_covers_effect_and_projection(distribution, compute_effect):
    rng, covered_count = np.random.default_rng(100), 0
    for _ in range(50):
        x = getattr(rng, distribution)(size=800)
        effects, points = compute_effect(x), x[:, None]
        fit, _ = fit_oracle(rng, x, effects)
        _, low, high = fit.compute_band(points, 0.95)
        truths = [effects, fit_projection(fit.fit.basis, points, effects)(points)]
        covered_count += np.all((low <= truths) & (truths <= high))
        assert np.median(high - low) < 1.6
    assert covered_count >= 45


@pytest.mark.parametrize("log_odds_slope", [0, 1.5])
def test_constant_effect_is_fitted_almost_as_well_as_by_the_average(log_odds_slope):
    rng, squared_errors = np.random.default_rng(100), []
    for _ in range(120):
        x = rng.normal(size=500)
        fit, average = fit_oracle(rng, x, 0, expit(log_odds_slope * x))
        squared_errors.append([np.mean(fit.fit(x[:, None]) ** 2), average**2])
    fit_rmse, average_rmse = np.sqrt(np.mean(squared_errors, axis=0))
    assert fit_rmse < 1.1 * average_rmse


def test_band_does_not_trust_extrapolation_where_an_arm_is_absent():
    rng = np.random.default_rng(0)
    x, noise, propensity = rng.random(2000), rng.normal(size=2000), np.full(2000, 0.02)
    treated = (rng.random(2000) < propensity) & (
        x > 0.15
    )  # as happens by chance in 0.2% of samples
    scores = noise / (propensity - ~treated)
    sample = ScoredSample(x[:, None], (ColumnEncoder("x"),), scores, noise, treated, propensity)
    _, low, high = fit_averaged_projection(sample).compute_band(np.array([[0.1]]), 0.95)
    # No narrower than a pointwise interval from the 6 treated rows that were expected there.
    assert high[0] - low[0] > 2 * 1.96 / np.sqrt(6)


def test_nhefs_curve_is_stable_across_seeds():
    data = nhefs_complete.load_pandas().data
    x, curves = data[["age", "wt71", "smokeyrs", "sex"]], []
    for seed in range(8):
        effect = EffectProjection(["age"], outcome_model=LinearRegression(), random_state=seed)
        effect.fit(x, data.wt82_71, treated=data.qsmk, propensity=data.qsmk.mean())
        curves.append(effect.predict(x) - effect.average_.value)
    assert np.ptp(curves, axis=0).max() < 0.25 * effect.average_.standard_error


def test_band_widens_to_cover_a_line_beyond_the_data():
    rng = np.random.default_rng(0)
    x = rng.random(2000)
    fit, _ = fit_oracle(rng, x, 5 * x)
    estimate, low, high = fit.compute_band(np.array([[1.0], [2.0]]), 0.95)
    assert estimate[0] == estimate[1] < 6
    assert low[1] < estimate[1] < 10 < high[1]


def test_four_columns_recover_an_interaction_and_preserve_the_average():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.random((3000, 3)), columns=["a", "b", "c"]).assign(
        site=rng.choice(["u", "v"], 3000)
    )
    treated, effects = rng.random(3000) < 0.5, 3 * x.a * (x.site == "v") + np.sin(3 * x.b)
    y = (treated - 0.5) * effects + rng.normal(0, 0.5, 3000)
    effect = EffectProjection(list(x), outcome_model=LinearRegression()).fit(x, y, treated, 0.5)
    band = effect.band(x)
    assert np.sqrt(np.mean((band.estimate - effects) ** 2)) < 0.15 * effects.std()
    assert np.all((band.low <= effects) & (effects <= band.high))
    assert band.estimate.mean() == pytest.approx(effect.average_.value)


@pytest.mark.parametrize("slope", [0, 2])
def test_noiseless_effect_is_recovered(slope):
    x, treated = np.linspace(0, 1, 200)[:, None], np.arange(200) % 2
    effects = 1 + slope * x[:, 0]
    model = LinearRegression() if slope else DummyRegressor()
    effect = EffectProjection([0], outcome_model=model).fit(x, treated * effects, treated, 0.5)
    assert effect.predict(x) == pytest.approx(effects, abs=1e-3)
    assert np.isfinite(effect.band(x).low).all()
