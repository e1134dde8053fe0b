import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator

from minimaxlab.estimators import ResponseCurve
from minimaxlab.validation import features

GRID = np.linspace(0.01, 0.99, 99)


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {"age": rng.uniform(20, 70, 1500), "town": rng.choice(["Ayr", "Ely"], 1500)}
    )
    data["quit"] = rng.random(1500) < (data.age - 10) / 60
    data["mean"] = np.sin(data.age / 10) + 2 * (data.town == "Ely")
    data["gain"] = (data["mean"] + rng.normal(0, 0.2, 1500)).where(data.quit)
    return data


@pytest.fixture(scope="module")
def fitted_curve(frame):
    return ResponseCurve().fit(frame[["age", "town"]], frame.gain, treated=frame.quit)


def draw_sample(response, n=2000, dim=1, sd=0.1):
    rng = np.random.default_rng(1)
    x = rng.random((n, dim))
    return x, response(*x.T) + sd * rng.standard_normal(n)


CHECKS = list(estimator_checks_generator(ResponseCurve()))
INAPPLICABLE_CHECKS = {
    "check_supervised_y_2d": "a column of outcomes is read without a warning",
    "check_dtype_object": "an object that is no number is a ValueError here",
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    ("estimator", "check"),
    [
        pytest.param(*c, id=c[1].func.__name__)
        for c in CHECKS
        if c[1].func.__name__ not in INAPPLICABLE_CHECKS
    ],
)
def test_passes_scikit_learn_estimator_checks(estimator, check, monkeypatch):
    # Most checks pass three to ten covariates. All are read and checked, and the fit uses the first.
    validate_columns = features.validate_columns

    def validate_first_column(*arguments, **options):
        columns = validate_columns(*arguments, **options)
        for column in columns.values():
            column.to_floats()
        return dict(list(columns.items())[:1])

    monkeypatch.setattr(features, "validate_columns", validate_first_column)
    estimator = clone(estimator)
    tags = estimator.__sklearn_tags__()
    tags.regressor_tags.poor_score = True  # the informative column is not the first
    tags.input_tags.categorical = False  # or the checks round X, and leave no continuous column
    monkeypatch.setattr(ResponseCurve, "__sklearn_tags__", lambda self: tags)
    check(estimator)


def test_strata_are_fitted_separately_and_accurately(frame, fitted_curve):
    ely = frame[frame.town == "Ely"]
    single_curve = ResponseCurve().fit(ely.age, ely.gain, treated=ely.quit)
    assert fitted_curve.predict(ely[["age", "town"]]) == pytest.approx(
        single_curve.predict(ely.age)
    )
    assert fitted_curve.predict(frame[["age", "town"]]) == pytest.approx(frame["mean"], abs=0.2)
    assert (fitted_curve.covariates_, list(fitted_curve.feature_names_in_)) == (
        ("age",),
        ["age", "town"],
    )
    joint_band = fitted_curve.band(ely[["age", "town"]], curvature=0.01, confidence_level=0.81)
    assert joint_band.low == pytest.approx(
        single_curve.band(ely.age, curvature=0.01, confidence_level=0.9).low
    )


@pytest.mark.parametrize(
    "recode",
    [
        lambda town: town.astype("category"),
        lambda town: town == "Ely",
        lambda town: (town == "Ely").astype("Int8") + 1,
        lambda town: town.astype(object),
    ],
)
def test_fit_is_invariant_to_category_encoding(frame, fitted_curve, recode):
    table = frame[["age"]].assign(town=recode(frame.town))
    recoded_curve = ResponseCurve().fit(
        table.to_numpy(object), frame.gain, treated=frame.quit.astype(int)
    )
    assert recoded_curve.predict(table) == pytest.approx(
        fitted_curve.predict(frame[["age", "town"]])
    )


def test_numeric_codes_are_strata_when_named():
    x, y = draw_sample(lambda x: x, n=600, sd=0)
    code = np.arange(600) % 3
    table = np.column_stack([code, x])
    curve = ResponseCurve(strata=[0]).fit(table, y + (code == 1))
    assert curve.predict(table) == pytest.approx(y + (code == 1), abs=1e-9)


