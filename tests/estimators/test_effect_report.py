"""EffectProjection's summary, diagnostics, score and seeding."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats
from scipy.special import expit
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from statsmodels.stats.oneway import anova_oneway

from minimaxlab.estimators import EffectProjection
from minimaxlab.moments import plug_in

LINEAR_MODELS = {"outcome_model": LinearRegression(), "propensity_model": LogisticRegression()}


def draw_sample(seed, sample_size=2000):
    """The effect is `dose`, which also confounds. It does not vary with `site`."""
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(
        {"dose": rng.normal(size=sample_size), "site": rng.choice([*"abc"], sample_size)}
    )
    treated = rng.random(sample_size) < expit(0.7 * x.dose + (x.site == "b") - 0.3)
    return x, x.dose + treated * x.dose + rng.normal(size=sample_size), treated


X, Y, TREATED = draw_sample(0)


@pytest.fixture(scope="module")
def fitted():
    return EffectProjection(["dose", "site"], **LINEAR_MODELS).fit(X, Y, TREATED)


def test_summary_matches_subgroup_means_and_welch_test(fitted):
    summary, average, scores = fitted.summary(), fitted.average_, pd.Series(fitted.scores_)
    assert summary.loc["average"].drop("p_value").to_list() == pytest.approx(
        [average.value, average.standard_error, average.low, average.high, 2000]
    )
    for subgroups, table in [(pd.qcut(X.dose, 4), summary[1:5]), (X.site, summary[6:9])]:
        score_groups = scores.groupby(subgroups)
        assert table.estimate.to_numpy() == pytest.approx(score_groups.mean())
        assert table.standard_error.to_numpy() == pytest.approx(score_groups.sem(), rel=0.002)
    assert list(summary.index[6:]) == ["site = a", "site = b", "site = c", "heterogeneity in site"]
    expected = anova_oneway(scores, X.site).pvalue
    assert summary.p_value["heterogeneity in site"] == pytest.approx(expected, abs=0.005)
    assert summary.p_value["heterogeneity in dose"] < 1e-20
    expected = 2 * stats.norm.sf(abs(average.value / average.standard_error))
    assert summary.p_value["average"] == pytest.approx(expected, abs=0.002)


def test_summary_omits_subgroup_that_lacks_an_arm():
    treated = TREATED & (X.dose > X.dose.quantile(0.25))
    effect = EffectProjection(["dose"], **LINEAR_MODELS).fit(X, Y, treated, treated.mean())
    assert effect.summary().estimate.isna().to_list() == [False, True, False, False, False, True]
    assert effect.summary().rows.iloc[-1] == 1500


def test_summary_omits_level_without_treated_rows():
    effect = EffectProjection(["site"], estimand="treated", basis_size=1, **LINEAR_MODELS)
    summary = effect.fit(X, Y, TREATED & (X.site != "c")).summary()
    assert summary.estimate[1:4].isna().to_list() == [False, False, True]
    assert summary.rows["site = c"] == 0 < summary.p_value["heterogeneity in site"]


def test_balance_matches_weighted_differences(fitted):
    weights = 1 / np.where(TREATED, fitted.propensity_, 1 - fitted.propensity_)
    balance = fitted.compute_balance()
    assert list(balance.index) == ["dose", "site = a", "site = b", "site = c"]
    for label, column in [("dose", X.dose), ("site = b", X.site == "b")]:
        scale = np.sqrt((np.var(column[TREATED]) + np.var(column[~TREATED])) / 2)
        for name, values in [("before", np.ones(2000)), ("after", weights)]:
            means = [np.average(column[arm], weights=values[arm]) for arm in (TREATED, ~TREATED)]
            assert balance.loc[label, name] == pytest.approx((means[0] - means[1]) / scale)
    assert balance.after.abs().max() < 0.1 < balance.before.abs().min()


def test_model_fit_is_held_out(fitted):
    table = fitted.evaluate_models()
    assert table.auc["propensity"] == pytest.approx(roc_auc_score(TREATED, fitted.propensity_))
    assert table.r_squared["propensity"] == pytest.approx(r2_score(TREATED, fitted.propensity_))
    assert table.rmse[:2].to_numpy() == pytest.approx([1, 1], abs=0.06)
    assert table.r_squared["treated outcome"] > table.r_squared["untreated outcome"] + 0.2
    overfitted_effect = EffectProjection(outcome_model=RandomForestRegressor(1, bootstrap=False))
    assert overfitted_effect.fit(X, Y, TREATED).evaluate_models().rmse[:2].min() > 1.2


def test_influential_row_is_the_outlier_and_change_is_leave_one_out():
    effect = EffectProjection(trim=0.2, **LINEAR_MODELS)
    position = int(X.dose.abs().argmin())
    table = effect.fit(X, Y + 50 * (X.index == position), TREATED).find_influential_rows(3)
    assert (table.index[0], len(table)) == (position, 3)
    expected = np.nanmean(np.delete(effect.scores_, position)) - effect.average_.value
    assert table.change[position] == pytest.approx(expected)
    with pytest.raises(ValueError, match="count must be at most 100; got 101"):
        effect.find_influential_rows(101)


def test_overlap_plot_counts_each_arm(fitted):
    ax = fitted.plot_overlap(ax=Figure().subplots())
    for patch, arm in zip(ax.patches[::2], (~TREATED, TREATED), strict=True):
        counts, edges, _ = patch.get_data()
        assert np.array_equal(counts, np.histogram(fitted.propensity_[arm], edges)[0])


@pytest.mark.parametrize("estimand", ["all", "treated"])
def test_score_estimates_explained_variance_of_effect(estimand):
    x, y, treated = draw_sample(1, 20_000)
    effect = EffectProjection(["dose"], estimand=estimand, **LINEAR_MODELS).fit(X, Y, TREATED)
    effects = x.dose[treated] if estimand == "treated" else x.dose
    expected = effects.var() - np.mean((effect.predict(effects) - effects) ** 2)
    assert effect.score(x, y, treated=treated) == pytest.approx(expected, abs=0.1)


def test_grid_search_selects_true_modifier():
    with config_context(enable_metadata_routing=True):
        effect = EffectProjection(**LINEAR_MODELS).set_fit_request(treated=True)
        search = GridSearchCV(
            effect.set_score_request(treated=True), {"on": [None, ["dose"], ["site"]]}, cv=2
        )
        assert search.fit(X, Y, treated=TREATED).best_params_ == {"on": ["dose"]}


def test_seed_reaches_unseeded_models_and_splitters():
    forest = make_pipeline(StandardScaler(), RandomForestRegressor(2, max_depth=3))
    calibrated_model = CalibratedClassifierCV(LogisticRegression(), cv=KFold(2, shuffle=True))
    effect = EffectProjection(
        outcome_model=forest, propensity_model=calibrated_model, cv=KFold(2, shuffle=True)
    )
    first, second, third = (
        effect.set_params(random_state=seed).fit(X, Y, TREATED).average_.value for seed in (3, 3, 4)
    )
    assert first == second != third
    assert (
        forest[-1].random_state
        is calibrated_model.cv.random_state
        is effect.cv.random_state
        is None
    )
    x = X[["dose"]][:200]
    assert len({plug_in(x, Y[:200], x, learner=forest).value for _ in range(2)}) == 1


def test_seed_does_not_override_a_seeded_model():
    splits = list(KFold(2, shuffle=True, random_state=0).split(X))
    settings = {"outcome_model": RandomForestRegressor(2, random_state=5), "cv": splits}
    effects = [EffectProjection(random_state=seed, **settings) for seed in (1, 2)]
    assert (
        len({effect.fit(X, Y, TREATED, TREATED.mean()).average_.value for effect in effects}) == 1
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("model", [None, make_pipeline(StandardScaler(), LinearRegression())])
def test_pandas_transform_output_changes_nothing(model):
    effect, arguments = EffectProjection(["dose"], outcome_model=model, cv=2), draw_sample(0, 300)
    expected = effect.fit(*arguments).predict(X)
    with config_context(transform_output="pandas"):
        assert effect.fit(*arguments).predict(X) == pytest.approx(expected)


def test_tags_describe_input_and_seeding():
    tags = get_tags(EffectProjection())
    assert (tags.input_tags.categorical, tags.target_tags.required) == (True, True)
    assert (tags.input_tags.allow_nan, tags.non_deterministic) == (False, False)
    assert get_tags(EffectProjection(random_state=None)).non_deterministic
