"""Lemma 2: a Hölder function on [−1, 1]^d, extended to R^d by the proof's construction."""

import itertools
import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import linprog

from minimaxlab.numerics.arrays import Array
from minimaxlab.numerics.bumps import evaluate_bump
from minimaxlab.numerics.holder import compute_holder_degree
from minimaxlab.validation.scalars import check_positive

Function = Callable[[Array], Array]  # shape (..., d) to (...)


def compute_reflection_weights(degree: int) -> list[int]:
    """a_1, …, a_(m+1) with Σ a_r (−r)^k = 1 for k ≤ m: a_r = (−1)^(r+1) r C(m + 2, r + 1)."""
    if degree < 0:
        raise ValueError(f"degree must be at least 0; got {degree}")
    return [(-1) ** (r + 1) * r * math.comb(degree + 2, r + 1) for r in range(1, degree + 2)]


def evaluate_reflection(g: Function, z: Array, degree: int) -> Array:
    """g, extended across every face by Σ a_r g(−1 + r(−1 − z)). Degree 0 is the even reflection.

    It evaluates g only on the cube. `z` must be within distance 1/(m + 1) of the cube.
    """
    reflection_terms = list(enumerate(compute_reflection_weights(degree), 1))
    boundary_point = np.clip(z, -1, 1)
    offset = z - boundary_point
    if not (np.abs(offset) <= 1 / (degree + 1) + 1e-12).all():
        raise ValueError(
            f"z must lie within 1/{degree + 1} of the cube [−1, 1]^d for {degree=};"
            f" got a point at distance {np.abs(offset).max():g}"
        )
    reflection_sum = np.zeros(z.shape[:-1])
    for combination in itertools.product(reflection_terms, repeat=z.shape[-1]):
        dilations, weights = np.transpose(combination)
        reflection_sum += weights.prod() * g(boundary_point - dilations * offset)
    return reflection_sum


def evaluate_cutoff(z: Array, degree: int) -> Array:
    """A smooth χ that is 1 on the first half of the collar, and 0 on its last quarter.

    The proof fixes those two radii and leaves the shape between them open.
    """
    t = np.clip(4 * (degree + 1) * (np.abs(z) - 1) - 2, 0, 1)
    return np.asarray((evaluate_bump(t) / (evaluate_bump(t) + evaluate_bump(1 - t))).prod(axis=-1))


def evaluate_extension(g: Function, z: Array, degree: int) -> Array:
    """The proof's extension at any points of R^d: the reflection, times the cutoff."""
    max_coordinate = 1 + 1 / (degree + 1)
    return evaluate_cutoff(z, degree) * evaluate_reflection(
        g, np.clip(z, -max_coordinate, max_coordinate), degree
    )


def compute_extension_constant(dim: int, beta: float) -> float:
    """The proof's K_ext, with K_χ at its lower bound over all cutoffs.

    A step from 1 to 0 over a length δ has an (m + 1)-th derivative of at least 4^m m!/δ^(m + 1),
    and the proof has δ = 1/(4(m + 1)). So the proof's own constant is at least this large.
    """
    if dim < 1:
        raise ValueError(f"dim must be at least 1; got {dim}")
    check_positive(beta=beta)
    m = compute_holder_degree(beta)
    if m == 0:
        return 1.0

    def compute_rescaling_factor(slopes: Array) -> float:
        return float(
            (1 + slopes.sum()) ** m * (1 + (1 + (slopes + 1 / slopes).sum()) ** (beta - m))
        )

    coordinate_factor = (dim + 1) ** m
    dilation_sum = sum(
        abs(a) * (r**m + r**beta) for r, a in enumerate(compute_reflection_weights(m), 1)
    )
    reflection_factor = 2 + coordinate_factor * (2 + dilation_sum)
    half_sides, face_factor = np.ones(dim), 1.0
    for axis in np.repeat(range(dim), 2):
        face_factor *= (
            compute_rescaling_factor(1 / half_sides)
            * reflection_factor
            * compute_rescaling_factor(half_sides)
        )
        half_sides[axis] *= 1 + 1 / (2 * (m + 1))
    cutoff_bound = 4**m * math.factorial(m) * (4 * (m + 1)) ** (m + 1)
    return float((4 * cutoff_bound * coordinate_factor * 2**m + 1) * face_factor)


def find_optimal_extension(
    values: Array, spacing: float, degree: int, step_count: int
) -> tuple[float, Array]:
    """The minimum radius at β = m + 1 of any extension of `values` by `step_count` grid points.

    Returns the radius and one extension that attains it. Differences are averages of derivatives,
    so no univariate function that takes these values has a smaller radius.
    """
    if values.ndim != 1 or len(values) <= degree:
        raise ValueError(f"values must be 1-D and longer than {degree=}; got shape {values.shape}")
    identity = np.eye(len(values) + step_count)
    constraints = np.vstack([np.diff(identity, k, axis=0) / spacing**k for k in range(degree + 2)])
    result = linprog(
        np.append(np.zeros(len(identity)), 1),
        np.column_stack([np.vstack([constraints, -constraints]), -np.ones(2 * len(constraints))]),
        np.zeros(2 * len(constraints)),
        bounds=[*((v, v) for v in values), *[(None, None)] * (step_count + 1)],
    )
    if not result.success:
        raise RuntimeError(
            f"linprog failed for {spacing=}, {degree=}, {step_count=}: {result.message}"
        )
    return float(result.fun), result.x[len(values) : -1]
