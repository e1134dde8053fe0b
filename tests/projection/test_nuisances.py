from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minimaxlab.numerics.quadrature import build_gauss_rule
from minimaxlab.projection.ball import ball_radius, weighted_score
from minimaxlab.projection.bases import Projection, build_indicator_basis
from minimaxlab.projection.laws import FiniteLaw
from minimaxlab.projection.nuisances import (
    Nuisances,
    compute_product_bound,
    compute_remainder,
    compute_robust_score,
    compute_score_bound,
    compute_scores,
)

deterministic_settings = settings(derandomize=True, deadline=None, max_examples=40, database=None)
propensities = st.integers(20, 80).map(lambda k: Fraction(k, 100))
means = st.integers(-7, 7).map(lambda k: Fraction(k, 7))
POINTS, MASS = (np.arange(16) + 0.5) / 16, np.full(16, 1 / 16)


@deterministic_settings
@given(propensities, propensities, st.tuples(means, means, means, means))
def test_remainder_against_the_mean_of_the_score_in_fractions(e, e_hat, m):
    law = FiniteLaw([1], propensity=e, control_mean=m[0], treated_mean=m[1])
    fitted_nuisances = Nuisances(propensity=e_hat, control_mean=m[2], treated_mean=m[3])
    score = compute_robust_score(fitted_nuisances)
    assert (
        law.compute_conditional_mean(score)[0]
        == m[1] - m[0] + compute_remainder(law, fitted_nuisances)[0]
    )
    assert np.abs(score).max() <= compute_score_bound(0.2)


def test_score_without_outcome_models_is_plain_weighting():
    law = FiniteLaw([0.5, 0.5], propensity=[0.2, 0.7])
    assert compute_robust_score(Nuisances(propensity=law.propensity)) == pytest.approx(
        weighted_score(law)
    )


def test_score_bound_is_attained_at_a_corner():
    extreme_fit = Nuisances(propensity=0.2, control_mean=-1, treated_mean=-1)
    assert compute_robust_score(extreme_fit).max() == pytest.approx(compute_score_bound(0.2))


def test_remainder_norm_against_its_reference_value():
    x, mass = build_gauss_rule(20)
    m0 = 0.2 * x - 0.3
    m1 = m0 + 0.2 + 0.5 * np.sin(2 * np.pi * x)
    law = FiniteLaw(mass, propensity=0.2 + 0.6 * x, control_mean=m0, treated_mean=m1)
    fitted_nuisances = Nuisances(propensity=0.5, control_mean=m0 - 0.1, treated_mean=m1 + 0.3 * x)
    for bias in (
        compute_remainder(law, fitted_nuisances),
        law.compute_conditional_mean(compute_robust_score(fitted_nuisances)) - law.effect,
    ):
        assert law.compute_norm(bias) == pytest.approx(0.0438178046004, abs=1e-12)


@pytest.mark.parametrize(("q", "violation"), [(1, 1), (1 / 4, 2), (1 / 16, 4)])
def test_product_bound_against_its_equality_case(q, violation):
    error_mask = q > POINTS
    law = FiniteLaw(MASS, propensity=0.2 + 0.3 * error_mask)
    fitted_nuisances = Nuisances(propensity=0.2, treated_mean=0.4 * error_mask)
    remainder_norm = 0.3 * 0.4 / 0.2 * q**0.5
    assert law.compute_norm(compute_remainder(law, fitted_nuisances)) == pytest.approx(
        remainder_norm
    )
    assert compute_product_bound(law, fitted_nuisances, overlap=0.2) == pytest.approx(
        remainder_norm
    )
    assert compute_product_bound(law, fitted_nuisances, overlap=0.2, power=2) == pytest.approx(
        remainder_norm / violation
    )


