"""Fitting a user's regressor or classifier, and checking its predictions.

Models are duck-typed, so scikit-learn is not imported. All of its models qualify.
"""

import copy
from typing import Any, Protocol, cast

from numpy.typing import ArrayLike

from minimaxlab.numerics.arrays import Array
from minimaxlab.validation.arrays import check_column, check_finite, check_numeric_array


class Regressor(Protocol):
    """Fits outcomes y to points x of shape (n, d), in place."""

    def fit(self, x: Array, y: Array, /) -> object: ...

    def predict(self, x: Array, /) -> ArrayLike: ...


class Classifier(Protocol):
    """Fits labels 0 and 1, in place, and predicts their probabilities as two columns."""

    def fit(self, x: Array, y: Array, /) -> object: ...

    def predict_proba(self, x: Array, /) -> ArrayLike: ...


def is_classifier(model: object) -> bool:
    return hasattr(model, "predict_proba") or hasattr(model, "decision_function")


def seed_model[Model](model: Model, seed: int) -> Model:
    """A copy in which every `random_state` that is None, in a step or a splitter too, is `seed`."""
    if isinstance(model, type) or not hasattr(model, "__sklearn_clone__"):
        return model
    seeded_model: Any = model.__sklearn_clone__()
    for name, value in seeded_model.get_params().items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            seeded_model.set_params(**{name: seed})
        elif hasattr(value, "get_n_splits") and getattr(value, "random_state", seed) is None:
            value.random_state = seed
    return cast(Model, seeded_model)


def fit_regressor(learner: Regressor, x: Array, y: Array) -> Regressor:
    """Fit and return a copy of `learner`."""
    model = _clone_model(learner, "learner", "predict")
    if is_classifier(model):
        raise TypeError(f"learner must be a regressor; {type(model).__name__} is a classifier")
    model.fit(x, y)
    return model


def fit_classifier(classifier: Classifier, x: Array, labels: Array) -> Classifier:
    """Fit and return a copy of `classifier`."""
    hint = ". Wrap a classifier that gives only scores in CalibratedClassifierCV"
    model = _clone_model(classifier, "classifier", "predict_proba", hint)
    model.fit(x, labels)
    return model


def predict_finite(model: Regressor, x: Array) -> Array:
    """One finite prediction for each row of `x`."""
    name = f"the predictions of {type(model).__name__}"
    predictions = check_column(model.predict(x), name, len(x))
    check_finite(predictions, name)
    return predictions


def predict_probabilities(model: Classifier, x: Array) -> Array:
    """The probabilities of labels 0 and 1 for each row of `x`, as two columns."""
    name = f"{type(model).__name__}.predict_proba"
    probabilities = check_numeric_array(model.predict_proba(x), name)
    if probabilities.shape != (len(x), 2):
        raise ValueError(f"{name} must return shape ({len(x)}, 2); got {probabilities.shape}")
    low, high = probabilities.min(), probabilities.max()
    if not 0 <= low <= high <= 1:
        raise ValueError(f"{name} must return values in [0, 1]; got {low:g} to {high:g}")
    return probabilities


def _clone_model[Model](model: Model, name: str, predict_method: str, hint: str = "") -> Model:
    if isinstance(model, type):
        raise TypeError(
            f"{name} must be an instance; got the class {model.__name__}: write"
            f" {model.__name__}(), with brackets"
        )
    for method, suffix in (("fit", ""), (predict_method, hint)):
        if not hasattr(model, method):
            raise TypeError(
                f"{name} needs a {method} method; {type(model).__name__} has none{suffix}"
            )
    # A clone discards fitted state, which a warm start would leak into the new fit.
    clone = getattr(model, "__sklearn_clone__", None)
    cloned_model: Model = clone() if clone else copy.deepcopy(model)
    return cloned_model
