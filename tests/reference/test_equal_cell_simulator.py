"""The equal-cell simulator's counts, coefficients and risk, against direct integration."""

import math

import numpy as np
import pytest
from scipy.special import owens_t, pdtrc

from minimaxlab import evidence as ev
from minimaxlab.numerics.quadrature import build_gauss_rule
from minimaxlab.overlap import Template
from minimaxlab.overlap.equal_cell.count_law import CountLaw, overlay_meshes
from minimaxlab.overlap.propensities import Constant, Radial
from minimaxlab.overlap.responses import Bernoulli, Cusp, Flat, Gaussian
from minimaxlab.overlap.simulator import Simulator

SKEWED_LAW, CUSP = Radial([0.01], 2.4), Cusp(1.7, height=0.8)
PAPER_TEMPLATE, WIDE_TEMPLATE = Template.paper(1, 1), Template(1, 1, 0.1)
FLAT_CASES = [
    pytest.param(Constant(1), lambda x: np.full(x.shape, 1 / 2), id="constant"),
    pytest.param(Radial([0.5], 2), lambda x: 2 * np.abs(x - 1 / 2), id="radial"),
]


def assert_interval_within(estimate, expected, tolerance):
    assert expected - tolerance <= estimate.low <= estimate.high <= expected + tolerance


def assert_standardised(scores, mean_tolerance, sd_tolerance):
    for column in scores.T:
        assert_interval_within(ev.mean(column), 0, mean_tolerance)
        assert_interval_within(ev.root_mean_square(column), 1, sd_tolerance)


def build_microcell_rule(law, template, level):
    """Quadrature for a radial treated law in each microcell, at d = 1: shapes (cubes, J, nodes)."""
    u, du = build_gauss_rule(12)
    z = template.nodes + template.eta * (u - 0.5)
    x = (np.arange(2**level)[:, None, None] + z) / 2**level
    [centre], radius = law.centre, np.abs(x - law.centre)
    ball_volume = np.minimum(1, centre + radius) - np.maximum(0, centre - radius)
    return z, x, ball_volume ** (1 / (law.gamma - 1)) * du * template.eta / 2**level


def draw_coefficient_scores(size, outcomes, template, level, noise_variance):
    """Coefficients, standardised by the sandwich formula given the counts.

    Axes: i and j are coefficients, c the cube, l its microcell, k a node and r the replication.
    """
    z, x, mass = build_microcell_rule(SKEWED_LAW, template, level)
    weight, U = mass / mass.sum(axis=-1, keepdims=True), np.array([z**0, z])
    mu = 0.3 + 0.2 * x + 0.8 * np.abs(x - 0.5) ** 1.7
    inverse_gram = np.linalg.inv(np.einsum("ilk,jlk,clk->cij", U, U, weight))
    influence = np.einsum("cij,jlk->iclk", inverse_gram, U)
    expected = (influence * weight * mu).sum(axis=(2, 3))
    residual = influence * (mu - np.einsum("ic,ilk->clk", expected, U))
    residual -= (weight * residual).sum(axis=-1, keepdims=True)
    variance = (weight * (influence**2 * noise_variance(mu) + residual**2)).sum(axis=-1)

    simulator = Simulator(SKEWED_LAW, outcomes, template, beta=2)
    n = simulator.counts.compute_matched_size(level, count_ratio=4)
    scores = [
        (fits.coefficients.swapaxes(0, 1) - expected)
        / np.sqrt(np.einsum("icl,rcl->ric", variance, 1 / fits.counts))
        for fits in simulator.fits(np.random.default_rng(0), size, n)
    ]
    return np.concatenate(scores).reshape(size, -1)


def integrate_flat_risk(propensity, n, level):
    """The sup-norm risk of a linear fit to unit noise, from each cube's two endpoint errors."""
    h = 2.0**-level
    nodes = h * (np.arange(2**level) + np.array([[1 / 3], [2 / 3]]))
    var_a, var_b = 1 / (n * PAPER_TEMPLATE.eta * h * propensity(nodes))
    left_sd, right_sd = np.sqrt(4 * var_a + var_b), np.sqrt(var_a + 4 * var_b)
    correlation = -2 * (var_a + var_b) / (left_sd * right_sd)
    t, dt = 8 * left_sd.max() * np.array(build_gauss_rule(64))
    exceedance = 2 * sum(
        owens_t(t[:, None] / s, (s / r + sign * correlation) / np.sqrt(1 - correlation**2))
        for s, r in [(left_sd, right_sd), (right_sd, left_sd)]
        for sign in (1, -1)
    )
    return (1 - (1 - exceedance).prod(axis=1)) @ dt


@pytest.mark.parametrize("dim", [1, 2])
def test_atom_volumes_sum_to_microcell_volumes(dim):
    template, levels = Template(dim, 2, 0.17), (3, 1, 0)
    low, high, membership = overlay_meshes(template, levels)
    for level, matrix in zip(levels, membership, strict=True):
        expected = (template.eta / 2**level) ** dim
        np.testing.assert_allclose(matrix @ (high - low).prod(axis=1), expected, rtol=1e-9)


