"""The estimators, against manual calculations and exact moments, with scikit-learn's models."""

import math

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cross_decomposition import PLSRegression
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVR, LinearSVC

from minimaxlab.moments import Shift, fit_ratio, importance_weighted, plug_in, two_stage
from minimaxlab.moments.density_ratio import Logistic
from minimaxlab.moments.learners import (
    GlobalMean,
    Interpolation,
    LocalPolynomial,
    NearestNeighbour,
)
from minimaxlab.moments.shifts import BoxShift, ExponentialShift, PolynomialShift, PowerShift
from minimaxlab.moments.stages import fit_first_stage, fit_sampled_first_stage
from minimaxlab.numerics.quadrature import build_gauss_rule

SHIFT, TRUE_MOMENT = ExponentialShift(3), 4.94499975673
X = SHIFT.sample_source(np.random.default_rng(1), 1000)
Y = 1 + 2 * X[:, 0] ** 2
X_TARGET = SHIFT.sample_target(np.random.default_rng(2), 2000)


def run_two_stage(x=X, y=Y, **overrides):
    return two_stage(x, y, **{"learner": GlobalMean(), "shift": SHIFT, "power": 2} | overrides)


def run_plug_in(x=X, y=Y, target=X_TARGET, **overrides):
    options = {"learner": GlobalMean(), "classifier": Logistic(), "power": 2}
    return plug_in(x, y, target, **options | overrides)


def test_estimates_match_manual_calculation():
    # The fit is 2. The second half has weights 2 and 0, and y² − 4 equal to 5 and 21.
    x, y, shift = np.array([[0.1], [0.9], [0.2], [0.8]]), np.array([1, 3, 3, 5]), BoxShift(2)
    inverse_permutation = (
        np.random.default_rng(0).permutation(4).argsort()
    )  # undoes the default split
    estimate = run_two_stage(x[inverse_permutation], y[inverse_permutation], shift=shift)
    assert (estimate.value, estimate.variance) == pytest.approx((4 + 5, 25))
    assert run_two_stage(
        x[inverse_permutation], y[inverse_permutation], shift=shift, threshold=1.5
    ).value == pytest.approx(4 + 3.75)
    assert importance_weighted(x, y, shift=shift, power=2) == 5


def test_sampled_first_stage_matches_manual_calculation():
    stage = fit_sampled_first_stage([0, 1], [1, 2], [4, 6, 8], learner=LinearRegression(), power=1)
    estimate = stage.calibrate(np.array([[2.0], [3.0]]), np.array([4, 7]), np.ones(2))
    assert (estimate.value, estimate.variance) == pytest.approx((7 + 2, 4 / 3 + 1))


@pytest.mark.parametrize("estimator", [run_two_stage, run_plug_in])
@pytest.mark.parametrize("learner", [GlobalMean(), KNeighborsRegressor()])
def test_sorted_input_gives_accurate_estimate(estimator, learner):
    order = X[:, 0].argsort()
    baseline, sorted_estimate = (
        estimator(learner=learner),
        estimator(X[order], Y[order], learner=learner),
    )
    assert abs(sorted_estimate.value - TRUE_MOMENT) < 4 * sorted_estimate.standard_error
    assert sorted_estimate.standard_error < 3 * baseline.standard_error


@pytest.mark.parametrize("estimator", [run_two_stage, run_plug_in])
def test_seed_determines_split(estimator):
    assert estimator().value == estimator(rng=np.int8(0)).value != estimator(rng=1).value
    assert (
        estimator(power=np.int8(2), threshold=np.uint8(200)).value == estimator(threshold=200).value
    )


class CubeShift(Shift):
    """A uniform source, and a target that is constant on [0, side]^dim with integral `mass`."""

    def __init__(self, side, dim, mass=1):
        self.side, self.dim, self.mass = side, dim, mass

    def source(self, x):
        return np.ones(x.shape[:-1])

    def target(self, x):
        return self.mass * (x <= self.side).all(axis=-1) / self.side**self.dim

    def sample_source(self, rng, *shape):
        return rng.random((*shape, self.dim))


@pytest.mark.parametrize("learner", [LinearRegression(), LocalPolynomial(1)])
@pytest.mark.parametrize(("side", "dim"), [(0.25, 3), (0.3, 3), (0.337, 1), (0.5, 2), (0.7, 5)])
def test_discontinuous_target_gives_uniform_moments(learner, side, dim):
    shift = CubeShift(side, dim)
    x = shift.sample_source(np.random.default_rng(1), 200)
    options = {"learner": learner, "shift": shift}
    assert run_two_stage(x, np.ones(200), **options).value == pytest.approx(1, abs=1e-9)
    estimate = run_two_stage(x, x[:, 0], **options)
    assert abs(estimate.value - side**2 / 3) < 5 * estimate.standard_error + 1e-12 < side**2 / 100


