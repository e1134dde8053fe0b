"""Weights from a classifier's out-of-fold scores, and the threshold at which to truncate them."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression

from minimaxlab.numerics.arrays import Array, Integers


@dataclass(frozen=True)
class CalibratedWeights:
    """Strata of adjacent scores. In each, ŵ is the target fraction over the source fraction."""

    source_strata: Integers  # the stratum index of each source observation
    target_strata: Integers
    source_weights: Array
    target_weights: Array  # infinite in a stratum that has no source observation

    @property
    def unmatched_fraction(self) -> float:
        """The fraction of the target in strata that have no source observation."""
        return float(np.isinf(self.target_weights).mean())

    def compute_truncated_mass(self, threshold: float) -> Array:
        """The fraction of each target observation's mass that is lost by clipping at `threshold`."""
        retained_fraction = np.minimum(self.source_weights.max(), threshold) / self.target_weights
        return np.asarray(1 - np.minimum(retained_fraction, 1))

    def select_threshold(self) -> float:
        """The T that minimises c² + mean(min(ŵ, T)²)/n, for the mean truncated mass c; so T = n·c.

        That is the mean squared error if the learner's error is constant. It does not depend on the
        outcomes, so it cannot overfit them.
        """
        descending = np.sort(self.source_weights)[::-1]
        mass = len(descending) * self.unmatched_fraction + np.append(0, descending.cumsum())
        return float(np.max(mass / np.arange(1, len(mass) + 1)))


def calibrate_weights(source_scores: Array, target_scores: Array) -> CalibratedWeights:
    """Isotonic regression of the label on the score, so that only the scores' order matters.

    The weights are then unaffected by class weights, a penalty or overconfidence.
    """
    n, m = len(source_scores), len(target_scores)
    _, ranks, tie_counts = np.unique(
        np.append(source_scores, target_scores), return_inverse=True, return_counts=True
    )
    label_means = np.bincount(ranks[n:], minlength=len(tie_counts)) / tie_counts
    blocks = isotonic_regression(label_means, weights=tie_counts).blocks
    stratum_count = len(blocks) - 1
    strata = np.repeat(np.arange(stratum_count), np.diff(blocks))[ranks]
    source_strata, target_strata = strata[:n], strata[n:]
    source_fractions = np.bincount(source_strata, minlength=stratum_count) / n
    target_fractions = np.bincount(target_strata, minlength=stratum_count) / m
    with np.errstate(divide="ignore"):
        ratios = target_fractions / source_fractions
    return CalibratedWeights(
        source_strata, target_strata, ratios[source_strata], ratios[target_strata]
    )
