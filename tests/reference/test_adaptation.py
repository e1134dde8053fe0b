"""The joint simulator and the adaptation penalty, against samples and literal formulas."""

import numpy as np
import pytest
from scipy.special import ndtr, ndtri

from minimaxlab.numerics.quadrature import build_gauss_rule
from minimaxlab.overlap import Template, fit_adaptive
from minimaxlab.overlap.adaptive import price
from minimaxlab.overlap.adaptive.joint import compute_proved_threshold, select_fit
from minimaxlab.overlap.adaptive.joint_simulator import JointSimulator
from minimaxlab.overlap.equal_cell.count_law import CountLaw
from minimaxlab.overlap.propensities import Radial
from minimaxlab.overlap.responses import Gaussian, draw_rows

NOISE_SD = 0.1
LINEAR_TEMPLATE, QUADRATIC_TEMPLATE = Template.wide(1, 1), Template.wide(1, 2)
SAMPLE_SIZE = 10_000  # level 2 is a candidate in some samples of this size, but not in all
POINTS = np.array([0, 1 / 3, 2 / 3])  # 1/3 and 2/3 are nodes at every level


def build_model(beta, gamma, amplitude=1):
    def evaluate_chirp(x):
        x = np.maximum(x[..., 0], 1e-300)
        return amplitude * x**beta * np.cos(2 * np.pi * np.log2(x))

    return Radial([0], gamma), Gaussian(evaluate_chirp, NOISE_SD)


def build_simulator(beta, gamma, n, points):
    model = build_model(beta, gamma)
    return JointSimulator(*model, QUADRATIC_TEMPLATE, least_beta=1.5, n=n, points=points)


def compute_statistics(errors, unit_sd):
    """Six statistics per replication, from arrays of shape (levels, replications, points)."""
    scores = errors / (NOISE_SD * unit_sd)
    return np.column_stack(
        [
            (scores[0] * scores[1])[:, 1:].mean(axis=1),
            errors[0, :, 0],
            (scores[1] ** 2).mean(axis=1),
            unit_sd[1, :, 0],
            np.isfinite(unit_sd[2:]).any(axis=(0, 2)),
            np.abs(select_fit(errors, NOISE_SD * unit_sd)).max(axis=1),
        ]
    )


@pytest.fixture(scope="module")
def simulated_errors():
    model = *build_model(1.5, 2, 0.05), LINEAR_TEMPLATE
    simulator = JointSimulator(*model, least_beta=1.1, n=SAMPLE_SIZE, points=POINTS)
    return simulator.draw(np.random.default_rng(0), 20_000)


@pytest.fixture(scope="module")
def sample_statistics():
    rng, model, statistics = np.random.default_rng(1), build_model(1.5, 2, 0.05), []
    for _ in range(1000):
        sample = draw_rows(rng, SAMPLE_SIZE, *model)
        fit = fit_adaptive(*sample, noise=NOISE_SD, least_beta=1.1, template=LINEAR_TEMPLATE)
        values, unit_sd = fit.candidates(POINTS)
        errors = values - model[1].response(POINTS[:, None])
        statistics.append(compute_statistics(errors[:, None], unit_sd[:, None]))
    return np.concatenate(statistics)


def compute_max_standardized_gap(simulated_statistics, sampled_statistics):
    return np.abs(
        (simulated_statistics.mean(axis=0) - sampled_statistics.mean(axis=0))
        / sampled_statistics.std(axis=0)
    ).max()


def test_joint_simulator_matches_fits_on_samples(simulated_errors, sample_statistics):
    errors = simulated_errors.bias + simulated_errors.noise
    statistics = compute_statistics(errors, simulated_errors.unit_sd)
    assert compute_max_standardized_gap(statistics, sample_statistics) < 0.2


def test_independent_levels_do_not_match_fits_on_samples(simulated_errors, sample_statistics):
    errors = simulated_errors.bias + simulated_errors.noise
    errors[0] = np.roll(errors[0], 1, axis=0)
    statistics = compute_statistics(errors, simulated_errors.unit_sd)
    assert compute_max_standardized_gap(statistics, sample_statistics) > 0.2


