"""Checks of numeric arrays, through which every public function reads its input.

Frames and series of pandas, polars and pyarrow are duck-typed, so none of them is imported.
"""

from collections.abc import Hashable
from datetime import date, timedelta
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from minimaxlab.numerics.arrays import Array, Mask

# NumPy would silently cast most of these to floats: NaT to −9.2e18, and "02134" to 2134.
NON_NUMERIC_KINDS = {
    "M": "dates",
    "m": "durations",
    "U": "text",
    "S": "text",
    "T": "text",
    "c": "complex numbers",
}
NON_NUMERIC_TYPES = (
    ((date, np.datetime64), "dates"),
    ((timedelta, np.timedelta64), "durations"),
    ((str, bytes), "text"),
    ((complex, np.complexfloating), "complex numbers"),
)


def check_numeric_array(values: ArrayLike, name: str) -> Array:
    """A float array, in which a missing or masked value is NaN."""
    try:
        for column_name in get_column_names(values):  # converting a frame may cast dates to floats
            column = np.asarray(values[column_name])  # type: ignore[call-overload,index]
            if non_numeric_kind := _find_non_numeric_kind(column):
                raise TypeError(f"got {non_numeric_kind}, in column {column_name!r}")
        array = _convert_to_numpy(values)
        if non_numeric_kind := _find_non_numeric_kind(array):
            raise TypeError(f"got {non_numeric_kind}, with dtype {array.dtype}")
        return np.asarray(array, dtype=float)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from None


def get_float_dtype(values: object) -> type[np.floating[Any]]:
    """The floating-point type of `values`, which determines how a decimal such as 0.7 was rounded."""
    dtype = np.asarray(values).dtype
    return dtype.type if dtype.kind == "f" and dtype.itemsize < 8 else np.float64


def is_boolean_array(values: ArrayLike) -> bool:
    """Whether every value that is not missing is True or False."""
    array = np.asarray(values)
    if array.dtype != object:
        return bool(array.dtype == bool)
    elements = _convert_to_numpy(values).flat
    value_types = {type(value) for value in elements if value is not None and value == value}
    return bool(value_types) and value_types <= {bool, np.bool_}


def check_boolean_array(values: ArrayLike, name: str, row_count: int) -> Mask:
    """A boolean array of shape (row_count,), from booleans or from zeros and ones."""
    if type(values) is np.ndarray and values.dtype == bool and values.shape == (row_count,):
        return values
    column = check_column(values, name, row_count)
    mask: Mask = column == 1
    if (is_invalid := ~mask & (column != 0)).any():
        index = is_invalid.argmax()
        raise ValueError(f"{name} must be True or False, or 1 or 0; row {index} is {column[index]}")
    return mask


def check_column(values: ArrayLike, name: str, row_count: int) -> Array:
    """A float array of shape (row_count,). Shape (row_count, 1) is accepted."""
    column = check_numeric_array(values, name)
    if column.ndim == 2 and column.shape[1] == 1:
        column = column[:, 0]
    if column.ndim != 1:
        raise ValueError(f"{name} must have shape ({row_count},); got shape {column.shape}")
    if len(column) != row_count:
        raise ValueError(f"lengths differ: x has {row_count} rows and {name} has {len(column)}")
    return column


def check_matrix(values: ArrayLike, name: str, dim: int | None = None) -> Array:
    """A float array of shape (n, d). Shape (n,) is reshaped to (n, 1)."""
    points = check_numeric_array(values, name)
    if points.ndim < 2:
        points = points.reshape(-1, 1)
    if points.ndim != 2 or points.shape[1] == 0 or dim not in (None, points.shape[1]):
        raise ValueError(f"{name} must have shape (n, {dim or 'd'}); got {np.shape(values)}")
    return points


def check_points(values: ArrayLike, name: str, dim: int | None = None) -> Array:
    """As `check_matrix`, for at least one finite point."""
    points = check_matrix(values, name, dim)
    if not len(points):
        raise ValueError(f"{name} has no rows; got shape {points.shape}")
    check_finite(points, name)
    return points


def check_cube_points(values: ArrayLike, name: str, dim: int | None = None) -> Array:
    """As `check_matrix`, for points of the unit cube."""
    points = check_matrix(values, name, dim)
    if points.size and not (points.min() >= 0 and points.max() <= 1):
        check_finite(points, name)
        index = np.argwhere((points < 0) | (points > 1))[0, 0]
        raise ValueError(
            f"{name} must lie in the unit cube; row {index} is {points[index].tolist()}"
        )
    return points


def get_column_names(table: object) -> tuple[Hashable, ...]:
    """A data frame's column names; empty for any other object."""
    return tuple(getattr(table, "column_names" if hasattr(table, "num_rows") else "columns", ()))


def are_positions(column_names: tuple[Hashable, ...]) -> bool:
    """Whether the names are 0, 1, 2, ..., as those of an array and pandas' default labels are."""
    return column_names == tuple(range(len(column_names)))


def check_column_order(table: object, name: str, expected: tuple[Hashable, ...]) -> None:
    """Reject a frame whose labels contradict the `expected` ones, since columns are read by position.

    Labels 0, 1, 2, ... contradict only labels with which they have one in common.
    """
    actual = get_column_names(table)
    expected = expected or tuple(range(len(actual)))
    if not actual or actual == expected:
        return
    if {*actual} & {*expected} or not (are_positions(actual) or are_positions(expected)):
        raise ValueError(
            f"{name} must have the columns {list(expected)}, in that order; got {list(actual)}."
            " Select those columns, or pass an array to match columns by position"
        )


def check_finite(values: Array, name: str) -> None:
    if not np.isfinite(values).all():
        array = np.atleast_1d(values)
        index = tuple(np.argwhere(~np.isfinite(array))[0])
        value = "NaN" if np.isnan(array[index]) else array[index]
        raise ValueError(f"{name} must be finite; row {index[0]} has {value}")


def _convert_to_numpy(values: Any) -> NDArray[Any]:  # noqa: ANN401 (any library's table)
    """An array of the uncast values, with None or NaN where one is missing."""
    array = np.asarray(values)
    if np.ma.is_masked(values) and array.dtype.kind in "biufO":
        return np.where(values.mask, np.nan, array)
    if array.dtype == object and hasattr(values, "isna"):  # pandas.NA cannot be cast to float
        return np.where(values.isna(), np.nan, array)
    return array


def _find_non_numeric_kind(array: NDArray[Any]) -> str | None:
    if array.dtype != object:
        return NON_NUMERIC_KINDS.get(array.dtype.kind)
    value_types = set(map(type, array.flat))
    for base_types, non_numeric_kind in NON_NUMERIC_TYPES:
        if any(issubclass(value_type, base_types) for value_type in value_types):
            return non_numeric_kind
    return None
