"""The baseline: a regression spline whose number of knots is cross-validated."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import make_lsq_spline

from minimaxlab.numerics.arrays import Array
from minimaxlab.numerics.partitions import find_bin_index
from minimaxlab.validation.arrays import check_column, check_cube_points, check_finite

BIN_COUNT = 512
FOLD_COUNT = 5
PIECE_COUNTS = (1, 2, 3, 5, 9, 16)
MIN_BINS_PER_PIECE = 8  # occupied bins


def fit_baseline_spline(x: ArrayLike, y: ArrayLike) -> Callable[[Array], Array]:
    """SciPy's least-squares cubic spline on [0, 1], with knots at quantiles of `x`.

    The number of pieces minimises the five-fold cross-validated squared error. Observations are
    assigned to folds round-robin, and averaged in 512 bins first for speed.
    """
    points = check_cube_points(x, "x", 1)[:, 0]
    outcomes = check_column(y, "y", len(points))
    check_finite(outcomes, "y")
    indices = np.arange(len(points)) % FOLD_COUNT * BIN_COUNT + find_bin_index(points, BIN_COUNT)
    sums: Array = np.array(
        [np.bincount(indices, w, FOLD_COUNT * BIN_COUNT) for w in (None, points, outcomes)]
    )
    fold_sums = sums.reshape(3, FOLD_COUNT, BIN_COUNT).swapaxes(0, 1)
    total = fold_sums.sum(axis=0)
    folds = [(_compute_bin_means(total - test), _compute_bin_means(test)) for test in fold_sums]
    occupied_count = min(training.shape[1] for training, _ in folds)
    if occupied_count < MIN_BINS_PER_PIECE:
        raise ValueError(
            f"x has too few distinct values: each training fold must occupy {MIN_BINS_PER_PIECE}"
            f" bins; got {occupied_count}"
        )

    def compute_test_error(piece_count: int) -> float:
        return float(
            sum(
                counts @ (means - _fit_binned_spline(training, piece_count)(centres)) ** 2
                for training, (counts, centres, means) in folds
            )
        )

    candidates = (k for k in PIECE_COUNTS if k * MIN_BINS_PER_PIECE <= occupied_count)
    return _fit_binned_spline(_compute_bin_means(total), min(candidates, key=compute_test_error))


def _compute_bin_means(sums: Array) -> Array:
    """The count, mean x and mean y of each occupied bin."""
    occupied = sums[:, sums[0] > 0]
    return np.vstack([occupied[0], occupied[1:] / occupied[0]])


def _fit_binned_spline(bins: Array, piece_count: int) -> Callable[[Array], Array]:
    counts, centres, means = bins
    quantile_indices = np.searchsorted(
        counts.cumsum() * piece_count, np.arange(1, piece_count) * counts.sum()
    )
    # Ties would repeat knots, so knots stay four bins from each other and from the boundary.
    knot_indices = 4 * ((quantile_indices + 2) // 4).clip(1, len(counts) // 4 - 1)
    knots = np.concatenate([np.zeros(4), centres[np.unique(knot_indices)], np.ones(4)])
    spline: Callable[[Array], Array] = make_lsq_spline(
        centres, means, knots, w=np.sqrt(counts), method="norm-eq"
    )
    return spline
