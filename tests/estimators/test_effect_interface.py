"""EffectProjection's input formats, errors, plots and scikit-learn compatibility."""

import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pytest
from matplotlib.figure import Figure
from scipy.special import expit
from scipy.stats import binomtest
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from minimaxlab.estimators import EffectProjection

SAMPLE_SIZE = 900
RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "age": RNG.integers(20, 70, SAMPLE_SIZE),
        "pay": RNG.lognormal(10, 0.5, SAMPLE_SIZE),
        "region": RNG.choice(["north", "south", "west"], SAMPLE_SIZE),
        "union": RNG.random(SAMPLE_SIZE) < 0.5,
    }
)
TREATED = pd.Series(RNG.random(SAMPLE_SIZE) < expit((X.age - 45) / 25 + (X.region == "west") - 0.3))
EFFECT = X.age / 10 + 2 * (X.region == "west")
Y = (X.pay / 1e4 + X.union + TREATED * EFFECT + RNG.normal(size=SAMPLE_SIZE)).rename("gain")


def build_estimator(on="age", **settings):
    logistic = make_pipeline(StandardScaler(), LogisticRegression())
    models = {"outcome_model": LinearRegression(), "propensity_model": logistic}
    return EffectProjection(on, **models | settings)


@pytest.fixture(scope="module")
def fitted():
    return build_estimator(["age", "region"]).fit(X, Y, treated=TREATED)


class AlternatelyTreated(EffectProjection):
    """scikit-learn's checks pass only X and y, and some copy y from a column of X."""

    def fit(self, X, y):
        return super().fit(*add_noise_and_treatment(X, y))

    def score(self, X, y):
        return super().score(*add_noise_and_treatment(X, y))


def add_noise_and_treatment(X, y):
    if np.asarray(y).dtype.kind in "if":
        y = np.asarray(y) + np.resize([0, 0.5, 0.25], np.asarray(y).shape)
    row_count = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X))
    return X, y, np.arange(row_count) % 2


@parametrize_with_checks(
    [
        AlternatelyTreated(
            outcome_model=LinearRegression(), propensity_model=DummyClassifier(), cv=2
        )
    ],
    expected_failed_checks=lambda _: {
        "check_estimators_nan_inf": "predict reads only the columns that it projects on"
    },
)
def test_scikit_learn_estimator_checks(estimator, check):
    check(estimator)


def test_clone_and_pickle_preserve_results(fitted):
    for copy in (clone(fitted).fit(X, Y, TREATED), pickle.loads(pickle.dumps(fitted))):
        assert copy.average_ == fitted.average_
        assert np.array_equal(copy.band(X).low, fitted.band(X).low)
    assert list(fitted.feature_names_in_) == list(X)
    ball = fitted.ball(outcome_range=(-9, 30), remainder_bound=0)
    assert np.array_equal(pickle.loads(pickle.dumps(ball)).band(X).low, ball.band(X).low)
    assert re.match(r"exact 95% ball of radius .* from 600 rows", repr(ball))


def test_pipeline_routes_treated():
    x, scaler = X[["age", "pay"]], StandardScaler().set_output(transform="pandas")
    expected = build_estimator().fit(x, Y, TREATED).predict(x)
    pipeline = make_pipeline(scaler, build_estimator()).fit(x, Y, effectprojection__treated=TREATED)
    assert pipeline.predict(x) == pytest.approx(expected)
    with config_context(enable_metadata_routing=True):
        routed_pipeline = make_pipeline(scaler, build_estimator().set_fit_request(treated=True))
        assert routed_pipeline.fit(x, Y, treated=TREATED).predict(x) == pytest.approx(expected)


def test_column_transformer_receives_frame(fitted):
    encoder = make_column_transformer((OneHotEncoder(), ["region"]), remainder="passthrough")
    effect = build_estimator(outcome_model=make_pipeline(encoder, LinearRegression())).fit(
        X, Y, TREATED
    )
    assert effect.scores_ == pytest.approx(fitted.scores_)


@pytest.mark.parametrize(
    ("table", "settings"),
    [
        (X.astype({"region": "category", "age": "Int8", "union": "boolean"}), {}),
        (pyarrow.table(X), {}),
        (X.to_numpy(), {"on": [0, 2]}),
        (X.to_numpy().tolist(), {"on": [0, 2]}),
        (
            X.assign(region=X.region.map({"north": 1, "south": 5, "west": 7})),
            {"categorical": "region"},
        ),
    ],
)
def test_table_formats_give_same_predictions(fitted, table, settings):
    effect = clone(fitted).set_params(**settings).fit(table, Y.to_list(), TREATED.to_list())
    assert effect.predict(table) == pytest.approx(fitted.predict(X))


