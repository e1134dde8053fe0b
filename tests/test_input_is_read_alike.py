"""Every public function reads a table in the same way, and rejects the same faults in it."""

from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline

from minimaxlab.estimators import EffectProjection, ResponseCurve
from minimaxlab.histogram import fit_histogram
from minimaxlab.moments import effect_on_treated, fit_ratio, importance_weighted, plug_in, two_stage
from minimaxlab.moments.shifts import PolynomialShift
from minimaxlab.overlap import Template, fit_adaptive, fit_equal_cell, microcell_counts
from minimaxlab.overlap.scaling import fit_scaling
from minimaxlab.validation.arrays import get_column_names

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.random((1500, 2)), columns=["age", "weight"])
TREATED = RNG.random(len(X)) < 0.7
TREATED[0] = True
Y = pd.Series(60 * X["age"] + 5 * TREATED + RNG.uniform(0, 20, len(X)), name="pay")
LINEAR, LOGISTIC = LinearRegression(), LogisticRegression()
MOMENT_MODELS = {"learner": LINEAR, "classifier": LOGISTIC}
EFFECT_MODELS = {"outcome_model": LINEAR, "propensity_model": LOGISTIC}
TEMPLATE, SHIFT = Template.wide(2, 1), PolynomialShift(2)


def fit_effect(x, y, treated):
    on = get_column_names(x)[:1] or [0]
    return EffectProjection(on=on, basis_size=2, **EFFECT_MODELS).fit(x, y, treated=treated).predict


def fit_plug_in(x, y, treated):
    return lambda target: plug_in(x, y, target, power=2, **MOMENT_MODELS).value


# Each is fitted to x, y and treated, and returns a function of a table with the same columns.
PREDICTORS = {
    "fit_equal_cell": lambda x, y, treated: (
        fit_equal_cell(x, treated, y, beta=2, template=TEMPLATE).predict
    ),
    "fit_adaptive": lambda x, y, treated: (
        fit_adaptive(x, treated, y, noise=10, least_beta=2, template=TEMPLATE).predict
    ),
    "fit_histogram": lambda x, y, treated: fit_histogram(x, y, bins=3, clip=False).predict,
    "fit_scaling": lambda x, y, treated: fit_scaling(x, by="range").to_cube,
    "fit_ratio": lambda x, y, treated: fit_ratio(x, x, classifier=LOGISTIC),
    "plug_in": fit_plug_in,
    "ResponseCurve": lambda x, y, treated: ResponseCurve().fit(x, y, treated=treated).predict,
    "EffectProjection": fit_effect,
}
# Each returns a result for x, y and treated.
FUNCTIONS = {
    **{
        name: lambda x, y, treated, fit=fit: fit(x, y, treated)(x)
        for name, fit in PREDICTORS.items()
    },
    "effect_on_treated": lambda x, y, treated: (
        effect_on_treated(x, y, treated, **MOMENT_MODELS).value
    ),
    "two_stage": lambda x, y, treated: two_stage(x, y, learner=LINEAR, shift=SHIFT, power=1).value,
    "importance_weighted": lambda x, y, treated: importance_weighted(x, y, shift=SHIFT, power=1),
    "microcell_counts": lambda x, y, treated: microcell_counts(
        x, treated, template=TEMPLATE, level=1
    ),
}
WITH_OUTCOME = [
    name for name in FUNCTIONS if name not in ("fit_scaling", "fit_ratio", "microcell_counts")
]
EFFECTS = ["EffectProjection", "effect_on_treated"]
WITH_CATEGORIES = [*EFFECTS, "ResponseCurve", "plug_in", "fit_ratio"]
WITH_TREATED = [*EFFECTS, "ResponseCurve", "fit_equal_cell", "fit_adaptive", "microcell_counts"]


