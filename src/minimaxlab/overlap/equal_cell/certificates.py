"""Exact proofs that wide microcubes keep the Gram matrix well conditioned (ours, not the paper's).

For any vector w, the matrix (U − w)(U − w)ᵀ is positive semidefinite, so UUᵀ lies above its
tangent T(U) = Uwᵀ + wUᵀ − wwᵀ. The tangent is affine in U, and on a microcube U(z) is a convex
combination of finitely many Bernstein control points P. So if each microcube has a w and an M with

    T(P) ⪰ M at its control points,    and    the mean of the M is ⪰ floor · λ0 · I,

then every occupied design has λ_min ≥ floor · λ0. Nothing here is rounded.
"""

import itertools
import math
from dataclasses import dataclass
from functools import reduce
from operator import add

from flint import fmpq, fmpq_mat

from minimaxlab.numerics.arrays import Array
from minimaxlab.numerics.polynomials import list_multi_indices
from minimaxlab.overlap.equal_cell.enclosures import (
    Point,
    build_rational_nodes,
    convert_to_rationals,
    enclose_constants,
)


@dataclass(frozen=True, eq=False)
class Certificate:
    """A claimed proof that λ_min ≥ `floor` · λ0 for microcubes of side `eta`.

    `tangents` holds each microcube's w, shape (J, p), and `minorants` its M, shape (J, p, p).
    Every float is interpreted as an exact rational number.
    """

    dim: int
    degree: int
    eta: float
    floor: float
    tangents: Array
    minorants: Array

    def count_failures(self) -> int:
        """Count the J² + 1 matrix inequalities that do not hold strictly. Zero proves the bound."""
        side = fmpq(*self.eta.as_integer_ratio())
        minorants = [fmpq_mat(convert_to_rationals(matrix)) for matrix in self.minorants]
        nodes = build_rational_nodes(self.dim, self.degree)
        failure_count = 0
        for node, tangent, minorant in zip(
            nodes, convert_to_rationals(self.tangents), minorants, strict=True
        ):
            w = fmpq_mat([tangent])
            constant_term = w.transpose() * w + minorant
            for point in compute_control_points(node, side, self.degree):
                cross_term = fmpq_mat([point]).transpose() * w
                failure_count += not is_positive_definite(
                    cross_term + cross_term.transpose() - constant_term
                )
        mean_margin = reduce(add, minorants) / len(nodes)
        lambda0_upper_bound = enclose_constants(self.dim, self.degree).lambda0.upper().fmpq()
        for index in range(mean_margin.nrows()):
            mean_margin[index, index] -= fmpq(*self.floor.as_integer_ratio()) * lambda0_upper_bound
        return failure_count + (not is_positive_definite(mean_margin))


def compute_control_points(centre: Point, side: fmpq, degree: int) -> list[Point]:
    """The (m + 1)^d tensor Bernstein coefficients of U on a cube; their hull contains its image."""
    axes = [_compute_bernstein_coefficients(z - side / 2, z + side / 2, degree) for z in centre]
    indices = list_multi_indices(len(centre), degree)
    return [
        [
            math.prod(
                (powers[a] for powers, a in zip(axis_coefficients, alpha, strict=True)),
                start=fmpq(1),
            )
            for alpha in indices
        ]
        for axis_coefficients in itertools.product(*axes)
    ]


def _compute_bernstein_coefficients(low: fmpq, high: fmpq, degree: int) -> list[list[fmpq]]:
    """Entry (k, a) is the k-th Bernstein coefficient of z^a on [low, high].

    It is the mean product of a numbers drawn without replacement from k highs and m − k lows.
    """

    def compute_coefficient(k: int, power: int) -> fmpq:
        subsets = itertools.combinations([high] * k + [low] * (degree - k), power)
        products = [math.prod(subset, start=fmpq(1)) for subset in subsets]
        return sum(products, start=fmpq(0)) / len(products)

    return [
        [compute_coefficient(k, power) for power in range(degree + 1)] for k in range(degree + 1)
    ]


def is_positive_definite(matrix: fmpq_mat) -> bool:
    """Whether a matrix is symmetric, with a characteristic polynomial whose signs alternate."""
    if matrix != matrix.transpose():
        return False
    negated_matrix, _ = (-matrix).numer_denom()
    return all(coefficient > 0 for coefficient in negated_matrix.charpoly().coeffs())
