"""Treated masses on every branch of their quadrature, against closed forms and SciPy."""

import itertools

import numpy as np
import pytest
from scipy.integrate import quad

from minimaxlab.overlap import masses, propensities
from minimaxlab.overlap.equal_cell.template import Template
from minimaxlab.overlap.lemmas.ordered_masses import ShuffledLaw, TiledLaw, TiltedLaw
from minimaxlab.overlap.propensities import Constant, Propensity, Radial, ThinStrip


def compute_mass(law, low, high, **options):
    return law.treated_mass(np.array([low], float), np.array([high], float), **options)[0]


def compute_radial_antiderivative(x, centre, power):
    """∫ e from the centre to x, for d = 1. F is 2r as far as the nearer end, and then r + that."""
    r, boundary_distance = np.abs(x - centre), min(centre, 1 - centre)
    inner_term = (2 * np.minimum(r, boundary_distance)) ** (power + 1) / 2
    outer_term = (np.maximum(r, boundary_distance) + boundary_distance) ** (power + 1) - (
        2 * boundary_distance
    ) ** (power + 1)
    return np.sign(x - centre) * (inner_term + outer_term) / (power + 1)


@pytest.mark.parametrize("centre", [0.23, 0.81])
@pytest.mark.parametrize("cell_count", [1, 7, 1499])
def test_radial_masses_match_closed_form_in_1d(centre, cell_count):
    edges = np.linspace(0, 1, cell_count + 1)
    actual = Radial([centre], 3.7).treated_mass(edges[:-1, None], edges[1:, None])
    assert actual == pytest.approx(
        np.diff(compute_radial_antiderivative(edges, centre, 1 / 2.7)), rel=1e-9, abs=0
    )


@pytest.mark.parametrize(
    "low",
    [(0.308, 0.798), (0.56, 0.547), (0.165, 0.942), (0.508, 0.7), (0.618, 0.8), (0.9, 0.7)],
    ids=["zero", "ridge", "other ridge", "kink of one axis", "kink of the other", "smooth"],
)
def test_radial_masses_match_layer_cake_integral_in_2d(low):
    law, low = Radial([0.31, 0.8], 2.6), np.array(low)
    high = low + np.array([0.004, 0.005])

    def compute_superlevel_area(level):  # the area of the box on which e exceeds the level
        t = np.interp(level, law.evaluate_at_radius(radii), radii)
        side_lengths = np.minimum(high, law.centre + t[:, None]) - np.maximum(
            low, law.centre - t[:, None]
        )
        return (high - low).prod() - side_lengths.clip(0).prod(axis=1)

    distances = np.maximum(low - law.centre, law.centre - high).clip(0)
    radii = np.linspace(distances.max(), distances.max() + 0.01, 20_001)
    levels = np.append(0, law.evaluate_at_radius(radii))
    assert compute_mass(law, low, high) == pytest.approx(
        np.trapezoid(compute_superlevel_area(levels), levels), rel=1e-7
    )


class PowerPropensity(Propensity):
    def __call__(self, x):
        return x[..., 0] ** 0.1


def compute_strip_mass(low, high):
    """Under exponent 1.3, in a box at the centre that holds the whole width of the strip."""
    return (
        compute_mass(Radial([0.5, 0.5], 2), low, high, refinement=4) + (high[0] - 0.5) ** 2.3 / 4.6
    )


@pytest.mark.parametrize(
    ("law", "low", "high", "expected", "tolerance"),
    [
        (PowerPropensity(1, 11), [0], [1], 1 / 1.1, 1e-9),
        (Radial([0], 11), [0], [1], 1 / 1.1, 1e-9),
        (Radial([0], 11), [0.96], [1], (1 - 0.96**1.1) / 1.1, 1e-12),
        (TiledLaw(Radial([0], 11), 2), [0], [0.4], 0.8**1.1 / 2.2, 1e-9),
        (TiltedLaw(Radial([0], 11), 0.4), [0], [1], 0.4 / 1.1 + 1.2 / 2.1, 1e-9),
        (
            ThinStrip(2, 2, 1.3),
            [0.5, 0.3],
            [0.7, 0.7],
            compute_strip_mass([0.5, 0.3], [0.7, 0.7]),
            1e-4,
        ),
    ],
)
def test_refinement_reduces_quadrature_error(law, low, high, expected, tolerance):
    coarse_error, fine_error = (
        abs(compute_mass(law, low, high, refinement=k) / expected - 1) for k in (1, 2)
    )
    assert coarse_error < tolerance
    assert fine_error < coarse_error / 4 + 5e-15


