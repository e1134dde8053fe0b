"""Random folds for cross-fitting, stratified by a boolean label."""

from collections.abc import Sequence

import numpy as np

from minimaxlab.numerics.arrays import Integers, Mask
from minimaxlab.validation.splits import Split


def draw_shuffled_splits(labels: Mask, fold_count: int, rng: np.random.Generator) -> list[Split]:
    """Shuffle the rows, and assign each class to the folds round-robin. Indices stay shuffled."""
    order = rng.permutation(len(labels))
    shuffled_labels = labels[order]
    fold_indices = (
        np.where(shuffled_labels, shuffled_labels.cumsum(), (~shuffled_labels).cumsum())
        % fold_count
    )
    return [(order[fold_indices != k], order[fold_indices == k]) for k in range(fold_count)]


def draw_stratified_splits(
    labels: Mask, indices: Integers, fold_count: int, seed: int
) -> list[Split]:
    """scikit-learn's stratified folds of `indices`, with at most as many as the smaller class."""
    from sklearn.model_selection import StratifiedKFold

    subset = labels[indices]
    fold_count = min(fold_count, int(subset.sum()), int((~subset).sum()))
    splits = StratifiedKFold(fold_count, shuffle=True, random_state=seed).split(subset, subset)
    return [(indices[train], indices[test]) for train, test in splits]


def draw_grouped_splits(labels: Mask, groups: Integers, fold_count: int, seed: int) -> list[Split]:
    """Folds of whole clusters, assigned round-robin in order of their mean label, with random ties."""
    order = np.random.default_rng(seed).permutation(int(groups.max()) + 1)
    mean_labels = np.bincount(groups, labels) / np.bincount(groups)
    ranks = np.argsort(order[np.argsort(mean_labels[order], kind="stable")])
    fold_indices = ranks[groups] % fold_count
    return [
        (np.flatnonzero(fold_indices != k), np.flatnonzero(fold_indices == k))
        for k in range(min(fold_count, len(order)))
    ]


def thin_training_sets(splits: Sequence[Split], labels: Mask, groups: Integers) -> list[Split]:
    """Keep as many training rows, evenly spread over the clusters, as have independent labels.

    If clusters are treated as a whole, that is about one row each. Given all the rows, a classifier
    would take any covariate that identifies a cluster for strong evidence of its label.
    """
    residuals = labels - labels.mean()
    design_effect = np.sum(np.bincount(groups, residuals) ** 2) / np.sum(residuals**2)
    step = min(design_effect, len(groups) / (groups.max() + 1))
    if step <= 1:
        return list(splits)
    subsampled_splits = []
    for train, test in splits:
        sorted_indices = train[np.lexsort([groups[train], labels[train]])]
        subset = sorted_indices[np.arange(step / 2, len(train), step).astype(np.int64)]
        has_both_labels = np.bincount(labels[subset], minlength=2).min() >= 2
        subsampled_splits.append((subset if has_both_labels else train, test))
    return subsampled_splits
