"""Treated masses of microcells and tail probabilities of the propensity, by quadrature."""

import numpy as np
from scipy.constants import golden_ratio

from minimaxlab.numerics.arrays import Array
from minimaxlab.numerics.partitions import build_midpoints
from minimaxlab.overlap.equal_cell.template import Template
from minimaxlab.overlap.propensities import Propensity


def compute_ordered_masses(law: Propensity, template: Template, level: int) -> tuple[Array, Array]:
    """q_(1) ≤ q_(2) ≤ …, each cube's minimum microcell mass at mesh 2^−level, and the errors."""
    low, high = template.microcells(level)
    coarse_masses, fine_masses = (
        np.sort(law.treated_mass(low, high, refinement=refinement).min(axis=1))
        for refinement in (1, 2)
    )
    return fine_masses, np.abs(fine_masses - coarse_masses)


def compute_tail_probability(
    law: Propensity, thresholds: Array, *, point_count: int = 2**18
) -> Array:
    """P{e(X) ≤ t} at each threshold, by the midpoint rule on about `point_count` points."""
    return compute_mass_below(
        law, thresholds, build_midpoints(round(point_count ** (1 / law.dim)), law.dim)
    )


def compute_tail_gaps(law: Propensity) -> Array:
    """P{e(X) ≤ t} − C t^(γ − 1) at 50 thresholds, for d = 1 or 2, accurate to about 1e-4.

    The points are a golden-ratio lattice. A grid's rows would cross the side of a box all at once,
    and so miscount its area by a whole row.
    """
    if law.dim > 2:
        raise ValueError(f"law must have dim 1 or 2; got law.dim={law.dim}")
    index = np.arange(2**17) + 0.5
    x = np.column_stack([index / len(index), index * golden_ratio % 1])[:, : law.dim]
    tail_probabilities = np.linspace(0.02, 1, 50)
    return (
        compute_mass_below(law, tail_probabilities ** (1 / (law.gamma - 1)), x)
        - law.tail_constant * tail_probabilities
    )


def compute_mass_below(law: Propensity, thresholds: Array, x: Array) -> Array:
    """P{e(X) ≤ t} at each threshold, from points `x` that are equidistributed in the cube."""
    propensity, density = law(x), law.evaluate_density(x)
    return np.array([density[propensity <= t].sum() / len(x) for t in thresholds])