def call(name, x=X, y=Y, treated=TREATED):
    return FUNCTIONS[name](x, y, treated)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_pandas_pyarrow_and_int8_inputs_match_numpy(name):
    y = Y.to_numpy().round()
    expected = call(name, X.to_numpy(), y)
    for table in (X, pa.Table.from_pandas(X), X.set_axis([1, 0], axis=1)):
        np.testing.assert_allclose(call(name, table, y.astype(np.int8)), expected)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_dates_and_masked_values_are_rejected(name):
    with pytest.raises(ValueError, match="dates"):
        call(name, X.assign(weight=pd.to_datetime([None] + ["2020-01-01"] * (len(X) - 1))))
    with pytest.raises(ValueError, match="NaN"):
        call(name, np.ma.masked_greater(X.to_numpy(), 0.99))


@pytest.mark.parametrize("name", PREDICTORS)
@pytest.mark.parametrize("labels", [["age", "weight"], [0, 1], [1, 0], [7, 3]], ids=str)
def test_swapped_columns_are_rejected_or_selected_by_label(name, labels):
    table = X.set_axis(labels, axis=1)
    predict = PREDICTORS[name](table, Y, TREATED)
    if name == "EffectProjection":  # it looks up the columns in `on`
        np.testing.assert_array_equal(predict(table[labels[::-1]]), predict(table))
        with pytest.raises(ValueError, match=f"must have the column {labels[0]!r}"):
            predict(table[labels[1:]])
    else:
        with pytest.raises(ValueError, match="in that order"):
            predict(table[labels[::-1]])


@pytest.mark.parametrize("name", PREDICTORS)
def test_renamed_column_is_rejected_and_array_is_read_by_position(name):
    predict = PREDICTORS[name](X, Y, TREATED)
    with pytest.raises(ValueError, match="'age'"):
        predict(X.rename(columns={"age": "height"}))
    for table in (X.to_numpy(), pd.DataFrame(X.to_numpy())):
        np.testing.assert_allclose(predict(table), predict(X))


def test_integer_in_on_is_a_label_if_columns_have_integer_labels():
    with pytest.raises(ValueError, match=r"on names the column 0, but X has \[1, 2\]$"):
        EffectProjection(on=[0]).fit(X.set_axis([1, 2], axis=1), Y, treated=TREATED)


@pytest.mark.parametrize("name", WITH_OUTCOME)
def test_permuted_outcome_index_is_rejected_and_advice_restores_result(name):
    y = Y.sort_values()
    with pytest.raises(ValueError, match=r"another order; pass y\.loc\[[xX]\.index\]"):
        call(name, y=y)
    np.testing.assert_array_equal(call(name, y=y.loc[X.index]), call(name))


def test_score_rejects_permuted_index():
    estimator = EffectProjection(**EFFECT_MODELS).fit(X, Y, treated=TREATED)
    with pytest.raises(ValueError, match="y has the rows of X in another order"):
        estimator.score(X, Y.sort_values(), treated=TREATED)


@pytest.mark.parametrize("name", WITH_TREATED)
def test_permuted_treated_index_is_rejected(name):
    with pytest.raises(ValueError, match=r"treated has the rows of [xX] in another order"):
        call(name, treated=pd.Series(TREATED).sort_values())


@pytest.mark.parametrize("name", WITH_OUTCOME)
def test_disjoint_and_repeated_row_labels_are_rejected(name):
    with pytest.raises(ValueError, match="lacks 1,500 of the row labels of y"):
        call(name, X.set_axis(X.index + 2000), Y.set_axis(X.index + 4000))
    labels = X.index // 2
    with pytest.raises(ValueError, match="some repeated; take both from one frame"):
        call(name, X.set_axis(labels), Y.set_axis(labels[::-1]))


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("build_table", [pd.DataFrame, pa.table])
def test_numbers_stored_as_text_are_rejected(name, build_table):
    text = [f"{value:.2f}".replace(".", ",") for value in X["weight"]]
    with pytest.raises(ValueError, match=r"'weight'.* text|text.*'weight'"):
        call(name, build_table(X.assign(weight=text)))


