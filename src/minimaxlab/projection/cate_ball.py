"""A confidence ball for τ itself, and a lower bound on its diameter. These are ours.

X is uniform on the unit cube. Write τ_J for τ's averages on the J^d congruent cubes. The effect has
`smoothness` s and `roughness` L if ``‖τ − τ_J‖₂ ≤ L J^(−s)`` whenever J is a power of two.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from minimaxlab.numerics.arrays import Array
from minimaxlab.numerics.partitions import build_midpoints, locate_points
from minimaxlab.projection.knots import build_cell_basis
from minimaxlab.projection.least_squares import KnotFunction, WeightedScores
from minimaxlab.validation.arrays import check_column, check_cube_points, check_finite
from minimaxlab.validation.scalars import (
    check_finite_scalar,
    check_integer,
    check_positive,
    check_probability,
)

MAX_CELLS = 2**22


@dataclass(frozen=True)
class CateBall:
    """The functions within `radius` of `centre`, in L² of the unit cube."""

    centre: KnotFunction
    radius: float
    estimate: float  # unbiased for the squared distance from the centre to τ's cell averages


@dataclass(frozen=True)
class EffectClass:
    """The effects of a minimum smoothness, with scores that satisfy ``|Z| ≤ score_bound``."""

    smoothness: float
    roughness: float
    score_bound: float
    dim: int = 1

    def __post_init__(self) -> None:
        for name in ("smoothness", "roughness", "score_bound"):
            object.__setattr__(self, name, check_finite_scalar(getattr(self, name), name))
            check_positive(**{name: getattr(self, name)})
        object.__setattr__(self, "dim", check_integer(self.dim, "dim", minimum=1))

    def compute_tail_bound(self, bins: int) -> float:
        """The upper bound on ‖τ − τ_J‖²."""
        return float(self.roughness**2 * float(bins) ** (-2 * self.smoothness))

    def compute_squared_radius(
        self, estimate: float, *, n: float, bins: int, height: float, miss_level: float
    ) -> float:
        """The largest θ that Cantelli's inequality allows, given its estimate, plus the tail.

        `height` is the centre's largest absolute value.
        """
        slope, intercept = compute_variance_bound(
            self.score_bound + height, n=n, cell_count=bins**self.dim
        )
        odds = (1 - miss_level) / miss_level
        # θ − U ≤ sqrt(odds (slope θ + intercept)) is quadratic in θ. With no root, any radius is valid.
        vertex_offset = odds * slope / 2
        discriminant = max(0, vertex_offset**2 + odds * (slope * estimate + intercept))
        return max(0, estimate + vertex_offset + math.sqrt(discriminant)) + self.compute_tail_bound(
            bins
        )

    def choose_bins(self, *, n: float, miss_level: float) -> int:
        """The power of two that minimises the radius when the centre and τ are both zero."""

        def compute_cost(bins: int) -> float:
            return self.compute_squared_radius(0, n=n, bins=bins, height=0, miss_level=miss_level)

        bins = 1
        while compute_cost(2 * bins) < compute_cost(bins):
            bins *= 2
        return bins

    def build_ball(
        self,
        centre: Callable[[Array], ArrayLike],
        x: ArrayLike,
        scores: ArrayLike,
        *,
        miss_level: float,
    ) -> CateBall:
        """Cover τ with probability 1 − η, about a `centre` that was fixed independently of x and scores.

        The ball's centre is the step function with `centre`'s values at the cells' midpoints.
        """
        sample = WeightedScores.from_arrays(check_cube_points(x, "x", self.dim), scores, None)
        miss_level, n = check_probability(miss_level, "miss_level"), len(sample.x)
        sample.check_score_bound(self.score_bound)
        if n < 2:
            raise ValueError(f"x must have at least two rows; got {n}")
        bins = self.choose_bins(n=n, miss_level=miss_level)
        if (cell_count := bins**self.dim) > MAX_CELLS:
            raise ValueError(
                f"{self} needs {cell_count:,} cells at n={n}; the maximum is {MAX_CELLS:,}"
            )
        cell_values = check_column(centre(build_midpoints(bins, self.dim)), "centre(x)", cell_count)
        check_finite(cell_values, "centre(x)")
        cell_indices = locate_points(sample.x, bins)[0]
        residuals = sample.scores - cell_values[cell_indices]
        pair_sum = np.sum(np.bincount(cell_indices, residuals) ** 2) - residuals @ residuals
        estimate, height = float(cell_count * pair_sum / (n * (n - 1))), np.abs(cell_values).max()
        squared_radius = self.compute_squared_radius(
            estimate, n=n, bins=bins, height=height, miss_level=miss_level
        )
        step_function = KnotFunction(build_cell_basis(bins, self.dim), cell_values)
        return CateBall(step_function, math.sqrt(squared_radius), estimate)


def compute_variance_bound(
    residual_bound: float, *, n: float, cell_count: float
) -> tuple[float, float]:
    """(a, b) with Var U ≤ a θ + b, for the U-statistic of residuals bounded by `residual_bound`."""
    return 4 * residual_bound**2 / n, 2 * residual_bound**4 * cell_count / (n * (n - 1))


def compute_chi_square_bound(height: float, *, n: float, cell_count: float) -> float:
    """A bound on the χ² divergence of n observations from τ = 0, if τ = ±height at random on each cell.

    Here e = 1/2, m0 = 0 and Y = ±1.
    """
    return math.expm1((n * height**2) ** 2 / (8 * cell_count))
