"""Detection of isolated values, such as 999 for "unknown", that would dominate an estimate.

A heavy tail also has isolated values. So a value is rejected only if it is a conventional
missing-value code, or if it is a covariate's and the other values have light tails.
"""

import re

import numpy as np

from minimaxlab.numerics.arrays import Array, Integers

# 9, 99, 999, 9999.9, 998, 9997, 888, 7777, and their negatives.
CODE_PATTERN = re.compile(r"-?(9+|9{2,}(\.9+|[678])|7{3,}|8{3,})")
MIN_ROWS = 30
MIN_REPEATS = 5  # from which a short code is unlikely to be the maximum of a skewed count
MIN_OUTLIER_GAP = 10  # in ranges of the other values
MAX_LIGHT_RANGE = 8  # in interquartile ranges; a million normal values span 7.3
MAX_OUTLIER_FRACTION = 0.01
QUARTILE_SAMPLE_SIZE = 1000


def check_no_missing_code(values: Array, label: str, row_indices: Integers | None = None) -> None:
    """Reject an extreme value that is spelled like a code and lies far from all the other values.

    If `values` are a subset of the user's rows, `row_indices` are their positions.
    """
    if len(values) < MIN_ROWS:
        return
    for extreme_value in (values.max(), values.min()):
        digits = f"{extreme_value:.0f}" if extreme_value.is_integer() else f"{extreme_value:.7g}"
        if not CODE_PATTERN.fullmatch(digits):
            continue
        # Surveys use several codes together: 77, 88, 97, 98 and 99, or -7, -8 and -9.
        is_code = values / extreme_value > 0.75
        other_values, codes = values[~is_code], values[is_code]
        if len(codes) >= len(other_values) or len(np.unique(codes)) > 5 or not np.ptp(other_values):
            continue
        gap = max(codes.min() - other_values.max(), other_values.min() - codes.max())
        is_price_list = np.mean(other_values % 10 >= 9) > 0.5  # such as 19, 49, 99 and 999
        if (
            gap > _get_min_gap(extreme_value, len(codes)) * np.ptp(other_values)
            and not is_price_list
        ):
            raise ValueError(
                f"{_format_stray_value(values, label, extreme_value, other_values, row_indices)}."
                " If it is a missing-value code, drop those rows or impute the values. If it is a"
                " measurement, change the column's units"
            )


def check_covariate_values(values: Array, label: str) -> None:
    """Reject a missing-value code, and a few values far beyond an otherwise light-tailed column."""
    values = np.ascontiguousarray(values)  # a matrix's column is slow to scan
    check_no_missing_code(values, label)
    if len(values) * MAX_OUTLIER_FRACTION < 1:
        return
    sample = np.sort(values[:: max(len(values) // QUARTILE_SAMPLE_SIZE, 1)])
    lower_quartile, median, upper_quartile = sample[np.arange(1, 4) * len(sample) // 4]
    radius = MIN_OUTLIER_GAP * (upper_quartile - lower_quartile)
    if not radius or max(values.max() - median, median - values.min()) <= radius:
        return
    is_outlier = np.abs(values - median) > radius
    other_values, outliers = values[~is_outlier], values[is_outlier]
    gap = np.maximum(outliers - other_values.max(), other_values.min() - outliers).min()
    if (
        len(outliers) <= MAX_OUTLIER_FRACTION * len(values)
        and np.ptp(other_values) <= MAX_LIGHT_RANGE * (upper_quartile - lower_quartile)
        and gap > MIN_OUTLIER_GAP * np.ptp(other_values)
    ):
        raise ValueError(
            f"{_format_stray_value(values, label, outliers[0], other_values)}. If it is an error or a"
            " missing-value code, correct it or drop those rows. If it is a measurement, clip the"
            " column or take logarithms"
        )


def _get_min_gap(code: float, row_count: int) -> float:
    """The gap that marks `code` as stray, in ranges of the other values."""
    is_repeated = row_count >= MIN_REPEATS
    if abs(code) < 10:
        return 3 if is_repeated else np.inf
    return 3 if code == 99 and not is_repeated else 1


def _format_stray_value(
    values: Array,
    label: str,
    value: float,
    other_values: Array,
    row_indices: Integers | None = None,
) -> str:
    is_stray = values == value
    row_index = is_stray.argmax() if row_indices is None else row_indices[is_stray.argmax()]
    return (
        f"{label} is {value:.10g} in {is_stray.sum():,} row(s), first at position {row_index}, far from"
        f" the other values ({other_values.min():g} to {other_values.max():g})"
    )
