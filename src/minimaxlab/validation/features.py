"""Reading X, y and column names by scikit-learn's conventions."""

from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from minimaxlab.numerics.arrays import Array, Mask
from minimaxlab.validation import tables
from minimaxlab.validation.arrays import (
    are_positions,
    check_boolean_array,
    check_column,
    get_column_names,
)
from minimaxlab.validation.stray_values import check_no_missing_code
from minimaxlab.validation.tables import Columns, Table

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


def validate_columns(estimator: BaseEstimator, X: Table, *, reset: bool) -> Columns:
    """X's columns by name, or by position if it has no names.

    `reset`, as in `fit`, records `n_features_in_` and `feature_names_in_` on the estimator. Otherwise
    X must agree with them, and its columns are returned under the names seen in `fit`.
    """
    if not reset:
        return _check_expected_columns(X, estimator._column_names, type(estimator).__name__)
    columns = tables.split_columns(_check_feature_table(X, allow_1d=False), "X")
    estimator.n_features_in_, estimator._column_names = len(columns), tuple(columns)
    vars(estimator).pop("feature_names_in_", None)
    if all(isinstance(name, str) for name in columns):
        estimator.feature_names_in_ = np.array(list(columns), dtype=object)
    return columns


def validate_column_subset(
    X: Table,
    required_names: Sequence[Hashable],
    fitted_names: tuple[Hashable, ...],
    estimator_name: str,
) -> Columns:
    """X's columns, which must include the `required_names`.

    If both X and `fitted_names` have names, the order is free. Otherwise X must have all the `fitted_names`
    columns, or only the `required_names`.
    """
    names = get_column_names(_convert_named_series(X))
    if required_names and names and _are_labels_comparable(names, fitted_names):
        if missing_names := [name for name in required_names if name not in names]:
            raise ValueError(f"X must have the column {missing_names[0]!r}; it has {list(names)}")
        return _check_expected_columns(X, names, estimator_name)
    shape = np.shape(X) if hasattr(X, "shape") else np.array(X, dtype=object).shape
    column_count = shape[1] if len(shape) > 1 else 1
    is_subset = required_names and column_count == len(required_names) != len(fitted_names)
    return _check_expected_columns(
        X, tuple(required_names) if is_subset else fitted_names, estimator_name
    )


def resolve_column_names(
    selection: Any,  # noqa: ANN401 (None, or one or more names or positions)
    parameter: str,
    column_names: Iterable[Hashable],
) -> list[Hashable]:
    """The names of the columns that `selection` lists by name or by position.

    If any column has an integer label, every integer in `selection` is a label.
    """
    if selection is None:
        return []
    is_collection = isinstance(selection, Iterable) and not isinstance(selection, str)
    available_names, resolved_names = list(column_names), []
    has_integer_labels = any(isinstance(name, int | np.integer) for name in available_names)
    positions = range(0 if has_integer_labels else len(available_names))
    for key in selection if is_collection else [selection]:
        is_position = isinstance(key, int | np.integer) and key in positions
        if isinstance(key, bool | np.bool_) or not (key in available_names or is_position):
            message = f"{parameter} names the column {key!r}, but X has {available_names}"
            if isinstance(key, str) and are_positions(tuple(available_names)):
                message += '. In a Pipeline, keep the names with set_output(transform="pandas")'
            raise ValueError(message)
        resolved_names.append(
            available_names[available_names.index(key) if key in available_names else key]
        )
    if len(set(resolved_names)) < len(resolved_names):
        raise ValueError(f"{parameter} names a column twice; got {resolved_names}")
    return resolved_names


def validate_treated(treated: ArrayLike | None, row_count: int) -> Mask:
    """The treatment mask. `treated=None` marks every row as treated."""
    if treated is None:
        return np.ones(row_count, dtype=bool)
    return check_boolean_array(treated, "treated", row_count)


def validate_outcome(y: ArrayLike | None, is_required: Mask) -> Array:
    """The outcomes, which may be missing where `is_required` is False."""
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    outcomes = check_column(y, "y", len(is_required))
    name = getattr(y, "name", None)
    label = f"y ({name!r})" if name else "y"
    tables.check_complete(np.isfinite(outcomes) | ~is_required, label)
    row_indices = np.flatnonzero(is_required)
    check_no_missing_code(outcomes.take(row_indices), label, row_indices)
    return outcomes


def _are_labels_comparable(names: tuple[Hashable, ...], fitted_names: tuple[Hashable, ...]) -> bool:
    """Whether `names` are labels of the same kind as `fitted_names`, which may be positions."""
    if are_positions(fitted_names):
        return {*names} <= {*fitted_names}
    return not are_positions(names) or bool({*names} & {*fitted_names})


def _check_expected_columns(
    X: Table, expected: tuple[Hashable, ...], estimator_name: str
) -> Columns:
    table = _check_feature_table(X, allow_1d=len(expected) == 1)
    if (column_count := len(tables.split_columns(table, "X"))) != len(expected):
        raise ValueError(
            f"X has {column_count} features, but {estimator_name} is expecting {len(expected)}"
            f" features as input: {list(expected)}"
        )
    return tables.match_columns(table, "X", expected)


def _convert_named_series(X: Table) -> Table:
    return X.to_frame() if hasattr(X, "to_frame") and X.name not in (None, "") else X


def _check_feature_table(X: Table, *, allow_1d: bool) -> Table:
    """X as a frame, series or array, with the errors that scikit-learn's estimator checks require."""
    if hasattr(X, "to_frame"):
        return _convert_named_series(X)
    if not get_column_names(X):
        X = tables.convert_to_array(X, "X")
        if X.ndim < 2 and not allow_1d:
            raise ValueError(
                f"X must be two-dimensional; got shape {X.shape}."
                " Reshape your data with X.reshape(-1, 1) if it has one covariate"
            )
        if X.shape[1:] == (0,):
            raise ValueError(
                f"X has 0 feature(s) (shape={X.shape}) while a minimum of 1 is required."
            )
        if X.dtype.kind == "c":
            raise ValueError(f"Complex data not supported: X has dtype {X.dtype}")
    return X