@pytest.mark.parametrize("dim", [1, 2])
def test_fit_is_equivariant_to_units_and_row_order(dim):
    x, y = draw_sample(lambda x, z=1: np.sin(4 * x) * z, n=600, dim=dim)
    units, order = np.array([1e4, 1e-3])[:dim], np.argsort(y)
    unscaled_fit = ResponseCurve().fit(x, y)
    rescaled_fit = ResponseCurve().fit((x[order] + 5) * units, 100 * y[order] - 7)
    assert rescaled_fit.predict((x + 5) * units) == pytest.approx(
        100 * unscaled_fit.predict(x) - 7, abs=1e-3
    )
    assert rescaled_fit.curvature_ * units**2 == pytest.approx(
        100 * unscaled_fit.curvature_, rel=1e-3
    )
    band = rescaled_fit.band((x + 5) * units, curvature=2000 / units**2)
    assert band.high == pytest.approx(100 * unscaled_fit.band(x, curvature=20).high - 7, abs=1e-3)


def test_fitted_curvature_of_a_quadratic_is_its_second_derivative():
    assert ResponseCurve().fit(*draw_sample(lambda x: 3 * x**2, sd=0)).curvature_ == pytest.approx(
        6, rel=0.02
    )
    surface = ResponseCurve().fit(*draw_sample(lambda x, z: x**2 + x * z, dim=2, sd=0))
    assert surface.curvature_ == pytest.approx([3, 1], abs=0.15)


def test_curve_and_band_are_accurate_with_ties_and_an_outlying_covariate():
    rng = np.random.default_rng(2)
    x = np.r_[rng.integers(0, 5, 3000), 40, 1e9][:, None]  # alone, 1e9 is rejected as stray
    truth = np.sin(np.minimum(x[:, 0], 5))
    curve = ResponseCurve().fit(x, truth + 0.1 * rng.standard_normal(len(x)))
    band = curve.band(x, curvature=1)
    assert curve.predict(x[:-2]) == pytest.approx(truth[:-2], abs=0.02)
    assert np.all((band.low < truth) & (truth < band.high))


@pytest.mark.parametrize(
    "build_second_column",
    [
        pytest.param(lambda x, e: 1990 - x, id="collinear"),
        pytest.param(lambda x, e: np.float32(1990 - x), id="collinear but for rounding"),
        pytest.param(lambda x, e: x + 1e-4 * e, id="nearly collinear"),
        pytest.param(lambda x, e: x + 0.013 * e, id="correlation 0.999"),
        pytest.param(lambda x, e: x + 0.041 * e, id="correlation 0.99"),
        pytest.param(lambda x, e: (x - 0.5) ** 2 + 0.003 * e, id="on a parabola"),
    ],
)
def test_fit_is_accurate_with_nearly_collinear_covariates(build_second_column):
    x, y = draw_sample(lambda x: np.sin(4 * x))
    table = np.c_[x, build_second_column(x[:, 0], np.random.default_rng(3).standard_normal(len(x)))]
    predictions = ResponseCurve().fit(table, y).predict(table)
    assert predictions == pytest.approx(
        np.sin(4 * x[:, 0]), abs=0.1
    )  # the standard deviation of the noise


def test_fit_recovers_a_slope_between_nearly_collinear_covariates():
    x, y = draw_sample(lambda x, gap: np.sin(4 * x) + gap, dim=2)
    table = x @ [[1, 1], [0, 1e-3]]
    predictions = ResponseCurve().fit(table, y).predict(table)
    assert predictions == pytest.approx(np.sin(4 * x[:, 0]) + x[:, 1], abs=0.1)


def test_prediction_leaves_the_outcome_range_if_the_lepski_interval_does():
    x, y = draw_sample(lambda x: x, sd=0)
    curve = ResponseCurve().fit(x, y, treated=x[:, 0] > 0.02)
    assert curve.predict([0.005]) == pytest.approx(0.005, abs=1e-4)


