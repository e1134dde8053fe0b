"""Expected maxima against sums over every rank, and the disjoint sampler against its definition."""

import math

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import brentq
from scipy.special import ndtr

from minimaxlab.overlap.lemmas.maximal_inequality import Envelope

# With an infinite count, these variances decay so fast that ranks above 2000 are negligible.
ENVELOPES = [Envelope(1.7, 2.9, 0.3, 2000), Envelope(1.7, 6.1, 1.3), Envelope(1.7, 0.9, 0.7)]
ENVELOPES += [Envelope(400 * e.a, 400 * e.b, e.alpha, e.count) for e in ENVELOPES]
ENVELOPES += [Envelope(0.6, 0.7, 0.8, count) for count in (2, 5)]
SAMPLED_ENVELOPE = Envelope(a=1, b=math.sqrt(20), alpha=1, count=48)
SAMPLED_SCALES = np.minimum(1, np.sqrt(20 / np.arange(1, 49)))


@pytest.mark.parametrize("coupling", ["independent", "disjoint", "chernoff"])
@pytest.mark.parametrize("envelope", ENVELOPES)
def test_expected_maximum_matches_sum_over_ranks(envelope, coupling):
    a, b, alpha = envelope.a, envelope.b, envelope.alpha
    ranks = np.arange(1, min(envelope.count, 2000) + 1)
    scales = np.sqrt(np.minimum(a**2, b**2 * ranks**-alpha))
    exceedances = {
        "independent": lambda u: 1 - np.prod(1 - 2 * ndtr(-u / scales)),
        "disjoint": lambda u: min(1, np.sum(2 * ndtr(-u / scales))),
        "chernoff": lambda u: min(1, np.sum(2 * np.exp(-((u / scales) ** 2) / 2))),
    }
    integral = quad(exceedances[coupling], 0, 10 * a, epsrel=1e-7)[0]
    expected = integral / (a * math.sqrt(1 + math.log(max(1, (b / a) ** (2 / alpha)))))
    for refinement in (1, 2):
        maximum = envelope.compute_expected_maximum(coupling, refinement=refinement)
        assert maximum / envelope.compute_bound_shape() == pytest.approx(expected, rel=1e-5)


def test_disjoint_draws_exceed_union_level_exactly_once():
    union_level = brentq(lambda u: 2 * ndtr(-u / SAMPLED_SCALES).sum() - 1, 0, 10)
    draws = SAMPLED_ENVELOPE.sample_disjoint(np.random.default_rng(0), 2000)
    assert ((np.abs(draws) > union_level).sum(axis=1) == 1).all()


def test_standardised_disjoint_draws_have_zero_mean_and_unit_variance():
    scores = SAMPLED_ENVELOPE.sample_disjoint(np.random.default_rng(0), 20_000) / SAMPLED_SCALES
    assert [scores.mean(), (scores**2).mean()] == pytest.approx([0, 1], abs=0.05)
