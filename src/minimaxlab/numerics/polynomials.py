"""Monomials of bounded total degree in several variables."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from minimaxlab.numerics.arrays import Array


@cache
def list_multi_indices(dim: int, degree: int) -> tuple[tuple[int, ...], ...]:
    """The exponents α with |α| ≤ degree, in lexicographic order."""
    if dim == 0:
        return ((),)
    return tuple(
        (first_exponent, *remaining_exponents)
        for first_exponent in range(degree + 1)
        for remaining_exponents in list_multi_indices(dim - 1, degree - first_exponent)
    )


def evaluate_monomials(z: Array, degree: int) -> Array:
    """U(z) = (z^α) for |α| ≤ degree: shape (..., d) to (..., p)."""
    indices = list_multi_indices(z.shape[-1], degree)
    index_by_exponent = {alpha: monomial_index for monomial_index, alpha in enumerate(indices)}
    values = np.empty((len(indices), *z.shape[:-1]))
    values[0] = 1
    for monomial_index, alpha in enumerate(indices[1:], 1):
        axis = next(i for i, power in enumerate(alpha) if power)
        parent_exponent = (*alpha[:axis], alpha[axis] - 1, *alpha[axis + 1 :])
        np.multiply(
            values[index_by_exponent[parent_exponent]],
            z[..., axis],
            out=values[monomial_index, ...],
        )
    return np.moveaxis(values, 0, -1)


def evaluate_horner(coefficients: Iterator[Array], z: Array, degree: int) -> Array:
    """Σ c_α z^α at points of shape (n, d). The c_α come last first, and are overwritten."""
    if z.shape[1] == 0:
        return next(coefficients)
    partial_sum = evaluate_horner(coefficients, z[:, 1:], 0)
    for remaining_degree in range(1, degree + 1):
        partial_sum *= z[:, 0]
        partial_sum += evaluate_horner(coefficients, z[:, 1:], remaining_degree)
    return partial_sum