def test_band_covers_with_an_outlying_untreated_row():
    x, y = draw_sample(lambda x: np.sin(4 * x))
    curve = ResponseCurve().fit(np.r_[x, [[8], [1e6]]], np.r_[y, 0, 0], np.arange(2002) < 2000)
    band = curve.band(GRID, curvature=16)
    assert np.all((band.low < np.sin(4 * GRID)) & (np.sin(4 * GRID) < band.high))
    assert np.median(band.high - band.low) < 0.1


@pytest.mark.parametrize(
    ("transform", "expected_message"),
    [
        (lambda d: d.assign(born=1990 - d.age), "age and born in X are collinear.* Drop one"),
        (
            lambda d: d.assign(age=d.age.where(d.quit, 1e15)),
            r"age in X ranges from .* 1e\+15.* Drop the",
        ),
        (lambda d: d.assign(gain=d.gain * (d.town == "Ayr")), "gain is -?0 in every .*'Ely'"),
    ],
)
def test_band_error_names_the_columns_and_the_fix(frame, transform, expected_message):
    data = transform(frame[:300])
    table = data.drop(columns=["quit", "mean", "gain"])
    curve = ResponseCurve().fit(table, data.gain, treated=data.quit)
    with pytest.raises(ValueError, match=expected_message):
        curve.band(table, curvature=1)


def test_extrapolation_is_constant_and_the_band_covers():
    x, y = draw_sample(lambda x: x**2)
    curve = ResponseCurve().fit(x, y)
    assert curve.predict([5.0]) == pytest.approx(curve.predict([x.max()]))
    distant_points = np.linspace(-3, 4, 50)
    band = curve.band(distant_points, curvature=2)
    assert np.all((band.low < distant_points**2) & (distant_points**2 < band.high))
    assert np.all((band.low <= band.estimate) & (band.estimate <= band.high))


def test_only_an_inaccurate_learner_is_clipped():
    x, y = draw_sample(lambda x: 5 + x)
    line = LinearRegression().fit(x, y).predict(GRID[:, None])
    assert ResponseCurve(LinearRegression()).fit(x, y).predict(GRID) == pytest.approx(line)
    constant_learner = DummyRegressor(strategy="constant", constant=-1e6)
    assert ResponseCurve(constant_learner).fit(x, y).predict(GRID) == pytest.approx(
        5 + GRID, abs=0.12
    )


def test_pipeline_clone_and_pickle(frame, fitted_curve):
    table = frame[["age", "town"]]
    assert np.array_equal(
        pickle.loads(pickle.dumps(fitted_curve)).predict(table), fitted_curve.predict(table)
    )
    with pytest.raises(NotFittedError):
        clone(fitted_curve).band(table, curvature=1)
    pipeline = make_pipeline(StandardScaler(), ResponseCurve())
    pipeline.fit(frame[["age"]], frame.gain, responsecurve__treated=frame.quit)
    direct = ResponseCurve().fit(frame[["age"]], frame.gain, treated=frame.quit)
    assert pipeline.predict(frame[["age"]]) == pytest.approx(direct.predict(frame.age), abs=1e-4)


def test_band_rejects_a_contradicted_curvature_with_a_valid_lower_bound():
    x, y = draw_sample(lambda x: 5 * x**2)
    curve = ResponseCurve().fit(10 * x, y)
    with pytest.raises(ValueError, match=r"contradict a curvature of 0.01: .* at least 0\.0[5-9]"):
        curve.band(GRID, curvature=0.01)
    with pytest.raises(ValueError, match="it is above 0"):
        curve.band(GRID, curvature=0)
    with pytest.raises(TypeError, match="curvature"):
        curve.band(GRID)
    assert "95% simultaneous band, if the curvature is at most 0.1" in repr(
        curve.band(GRID, curvature=0.1)
    )


