"""The cross-fitted estimator, against closed forms, exact moments and a randomised trial."""

import math
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import minimize_scalar
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from minimaxlab.moments import effect_on_treated, fit_ratio, plug_in
from minimaxlab.moments.cross_fitting.weights import calibrate_weights
from minimaxlab.moments.density_ratio import Logistic
from minimaxlab.moments.learners import GlobalMean

ZERO_LEARNER = DummyRegressor(strategy="constant", constant=0)
LINEAR_MODELS = {"learner": LinearRegression(), "classifier": Logistic()}


class FirstColumnClassifier:
    """A classifier that learns nothing, and returns the first column as its probability."""

    def fit(self, x, y):
        pass

    def predict_proba(self, x):
        return np.column_stack([1 - x[:, 0], x[:, 0]])


def draw_people(sample_size, seed, probabilities):
    rng = np.random.default_rng(seed)
    region = rng.choice(["north", "south", "east"], sample_size, p=probabilities)
    return pd.DataFrame({"income": rng.normal(3e4, 5e3, sample_size), "region": region})


SOURCE, TARGET = draw_people(300, 1, [0.6, 0.3, 0.1]), draw_people(300, 2, [0.2, 0.3, 0.5])
REGION_EFFECTS = {"north": 0, "south": 1000, "east": 5000}


def compute_spending(frame):
    return frame["income"] / 10 + frame["region"].map(REGION_EFFECTS)


def test_interval_equals_t_interval_without_shift_or_learner():
    y = np.resize([1.0, 2.0, 4.0, 5.0], 10)  # light tails, which keep all n − 1 degrees of freedom
    options = {"learner": ZERO_LEARNER, "classifier": DummyClassifier(), "threshold": math.inf}
    estimate = plug_in(np.arange(10), y, np.arange(5), confidence_level=0.9, **options)
    expected = stats.ttest_1samp(y, 0).confidence_interval(0.9)
    assert (estimate.low, estimate.high) == pytest.approx(tuple(expected))
    assert (estimate.effective_sample_size, estimate.weight_cut) == pytest.approx((10, 0))


def test_two_strata_and_unmatched_observation_match_closed_form():
    # Fractions of 3/4 and 1/4 in the source, against 1/5 and 3/5 in the target, with 1/5 beyond both.
    x, y, target = [0.1, 0.1, 0.1, 0.5], np.array([0, 1, 2, 9]), [0.1, 0.5, 0.5, 0.5, 0.9]
    estimate = plug_in(x, y, target, learner=ZERO_LEARNER, classifier=FirstColumnClassifier())
    assert (estimate.threshold, estimate.weight_cut) == pytest.approx((1.6, 0.4))
    # The weights 4/15 and 12/5 are clipped at 8/5, and scaled to 1/9 and 2/3.
    weights, value = np.array([1, 1, 1, 6]) / 9, 19 / 3
    assert (estimate.value, estimate.effective_sample_size) == pytest.approx((value, 81 / 39))
    source_terms = (weights * (y - value)) ** 2 * 4 / 3
    influence = np.array([1 - value, 9 - value, 9 - value, 9 - value, 0])
    target_terms = (influence - influence.mean()) ** 2 / 20
    variance = source_terms.sum() + target_terms.sum()
    assert estimate.variance == pytest.approx(variance)
    variances_of_variance = [
        max(len(s) * s.var(), 2 * s.sum() ** 2 / (len(s) - 1)) for s in (source_terms, target_terms)
    ]
    critical_value = stats.t.ppf(0.975, 2 * variance**2 / sum(variances_of_variance))
    assert estimate.high - value == pytest.approx(
        critical_value * variance**0.5 + 0.4 * value
    )  # f̂ = 0 is at distance `value` from the weighted mean


@pytest.mark.parametrize(
    ("y", "standard_deviation"), [([1, -1, 0, 0], 0.5**0.5), ([-2, -2, -2, 1], 2**0.5)]
)
def test_truncation_margin_uses_larger_of_unweighted_and_weighted_deviation(y, standard_deviation):
    x, target = [0.1, 0.1, 0.1, 0.5], [0.1, 0.5, 0.5, 0.5, 0.9]
    options = {
        "learner": ZERO_LEARNER,
        "classifier": FirstColumnClassifier(),
        "confidence_level": 1e-12,
    }
    assert plug_in(x, y, target, **options).high == pytest.approx(0.4 * standard_deviation)


