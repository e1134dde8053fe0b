"""The default fit's grid of knots, and the prior covariances of the effect's values on it.

A prior covariance is given by a factor F, as FF′. A category has a knot at each level, and its
levels are exchangeable.
"""

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.special import ndtri

from minimaxlab.estimators.doubly_robust.sample import ScoredSample
from minimaxlab.numerics.arrays import Array, Integers
from minimaxlab.projection.knots import KnotBasis

MAX_BASIS_SIZE = 256
MAX_KNOT_COUNTS = (1, 25, 13, 6, 4)  # along each column, by the number of continuous columns
POSITION_WEIGHTS = np.array([0.4, 0.3, 0.3])  # of a value, its rank and its normal score
OUTLIER_DISTANCE = 3  # past the 2nd or 98th percentile, in units of the distance between them
# A column's positions span [0, 1]. None stands for a line.
LENGTH_SCALE_PROBABILITIES = {None: 0.4, 1.0: 0.3, 0.4: 0.2, 0.15: 0.1}
ROUGH_LENGTH_SCALE = 0.2
SMOOTHER_BANDWIDTH = 0.15


@dataclass(frozen=True)
class KnotGrid:
    """A tensor product of linear splines.

    A continuous column's knots have equally spaced positions. A position blends the value, its rank
    and its normal score, so that both the bulk and the tails of a skewed column have knots.
    """

    basis: KnotBasis
    is_continuous: tuple[bool, ...]
    normal_scores: tuple[Array, ...]  # of each column's knots

    @classmethod
    def from_sample(cls, sample: ScoredSample) -> KnotGrid:
        level_counts = [len(encoder.levels) for encoder in sample.encoders]
        dimension = level_counts.count(0)
        budget = MAX_BASIS_SIZE / math.prod(filter(None, level_counts))
        knot_count = min(MAX_KNOT_COUNTS[dimension], int(budget ** (1 / max(dimension, 1)) + 1e-9))
        axes = [
            (np.arange(count),) * 2 if count else _compute_knots(column, knot_count)
            for column, count in zip(sample.x[sample.in_target].T, level_counts, strict=True)
        ]
        knots, normal_scores = zip(*axes, strict=True)
        is_continuous = tuple(not count for count in level_counts)
        return cls(KnotBasis(knots, degree=1), is_continuous, normal_scores)

    def build_factors(self) -> list[tuple[float, Array]]:
        """The candidate priors, with their probabilities: on each column alone, and on all."""
        axes = [axis for axis, size in enumerate(self.basis.shape) if size > 1]
        factors = []
        for length_scale, probability in LENGTH_SCALE_PROBABILITIES.items():
            axis_factors = self._build_axis_factors(length_scale)
            main_effects = [self._broadcast(axis_factors[axis], axis) for axis in axes]
            if len(axes) == 1:
                factors.append((probability, main_effects[0]))
                continue
            factors += [(probability / 4 / len(axes), factor) for factor in main_effects]
            factors.append((probability * 3 / 8, np.hstack(main_effects)))
            factors.append((probability * 3 / 8, _multiply_factors(axis_factors)))
        return factors

    def build_rough_factor(self) -> tuple[float, Array]:
        return 1.0, _multiply_factors(self._build_axis_factors(ROUGH_LENGTH_SCALE))

    def build_linear_factor(self) -> Array:
        """A basis for the functions that are linear within each combination of categories."""
        cells = reduce(
            np.kron,
            [
                np.ones((size, 1)) if is_continuous else np.eye(size)
                for size, is_continuous in zip(self.basis.shape, self.is_continuous, strict=True)
            ],
        )
        slopes = [
            cells * self._broadcast(factor, axis)
            for axis, factor in enumerate(self._build_axis_factors(None))
            if self.is_continuous[axis]
        ]
        return np.hstack([cells, *slopes])

    def build_curve_factors(self) -> list[Array]:
        """Shapes that bend most in a column's tails: a parabola, and the normal scores.

        The latter are a logarithm if the column is lognormal.
        """
        return [
            self._broadcast(values[:, None], axis)
            for axis, knots in enumerate(self.basis.knots)
            if self.is_continuous[axis] and len(knots) > 2
            for values in ((knots - np.median(knots)) ** 2, self.normal_scores[axis])
        ]

    def build_smoother(self) -> Array:
        """Gaussian weights between the knots, which are 0 between different categories."""
        bandwidth = SMOOTHER_BANDWIDTH * math.sqrt(sum(self.is_continuous))
        return reduce(
            np.kron,
            [
                np.exp(-((_compute_distances(size) / bandwidth) ** 2) / 2)
                if is_continuous
                else np.eye(size)
                for size, is_continuous in zip(self.basis.shape, self.is_continuous, strict=True)
            ],
        )

    def extrapolate(self, x: Array) -> tuple[Integers, Array]:
        """As `basis.evaluate_nonzero`, but continuing the outer cells linearly."""
        indices, values = np.zeros((len(x), 1), dtype=np.int64), np.ones((len(x), 1))
        for knots, column in zip(self.basis.knots, x.T, strict=True):
            if len(knots) > 1:
                lower = np.searchsorted(knots[1:-1], column, side="right")
                fraction = ((column - knots[lower]) / np.diff(knots)[lower])[:, None]
                indices = indices * len(knots) + lower[:, None]
                indices = np.hstack([indices, indices + 1])
                values = np.hstack([values * (1 - fraction), values * fraction])
        return indices, values

    def compute_interpolation_bound(self, values: Array) -> Array:
        """At each knot, twice h²|f″|/8 summed over the columns, from second differences."""
        bound = np.zeros(self.basis.shape)
        for axis, knots in enumerate(self.basis.knots):
            if self.is_continuous[axis] and len(knots) > 2:
                along = np.moveaxis(values.reshape(self.basis.shape), axis, -1)
                widths = np.diff(knots)
                slope_changes = np.abs(np.diff(np.diff(along) / widths))
                errors = slope_changes * np.maximum(widths[1:], widths[:-1]) / 4
                padded_errors = errors[..., np.arange(-1, len(knots) - 1).clip(0, len(knots) - 3)]
                bound += np.moveaxis(padded_errors, -1, axis)
        return bound.ravel()

    def _build_axis_factors(self, length_scale: float | None) -> list[Array]:
        """For each column: a line, plus a Matérn 5/2 process unless `length_scale` is None."""
        factors = []
        for knots, is_continuous in zip(self.basis.knots, self.is_continuous, strict=True):
            if not is_continuous:
                factors.append(np.eye(len(knots)) - 1 / len(knots))
                continue
            factor = ((knots - knots.mean()) / (knots.std() or 1))[:, None]
            if length_scale is not None and len(knots) > 2:
                distances = math.sqrt(5) * _compute_distances(len(knots)) / length_scale
                process = np.linalg.cholesky(
                    (1 + distances + distances**2 / 3) * np.exp(-distances)
                    + 1e-10 * np.eye(len(knots))
                )
                process -= process.mean(axis=0)
                process *= math.sqrt(len(knots)) / np.linalg.norm(process)
                factor = np.hstack([factor / 2, process])
            factors.append(factor)
        return factors

    def _broadcast(self, factor: Array, axis: int) -> Array:
        """One column's factor, repeated over the knots of the other columns."""
        return np.asarray(factor[np.indices(self.basis.shape)[axis].ravel()])


