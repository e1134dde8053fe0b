"""EffectProjection's numbers, against DoubleML, statsmodels and designs with a known effect."""

import numpy as np
import pandas as pd
import pytest
from causaldata import cps_mixtape, nhefs_complete, nsw_mixtape
from scipy import stats
from scipy.special import expit
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.api import OLS

from minimaxlab.estimators import EffectProjection, OverlapError
from minimaxlab.estimators.doubly_robust import ball as ball_module

CONFOUNDERS = ["age", "wt71", "smokeintensity", "smokeyrs", "school", "ht", "sex", "race"]
LOGISTIC = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-10))
LINEAR_MODELS = {"outcome_model": LinearRegression(), "propensity_model": LOGISTIC}
FOLDS = KFold(5, shuffle=True, random_state=7)


@pytest.fixture(scope="module")
def nhefs():
    data = nhefs_complete.load_pandas().data
    effect = EffectProjection(["age"], cv=FOLDS, basis_size=4, **LINEAR_MODELS)
    return data, effect.fit(data[CONFOUNDERS], data.wt82_71, treated=data.qsmk)


def test_nhefs_average_matches_recorded_doubleml_values(nhefs):
    average = nhefs[1].average_
    assert average.value == pytest.approx(3.360696, abs=1e-6)
    assert average.standard_error == pytest.approx(0.536670, abs=1e-6)


def test_scores_match_doubleml(nhefs):
    doubleml = pytest.importorskip(
        "doubleml", reason="DoubleML is the oracle: pip install doubleml"
    )
    data, effect = nhefs
    table = data[[*CONFOUNDERS, "wt82_71", "qsmk"]].astype(float)
    model = doubleml.DoubleMLIRM(
        doubleml.DoubleMLData(table, "wt82_71", "qsmk"),
        *LINEAR_MODELS.values(),
        draw_sample_splitting=False,
    )
    model.set_sample_splitting(list(FOLDS.split(table))).fit()
    assert effect.average_.value == pytest.approx(model.coef[0], abs=1e-6)
    assert effect.average_.standard_error == pytest.approx(model.se[0], abs=1e-6)
    assert effect.scores_ == pytest.approx(model.psi_elements["psi_b"].ravel(), abs=1e-4)


def test_projection_and_band_match_statsmodels_and_scheffe(nhefs):
    data, effect = nhefs
    (knots,) = effect.basis_.knots
    design = np.column_stack([np.interp(data.age, knots, unit) for unit in np.eye(4)])
    oracle = OLS(effect.scores_, design).fit(cov_type="HC0").get_prediction(design)
    band = effect.band(data, confidence_level=0.9)
    assert effect.predict(data) == pytest.approx(oracle.predicted_mean)
    assert band.estimate - band.low == pytest.approx(band.high - band.estimate)
    weights = design * (data.qsmk.to_numpy() / effect.propensity_)[:, None]
    effective_sizes = weights.sum(axis=0) ** 2 / (weights**2).sum(axis=0)
    critical_values = np.sqrt(2 * stats.f.isf(0.1 / 3, 2, effective_sizes - 1))
    assert (band.high - band.estimate) / oracle.se_mean == pytest.approx(design @ critical_values)


def test_band_without_on_equals_average_interval(nhefs):
    data, x = nhefs[0], nhefs[0][CONFOUNDERS]
    effect = EffectProjection(confidence_level=0.8, **LINEAR_MODELS).fit(x, data.wt82_71, data.qsmk)
    average, band = effect.average_, effect.band(x[:1])
    assert [*band.low, *band.high] == pytest.approx([average.low, average.high])
    margin = stats.norm.isf(0.1) * average.standard_error
    assert average.high - average.value == pytest.approx(margin, rel=0.005)


def test_default_models_recover_sine_effect_under_nonlinear_confounding():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (3000, 3))
    treated = rng.random(3000) < expit(x[:, 1] ** 2 - 1.5)
    y = 2 * x[:, 1] ** 2 + treated * np.sin(2 * x[:, 0]) + rng.normal(0, 0.5, 3000)
    effect = EffectProjection([0], confidence_level=0.999).fit(x, y, treated)
    assert effect.average_.low < 0 < effect.average_.high < 0.25
    assert np.sqrt(np.mean((effect.predict(x) - np.sin(2 * x[:, 0])) ** 2)) < 0.15
    assert np.abs(effect.propensity_ - expit(x[:, 1] ** 2 - 1.5)).mean() < 0.05


@pytest.mark.parametrize(
    "misspecified", [{"outcome_model": DummyRegressor()}, {"propensity_model": DummyClassifier()}]
)
def test_one_correct_model_removes_confounding(misspecified):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (20_000, 1))
    treated = rng.random(20_000) < expit(2 * x[:, 0])
    y = 3 * x[:, 0] + treated + rng.normal(size=20_000)
    average = EffectProjection(**LINEAR_MODELS | misspecified).fit(x, y, treated).average_
    assert abs(average.value - 1) < 4 * average.standard_error < 0.2


def test_overlap_error_on_nsw_reports_count_and_alternatives():
    trial, cps = nsw_mixtape.load_pandas().data, cps_mixtape.load_pandas().data
    data = pd.concat([trial[trial.treat == 1], cps], ignore_index=True)
    x = data.drop(columns=["data_id", "treat", "re78"])
    with pytest.raises(OverlapError, match=r"estimand='treated'.*trim=0\.1") as error_info:
        EffectProjection(**LINEAR_MODELS).fit(x, data.re78, data.treat)
    affected_mask = error_info.value.affected
    assert f"{affected_mask.sum():,} of 16,177 observations" in str(error_info.value)
    assert affected_mask.mean() > 0.5 > 0.05 > affected_mask[data.treat == 1].mean()
    trimmed_fit = EffectProjection(trim=0.1, **LINEAR_MODELS).fit(x, data.re78, data.treat)
    assert f"the {trimmed_fit.average_.rows:,} observations" in str(error_info.value)
    with pytest.raises(OverlapError, match="effect on the untreated"):
        EffectProjection(**LINEAR_MODELS).fit(x, data.re78, 1 - data.treat)


