"""Our bounds on Lemma 5's failure probability and on its n0, against literal implementations."""

import math

import numpy as np
import pytest
from scipy.optimize import brentq

from minimaxlab.overlap import Template
from minimaxlab.overlap.lemmas.mesh_guarantee import MeshGuarantee


def sum_chernoff_bounds(guarantee, n):
    """The logarithm of the bound on the failure probability, summed mesh by mesh."""
    dim, beta, gamma = guarantee.template.dim, guarantee.beta, guarantee.gamma_min
    effective_dim = dim * gamma / (gamma - 1)
    max_mesh = guarantee.mesh_constant * n ** (-1 / (2 * beta + effective_dim))
    log_terms, has_target_mesh = [], False
    for level in range(int(math.log2(n) / (2 * beta + dim)) + 1):
        mesh = 2.0**-level
        mu, threshold = n * guarantee.kappa * mesh**effective_dim, math.ceil(mesh ** (-2 * beta))
        log_cell_count = math.log(len(guarantee.template.nodes) / mesh**dim)
        if not has_target_mesh and mesh <= max_mesh:
            has_target_mesh, k = True, threshold - 1
            log_terms.append(log_cell_count + k - mu - (k and k * math.log(k / mu)))
        mu = max(mu, 5 * threshold)
        log_terms.append(log_cell_count + mu / 5 - mu - mu / 5 * math.log(1 / 5))
    return min(0, np.logaddexp.reduce(log_terms))


@pytest.mark.parametrize(
    "guarantee",
    [
        MeshGuarantee(Template.paper(1, 1), 2, 2, 2),
        MeshGuarantee(Template(2, 1, 0.3), 1.7, 2.6, 2.6, tail_constant=1.7, density_floor=0.8),
        MeshGuarantee(Template(1, 1, 0.3), 1.13, 10, 10),  # the finest mesh's term is significant
    ],
)
def test_failure_bound_matches_sum_over_meshes(guarantee):
    sample_sizes = np.geomspace(0.3, 3e5, 120) / guarantee.kappa
    actual = [guarantee.compute_log_failure_bound(n, guarantee.gamma_min) for n in sample_sizes]
    expected = [sum_chernoff_bounds(guarantee, n) for n in sample_sizes]
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("gamma", [2, 3])
def test_n0_bounds_are_last_crossings_rounded_outwards(gamma):
    guarantee = MeshGuarantee(Template.paper(1, 1), 2, gamma, gamma)
    root = brentq(
        lambda n: n * math.log1p(-guarantee.kappa) + 2 * math.log(n), 2, 1e30, maxiter=500
    )
    lower_index = math.floor(20 * math.log10(root))
    sample_sizes = 10 ** ((lower_index + np.arange(3000, 0, -1) / 100) / 20)
    last_failure = next(
        n for n in sample_sizes if sum_chernoff_bounds(guarantee, n) > -2 * math.log(n)
    )
    upper_index = math.floor(20 * math.log10(last_failure) + 1e-9) + 1
    actual = guarantee.find_necessary_n0(gamma), guarantee.find_sufficient_n0(gamma)
    assert actual == pytest.approx((10 ** (lower_index / 20), 10 ** (upper_index / 20)), rel=1e-11)
