"""Lemma 4's worst-design search and equal-cell weights, against literal implementations."""

import itertools

import numpy as np
import pytest

from minimaxlab.numerics.arrays import build_product_grid
from minimaxlab.numerics.polynomials import evaluate_monomials
from minimaxlab.overlap import Template
from minimaxlab.overlap.equal_cell.enclosures import (
    compute_rational_gram,
    convert_to_rationals,
    enclose_constants,
    enclose_min_eigenvalue,
)
from minimaxlab.overlap.lemmas.conditioning import (
    compute_equal_cell_weights,
    compute_gram,
    search_worst_design,
)


@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (2, 1)])
def test_search_matches_enumeration_of_corners(shape):
    template = Template.paper(*shape)
    offsets = template.eta * build_product_grid([np.array([-0.5, 0.5])] * template.dim)
    designs = template.nodes + list(itertools.product(offsets, repeat=len(template.nodes)))
    expected = np.linalg.eigvalsh(compute_gram(designs, template.degree)).min() / template.lambda0

    points = convert_to_rationals(search_worst_design(template, np.random.default_rng(0)))
    min_eigenvalue = enclose_min_eigenvalue(compute_rational_gram(points, template.degree))
    actual = float(min_eigenvalue / enclose_constants(*shape).lambda0)
    assert 1 - actual == pytest.approx(1 - expected, rel=1e-6)


@pytest.mark.parametrize(("shape", "points_per_axis"), [((1, 3), 201), ((2, 2), 21), ((3, 1), 5)])
def test_search_matches_pointwise_iteration(shape, points_per_axis):
    template = Template(*shape, eta=0.19)  # wide enough for the search to leave the corners
    axis = np.linspace(-0.5, 0.5, points_per_axis)
    offsets = template.eta * build_product_grid([axis] * template.dim)
    grids = [node + offsets for node in template.nodes]
    bases = [evaluate_monomials(grid, template.degree) for grid in grids]
    point_indices = np.random.default_rng(0).integers(len(offsets), size=len(grids))
    for _ in range(50):
        design_matrix = [basis[k] for basis, k in zip(bases, point_indices, strict=True)]
        singular_vector = np.linalg.svd(design_matrix)[2][-1]
        point_indices = [np.abs(basis @ singular_vector).argmin() for basis in bases]
    expected = [grid[k] for grid, k in zip(grids, point_indices, strict=True)]
    actual = search_worst_design(template, np.random.default_rng(0), start_count=1)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (2, 1), (2, 2), (3, 2)])
def test_unequal_counts_on_the_nodes_give_lambda0(shape):
    template = Template.paper(*shape)
    counts = np.arange(len(template.nodes)) + 2
    points = np.repeat(template.nodes, counts, axis=0)
    gram = compute_gram(points, template.degree, compute_equal_cell_weights(counts))
    assert np.linalg.eigvalsh(gram)[0] == pytest.approx(template.lambda0, rel=1e-6)


@pytest.mark.parametrize("shape", list(itertools.product((1, 2, 3), repeat=2)))
@pytest.mark.parametrize("name", ["lambda0", "lipschitz", "eta"])
def test_template_constant_matches_its_enclosure(shape, name):
    expected = float(getattr(enclose_constants(*shape), name))
    assert getattr(Template.paper(*shape), name) == pytest.approx(expected, rel=1e-10, abs=0)


def test_enclosures_match_closed_forms_at_dimension_and_degree_one():
    lambda0, enclosures = (23 - 493**0.5) / 36, enclose_constants(1, 1)
    actual = [float(ball) for ball in (enclosures.lambda0, enclosures.lipschitz, enclosures.eta)]
    np.testing.assert_allclose(actual, [lambda0, 1 + 2**0.5, lambda0 / (2 + 2**0.5)], rtol=1e-10)
