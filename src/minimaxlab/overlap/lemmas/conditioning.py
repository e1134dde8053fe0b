"""Gram matrices of designs inside the microcubes, and the search for the worst one (Lemma 4)."""

import numpy as np

from minimaxlab.numerics.arrays import Array, build_product_grid
from minimaxlab.numerics.polynomials import evaluate_monomials
from minimaxlab.overlap.equal_cell.template import Template


def compute_gram(points: Array, degree: int, weights: Array | None = None) -> Array:
    """Σ w U(z)U(z)ᵀ over points of shape (..., n, d). The weights default to 1/n."""
    design = evaluate_monomials(points, degree)
    if weights is None:
        weights = np.full(points.shape[:-1], 1 / points.shape[-2])
    matrix: Array = (design * weights[..., None]).swapaxes(-1, -2) @ design
    return matrix


def compute_equal_cell_weights(counts: Array) -> Array:
    """Each point's weight 1/(J·N), for points listed microcell by microcell."""
    return np.repeat(1 / (len(counts) * counts), counts.astype(int))


def search_worst_design(
    template: Template, rng: np.random.Generator, *, start_count: int = 200
) -> Array:
    """The design with the smallest λ_min found: one point per microcube, shape (J, d).

    λ_min is concave in each microcube's empirical law, so a single point in each is worst. The
    search alternates between the eigenvector b of λ_min, and the grid points in each microcube
    (corners included) where the polynomial bᵀU is nearest to zero. Neither step raises λ_min.
    """
    points_per_axis = {1: 201, 2: 21}.get(template.dim, 5)
    offsets = build_product_grid([np.linspace(-0.5, 0.5, points_per_axis)] * template.dim)
    # Shrunk by 1e-15, so that rounding cannot move a corner outside the closed microcube.
    candidates = template.nodes[:, None] + offsets * (template.eta - 1e-15)
    basis = evaluate_monomials(candidates, template.degree)
    cell_indices = np.arange(len(candidates))
    point_indices = rng.integers(len(offsets), size=(start_count, len(cell_indices)))
    for _ in range(50):
        eigenvectors = np.linalg.eigh(
            compute_gram(candidates[cell_indices, point_indices], template.degree)
        )[1]
        polynomials = np.tensordot(eigenvectors[..., 0], basis, axes=(1, 2))
        point_indices, previous_indices = np.abs(polynomials).argmin(axis=-1), point_indices
        if (point_indices == previous_indices).all():
            break
    designs: Array = candidates[cell_indices, point_indices]
    return np.asarray(
        designs[np.linalg.eigvalsh(compute_gram(designs, template.degree))[:, 0].argmin()]
    )
