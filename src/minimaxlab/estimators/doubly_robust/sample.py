"""The scored observations from which the average and the projection are estimated."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from minimaxlab.numerics.arrays import Array, Integers, Mask
from minimaxlab.validation.causal import CausalData
from minimaxlab.validation.encoders import ColumnEncoder


@dataclass(frozen=True)
class ScoredSample:
    """Doubly robust scores, with the effect modifiers x and their encoders.

    The effect τ solves E[scores − target_weights · τ(x) | x] = 0, for either estimand.
    """

    x: Array
    encoders: tuple[ColumnEncoder, ...]
    scores: Array
    y: Array
    treated: Mask
    propensity: Array
    groups: Integers | None = None
    targets_treated: bool = False

    @classmethod
    def from_data(
        cls,
        data: CausalData,
        scores: Array,
        propensity: Array,
        subset: Mask | Integers,
        *,
        targets_treated: bool = False,
    ) -> ScoredSample:
        return cls(
            data.modifiers[subset],
            data.modifier_encoders,
            scores[subset],
            data.y[subset],
            data.treated[subset],
            propensity[subset],
            None if data.groups is None else np.unique(data.groups[subset], return_inverse=True)[1],
            targets_treated,
        )

    @property
    def has_modifiers(self) -> bool:
        return any(len(encoder.levels) != 1 for encoder in self.encoders)

    @cached_property
    def in_target(self) -> Mask:
        """A mask of the observations over which the effect is averaged."""
        return self.treated if self.targets_treated else np.ones(len(self.y), dtype=bool)

    @cached_property
    def target_weights(self) -> Array:
        """`in_target`, scaled to mean 1."""
        return self.in_target / self.in_target.mean()

    @cached_property
    def inverse_weights(self) -> Array:
        """The weights that make each arm resemble the target population."""
        weights = 1 / np.where(self.treated, self.propensity, 1 - self.propensity)
        return weights * self.propensity if self.targets_treated else weights

    @cached_property
    def centred_scores(self) -> Array:
        return np.asarray(self.scores - self.target_weights * self.scores.mean())

    @cached_property
    def design_effect(self) -> float:
        """The factor, at least 1, by which clustering increases the variance of the average."""
        if self.groups is None or not self.centred_scores.any():
            return 1.0
        residuals = self.centred_scores / np.abs(self.centred_scores).max()
        return max(1.0, np.sum(np.bincount(self.groups, residuals) ** 2) / np.sum(residuals**2))

    def compute_cluster_gram(self, design: csr_array, weights: Array) -> Array:
        """Σ ss′ over the clusters, or the rows, where s sums the weighted rows of `design`."""
        if self.groups is None:
            return compute_gram(design, weights**2)
        sums = csr_array((weights, (self.groups, np.arange(len(weights))))) @ design
        return np.asarray((sums.T @ sums).toarray())

    def compute_moment_covariance(self, design: csr_array, residuals: Array) -> Array:
        """The robust covariance of design′ residuals: HC0, or CR1 with clusters."""
        correction = 1 if self.groups is None else 1 + 1 / int(self.groups.max())
        return correction * self.compute_cluster_gram(design, residuals)


def compute_gram(design: csr_array, weights: Array) -> Array:
    """design′ diag(weights) design, where every row's entries have the same offsets from its first.

    A `KnotBasis` gives such a design. This is several times as fast as a sparse product.
    """
    size = design.shape[1]
    indices, values = (array.reshape(len(weights), -1) for array in (design.indices, design.data))
    cells, offsets = np.ascontiguousarray(indices[:, 0]), indices[0] - indices[0, 0]
    gram, starts = np.zeros((size, size)), np.arange(size - offsets.max())
    for i, row_offset in enumerate(offsets):
        weighted_values = weights * values[:, i]
        for j, column_offset in enumerate(offsets[: i + 1]):
            sums = np.bincount(cells, weighted_values * values[:, j], len(starts))
            gram[starts + row_offset, starts + column_offset] += sums / 2 if i == j else sums
    return gram + gram.T
