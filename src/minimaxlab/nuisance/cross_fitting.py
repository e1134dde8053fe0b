"""The cross-fitting loop: each row is predicted by a model that was fitted without it."""

import copy
import time
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np

from minimaxlab.nuisance.default_models import DefaultModel, DefaultRegressor
from minimaxlab.nuisance.models import (
    fit_classifier,
    fit_regressor,
    predict_finite,
    predict_probabilities,
)
from minimaxlab.numerics.arrays import Array, Integers, Mask
from minimaxlab.validation.splits import Split
from minimaxlab.validation.tables import FeatureTable, Table, selects_columns

Task = Literal["regression", "classification"]

MAX_ONE_HOT_CELLS = 200_000_000  # 1.6 GB
PROGRESS_SECONDS = 10.0  # CPU time for all the folds, from which a progress bar is shown


def cross_fit(
    model: Any,  # noqa: ANN401 (a Regressor or a Classifier, according to `task`)
    features: FeatureTable,
    y: Array | Mask,
    splits: Sequence[Split],
    *,
    task: Task,
    train_mask: Mask | None = None,
    treated: Mask | None = None,
    shuffle_seed: int | None = None,
) -> Array:
    """Out-of-fold estimates of E[y | x], with NaN for a row that is in no test set.

    Parameters
    ----------
    model
        A copy is fitted for each split.
    features, y, splits
        The inputs and labels of every row, and the pairs of training and test indices.
    task
        With "classification", y is 0 or 1, and the estimate is the probability of 1.
    train_mask
        Restricts every training set, to one arm for example. Test sets are not restricted.
    treated
        For a `DefaultRegressor`, which then fits both arms at once. The result has shape (2, n):
        the means without treatment, and with it.
    shuffle_seed
        If given, each training set is shuffled with it.
    """
    predictions = np.full(len(y) if treated is None else (2, len(y)), np.nan)
    description = "outcome model" if task == "regression" else "classifier"
    for train, test in _report_progress(splits, description):
        if not len(test):
            continue
        indices = train if train_mask is None else train[train_mask[train]]
        if shuffle_seed is not None:
            indices = np.random.default_rng(shuffle_seed).permutation(indices)
        x_train, x_test = (_select_rows(features, subset, model) for subset in (indices, test))
        if treated is None:
            predictions[test] = _fit_predict(model, task, x_train, y[indices], x_test)
        else:
            fit: DefaultRegressor = copy.copy(model).fit(x_train, y[indices], treated[indices])
            predictions[:, test] = [fit.predict(x_test, arm) for arm in (False, True)]
    return predictions


def prepare_input(model: object, matrix: Array, level_counts: Integers) -> Array:
    """`matrix` for a default model. Any other gets each category as a 0/1 column per level."""
    if isinstance(model, DefaultModel) or not level_counts.any():
        return matrix
    widths = np.maximum(level_counts, 1)
    if len(matrix) * widths.sum() > MAX_ONE_HOT_CELLS:
        raise ValueError(
            f"{type(model).__name__} would get {len(matrix):,} rows by {widths.sum():,} one-hot"
            f" columns, and the limit is {MAX_ONE_HOT_CELLS:,} cells. Use the default models, or a"
            " pipeline whose ColumnTransformer encodes the categories"
        )
    one_hot_matrix = np.zeros((len(matrix), widths.sum()))
    for values, count, start in zip(matrix.T, level_counts, widths.cumsum() - widths, strict=True):
        if count:
            one_hot_matrix[np.arange(len(matrix)), start + values.astype(np.int64)] = 1
        else:
            one_hot_matrix[:, start] = values
    return one_hot_matrix


def _report_progress(splits: Sequence[Split], description: str) -> Iterator[Split]:
    """Yield the `splits`, with a progress bar after the first if it was slow."""
    start = time.thread_time()
    yield from splits[:1]
    if (time.thread_time() - start) * len(splits) < PROGRESS_SECONDS:
        yield from splits[1:]
        return
    from tqdm import tqdm

    yield from tqdm(splits[1:], description, len(splits), leave=False, initial=1, unit="fold")


def _fit_predict(model: Any, task: Task, x_train: Table, y_train: Any, x_test: Table) -> Array:  # noqa: ANN401
    if task == "regression":
        return predict_finite(fit_regressor(model, x_train, y_train), x_test)
    labels = y_train.astype(int)
    if not np.ptp(labels):  # most classifiers reject a single class
        return np.full(len(x_test), float(labels[0]))
    return predict_probabilities(fit_classifier(model, x_train, labels), x_test)[:, 1]


def _select_rows(features: FeatureTable, indices: Integers, model: object) -> Table:
    """Rows of the matrix, or of the user's table if `model` contains a ColumnTransformer."""
    if selects_columns(model):
        return features.select_original_rows(indices)
    return prepare_input(model, features.matrix[indices], features.level_counts)
