"""The covering radius of a sample: the largest distance from a point of the cube to the sample."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree, Voronoi

from minimaxlab.numerics.arrays import Array, build_product_grid
from minimaxlab.validation.arrays import check_cube_points


def compute_covering_radius(x: ArrayLike) -> float:
    """``sup_y min_i ‖y − x_i‖`` over the unit interval or the unit square, with no grid."""
    points = check_cube_points(x, "x")
    if not len(points) or points.shape[1] > 2:
        raise ValueError(
            f"x must have at least one row, and one or two columns; got shape {points.shape}"
        )
    if points.shape[1] == 1:
        sorted_points = np.sort(points[:, 0])
        return float(
            max(sorted_points[0], 1 - sorted_points[-1], np.diff(sorted_points).max(initial=0) / 2)
        )
    # The farthest point is a Voronoi vertex, a corner, or a Voronoi edge's point on the boundary.
    corners = build_product_grid([[0, 1]] * 2)
    # Four distant sites make every Voronoi cell bounded, even if the points are collinear.
    sites = np.concatenate([points, 3 * corners - 1])
    voronoi_diagram = Voronoi(sites)
    vertices = voronoi_diagram.vertices.clip(0, 1)
    is_outside = (vertices != voronoi_diagram.vertices).any(axis=1)
    boundary_pairs = voronoi_diagram.ridge_points[
        is_outside[voronoi_diagram.ridge_vertices].any(axis=1)
    ]
    intersections = _intersect_bisectors_with_boundary(*sites[boundary_pairs.T])
    return float(KDTree(points).query(np.concatenate([vertices, corners, *intersections]))[0].max())


def _intersect_bisectors_with_boundary(first_sites: Array, second_sites: Array) -> Iterator[Array]:
    """For each side of the square, its intersection with each pair's bisector, clipped to [0, 1]."""
    normal_vectors, offset = (
        first_sites - second_sites,
        (first_sites**2 - second_sites**2).sum(axis=1) / 2,
    )
    for fixed_axis, free_axis in permutations(range(2)):
        has_intersection = normal_vectors[:, free_axis] != 0
        for boundary_coordinate in (0, 1):
            intersection = np.full_like(normal_vectors[has_intersection], boundary_coordinate)
            intersection[:, free_axis] = (
                offset - boundary_coordinate * normal_vectors[:, fixed_axis]
            )[has_intersection] / normal_vectors[has_intersection, free_axis]
            yield intersection.clip(0, 1)
