import itertools
import math

import numpy as np
import pytest

from minimaxlab.projection.ball import ball_radius, reuse_factor, weighted_score
from minimaxlab.projection.spikes import NestedSpikes, compute_spike_miscoverage


def compute_radii(candidate_count, n=100):
    options = {"score_bound": 2, "n": n, "miss_level": 0.1}
    return np.array([ball_radius(dimension=k, **options) for k in range(1, candidate_count + 1)])


def test_constant_basis_against_a_binomial_sum():
    tail_probability = (
        sum(math.comb(100, k) for k in range(101) if (2 * k - 100) ** 2 > 1000) / 2**100
    )
    assert tail_probability == pytest.approx(0.00178993039149, rel=1e-11)
    assert compute_spike_miscoverage(n=100, mass=1, radius=compute_radii(1)[0]) == pytest.approx(
        tail_probability, rel=1e-11
    )


@pytest.mark.parametrize(
    ("threshold", "expected"),
    [
        (10, (0.0990, 0.0921, 0.0920)),
        (8.1, (0.1222, 0.1118, 0.1117)),
        (2.7055, (0.3659, 0.2836, 0.2830)),
    ],
)
def test_tuned_spike_against_reference_values(threshold, expected):
    actual = [
        compute_spike_miscoverage(
            n=n, mass=0.99 / (n * threshold), radius=2 * math.sqrt(threshold / n)
        )
        for n in (1, 100, 10_000)
    ]
    assert actual == pytest.approx(expected, abs=5e-5)


def test_nested_spikes_against_reference_values():
    spikes = NestedSpikes(100, 0.00099, 50)
    miscoverage = spikes.compute_miscoverage(compute_radii(50))
    assert miscoverage.argmax() == 0
    assert miscoverage[0] == pytest.approx(0.0920990695212, abs=1e-12)
    assert compute_spike_miscoverage(
        n=100, mass=0.00099, radius=compute_radii(1)[0]
    ) == pytest.approx(miscoverage[0], abs=1e-12)
    assert spikes.compute_joint_miscoverage(compute_radii(50))[-1] == pytest.approx(
        0.357533522000, abs=1e-12
    )


def test_truncation_at_maximum_mass_matches_the_full_sum():
    n, mass = 2000, 4.99 / 2000
    expected = compute_spike_miscoverage(n=n, mass=mass, radius=0.13)
    assert NestedSpikes(n, mass, 1).compute_miscoverage([0.13]) == pytest.approx(
        [expected], abs=1e-11
    )


def test_nested_spikes_against_enumeration():
    spikes, radii = NestedSpikes(3, 0.3, 3), np.array([1.3, 2.5, 2.6])
    projection = spikes.build_projection()
    samples = np.array(list(itertools.product(range(16), repeat=3)))
    counts = np.eye(16, dtype=int)[samples].sum(axis=1).reshape(-1, 4, 4)
    probabilities = projection.law.probabilities.ravel()[samples].prod(axis=1)
    estimate = projection.estimate_coefficients(counts, weighted_score(projection.law))
    is_uncovered = np.cumsum(estimate**2, axis=1) > radii**2
    assert spikes.compute_miscoverage(radii) == pytest.approx(probabilities @ is_uncovered)
    assert spikes.compute_joint_miscoverage(radii) == pytest.approx(
        probabilities @ np.logical_or.accumulate(is_uncovered, axis=1)
    )


@pytest.mark.parametrize("candidate_count", [2, 10, 40])
def test_inflated_balls_have_nearly_nominal_joint_coverage(candidate_count):
    inflated_radii = reuse_factor(candidate_count) * compute_radii(candidate_count)
    masses = np.array([0.3, 0.99, 1.01, 3.9]) * (2 / (100 * inflated_radii[0])) ** 2
    assert (
        0.09
        < max(
            NestedSpikes(100, mass, candidate_count).compute_joint_miscoverage(inflated_radii)[-1]
            for mass in masses
        )
        <= 0.1
    )


@pytest.mark.parametrize(
    ("operation", "expected_message"),
    [
        (lambda: compute_spike_miscoverage(n=10, mass=0, radius=1), "mass must lie"),
        (lambda: NestedSpikes(2000, 5.01 / 2000, 1), "total mass"),
        (lambda: NestedSpikes(2, 0.7, 2), "total mass"),
        (lambda: NestedSpikes(100, 0.001, 0), "at least 1"),
        (
            lambda: NestedSpikes(100, 0.001, 3).compute_joint_miscoverage([1.0]),
            "radii must have length 3",
        ),
    ],
)
def test_invalid_input_raises_value_error(operation, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        operation()
