"""Detection of duplicated observations, which make the noise and every standard error too small.

Identical rows also occur by chance, where all the columns are discrete. So rows count as duplicates
only if chance cannot explain them. A cell is a set of rows with the same covariates and treatment.
"""

import numpy as np
from numpy.typing import NDArray

from minimaxlab.numerics.arrays import Array, Integers, Mask

MAX_COPY_FRACTION = 0.1  # this many copies make a standard error about 9% too small
MIN_REPEATED_ROWS = 30  # distinct rows: 30 multiplicities are all even with probability 1e-9
MIN_SUPPORT_RATIO = 100  # of possible to observed cells, above which under 1% tie by chance
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
SAMPLING_BITS = np.uint64(15 << 29)  # the last four of a float32's mantissa: 1 value in 16
CHUNK_SIZE = 2**14  # rows hashed at a time, so that the temporaries stay in the cache


def check_no_duplicates(x: Array, y: Array, treated: Mask | None = None, advice: str = "") -> None:
    """Reject a sample in which more than a tenth of the rows are copies that chance cannot explain."""
    if len(y) < 2 * MIN_REPEATED_ROWS or not all(map(_may_have_many_ties, (y, x[:, 0]))):
        return
    y = y + 0.0  # turns −0.0 into 0.0
    cell_keys = _hash_rows(x, treated)
    row_keys = _mix_bits(cell_keys ^ y.view(np.uint64))
    if not _has_many_ties(row_keys):
        return
    sort_indices = np.argsort(row_keys)
    run_starts = _find_run_starts(row_keys[sort_indices])
    row_indices, counts = sort_indices[run_starts], np.diff(run_starts, append=len(y))
    if np.sum(counts > 1) < MIN_REPEATED_ROWS or not np.ptp(y):
        return
    cells, outcomes = np.unique(cell_keys[row_indices], return_inverse=True)[1], y[row_indices]
    if (
        np.gcd.reduce(counts) > 1
        or _do_cells_fix_outcome(x, row_indices, cells, outcomes, counts)
        or _do_rare_outcomes_repeat(cells, outcomes, counts)
    ):
        example_index = row_indices[counts.argmax()]
        raise ValueError(
            f"the covariates and y have duplicated rows: only {len(counts):,} of {len(y):,} are"
            f" distinct, and the row with y = {y[example_index]:g} occurs {counts.max():,} times."
            " Copies, as from a join or from resampling, are not independent observations. Keep one"
            f" row per observation, as with frame.drop_duplicates(id_column){advice}"
        )


def _do_cells_fix_outcome(
    x: Array, row_indices: Integers, cells: Integers, outcomes: Array, counts: Integers
) -> bool:
    """Whether y almost never varies within a cell, although it does between neighbouring cells.

    A noiseless y of discrete covariates behaves so too, and is told apart by their small support.
    """
    repeated_cell_count = int(np.sum(np.bincount(cells, counts) > 1))
    varying_cell_count = int(np.sum(np.bincount(cells) > 1))
    min_expected = max(MIN_REPEATED_ROWS, 20 * varying_cell_count)
    if repeated_cell_count < min_expected or not _has_large_support(points := x[row_indices]):
        return False
    change_rate = min(np.mean(np.diff(outcomes[column.argsort()]) != 0) for column in points.T)
    return bool(repeated_cell_count * change_rate >= min_expected)


def _has_large_support(x: Array) -> bool:
    """Whether the grid of the columns' possible values is far larger than the sample."""
    log_size = 0.0
    for column in x.T:
        if len(gaps := np.diff(np.unique(column))):
            log_size += np.log((len(gaps) + 1) * np.median(gaps)) - np.log(gaps.min())
    return bool(log_size >= np.log(MIN_SUPPORT_RATIO * len(x)))


def _do_rare_outcomes_repeat(cells: Integers, outcomes: Array, counts: Integers) -> bool:
    """Whether values of y that only one cell has are tied far more often than they are nearly tied.

    Rounding makes ties and near ties about equally common. Each cell's mode is ignored, since it may
    be a point mass, such as a list price.
    """
    _, ranks, cell_counts = np.unique(outcomes, return_inverse=True, return_counts=True)
    sort_indices = np.argsort(cells * len(cell_counts) + ranks)
    cells, outcomes, counts, ranks = (
        cells[sort_indices],
        outcomes[sort_indices],
        counts[sort_indices],
        ranks[sort_indices],
    )
    copy_counts = (counts - 1) * (cell_counts[ranks] == 1)
    mode_copy_counts = np.maximum.reduceat(copy_counts, _find_run_starts(cells))
    copy_count = copy_counts.sum() - mode_copy_counts.sum()
    tie_count = np.count_nonzero(copy_counts) - np.count_nonzero(mode_copy_counts)
    gaps = np.diff(outcomes)
    is_on_grid = np.isclose(gaps, np.roll(gaps, 1), rtol=1e-6, atol=0)
    near_tie_count = np.sum((np.diff(cells) == 0) & ((np.diff(ranks) == 1) | is_on_grid))
    return bool(
        copy_count > MAX_COPY_FRACTION * counts.sum()
        and tie_count >= MIN_REPEATED_ROWS + 2 * near_tie_count
    )


def _may_have_many_ties(values: Array) -> bool:
    """A fast screen. It samples by value, so that all the copies of a value are kept together."""
    if len(values) <= CHUNK_SIZE:
        return _has_many_ties(values)
    sample = values.compress((values.view(np.uint64) & SAMPLING_BITS) == 0)
    return len(sample) < len(values) / 32 or _has_many_ties(sample)


def _has_many_ties(values: Array | NDArray[np.uint64]) -> bool:
    sorted_values = np.sort(values)
    return bool(
        np.count_nonzero(sorted_values[1:] == sorted_values[:-1]) > MAX_COPY_FRACTION * len(values)
    )


def _find_run_starts(sorted_values: Integers | NDArray[np.uint64]) -> Integers:
    return np.flatnonzero(np.append(True, sorted_values[1:] != sorted_values[:-1]))


def _hash_rows(x: Array, treated: Mask | None) -> NDArray[np.uint64]:
    keys = np.zeros(len(x), np.uint64) if treated is None else treated.astype(np.uint64)
    weights = np.random.default_rng(0).integers(2**64, size=x.shape[1], dtype=np.uint64) | 1
    for start in range(0, len(x), CHUNK_SIZE):
        bit_patterns = (x[start : start + CHUNK_SIZE] + 0.0).view(np.uint64)
        keys[start : start + CHUNK_SIZE] += (bit_patterns ^ (bit_patterns >> 32)) @ weights
    return _mix_bits(keys)


def _mix_bits(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    return (keys ^ (keys >> 32)) * HASH_MULTIPLIER