def test_sobol_variance_is_calibrated():
    shift, options = CubeShift(0.7, 2), {"learner": LocalPolynomial(1), "power": 1}
    x = shift.sample_source(np.random.default_rng(1), 9)
    stages = [fit_first_stage(x, x[:, 0], target=shift, rng=seed, **options) for seed in range(40)]
    squared_error = np.mean([(stage.moment - 0.35) ** 2 for stage in stages])
    assert 0.45 < squared_error / np.mean([stage.variance for stage in stages]) < 2


def test_interpolant_is_integrated_under_unbounded_density():
    estimate = run_two_stage(X, X, learner=Interpolation(), shift=PowerShift(0.5))
    assert estimate.value == pytest.approx(1 / 5, abs=1e-4)


@pytest.mark.parametrize(
    "classifier",
    [
        LogisticRegression(class_weight="balanced"),
        LogisticRegression(class_weight={0: 1, 1: 7}),
        GaussianNB(priors=[0.5, 0.5]),
        RandomForestClassifier(10, min_samples_leaf=800, class_weight="balanced", random_state=1),
        None,
    ],
    ids=repr,
)
def test_fit_ratio_is_invariant_to_class_weights(classifier):
    rng = np.random.default_rng(1)
    source, target = np.sort(rng.normal(size=1000)), rng.normal(0.5, 1, 20_000)
    ratio = fit_ratio(source, target, classifier=classifier)
    assert ratio([0.0]) == pytest.approx(math.exp(-1 / 8), rel=0.2)
    assert ratio(source).mean() == pytest.approx(1, rel=0.06)


def test_fitted_ratio_rejects_reordered_columns():
    frame = pd.DataFrame({"a": X[:, 0], "b": X[::-1, 0]})
    ratio = fit_ratio(frame, frame / 2, classifier=LogisticRegression())
    with pytest.raises(ValueError, match="in that order"):
        ratio(frame[["b", "a"]])


@pytest.mark.parametrize("learner", [LocalPolynomial(1), LinearRegression()])
@pytest.mark.parametrize(("power", "moment"), [(1, 1.2), (2, 1.52), (3, 4 / 7 + 6 * 0.4 * 0.6)])
def test_exact_fit_gives_moment_of_beta_sum(learner, power, moment):
    shift = PolynomialShift(2)
    x = shift.sample_source(np.random.default_rng(1), 100)
    estimate = run_two_stage(x, x.sum(axis=1), learner=learner, shift=shift, power=power)
    assert estimate.value == pytest.approx(moment, rel=1e-6)


def test_step_function_integral_is_exact_under_unbounded_density():
    stage = fit_first_stage(
        [0, 1 / 8], [1, 3], learner=NearestNeighbour(), target=PowerShift(0.75), power=2
    )
    assert stage.moment == pytest.approx(0.5 * 1 + 0.5 * 9)  # the median is 1/16


def test_estimate_is_homogeneous_in_y():
    baseline, scaled_result = (
        run_two_stage(y=c * Y, learner=Interpolation()).value for c in (1, 1000)
    )
    assert scaled_result == pytest.approx(1e6 * baseline, rel=1e-12)


