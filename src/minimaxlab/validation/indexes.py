"""Rows are matched by position, so pandas objects whose indexes disagree are rejected."""

import reprlib
from itertools import combinations
from typing import Any

import numpy as np


def check_same_index(**tables: Any) -> None:  # noqa: ANN401 (any library's table)
    """Reject indexes that differ, in their order or in their labels.

    The default index 0, 1, 2, ... conflicts only with its own permutations, since
    `reset_index` produces it. Different lengths are left to `check_column`.
    """
    indexes = [(name, table.index) for name, table in tables.items() if hasattr(table, "iloc")]
    for (expected_name, expected_index), (name, index) in combinations(indexes, 2):
        if len(index) != len(expected_index) or index.equals(expected_index):
            continue
        is_shared = index.to_flat_index().isin(expected_index.to_flat_index())
        positional_advice = f"or pass {name}.to_numpy() to match rows by position"
        label_summary = (
            f"got row labels {_format_labels(index)}, expected {_format_labels(expected_index)}"
        )
        if is_shared.all() and index.is_unique:
            raise ValueError(
                f"{name} has the rows of {expected_name} in another order;"
                f" pass {name}.loc[{expected_name}.index], {positional_advice}; {label_summary}"
            )
        if _is_default_index(index) or _is_default_index(expected_index):
            continue
        cause = f"{expected_name} lacks {np.sum(~is_shared):,} of the row labels of {name}"
        if is_shared.all():  # with repeated labels, .loc would multiply the rows
            cause = f"{name} has the row labels of {expected_name} in another order, some repeated"
        raise ValueError(f"{cause}; take both from one frame, {positional_advice}; {label_summary}")


def _format_labels(index: Any) -> str:  # noqa: ANN401
    return reprlib.repr(index[:7].tolist())  # reprlib shows six items, then an ellipsis


def _is_default_index(index: Any) -> bool:  # noqa: ANN401
    return index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))
