"""Lemma 7: a bound on a function and on its top seminorm gives it a full Hölder radius."""

import math

import numpy as np
from numpy.polynomial.chebyshev import Chebyshev, chebder, chebvander
from scipy.optimize import linprog

from minimaxlab.numerics.arrays import Array
from minimaxlab.numerics.holder import compute_holder_degree


def compute_completion_constant(dim: int, beta: float) -> float:
    """The proof's K: u(2x − 1) has Hölder radius at most K (M0 + L0).

    K = 2^(m + 1) (C_pol C_grid + 1) (d^(s/2) + 1), with s = β − m. The proof takes two numbers
    from compactness, and we give them their minimum values: the cube's diameter is 2, and
    M_mon = (md)!/(md − m)!, the m-th derivative of (z_1 ⋯ z_d)^m along the diagonal at a corner.
    """
    if dim < 1:
        raise ValueError(f"dim must be at least 1; got {dim}")
    m = _check_degree(beta)
    grid_factor = 1 + (dim + 1) ** m * 2**beta
    polynomial_factor = (m + 1) ** dim * 2 ** ((4 * m + 4) * dim) * (math.perm(m * dim, m) + 1)
    return float(
        2 ** (m + 1) * (polynomial_factor * grid_factor + 1) * (dim ** ((beta - m) / 2) + 1)
    )


def compute_optimal_constant(beta: float) -> float:
    """The minimum valid K for d = 1: max{2^β, 2^(2m − 1) m!}. The derivation is ours.

    High-frequency sinusoids approach the first term; the Chebyshev polynomial T_m attains the second.
    """
    m = _check_degree(beta)
    return float(max(2**beta, 2 ** (2 * m - 1) * math.factorial(m)))


def find_extremal_polynomial(
    beta: float, order: int, *, bound: float, seminorm: float, degree: int = 10
) -> Chebyshev:
    """The polynomial with the largest derivative of order `order` at 1, by linear programming.

    It has ``|u| ≤ bound`` and the given top seminorm at 25 Chebyshev points. Between them it may
    exceed both slightly, so callers must recompute them.
    """
    m = _check_degree(beta)
    if not (0 <= bound < math.inf and 0 <= seminorm < math.inf):
        raise ValueError(
            f"bound and seminorm must be finite and at least 0; got {bound=}, {seminorm=}"
        )
    if not 0 <= order <= m <= degree:
        raise ValueError(
            f"0 ≤ order ≤ ⌈beta⌉ − 1 ≤ degree must hold; got {order=}, {beta=}, {degree=}"
        )
    z = np.cos(np.linspace(0, np.pi, 25))

    def build_derivative_matrix(k: int) -> Array:
        return np.asarray(chebvander(z, degree - k) @ chebder(np.eye(degree + 1), k))

    i, j = np.triu_indices(len(z), 1)
    quotients = (build_derivative_matrix(m)[i] - build_derivative_matrix(m)[j]) / (
        (z[i] - z[j]) ** (beta - m)
    )[:, None]
    constraints = np.vstack([build_derivative_matrix(0), quotients])
    constraint_bounds = np.repeat([bound, seminorm], [len(z), len(i)])
    result = linprog(
        -build_derivative_matrix(order)[0],
        np.vstack([constraints, -constraints]),
        np.tile(constraint_bounds, 2),
        bounds=(None, None),
    )
    if not result.success:
        raise RuntimeError(
            f"linprog failed for {beta=}, {order=}, {bound=}, {seminorm=}: {result.message}"
        )
    return Chebyshev(result.x)


def _check_degree(beta: float) -> int:
    if not 1 < beta < math.inf:
        raise ValueError(f"beta must be finite and exceed 1; got {beta}")
    return compute_holder_degree(beta)
