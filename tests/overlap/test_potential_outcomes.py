"""Causal laws, against truncated normals and their own definitions."""

import numpy as np
import pytest
from scipy.stats import norm, truncnorm

from minimaxlab.overlap.lemmas.identification import CausalLaw, Excluded
from minimaxlab.overlap.lemmas.ordered_masses import TiltedLaw
from minimaxlab.overlap.masses import compute_tail_probability
from minimaxlab.overlap.propensities import Constant, Radial
from minimaxlab.overlap.responses import Cusp, Flat

RESPONSES = (Flat(-1), Flat(2))


@pytest.mark.parametrize("level", [1e-12, 0.01, 0.5, 0.9, 1.0])
def test_selection_bias_is_the_mean_of_a_truncated_normal(level):
    law = CausalLaw(Constant(1, level=level), RESPONSES, 3.0, (0.9, -0.4))
    expected = 3.0 * -0.4 * truncnorm.mean(-np.inf, norm.ppf(level))
    assert law.compute_selection_bias(np.array([[0.3]])) == pytest.approx([expected])


def test_sample_matches_propensity_and_truncated_moments():
    law = CausalLaw(Constant(2, level=0.2), RESPONSES, 0.5, (-0.6, 0.8))
    x, treated, y = law.draw_sample(np.random.default_rng(1), 200_000)
    assert x.shape == (200_000, 2)
    assert treated.mean() == pytest.approx(0.2, abs=0.005)
    threshold = norm.ppf(0.2)
    for arm_mask, mean, rho, confounder_law in [
        (treated, 2, 0.8, truncnorm(-np.inf, threshold)),
        (~treated, -1, -0.6, truncnorm(threshold, np.inf)),
    ]:
        assert y[arm_mask].mean() == pytest.approx(
            mean + 0.5 * rho * confounder_law.mean(), abs=0.01
        )
        assert y[arm_mask].var() == pytest.approx(
            0.25 * (1 - rho**2 + rho**2 * confounder_law.var()), rel=0.04
        )


def test_noiseless_outcome_equals_response_of_assigned_arm():
    law = CausalLaw(Radial([0.5], 2), (Flat(-1), Cusp(2)), 0.0)
    x, treated, y = law.draw_sample(np.random.default_rng(2), 100)
    np.testing.assert_array_equal(y[treated], Cusp(2)(x[treated]))
    np.testing.assert_array_equal(y[~treated], -1)


@pytest.mark.parametrize("dim", [1, 2])
def test_zero_propensity_mass_equals_excluded_volume(dim):
    law = Excluded(Constant(dim), 0.125)
    assert compute_tail_probability(law, np.array([0, 0.4, 0.5])) == pytest.approx(
        [4**-dim, 4**-dim, 1]
    )


def test_by_default_neither_arm_is_confounded():
    _, treated, y = CausalLaw(Constant(1), RESPONSES, 1.0).draw_sample(
        np.random.default_rng(3), 4000
    )
    assert [y[~treated].mean(), y[treated].mean()] == pytest.approx([-1, 2], abs=0.15)


def test_the_excluded_box_is_at_the_centre():
    x = np.array([[0.41, 0.59], [0.39, 0.5], [0.5, 0.61]])
    assert Excluded(Constant(2, level=0.3), 0.1)(x).tolist() == [0, 0.3, 0.3]


@pytest.mark.parametrize(
    ("call", "expected_message"),
    [
        (lambda: CausalLaw(Constant(1), RESPONSES, -1.0), "sd"),
        (lambda: CausalLaw(Constant(1), RESPONSES, 1.0, (0, 1.1)), "correlations"),
        (lambda: CausalLaw(Constant(1), RESPONSES, 1.0, (np.nan, 0)), "correlations"),
        (lambda: CausalLaw(TiltedLaw(Constant(1), 0.5), RESPONSES, 1.0), "uniform"),
        (lambda: Excluded(Constant(1), 0.5), "radius"),
        (
            lambda: CausalLaw(Radial([0.5], 2), RESPONSES, 1.0).compute_selection_bias(
                np.array([[0.5]])
            ),
            "undefined",
        ),
    ],
)
def test_invalid_input_raises_value_error(call, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        call()
