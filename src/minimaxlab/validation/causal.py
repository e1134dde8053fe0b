"""The confounders, outcomes, treatments and propensities from which an effect is estimated."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from minimaxlab.numerics.arrays import Array, Integers, Mask
from minimaxlab.validation.arrays import check_column, check_numeric_array
from minimaxlab.validation.duplicates import check_no_duplicates
from minimaxlab.validation.encoders import ColumnEncoder, infer_encoder
from minimaxlab.validation.features import validate_outcome, validate_treated
from minimaxlab.validation.groups import validate_groups
from minimaxlab.validation.leakage import check_confounders
from minimaxlab.validation.tables import Columns, FeatureTable, Table, count_rows

MIN_ARM_SIZE = 5
FALSE_REJECTION_RATE = 1e-9  # of a statistical check on valid input


@dataclass(frozen=True)
class CausalData:
    """Validated, encoded observations. The effect modifiers are the columns in `on`."""

    confounders: FeatureTable
    encoders: tuple[ColumnEncoder, ...]  # of every column
    y: Array
    treated: Mask
    modifiers: Array
    modifier_encoders: tuple[ColumnEncoder, ...]
    known_propensity: Array | None  # of shape () or (n,)
    groups: Integers | None = None  # each row's cluster, numbered from 0


def validate_causal_data(
    X: Table,
    y: ArrayLike,
    treated: ArrayLike,
    propensity: ArrayLike | None,
    *,
    columns: Columns,
    on: Sequence[Hashable],
    categorical: Sequence[Hashable],
    groups: ArrayLike | None = None,
) -> CausalData:
    """Check and copy the arguments of `fit`. `columns` are those of X, from `validate_columns`."""
    row_count = count_rows(columns)
    try:
        is_treated = validate_treated(treated, row_count).copy()
    except ValueError as error:
        raise ValueError(
            f"{error}. Pass one boolean per row, such as treated=(arm == 'drug')"
        ) from None
    outcomes = validate_outcome(y, np.ones(row_count, dtype=bool)).copy()
    encoders = {
        name: infer_encoder(name, column, categorical=name in categorical)
        for name, column in columns.items()
    }
    encoded_columns = {name: encoder.encode(columns[name]) for name, encoder in encoders.items()}
    check_arm_sizes(is_treated, "the data")
    if not np.ptp(outcomes):
        raise ValueError(
            f"y is {outcomes[0]:g} in every row, so its variance cannot be estimated. For an event"
            " that never occurred, use a binomial limit in each arm"
        )
    column_blocks = [
        _restore_numeric(encoder, encoded_columns[name]) for name, encoder in encoders.items()
    ]
    level_counts = np.array([encoder.indicator_count for encoder in encoders.values()])
    matrix = np.column_stack(column_blocks)
    check_confounders(matrix, list(columns), "X", outcomes, is_treated)
    if groups is None:  # copies within a cluster do not change cluster-robust errors
        check_no_duplicates(matrix, outcomes, is_treated, ", or pass groups=id_column")
    return CausalData(
        FeatureTable.from_tables(matrix, level_counts, X),
        tuple(encoders.values()),
        outcomes,
        is_treated,
        stack_modifiers([encoded_columns[name] for name in on], row_count),
        tuple(encoders[name] for name in on),
        None if propensity is None else _check_known_propensity(propensity, is_treated),
        None if groups is None else validate_groups(groups, is_treated),
    )


def stack_modifiers(columns: Sequence[Array], row_count: int) -> Array:
    """The `columns` as a matrix. With none, a column of zeros, on which only a constant is fitted."""
    return np.column_stack(columns or [np.zeros(row_count)])


def check_arm_sizes(treated: Mask, context: str, minimum: int = MIN_ARM_SIZE) -> None:
    treated_count = int(treated.sum())
    untreated_count = len(treated) - treated_count
    if min(treated_count, untreated_count) < minimum:
        raise ValueError(
            f"treated must mark at least {minimum} treated and {minimum} untreated rows in"
            f" {context}; got {treated_count:,} and {untreated_count:,}, of {len(treated):,}"
            " sample(s)"
        )


def check_outcome_range(outcome_range: ArrayLike, y: Array) -> tuple[float, float]:
    """Finite bounds (low, high) that contain every value of `y`."""
    range_limits = check_numeric_array(outcome_range, "outcome_range")
    if range_limits.shape != (2,) or not -np.inf < range_limits[0] < range_limits[1] < np.inf:
        raise ValueError(f"outcome_range must be (low, high), both finite; got {outcome_range!r}")
    if y.min() < range_limits[0] or y.max() > range_limits[1]:
        raise ValueError(
            f"outcome_range must contain y, which ranges from {y.min():g} to {y.max():g};"
            f" got {outcome_range!r}"
        )
    return float(range_limits[0]), float(range_limits[1])


def _restore_numeric(encoder: ColumnEncoder, codes: Array) -> Array:
    """The codes, except that a numeric column with two values keeps those values."""
    if len(encoder.levels) == 2 and all(isinstance(level, Real) for level in encoder.levels):
        levels: Array = np.array(encoder.levels, dtype=float)
        return levels.take(codes.astype(np.int64))
    return codes


def _check_known_propensity(propensity: ArrayLike, treated: Mask) -> Array:
    values = check_numeric_array(propensity, "propensity").copy()
    if values.ndim:
        values = check_column(values, "propensity", len(treated))
    probabilities = np.broadcast_to(values, len(treated))
    if not (is_valid := (probabilities > 0) & (probabilities < 1)).all():
        index = is_valid.argmin()
        raise ValueError(
            f"propensity must lie strictly between 0 and 1; row {index} has"
            f" {probabilities[index]:g}. Drop the rows whose treatment is deterministic"
        )
    # Bernstein's inequality, for the treated count and for its covariance with the propensity.
    log_factor = np.log(4 / FALSE_REJECTION_RATE)
    for weights in (np.ones(len(treated)), probabilities - probabilities.mean()):
        variance = weights**2 @ (probabilities * (1 - probabilities))
        bernstein_bound = np.sqrt(2 * log_factor * variance) + log_factor * np.abs(weights).max()
        if abs(weights @ (treated - probabilities)) > bernstein_bound:
            raise ValueError(
                f"treated (mean {treated.mean():.1%}) contradicts propensity (mean"
                f" {probabilities.mean():.1%}): pass each row's probability of treatment, or"
                " propensity=None"
            )
    return values
