"""Checks of covariates and outcomes together, which every fitting function shares."""

from collections.abc import Hashable, Sequence
from typing import Any

from numpy.typing import ArrayLike

from minimaxlab.numerics.arrays import Array, Mask
from minimaxlab.validation.arrays import check_column, check_finite, check_points
from minimaxlab.validation.duplicates import check_no_duplicates
from minimaxlab.validation.indexes import check_same_index
from minimaxlab.validation.leakage import check_confounders, check_outcome_name
from minimaxlab.validation.stray_values import check_no_missing_code


def check_labels(**arguments: Any) -> None:  # noqa: ANN401 (any library's table)
    """Check the row and column labels of unconverted `arguments`: the covariates first, and `y`."""
    check_same_index(**arguments)
    name, table = next(iter(arguments.items()))
    check_outcome_name(table, name, arguments["y"])


def check_observations(x: Array, y: Array) -> None:
    """Reject a missing-value code in `y`, and duplicated rows."""
    check_no_missing_code(y, "y")
    check_no_duplicates(x, y)


def check_treatment_sample(
    x: Array, column_names: Sequence[Hashable], y: Array, treated: Mask
) -> None:
    """As `check_observations`, and reject the outcome or the treatment among the columns of `x`."""
    check_no_missing_code(y, "y")
    check_confounders(x, column_names, "x", y, treated)
    check_no_duplicates(x, y, treated)


def check_sample(x: ArrayLike, y: ArrayLike, *, minimum: int) -> tuple[Array, Array]:
    """At least `minimum` finite points, of shape (n, d), and a finite value at each."""
    points = check_points(x, "x")
    values = check_column(y, "y", len(points))
    check_finite(values, "y")
    check_sample_size(len(values), "x", minimum=minimum)
    return points, values


def check_sample_size(sample_size: int, name: str, *, minimum: int) -> None:
    if sample_size < minimum:
        raise ValueError(f"{name} must have at least {minimum} rows; got {sample_size}")