@pytest.mark.parametrize(
    "law",
    [
        TiltedLaw(Radial([0.37], 2.4), 0.3),
        TiledLaw(Radial([0.37], 2.4), 3),
        ShuffledLaw(Radial([0.37], 2.4), 3, np.random.default_rng(0)),
    ],
)
@pytest.mark.parametrize(("low", "high", "tolerance"), [(0.36, 0.6, 2e-4), (0.31, 0.335, 0.05)])
def test_rearranged_and_tilted_masses_match_scipy(law, low, high, tolerance):
    def evaluate_integrand(x):
        return float(law(np.array([x])) * law.evaluate_density(np.array([x])))

    expected = quad(evaluate_integrand, low, high, points=[1 / 3, 0.37, 1.37 / 3], epsrel=1e-6)[0]
    assert compute_mass(law, [low], [high]) == pytest.approx(expected, rel=tolerance)


def test_intersects_strip_matches_pointwise_membership():
    law, rng = ThinStrip(2, 2.3, 1.4), np.random.default_rng(0)
    low = 0.9 * rng.random((300, 2))
    unit_points = np.array(list(itertools.product([0, 1], np.linspace(0, 1, 401))))
    x = low[:, None] + 0.1 * unit_points
    is_in_strip = np.abs(x[..., 1] - 0.5) <= np.abs(x[..., 0] - 0.5) ** 1.4
    assert np.array_equal(law.intersects_strip(low, low + 0.1), is_in_strip.any(axis=1))
    max_propensity = law.radial(x).max(axis=1) + is_in_strip.any(axis=1) / 4
    assert law.ceiling(low, low + 0.1) == pytest.approx(max_propensity)


@pytest.mark.parametrize("low", [(0.7, 0.55), (0.2, 0.3), (0.93, 0.4), (0.1, 0.0)])
def test_strip_masses_match_fine_grid(low):
    law, side_lengths = ThinStrip(2, 2.3, 1.4), np.array([0.06, 0.11])
    axis = (np.arange(400) + 0.5) / 400
    x = low + side_lengths * np.stack(np.meshgrid(axis, axis), axis=-1)
    assert compute_mass(law, low, low + side_lengths) == pytest.approx(
        law(x).mean() * side_lengths.prod(), rel=1e-3
    )


def test_box_integrals_do_not_depend_on_batch_size(monkeypatch):
    monkeypatch.setattr(propensities, "POINT_BATCH_SIZE", 1)
    low = np.random.default_rng(0).random((5, 1)) / 2
    expected = ((low + 0.3) ** 1.1 - low**1.1)[:, 0] / 1.1
    assert PowerPropensity(1, 11).treated_mass(low, low + 0.3) == pytest.approx(expected)


def test_strict_overlap_meets_the_tail_bound_with_equality_at_its_level():
    law = Constant(2, 2.7, 0.3)
    assert law.tail_constant * 0.3**1.7 == pytest.approx(1)
    assert compute_mass(law, [0.1, 0.2], [0.4, 0.9]) == pytest.approx(0.3 * 0.3 * 0.7)


def test_ordered_mass_error_estimate_matches_actual_error():
    low, high = 1 / 3 - 0.1, 1 / 3 + 0.1

    class ShiftedPropensity(Propensity):
        def __call__(self, x):
            return np.abs(x[..., 0] - low) ** 0.1

    actual, error = masses.compute_ordered_masses(ShiftedPropensity(1, 11), Template(1, 1, 0.2), 0)
    expected = 0.2**1.1 / 1.1
    coarse_error = abs(compute_mass(ShiftedPropensity(1, 11), [low], [high]) - expected)
    assert abs(actual[0] - expected) < coarse_error / 20
    assert error[0] == pytest.approx(coarse_error, rel=0.05, abs=0)


@pytest.mark.parametrize("centre", [[0.3], [0.3, 0.85]])
def test_radial_tail_attains_bound(centre):
    assert np.abs(masses.compute_tail_gaps(Radial(centre, 2.6))).max() < 2e-4


def test_radial_propensity_is_power_of_ball_volume():
    law = Radial([0.2, 0.9], 2.6)
    volume = 0.5 * 0.4  # within 0.3 of the centre, and inside the square
    assert law.tail_constant * law([0.5, 0.8]) ** 1.6 == pytest.approx(volume)


def test_wedge_mass_accounts_for_clipping_at_one():
    # (2R)² is uniform, and half of each shell gains min{1/4, 1 − (2R)²}, whose mean is 7/32.
    actual = compute_mass(ThinStrip(2, 2, 1), [0.5, 0], [1, 0.5], refinement=8)
    assert 4 * actual == pytest.approx(1 / 2 + 7 / 64, rel=1e-3)


def test_constant_defaults_to_level_one_half_and_gamma_two():
    law = Constant(1)
    assert (compute_mass(law, [0], [1]), law.tail_constant) == (0.5, 2)
