"""The hard instances, against reference values, finite differences and full enumeration."""

import itertools
import math

import numpy as np
import pytest

from minimaxlab.moments.exponents import (
    compute_oracle_exponent,
    compute_rare_exponent,
    compute_regular_exponent,
)
from minimaxlab.moments.hard_instances import SignedBumpFamily, Spike
from minimaxlab.moments.tent_prior import TentPrior, compute_empty_cell_pmf
from minimaxlab.numerics.arrays import build_product_grid


def fit_log_slope(x, y):
    return np.polyfit(np.log(x), np.log(y), 1)[0]


@pytest.mark.parametrize(
    ("bound", "fraction"),
    [(1, 1), (10, 1), (20_000, 1), (40_000, 0.924413), (80_000, 0.603157), (200_000, 0.262334)],
)
def test_spike_moment_fraction_matches_reference(bound, fraction):
    spike = Spike(100, bound=bound)
    assert spike.moment / spike.reported_moment == pytest.approx(fraction, abs=1e-6)


def test_spike_exponent_and_risk_bound_match_reference():
    sample_sizes = 2 * np.array([4, 6, 8, 12, 16, 24]) ** 3
    assert fit_log_slope(
        sample_sizes, [Spike(n, 3, 8).moment for n in sample_sizes]
    ) == pytest.approx(-0.66666, abs=1e-5)
    assert Spike(128, 3).risk_bound / Spike(128, 3).moment == pytest.approx(0.4975, abs=1e-4)


def test_spike_norm_and_moment_match_2d_grid():
    spike = Spike(1, dim=2, bound=4, radius=3)
    axis, step = np.linspace(0.45, 0.55, 501, retstep=True)
    x = build_product_grid([axis] * 2)
    f = spike(x).reshape(501, 501)
    squared_norm = (f**2).sum() * step**2 + sum((np.diff(f, axis=k) ** 2).sum() for k in (0, 1))
    assert squared_norm == pytest.approx(9, rel=1e-3)
    assert spike.compute_ratio(x) @ f.ravel() ** 2 * step**2 == pytest.approx(
        spike.moment, rel=1e-6
    )


@pytest.mark.parametrize(("scale", "norm"), [(1, 3.7329), (4, 7.4659), (16, 14.932), (64, 29.863)])
def test_signed_bumps_norm_and_sign_effect_match_reference(scale, norm):
    bumps, signs = SignedBumpFamily(scale), np.resize([1.0, -1.0], 200)
    change = bumps.compute_moment(signs) - bumps.compute_moment(np.append(-1, signs[1:]))
    assert bumps.compute_norm(signs) == pytest.approx(norm, rel=5e-5)
    assert change / bumps.compute_norm(signs) ** 2 == pytest.approx(1.076441e-5, rel=1e-6)


def test_bayes_risk_has_the_reference_constant_and_exponents():
    scaled_risk = TentPrior(8192, 4, 2).bayes_risk / (4 * 8192**-1.5)
    assert scaled_risk == pytest.approx(0.241942, abs=1e-6)
    assert scaled_risk == pytest.approx((2 * math.pi * math.e) ** -0.5, rel=2e-4)
    bounds = 2 ** np.arange(7)
    for p, expected in [(2, 0.9996), (4, 0.7496), (math.inf, 0.4996)]:
        risks = [TentPrior(8192, int(b), p).bayes_risk for b in bounds]
        assert fit_log_slope(bounds, risks) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("bound", [1, 2])
def test_bayes_risk_matches_enumeration(bound):
    prior = TentPrior(4, bound, 3)
    errors = [
        abs(prior.compute_bayes_estimate(x, prior(x, signs)) - prior.compute_moment(signs))
        for x in build_product_grid([(np.arange(4) + 0.3) / 4] * 4)[..., None]
        for signs in build_product_grid([[-1, 1]] * prior.cell_count)
    ]
    assert np.mean(errors) == pytest.approx(prior.bayes_risk, rel=1e-12)


def test_empty_cell_pmf_matches_enumeration():
    counts = [len({0, 1, 2} - set(draw)) for draw in itertools.product(range(5), repeat=5)]
    assert compute_empty_cell_pmf(5, 3) == pytest.approx(np.bincount(counts) / 5**5)


def test_tent_moment_matches_2d_grid():
    prior, signs = TentPrior(8, 2, 4, dim=2, density=2), np.array([1.0, 1, -1, 1])
    x = build_product_grid([(np.arange(400) + 0.5) / 400] * 2)
    target_values = prior(x[x[:, 0] < 0.25], signs)
    assert np.mean(target_values**2) - 1 == pytest.approx(prior.compute_moment(signs) - 1, rel=1e-3)


@pytest.mark.parametrize(("p", "q"), [(2, 2), (3, 2), (4, 3)])
def test_exponents_are_equal_at_published_crossover(p, q):
    crossover = (2 * q - p) / (p * (2 * q - 2))
    assert compute_rare_exponent(crossover, p=p, q=q) == pytest.approx(
        compute_regular_exponent(crossover)
    )


def test_a_weaker_norm_does_not_improve_the_oracle_exponent():
    assert [compute_oracle_exponent(1, p=2, r=r) for r in (1, 2, 4, math.inf)] == [
        -1,
        -1,
        -0.75,
        -0.5,
    ]


@pytest.mark.parametrize(
    ("call", "expected_message"),
    [
        (lambda: TentPrior(10, 4, 2), "divide"),
        (lambda: TentPrior(8, 4, 2, dim=2), "power dim=2"),
        (lambda: TentPrior(8, 0, 2), "at least 1"),
        (lambda: Spike(10, bound=0.5), "at least 1"),
        (lambda: SignedBumpFamily(0), "positive"),
        (lambda: compute_empty_cell_pmf(3, 4), "between 0 and n=3; got 4"),
    ],
)
def test_invalid_parameters_raise_value_error(call, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        call()
