"""The law of the counts, against closed forms and the microcells themselves."""

import numpy as np
import pytest
from scipy import stats

from minimaxlab.overlap import Template
from minimaxlab.overlap.equal_cell.count_law import CountLaw, draw_multinomial, overlay_meshes
from minimaxlab.overlap.propensities import Constant, Radial

TEMPLATE_1D = Template(1, 1, 0.2)


def test_matched_size_gives_min_expected_count_of_twice_the_threshold():
    # At h = 1/8 it has side 0.025 and centre 1/24, where the propensity x is 1/24.
    assert CountLaw(Radial([0], 2), TEMPLATE_1D, 1.5).compute_matched_size(
        3
    ) * 0.025 / 24 == pytest.approx(2 * 8**3)


@pytest.mark.parametrize("centre", [1 / 3, 2 / 3])
def test_finest_level_changes_where_min_expected_count_reaches_threshold(centre):
    # The zero is at a node of every mesh, and there the propensity 2|x − centre| has mass side²/2.
    count_law, mesh = CountLaw(Radial([centre], 2), TEMPLATE_1D, 1.1), 2.0**-24
    n = mesh**-2.2 / ((0.2 * mesh) ** 2 / 2)
    assert [count_law.find_finest_level(factor * n) for factor in (0.99, 1.01)] == [23, 24]


@pytest.mark.parametrize("count_ratio", [0.3, 0.7, 1, 1.3, 2.5])
def test_candidate_levels_match_poisson_probabilities(count_ratio):
    count_law = CountLaw(Radial([0.8], 2.5), TEMPLATE_1D, 2)
    n = count_law.compute_matched_size(2, count_ratio)
    count_distribution = stats.poisson(n * count_law.compute_masses(2))
    for level, probability in [
        (2, count_distribution.sf(255).prod()),
        (1, count_distribution.cdf(255).max()),
    ]:
        assert not 1e-18 < probability < 1e-11
        assert (level in count_law.find_candidate_levels(n)) == (probability > 1e-11)


def test_zero_mass_microcell_makes_only_its_level_infeasible():
    class ZeroMassInterval(Constant):
        def treated_mass(self, low, high):
            in_interval = ((low > 15 / 16) & (high < 31 / 32))[..., 0]
            return np.where(in_interval, 0, (high - low)[..., 0] * (1 + low[..., 0]) / 2)

    count_law = CountLaw(ZeroMassInterval(1), TEMPLATE_1D, 2)
    [(level, replication_indices, _)] = count_law.draw(np.random.default_rng(0), 5, 4e7)
    assert (level, len(replication_indices)) == (3, 5)


@pytest.mark.parametrize("corner", [False, True])
@pytest.mark.parametrize("template", [TEMPLATE_1D, Template(2, 2, 0.17)])
def test_atoms_partition_the_microcells(template, corner):
    low, high, membership = overlay_meshes(template, [2, 0], origin_cube_only=corner)
    centres, volumes = (low + high) / 2, (high - low).prod(axis=1)
    for level, membership_matrix in zip([2, 0], membership, strict=True):
        cube_slice = slice(1 if corner else None)
        start, end = (
            c[cube_slice].reshape(-1, 1, template.dim) for c in template.microcells(level)
        )
        assert np.array_equal(
            membership_matrix.toarray(), ((start < centres) & (centres < end)).all(axis=2)
        )
        np.testing.assert_allclose(
            membership_matrix @ volumes, (template.eta / 2**level) ** template.dim
        )
    assert sum(membership_matrix.sum(axis=0) for membership_matrix in membership).all()


def test_small_mass_has_poisson_count_at_large_n():
    counts = draw_multinomial(np.random.default_rng(0), 20_000, 1e12, np.array([2e-12, 0.5]))
    frequencies = np.bincount(counts[:, 0].astype(int))[:6] / 20_000
    assert frequencies == pytest.approx(stats.poisson(2).pmf(range(6)), abs=0.015)
