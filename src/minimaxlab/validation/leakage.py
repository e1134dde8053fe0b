"""Detection of the outcome or the treatment among the covariates.

Only exact relations are rejected, so a confounder may predict the outcome almost perfectly.
"""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from minimaxlab.numerics.arrays import Array, Integers, Mask
from minimaxlab.validation.arrays import get_column_names

SCREENING_SIZE = 200  # rows on which a relation is sought, before it is confirmed on all of them
MIN_ROUNDED_LEVELS = 20
MAX_BOUNDARY_STEP = 5  # of a rounding, relative to the steps within a level
MAX_RELATIVE_RESIDUAL = 1e-5  # allows for single precision


def check_outcome_name(table: Any, name: str, y: Any) -> None:  # noqa: ANN401 (any library's table)
    """Reject a frame that has y itself, under y's name, beside other columns."""
    column_names, outcome_name = get_column_names(table), getattr(y, "name", None)
    if len(column_names) < 2 or outcome_name not in column_names:
        return
    if np.asarray(table[outcome_name]).tolist() == np.asarray(y).tolist():
        raise ValueError(
            f"{name}'s column {outcome_name!r} is the outcome itself: drop it from {name}"
        )


def check_confounders(
    matrix: Array, column_names: Sequence[Hashable], name: str, y: Array, treated: Mask
) -> None:
    """Reject a column that recodes `treated` or `y`, and columns that sum to `y`.

    `matrix` has one column for each of `column_names`, with categories as codes.
    """
    row_indices = np.arange(0, len(y), max(len(y) // (SCREENING_SIZE + 2 * matrix.shape[1]), 1))
    # With both arms and both extremes of y, neither is constant on the screening rows.
    extreme_indices = [y.argmin(), y.argmax(), treated.argmin(), treated.argmax()]
    row_indices = np.union1d(row_indices, extreme_indices)
    for role, target in (("treatment", treated.astype(float)), ("outcome", y)):
        for column_name, column in zip(column_names, matrix.T, strict=True):
            is_candidate = _is_monotone(column[row_indices], target[row_indices])
            if is_candidate and _is_recoding(column, target):
                recoding_suffix = "" if np.array_equal(column, target) else ", recoded"
                raise ValueError(
                    f"{name}'s column {column_name!r} is the {role} itself{recoding_suffix}: drop it from"
                    f" {name}"
                )
    if term_indices := _find_linear_terms(matrix, y, row_indices):
        raise ValueError(
            f"y is an exact linear function of {name}'s columns"
            f" {[column_names[index] for index in term_indices]}, so they contain the outcome: drop"
            f" from {name} those that were measured after treatment"
        )


def _is_monotone(column: Array, target: Array) -> bool:
    return bool(_compute_steps(column, target).min() >= 0 and np.ptp(column))


def _is_recoding(column: Array, target: Array) -> bool:
    """Whether one is a strictly monotone function of the other, or a fine rounding of such a one."""
    coarse_steps, fine_steps = sorted(_compute_steps(column, target), key=np.count_nonzero)
    is_boundary = coarse_steps > 0
    if min(coarse_steps.min(), fine_steps.min()) < 0:
        return False
    if np.array_equal(is_boundary, fine_steps > 0):
        return True
    inner_steps = fine_steps[~is_boundary & (fine_steps > 0)]
    if is_boundary.sum() < MIN_ROUNDED_LEVELS or not len(inner_steps):
        return False
    # A discrete confounder with a large effect also orders y, but leaves gaps between its levels.
    return bool(np.median(fine_steps[is_boundary]) <= MAX_BOUNDARY_STEP * np.median(inner_steps))


def _compute_steps(column: Array, target: Array) -> Array:
    """The differences of both in the order of `target`, with `column` negated if it decreases."""
    if column[target.argmax()] < column[target.argmin()]:
        column = -column
    return np.diff(np.array([column, target])[:, np.lexsort((column, target))])


def _find_linear_terms(matrix: Array, y: Array, row_indices: Integers) -> list[int]:
    """The indices of the columns of which y is an affine function; empty if there are none."""
    if len(row_indices) < matrix.shape[1] + 20 or not np.ptp(y):
        return []
    design, outcomes = matrix[row_indices], y[row_indices]
    means, scales = design.mean(axis=0), np.ptp(design, axis=0)
    scales[scales == 0] = np.inf
    slopes = np.linalg.lstsq((design - means) / scales, outcomes - outcomes.mean())[0]
    # The mean absolute deviation of y would let one huge value hide every other residual.
    deviations = np.abs(outcomes - np.median(outcomes))
    tolerance = MAX_RELATIVE_RESIDUAL * np.median(deviations[deviations > 0])
    for subset in (row_indices, slice(None)):
        residuals = y[subset] - matrix[subset] @ (slopes / scales)
        if np.abs(residuals - residuals.mean()).mean() > tolerance:
            return []
    return np.flatnonzero(np.abs(slopes) > 100 * tolerance).tolist()