@pytest.mark.parametrize("name", WITH_CATEGORIES)
def test_declared_numeric_codes_are_read_as_categories(name):
    codes = pd.Series(10_000 + np.arange(len(X)) % 15).astype(str)
    np.testing.assert_allclose(
        call(name, X[["age"]].assign(zip=codes.astype("category"))),
        call(name, X[["age"]].assign(zip="zip " + codes)),
    )


@pytest.mark.parametrize("name", WITH_CATEGORIES)
@pytest.mark.parametrize("spelling", ["Caf\u00e9 ", "CAF\u00c9", "Cafe\u0301"], ids=ascii)
def test_two_spellings_of_a_level_are_rejected_unless_declared(name, spelling):
    table = X[["age"]].assign(shop=np.where(X.index % 2, "Caf\u00e9", spelling))
    with pytest.raises(ValueError, match="'shop' has both"):
        call(name, table)
    assert np.isfinite(call(name, table.astype({"shop": "category"}))).all()


@pytest.mark.parametrize("name", WITH_CATEGORIES)
def test_empty_column_is_to_be_dropped(name):
    with pytest.raises(ValueError, match=r"'note' is missing .* drop the column"):
        call(name, X.assign(note=np.nan))


@pytest.mark.parametrize("name", WITH_CATEGORIES)
def test_many_named_levels_are_not_called_numbers(name):
    with pytest.raises(ValueError, match=r"'village' has 486 categories.*groups=") as error:
        call(name, X.assign(village=[f"village {index % 486}" for index in X.index]))
    assert "numbers" not in str(error.value)
    with pytest.raises(ValueError, match=r"If they are labels, drop it.*groups="):
        call(name, X.assign(village=(X.index % 486).astype(str)))


@pytest.mark.parametrize("name", WITH_OUTCOME)
def test_outcome_column_among_covariates_is_rejected(name):
    table = X[["age"]].assign(pay=Y / 100)
    with pytest.raises(ValueError, match="column 'pay' is the outcome itself"):
        call(name, table, table["pay"])


@pytest.mark.parametrize("name", EFFECTS)
@pytest.mark.parametrize(
    ("columns", "expected_message"),
    [
        ({"leak": Y}, "'leak' is the outcome itself: drop"),
        ({"leak": -np.log(Y)}, "'leak' is the outcome itself, recoded"),
        ({"leak": Y.round()}, "'leak' is the outcome itself, recoded"),
        ({"leak": Y.astype("float32")}, "'leak' is the outcome itself, recoded"),
        ({"after": Y + 50 * X["weight"]}, r"linear function of .* \['weight', 'after'\]"),
        ({"arm": TREATED}, "'arm' is the treatment itself"),
        ({"arm": np.where(TREATED, "drug", "placebo")}, "'arm' is the treatment itself"),
    ],
)
def test_recoded_outcome_or_treatment_among_confounders_is_rejected(
    name, columns, expected_message
):
    with pytest.raises(ValueError, match=expected_message):
        call(name, X.assign(**columns))


@pytest.mark.parametrize("name", EFFECTS)
def test_strongly_predictive_baseline_outcome_gives_true_effect(name):
    baseline = Y - 5 * TREATED + np.random.default_rng(1).normal(0, 0.01, len(Y))
    np.testing.assert_allclose(call(name, X.assign(baseline=baseline)), 5, atol=0.01)


@pytest.mark.parametrize("name", [name for name in WITH_OUTCOME if name != "fit_histogram"])
@pytest.mark.parametrize("counts", [4, RNG.integers(1, 4, len(X))], ids=["equal", "unequal"])
def test_duplicated_rows_are_rejected(name, counts):
    indices = X.index.repeat(counts)
    with pytest.raises(ValueError, match="duplicated rows"):
        call(name, X.loc[indices], Y[indices], TREATED[indices])


def test_duplicated_rows_with_groups_give_the_original_interval():
    indices, effect = X.index.repeat(4), EffectProjection(**EFFECT_MODELS)
    expected = effect.fit(X, Y, TREATED).average_
    actual = effect.fit(X.loc[indices], Y[indices], TREATED[indices], groups=indices).average_
    assert (actual.low, actual.high) == pytest.approx((expected.low, expected.high), abs=0.05)