def _compute_knots(column: Array, knot_count: int) -> tuple[Array, Array]:
    """Knots from the least to the greatest value that is not an outlier, and their normal scores."""
    sorted_column = np.sort(column)
    low, high = sorted_column[
        np.array([0.02 * len(sorted_column), 0.98 * len(sorted_column)], dtype=int)
    ]
    if margin := OUTLIER_DISTANCE * (high - low):
        sorted_column = sorted_column[
            (sorted_column >= low - margin) & (sorted_column <= high + margin)
        ]
    starts = np.flatnonzero(np.append(True, np.diff(sorted_column) > 0))
    values, ranks = sorted_column[starts], (starts + np.append(starts[1:], len(sorted_column))) / 2
    normal_scores = ndtri(ranks / len(sorted_column))
    if len(values) <= knot_count:
        return values, normal_scores
    scales = np.array([values, ranks, normal_scores])
    positions = POSITION_WEIGHTS @ ((scales - scales[:, :1]) / np.ptp(scales, axis=1)[:, None])
    # Inner knots lie midway between observed values, so that no interval between knots is empty.
    indices = np.unique(np.searchsorted(positions, np.linspace(0, 1, knot_count)[1:-1]))
    knots = np.unique([values[0], *(values[indices - 1] + values[indices]) / 2, values[-1]])
    return knots, np.interp(knots, values, normal_scores)


def _compute_distances(knot_count: int) -> Array:
    positions = np.linspace(0, 1, knot_count)
    return np.asarray(np.abs(positions[:, None] - positions))


def _multiply_factors(axis_factors: list[Array]) -> Array:
    """The factor of Π(1 + Kⱼ/2), which has every main effect and interaction."""
    roots = []
    for factor in axis_factors:
        eigenvalues, eigenvectors = np.linalg.eigh(1 + factor @ factor.T / 2)
        is_positive = eigenvalues > 1e-11 * eigenvalues[-1]
        roots.append(eigenvectors[:, is_positive] * np.sqrt(eigenvalues[is_positive]))
    return reduce(np.kron, roots)
