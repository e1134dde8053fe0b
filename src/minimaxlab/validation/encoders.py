"""Encoders that turn a table's numeric and categorical columns into floats."""

from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from minimaxlab.numerics.arrays import Array, Integers
from minimaxlab.validation.stray_values import check_covariate_values
from minimaxlab.validation.tables import Column, Table, count_rows, match_columns, split_columns
from minimaxlab.validation.text import check_distinct_spellings, check_not_numeric_text

MAX_LEVELS = 200  # a column with more levels is probably an identifier
DECLARATION_ADVICE = "give the column a categorical dtype, as with astype('category')"
TOO_MANY_LEVELS_ADVICE = (
    "drop it, or merge its levels into fewer. EffectProjection.fit takes the labels of clusters,"
    " such as villages, as groups="
)


@dataclass(frozen=True)
class ColumnEncoder:
    """Encodes a numeric column as itself, and a categorical one as the indices of its levels."""

    name: Hashable
    levels: tuple[Hashable, ...] = ()  # empty for a numeric column

    @classmethod
    def from_categorical(
        cls, name: Hashable, *columns: Column, is_declared: bool = False
    ) -> ColumnEncoder:
        """The levels that occur in any of the `columns`, sorted by their normalised keys.

        Text is checked unless the user declared it categorical, by `is_declared` or by its dtype.
        """
        levels = {
            _normalize_level(level): level for column in columns for level in column.factorize()[0]
        }
        label, is_too_many = columns[0].label, len(levels) > MAX_LEVELS
        advice = TOO_MANY_LEVELS_ADVICE if is_too_many else DECLARATION_ADVICE
        if not (is_declared or columns[0].has_categorical_dtype):
            check_not_numeric_text(list(levels.values()), label, advice)
            check_distinct_spellings(list(levels.values()), label, advice)
        if is_too_many:
            raise ValueError(
                f"{label} has {len(levels):,} categories, such as {next(iter(levels.values()))!r},"
                f" and at most {MAX_LEVELS} are allowed: {advice}"
            )
        return cls(name, tuple(levels[key] for key in sorted(levels)))

    def encode(self, column: Column) -> Array:
        if not self.levels:
            return column.to_floats()
        level_codes = {_normalize_level(level): code for code, level in enumerate(self.levels)}
        observed_levels, indices = column.factorize()
        keys = [_normalize_level(level) for level in observed_levels]
        for key, level in zip(keys, observed_levels, strict=True):
            if key not in level_codes:
                raise ValueError(
                    f"{column.label} has the level {level!r}, which was not seen in fit;"
                    " drop those rows, or merge the category with another"
                )
        codes: Array = np.array([level_codes[key] for key in keys], dtype=float)
        return codes[indices]

    @property
    def indicator_count(self) -> int:
        """The number of 0/1 columns that the codes expand to, or 0 if they need no expansion."""
        return 0 if len(self.levels) == 2 else len(self.levels)


@dataclass(frozen=True)
class TableEncoder:
    """Encodes every column of a table, with categorical ones as codes."""

    encoders: tuple[ColumnEncoder, ...]

    @classmethod
    def from_tables(cls, **tables: Table) -> TableEncoder:
        """The first table's columns. A categorical one gets the levels of all the `tables`."""
        (first_name, first_table), *other_tables = tables.items()
        first_columns = split_columns(first_table, first_name)
        matched_tables = [
            match_columns(table, name, tuple(first_columns)) for name, table in other_tables
        ]
        encoders = []
        for name, column in first_columns.items():
            columns = [column, *(other_columns[name] for other_columns in matched_tables)]
            if column.is_categorical:
                encoders.append(ColumnEncoder.from_categorical(name, *columns))
                continue
            for numeric_column in columns:
                check_covariate_values(numeric_column.to_floats(), numeric_column.label)
            encoders.append(ColumnEncoder(name))
        return cls(tuple(encoders))

    @property
    def level_counts(self) -> Integers:
        return np.array([encoder.indicator_count for encoder in self.encoders])

    def encode(self, table: Table, name: str) -> Array:
        """The table as finite floats, with shape (n, d)."""
        column_names = tuple(encoder.name for encoder in self.encoders)
        columns = match_columns(table, name, column_names)
        if not count_rows(columns):
            raise ValueError(f"{name} has no rows; got shape (0, {len(columns)})")
        return np.column_stack([encoder.encode(columns[encoder.name]) for encoder in self.encoders])


def infer_encoder(name: Hashable, column: Column, *, categorical: bool) -> ColumnEncoder:
    """A numeric column is categorical if `categorical` is set, or if it has at most two values."""
    if not (categorical or column.is_categorical):
        values = column.to_floats()
        if any(len(np.unique(subset)) > 2 for subset in (values[:100], values)):
            check_covariate_values(values, column.label)
            return ColumnEncoder(name)
    return ColumnEncoder.from_categorical(name, column, is_declared=categorical)


def _normalize_level(level: Any) -> str:  # noqa: ANN401
    """One key for 1, 1.0, True and "1", since file formats and frames convert between them."""
    is_integer = isinstance(level, Real | np.bool_) and float(level).is_integer()
    return str(int(level) if is_integer else level)