def test_weights_match_scikit_learn_isotonic_odds():
    rng = np.random.default_rng(1)
    source, target = rng.normal(size=300).round(1), rng.normal(1, 1, 200).round(1)
    labels = np.repeat([0, 1], [300, 200])
    predict_probability = IsotonicRegression().fit(np.append(source, target), labels).predict
    calibrated_weights = calibrate_weights(source, target)
    assert calibrated_weights.source_weights == pytest.approx(
        predict_probability(source) / (1 - predict_probability(source)) * 1.5
    )
    assert calibrated_weights.unmatched_fraction == pytest.approx(
        np.mean(predict_probability(target) == 1)
    )


def test_threshold_matches_numerical_minimizer():
    rng = np.random.default_rng(1)
    calibrated_weights = calibrate_weights(rng.normal(size=2000), rng.normal(1.5, 1, 3000))

    def compute_risk(threshold):
        return (
            calibrated_weights.compute_truncated_mass(threshold).mean() ** 2
            + np.mean(np.minimum(calibrated_weights.source_weights, threshold) ** 2) / 2000
        )

    minimum_risk = minimize_scalar(
        compute_risk, bounds=(1, calibrated_weights.source_weights.max())
    ).fun
    assert compute_risk(calibrated_weights.select_threshold()) <= minimum_risk * (1 + 1e-9)
    assert calibrated_weights.select_threshold() == pytest.approx(
        2000
        * calibrated_weights.compute_truncated_mass(calibrated_weights.select_threshold()).mean()
    )


def test_nearest_neighbor_predictions_are_out_of_fold():
    x, y = np.random.default_rng(1).random((2, 400))
    options = {"learner": KNeighborsRegressor(1), "classifier": DummyClassifier()}
    # The residuals have twice the variance of y, and the predictions add as much as y's.
    assert plug_in(x, y, 1 - x, **options).variance == pytest.approx(3 / 12 / 400, rel=0.2)


@pytest.mark.parametrize("target_size", [40, 800])
def test_interval_covers_when_only_weights_are_correct(target_size):
    rng, estimates = np.random.default_rng(1), []
    for _ in range(150):
        x, target = rng.normal(size=400), rng.normal(0.5, 1, target_size)
        y = x + rng.normal(size=400)
        estimates.append(
            plug_in(x, y, target, learner=GlobalMean(), classifier=Logistic(), folds=2)
        )
    assert np.mean([estimate.low < 0.5 < estimate.high for estimate in estimates]) > 0.9
    error = math.sqrt(np.mean([(estimate.value - 0.5) ** 2 for estimate in estimates]))
    assert 0.8 < np.mean([estimate.standard_error for estimate in estimates]) / error < 1.6


@pytest.mark.parametrize("options", [{}, LINEAR_MODELS])
def test_second_moment_includes_noise_variance(options):
    rng = np.random.default_rng(1)
    x = rng.random(2000)
    estimate = plug_in(x, x + rng.normal(size=2000), rng.random(2000) ** 0.5, power=2, **options)
    assert abs(estimate.value - 1.5) < 4 * estimate.standard_error < 0.3


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"learner": RandomForestRegressor(3, random_state=1), "classifier": LogisticRegression()},
        {"learner": GlobalMean(), "classifier": RandomForestClassifier(3, random_state=1)},
    ],
)
def test_sorted_input_gives_exact_second_moment(options):
    rng = np.random.default_rng(0)
    x, target = np.sort(rng.random(1000)), np.sort(rng.random(2000) ** 0.5)
    estimate = plug_in(x, np.sqrt(2 * x), target, power=2, **options)
    if isinstance(options.get("learner"), GlobalMean):  # both models are misspecified
        assert 1 < estimate.value < 1.4
    else:
        assert abs(estimate.value - 4 / 3) < 4 * estimate.standard_error < 0.05


