"""Users' tables, split into columns that hold numbers or categories.

Frames of pandas, polars and pyarrow are duck-typed, so reading one imports none of them.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from minimaxlab.numerics.arrays import Array, Integers, Mask
from minimaxlab.validation.arrays import check_column_order, check_numeric_array, get_column_names

Table = Any  # each library has its own type


@dataclass(frozen=True)
class Column:
    """One column's unconverted values, and its label in error messages."""

    values: Any
    label: str

    def __len__(self) -> int:
        return len(self.values)

    @property
    def has_categorical_dtype(self) -> bool:
        dtype = getattr(self.values, "dtype", None) or getattr(self.values, "type", "")
        return str(dtype).lower().startswith(("categor", "enum", "dictionary"))

    @property
    def is_categorical(self) -> bool:
        """Whether the column holds text or has a categorical dtype."""
        if self.has_categorical_dtype:
            return True
        values = np.asarray(self.values)
        if values.dtype != object:
            return values.dtype.kind in "UST"
        return any(isinstance(value, str) for value in values)

    def to_floats(self) -> Array:
        """The values as floats. None may be missing."""
        try:
            float_values = check_numeric_array(self.values, self.label)
        except ValueError as error:
            raise ValueError(f"{error}; convert it to numbers") from None
        check_complete(np.isfinite(float_values), self.label)
        return float_values

    def factorize(self) -> tuple[list[Hashable], Integers]:
        """The distinct levels, and each row's index into them. None may be missing."""
        raw = self.values
        is_arrow = hasattr(raw, "to_pylist")
        values = np.array(raw.to_pylist(), dtype=object) if is_arrow else np.asarray(raw)
        if hasattr(raw, "isna"):
            is_present = ~np.asarray(raw.isna())
        else:
            is_present = values == values if values.dtype != object else _find_present(values)
        check_complete(is_present & ~np.ma.getmask(raw), self.label)
        if values.dtype != object:
            levels, codes = np.unique(values, return_inverse=True)
            return levels.tolist(), codes
        level_codes: dict[Hashable, int] = {}
        code_list = [level_codes.setdefault(value, len(level_codes)) for value in values]
        return list(level_codes), np.array(code_list, dtype=np.int64)


Columns = dict[Hashable, Column]


@dataclass(frozen=True)
class FeatureTable:
    """The nuisance models' input: an encoded matrix, and the user's table from `concatenate_tables`.

    A column of `matrix` with a positive entry in `level_counts` holds the codes of a category.
    `original` is None if `matrix` is the user's table.
    """

    matrix: Array
    level_counts: Integers
    original: Table = None

    @classmethod
    def from_tables(cls, matrix: Array, level_counts: Integers, *tables: Table) -> FeatureTable:
        """`matrix` must encode the rows of all the `tables`, in order."""
        column_names = get_column_names(tables[0])
        is_numeric_array = isinstance(tables[0], np.ndarray) and tables[0].dtype.kind in "biuf"
        if is_numeric_array and not level_counts.any():
            return cls(matrix, level_counts)
        return cls(matrix, level_counts, concatenate_tables(tables, column_names))

    def select_original_rows(self, indices: Integers) -> Table:
        return (self.matrix if self.original is None else self.original).take(indices, axis=0)


def concatenate_tables(tables: Sequence[Table], column_names: tuple[Hashable, ...]) -> Table:
    """The unencoded rows of the `tables`: a pandas frame with `column_names`, or else an array."""
    if not column_names:
        arrays = [convert_to_array(table, "x") for table in tables]
        return np.concatenate([np.asarray(array).reshape(len(array), -1) for array in arrays])
    import pandas

    frames = [_convert_to_pandas(table).set_axis(list(column_names), axis=1) for table in tables]
    return pandas.concat(frames, ignore_index=len(tables) > 1)


def selects_columns(model: object) -> bool:
    """Whether `model` contains a ColumnTransformer, whose names and positions refer to the user's."""
    components = model.get_params().values() if hasattr(model, "get_params") else []
    return any(hasattr(component, "transformers") for component in components)


def split_columns(table: Table, name: str) -> Columns:
    """The columns by name, or by position if they have no names. Shape (n,) is one column."""
    if column_names := get_column_names(table):
        if duplicate_names := [key for key in column_names if column_names.count(key) > 1]:
            raise ValueError(
                f"{name} has two columns called {duplicate_names[0]!r}; rename or drop one"
            )
        return {key: Column(table[key], f"{name}'s column {key!r}") for key in column_names}
    array = convert_to_array(table, name)
    if array.ndim < 2:
        has_dtype = array.ndim and hasattr(table, "__array__")  # which may be categorical
        return {0: Column(table if has_dtype else array.reshape(-1), name)}
    if array.ndim > 2 or not array.shape[1]:
        raise ValueError(f"{name} must have shape (n, d); got {array.shape}")
    return {j: Column(values, f"{name}'s column {j}") for j, values in enumerate(array.T)}


def match_columns(table: Table, name: str, expected: tuple[Hashable, ...]) -> Columns:
    """The columns in order, under the `expected` names, which their labels must not contradict."""
    check_column_order(table, name, expected)
    columns = split_columns(table, name)
    if len(columns) != len(expected):
        raise ValueError(
            f"{name} must have shape (n, {len(expected)}); got {(count_rows(columns), len(columns))}"
        )
    return dict(zip(expected, columns.values(), strict=True))


def convert_to_array(table: Table, name: str) -> Any:  # noqa: ANN401 (a plain or a masked array)
    """An array of the uncast values, so that rows of numbers and text do not all become text."""
    if hasattr(table, "nnz"):
        raise ValueError(
            f"{name} must be dense; got a sparse {type(table).__name__}: pass {name}.toarray()"
        )
    array = np.asanyarray(table) if hasattr(table, "__array__") else np.array(table, dtype=object)
    return np.asarray(array) if isinstance(array, np.matrix) else array


def count_rows(columns: Columns) -> int:
    return len(next(iter(columns.values())))


def check_complete(is_present: Mask, name: str) -> None:
    if not is_present.all():
        advice = (
            "drop those rows or impute the values"
            if is_present.any()
            else "fill in or drop the column"
        )
        raise ValueError(
            f"{name} is missing (NaN) or infinite in {np.sum(~is_present):,} of {len(is_present):,}"
            f" rows, first at position {is_present.argmin()}; {advice}"
        )


def _convert_to_pandas(table: Table) -> Table:
    import pandas

    if isinstance(table, pandas.DataFrame):
        return table
    columns = split_columns(table, "x")
    frame = pandas.DataFrame({key: np.asarray(column.values) for key, column in columns.items()})
    return frame.infer_objects().astype(
        {key: "category" for key, column in columns.items() if column.has_categorical_dtype}
    )


def _find_present(values: Any) -> Mask:  # noqa: ANN401
    """A mask of the objects that are not None, NaN or pandas.NA, whose comparisons return NA."""
    presence_flags = (value is not None and value == value for value in values)
    return np.array([result is True or result is np.True_ for result in presence_flags], dtype=bool)
