"""Checks of the cross-fitting folds that a user supplies."""

from collections.abc import Iterable

import numpy as np
from scipy.special import chdtrc

from minimaxlab.numerics.arrays import Integers
from minimaxlab.validation.causal import FALSE_REJECTION_RATE, CausalData

Split = tuple[Integers, Integers]  # training indices and test indices


def check_splits(index_pairs: Iterable[Split], data: CausalData) -> list[Split]:
    """The splits from `cv`, whose test sets must partition the rows and have similar means."""
    indices = np.arange(len(data.y))
    splits = [
        (indices[train_indices], indices[test_indices])
        for train_indices, test_indices in index_pairs
    ]
    fold_indices = np.full(len(indices), -1)
    for fold_index, (train_indices, test_indices) in enumerate(splits):
        fold_indices[test_indices] = fold_index
        if shared_count := np.sum(fold_indices[train_indices] == fold_index):
            raise ValueError(
                f"cv must have disjoint training and test sets, as KFold has; those of fold"
                f" {fold_index} share {shared_count:,} rows"
            )
    test_count = sum(len(test_indices) for _, test_indices in splits)
    if fold_indices.min() < 0 or test_count != len(indices):
        raise ValueError(
            f"cv must test each row exactly once, as KFold does; got {test_count:,} test indices,"
            f" covering {np.sum(fold_indices >= 0):,} of {len(indices):,} rows"
        )
    if data.groups is not None:  # the test of means below assumes independent rows
        for fold_index, (train_indices, test_indices) in enumerate(splits):
            if shared_count := len(
                np.intersect1d(data.groups[train_indices], data.groups[test_indices])
            ):
                raise ValueError(
                    f"cv must keep each cluster of groups in one fold, as GroupKFold does; fold"
                    f" {fold_index} splits {shared_count:,} clusters. Pass a number of folds"
                )
        return splits
    fold_sizes = np.bincount(fold_indices)
    for column in [data.treated, data.y, *data.confounders.matrix.T]:
        centred_column = column - column.mean()
        if not np.ptp(centred_column):
            continue
        between_squares = np.sum(
            np.bincount(fold_indices, centred_column) ** 2 / fold_sizes.clip(1)
        )
        p_value = chdtrc(len(fold_sizes) - 1, between_squares / centred_column.var())
        if p_value < FALSE_REJECTION_RATE:
            raise ValueError(
                f"the folds of cv have different means (p = {p_value:.1g}), as when sorted rows are"
                " not shuffled: pass a number of folds, or a splitter with shuffle=True"
            )
    return splits
