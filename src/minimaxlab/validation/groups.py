"""Cluster labels, for observations that are independent only between clusters."""

import numpy as np
from numpy.typing import ArrayLike

from minimaxlab.numerics.arrays import Integers, Mask
from minimaxlab.validation.tables import split_columns

MIN_GROUPS_PER_ARM = 4


def validate_groups(groups: ArrayLike, treated: Mask) -> Integers:
    """Each row's cluster, numbered from 0 in order of first appearance. Labels may be of any type."""
    columns = list(split_columns(groups, "groups").values())
    if len(columns) != 1 or len(columns[0]) != len(treated):
        raise ValueError(
            f"groups must have one label for each of the {len(treated):,} rows; got shape"
            f" {(len(columns[0]), len(columns))}"
        )
    _, first_indices, codes = np.unique(
        columns[0].factorize()[1], return_index=True, return_inverse=True
    )
    check_group_counts(codes, treated, "the data")
    return np.argsort(np.argsort(first_indices))[codes]


def check_group_counts(groups: Integers, treated: Mask, context: str) -> None:
    treated_count, untreated_count = (len(np.unique(groups[arm])) for arm in (treated, ~treated))
    if min(treated_count, untreated_count) < MIN_GROUPS_PER_ARM:
        raise ValueError(
            f"groups must have at least {MIN_GROUPS_PER_ARM} clusters in each arm of {context}; got"
            f" {treated_count:,} with treated rows and {untreated_count:,} with untreated rows. If"
            " treatment varies within a few sites, make the site a column of X instead"
        )