def test_candidate_frequency_matches_count_law(simulated_errors):
    count_law, is_candidate = CountLaw(Radial([0], 2), LINEAR_TEMPLATE, 1.1), np.zeros(20_000)
    for level, indices, _ in count_law.draw(np.random.default_rng(2), 20_000, SAMPLE_SIZE):
        is_candidate[indices] = level >= 2
    actual = np.isfinite(simulated_errors.unit_sd[2:]).any(axis=(0, 2)).mean()
    assert actual == pytest.approx(is_candidate.mean(), abs=0.04)


@pytest.mark.parametrize(("beta", "gamma"), [(1.7, 2.6), (2.5, 1.5)])
def test_bias_and_variance_of_each_level_match_population_least_squares(beta, gamma):
    n, eta, (nodes, weights) = 1e30, QUADRATIC_TEMPLATE.eta, build_gauss_rule(20)
    z = np.array([[1 / 4], [1 / 2], [3 / 4]]) + eta * (nodes - 1 / 2)
    mass = z ** (1 / (gamma - 1)) * weights * eta
    conditional_mass = (mass / mass.sum(axis=1, keepdims=True)).ravel()
    design = np.vander(z.ravel(), 3, increasing=True)
    w = np.linalg.solve(design.T * conditional_mass @ design, design.T)[0] * conditional_mass
    h = 2.0 ** -np.arange(8)
    bias = w @ build_model(beta, gamma)[1].response(z.reshape(-1, 1)) * h**beta
    variance = (w**2 / mass.ravel()).sum() / (n * h ** (gamma / (gamma - 1)))
    errors = build_simulator(beta, gamma, n, [0]).draw(np.random.default_rng(0), 1)
    np.testing.assert_allclose(errors.bias[:8, 0, 0], bias, rtol=1e-4)
    np.testing.assert_allclose(errors.unit_sd[:8, 0, 0] ** 2, variance, rtol=1e-4)


def test_standardized_noise_has_unit_variance():
    simulator, rng = build_simulator(1.7, 2.6, 1e10, [0, 0.3, 0.55, 1]), np.random.default_rng(0)
    batches = (simulator.draw(rng, 250) for _ in range(24))
    mean_squares = [np.nanmean((b.noise / (NOISE_SD * b.unit_sd)) ** 2) for b in batches]
    assert np.mean(mean_squares) == pytest.approx(1, abs=0.04)


def test_sup_norm_risk_is_stable_under_grid_refinement():
    n = 1e11
    cube_count = 2 ** CountLaw(Radial([0], 2), QUADRATIC_TEMPLATE, 1.5).find_finest_level(n)

    def estimate_risk(refinement):
        uniform_grid = np.linspace(0, 1, refinement * cube_count + 1)
        grid = np.union1d(uniform_grid, 2 ** -np.arange(0, 12, 1 / (32 * refinement)))
        errors = build_simulator(2.5, 2, n, grid).draw(np.random.default_rng(0), 28)
        noise_bounds = compute_proved_threshold(n) * NOISE_SD * errors.unit_sd
        amplitudes = 2 ** (-3.5 * np.arange(8) / 8)  # one period of the risk
        fits = [select_fit(H * errors.bias + errors.noise, noise_bounds) for H in amplitudes]
        return np.mean(np.abs(fits).max(axis=2) / amplitudes[:, None] ** (2 / 7))

    assert 1 <= estimate_risk(4) / estimate_risk(1) < 1.05


@pytest.mark.parametrize("decades", [3, 9, 30])
@pytest.mark.parametrize(("power", "gap"), [(0.6, 0.075), (0.63, 0.11)])
def test_penalties_match_grid_search_over_distances(decades, power, gap):
    distance = np.linspace(0.01, 20, 20_000)
    nonadaptive_bound = np.max(distance**power * ndtr(-distance / 2))
    null_risk = nonadaptive_bound * 10 ** (-gap * decades)
    size = (null_risk / distance**power).clip(max=1)
    for compute_bound, relative_bounds in [
        (price.compute_neyman_pearson_bound, ndtr(-ndtri(size) - distance)),
        (price.compute_cauchy_schwarz_bound, 1 - np.sqrt(size * np.exp(distance**2))),
    ]:
        actual = price.find_worst_bump(compute_bound, -np.log(null_risk), power).risk
        expected = np.max(distance**power * relative_bounds)
        assert actual == pytest.approx(expected, abs=1e-4 * nonadaptive_bound)
