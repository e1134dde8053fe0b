"""Step functions and linear splines on a grid of knots, for covariates on their own scales."""

import math
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from minimaxlab.numerics.arrays import Array, Integers
from minimaxlab.validation.arrays import check_finite, check_matrix, check_numeric_array
from minimaxlab.validation.scalars import check_integer

MAX_COLUMNS = 4  # 2^d splines are nonzero at each point, and the grid is exponential in d


class KnotBasis:
    """One function for each point of a grid of knots, which is 1 there and 0 at the others.

    With degree 0 the knots are the lower corners of cells, and the functions their indicators.
    With degree 1 the functions are linear between knots, in each column. Beyond the outer knots
    they are constant. They are nonnegative and sum to 1, so a combination's coefficients are its
    values at the knots, and its largest absolute value is at a knot.
    """

    def __init__(self, knots: Sequence[ArrayLike], *, degree: int) -> None:
        self.knots = tuple(check_numeric_array(axis, "knots") for axis in knots)
        self.degree = check_integer(degree, "degree", minimum=0)
        if self.degree > 1:
            raise ValueError(f"degree must be 0 (steps) or 1 (linear splines); got {degree}")
        if not 1 <= len(self.knots) <= MAX_COLUMNS:
            raise ValueError(f"knots must have 1 to {MAX_COLUMNS} columns; got {len(self.knots)}")
        for axis in self.knots:
            if axis.ndim != 1 or not len(axis) or (np.diff(axis) <= 0).any():
                raise ValueError(
                    f"knots must be an increasing sequence for each column; got {axis}"
                )
            check_finite(axis, "knots")

    def __repr__(self) -> str:
        return f"<KnotBasis of degree {self.degree}, with {' × '.join(map(str, self.shape))} knots>"

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(axis) for axis in self.knots)

    @property
    def size(self) -> int:
        """K, the number of basis functions."""
        return math.prod(self.shape)

    @property
    def points(self) -> Array:
        """The grid of knots, in the order of the coefficients: shape (K, d)."""
        return np.stack(np.meshgrid(*self.knots, indexing="ij"), axis=-1).reshape(self.size, -1)

    def evaluate_nonzero(self, x: ArrayLike) -> tuple[Integers, Array]:
        """Indices and values of the functions that can be nonzero at each row of x: shape (n, p)."""
        covariates = check_matrix(x, "x", len(self.knots))
        check_finite(covariates, "x")
        index, values = (
            np.zeros((1, len(covariates)), dtype=np.int64),
            np.ones((1, len(covariates))),
        )
        for axis, column in zip(self.knots, covariates.T, strict=True):
            if len(axis) == 1:
                continue
            interior_knots = axis[1 : len(axis) - self.degree]
            lower_index = np.searchsorted(interior_knots, column, side="right")
            index = index * len(axis) + lower_index
            if self.degree:
                fraction = np.clip((column - axis[lower_index]) / np.diff(axis)[lower_index], 0, 1)
                index = np.concatenate([index, index + 1])
                values = np.concatenate([values * (1 - fraction), values * fraction])
        return index.T, values.T

    def build_design(self, x: ArrayLike) -> csr_array:
        """b(x) for each row, as a sparse matrix of shape (n, K)."""
        return build_sparse_matrix(*self.evaluate_nonzero(x), self.size)

    def evaluate_quadratic_form(self, x: ArrayLike, matrix: Array) -> Array:
        """b(x)′ matrix b(x) at each row."""
        index, values = self.evaluate_nonzero(x)
        quadratic_form = np.zeros(len(index))
        for i, value_i in zip(index.T, values.T, strict=True):
            for j, value_j in zip(index.T, values.T, strict=True):
                quadratic_form += value_i * matrix[i, j] * value_j
        return quadratic_form


def build_sparse_matrix(index: Integers, values: Array, column_count: int) -> csr_array:
    """The matrix whose row i has ``values[i]`` in the columns ``index[i]``."""
    row_offsets = np.arange(0, index.size + 1, index.shape[1])
    return csr_array((values.ravel(), index.ravel(), row_offsets), shape=(len(index), column_count))


def build_cell_basis(bins: int, dim: int = 1) -> KnotBasis:
    """The indicators of bins^d congruent cubes of the unit cube."""
    bins = check_integer(bins, "bins", minimum=1)
    return KnotBasis([np.arange(bins) / bins] * check_integer(dim, "dim", minimum=1), degree=0)


def build_candidate_bases(
    x: ArrayLike, *, degree: int = 1, largest: int, categorical: Collection[int] = ()
) -> list[KnotBasis]:
    """Bases with knots at the quantiles of each column, from the constant to `largest` functions.

    Each has about √2 times the knots of the last, in every column. Tied knots are merged. A column
    gets a knot at each of its values if it has no more values than knots, or if its index is
    in `categorical`.
    """
    covariates, largest = check_matrix(x, "x"), check_integer(largest, "largest", minimum=1)
    check_finite(covariates, "x")
    if not len(covariates):
        raise ValueError(f"x must have at least one row; got shape {covariates.shape}")
    if not set(categorical) <= set(range(covariates.shape[1])):
        raise ValueError(
            f"categorical must contain column indices below {covariates.shape[1]};"
            f" got {categorical}"
        )
    columns = [np.sort(column) for column in covariates.T]
    levels = [column[np.append(True, column[1:] > column[:-1])] for column in columns]
    bases = [KnotBasis([column[:1] for column in columns], degree=degree)]
    knot_count = 2
    while knot_count <= largest:
        ranks = np.arange(knot_count) * (len(covariates) - degree) // (knot_count - degree)
        knots = [
            values
            if column_index in categorical or len(values) <= knot_count
            else np.unique(column[ranks])
            for column_index, (column, values) in enumerate(zip(columns, levels, strict=True))
        ]
        basis = KnotBasis(knots, degree=degree)
        if bases[-1].size < basis.size <= largest:
            bases.append(basis)
        knot_count = round(knot_count * math.sqrt(2))
    return bases
