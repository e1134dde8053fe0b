"""The default outcome and propensity models. scikit-learn is imported only for boosted trees.

They take a category as one column of codes, and do not depend on a column's units. They expect rows
in random order, since a large sample is fitted on its first rows.
"""

import math
from functools import cache
from typing import Self

import numpy as np
from scipy.special import expit
from threadpoolctl import ThreadpoolController

from minimaxlab.nuisance.expansion import Expansion, fit_expansion
from minimaxlab.numerics.arrays import Array, Integers, Mask

MAX_FEATURES = 2000  # numeric columns plus the levels of all categories
MAX_EXPANSION_ROWS, MAX_EXPANSION_CELLS = 8000, 8_000_000
MIN_TREE_ROWS, MAX_TREE_ROWS, MAX_TREE_CELLS = 5000, 200_000, 20_000_000


class DefaultModel:
    """`level_counts` has each column's number of levels, or 0 if it is numeric."""

    def __init__(self, level_counts: Integers) -> None:
        self.level_counts = level_counts
        self.feature_count = int(np.maximum(level_counts, 1).sum())
        if self.feature_count > MAX_FEATURES:
            raise ValueError(
                f"the default models take at most {MAX_FEATURES:,} columns, counting each level of a"
                f" category as one; got {self.feature_count:,}. Drop columns, group levels, or pass"
                " your own models"
            )

    def select_rows(self, labels: Mask) -> Integers:
        """The first rows, up to the expansion's limit, of which the rarer label may fill half."""
        limit = min(MAX_EXPANSION_ROWS, MAX_EXPANSION_CELLS // self.feature_count)
        minority_indices, majority_indices = sorted(
            (np.flatnonzero(labels), np.flatnonzero(~labels)), key=len
        )
        minority_indices = minority_indices[: limit // 2]
        return np.sort(
            np.append(minority_indices, majority_indices[: limit - len(minority_indices)])
        )


class DefaultRegressor(DefaultModel):
    """An `Expansion`, and in a large sample boosted trees on its residuals, if they help.

    Given `treated`, one model serves both arms, so that each arm informs the other.
    """

    def fit(self, x: Array, y: Array, treated: Mask | None = None) -> Self:
        low, high = y.min(), y.max()
        is_binary = bool(np.all((y == low) | (y == high)))
        self.limits = (low, high) if is_binary else (-np.inf, np.inf)
        self.expansion: Expansion | None = None
        self.trees = None
        if low == high:
            return self
        self.center = y.mean()
        self.scale = (high - low) * np.std((y - self.center) / (high - low))  # cannot underflow
        y = (y - self.center) / self.scale
        level_counts = self.level_counts if treated is None else np.append(self.level_counts, 0)

        def get_inputs(indices: Integers | slice) -> Array:
            return (
                x[indices] if treated is None else np.column_stack([x[indices], treated[indices]])
            )

        indices = self.select_rows(np.zeros(len(y), dtype=bool) if treated is None else treated)
        with _get_thread_controller().limit(limits=1, user_api="blas"):
            self.expansion = fit_expansion(
                get_inputs(indices),
                y[indices],
                level_counts,
                treatment_column=None if treated is None else x.shape[1],
            )
        if len(y) >= MIN_TREE_ROWS:
            subset = slice(min(MAX_TREE_ROWS, MAX_TREE_CELLS // x.shape[1]))
            inputs = get_inputs(subset)
            self._fit_trees(inputs, y[subset] - self.expansion.predict(inputs), level_counts)
        return self

    def predict(self, x: Array, treated: bool | None = None) -> Array:
        """The mean outcome at each row; in the arm `treated`, if `fit` was given the arms."""
        if self.expansion is None:
            return np.full(len(x), self.limits[0])
        if treated is not None:
            x = np.column_stack([x, np.full(len(x), treated)])
        predictions = self.expansion.predict(x)
        if self.trees is not None:
            predictions += self.residual_scale * self.trees.predict(x)
        return np.asarray(np.clip(self.center + self.scale * predictions, *self.limits))

    def _fit_trees(self, x: Array, residuals: Array, level_counts: Integers) -> None:
        from sklearn.ensemble import HistGradientBoostingRegressor

        self.residual_scale = max(residuals.std(), 1e-9)
        trees = HistGradientBoostingRegressor(
            learning_rate=0.2,
            max_leaf_nodes=16,
            categorical_features=(level_counts > 0) & (level_counts <= 255),
            early_stopping=True,
            validation_fraction=0.2,
            n_iter_no_change=5,
            tol=5e-4,
            random_state=0,
        ).fit(x, residuals / self.residual_scale)
        if trees.validation_score_[-1] > trees.validation_score_[0]:
            self.trees = trees


class DefaultClassifier(DefaultModel):
    """An `Expansion` of the log odds. The labels must include both 0 and 1."""

    def fit(self, x: Array, y: Array) -> Self:
        indices = self.select_rows(y == 1)
        labels = y[indices].astype(float)
        with _get_thread_controller().limit(limits=1, user_api="blas"):
            self.expansion = fit_expansion(x[indices], labels, self.level_counts, is_logistic=True)
        # Sampling by label shifts the log odds by a constant.
        self.offset = math.log(y.sum() / labels.sum() * (1 - labels).sum() / (1 - y).sum())
        return self

    def predict_proba(self, x: Array) -> Array:
        log_odds = np.clip(self.expansion.predict(x) + self.offset, -30, 30)
        return np.column_stack([expit(-log_odds), expit(log_odds)])


@cache
def _get_thread_controller() -> ThreadpoolController:
    """On small matrices, the thread pools of NumPy's and SciPy's BLAS slow each other down."""
    return ThreadpoolController()
