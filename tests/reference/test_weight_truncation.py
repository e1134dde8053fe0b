"""The closed forms for truncated weights, against adaptive quadrature, SciPy and simulation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.stats import sem, truncnorm

from minimaxlab.moments.exponents import compute_balanced_threshold, compute_truncated_bound
from minimaxlab.moments.learners import NearestNeighbour
from minimaxlab.moments.pole_risk import compute_pole_risk
from minimaxlab.moments.shifts import CappedPowerShift, NormalShift, PowerShift
from minimaxlab.moments.stages import fit_first_stage
from minimaxlab.moments.truncation import Truncation, find_best_threshold

RTOL = 1e-4


def integrate_unit_interval(function, *breakpoints):
    return quad(function, 0, 1, points=breakpoints, epsabs=0, epsrel=1e-10, limit=200)[0]


def build_truncated_normal(mean, sd):
    return truncnorm(-mean / sd, (1 - mean) / sd, mean, sd)


@pytest.mark.parametrize(("gamma", "T"), [(0.75, 10), (0.5, 3), (0.3, 1.7)])
def test_truncation_closed_forms_match_quadrature(gamma, T):
    law, shift = Truncation(gamma, T), PowerShift(gamma)
    x_T = law.source_tail
    mean, second_moment = (
        integrate_unit_interval(lambda x, k=k: min(shift.ratio(np.array([x])), T) ** k, x_T)
        for k in (1, 2)
    )
    assert_allclose(shift.ratio(np.array([x_T])), T, rtol=RTOL)
    assert_allclose(law.target_tail, 1 - mean + T * x_T, rtol=RTOL)
    expected_mse = (1 - mean) ** 2 + (second_moment - mean**2) / 18.5
    assert_allclose(law.compute_rmse(37) ** 2, expected_mse, rtol=RTOL)
    first_stage = fit_first_stage(
        [0, 2 * x_T], [1, 0], learner=NearestNeighbour(), target=shift, power=3
    )
    assert_allclose(first_stage.moment, law.target_tail, rtol=RTOL)


@pytest.mark.parametrize(("gamma", "alpha", "n"), [(0.75, 1 / 3, 5000), (0.6, 1.7, 6)])
def test_thresholds_satisfy_their_defining_equations(gamma, alpha, n):
    T = compute_balanced_threshold(0.003, alpha)
    assert_allclose([T * 0.003, compute_truncated_bound(0.003, alpha)], T**-alpha, rtol=RTOL)
    best_threshold = find_best_threshold(gamma, n)
    truncated_mass = Truncation(gamma, best_threshold).truncated_mass
    # The derivative of the mean squared error in T vanishes.
    assert_allclose(truncated_mass, 2 * (best_threshold - 1 + truncated_mass) / n, rtol=RTOL)


@pytest.mark.parametrize(("gamma", "bound"), [(0.75, 20), (0.4, 3)])
def test_capped_shift_matches_quadrature(gamma, bound):
    shift = CappedPowerShift(gamma, bound)

    def w(x):
        return shift.ratio(np.array([x]))

    actual = [integrate_unit_interval(w, shift.cap_point), w(0), w(0.4) / w(0.8)]
    assert_allclose(actual, [1, bound, 2**gamma], rtol=RTOL)
    for end in (shift.cap_point / 3, 0.6):
        expected = integrate_unit_interval(
            lambda x, end=end: w(x) * x**-0.1 * (x < end), shift.cap_point, end
        )
        assert_allclose(shift.compute_moment(-0.1, end), expected, rtol=RTOL)
    nodes, weights = shift.target_rule(12, np.array([0, shift.cap_point, 0.3, 1]))
    assert_allclose(weights @ nodes[:, 0], shift.compute_moment(1), rtol=RTOL)


@pytest.mark.parametrize(
    ("source", "target"), [((0.2, 0.3), (0.8, 0.3)), ((0.2, 0.4), (0.5, 0.15))]
)
def test_normal_shift_matches_truncnorm(source, target):
    shift, grid = NormalShift(source, target), np.linspace(0, 1, 10_001)
    source_law, target_law = build_truncated_normal(*source), build_truncated_normal(*target)
    assert_allclose(shift.source(np.array([0.37])), source_law.pdf(0.37), rtol=RTOL)
    assert_allclose(shift.bound, np.max(target_law.pdf(grid) / source_law.pdf(grid)), rtol=RTOL)
    draws = shift.sample_source(np.random.default_rng(0), 5)[:, 0]
    assert_allclose(draws, source_law.ppf(np.random.default_rng(0).random(5)), rtol=RTOL)


@pytest.mark.parametrize(("sample_size", "b", "r"), [(1, 0.1, 2), (8, 0.05, 2), (40, 0.1, 1)])
def test_pole_risk_matches_simulation(sample_size, b, r):
    rng = np.random.default_rng(0)
    x, u = rng.random((100_000, sample_size)), rng.random((100_000, 1))
    x_test, jacobian = u**3, 3 * u**2  # importance sampling near the pole
    nearest_points = np.take_along_axis(x, abs(x - x_test).argmin(axis=1, keepdims=True), axis=1)
    errors = (jacobian * abs(nearest_points**-b - x_test**-b) ** r).ravel()
    assert abs(compute_pole_risk(sample_size, b, r, 64) - errors.mean()) < 4 * sem(errors)
    assert sem(errors) < 0.02 * errors.mean()