def test_default_models_are_invariant_to_units_and_row_order():
    baseline = EffectProjection(["age", "region"]).fit(X, Y, TREATED)
    assert np.sqrt(np.mean((baseline.predict(X) - EFFECT) ** 2)) < 0.3
    rescaled_frame = X.assign(age=1e9 + 3e7 * X.age, pay=X.pay / 1e9)
    rescaled_fit = clone(baseline).fit(rescaled_frame, 1e6 * (Y + 100), TREATED)
    assert rescaled_fit.predict(rescaled_frame) / 1e6 == pytest.approx(
        baseline.predict(X), abs=1e-4
    )
    order = np.lexsort([Y, TREATED])
    sorted_average = clone(baseline).fit(X.iloc[order], Y.iloc[order], TREATED.iloc[order]).average_
    assert abs(sorted_average.value - baseline.average_.value) < baseline.average_.standard_error


@pytest.mark.parametrize("sign", [1, -1])
def test_arm_without_events_gets_binomial_limit(sign):
    in_small_arm = X.index < 30
    treated, events = (
        in_small_arm if sign > 0 else ~in_small_arm,
        ~in_small_arm & (X.index % 20 == 0),
    )
    effect = build_estimator(basis_size=1).fit(X, events, treated, propensity=treated.mean())
    average, band = effect.average_, effect.band(X[:1])
    limit = binomtest(0, 30).proportion_ci().high
    assert average.high + average.low - 2 * average.value == pytest.approx(sign * limit)
    assert [*band.low, *band.high] == pytest.approx([average.low, average.high], abs=1e-4)
    assert average.low < 0 < average.high  # at 5%, zero events in 30 observations are plausible


def test_outlier_does_not_become_knot():
    x = X.assign(age=X.age.where(X.index > 0, 450))
    effect = build_estimator(basis_size=2).fit(x, Y, TREATED, propensity=expit((X.age - 45) / 25))
    assert effect.basis_.knots[0][-1] < 70


def test_predict_requires_only_on_columns(fitted):
    expected = fitted.predict(X)
    assert np.array_equal(fitted.predict(X[["region", "age"]]), expected)
    assert np.array_equal(fitted.predict(X[["age", "region"]].to_numpy()), expected)
    univariate = build_estimator().fit(X, Y, TREATED)
    for points in (X.age, X.age.to_list(), X.to_numpy()):
        assert np.array_equal(univariate.predict(points), univariate.predict(X))
    with pytest.raises(ValueError, match="must have the column 'region'"):
        fitted.predict(X[["age"]])
    with pytest.raises(ValueError, match="'region' has the level 'east'"):
        fitted.predict(X.assign(region="east"))


