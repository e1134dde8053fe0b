"""Continuous and categorical covariates, and the strata that the categorical ones define."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np

from minimaxlab.numerics.arrays import Array, Integers
from minimaxlab.validation.encoders import ColumnEncoder, infer_encoder
from minimaxlab.validation.features import resolve_column_names
from minimaxlab.validation.tables import Columns, count_rows, selects_columns


@dataclass(frozen=True)
class Covariates:
    """The continuous columns, and the observed combinations (strata) of the categorical ones."""

    continuous: tuple[Hashable, ...]
    categorical: tuple[ColumnEncoder, ...]
    strata: tuple[tuple[Hashable, ...], ...]

    @classmethod
    def from_columns(cls, columns: Columns, categorical: Iterable[Hashable] = ()) -> Covariates:
        declared_names = resolve_column_names(categorical, "strata", columns)
        encoders = [
            infer_encoder(name, column, categorical=name in declared_names)
            for name, column in columns.items()
        ]
        categorical_encoders = tuple(encoder for encoder in encoders if encoder.levels)
        continuous = tuple(encoder.name for encoder in encoders if not encoder.levels)
        return cls(
            continuous,
            categorical_encoders,
            tuple(_factorize_strata(columns, categorical_encoders)[0]),
        )

    def encode(self, columns: Columns) -> tuple[Array, Integers]:
        """The continuous columns as a matrix, and each row's index into `strata`."""
        observed_strata, codes = _factorize_strata(columns, self.categorical)
        indices = {stratum: index for index, stratum in enumerate(self.strata)}
        if unknown_strata := [stratum for stratum in observed_strata if stratum not in indices]:
            raise ValueError(
                f"X has the stratum {self.format_stratum(unknown_strata[0])}, which was not seen in fit;"
                " drop those rows, or merge the category with another"
            )
        transposed_matrix = np.empty((len(self.continuous), len(codes)))
        for values, name in zip(transposed_matrix, self.continuous, strict=True):
            values[:] = columns[name].to_floats()
        observed_indices = np.array(
            [indices[stratum] for stratum in observed_strata], dtype=np.int64
        )
        return transposed_matrix.T, observed_indices[codes]

    def check_smoother(self, smoother: object, columns: Columns) -> None:
        """Reject a `smoother` whose column positions would shift, as it gets only `continuous`."""
        if selects_columns(smoother) and self.continuous != tuple(columns)[: len(self.continuous)]:
            raise ValueError(
                f"smoother has a ColumnTransformer, but gets only the continuous columns of X,"
                f" {list(self.continuous)}, at other positions. Put those columns first in X"
            )

    def format_stratum(self, stratum: tuple[Hashable, ...]) -> str:
        return ", ".join(
            f"{format_column_label(encoder.name)} = {level!r}"
            for encoder, level in zip(self.categorical, stratum, strict=True)
        )


def format_column_label(name: Hashable) -> str:
    return name if isinstance(name, str) else f"column {name}"


def _factorize_strata(
    columns: Columns, encoders: tuple[ColumnEncoder, ...]
) -> tuple[list[tuple[Hashable, ...]], Integers]:
    """The distinct combinations of levels, and each row's index into them."""
    codes = np.zeros(count_rows(columns), dtype=np.int64)
    strata: list[tuple[Hashable, ...]] = [()]
    for encoder in encoders:
        levels, level_codes = encoder.levels, encoder.encode(columns[encoder.name]).astype(np.int64)
        combined_codes, codes = np.unique(codes * len(levels) + level_codes, return_inverse=True)
        strata = [
            (*strata[code // len(levels)], levels[code % len(levels)]) for code in combined_codes
        ]
    return strata, codes
