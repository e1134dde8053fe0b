"""The projection onto a basis b(X) with known Gram matrix, and the note's estimate of it."""

from fractions import Fraction

import numpy as np
from flint import fmpq, fmpq_mat

from minimaxlab.numerics.arrays import Array
from minimaxlab.numerics.partitions import find_bin_index
from minimaxlab.projection.laws import FiniteLaw, Numbers, check_exact_or_float
from minimaxlab.validation.arrays import check_finite


def build_indicator_basis(x: Array, cell_count: int) -> Array:
    """b_j = sqrt(K) 1{x in cell j}, for K equal cells of [0, 1]: shape (n,) to (n, K)."""
    return np.asarray(np.sqrt(cell_count) * np.eye(cell_count)[find_bin_index(x, cell_count)])


class Projection:
    """Least squares in L²(P_X). `basis` has a row for each value of X, and K columns."""

    def __init__(self, law: FiniteLaw, basis: Numbers) -> None:
        basis = check_exact_or_float(basis, "basis")
        check_finite(basis.astype(float), "basis")
        if basis.ndim != 2 or len(basis) != len(law.mass):
            raise ValueError(f"basis must have shape ({len(law.mass)}, K); got {basis.shape}")
        self.law, self.basis = law, basis
        self.gram = basis.T @ (law.mass[:, None] * basis)
        if (rank := np.linalg.matrix_rank(self.gram.astype(float))) < len(self.gram):
            raise ValueError(
                f"basis has a singular Gram matrix: expected rank {len(self.gram)}; got {rank}"
            )
        self._dual = basis @ _invert_matrix(self.gram)

    @property
    def leverage(self) -> Numbers:
        """b′G⁻¹b at each value of X. Its mean is K."""
        return np.asarray((self._dual * self.basis).sum(axis=1))

    @property
    def target(self) -> Numbers:
        """β = G⁻¹ E[b τ]."""
        return self.compute_coefficients(self.law.effect)

    def compute_coefficients(self, values: Numbers) -> Numbers:
        """G⁻¹ E[b f], for the function f with these values."""
        return np.asarray((self.law.mass * values) @ self._dual)

    def compute_squared_norm(self, coefficients: Numbers) -> Numbers:
        """v′Gv along the last axis, which is the squared L²(P_X) norm of b′v."""
        return np.asarray((coefficients @ self.gram * coefficients).sum(axis=-1))

    def estimate_coefficients(self, counts: Numbers, score: Numbers) -> Numbers:
        """G⁻¹ times the sample mean of b Z: counts of shape (..., values of X, 4) to (..., K)."""
        sample_size = counts.sum(axis=(-2, -1))[..., None]
        return np.asarray(np.einsum("...ij,ij->...i", counts, score) @ self._dual / sample_size)

    def compute_squared_error(self, counts: Numbers, score: Numbers) -> Numbers:
        """The squared G-distance from the estimate to β."""
        return self.compute_squared_norm(self.estimate_coefficients(counts, score) - self.target)


def _invert_matrix(matrix: Numbers) -> Numbers:
    if matrix.dtype != object:
        return np.asarray(np.linalg.inv(matrix))
    rational_matrix = fmpq_mat(
        [[fmpq(*entry.as_integer_ratio()) for entry in row] for row in matrix]
    )
    return np.array(
        [[Fraction(int(v.p), int(v.q)) for v in row] for row in rational_matrix.inv().table()]
    )