@pytest.mark.parametrize(
    ("settings", "data", "expected_message"),
    [
        ({"on": "height"}, {}, "on names the column 'height', but X has"),
        ({"on": ["age", 0]}, {}, "names a column twice"),
        ({"on": range(5)}, {"X": X.assign(b=X.pay**2)}, "at most 4 columns"),
        ({"on": ["age", "b"]}, {"X": X.assign(b=2 * X.age)}, "'b'.* are collinear"),
        ({"on": ["age", "region"], "basis_size": 2}, {}, "1, or at least 6"),
        (
            {"on": "b"},
            {"X": X.assign(b=np.where(X.index < 3, "rare", "usual"))},
            "b = 'rare': merge",
        ),
        ({}, {"X": X.assign(pay=X.pay.where(X.index > 1))}, "'pay' is missing .* drop those rows"),
        ({}, {"X": X.assign(day=pd.Timestamp("2020-01-01"))}, "'day'.*dates.*convert"),
        ({}, {"X": X.assign(id=X.index.astype(str))}, "'id' has 900 .*drop it"),
        ({}, {"X": X.assign(arm=1 * TREATED)}, "'arm' is the treatment itself"),
        ({}, {"X": X.assign(gain=Y)}, "'gain' is the outcome itself"),
        ({}, {"y": Y.where(TREATED)}, "'gain'.* is missing"),
        ({}, {"y": 0 * Y}, "y is 0 in every row.*binomial limit"),
        ({}, {"y": Y[::-1]}, "another order"),
        ({}, {"treated": X.region}, "treated .* got text.* Pass one boolean per row"),
        ({}, {"treated": X.age > 45}, "^overlap fails(?!.*instead)"),
        ({}, {"treated": None}, "treated is required; got None"),
        ({}, {"treated": X.index < 3}, "5 treated and 5 untreated"),
        ({}, {"propensity": 1}, "strictly between 0 and 1"),
        ({}, {"propensity": 0.2}, "contradicts propensity"),
        ({}, {"propensity": expit((45 - X.age) / 25)}, "contradicts propensity"),
        ({"cv": ShuffleSplit(random_state=0)}, {}, "each row exactly once"),
        ({"cv": [(X.index, X.index)]}, {}, "disjoint training and test sets"),
        ({"cv": KFold()}, {"X": X.assign(age=np.sort(X.age))}, "shuffle=True"),
        ({"cv": 1}, {}, "cv must be an integer, at least 2"),
        ({"propensity_model": SVC()}, {}, "propensity_model must be .* predict_proba"),
        ({"outcome_model": LinearRegression}, {}, r"outcome_model must be .* LinearRegression\(\)"),
        ({"outcome_model": LogisticRegression()}, {}, "use a regressor"),
        (
            {"on": "b", "trim": 0.1},
            {"X": X.assign(b=np.where((X.index < 300) & ~TREATED, "barred", "free"))},
            "no observation with b = 'barred' after trimming",
        ),
        ({"estimand": "att"}, {}, "estimand must be 'all' or 'treated'; got 'att'"),
        ({}, {"groups": [1, 2]}, r"groups must have one label .* 900 rows; got shape \(2, 1\)"),
        ({}, {"groups": X.region}, "at least 4 clusters in each arm.*got 3"),
        ({}, {"groups": X.age.where(X.index > 0)}, "groups is missing"),
        ({}, {"groups": X.age[::-1]}, "another order"),
        ({"cv": list(KFold().split(X))}, {"groups": X.age}, "keep each cluster"),
        ({"trim": 0.5}, {}, "trim must be"),
        ({"clip": 0}, {}, "clip must be"),
        ({"confidence_level": 95}, {}, "confidence_level must"),
    ],
)
def test_fit_rejects_invalid_input_and_stays_unfitted(settings, data, expected_message):
    effect = build_estimator(**settings)
    with pytest.raises(ValueError, match=expected_message):
        effect.fit(**{"X": X, "y": Y, "treated": TREATED} | data)
    with pytest.raises(NotFittedError):
        effect.predict(X)


def test_failed_refit_removes_previous_average(fitted):
    effect = pickle.loads(pickle.dumps(fitted))
    with pytest.raises(ValueError, match="overlap fails"):
        effect.fit(X, Y, X.age > 45)
    assert not hasattr(effect, "average_")


def test_plot_draws_band_per_level_and_smaller_arm_histogram(fitted):
    ax = fitted.plot(ax=Figure().subplots())
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("age", "effect on gain")
    west_line = ax.lines[2]
    band = fitted.band(pd.DataFrame({"age": west_line.get_xdata(), "region": "west"}))
    assert west_line.get_label() == "region = west"
    assert west_line.get_ydata() == pytest.approx(band.estimate)
    assert ax.collections[2].get_paths()[0].vertices[:, 1].max() == pytest.approx(band.high.max())
    heights, edges, _ = ax.patches[0].get_data()
    smaller_arm_counts = np.minimum(
        *(np.histogram(X.age[arm], edges)[0] for arm in (TREATED, ~TREATED))
    )
    assert heights / heights.max() == pytest.approx(smaller_arm_counts / smaller_arm_counts.max())


def test_categorical_plot_labels_smaller_arm_size(fitted):
    ax = fitted.plot(along="region", ax=Figure().subplots())
    count = TREATED[X.region == "west"].value_counts().min()
    assert ax.get_xticklabels()[2].get_text() == f"west\n({count})"
    assert f"age = {X.age.median():g}" in ax.get_title()


def test_manual_examples_print_documented_output(capsys):
    page = (Path(__file__).parents[2] / "book/guide/effect.md").read_text(encoding="utf-8")
    examples, namespace = (
        re.findall(r"```python\n(.*?)```\s+```text\n(.*?)```", page, re.DOTALL),
        {},
    )
    assert examples
    for code, expected_output in examples:
        exec(code, namespace)
        assert capsys.readouterr().out == expected_output
