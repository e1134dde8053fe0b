"""Algorithm 1: count treated observations by microcell, and select the finest feasible mesh."""

import math

import numpy as np
from numpy.typing import ArrayLike

from minimaxlab.numerics.arrays import Array, Integers
from minimaxlab.numerics.partitions import flatten_index, locate_points
from minimaxlab.overlap.equal_cell.template import Template, check_template
from minimaxlab.validation.arrays import check_boolean_array, check_cube_points
from minimaxlab.validation.indexes import check_same_index
from minimaxlab.validation.scalars import check_integer

CHUNK_SIZE = 2**15  # so that temporaries stay in the processor's cache
MAX_MICROCELLS = 2**24


class NoFeasibleMesh(ValueError):
    """Every candidate mesh has a microcell with too few treated observations.

    Examples
    --------
    >>> from minimaxlab.overlap import NoFeasibleMesh, Template, fit_equal_cell
    >>> try:
    ...     fit_equal_cell([0.3, 0.7], [1, 0], [1, 2], beta=2, template=Template(1, 1, 0.2))
    ... except NoFeasibleMesh as error:
    ...     print(str(error).split(":")[0])
    no mesh is feasible
    """


def compute_count_threshold(level: int, beta: float) -> float:
    """h^(−2β) at h = 2^−level: the minimum treated count in every microcell."""
    return float(2.0 ** round(2 * beta * level, 12))  # 2 × 1.1 × 5 is not 11 in floating point


def compute_finest_candidate(n: float, *, dim: int, beta: float) -> int:
    """⌊log2(n)/(2β + d)⌋, the level of the finest mesh that a sample of size n may use."""
    return math.floor(math.log2(max(n, 1)) / (2 * beta + dim))


def microcell_counts(
    x: ArrayLike, treated: ArrayLike, *, template: Template, level: int
) -> Integers:
    """Count the treated observations in each microcell at mesh 2^−level.

    Parameters
    ----------
    x, treated : array_like
        As for `fit_equal_cell`.
    template : Template
        The microcells of each cube.
    level : int
        At least 0, and small enough to give at most 2²⁴ microcells.

    Returns
    -------
    ndarray of shape (cubes, J)

    Examples
    --------
    >>> from minimaxlab.overlap import Template, microcell_counts
    >>> x, treated = [0.3, 0.35, 0.5, 0.7], [1, 1, 1, 0]
    >>> microcell_counts(x, treated, template=Template(1, 1, 0.2), level=0)
    array([[2, 0]])
    """
    check_template(template)
    level = check_integer(level, "level", minimum=0)
    if level * template.dim > math.log2(MAX_MICROCELLS / len(template.nodes)):
        raise ValueError(f"level must give from 1 to {MAX_MICROCELLS:,} microcells; got {level}")
    check_same_index(x=x, treated=treated)
    points = check_cube_points(x, "x", template.dim)
    points = points[check_boolean_array(treated, "treated", len(points))]
    return count_microcell_points(points, template, level)[2]


def select_mesh(
    points: Array, template: Template, beta: float
) -> tuple[int, Integers, Integers, Integers]:
    """The selected level, the indices of the `points` used, their microcells, and the counts.

    A feasible mesh needs J·h^(−2β − d) treated observations, so the search starts from the finest
    level with that many. The paper's upper limit, from the total sample size, never binds.
    """
    finest_level = compute_finest_candidate(
        len(points) / len(template.nodes) + 1, dim=template.dim, beta=beta
    )
    for level in range(finest_level, -1, -1):  # feasibility is not monotone, so none can be skipped
        used_indices, cell_indices, counts = count_microcell_points(points, template, level)
        if counts.min() >= compute_count_threshold(level, beta):
            return level, used_indices, cell_indices, counts
    empty_indices = np.flatnonzero(counts[0] == 0)
    low, high = (corner[0, empty_indices[0]] for corner in template.microcells(0))
    box = " × ".join(f"[{a:.6g}, {b:.6g}]" for a, b in zip(low, high, strict=True))
    raise NoFeasibleMesh(
        f"no mesh is feasible: at h = 1, none of the {len(points):,} treated observations in x lies"
        f" in the microcell {box} ({len(empty_indices)} of the {len(template.nodes)} microcells are empty)"
    )


def count_microcell_points(
    points: Array, template: Template, level: int
) -> tuple[Integers, Integers, Integers]:
    """The indices of the `points` in a microcell, their cell indices cube·J + l, and the counts."""
    chunk_starts = range(0, max(len(points), 1), CHUNK_SIZE)
    chunks = [
        _find_microcell_members(points[start : start + CHUNK_SIZE], template, level)
        for start in chunk_starts
    ]
    used_indices = np.concatenate(
        [start + row_indices for start, (row_indices, _) in zip(chunk_starts, chunks, strict=True)]
    )
    cell_indices = np.concatenate([cell_indices for _, cell_indices in chunks])
    node_count = len(template.nodes)
    counts = np.bincount(cell_indices, minlength=node_count << (level * template.dim))
    return used_indices, cell_indices, counts.reshape(-1, node_count)


def _find_microcell_members(
    points: Array, template: Template, level: int
) -> tuple[Integers, Integers]:
    z = points * 2.0**level
    z -= np.floor(z)  # exact, so a point on a microcell's edge is classified without rounding error
    axis_mask = np.zeros(z.shape, dtype=bool)
    for node in template.nodes[: template.degree + 1, -1]:
        axis_mask |= (z >= node - template.eta / 2) & (z <= node + template.eta / 2)
    row_mask = axis_mask[:, 0]
    for axis in range(1, template.dim):
        row_mask = row_mask & axis_mask[:, axis]
    row_indices = np.flatnonzero(row_mask)
    cube_indices, z = locate_points(points.take(row_indices, axis=0), 2**level)
    node_indices = (z * (template.degree + 2) - 0.5).astype(np.int64)
    return row_indices, cube_indices * len(template.nodes) + flatten_index(
        node_indices, template.degree + 1
    )
