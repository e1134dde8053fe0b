"""Rules on the unit interval and the unit cube: Gauss–Legendre, and scrambled Sobol' nodes."""

from functools import cache

import numpy as np
from scipy.special import betainc, roots_legendre

from minimaxlab.numerics.arrays import Array, build_product_grid

Rule = tuple[Array, Array]  # nodes and weights


@cache
def build_gauss_rule(order: int, panels: int = 1) -> Rule:
    """`order` nodes on each of `panels` equal parts of [0, 1]; exact to degree 2·order − 1."""
    nodes, weights = roots_legendre(order)
    panel_nodes = (np.arange(panels)[:, None] + (nodes + 1) / 2) / panels
    return panel_nodes.ravel(), np.tile(weights / (2 * panels), panels)


@cache
def build_graded_gauss_rule(order: int) -> Rule:
    """A rule on [0, 1] whose nodes cluster at both ends, for integrands such as t^0.2."""
    nodes, weights = build_gauss_rule(order)
    return betainc(4, 4, nodes), weights * 140 * (nodes * (1 - nodes)) ** 3


def build_tensor_rule(rule: Rule, dim: int) -> Rule:
    """The product rule on [0, 1]^dim: nodes of shape (n, dim), and n weights."""
    nodes, weights = rule
    return build_product_grid([nodes] * dim), build_product_grid([weights] * dim).prod(axis=1)


def build_composite_rule(rule: Rule, breaks: Array) -> Rule:
    """The rule on each interval between sorted break points: shape (..., k) to (..., (k − 1)·n)."""
    nodes, weights = rule
    panel_start, panel_length = breaks[..., :-1, None], np.diff(breaks)[..., None]
    shape = (*breaks.shape[:-1], (breaks.shape[-1] - 1) * len(nodes))
    return (panel_start + panel_length * nodes).reshape(shape), (panel_length * weights).reshape(
        shape
    )


def draw_sobol_nodes(dim: int, count: int, rng: np.random.Generator) -> Array:
    """`count` Sobol' nodes, each uniform on the cube, so that their average is unbiased."""
    from scipy.stats import qmc  # slow to import, and seldom needed

    return np.asarray(qmc.Sobol(dim, bits=52, rng=rng).random(count))
