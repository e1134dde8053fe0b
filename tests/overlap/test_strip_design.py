"""The treated design of the thin strip, against reference values, limits and simulated samples."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minimaxlab.overlap.equal_cell.template import Template
from minimaxlab.overlap.gaussian.strip import (
    compute_microcell_means,
    compute_pooled_means,
    compute_treated_moment,
)
from minimaxlab.overlap.propensities import Radial, ThinStrip

STRIP = ThinStrip(2, 2, 1.5)


@pytest.mark.parametrize(
    ("mesh", "expected"),
    [(1 / 4, 0.328282828283), (1e-2, 0.0102000396118), (1e-4, 2.40399232419e-5)],
)
def test_second_moment_matches_reference_values(mesh, expected):
    assert compute_treated_moment(STRIP, mesh, (0, 2)) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(("exponent", "limit"), [(1, 1 / 6), (2, 0), (3.5, 4 / 9)])
def test_second_moment_matches_its_limits(exponent, limit):
    law = ThinStrip(2, 2, exponent)
    assert compute_treated_moment(law, 1e-30, (0, 2)) == pytest.approx(limit, abs=1e-12)


@pytest.mark.parametrize("alpha", [(0, 2, 0), (1, 1, 0), (2, 0, 1)])
def test_moments_in_three_dimensions_match_monte_carlo(alpha):
    law, z = ThinStrip(3, 3, 1.4), np.random.default_rng(1).random((200_000, 3))
    expected = np.average(np.prod(z**alpha, axis=1), weights=law(0.5 + z / 16))
    assert compute_treated_moment(law, 1 / 16, alpha) == pytest.approx(expected, rel=0.02)


def test_pooled_fit_matches_least_squares_on_sample():
    rng = np.random.default_rng(2)
    z = rng.random((400_000, 2))
    z = z[rng.random(len(z)) < STRIP(0.5 + z / 8)]
    design = np.column_stack([np.ones(len(z)), z[:, 1], z[:, 0]])
    expected = np.linalg.lstsq(design, z[:, 0] ** 2)[0]
    fitted_coefficients = compute_pooled_means(STRIP, 1 / 8, 1, (2, 0)).solve_coefficients()[:, 0]
    assert fitted_coefficients == pytest.approx(expected, abs=0.01)


def test_equal_cell_fit_interpolates_nodes():
    means = compute_microcell_means(STRIP, 2.0**-20, Template.paper(2, 1), (2, 0))
    assert means.solve_coefficients()[:, 0] == pytest.approx([-2 / 9, 0, 1], abs=1e-4)


def test_microcell_means_are_weighted_by_density_and_propensity():
    class NonuniformRadial(Radial):
        def evaluate_density(self, x):
            return np.exp(40 * x[..., 0] ** 2)

    template = Template.paper(1, 1)
    z = template.nodes + template.eta * np.linspace(-0.5, 0.5, 20_001)
    x = 0.5 + z / 4
    expected = np.average(z, axis=1, weights=x**2 * np.exp(40 * x**2))
    means = compute_microcell_means(NonuniformRadial([0.0], 1.5), 1 / 4, template, (1,))
    assert means.responses[:, 0, 0] == pytest.approx(expected, abs=1e-8)


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.floats(1.5, 3), st.floats(1, 3), st.integers(2, 10))
def test_both_fits_reproduce_linear_response(gamma, exponent, level):
    law, mesh = ThinStrip(2, gamma, exponent), 2.0**-level
    for means in (
        compute_pooled_means(law, mesh, 1, (0, 1)),
        compute_microcell_means(law, mesh, Template.paper(2, 1), (0, 1)),
    ):
        assert means.solve_coefficients()[:, 0] == pytest.approx([0, 1, 0], abs=1e-8)


@pytest.mark.parametrize(
    ("call", "expected_message"),
    [
        (lambda: compute_treated_moment(STRIP, 0.5, (0, 2)), "mesh must be positive"),
        (lambda: compute_treated_moment(STRIP, np.nan, (0, 2)), "mesh must be positive"),
        (lambda: compute_treated_moment(STRIP, 0.1, (2,)), "alpha must be 2 non-negative"),
        (lambda: compute_treated_moment(ThinStrip(2, 2, 0.5), 0.1, (0, 2)), "at least 1"),
        (
            lambda: compute_microcell_means(STRIP, 1e-20, Template.paper(2, 1), (2, 0)),
            "mesh must be",
        ),
        (
            lambda: compute_microcell_means(STRIP, 0.1, Template.paper(1, 1), (2, 0)),
            "must be equal",
        ),
    ],
)
def test_invalid_input_raises_value_error(call, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        call()
