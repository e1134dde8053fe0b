"""Stepwise selection of features, from their inner products."""

import numpy as np
from scipy.linalg import blas

from minimaxlab.numerics.arrays import Array, Mask

MAX_SELECTED = 150
MIN_IMPROVEMENT = 1e-3  # so that rounding cannot choose between equivalent features


def select_stepwise(gram: Array, costs: Array, initial: Mask, n: int, *, is_logistic: bool) -> Mask:
    """Drop, add or swap one feature at a time, while that lowers the deviance plus the `costs`.

    `gram` holds the inner products of the features and, last, of the response. It is updated by the
    sweep operator. Adding or dropping a feature then lowers the residual sum of squares by b²/a, for
    its diagonal entry a, which is negative if it is selected, and its entry b against the response.
    """
    gram, is_selected = np.array(gram, order="F"), np.zeros(len(costs), dtype=bool)
    min_pivots, max_count = 1e-7 * gram.diagonal()[:-1], min(MAX_SELECTED, n // 4)

    def sweep_feature(index: int) -> None:
        column, pivot = gram[:, index].copy(), gram[index, index]
        blas.dger(-1 / pivot, column, column, a=gram, overwrite_a=True)
        gram[index] = gram[:, index] = column / abs(pivot)
        gram[index, index] = -1 / pivot
        is_selected[index] ^= True

    def compute_gain(decrease: Array) -> Array:
        """The decrease in deviance, from that in the residual sum of squares."""
        if is_logistic:
            return decrease
        total, floor = max(gram[-1, -1], 0), 1e-10 * n
        ratio = (total + floor) / (np.maximum(total - decrease, 0) + floor)
        return np.asarray(max(n - is_selected.sum() - 2, 0) * np.log(ratio))

    for index in np.flatnonzero(initial).tolist():
        if gram[index, index] > min_pivots[index]:
            sweep_feature(index)
    for _ in range(4 * len(costs)):
        pivots, moments = gram.diagonal()[:-1], gram[:-1, -1]
        decrease = moments**2 / np.where(is_selected | (pivots > min_pivots), pivots, np.inf)
        gains = compute_gain(decrease) + np.where(is_selected, costs, -costs)
        droppable = is_selected & (gains > MIN_IMPROVEMENT)
        addable = ~is_selected & (gains > MIN_IMPROVEMENT) & (is_selected.sum() < max_count)
        if droppable.any() or addable.any():
            eligible = droppable if droppable.any() else addable
            sweep_feature(int(np.argmax(np.where(eligible, gains, 0).round(6))))
            continue
        indices = np.flatnonzero(is_selected)
        slopes = gram[indices, :-1] / pivots[indices, None]
        swapped_pivots = pivots - slopes * gram[indices, :-1]
        swapped_pivots[is_selected | (swapped_pivots <= min_pivots)] = np.inf
        recovered_gains = (moments - slopes * moments[indices, None]) ** 2 / swapped_pivots
        gains = (
            compute_gain(decrease[indices, None] + recovered_gains) + costs[indices, None] - costs
        )
        gains[np.isinf(swapped_pivots)] = 0
        if gains.max(initial=0) <= MIN_IMPROVEMENT:
            break
        dropped_index, added_index = divmod(int(gains.round(6).argmax()), len(costs))
        sweep_feature(int(indices[dropped_index]))
        sweep_feature(added_index)
    return is_selected
