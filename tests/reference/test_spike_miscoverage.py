"""The spikes' exact miscoverage and the harmonic factor, against enumeration and summation."""

import itertools

import numpy as np
import pytest

from minimaxlab.projection.ball import reuse_factor, weighted_score
from minimaxlab.projection.spikes import NestedSpikes, compute_spike_miscoverage

TOLERANCE = 1e-10


def test_nested_miscoverage_matches_enumeration_of_all_samples():
    spikes, radii = NestedSpikes(3, 0.21, 3), np.array([1.5, 2.9, 3.1])
    projection = spikes.build_projection()
    samples = np.array(list(itertools.product(range(16), repeat=3)))
    counts = np.eye(16)[samples].sum(axis=1).reshape(-1, 4, 4)
    probabilities = projection.law.probabilities.ravel()[samples].prod(axis=1)
    estimates = projection.estimate_coefficients(counts, weighted_score(projection.law))
    is_uncovered = np.cumsum(estimates**2, axis=1) > radii**2
    marginal_miscoverage = probabilities @ is_uncovered
    joint_miscoverage = probabilities @ np.maximum.accumulate(is_uncovered, axis=1)
    assert spikes.masses == pytest.approx(0.21 / np.array([1, 2, 3]), abs=TOLERANCE)
    assert spikes.compute_miscoverage(radii) == pytest.approx(marginal_miscoverage, abs=TOLERANCE)
    assert spikes.compute_joint_miscoverage(radii) == pytest.approx(
        joint_miscoverage, abs=TOLERANCE
    )


@pytest.mark.parametrize("n", [2, 70])
@pytest.mark.parametrize("mass", [0.003, 0.06])
@pytest.mark.parametrize("radius", [0.13, 0.41, 0.9])
def test_binomial_sum_matches_the_generating_function(n, mass, radius):
    expected = NestedSpikes(n, mass, 1).compute_miscoverage([radius])[0]
    assert compute_spike_miscoverage(n=n, mass=mass, radius=radius) == pytest.approx(
        expected, abs=TOLERANCE
    )


@pytest.mark.parametrize("model_count", [10, 50, 80])
def test_reuse_factor_matches_partial_summation(model_count):
    expected = 1 + sum(k * (1 / k - 1 / (k + 1)) for k in range(1, model_count))
    assert reuse_factor(model_count) ** 2 == pytest.approx(expected, abs=TOLERANCE)