def test_histogram_of_duplicated_rows_is_unchanged():
    indices = X.index.repeat(4)
    actual = call("fit_histogram", X.loc[indices], Y[indices])
    np.testing.assert_allclose(actual[::4], call("fit_histogram"))


@pytest.mark.parametrize("name", WITH_OUTCOME)
@pytest.mark.parametrize("code", [999, -99])
def test_missing_value_code_in_outcome_is_rejected(name, code):
    with pytest.raises(ValueError, match=rf"^y .*is {code} in 1 row.s., first at position 0"):
        call(name, y=Y.mask(X.index == 0, code))


@pytest.mark.parametrize("name", [*WITH_CATEGORIES, "fit_scaling"])
@pytest.mark.parametrize("value", [999, -999, 4500])
def test_stray_covariate_value_is_rejected(name, value):
    table = X.assign(age=(20 + 50 * X["age"]).mask(X.index == 7, value))
    with pytest.raises(ValueError, match=f"'age' is {value} in 1 row.* position 7"):
        call(name, table)


def test_missing_value_code_in_target_is_rejected():
    with pytest.raises(ValueError, match="x_target's column 'age' is 999"):
        fit_plug_in(X, Y, TREATED)(X.assign(age=X["age"].mask(X.index == 7, 999)))


@pytest.mark.parametrize("name", ["ResponseCurve", "fit_equal_cell", "fit_adaptive"])
def test_code_in_untreated_outcomes_is_not_read(name):
    np.testing.assert_array_equal(call(name, y=Y.where(TREATED, 999)), call(name))


def estimate_with_models(name, table, build_model, **settings):
    regressor, classifier = build_model(LINEAR), build_model(LOGISTIC)
    if name == "EffectProjection":
        effect = EffectProjection(outcome_model=regressor, propensity_model=classifier, **settings)
        return effect.fit(table, Y, treated=TREATED).average_.value
    if name == "fit_ratio":
        return fit_ratio(table, table[:500], classifier=classifier)(table)
    third_argument = table[:500] if name == "plug_in" else TREATED
    estimate = plug_in if name == "plug_in" else effect_on_treated
    return estimate(table, Y, third_argument, learner=regressor, classifier=classifier).value


def select_column(key, model):
    return make_pipeline(make_column_transformer(("passthrough", [key])), model)


SITES = pd.DataFrame({"site": np.array(["p", "q", "r"])[X.index % 3], "age": X["age"]})


@pytest.mark.parametrize("name", [*EFFECTS, "plug_in", "fit_ratio"])
@pytest.mark.parametrize(
    ("table", "key"),
    [
        (SITES, 1),
        (pa.table(SITES), 1),
        (pa.table(SITES.astype({"site": "category"})), "age"),
        (SITES.to_numpy(), 1),
        (SITES.to_numpy().tolist(), 1),
    ],
    ids=["pandas", "pyarrow", "pyarrow by name", "array", "list"],
)
def test_column_transformer_selects_the_users_column(name, table, key):
    expected = estimate_with_models(name, X[["age"]], lambda model: model)
    actual = estimate_with_models(name, table, partial(select_column, key))
    np.testing.assert_allclose(actual, expected)


def test_column_transformer_selects_the_users_column_of_array_with_categorical():
    table = np.column_stack([X.index % 3, X["age"]])
    estimate = partial(estimate_with_models, "EffectProjection")
    actual = estimate(table, partial(select_column, 1), categorical=[0])
    assert actual == pytest.approx(estimate(X[["age"]], lambda model: model))


def test_smoother_with_shifted_column_positions_is_rejected():
    table = SITES.assign(weight=X["weight"])
    with pytest.raises(ValueError, match=r"\['age', 'weight'\], at other positions"):
        ResponseCurve(select_column(1, LINEAR)).fit(table, Y)
    ResponseCurve(select_column(0, LINEAR)).fit(table[["age", "weight", "site"]], Y)