@deterministic_settings
@given(st.integers(1, 99))
def test_both_bounds_hold_for_sparse_errors_and_any_basis(seed):
    rng = np.random.default_rng(seed)
    e_hat, error_mask = rng.choice([0.2, 0.8], 16), rng.permutation(16) < 3
    law = FiniteLaw(MASS, propensity=np.where(error_mask, rng.random(16), e_hat))
    d0, d1 = error_mask * rng.uniform(-1, 1, (2, 16))
    fitted_nuisances = Nuisances(propensity=e_hat, control_mean=d0, treated_mean=d1)
    projection, bias = (
        Projection(law, rng.normal(size=(16, 3))),
        compute_remainder(law, fitted_nuisances),
    )
    projected_squared_norm = (
        projection.compute_squared_norm(projection.compute_coefficients(bias)) ** 0.5
    )
    assert (
        projected_squared_norm
        <= law.compute_norm(bias)
        <= compute_product_bound(law, fitted_nuisances, overlap=0.2)
    )
    assert projected_squared_norm <= projection.leverage.max() ** 0.5 * compute_product_bound(
        law, fitted_nuisances, overlap=0.2, power=2
    )


@pytest.mark.parametrize(
    ("n", "inflation", "coverage"),
    [
        (50_000, 0, 1),
        (80_000, 0, 0.928),
        (10**5, 0, 0.467),
        (120_000, 0, 0.066),
        (200_000, 0, 0),
        (10**7, 0.09, 0.5),
        (10**8, 0.09, 0),
        (10**8, 0.1, 1),
    ],
)
def test_coverage_against_reference_simulations(n, inflation, coverage):
    law = FiniteLaw(MASS, propensity=0.5, treated_mean=POINTS - 0.5)
    score = compute_robust_score(Nuisances(propensity=0.4, treated_mean=POINTS - 0.1))
    counts = law.draw_counts(np.random.default_rng(1), 3000, n=n)
    errors = (
        Projection(law, build_indicator_basis(POINTS, 4)).compute_squared_error(counts, score)
        ** 0.5
    )
    radius = ball_radius(score_bound=compute_score_bound(0.4), dimension=4, n=n, miss_level=0.1)
    assert np.mean(errors <= radius + inflation) == pytest.approx(coverage, abs=0.04)


@pytest.mark.parametrize(
    ("operation", "expected_message"),
    [
        (lambda: Nuisances(propensity=0), "strictly between"),
        (lambda: compute_score_bound(0.6), "overlap must lie"),
        (
            lambda: compute_product_bound(
                FiniteLaw([1], propensity=0.5), Nuisances(propensity=0.9), overlap=0.2
            ),
            r"must lie in \[0.2, 0.8\]",
        ),
    ],
)
def test_invalid_input_raises_value_error(operation, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        operation()


def test_scores_without_outcome_models_equal_inverse_propensity_weighting():
    assert compute_scores([3, 6], [1, 0], propensity=0.25) == pytest.approx([12, -8])


def test_scores_match_the_finite_law_scores():
    fitted_nuisances = {
        "propensity": 0.3,
        "control_mean": [0.2] * 4,
        "treated_mean": np.float32(-0.5),
    }
    y, treated = np.array([1, -1, 1, -1], dtype=np.int8), [True, True, False, False]
    assert compute_scores(y, treated, **fitted_nuisances) == pytest.approx(
        compute_robust_score(Nuisances(**fitted_nuisances))[0]
    )


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"y": [1, np.nan]}, "y must be finite"),
        ({"treated": [1, 2]}, "treated must be"),
        ({"propensity": [0.5, 1]}, "strictly between"),
        ({"control_mean": [1, 2, 3]}, "lengths differ"),
        ({"treated_mean": np.ma.array([1, 2], mask=[0, 1])}, "treated_mean must be finite"),
    ],
)
def test_compute_scores_rejects_invalid_input(overrides, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        compute_scores(**{"y": [1, 2], "treated": [1, 0], "propensity": 0.5} | overrides)
