"""The likelihood ratio w = p*/p0, estimated by classifying points as target or source."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import expit

from minimaxlab.nuisance.cross_fitting import prepare_input
from minimaxlab.nuisance.default_models import DefaultClassifier
from minimaxlab.nuisance.models import Classifier, fit_classifier, predict_probabilities
from minimaxlab.numerics.arrays import Array
from minimaxlab.validation.arrays import get_column_names
from minimaxlab.validation.encoders import TableEncoder
from minimaxlab.validation.tables import concatenate_tables, selects_columns

MAX_LOG_TILT = 30  # larger than any class weighting produces


@dataclass(frozen=True)
class FittedRatio:
    """ŵ(x) = P(target | x) / P(source | x), over the odds that the classifier gives a priori."""

    model: Classifier
    encoder: TableEncoder
    prior_odds: float  # target size over source size, unless the classifier reweights them
    column_names: tuple[Hashable, ...] = ()

    def __call__(self, x: ArrayLike) -> Array:
        """ŵ at each row. It is infinite where the classifier is certain of the target."""
        matrix = self.encoder.encode(x, "x")
        if selects_columns(self.model):
            points = concatenate_tables([x], self.column_names)
        else:
            points = prepare_input(self.model, matrix, self.encoder.level_counts)
        p_source, p_target = predict_probabilities(self.model, points).T
        with np.errstate(divide="ignore", over="ignore"):
            return np.asarray(p_target / p_source / self.prior_odds)


def fit_ratio(
    x_source: ArrayLike,
    x_target: ArrayLike,
    *,
    classifier: Classifier | None = None,
    rng: int | np.random.Generator | None = 0,
) -> FittedRatio:
    """Estimate the likelihood ratio of target to source, by Bayes' rule from a classifier.

    The classifier may reweight or resample the two classes: its intercept is refitted.

    Parameters
    ----------
    x_source, x_target : array_like or data frame
        A sample from each population, as in `plug_in`.
    classifier : classifier, optional
        A copy is fitted to label 0 on source rows and label 1 on target rows. The default is
        `plug_in`'s.
    rng : int, Generator or None, default 0
        Seeds the order in which the classifier sees the rows.

    Returns
    -------
    callable
        The ratio at each row of a table.

    Examples
    --------
    >>> from minimaxlab.moments import fit_ratio
    >>> ratio = fit_ratio(["town"] * 500 + ["farm"] * 500, ["town"] * 1500 + ["farm"] * 500)
    >>> ratio(["town", "farm"]).round(1)
    array([1.5, 0.5])
    """
    encoder = TableEncoder.from_tables(x_source=x_source, x_target=x_target)
    source, target = encoder.encode(x_source, "x_source"), encoder.encode(x_target, "x_target")
    if classifier is None:
        classifier = DefaultClassifier(encoder.level_counts)
    column_names = get_column_names(x_source)
    if selects_columns(classifier):
        points = concatenate_tables([x_source, x_target], column_names)
    else:
        points = prepare_input(classifier, np.concatenate([source, target]), encoder.level_counts)
    order = np.random.default_rng(rng).permutation(len(points))
    model = fit_classifier(
        classifier, points.take(order, axis=0), (order >= len(source)).astype(int)
    )
    tilt = _estimate_tilt(predict_probabilities(model, points), len(target))
    return FittedRatio(model, encoder, tilt * len(target) / len(source), column_names)


def _estimate_tilt(probabilities: Array, target_count: int) -> float:
    """The factor by which to divide the odds so that the probabilities sum to `target_count`.

    This is the likelihood equation for an intercept, so plain logistic regression has factor 1.
    """
    p_source, p_target = probabilities.T

    def compute_residual(log_tilt: float) -> float:
        return float(np.sum(p_target / (p_target + math.exp(log_tilt) * p_source))) - target_count

    if abs(compute_residual(0)) < 1e-6:
        return 1.0
    if not compute_residual(-MAX_LOG_TILT) > 0 > compute_residual(MAX_LOG_TILT):
        return 1.0
    return math.exp(brentq(compute_residual, -MAX_LOG_TILT, MAX_LOG_TILT))


class Logistic:
    """Unpenalised logistic regression on ``features(x)`` and a constant, by Newton's method.

    It agrees with scikit-learn's at ``alpha=0``, and is quick enough to be fitted thousands of times.
    """

    def __init__(self, features: Callable[[Array], Array] = np.asarray) -> None:
        self.features = features

    def fit(self, x: Array, y: Array, sample_weight: Array | None = None) -> Self:
        design = self._build_design(x)
        weighted_design = design if sample_weight is None else design * sample_weight
        self.coefficients = np.zeros(len(design))
        for _ in range(25):
            probability = expit(self.coefficients @ design)
            hessian = (weighted_design * (probability * (1 - probability))) @ design.T
            try:
                step = np.linalg.solve(hessian, weighted_design @ (y - probability))
            except np.linalg.LinAlgError:
                break
            self.coefficients += step
            if np.abs(step).max() < 1e-5:  # convergence is quadratic, so 1e-10 remains
                return self
        raise ValueError(
            f"logistic regression on x of shape {np.shape(x)} did not converge: the features are"
            " collinear or separate the classes"
        )

    def predict_proba(self, x: Array) -> Array:
        log_odds = self.coefficients @ self._build_design(x)
        return np.column_stack([expit(-log_odds), expit(log_odds)])

    def _build_design(self, x: Array) -> Array:
        return np.vstack([np.ones(len(x)), self.features(x).T])
