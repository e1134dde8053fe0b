"""Choose a chapter's next parameters so as to reverse a verdict in few runs.

A run takes seconds and gives a margin for every claim at once. So after the edges and corners, each
step maximises the expected improvement under a Gaussian process fitted to one claim's margins.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice, product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

Ranges = dict[str, dict[str, Any]]
Setting = dict[str, Any]
Matrix = NDArray[np.float64]
CANDIDATE_COUNT = 2000
BATCH_SIZE = 2  # fixed, so that the settings do not depend on --jobs
EXPLORATION_PERIOD = 3  # one step in so many goes to the point farthest from all the others
LOGARITHMIC_RATIO = 100  # a positive range whose high / low exceeds this has a logarithmic scale
UNBOUNDED_RATIO = 1000  # a range with no upper end is tried up to this multiple of its default
MIN_PRIORITY = 0.3  # with no claim above this, every step explores
LENGTH_SCALES = (0.1, 0.2, 0.4, 0.8)
NOISE_VARIANCES = (1e-3, 0.1)


def compute_margin(claim: Mapping[str, Any]) -> float | None:
    """How far the observed value is from the side on which the verdict would be wrong."""
    if claim["observed"] is None:
        return None
    excess: float = claim["observed"] - claim["target"]
    distance = {"at_most": excess, "at_least": -excess}.get(claim["relation"], abs(excess))
    margin: float = claim["tolerance"] - distance
    return margin if claim["expected"] == "holds" else -margin


class MarginSearch:
    """Proposes at most `budget` distinct settings, in batches, from the margins reported so far."""

    def __init__(self, ranges: Ranges, defaults: Setting, budget: int, seed: int = 0) -> None:
        self.ranges = {name: _bound_range(r, defaults[name]) for name, r in ranges.items()}
        self.defaults, self.budget = {name: defaults[name] for name in ranges}, budget
        self.proposed: list[Setting] = []
        self._margins: dict[str, dict[int, float]] = defaultdict(dict)  # by id and proposal index
        self._targeted_indices: dict[str, list[int]] = defaultdict(list)
        self._rng = np.random.default_rng(seed)

    def propose_settings(self) -> list[Setting]:
        """The next batch, which is empty once the budget or the range is exhausted."""
        start = len(self.proposed)
        if not start:
            self._propose_boundary()
        elif self.ranges:
            for _ in range(min(BATCH_SIZE, self.budget - start)):
                self._propose_interior(pending_count=len(self.proposed) - start)
        return self.proposed[start:]

    def report_margins(self, setting: Setting, margins: Mapping[str, float | None]) -> None:
        index = self.proposed.index(setting)
        for id, margin in margins.items():
            if margin is not None:
                self._margins[id][index] = margin

    def _is_new(self, setting: Setting) -> bool:
        return all(self.defaults | setting != self.defaults | other for other in self.proposed)

    def _propose_boundary(self) -> None:
        """Each edge alone, then corners with up to half of the remaining budget."""
        edges = {name: allowed["edges"] for name, allowed in self.ranges.items()}
        singles = [{n: v} for n, values in edges.items() for v in values if v != self.defaults[n]]
        self.proposed += singles[: self.budget]
        remaining = self.budget - len(self.proposed)
        count = min(remaining, max(4, remaining // 2)) if edges else 0
        corners = [tuple(values[end] for values in edges.values()) for end in (0, -1)]
        mixed_corners = list(islice(product(*edges.values()), CANDIDATE_COUNT))
        corners += [mixed_corners[index] for index in self._rng.permutation(len(mixed_corners))]
        limit = len(self.proposed) + count
        for corner in corners:
            setting = dict(zip(edges, corner, strict=True))
            if len(self.proposed) < limit and self._is_new(setting):
                self.proposed.append(setting)

    def _propose_interior(self, pending_count: int) -> None:
        candidates = self._draw_candidates()
        points, tried_points = self._encode(candidates), self._encode(self.proposed)
        distances = _compute_squared_distances(points, tried_points)
        scores = distances.min(axis=1)
        if not scores.any():
            return
        if len(self.proposed) % EXPLORATION_PERIOD and (id := self._choose_claim()):
            margins = self._margins[id]
            indices = sorted(margins)
            improvement = _compute_expected_improvement(
                tried_points[indices], [margins[index] for index in indices], points
            )
            if pending_count:  # keep away from a run whose result is not known yet
                improvement *= -np.expm1(-distances[:, -pending_count:].min(axis=1) / 0.02)
            scores = np.where(scores > 0, improvement, -np.inf)
            self._targeted_indices[id].append(len(self.proposed))
        else:  # the boundary has been tried, and would otherwise be farthest too often
            is_numeric = np.ptp(points, axis=0) > 0
            to_boundary = np.minimum(points, 1 - points)[:, is_numeric & (points % 1).any(axis=0)]
            scores = np.minimum(scores, (0.05 + 2 * to_boundary.min(axis=1, initial=1)) ** 2)
        self.proposed.append(candidates[int(np.argmax(scores))])

    def _choose_claim(self) -> str | None:
        """A claim whose margin varies, is near zero for its variation, and has kept falling."""
        priorities = {}
        for id, margins in self._margins.items():
            values = list(margins.values())
            if (variation := max(values) - min(values)) > 0:
                closeness = variation / (variation + abs(min(values)))
                best_index = min(sorted(margins), key=margins.__getitem__)
                stall_count = sum(index > best_index for index in self._targeted_indices[id])
                priorities[id] = closeness**0.25 / (1 + stall_count)
        eligible = [id for id in sorted(priorities) if priorities[id] > MIN_PRIORITY]
        return max(eligible, key=priorities.__getitem__, default=None)

    def _draw_candidates(self) -> list[Setting]:
        # Slightly beyond [0, 1], so that some candidates lie on an edge.
        positions = self._rng.uniform(-0.03, 1.03, (len(self.ranges), CANDIDATE_COUNT)).clip(0, 1)
        columns = [
            _decode_positions(row, **allowed)
            for row, allowed in zip(positions, self.ranges.values(), strict=True)
        ]
        return [
            dict(zip(self.ranges, values, strict=True)) for values in zip(*columns, strict=True)
        ]

    def _encode(self, settings: Sequence[Setting]) -> Matrix:
        return np.hstack(
            [
                _encode_values([s.get(name, self.defaults[name]) for s in settings], **allowed)
                for name, allowed in self.ranges.items()
            ]
        )


def _bound_range(allowed: dict[str, Any], default: Any) -> dict[str, Any]:  # noqa: ANN401
    if allowed["edges"][-1] is not None:
        return allowed
    return allowed | {"edges": [allowed["edges"][0], UNBOUNDED_RATIO * max(1, abs(default))]}


def _is_logarithmic(low: float, high: float) -> bool:
    return low > 0 and high > LOGARITHMIC_RATIO * low


def _decode_positions(positions: Matrix, kind: str, edges: list[Any]) -> list[Any]:
    """Values that are short to type: to about a hundredth of the width, or to three digits."""
    if kind == "choice":
        return [edges[min(int(position * len(edges)), len(edges) - 1)] for position in positions]
    low, high = edges
    if _is_logarithmic(low, high):
        values = np.array([float(f"{v:.3g}") for v in low * (high / low) ** positions])
    else:
        decimals = 2 - math.floor(math.log10(high - low or 1))
        values = (low + positions * (high - low)).round(decimals)
    clipped_values: list[float] = values.clip(low, high).tolist()
    return list(map(round, clipped_values)) if kind == "whole" else clipped_values


def _encode_values(values: list[Any], kind: str, edges: list[Any]) -> Matrix:
    """Columns in [0, 1]: one for a number, and one for each choice."""
    if kind == "choice":
        return np.array([[float(value == choice) for choice in edges] for value in values])
    numbers = np.array([*edges, *values], dtype=float)
    if _is_logarithmic(*edges):
        numbers = np.log(numbers)
    return (numbers[2:, None] - numbers[0]) / (numbers[1] - numbers[0] or 1)  # type: ignore[no-any-return]


def _compute_squared_distances(first: Matrix, second: Matrix) -> Matrix:
    return ((first[:, None] - second) ** 2).sum(axis=2)


def _compute_expected_improvement(points: Matrix, margins: list[float], queries: Matrix) -> Matrix:
    """The expected fall below the least margin, with the kernel of greatest likelihood.

    Margins are replaced by the normal scores of their ranks, so that the faint edge of a narrow
    dip counts as much as a difference of orders of magnitude.
    """
    sorted_margins = np.sort(margins)
    ranks = (
        sorted_margins.searchsorted(margins) + sorted_margins.searchsorted(margins, "right")
    ) / 2
    scores = ndtri(ranks / len(margins))

    def compute_kernel(first: Matrix, length_scale: float) -> Matrix:
        scaled_distances = np.sqrt(5 * _compute_squared_distances(first, points)) / length_scale
        return (1 + scaled_distances + scaled_distances**2 / 3) * np.exp(-scaled_distances)

    fits = []
    for length_scale, noise in product(LENGTH_SCALES, NOISE_VARIANCES):
        covariance = compute_kernel(points, length_scale) + noise * np.eye(len(points))
        deviance = scores @ np.linalg.solve(covariance, scores) + np.linalg.slogdet(covariance)[1]
        fits.append((deviance, length_scale, covariance))
    _, length_scale, covariance = min(fits, key=lambda fit: fit[0])
    cross = compute_kernel(queries, length_scale)
    weights = np.linalg.solve(covariance, cross.T).T
    deviation = np.sqrt(np.maximum(1 - (weights * cross).sum(axis=1), 1e-12))
    z = (scores.min() - weights @ scores) / deviation
    return deviation * (z * ndtr(z) + np.exp(-z * z / 2) / math.sqrt(math.tau))  # type: ignore[no-any-return]