@pytest.mark.parametrize("count_ratio", [0.3, 0.6, 0.9, 0.98])
@pytest.mark.parametrize("level", [1, 2, 3])
def test_excluded_levels_have_negligible_feasibility_probability(level, count_ratio):
    count_law = CountLaw(SKEWED_LAW, Template(1, 1, 0.3), beta=1.7)
    n = count_law.compute_matched_size(level, count_ratio)
    threshold = math.ceil(4 ** (1.7 * level))
    probability = pdtrc(threshold - 1, n * count_law.compute_masses(level)).prod()
    assert level in count_law.find_candidate_levels(n) or probability < 1e-9


@pytest.mark.parametrize(
    ("template", "beta", "level"),
    [(Template(1, 1, 0.3), 2, 1), (Template(1, 1, 1e-6), 2, 2), (Template(1, 3, 0.19), 14, 1)],
    ids=["multinomial", "poisson", "normal"],
)
def test_counts_have_multinomial_means_and_variances(template, beta, level):
    count_law, size = CountLaw(SKEWED_LAW, template, beta), 60_000
    n = count_law.compute_matched_size(level, count_ratio=4)
    masses = build_microcell_rule(SKEWED_LAW, template, level)[-1].sum(axis=-1).ravel()
    [(_, _, counts)] = count_law.draw(np.random.default_rng(0), size, n)
    q = np.append(masses, masses.sum())
    counts = np.column_stack([counts.reshape(size, -1), counts.sum(axis=(1, 2))])
    assert_standardised((counts - n * q) / np.sqrt(n * q * (1 - q)), 0.035, 0.025)


@pytest.mark.parametrize("level", [1, 2])  # at level 1, the lowest count is below `switch`
@pytest.mark.parametrize(
    ("outcomes", "template", "noise_variance"),
    [
        (Gaussian(CUSP, 0.3), WIDE_TEMPLATE, lambda mu: 0.09),
        (Gaussian(CUSP, 0), PAPER_TEMPLATE, lambda mu: 0),
        (Bernoulli(CUSP, 1.6), WIDE_TEMPLATE, lambda mu: mu * (1.6 - mu)),
    ],
)
def test_coefficients_have_sandwich_means_and_variances(outcomes, template, noise_variance, level):
    scores = draw_coefficient_scores(10_000, outcomes, template, level, noise_variance)
    assert_standardised(scores, 0.08, 0.06)


def test_gauss_rule_slightly_understates_design_variance_in_wide_cells():
    # A regression test of a documented approximation, whose measured ratio is 0.97.
    scores = draw_coefficient_scores(5000, Gaussian(CUSP, 0), WIDE_TEMPLATE, 2, lambda mu: 0)
    assert 0.94 < np.sqrt(np.mean(scores**2)) < 1


@pytest.mark.parametrize("level", range(3, 12, 2))
@pytest.mark.parametrize(("law", "propensity"), FLAT_CASES)
def test_min_expected_count_at_matched_size_is_twice_the_threshold(law, propensity, level):
    n, mesh = CountLaw(law, PAPER_TEMPLATE, beta=2).compute_matched_size(level), 2.0**-level
    min_mass = PAPER_TEMPLATE.eta * mesh * propensity(np.array(1 / 2 + mesh / 3))
    assert n * min_mass == pytest.approx(2 * 16.0**level, rel=1e-4)


@pytest.mark.parametrize("level", [3, 5])
@pytest.mark.parametrize(("law", "propensity"), FLAT_CASES)
def test_flat_response_risk_matches_integral(law, propensity, level):
    simulator = Simulator(law, Gaussian(Flat(0.5), 1.0), PAPER_TEMPLATE, beta=2, bound=1, grid=2)
    n = simulator.counts.compute_matched_size(level)
    risk = ev.mean(simulator.losses(np.random.default_rng(0), 16_000, n))
    assert_interval_within(risk / integrate_flat_risk(propensity, n, level), 1, 0.03)


@pytest.mark.parametrize(
    ("level", "switch", "tolerance"),
    [(5, 0, 0.001), (1, 10**6, 0.02)],
    ids=["gaussian", "explicit"],
)
def test_bias_in_wide_cells_matches_population_least_squares(level, switch, tolerance):
    template, outcomes = Template(1, 2, 0.2), Gaussian(lambda x: (x[..., 0] - 0.5) ** 3, 0)
    simulator = Simulator(Radial([0.5], 1.5), outcomes, template, beta=2.1, switch=switch)
    n = simulator.counts.compute_matched_size(level, count_ratio=8)
    fit_groups = simulator.fits(np.random.default_rng(0), 250, n)
    coefficients = np.concatenate([fits.coefficients for fits in fit_groups], axis=1)
    # By antisymmetry, the fit's jump at the propensity's zero is twice the right cube's intercept.
    right_cube = 2 ** (level - 1)
    jumps = coefficients[0, :, right_cube] - coefficients[:, :, right_cube - 1].sum(axis=0)

    u, du = build_gauss_rule(8)
    z = np.array([[1 / 4], [1 / 2], [3 / 4]]) + template.eta * (u - 1 / 2)
    weights = z**2 * du / (z**2 @ du)[:, None]
    intercept = np.polyfit(z.ravel(), z.ravel() ** 3 / 8**level, 2, w=np.sqrt(weights.ravel()))[-1]
    assert_interval_within(ev.mean(jumps / (2 * intercept)), 1, tolerance)
