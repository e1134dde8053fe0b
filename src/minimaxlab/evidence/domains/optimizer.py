"""Global maximisation within a budget: corners, Sobol points, then local searches.

No step calls BLAS, and values are compared to VALUE_DIGITS digits, with ties going to the earlier
point. So the last bits of the objective, which differ between machines, do not steer the search.
"""

import math
import random
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.spatial import KDTree
from scipy.stats import qmc

from minimaxlab.evidence.domains.axes import Axis, NumericAxis
from minimaxlab.numerics.arrays import Array

Values = tuple[Any, ...]  # one for each axis
VALUE_DIGITS = 11
ROUNDING_LOSS = 1e-10  # the fraction of the maximum that a shorter witness may lose
CORNER_FRACTION, SAMPLE_FRACTION = 0.1, 0.3  # of the budget
# Successive halving: the number of local searches in each round. Rounds have equal budgets.
START_COUNTS = (24, 8, 3, 1)
MIN_LOCAL_EVALUATIONS = 20
TIE_TOLERANCE = 1e-6
MAX_SCORE = 1e300  # infinity would make Nelder–Mead's arithmetic NaN


class _BudgetExhaustedError(Exception):
    pass


class Optimizer:
    """Maximises `objective`, which must not return NaN, in at most `budget` evaluations."""

    def __init__(
        self, objective: Callable[[Values], float], axes: Sequence[Axis], budget: int, seed: int
    ) -> None:
        self.objective, self.axes, self.budget, self.seed = objective, axes, budget, seed
        self.scores: dict[Values, float] = {}
        self.is_exhaustive = math.prod(axis.size for axis in axes) <= budget
        self._random = random.Random(seed)
        self._limit = budget

    def find_maximum(self) -> Values:
        if self.is_exhaustive:
            return max(product(*(axis.values for axis in self.axes)), key=self._evaluate_point)
        self._limit = self.budget - min(self.budget // 20, 25 * len(self.axes))
        with suppress(_BudgetExhaustedError):
            self._evaluate_corners()
            self._evaluate_samples(int(SAMPLE_FRACTION * self.budget))
            self._refine_peaks()
        self._limit = self.budget
        return self._shorten_witness(max(self.scores, key=self.scores.__getitem__))

    def list_peaks(self) -> list[Values]:
        """The points that score at least as much as their nearest neighbours, the best first."""
        points = sorted(self.scores, key=self.scores.__getitem__, reverse=True)
        coordinates = np.round([self._encode_point(point) for point in points], 9)
        neighbour_count = min(len(points), 2 * len(self.axes) + 3)
        _, neighbours = KDTree(coordinates).query(coordinates, range(1, neighbour_count + 1))
        is_peak = neighbours.min(axis=1) >= np.arange(len(points))
        return [points[index] for index in sorted({0, *np.flatnonzero(is_peak)})]

    def _evaluate_point(self, point: Values) -> float:
        if point not in self.scores:
            if len(self.scores) >= self._limit:
                raise _BudgetExhaustedError
            score = float(f"{self.objective(point):.{VALUE_DIGITS}g}")
            self.scores[point] = min(max(score, -MAX_SCORE), MAX_SCORE)
        return self.scores[point]

    def _encode_point(self, point: Values) -> list[float]:
        return [axis.encode_value(value) for axis, value in zip(self.axes, point, strict=True)]

    def _evaluate_corners(self) -> None:
        """With each centre too, if the budget allows; a random subset, if it allows neither."""
        count = math.ceil(CORNER_FRACTION * self.budget)
        for levels in ([a.landmarks for a in self.axes], [a.ends for a in self.axes]):
            if math.prod(map(len, levels)) <= count:
                corners = list(product(*levels))
                break
        else:
            corners = [tuple(map(self._random.choice, levels)) for _ in range(count)]
        for corner in corners:
            self._evaluate_point(corner)

    def _evaluate_samples(self, count: int) -> None:
        dimension = len(self.axes)
        sampler = qmc.Sobol(2 * dimension, rng=self.seed)
        for row in sampler.random_base2(count.bit_length())[:count].tolist():
            self._evaluate_point(
                tuple(
                    axis.sample_value(row[i], row[dimension + i])
                    for i, axis in enumerate(self.axes)
                )
            )

    def _refine_peaks(self) -> None:
        peaks, indices = self.list_peaks(), range(len(self.axes))
        for round_index, start_count in enumerate(START_COUNTS):
            round_budget = (self._limit - len(self.scores)) // (len(START_COUNTS) - round_index)
            start_limit = min(start_count, max(1, round_budget // MIN_LOCAL_EVALUATIONS))
            starts = [(peak, list(indices)) for peak in self._drop_ties(peaks)[:start_limit]]
            if start_count == START_COUNTS[-2]:
                starts += self._list_integer_neighbours(peaks[0])
            refined_points = [self._search_locally(*s, round_budget // len(starts)) for s in starts]
            peaks = sorted(dict.fromkeys(refined_points), key=self.scores.__getitem__, reverse=True)

    def _list_integer_neighbours(self, point: Values) -> list[tuple[Values, list[int]]]:
        """Each with the other indices: an adjacent integer may win only once those have moved."""
        return [
            (
                (*point[:index], point[index] + step, *point[index + 1 :]),
                [other for other in range(len(point)) if other != index],
            )
            for index, axis in enumerate(self.axes)
            if isinstance(axis, NumericAxis) and axis.is_whole and len(point) > 1
            for step in (-1, 1)
            if axis.low <= point[index] + step <= axis.high
        ]

    def _drop_ties(self, peaks: list[Values]) -> list[Values]:
        """Peaks of nearly one score are usually one plateau, or mirror images of each other."""
        distinct = peaks[:1]
        for peak in peaks:
            if not math.isclose(
                self.scores[peak], self.scores[distinct[-1]], rel_tol=TIE_TOLERANCE
            ):
                distinct.append(peak)
        return distinct

    def _search_locally(self, start: Values, indices: list[int], count: int) -> Values:
        """Nelder–Mead follows ridges. Random steps cross jumps, integers and choices."""
        limit = len(self.scores) + count
        self._evaluate_point(start)
        best_point = self._run_nelder_mead(start, indices, count // 2)
        for _ in range(3 * count):  # a step to a known point costs no evaluation
            if len(self.scores) >= limit:
                break
            candidate = self._perturb_point(best_point, indices)
            if self._evaluate_point(candidate) > self.scores[best_point]:
                best_point = candidate
        return best_point

    def _run_nelder_mead(self, start: Values, indices: list[int], count: int) -> Values:
        axes = {i: axis for i in indices if isinstance(axis := self.axes[i], NumericAxis)}
        if count <= len(axes) or not axes:
            return start
        visited_points = [start]

        def compute_loss(coordinates: Array) -> float:
            values = list(start)
            for (index, axis), coordinate in zip(axes.items(), coordinates.tolist(), strict=True):
                values[index] = axis.decode_coordinate(coordinate)
            visited_points.append(tuple(values))
            loss = -self._evaluate_point(visited_points[-1])
            return loss + len(visited_points) * math.ulp(
                loss
            )  # NumPy's order of ties depends on the CPU

        origin = np.array([axis.encode_value(start[index]) for index, axis in axes.items()])
        steps = np.where(origin < 0.5, 1, -1) * 10 ** self._random.uniform(-2, -1)
        simplex = np.vstack([origin, origin + np.diag(steps)])
        options = {"initial_simplex": simplex, "maxfev": count, "xatol": 1e-12, "fatol": math.inf}
        minimize(compute_loss, origin, method="Nelder-Mead", options=options)
        return max(visited_points, key=self.scores.__getitem__)

    def _perturb_point(self, point: Values, indices: list[int]) -> Values:
        """A step of log-uniform length in a random subset of `indices`."""
        rng, values = self._random, list(point)
        length = 10 ** (-7 * rng.random() ** 2)
        for index in rng.sample(indices, rng.randint(1, len(indices))):
            axis = self.axes[index]
            if not isinstance(axis, NumericAxis) or rng.random() < 0.1:
                values[index] = axis.sample_value(rng.random(), rng.random())
                continue
            step = length * rng.uniform(-0.5, 0.5)
            values[index] = axis.decode_coordinate(axis.encode_value(point[index]) + step)
            if axis.is_whole and values[index] == point[index] and rng.random() < 0.5:
                values[index] = axis.snap_to_range(point[index] + (1 if step > 0 else -1))
        return tuple(values)

    def _shorten_witness(self, best_point: Values) -> Values:
        """Round each value as far as the score allows; a value with no effect becomes `low`."""
        threshold = self.scores[best_point] - ROUNDING_LOSS * abs(self.scores[best_point])
        with suppress(_BudgetExhaustedError):
            for index, axis in enumerate(self.axes):
                for value in axis.list_roundings(best_point[index]):
                    candidate = (*best_point[:index], value, *best_point[index + 1 :])
                    if self._evaluate_point(candidate) >= threshold:
                        best_point = candidate
                        break
        return best_point
