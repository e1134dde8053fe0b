"""Algorithm 2, from its sufficient statistics: each microcell's means of UUᵀ and of U·Y.

They come from a sample or from the simulator, and the same code fits both.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from minimaxlab.numerics.arrays import Array, Integers
from minimaxlab.numerics.polynomials import evaluate_monomials, list_multi_indices

MAX_CHUNK_VALUES = 2**17


@dataclass(frozen=True)
class CellMeans:
    """Means over each microcell's treated observations, in the coordinates z of its cube.

    `powers` holds the monomials to degree 2m, which are the entries of UUᵀ, with shape
    (J, monomials, cubes). `responses` holds U·Y, with shape (J, p, cubes).
    """

    dim: int
    degree: int
    powers: Array
    responses: Array

    def compute_gram(self) -> Array:
        """G_Q, in which every microcell has weight 1/J: shape (p, p, cubes)."""
        gram: Array = self.powers.mean(axis=0)[_build_product_indices(self.dim, self.degree)]
        return gram

    def solve_coefficients(self) -> Array:
        """ĉ_Q, the equal-cell least-squares coefficients: shape (p, cubes)."""
        return _solve_batched(self.compute_gram(), self.responses.mean(axis=0))

    def compute_covariance(self, counts: Array) -> Array:
        """The covariance of ĉ_Q given the design, for unit noise: shape (p, p, cubes).

        `counts` has shape (J, cubes).
        """
        scaled_powers = self.powers / (len(counts) * counts[:, None])
        score_covariance = replace(self, powers=scaled_powers).compute_gram()
        left_product = _solve_batched(self.compute_gram()[:, :, None], score_covariance)
        return _solve_batched(self.compute_gram()[:, :, None], left_product.swapaxes(0, 1))


def average_by_cell(
    z: Array, y: Array, cell_indices: Integers, counts: Integers, degree: int
) -> tuple[Array, Array]:
    """The means of the monomials and of U·Y over each cell's observations: shapes (·, cells)."""
    dim = z.shape[1]
    basis_indices = _build_product_indices(dim, degree)[0]
    monomial_count = len(list_multi_indices(dim, 2 * degree))
    sums = np.zeros((monomial_count + len(basis_indices), len(counts)))
    chunk_size = max(MAX_CHUNK_VALUES // monomial_count, len(counts))
    for start in range(0, len(z), chunk_size):
        chunk = slice(start, start + chunk_size)
        powers = evaluate_monomials(z[chunk], 2 * degree).T
        for cell_sums, values in zip(
            sums, [*powers, *(powers[basis_indices] * y[chunk])], strict=True
        ):
            cell_sums += np.bincount(cell_indices[chunk], values, len(counts))
    means = sums / counts
    return means[:monomial_count], means[monomial_count:]


def clip_in_place(values: Array, bound: float) -> Array:
    """The last step of Algorithm 2, in place."""
    return values.clip(-bound, bound, out=values)


@cache
def _build_product_indices(dim: int, degree: int) -> Integers:
    """The index of each product of two entries of U among the monomials to degree 2m."""
    index_by_exponent = {
        alpha: index for index, alpha in enumerate(list_multi_indices(dim, 2 * degree))
    }
    basis = np.array(list_multi_indices(dim, degree))
    return np.array([[index_by_exponent[tuple(row + column)] for column in basis] for row in basis])


def _solve_batched(matrix: Array, vector: Array) -> Array:
    """Gaussian elimination on all cubes at once, in place; ten times faster than LAPACK on each.

    The matrices are positive definite, so no pivoting is needed.
    """
    size = len(vector)
    for k in range(size - 1):
        elimination_factors = matrix[k + 1 :, k] / matrix[k, k]
        matrix[k + 1 :, k + 1 :] -= elimination_factors[:, None] * matrix[k, k + 1 :]
        vector[k + 1 :] -= elimination_factors * vector[k]
    for k in reversed(range(size)):
        vector[k] /= matrix[k, k]
        vector[:k] -= matrix[:k, k] * vector[k]
    return vector