def test_plot_draws_the_band_and_the_treated_histogram(frame, fitted_curve):
    ax = fitted_curve.plot(curvature=0.01, ax=Figure().subplots())
    ages, plotted_values = ax.lines[1].get_data()
    band = fitted_curve.band(pd.DataFrame({"age": ages, "town": "Ely"}), curvature=0.01)
    assert plotted_values == pytest.approx(band.estimate)
    assert ax.collections[1].get_paths()[0].vertices[:, 1].max() == pytest.approx(band.high.max())
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.lines[1].get_label()) == (
        "age",
        "gain",
        "town = 'Ely'",
    )
    heights, edges, _ = ax.patches[0].get_data()
    counts = np.histogram(frame.age[frame.quit], edges)[0]
    assert heights / heights.max() == pytest.approx(counts / counts.max(), abs=0.12)


def test_plot_slices_a_surface_along_either_covariate():
    x, y = draw_sample(lambda x, z: x + 3 * z, n=300, dim=2, sd=0)
    ax = ResponseCurve().fit(x, y).plot(along=1, at=0.5, ax=Figure().subplots())
    z, plotted_values = ax.lines[0].get_data()
    assert plotted_values == pytest.approx(0.5 + 3 * z, abs=1e-6)
    assert ax.get_title() == "column 0 = 0.5"


@pytest.mark.parametrize(
    ("transform", "expected_message"),
    [
        (lambda d: d.assign(age=d.age.mask(d.index == 3)), "'age' is missing .* position 3; drop"),
        (lambda d: d.assign(town=d.town.mask(d.index == 4)), "'town' is missing .* position 4"),
        (lambda d: d.assign(gain=np.nan), r"y \('gain'\) is missing"),
        (lambda d: d.assign(age=pd.Timestamp("2020-01-01")), "'age' must hold real numbers.*dates"),
        (lambda d: d.assign(age=d.age.astype(str)), "'age' has 1,500 distinct numbers stored as"),
        (lambda d: d.assign(age=d.age.round(-1).astype(str)), "no continuous column"),
        (lambda d: d.assign(quit=d.quit * 2), "treated must be True or False"),
        (lambda d: d.assign(quit=d.quit & (d.town == "Ayr")), "got 0 where town = 'Ely'. Merge"),
        (lambda d: d.assign(age=d.age.mask(d.quit, 30)), "'age' of X must vary.* constant 30"),
        (lambda d: d.assign(a=d.age**2, b=d.age**3), r"3 continuous columns, \['age', 'a', 'b'\]"),
    ],
)
def test_fit_error_names_the_column_and_the_fix(frame, transform, expected_message):
    data = transform(frame)
    with pytest.raises(ValueError, match=expected_message):
        ResponseCurve().fit(
            data.drop(columns=["quit", "mean", "gain"]), data.gain, treated=data.quit
        )


def test_invalid_arguments_raise_value_error(frame, fitted_curve):
    table = frame[["age", "town"]]
    for call, expected_message in [
        (lambda: fitted_curve.predict(table[["town", "age"]]), "in that order"),
        (lambda: fitted_curve.predict(table.assign(town="Rye")), "'town' has the level 'Rye'"),
        (lambda: fitted_curve.band(table, curvature=-1), "curvature must be"),
        (lambda: fitted_curve.band(table, curvature=[1, 1]), "curvature must be"),
        (lambda: fitted_curve.band(table, curvature=1, confidence_level=95), "confidence_level"),
        (lambda: fitted_curve.plot(along="town"), "along must be"),
        (lambda: ResponseCurve().fit(table, frame["mean"][::-1]), "another order"),
        (lambda: ResponseCurve().fit(table[2:], frame["mean"][1:-1]), "lacks 1 of the row"),
        (lambda: ResponseCurve(strata=["city"]).fit(table, frame["mean"]), "the column 'city'"),
        (lambda: ResponseCurve("forest").fit(table, frame["mean"]), "scikit-learn regressor"),
    ]:
        with pytest.raises(ValueError, match=expected_message):
            call()
