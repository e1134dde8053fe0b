"""From validated data to scored observations: folds, propensities, trimming, clipping and scores."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import check_cv

from minimaxlab.estimators.doubly_robust.nuisances import NuisanceModels, compute_arm_scores
from minimaxlab.estimators.doubly_robust.positivity import (
    check_overlap,
    compute_default_clip,
    find_retained,
)
from minimaxlab.estimators.doubly_robust.sample import ScoredSample
from minimaxlab.nuisance.splits import draw_grouped_splits, draw_stratified_splits
from minimaxlab.numerics.arrays import Array, Mask
from minimaxlab.validation.causal import CausalData, check_arm_sizes
from minimaxlab.validation.groups import check_group_counts
from minimaxlab.validation.scalars import check_integer
from minimaxlab.validation.splits import Split, check_splits

MIN_TREATED_PROPENSITY = 1e-12  # for the effect on the treated, small propensities need no clipping


@dataclass(frozen=True)
class CrossFit:
    data: CausalData
    is_retained: Mask
    sample: ScoredSample  # of the retained observations
    propensity: Array  # before clipping
    arm_means: Array  # the predicted outcomes without treatment and with it, as two rows
    unmatched_count: int  # 0 if overlap was not checked


def cross_fit_scores(
    data: CausalData,
    models: NuisanceModels,
    cv: object,
    *,
    trim: float,
    clip: float | None,
    targets_treated: bool,
    checks_overlap: bool,
) -> CrossFit:
    splits, is_default_clip = _build_splits(cv, data, models.seed), clip is None
    raw_propensity = models.estimate_propensity(data, splits)
    is_retained, context = (
        find_retained(raw_propensity, trim),
        f"the data retained by trim={trim:g}",
    )
    check_arm_sizes(data.treated[is_retained], context)
    if data.groups is not None:
        check_group_counts(data.groups[is_retained], data.treated[is_retained], context)
    if data.known_propensity is not None:
        clip = 0
    elif clip is None:
        clip = compute_default_clip(data.treated[is_retained])
    is_unmatched = np.zeros(len(data.y), dtype=bool)
    if checks_overlap:
        is_unmatched = check_overlap(
            raw_propensity,
            data.treated,
            is_retained,
            clip,
            groups=data.groups,
            targets_treated=targets_treated,
        )
    clipped_propensity = raw_propensity.clip(clip, 1 - clip)
    if is_default_clip:
        clipped_propensity = models.limit_propensity(data, clipped_propensity, is_retained)
    if targets_treated:
        clipped_propensity = np.minimum(
            clipped_propensity, raw_propensity.clip(MIN_TREATED_PROPENSITY)
        )
    if trim:
        splits = [(train[is_retained[train]], test[is_retained[test]]) for train, test in splits]
    arm_means = models.estimate_arm_means(data, splits)
    scores = compute_arm_scores(
        data, clipped_propensity, arm_means, targets_treated=targets_treated
    )
    sample = ScoredSample.from_data(
        data, scores, clipped_propensity, is_retained, targets_treated=targets_treated
    )
    return CrossFit(data, is_retained, sample, raw_propensity, arm_means, int(is_unmatched.sum()))


def _build_splits(cv: object, data: CausalData, seed: int) -> list[Split]:
    if hasattr(cv, "split") or isinstance(cv, Iterable):
        splitter = copy.copy(check_cv(cv))
        if getattr(splitter, "random_state", seed) is None:
            splitter.random_state = seed
        index_pairs = splitter.split(data.confounders.matrix, data.treated, data.groups)
        return check_splits(index_pairs, data)
    fold_count = check_integer(cv, "cv", minimum=2)
    if data.groups is not None:
        return draw_grouped_splits(data.treated, data.groups, fold_count, seed)
    return draw_stratified_splits(data.treated, np.arange(len(data.y)), fold_count, seed)
