"""Increasing maps from a user's covariates to the unit cube, on which the estimator works."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from minimaxlab.numerics.arrays import Array
from minimaxlab.validation.arrays import (
    check_column_order,
    check_finite,
    check_matrix,
    get_column_names,
    get_float_dtype,
)
from minimaxlab.validation.stray_values import check_covariate_values


@dataclass(frozen=True, eq=False)
class CubeScaling:
    """A piecewise linear map of each covariate: `values` go to `positions` in [0, 1].

    Examples
    --------
    >>> scaling = fit_scaling([20, 30, 60], by="range")
    >>> scaling.to_cube([40]), scaling.from_cube([0.25])
    (array([[0.5]]), array([[30.]]))
    """

    values: tuple[Array, ...]
    positions: tuple[Array, ...]
    columns: tuple[Hashable, ...] = ()
    precision: type[np.floating] = np.float64

    def to_cube(self, covariates: ArrayLike) -> Array:
        """Points of the cube, of shape (n, d). Columns are matched by position.

        A value outside the range that the scaling was fitted on raises `ValueError`.
        """
        check_column_order(covariates, "covariates", self.columns)
        # In single precision, 0.1 lies just outside a range that ends at 0.1 in double.
        precision = min(
            get_float_dtype(covariates), self.precision, key=lambda dtype: np.finfo(dtype).bits
        )
        return _interpolate(covariates, "covariates", self.values, self.positions, precision)

    def from_cube(self, points: ArrayLike) -> Array:
        """The covariates at points of the cube. Beyond the extreme ranks they are constant."""
        check_column_order(points, "points", self.columns)
        padded_positions = tuple(np.pad(axis, 1, constant_values=(0, 1)) for axis in self.positions)
        return _interpolate(
            points, "points", padded_positions, tuple(np.pad(v, 1, "edge") for v in self.values)
        )


def fit_scaling(covariates: ArrayLike, *, by: Literal["ranks", "range"] = "ranks") -> CubeScaling:
    """Fit a map to the cube on all observations, treated or not.

    Parameters
    ----------
    covariates : data frame, or array_like of shape (n, d) or (n,)
        Finite numbers, with at least two values in each column.
    by : {"ranks", "range"}
        ``"range"`` is linear, from the minimum to the maximum. ``"ranks"`` sends a value to
        (rank − ½)/n, and tied values to the mean of theirs. Ranks make each continuous covariate
        uniform, but they change the smoothness of the response, and they do not separate ties.

    Returns
    -------
    CubeScaling

    Examples
    --------
    >>> salaries = [18_000, 25_000, 31_000, 900_000]
    >>> fit_scaling(salaries).to_cube(salaries).ravel()
    array([0.125, 0.375, 0.625, 0.875])
    """
    if by not in ("ranks", "range"):
        raise ValueError(f'by must be "ranks" or "range"; got {by!r}')
    matrix = check_matrix(covariates, "covariates")
    check_finite(matrix, "covariates")
    names = get_column_names(covariates) or range(matrix.shape[1])
    values, positions = [], []
    for name, column in zip(names, matrix.T, strict=True):
        unique_values, tie_counts = np.unique(column, return_counts=True)
        if len(unique_values) < 2:
            raise ValueError(
                f"covariate {name!r} must take at least two values; got {unique_values.tolist()}"
            )
        if by == "ranks":
            values.append(unique_values)
            positions.append((np.cumsum(tie_counts) - tie_counts / 2) / len(column))
        else:
            check_covariate_values(column, f"covariate {name!r}")
            values.append(unique_values[[0, -1]])
            positions.append(np.array([0.0, 1.0]))
    return CubeScaling(
        tuple(values), tuple(positions), get_column_names(covariates), get_float_dtype(covariates)
    )


def _interpolate(
    data: ArrayLike,
    name: str,
    knots: tuple[Array, ...],
    images: tuple[Array, ...],
    precision: type[np.floating] = np.float64,
) -> Array:
    matrix = check_matrix(data, name, len(knots))
    check_finite(matrix, name)
    mapped_matrix = np.empty(matrix.shape)
    for axis, (column, axis_knots, axis_images) in enumerate(
        zip(matrix.T, knots, images, strict=True)
    ):
        rounded_column, (low, high) = (
            column.astype(precision),
            axis_knots[[0, -1]].astype(precision),
        )
        invalid_indices = np.flatnonzero((rounded_column < low) | (rounded_column > high))
        if len(invalid_indices):
            raise ValueError(
                f"{name} must lie from {low:.15g} to {high:.15g} in column {axis};"
                f" row {invalid_indices[0]} is {column[invalid_indices[0]]:.15g}"
            )
        mapped_matrix[:, axis] = np.interp(column, axis_knots, axis_images)
    return mapped_matrix