def test_estimate_is_invariant_to_class_weights():
    rng = np.random.default_rng(1)
    x, target = rng.normal(size=500), rng.normal(0.5, 1, 5000)
    unweighted, balanced = (
        plug_in(
            x, x, target, learner=ZERO_LEARNER, classifier=LogisticRegression(class_weight=weight)
        )
        for weight in (None, "balanced")
    )
    assert balanced.value == pytest.approx(unweighted.value, abs=unweighted.standard_error / 4)


def test_estimate_is_robust_to_covariate_outlier():
    x, target = np.random.default_rng(1).random((2, 300))
    estimate = plug_in(np.r_[x[2:], 8, 1e9], np.r_[x[2:], 0.5, 0.5], np.sqrt(target))
    assert estimate.value == pytest.approx(np.sqrt(target).mean(), abs=0.03)


def test_estimate_is_invariant_to_units_and_table_format():
    estimate = plug_in(SOURCE, compute_spending(SOURCE), TARGET)
    assert estimate.value == pytest.approx(compute_spending(TARGET).mean(), rel=1e-4)
    for convert in [
        lambda frame: frame.assign(income=frame["income"] / 1e9 + 7).astype({"region": "category"}),
        lambda frame: frame.to_numpy().tolist(),
    ]:
        converted_result = plug_in(convert(SOURCE), compute_spending(SOURCE) / 1e6, convert(TARGET))
        assert 1e6 * converted_result.high == pytest.approx(estimate.high, rel=1e-6)


def test_column_transformer_selects_columns_by_name():
    encoder = make_column_transformer((OneHotEncoder(), ["region"]), remainder="passthrough")
    options = {
        "learner": make_pipeline(encoder, LinearRegression(tol=1e-12)),
        "classifier": DummyClassifier(),
    }
    estimate = plug_in(SOURCE, compute_spending(SOURCE), TARGET, **options)
    assert estimate.value == pytest.approx(compute_spending(TARGET).mean())


def test_results_support_repr_and_pickle():
    estimate = plug_in(SOURCE, compute_spending(SOURCE), TARGET, confidence_level=0.9)
    assert pickle.loads(pickle.dumps(estimate)) == estimate
    assert f"90% interval: {estimate.low:,.0f} to {estimate.high:,.0f}" in repr(estimate)
    ratio = fit_ratio(SOURCE, TARGET)
    assert (pickle.loads(pickle.dumps(ratio))(TARGET) == ratio(TARGET)).all()


def test_effect_on_treated_variance_matches_treated_sample():
    # The confounder cancels within each treated observation, which leaves only the effect's own variance.
    rng = np.random.default_rng(1)
    x, gain = rng.normal(size=500), rng.normal(2, 1, 500)
    treated = rng.normal(size=500) < x / 2
    effect = effect_on_treated(x, 10 * x + treated * gain, treated.astype(np.int8), **LINEAR_MODELS)
    expected = (gain[treated].mean(), stats.sem(gain[treated]))
    assert (effect.value, effect.standard_error) == pytest.approx(expected)
    assert effect.high - effect.value == pytest.approx(effect.value - effect.low)
    assert effect.high > effect.low


@pytest.mark.parametrize("event", [0, 1])
def test_treated_group_without_events_gets_clopper_pearson_limit(event):
    rng = np.random.default_rng(5)
    x, treated = rng.normal(size=(2000, 1)), np.arange(2000) < 40
    has_event = (rng.random(2000) < 0.01) & ~treated
    effect = effect_on_treated(x, 1.0 * (has_event == event), treated)
    assert effect.low < 0 < effect.high
    margin = effect.high - effect.value if event else effect.value - effect.low
    assert margin == pytest.approx(stats.binomtest(0, 40).proportion_ci().high, rel=0.01)


