"""EffectProjection's intervals with few events, with clusters, and for the effect on the treated."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import binomtest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict
from statsmodels.api import OLS

from minimaxlab.estimators import EffectProjection, OverlapError
from minimaxlab.nuisance.splits import draw_grouped_splits, thin_training_sets

LINEAR_MODELS = {"outcome_model": LinearRegression(), "propensity_model": LogisticRegression()}


@pytest.mark.parametrize("basis_size", [None, 2])
@pytest.mark.parametrize("constant_outcome", [0, 1])
def test_level_with_constant_outcome_gets_binomial_limits(basis_size, constant_outcome):
    rng = np.random.default_rng(0)
    x, treated = pd.DataFrame({"risk": np.repeat(["low", "high"], [120, 480])}), np.arange(600) % 2
    y = np.where(x.risk == "low", constant_outcome, rng.random(600) < 0.3 + 0.4 * treated)
    effect = EffectProjection(["risk"], basis_size=basis_size, outcome_model=LinearRegression())
    band = effect.fit(x, y, treated, 0.5).band(x[:1])
    limit, subgroup = binomtest(0, 60).proportion_ci().high, effect.summary().loc["risk = low"]
    assert [subgroup.low, subgroup.high] == pytest.approx([-limit, limit])
    assert -0.25 < band.low[0] < -limit < limit < band.high[0] < 0.25


@pytest.mark.parametrize(("estimand", "treated_count"), [("all", 30), ("treated", 100)])
def test_interval_covers_with_zero_inflated_costs(estimand, treated_count):
    rng, treated, covered_count = np.random.default_rng(0), np.arange(1000) < treated_count, 0
    effect = EffectProjection(estimand=estimand, outcome_model=DummyRegressor(), cv=2)
    for _ in range(100):
        y = (rng.random(1000) < 0.08) * rng.lognormal(7, 1, 1000)
        average = effect.fit(rng.random((1000, 1)), y, treated, treated.mean()).average_
        covered_count += average.low <= 0 <= average.high
    assert covered_count >= 92


def draw_villages(rng, village_count=30, village_size=20):
    """A placebo that is assigned by village. The first column of X is constant in each village."""
    villages = np.repeat(np.arange(village_count), village_size)
    altitude, shocks = rng.normal(size=(2, village_count))[:, villages]
    x = np.column_stack([altitude, rng.normal(size=len(villages))])
    treated = (rng.permutation(village_count) % 2)[villages]
    return x, x.sum(axis=1) + shocks + rng.normal(size=len(x)), treated, villages


def test_groups_give_village_placebo_its_nominal_size():
    rng, effect, rejections = np.random.default_rng(0), EffectProjection(cv=3, **LINEAR_MODELS), []
    for _ in range(50):
        x, y, treated, villages = draw_villages(rng)
        averages = [effect.fit(x, y, treated, 0.5, groups).average_ for groups in (villages, None)]
        rejections.append([average.low * average.high > 0 for average in averages])
    clustered_count, unclustered_count = np.sum(rejections, axis=0)
    assert clustered_count <= 5 < 20 <= unclustered_count


def test_groups_keep_band_and_heterogeneity_test_valid():
    rng, covered_count, rejection_count = np.random.default_rng(0), 0, 0
    for _ in range(30):
        x, y, treated, villages = draw_villages(rng, 60, 10)
        effect = EffectProjection([0], cv=2, **LINEAR_MODELS).fit(x, y, treated, 0.5, villages)
        band = effect.band(x)
        covered_count += np.all(band.low * band.high <= 0)
        rejection_count += effect.summary().p_value.iloc[-1] < 0.05
    assert covered_count >= 27
    assert rejection_count <= 4


def test_cluster_standard_error_matches_statsmodels():
    x, y, treated, villages = draw_villages(np.random.default_rng(0))
    labels = [f"village {index}" for index in villages]
    effect = EffectProjection(cv=GroupKFold(3), **LINEAR_MODELS).fit(x, y, treated, 0.5, labels)
    expected = OLS(effect.scores_, np.ones(len(y))).fit(
        cov_type="cluster", cov_kwds={"groups": villages}
    )
    assert effect.average_.standard_error == pytest.approx(expected.bse[0])
    with pytest.raises(ValueError, match=r"independent observations.*30 clusters"):
        effect.ball(outcome_range=(-99, 99))


def test_groups_undo_duplicated_rows():
    x, y, treated, _ = draw_villages(np.random.default_rng(0), 600, 1)
    effect, copies = EffectProjection(**LINEAR_MODELS), np.repeat(np.arange(600), 3)
    expected = effect.fit(x, y, treated).average_.standard_error
    with pytest.raises(ValueError, match=r"duplicated rows.*groups=id_column"):
        effect.fit(x[copies], y[copies], treated[copies])
    actual = effect.fit(x[copies], y[copies], treated[copies], groups=copies).average_
    assert actual.standard_error == pytest.approx(expected, rel=0.03)


def test_grouped_splits_keep_clusters_whole_and_thinning_keeps_one_row_each():
    *_, treated, villages = draw_villages(np.random.default_rng(0))
    splits = draw_grouped_splits(treated == 1, villages, 5, seed=0)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(600))
    for train, test in thin_training_sets(splits, treated == 1, villages):
        assert sorted([*villages[train], *set(villages[test])]) == list(range(30))
        assert treated[test].mean() == 0.5


def test_default_propensity_does_not_memorise_villages():
    x, y, treated, villages = draw_villages(np.random.default_rng(0), 40, 50)
    effect = EffectProjection(outcome_model=LinearRegression()).fit(x, y, treated, groups=villages)
    assert np.abs(effect.propensity_ - 0.5).mean() < 0.1


@pytest.fixture(scope="module")
def one_sided_overlap():
    rng = np.random.default_rng(0)
    x = rng.uniform(-8, 1, (20_000, 1))
    treated = rng.random(20_000) < expit(2 * x[:, 0])
    return x, x[:, 0] + treated * (1 + x[:, 0]) + rng.normal(size=20_000), treated


@pytest.mark.parametrize("basis_size", [None, 2])
def test_treated_estimand_needs_overlap_only_among_treated(one_sided_overlap, basis_size):
    x, y, treated = one_sided_overlap
    effect = EffectProjection([0], basis_size=basis_size, **LINEAR_MODELS)
    with pytest.raises(OverlapError, match="estimand='treated'"):
        effect.fit(x, y, treated)
    average = effect.set_params(estimand="treated").fit(x, y, treated).average_
    assert abs(average.value - 1 - x[treated].mean()) < 3 * average.standard_error < 0.25
    assert average.rows == treated.sum() == effect.summary().rows.iloc[1:5].sum()
    assert effect.predict(x[treated]).mean() == pytest.approx(average.value)
    band = effect.band([[-1], [0], [0.5]])
    assert np.all((band.low < [0, 1, 1.5]) & (band.high > [0, 1, 1.5]))
    assert np.all(band.high - band.low < 1)
    assert abs(effect.compute_balance().after.item()) < 0.1 < effect.compute_balance().before.item()
    with pytest.raises(ValueError, match="ball needs estimand='all'"):
        effect.ball(outcome_range=(-99, 99), remainder_bound=0)
    with pytest.raises(OverlapError, match="treated observations in X"):
        effect.fit(x, y, ~treated)


def test_treated_estimand_matches_literal_formula(one_sided_overlap):
    x, y, treated = one_sided_overlap
    splits = list(KFold(3, shuffle=True, random_state=0).split(x))
    average = (
        EffectProjection(estimand="treated", cv=splits, **LINEAR_MODELS).fit(x, y, treated).average_
    )
    probabilities = cross_val_predict(
        LogisticRegression(), x, treated, cv=splits, method="predict_proba"
    )
    residuals = np.empty(len(y))
    for train, test in splits:
        controls = train[~treated[train]]
        residuals[test] = y[test] - LinearRegression().fit(x[controls], y[controls]).predict(
            x[test]
        )
    terms = np.where(treated, 1, -probabilities[:, 1] / probabilities[:, 0]) * residuals
    expected = terms.sum() / treated.sum()
    assert average.value == pytest.approx(expected)
    assert average.standard_error == pytest.approx(
        np.linalg.norm(terms - treated * expected) / treated.sum()
    )
