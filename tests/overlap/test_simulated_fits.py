"""The simulators' fits, against population least squares and directly computed losses."""

import numpy as np
import pytest
from numpy.polynomial import legendre, polynomial

from minimaxlab.overlap import Template
from minimaxlab.overlap.adaptive.joint_simulator import JointSimulator
from minimaxlab.overlap.propensities import Constant, Radial
from minimaxlab.overlap.responses import Bernoulli, Flat, Gaussian
from minimaxlab.overlap.simulator import Simulator

LAW, LINEAR_TEMPLATE = Radial([0.5], 1.4), Template(1, 1, 0.3)


def evaluate_sine(x):
    return np.sin(3 * x[..., 0])


def compute_population_fit(template, level, cube):
    """One cube's coefficients, and n times their variances from the design and from unit noise."""
    nodes, weights = legendre.leggauss(12)
    z = template.nodes + template.eta * nodes / 2
    x = (cube + z[..., None]) / 2**level
    mass = LAW(x) * weights * template.eta / 2 ** (level + 1)
    conditional_mass, basis = (
        mass / mass.sum(axis=1, keepdims=True),
        polynomial.polyvander(z, template.degree),
    )
    influence = basis @ np.linalg.inv(np.einsum("lki,lkj,lk->ij", basis, basis, conditional_mass))
    coefficients = np.einsum("lki,lk->i", influence, conditional_mass * evaluate_sine(x))
    residual_influence = influence * (evaluate_sine(x) - basis @ coefficients)[..., None]
    residual_influence -= np.einsum("lki,lk->li", residual_influence, conditional_mass)[:, None]
    return coefficients, *(
        np.einsum("lki,lk->i", a**2, conditional_mass**2 / mass)
        for a in (residual_influence, influence)
    )


def simulate_coefficients(level, template, sd, size, **options):
    beta = template.degree + 1
    simulator = Simulator(LAW, Gaussian(evaluate_sine, sd), template, beta=beta, **options)
    n = simulator.counts.compute_matched_size(level, 4)
    fit_groups = list(simulator.fits(np.random.default_rng(0), size, n))
    assert np.array_equal(np.concatenate([g.replications for g in fit_groups]), np.arange(size))
    expected = np.array([compute_population_fit(template, level, cube) for cube in range(2**level)])
    return (
        n,
        np.concatenate([g.coefficients for g in fit_groups], axis=1),
        expected.transpose(1, 2, 0),
    )


def test_aggregated_microcells_match_population_fit():
    _, actual, (expected, _, _) = simulate_coefficients(2, Template(1, 2, 0.2), 0, 3000)
    np.testing.assert_allclose(actual.mean(axis=1), expected, atol=2e-5)


@pytest.mark.parametrize("sd", [0, 0.5])
def test_aggregated_microcells_match_sandwich_variance(sd):
    n, actual, (_, design_variance, noise_variance) = simulate_coefficients(
        3, Template(1, 1, 0.03), sd, 2500
    )
    np.testing.assert_allclose(
        n * actual.var(axis=1), design_variance + sd**2 * noise_variance, rtol=0.12
    )


def test_individual_observations_match_population_fit():
    n, actual, (expected, design_variance, _) = simulate_coefficients(
        1, LINEAR_TEMPLATE, 0, 40, switch=10**6
    )
    assert np.abs((actual.mean(axis=1) - expected) / np.sqrt(design_variance / n / 40)).max() < 4


def test_design_variance_in_2d_matches_across_sampling_methods():
    # Four microcells overdetermine a plane, so any noise in their weights would show.
    model = Constant(2), Gaussian(lambda x: x.prod(axis=-1), 0), Template(2, 1, 0.05)
    [aggregated_fits], [observation_fits] = (
        Simulator(*model, beta=2, switch=switch).fits(np.random.default_rng(0), 300, 2e4)
        for switch in (0, 200)
    )
    assert aggregated_fits.coefficients[0].std() == pytest.approx(
        observation_fits.coefficients[0].std(), 0.2
    )


def test_low_count_microcell_has_integer_success_count():
    simulator = Simulator(Radial([0], 1.2), Bernoulli(Flat()), Template(1, 1, 1e-6), beta=2)
    [fits] = simulator.fits(np.random.default_rng(0), 10, 4e9)
    assert fits.counts[..., 0].max() < 200 < fits.counts[..., 1].min()
    successes = polynomial.polyval(1 / 3, fits.coefficients) * fits.counts[..., 0]
    np.testing.assert_allclose(successes, successes.round(), atol=1e-3)


def test_sup_loss_is_maximum_over_nine_points_per_cube():
    def evaluate_response(x):
        return np.sin(40 * x[..., 0])

    simulator = Simulator(Constant(1), Gaussian(evaluate_response, 1), LINEAR_TEMPLATE, beta=2)
    coefficients, z = np.random.default_rng(0).normal(size=(2, 6, 4)), np.arange(9) / 8
    errors = polynomial.polyval(z, coefficients) - np.sin(10 * (np.arange(4)[:, None] + z))
    np.testing.assert_allclose(simulator.sup_loss(2, coefficients), np.abs(errors).max(axis=(1, 2)))


def test_joint_simulator_levels_match_population_fit():
    template = Template(1, 2, 0.1)
    simulator = JointSimulator(
        LAW, Gaussian(evaluate_sine, 2), template, least_beta=3, n=1e12, points=[1]
    )
    level_errors = simulator.draw(np.random.default_rng(0), 1)
    for level in (1, 2):
        fit = compute_population_fit(template, level, 2**level - 1)[0].sum()
        assert level_errors.bias[level, 0, 0] == pytest.approx(fit - np.sin(3), rel=1e-3)


def test_joint_simulator_has_calibrated_noise_and_feasible_candidates():
    simulator = JointSimulator(
        LAW, Gaussian(evaluate_sine, 2), LINEAR_TEMPLATE, least_beta=2, n=2000, points=[0]
    )
    level_errors = simulator.draw(np.random.default_rng(0), 2000)
    assert np.std(level_errors.noise[0] / level_errors.unit_sd[0]) == pytest.approx(2, rel=0.06)
    masses = LAW.treated_mass(*LINEAR_TEMPLATE.microcells(1))
    counts = np.random.default_rng(1).poisson(2000 * masses.ravel(), (2000, 4))
    feasible_fraction = (counts.min(axis=1) >= 16).mean()
    assert 0.1 < feasible_fraction < 0.9
    assert np.isfinite(level_errors.unit_sd[1]).mean() == pytest.approx(feasible_fraction, abs=0.06)
