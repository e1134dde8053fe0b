"""The ordered maximal inequality, against reference values, closed forms and direct sums."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.special import erf
from scipy.stats import kstest, norm

from minimaxlab.overlap.lemmas.maximal_inequality import Envelope, compute_maximal_constant


@pytest.mark.parametrize(
    ("b", "alpha", "count", "expected"),
    [
        (1, 1, 1000, 1.1245511215),
        (1, 1, math.inf, 1.1245511215),
        (10, 1, math.inf, 2.8175145291),
        (1, 0, 1e3, 3.4354101908),
        (1, 0, 1e5, 4.5333314622),
    ],
)
def test_independent_gaussians_match_reference_values(b, alpha, count, expected):
    actual = Envelope(1, b, alpha, count).compute_expected_maximum("independent", refinement=4)
    assert actual == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(("b", "alpha"), [(0.5, 0.1), (1.7, 0.3), (30, 1)])
def test_grouped_ranks_match_product_over_all_ranks(b, alpha):
    sd = np.minimum(1, b * np.arange(1, 3001) ** (-alpha / 2))
    expected = quad(lambda u: 1 - erf(u / sd / math.sqrt(2)).prod(), 0, 12)[0]
    actual = Envelope(1, b, alpha, 3000).compute_expected_maximum("independent", refinement=2)
    assert actual == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("count", [1, 2, 1e6])
def test_equal_scales_match_closed_forms(count):
    envelope = Envelope(3, 3, 0, count)
    disjoint_maximum = 2 * count * norm.pdf(norm.isf(1 / (2 * count)))
    level = math.sqrt(2 * math.log(2 * count))
    chernoff_maximum = level + 2 * count * math.sqrt(2 * math.pi) * norm.sf(level)
    assert envelope.compute_expected_maximum("disjoint") == pytest.approx(
        3 * disjoint_maximum, rel=1e-6
    )
    assert envelope.compute_expected_maximum("chernoff") == pytest.approx(
        3 * chernoff_maximum, rel=1e-6
    )


@settings(derandomize=True, max_examples=20, deadline=None)
@given(a=st.floats(0.01, 100), ratio=st.floats(0.1, 50), alpha=st.floats(0.1, 5))
def test_expected_maxima_are_ordered_and_below_the_bound(a, ratio, alpha):
    envelope = Envelope(a, a * ratio, alpha)
    values = [envelope.compute_expected_maximum(c) for c in ("independent", "disjoint", "chernoff")]
    assert (
        values[0]
        < values[1]
        < values[2]
        < compute_maximal_constant(alpha) * envelope.compute_bound_shape()
    )


def test_disjoint_draws_are_gaussian_with_exactly_one_exceedance():
    draws = Envelope(2, 2, 0, 5).sample_disjoint(np.random.default_rng(1), 2000)
    assert ((np.abs(draws) > 2 * norm.isf(0.1)).sum(axis=1) == 1).all()
    assert min(kstest(column / 2, "norm").pvalue for column in draws.T) > 1e-4


def test_maximal_constant_matches_series():
    series_sum = 1 + sum((j + 1) * 2 ** (-j / 2) for j in range(200))
    assert compute_maximal_constant(1) == pytest.approx(
        math.sqrt(2) * math.exp(4) * (1 + series_sum)
    )


@pytest.mark.parametrize("count", [1, 2, 3, 7])
@pytest.mark.parametrize("a", [1e-6, 1e3])
def test_small_count_matches_direct_product_at_any_scale(a, count):
    sd = np.minimum(1, 1.2 * np.arange(1, count + 1) ** -0.4)
    expected = quad(lambda u: 1 - erf(u / sd / math.sqrt(2)).prod(), 0, 12)[0]
    actual = Envelope(a, 1.2 * a, 0.8, count).compute_expected_maximum("independent")
    assert actual / a == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("call", "expected_message"),
    [
        (lambda: Envelope(0, 1, 1), "a and b"),
        (lambda: Envelope(1, 1, -1), "alpha"),
        (lambda: Envelope(1, 1, 0), "if count is inf"),
        (lambda: Envelope(1, 1, 1, 2.5), "count must be an integer"),
        (lambda: Envelope(1, 1, 0, 3).compute_bound_shape(), "alpha must be above 0"),
        (lambda: Envelope(1, 1, 1).compute_expected_maximum("equal"), "coupling"),
        (
            lambda: Envelope(1, 1, 1).sample_disjoint(np.random.default_rng(1), 1),
            "at most 1,000,000",
        ),
        (lambda: compute_maximal_constant(0), "alpha"),
    ],
)
def test_invalid_input_raises_value_error(call, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        call()