@pytest.mark.parametrize(
    "learner",
    [
        RandomForestRegressor(5, random_state=1),
        KNeighborsRegressor(3),
        SVR(),
        PLSRegression(1),
        IsotonicRegression(out_of_bounds="clip"),
        make_pipeline(PolynomialFeatures(1), LinearRegression()),
        DummyRegressor(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_sklearn_regressors_give_accurate_estimate(learner):
    # The 0.001 is for the isotonic fit, whose error is at the boundary, with no held-out data.
    for estimate in (run_two_stage(learner=learner), run_plug_in(learner=learner)):
        assert abs(estimate.value - TRUE_MOMENT) < 4 * math.sqrt(estimate.variance) + 0.001 < 1.2
    assert not hasattr(learner, "n_features_in_")  # the caller's model is not fitted


@pytest.mark.parametrize(
    "classifier",
    [
        make_pipeline(StandardScaler(), LogisticRegression()),
        RandomForestClassifier(5, min_samples_leaf=60, random_state=1),
        KNeighborsClassifier(100),
        GaussianNB(),
        CalibratedClassifierCV(LinearSVC(), cv=2),
    ],
    ids=lambda model: type(model).__name__,
)
def test_sklearn_classifiers_reduce_bias_of_constant_fit(classifier):
    unweighted_value = run_plug_in(classifier=DummyClassifier()).value
    assert (
        abs(run_plug_in(classifier=classifier, threshold=5).value - TRUE_MOMENT)
        < abs(unweighted_value - TRUE_MOMENT) / 2
    )


def test_warm_start_ignores_previous_fit():
    forest = RandomForestRegressor(3, warm_start=True, random_state=1)
    expected = run_two_stage(learner=forest).value
    assert run_two_stage(learner=forest.fit(X, -5 * Y)).value == expected


def test_plug_in_accepts_points_outside_unit_cube():
    options = {"learner": LinearRegression()}
    rescaled_estimate = run_plug_in(10 * X - 3, target=10 * X_TARGET - 3, **options)
    assert rescaled_estimate.value == pytest.approx(run_plug_in(**options).value)


def test_logistic_ratio_matches_sklearn():
    reference = LogisticRegression(alpha=0, tol=1e-12, solver="newton-cholesky")
    actual, expected = (fit_ratio(X, X_TARGET, classifier=c)(X) for c in (Logistic(), reference))
    assert actual == pytest.approx(expected, rel=1e-7)


def test_misspecified_models_have_reference_bias():
    nodes, mass = build_gauss_rule(16, 4)
    x, w = nodes[:, None], SHIFT.ratio(nodes[:, None])
    model = Logistic(lambda x: (x - 0.5) ** 2)
    model.fit(np.vstack([x, x]), np.repeat([0, 1], 64), np.append(mass, 4 * mass * w))
    source, target = model.predict_proba(x).T
    bias = mass @ ((target / source / 4 - w) * ((1 + 2 * nodes**2) ** 2 - 25 / 9))
    assert bias == pytest.approx(-1.584097, abs=1e-6)


@pytest.mark.parametrize(
    ("call", "expected_message"),
    [
        (lambda: run_two_stage(learner=LinearRegression), "with brackets"),
        (lambda: run_two_stage(learner="forest"), "needs a fit method; str"),
        (lambda: run_two_stage(learner=StandardScaler()), "needs a predict method"),
        (lambda: run_two_stage(learner=LogisticRegression()), "is a classifier"),
        (lambda: run_two_stage(learner=LinearSVC()), "is a classifier"),
        (lambda: run_two_stage(shift=np.ones(1000)), "must be a Shift"),
        (lambda: run_plug_in(classifier=LinearSVC()), "CalibratedClassifierCV"),
        (lambda: run_plug_in(classifier=LinearRegression()), "predict_proba"),
    ],
)
def test_invalid_model_raises_type_error(call, expected_message):
    with pytest.raises(TypeError, match=expected_message):
        call()


@pytest.mark.parametrize(
    ("call", "expected_message"),
    [
        (lambda: run_two_stage(y=Y[1:]), "lengths differ"),
        (lambda: run_two_stage(y=np.append(Y[1:], np.nan)), "y must be finite; row 999"),
        (lambda: run_two_stage(x=X + 1), "unit cube"),
        (lambda: run_two_stage(x=np.hstack([X, X])), r"shape \(n, 1\)"),
        (lambda: run_two_stage(x=["a"] * 1000), "real numbers"),
        (lambda: run_two_stage(X[:3], Y[:3]), "at least 4 rows"),
        (lambda: run_two_stage([], []), "no rows"),
        (lambda: run_two_stage(power=1.5), "power"),
        (lambda: run_two_stage(power=0), "power"),
        (lambda: run_two_stage(threshold=0), "threshold"),
        (lambda: run_two_stage(threshold=math.nan), "threshold"),
        (lambda: run_two_stage(threshold=None), "threshold"),
        (lambda: run_two_stage(learner=IsotonicRegression()), "predictions of IsotonicRegression"),
        (
            lambda: run_two_stage(shift=CubeShift(0.5, 1, mass=1.012)),
            "integrates to 1.01, not 1, on 4,194,304 nodes",
        ),
        (lambda: run_two_stage(shift=CubeShift(1e-9, 1)), "use plug_in"),
        (lambda: run_two_stage(shift=CubeShift(0.5, 1, mass=-1)), "not negative"),
        (lambda: importance_weighted(X, Y, shift=CubeShift(0.5, 1, mass=-1), power=1), "negative"),
        (lambda: run_two_stage(y=1e80 * Y), "rescale y"),
        (lambda: run_two_stage(y=np.ma.masked_greater(Y, 2)), "y must be finite"),
        (lambda: run_two_stage(y=np.arange(1000).astype("M8[D]")), "real numbers"),
        (lambda: run_two_stage(power=np.True_), "power"),
        (lambda: run_two_stage(threshold=True), "threshold"),
        (lambda: run_plug_in(target=np.ones((9, 2))), r"x_target must have shape \(n, 1\)"),
        (lambda: run_plug_in(target=[0.5]), "at least 2 rows"),
        (lambda: run_plug_in(target=[0.5, math.inf]), "x_target is missing"),
        (lambda: run_plug_in(target=X_TARGET + 2), "separate the classes"),
        (
            lambda: run_two_stage([0.0] * 4, [1] * 4, shift=PowerShift(0.5)),
            "pass a finite threshold",
        ),
    ],
)
def test_invalid_input_raises_value_error(call, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        call()
