"""The documented defaults and limits, each tested at its boundary."""

import math

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit
from sklearn.dummy import DummyRegressor

from minimaxlab.moments import effect_on_treated, fit_ratio, importance_weighted, plug_in, two_stage
from minimaxlab.moments.density_ratio import Logistic
from minimaxlab.moments.learners import GlobalMean, LocalPolynomial
from minimaxlab.moments.shifts import BoxShift

X, Y = np.random.default_rng(0).random((2, 40))


class ScaledOddsClassifier:
    """A classifier whose odds are the first column times a factor. It records its training set."""

    def __init__(self, factor=1):
        self.factor = factor

    def fit(self, x, y):
        self.x_train = x

    def predict_proba(self, x):
        odds = self.factor * x[:, :1]
        return np.hstack([np.ones_like(odds), odds]) / (1 + odds)


CUSTOM_MODELS = {"learner": GlobalMean(), "classifier": ScaledOddsClassifier()}


@pytest.mark.parametrize(
    ("call", "documented"),
    [
        (
            lambda **options: plug_in(X, Y, X, **CUSTOM_MODELS, **options),
            {"folds": 5, "rng": 0, "power": 1},
        ),
        (
            lambda **options: effect_on_treated(X, Y, Y > 0.5, **CUSTOM_MODELS, **options),
            {"folds": 5, "rng": 0},
        ),
        (
            lambda **options: fit_ratio(
                X, Y, classifier=ScaledOddsClassifier(), **options
            ).model.x_train.tolist(),
            {"rng": 0},
        ),
        (
            lambda **options: two_stage(
                X, Y, learner=GlobalMean(), shift=BoxShift(2), power=1, **options
            ),
            {"rng": 0},
        ),
    ],
)
def test_defaults_equal_documented_values(call, documented):
    assert call() == call(**documented)


def test_importance_weighted_accepts_one_observation():
    assert importance_weighted([0.2], [3], shift=BoxShift(2), power=2) == pytest.approx(18)


@pytest.mark.parametrize("factor", [1, math.e, 1e-4])
def test_fit_ratio_corrects_scaled_odds(factor):
    # The source has 1 and 3 observations of the two values, and the target 2 and 1.
    ratio = fit_ratio([2] + [1 / 3] * 3, [2, 2, 1 / 3], classifier=ScaledOddsClassifier(factor))
    assert ratio([2, 1 / 3]) == pytest.approx([8 / 3, 4 / 9])
    assert fit_ratio([1], [1], classifier=ScaledOddsClassifier(factor))([1]) == pytest.approx(1)


def test_logistic_recovers_empirical_log_odds():
    x, y = np.repeat([[-1.0], [1.0]], 10, axis=0), np.repeat([1, 0, 1, 0], [1, 9, 9, 1])
    assert Logistic().fit(x, y).predict_proba(np.array([[2.0]]))[0, 1] == pytest.approx(
        expit(2 * logit(0.9))
    )


@pytest.mark.parametrize("outcome", [0, 1])
def test_constant_binary_outcome_margin_adds_truncated_mass_and_binomial_limit(outcome):
    options = {
        "learner": DummyRegressor(),
        "classifier": ScaledOddsClassifier(),
        "threshold": math.inf,
    }
    estimate = plug_in(np.ones(20), np.full(20, outcome), [1, 1, 1, 5], **options)
    margin = 1 / 4 + 3 / 4 * stats.binomtest(0, 20).proportion_ci().high
    assert (estimate.low, estimate.high) == pytest.approx(
        (1 - margin, 1) if outcome else (0, margin)
    )


def test_constant_nonbinary_outcome_has_zero_margin():
    estimate = plug_in(X, np.full(40, 2), X, **CUSTOM_MODELS)
    assert (estimate.low, estimate.high) == pytest.approx((2, 2))


def test_local_polynomial_doubles_neighborhood_at_most_four_times():
    # A plane takes 11 points at first. All but the farthest of these lie on a line.
    x = np.append([[1, 0]], np.linspace([0, 0], [0.1, 0.1], 16 * 11), axis=0)
    fit = LocalPolynomial(1).fit(x[:-1], x[:-1] @ [2, 3])
    assert fit.predict([[0, 0.1]]) == pytest.approx(0.3)
    with pytest.raises(ValueError, match="to a line"):
        LocalPolynomial(1).fit(x, x @ [2, 3])


@pytest.mark.parametrize("width", [1, 1e-8])
def test_local_polynomial_on_five_points_matches_polyfit_at_any_scale(width):
    fit = LocalPolynomial(1).fit(width * X[:5], Y[:5])
    assert fit.predict(width * X) == pytest.approx(np.polyval(np.polyfit(X[:5], Y[:5], 1), X))
    assert fit.breaks.tolist() == [0, 1]
