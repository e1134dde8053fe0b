"""Cross-fitted propensities and doubly robust scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from minimaxlab.nuisance.clipping import compute_propensity_limits
from minimaxlab.nuisance.cross_fitting import Task, cross_fit
from minimaxlab.nuisance.default_models import DefaultClassifier, DefaultRegressor
from minimaxlab.nuisance.models import is_classifier, seed_model
from minimaxlab.nuisance.splits import thin_training_sets
from minimaxlab.numerics.arrays import Array, Mask
from minimaxlab.projection.nuisances import compute_scores
from minimaxlab.validation.causal import CausalData, check_arm_sizes
from minimaxlab.validation.splits import Split


@dataclass(frozen=True)
class NuisanceModels:
    """The user's two models, with None for a default. Only the defaults get shuffled rows."""

    outcome_model: Any
    propensity_model: Any
    seed: int

    def __post_init__(self) -> None:
        for name, model, method, example in [
            ("outcome_model", self.outcome_model, "predict", "LinearRegression()"),
            ("propensity_model", self.propensity_model, "predict_proba", "LogisticRegression()"),
        ]:
            if model is not None and (isinstance(model, type) or not hasattr(model, method)):
                raise ValueError(
                    f"{name} must be a model with a {method} method, such as {example}; got {model!r}"
                )

    def estimate_propensity(self, data: CausalData, splits: Sequence[Split]) -> Array:
        """The known propensity, or else the out-of-fold estimate."""
        if data.known_propensity is not None:
            return np.broadcast_to(data.known_propensity, len(data.y))
        _check_training_sets(data.treated, splits)
        is_default = self.propensity_model is None
        if is_default and data.groups is not None:
            splits = thin_training_sets(splits, data.treated, data.groups)
        return cross_fit(
            DefaultClassifier(data.confounders.level_counts)
            if is_default
            else seed_model(self.propensity_model, self.seed),
            data.confounders,
            data.treated,
            splits,
            task="classification",
            shuffle_seed=self.seed if is_default else None,
        )

    def limit_propensity(self, data: CausalData, propensity: Array, is_retained: Mask) -> Array:
        """Clip the default model's estimates to the range that the retained treatments support."""
        if self.propensity_model is not None or data.known_propensity is not None:
            return propensity
        limits = compute_propensity_limits(propensity[is_retained], data.treated[is_retained])
        return propensity.clip(*limits)

    def estimate_arm_means(self, data: CausalData, splits: Sequence[Split]) -> Array:
        """The mean outcomes without treatment and with it, as two rows; NaN outside the folds."""
        _check_training_sets(data.treated, splits)
        inputs, task = (
            (data.confounders, data.y, splits),
            _infer_outcome_task(self.outcome_model, data.y),
        )
        if self.outcome_model is None:
            model = DefaultRegressor(data.confounders.level_counts)
            return cross_fit(
                model, *inputs, task=task, treated=data.treated, shuffle_seed=self.seed
            )
        seeded_model = seed_model(self.outcome_model, self.seed)
        return np.array(
            [
                cross_fit(seeded_model, *inputs, task=task, train_mask=in_arm)
                for in_arm in (~data.treated, data.treated)
            ]
        )


def compute_arm_scores(
    data: CausalData, propensity: Array, arm_means: Array, *, targets_treated: bool = False
) -> Array:
    """Doubly robust scores, whose mean estimates the average effect; NaN where `arm_means` is."""
    is_scored = ~np.isnan(arm_means[0])
    y, treated, probability = data.y[is_scored], data.treated[is_scored], propensity[is_scored]
    control_mean, treated_mean = arm_means[:, is_scored]
    scores = np.full(len(data.y), np.nan)
    if targets_treated:
        weights = np.where(treated, 1, -probability / (1 - probability))
        scores[is_scored] = weights * (y - control_mean) / treated.mean()
    else:
        scores[is_scored] = compute_scores(
            y, treated, propensity=probability, control_mean=control_mean, treated_mean=treated_mean
        )
    return scores


def _infer_outcome_task(model: object, y: Array) -> Task:
    if not is_classifier(model):
        return "regression"
    if not hasattr(model, "predict_proba") or not np.isin(y, [0, 1]).all():
        raise ValueError(
            f"outcome_model={model!r} is a classifier, which needs predict_proba and a y of zeros and"
            f" ones; y ranges from {y.min():g} to {y.max():g}: use a regressor"
        )
    return "classification"


def _check_training_sets(treated: Mask, splits: Sequence[Split]) -> None:
    for fold_index, (train, _) in enumerate(splits):
        check_arm_sizes(treated[train], f"the training set of fold {fold_index}", minimum=2)
