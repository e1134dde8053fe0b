"""The first stage's integral, against exact moments and a record of the nodes that it used."""

import numpy as np
import pytest
from scipy import stats
from scipy.integrate import quad

from minimaxlab.moments.learners import GlobalMean, Interpolation, NearestNeighbour
from minimaxlab.moments.shifts import PolynomialShift, PowerShift, UniformSource
from minimaxlab.moments.stages import fit_first_stage


class FixedRegressor:
    """A learner that is not `Piecewise`, and whose prediction is `function`."""

    def __init__(self, function):
        self.predict = lambda x: function(x[:, 0])

    def fit(self, x, y):
        pass


class RecordingShift(UniformSource):
    """A shift that records the nodes of every call to `target`."""

    def __init__(self, density, dim=1):
        self.density, self.dim, self.recorded_nodes = density, dim, []

    def target(self, x):
        self.recorded_nodes.append(x)
        return self.density(x)


def integrate_function(function, target, **options):
    x = np.full((1, target.dim), 0.5)
    return fit_first_stage(
        x, [0], learner=FixedRegressor(function), target=target, power=1, **options
    )


@pytest.mark.parametrize("learner", [GlobalMean(), NearestNeighbour(), Interpolation()])
def test_piecewise_moment_matches_quad(learner):
    stage = fit_first_stage([0.2, 0.7], [3, 1], learner=learner, target=PolynomialShift(1), power=3)

    def evaluate_integrand(x):
        return 12 * x**2 * (1 - x) * stage.model.predict([x])[0] ** 3

    assert stage.moment == pytest.approx(quad(evaluate_integrand, 0, 1, points=[0.2, 0.45, 0.7])[0])


def test_generic_cubic_target_gives_exact_sixth_moment():
    target = RecordingShift(lambda x: 4 * x[:, 0] ** 3)
    stage = fit_first_stage([0, 1], [0, 1], learner=Interpolation(), target=target, power=6)
    assert (stage.moment, stage.variance**0.5) == pytest.approx((0.4, 0), rel=1e-12, abs=1e-12)


def test_inexact_rule_error_is_within_reported_error():
    x = np.linspace(0, 1, 200)
    stage = fit_first_stage(x, x, learner=Interpolation(), target=PowerShift(0.3), power=1)
    assert 1e-12 < abs(stage.moment - 0.7 / 1.7) < stage.variance**0.5


@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (1000, 1), (1e-12, 1e-12)])
def test_oscillating_fit_falls_back_to_sobol_at_any_scale(offset, scale):
    def evaluate_chirp(x):
        return offset + scale * np.sin(1e7 * x**2)

    target = RecordingShift(lambda x: np.ones(len(x)))
    default, same_seed, other_seed = (
        integrate_function(evaluate_chirp, target, **k) for k in ({}, {"rng": 0}, {"rng": 1})
    )
    assert default.moment == same_seed.moment != other_seed.moment
    assert abs(default.moment - offset) < 5 * default.variance**0.5


def test_constant_fit_uses_only_gauss_rules():
    target = RecordingShift(lambda x: 2 * x[:, 0])
    assert integrate_function(lambda x: np.full(len(x), 0.7), target).moment == pytest.approx(0.7)
    assert len(target.recorded_nodes) == 2  # the two Gauss rules


def test_sobol_rules_have_unit_mass_and_report_sem():
    target = RecordingShift(lambda x: 1 + np.sin(1e9 * x.prod(axis=1)) / 1.6, dim=5)
    stage = integrate_function(np.square, target)
    final_node_sets = [x for x in target.recorded_nodes if len(x) == len(target.recorded_nodes[-1])]
    assert [target.density(x).mean() for x in final_node_sets] == pytest.approx(
        np.ones(len(final_node_sets)), abs=0.01
    )
    assert all(
        len(x).bit_count() == 1 for x in target.recorded_nodes
    )  # or Sobol' nodes lose their balance
    moments = [np.average(x[:, 0] ** 2, weights=target.density(x)) for x in final_node_sets]
    assert (stage.moment, stage.variance**0.5) == pytest.approx(
        (np.mean(moments), stats.sem(moments))
    )


@pytest.mark.parametrize("target_volume", [1, 1 / 4])
def test_sobol_node_count_in_support_matches_gauss_rule(target_volume):
    univariate_target = RecordingShift(lambda x: np.ones(len(x)))
    integrate_function(np.square, univariate_target)
    target = RecordingShift(lambda x: (x[:, 0] < target_volume) / target_volume, dim=5)
    integrate_function(np.square, target)
    support_node_count = sum(
        (x[:, 0] < target_volume).sum()
        for x in target.recorded_nodes
        if len(x) == len(target.recorded_nodes[-1])
    )
    assert 1 <= support_node_count / len(univariate_target.recorded_nodes[0]) <= 4