@pytest.mark.parametrize("event_count", [0, 1, 3])
def test_interval_covers_when_treated_costs_are_few_and_small(event_count):
    rng = np.random.default_rng(0)
    x, treated = rng.normal(size=(2000, 1)), np.arange(2000) < 30
    y = (rng.random(2000) < 0.08) * rng.lognormal(7, 1, 2000)
    y[:30] = 200 * (np.arange(30) < event_count)
    effect = effect_on_treated(x, y, treated, **LINEAR_MODELS)
    assert effect.low < 0 < effect.high < 300


def test_part_introduction_prints_documented_output(capsys):
    page = (Path(__file__).parents[2] / "book/parts/moments.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```\n\n```text\n(.*?)```", page, re.DOTALL)
    assert len(examples) == page.count("```python") > 0
    for code, expected_output in examples:
        exec(code, {})
        printed_text = capsys.readouterr().out
        numbers = [
            [float(token.replace(",", "")) for token in re.findall(r"\d[\d,]*\.?\d*", text)]
            for text in (printed_text, expected_output)
        ]
        assert numbers[0] == pytest.approx(numbers[1], rel=0.1)


def test_custom_models_do_not_import_scikit_learn_or_pandas():
    program = (
        "import sys; from minimaxlab.moments import plug_in, learners, density_ratio;"
        "x = [0, 0.2, 0.4, 0.6, 0.8, 1] * 5;"
        "plug_in(x, x, x, learner=learners.GlobalMean(), classifier=density_ratio.Logistic());"
        "sys.exit('sklearn' in sys.modules or 'pandas' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_half_unsupported_target_requires_explicit_threshold():
    x, target = np.linspace(0, 1, 300), np.linspace(0, 2, 300)
    with pytest.raises(ValueError, match=r"overlap fails: 5\d% of the target"):
        plug_in(x, x**2, target, **LINEAR_MODELS)
    estimate = plug_in(x, x**2, target, threshold=10, **LINEAR_MODELS)
    assert estimate.weight_cut == pytest.approx(0.5, abs=0.04)


def call_plug_in(x=SOURCE, target=TARGET, **options):
    return plug_in(x, compute_spending(SOURCE), target, **options)


@pytest.mark.parametrize(
    ("call", "expected_message"),
    [
        (lambda: call_plug_in(SOURCE.assign(income=np.nan)), "x's column 'income' is missing"),
        (lambda: call_plug_in(SOURCE.assign(income=pd.NaT)), "x's column 'income' must hold real"),
        (
            lambda: call_plug_in(target=TARGET.assign(region=None)),
            "x_target's column 'region' is miss",
        ),
        (
            lambda: call_plug_in(SOURCE.assign(region="r" + SOURCE.index.astype(str))),
            "303 categories",
        ),
        (
            lambda: call_plug_in(target=TARGET.rename(columns={"income": "pay"})),
            "must have the col",
        ),
        (lambda: call_plug_in(target=TARGET[["region", "income"]]), "in that order"),
        (
            lambda: call_plug_in(*[SOURCE.set_axis(["a", "a"], axis=1)] * 2),
            "two columns called 'a'",
        ),
        (lambda: call_plug_in(target=TARGET.assign(region="abroad")), "overlap fails: 100%"),
        (lambda: call_plug_in(target=np.ones((3, 2, 2))), r"shape \(n, d\)"),
        (lambda: call_plug_in(np.ma.masked_less(np.eye(300, 2), 1), np.eye(2)), "0 is missing"),
        (lambda: call_plug_in(folds=1), "folds"),
        (lambda: call_plug_in(confidence_level=95), "confidence_level"),
        (lambda: call_plug_in(threshold=-1), "threshold"),
        (
            lambda: fit_ratio(SOURCE, TARGET)(TARGET.assign(region="abroad")),
            "'abroad', which was not seen in fit",
        ),
        (
            lambda: effect_on_treated(SOURCE, compute_spending(SOURCE), SOURCE["income"]),
            "treated must be",
        ),
        (
            lambda: effect_on_treated(SOURCE, compute_spending(SOURCE), [0] * 300),
            "the treated group",
        ),
        (
            lambda: effect_on_treated(SOURCE, compute_spending(SOURCE), [1] * 300),
            "the untreated group",
        ),
    ],
)
def test_invalid_input_raises_specific_error(call, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        call()
