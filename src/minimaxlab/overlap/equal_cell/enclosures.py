"""Rigorous enclosures of the template's constants, from rational Gram matrices (Lemma 4)."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, reduce
from typing import Any

from flint import arb, fmpq, fmpq_mat

from minimaxlab.numerics.arrays import Array
from minimaxlab.numerics.polynomials import list_multi_indices

Point = Sequence[fmpq]


@dataclass(frozen=True)
class Enclosures:
    """Intervals (Arb balls) that contain λ0, L_U and the paper's η."""

    lambda0: arb
    lipschitz: arb
    eta: arb


@cache
def enclose_constants(dim: int, degree: int) -> Enclosures:
    lambda0 = enclose_min_eigenvalue(
        compute_rational_gram(build_rational_nodes(dim, degree), degree)
    )
    # Every entry of the derivative of UUᵀ grows with z, so its norm is maximal at (1, …, 1),
    # along the diagonal. There U = 1 and U′ = |α|.
    total_degrees = [sum(alpha) for alpha in list_multi_indices(dim, degree)]
    derivative = fmpq_mat([[row + column for column in total_degrees] for row in total_degrees])
    lipschitz = -enclose_min_eigenvalue(-derivative)
    eta = (lambda0 / (1 + lipschitz)).min(arb(fmpq(1, 2 * (degree + 2))))
    return Enclosures(lambda0, lipschitz, eta)


def build_rational_nodes(dim: int, degree: int) -> list[Point]:
    axis = [fmpq(index + 1, degree + 2) for index in range(degree + 1)]
    return list(itertools.product(axis, repeat=dim))


def convert_to_rationals(points: Array) -> list[Point]:
    """The exact rational values of the floats in `points`."""
    return [[fmpq(*value.as_integer_ratio()) for value in point] for point in points.tolist()]


def evaluate_rational_monomials(point: Point, degree: int) -> list[fmpq]:
    return [
        math.prod((z**power for z, power in zip(point, alpha, strict=True)), start=fmpq(1))
        for alpha in list_multi_indices(len(point), degree)
    ]


def compute_rational_gram(points: Sequence[Point], degree: int) -> fmpq_mat:
    """The mean of U(z)U(z)ᵀ over the points."""
    design = fmpq_mat([evaluate_rational_monomials(point, degree) for point in points])
    return design.transpose() * design / len(points)


def enclose_min_eigenvalue(matrix: fmpq_mat) -> arb:
    """An enclosure of the smallest eigenvalue of a symmetric matrix, by root isolation."""
    roots: list[Any] = matrix.charpoly().complex_roots()  # pairs of a root and its multiplicity
    minimum: arb = reduce(arb.min, (root.real for root, _ in roots))
    return minimum
