"""First stages that are piecewise polynomial, so that their target moments can be exact."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from minimaxlab.numerics.arrays import Array, Integers
from minimaxlab.numerics.partitions import build_midpoints, find_bin_index, flatten_index
from minimaxlab.numerics.polynomials import evaluate_monomials, list_multi_indices
from minimaxlab.validation.arrays import check_column, check_cube_points, check_finite
from minimaxlab.validation.scalars import check_integer

# Factors for the neighbour count, tried in turn while a cube's design is singular.
NEIGHBOUR_MULTIPLIERS = [2**k for k in range(5)]


class Piecewise(ABC):
    """A regressor on the unit cube whose fit has degree `degree` between `breaks`, on each axis."""

    degree: int
    breaks: Array

    @abstractmethod
    def fit(self, x: Array, y: Array) -> Self:
        """Fit values of shape (n,) at points of shape (n, d)."""

    @abstractmethod
    def predict(self, x: Array) -> Array:
        """The fit: shape (n, d) to (n,)."""


class LocalPolynomial(Piecewise):
    """On each of about n/4 cubes, least squares on the 3p + 2 points nearest the cube's centre.

    p counts the monomials of total degree at most `degree`. With barely more points than
    monomials, a nearly singular fit now and then would dominate the risk. Duplicate points are
    merged. If a cube's design is singular, as on a grid, its neighbour count is doubled, at most
    four times.
    """

    def __init__(self, degree: int) -> None:
        self.degree = check_integer(degree, "degree", minimum=0)

    def fit(self, x: Array, y: Array) -> Self:
        x, y = _merge_duplicates(x, y)
        n, self.dim = x.shape
        monomial_count = len(list_multi_indices(self.dim, self.degree))
        if n < monomial_count:
            raise ValueError(
                f"x must have at least {monomial_count} distinct points for degree={self.degree}; got {n}"
            )
        self.bins = max(1, round((n / 4) ** (1 / self.dim)))
        self.breaks = np.arange(self.bins + 1) / self.bins
        centres = build_midpoints(self.bins, self.dim)
        self.origins, self.coefficients = (
            np.empty_like(centres),
            np.empty((len(centres), monomial_count)),
        )
        cube_indices = np.arange(len(centres))
        for multiplier in NEIGHBOUR_MULTIPLIERS:
            neighbour_indices = find_nearest_indices(
                x, centres[cube_indices], min(n, multiplier * (3 * monomial_count + 2))
            )
            cube_indices = self._fit_cubes(
                cube_indices, x.take(neighbour_indices, axis=0), y.take(neighbour_indices)
            )
            if not len(cube_indices):
                return self
        raise ValueError(
            f"x gives a singular design for degree={self.degree} near"
            f" {centres[cube_indices[0]].round(3).tolist()}: it has too few distinct values or"
            " lies too close to a line. Lower degree, or use another learner"
        )

    def predict(self, x: Array) -> Array:
        points = check_cube_points(x, "x", self.dim)
        cube_index = flatten_index(find_bin_index(points, self.bins), self.bins)
        basis = evaluate_monomials(
            self.bins * (points - self.origins.take(cube_index, axis=0)), self.degree
        )
        return np.asarray(np.einsum("np,np->n", basis, self.coefficients.take(cube_index, axis=0)))

    def _fit_cubes(self, cube_indices: Integers, x: Array, y: Array) -> Integers:
        """Fit each cube to its neighbours, and return the indices of those with a singular design."""
        # Centred at the neighbours' mean, the fit is well conditioned even far from the cube.
        self.origins[cube_indices] = origins = np.einsum("cnd->cd", x) / x.shape[1]
        design = evaluate_monomials(self.bins * (x - origins[:, None]), self.degree)
        design_transpose = design.swapaxes(1, 2)
        gram = design_transpose @ design
        # A squared pivot is a monomial's residual sum of squares given the earlier monomials.
        gram_diagonal, identity = np.einsum("cpp->cp", gram) + 1e-20, np.eye(gram.shape[1])
        cholesky_factor = np.linalg.cholesky(gram + (1e-12 * gram_diagonal)[..., None] * identity)
        is_singular = (np.einsum("cpp->cp", cholesky_factor) ** 2 < 1e-7 * gram_diagonal).any(
            axis=1
        )
        gram[is_singular] = identity
        self.coefficients[cube_indices] = np.linalg.solve(gram, design_transpose @ y[..., None])[
            ..., 0
        ]
        return np.asarray(cube_indices[is_singular])


class GlobalMean(Piecewise):
    """The mean of y, everywhere: a first stage that is not consistent."""

    degree = 0

    def fit(self, x: Array, y: Array) -> Self:
        self.mean_value, self.breaks = float(np.mean(y)), np.linspace(0, 1, 17)
        return self

    def predict(self, x: Array) -> Array:
        return np.full(len(x), self.mean_value)


class NearestNeighbour(Piecewise):
    """The value at the nearest point, in one dimension."""

    degree = 0

    def fit(self, x: Array, y: Array) -> Self:
        knots, self.values = _sort_univariate(x, y)
        self.breaks = np.concatenate([[0], (knots[1:] + knots[:-1]) / 2, [1]])
        return self

    def predict(self, x: Array) -> Array:
        return self.values[np.searchsorted(self.breaks[1:-1], check_cube_points(x, "x", 1)[:, 0])]


class Interpolation(Piecewise):
    """Linear interpolation with constant extrapolation, in one dimension."""

    degree = 1

    def fit(self, x: Array, y: Array) -> Self:
        self.knots, self.values = _sort_univariate(x, y)
        self.breaks = np.concatenate([[0], self.knots, [1]])
        return self

    def predict(self, x: Array) -> Array:
        return np.asarray(np.interp(check_cube_points(x, "x", 1)[:, 0], self.knots, self.values))


def find_nearest_indices(x: Array, centres: Array, neighbour_count: int) -> Integers:
    """Indices of the `neighbour_count` rows of `x` nearest each centre, in arbitrary order."""
    if x.shape[1] > 1:
        tree = KDTree(x, leafsize=24, balanced_tree=False, compact_nodes=False)  # fast to build
        return np.asarray(tree.query(centres, neighbour_count)[1]).reshape(-1, neighbour_count)
    # For d = 1 the neighbours are a window of the sorted points. It advances when the centre
    # passes the midpoint of the window's first point and the first point after the window.
    sort_indices = x[:, 0].argsort(kind="stable")  # fast on sorted input
    sorted_points = x[sort_indices, 0]
    start_indices = np.searchsorted(
        (sorted_points[:-neighbour_count] + sorted_points[neighbour_count:]) / 2, centres[:, 0]
    )
    return np.asarray(sort_indices[start_indices[:, None] + np.arange(neighbour_count)])


def _sort_univariate(x: Array, y: Array) -> tuple[Array, Array]:
    points, values = _merge_duplicates(x, y, dim=1)
    return points[:, 0], values


def _merge_duplicates(x: Array, y: Array, dim: int | None = None) -> tuple[Array, Array]:
    """The distinct points, in order of their first coordinate, and the mean of y at each."""
    points = check_cube_points(x, "x", dim)
    values = check_column(y, "y", len(points))
    check_finite(values, "y")
    sort_indices = points[:, 0].argsort()
    sorted_points = points.take(sort_indices, axis=0)
    if (sorted_points[1:, 0] > sorted_points[:-1, 0]).all():
        return sorted_points, values[sort_indices]
    unique_points, inverse_indices, multiplicities = np.unique(
        points, axis=0, return_inverse=True, return_counts=True
    )
    return unique_points, np.bincount(inverse_indices.ravel(), values) / multiplicities
