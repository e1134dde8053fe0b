"""How much each arm contributes to a local estimate: its effective size, and its number of events.

An outcome that is mostly one value, such as a rare event or a cost that is usually 0, has a sample
variance that is too small whenever few other values occur. The interval then needs a margin.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import betaincinv, ndtri

from minimaxlab.estimators.doubly_robust.sample import ScoredSample
from minimaxlab.numerics.arrays import Array, Mask

MIN_TIED_FRACTION = 0.05  # of the outcomes, for departures from a value to count as events
MAX_RARE_EVENT_COUNT = 40  # the margin decreases to 0 at this many events of equal size


@dataclass(frozen=True)
class RareEvents:
    """One arm's outcomes on one side of a tied value, at each location."""

    side: int  # 0 if more such events would decrease the effect, and 1 if they would increase it
    arm: int
    frequencies: Array
    sample_sizes: Array
    mean_size: float
    size_dispersion: float  # E[size²] / E[size]², which is 1 for a binary outcome

    def compute_margins(self, alpha: float | Array) -> Array:
        """The excess of the Clopper-Pearson limit over the normal one, times an event's size."""
        sizes, frequencies = self.sample_sizes, self.frequencies
        counts = frequencies * sizes
        exact_limits = betaincinv(counts + 1, (sizes - counts).clip(1e-9), 1 - alpha / 2)
        standard_errors = np.sqrt(frequencies * (1 - frequencies) / sizes)
        excess = (exact_limits - frequencies + ndtri(alpha / 2) * standard_errors).clip(0)
        taper = (1 - counts / self.size_dispersion / MAX_RARE_EVENT_COUNT).clip(0)
        # Unequal sizes skew the sum of the observed events. With none, only the mean size matters.
        skewness_factor = 1 + (self.size_dispersion - 1) * counts / (counts + 1)
        return np.asarray(excess * taper * self.mean_size * skewness_factor)


@dataclass(frozen=True)
class LocalInformation:
    """The information at each of several locations, which are knots or subgroups."""

    effective_sizes: Array  # the smaller of the two arms' (Σw)²/Σw², in clusters if there are any
    rare_events: tuple[RareEvents, ...]

    @classmethod
    def from_design(
        cls, sample: ScoredSample, design: csr_array, smoother: Array | None = None
    ) -> LocalInformation:
        """Location k weights the observations by column k of `design @ smoother.T`."""

        def sum_locally(weights: Array) -> Array:
            sums = weights @ design
            return np.asarray(sums if smoother is None else smoother @ sums)

        def sum_squares(weights: Array) -> Array:
            gram = sample.compute_cluster_gram(design, weights)
            return np.diagonal(gram if smoother is None else smoother @ gram @ smoother.T)

        effective_sizes, rare_events, event_kinds = [], [], _find_event_kinds(sample.y)
        for arm, in_arm in enumerate((~sample.treated, sample.treated)):
            weights = sample.inverse_weights * in_arm
            totals = sum_locally(weights).clip(1e-100)
            sizes = totals**2 / sum_squares(weights).clip(1e-100)
            effective_sizes.append(sizes)
            if sample.groups is not None:
                row_sizes = totals**2 / sum_locally(weights**2).clip(1e-100)
                sizes = np.maximum(sizes, row_sizes / sample.design_effect)
            for is_increase, is_event, mean_size, dispersion in event_kinds:
                frequencies = (sum_locally(weights * is_event) / totals).clip(0, 1)
                side = int(is_increase == arm)
                rare_events.append(
                    RareEvents(side, arm, frequencies, sizes.clip(1e-3), mean_size, dispersion)
                )
        return cls(np.minimum(*effective_sizes), tuple(rare_events))

    @property
    def degrees_of_freedom(self) -> Array:
        return (self.effective_sizes - 1).clip(1)

    def compute_margins(self, alpha: float | Array) -> Array:
        """The margins below and above each location's estimate, as two rows."""
        margins = np.zeros((2, 2, len(self.effective_sizes)))
        for events in self.rare_events:
            index = events.side, events.arm
            margins[index] = np.maximum(margins[index], events.compute_margins(alpha))
        return np.asarray(margins.sum(axis=1))


def _find_event_kinds(y: Array) -> list[tuple[bool, Mask, float, float]]:
    """For each side of each tied extreme or median: the direction, events, mean size and dispersion."""
    kinds = []
    for value in {y.min(), np.quantile(y, 0.5, method="lower"), y.max()}:
        is_tied = y == value
        if is_tied.sum() < max(2, MIN_TIED_FRACTION * len(y)):
            continue
        for is_increase, is_event in ((True, y > value), (False, y < value)):
            if is_event.any():
                sizes = np.abs(y[is_event] - value)
                dispersion = np.mean((sizes / sizes.mean()) ** 2)
                kinds.append((is_increase, is_event, float(sizes.mean()), float(dispersion)))
    return kinds