def test_overlap_check_rejects_untreated_region_and_accepts_rare_treatment():
    rng = np.random.default_rng(0)
    x, y, uniforms = rng.random((20_000, 1)), rng.normal(size=20_000), rng.random(20_000)
    with pytest.raises(OverlapError) as error_info:
        EffectProjection(**LINEAR_MODELS).fit(x, y, (uniforms < 0.5) & (x[:, 0] > 0.1))
    assert error_info.value.affected.mean() == pytest.approx(0.1, abs=0.01)
    rare_treatment_fit = EffectProjection(**LINEAR_MODELS).fit(x, y, uniforms < 0.005).average_
    assert rare_treatment_fit.standard_error == pytest.approx(0.1, rel=0.3)


def test_trim_averages_over_retained_observations():
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 9, (10_000, 1))
    treated = rng.random(10_000) < expit(2 * x[:, 0])
    y = treated * x[:, 0] + rng.normal(size=10_000)
    effect = EffectProjection(trim=0.1, **LINEAR_MODELS).fit(x, y, treated)
    assert abs(effect.average_.value) < 0.3  # over the whole sample it is 3
    assert effect.average_.rows == pytest.approx(10_000 * np.log(9) / 12, rel=0.15)
    assert np.isfinite(effect.scores_).sum() == effect.average_.rows


def draw_trial(sample_size, propensity_varies=False):
    rng = np.random.default_rng(0)
    x = rng.random((sample_size, 1))
    propensity = 0.3 + 0.4 * x[:, 0] if propensity_varies else 0.4
    treated = rng.random(sample_size) < propensity
    return x, rng.random(sample_size) < 0.2 + 0.6 * treated * x[:, 0], treated, propensity


@pytest.mark.parametrize("propensity_varies", [False, True])
def test_ball_covers_linear_effect_and_is_wider_than_band(propensity_varies):
    x, *arguments = draw_trial(30_000, propensity_varies)
    effect = EffectProjection([0], outcome_model=LogisticRegression(), basis_size=2).fit(
        x, *arguments
    )
    ball, band = effect.ball(outcome_range=(0, 1)), effect.band(x)
    exact_band = ball.band(x)
    assert np.all((exact_band.low < 0.6 * x[:, 0]) & (0.6 * x[:, 0] < exact_band.high))
    assert 1.5 < np.median((exact_band.high - exact_band.low) / (band.high - band.low)) < 4
    assert (ball.rows, ball.basis_size) == (20_000, 2)
    biased_ball = effect.ball(outcome_range=(0, 1), remainder_bound=0.1)
    assert biased_ball.radius > ball.radius + 0.1


def test_ball_settings_are_independent_of_test_set(monkeypatch):
    calls, original = [], ball_module.build_bernstein_ball
    monkeypatch.setattr(
        ball_module,
        "build_bernstein_ball",
        lambda *args, **kwargs: calls.append((args, kwargs)) or original(*args, **kwargs),
    )
    x, y, treated, _ = draw_trial(3000)

    def capture_ball_arguments():
        effect = EffectProjection([0], **LINEAR_MODELS).fit(x, y, treated)
        effect.ball(outcome_range=(0, 1), remainder_bound=0)
        (basis, points, scores), options = calls[-1]
        return basis.knots[0], points[:, 0], scores, options

    knots, points, scores, options = capture_ball_arguments()
    changed_mask = np.isin(x[:, 0], points[1000:])
    x[changed_mask], y[changed_mask], treated[changed_mask] = (
        x[changed_mask] / 2,
        True,
        ~treated[changed_mask],
    )
    new_knots, _, new_scores, new_options = capture_ball_arguments()
    assert np.array_equal(knots, new_knots)
    assert np.array_equal(scores[:1000], new_scores[:1000])
    assert np.array_equal(options["metric"], new_options["metric"])
    assert options["score_bound"] == new_options["score_bound"] == 100


def test_ball_reports_missing_assumptions():
    x, y, treated, propensity = draw_trial(300)
    fitted_propensity_effect = EffectProjection([0], **LINEAR_MODELS).fit(x, y, treated)
    known_propensity_effect = EffectProjection([0], basis_size=16, **LINEAR_MODELS).fit(
        x, y, treated, propensity
    )
    for effect, options, expected_message in [
        (fitted_propensity_effect, {}, "outcome_range.*propensity=.*remainder_bound"),
        (fitted_propensity_effect, {"outcome_range": (0, 1)}, "needs either the true propensity"),
        (fitted_propensity_effect, {"outcome_range": (0, 1), "remainder_bound": -1}, "at least 0"),
        (known_propensity_effect, {}, r"outcome_range=\(low, high\)\. Got outcome_range=None"),
        (known_propensity_effect, {"outcome_range": (0, 0.5)}, "y, which ranges from 0 to 1"),
        (known_propensity_effect, {"outcome_range": 1}, r"must be \(low, high\)"),
        (known_propensity_effect, {"outcome_range": (0, 1)}, "too few for an exact ball"),
    ]:
        with pytest.raises(ValueError, match=expected_message):
            effect.ball(**options)
