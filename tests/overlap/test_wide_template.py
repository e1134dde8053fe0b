import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from flint import fmpq, fmpq_mat
from hypothesis import given, settings
from hypothesis import strategies as st

from minimaxlab.overlap import Template
from minimaxlab.overlap.equal_cell import widening
from minimaxlab.overlap.equal_cell.certificates import compute_control_points, is_positive_definite
from minimaxlab.overlap.equal_cell.enclosures import evaluate_rational_monomials
from minimaxlab.overlap.equal_cell.widening import find_widest_certificate
from minimaxlab.overlap.lemmas.conditioning import compute_gram, search_worst_design

WIDTHS = {
    (1, 1): 0.0978,
    (1, 2): 0.0712,
    (1, 3): 0.0435,
    (1, 4): 0.036,
    (2, 1): 0.0863,
    (2, 2): 0.0479,
    (2, 3): 0.0258,
    (3, 1): 0.0703,
    (3, 2): 0.0381,
    (4, 1): 0.0637,
}


def search_min_eigenvalue_ratio(template):
    design = search_worst_design(template, np.random.default_rng(1), start_count=20)
    return np.linalg.eigvalsh(compute_gram(design, template.degree))[0] / template.lambda0


@pytest.mark.parametrize("shape", WIDTHS)
def test_certified_widths_match_stored_values(shape):
    assert Template.wide(*shape).eta == WIDTHS[shape]


@pytest.mark.parametrize(
    ("shape", "min_width_ratio", "min_optimality"),
    [((1, 1), 15, 0.99), ((1, 2), 700, 0.99), ((2, 1), 20, 0.96), ((2, 2), 1200, 0.89)],
)
def test_widths_exceed_paper_widths_and_are_nearly_optimal(shape, min_width_ratio, min_optimality):
    eta = Template.wide(*shape).eta
    assert eta >= min_width_ratio * Template.paper(*shape).eta
    assert search_min_eigenvalue_ratio(Template(*shape, eta / min_optimality)) < 0.5


@pytest.mark.parametrize("shape", WIDTHS)
def test_search_finds_no_design_below_lower_bound(shape):
    assert search_min_eigenvalue_ratio(Template(*shape, WIDTHS[shape])) >= 0.5


@given(st.floats(0.01, 0.9))
@settings(derandomize=True, max_examples=15, deadline=None)
def test_width_in_1d_matches_closed_form(floor):
    # Points at ½ ± s give det(G − λI) = 0 when s² = λ(5/4 − λ)/(1 − λ).
    min_eigenvalue = floor * (23 - math.sqrt(493)) / 36
    optimal_width = 1 / 3 - 2 * math.sqrt(
        min_eigenvalue * (1.25 - min_eigenvalue) / (1 - min_eigenvalue)
    )
    assert optimal_width - 1.02e-4 < Template.wide(1, 1, floor=floor).eta <= optimal_width


@pytest.mark.parametrize("shape", [(1, 3), (2, 1), (2, 2), (3, 1)])
def test_lower_floors_give_wider_valid_templates(shape):
    floors = [0.9, 0.3, 0.1, 0.01]
    templates = [Template.wide(*shape, floor=floor) for floor in floors]
    assert (np.diff([template.eta for template in templates]) > 0).all()
    assert all(
        search_min_eigenvalue_ratio(t) >= floor for t, floor in zip(templates, floors, strict=True)
    )


def test_altered_certificate_fails_verification():
    certificate = find_widest_certificate(2, 2)
    assert certificate.count_failures() == 0
    assert replace(certificate, eta=certificate.eta / 2).count_failures() == 0
    assert replace(certificate, eta=certificate.eta + 1e-4).count_failures() > 0
    assert replace(certificate, floor=0.501).count_failures() == 1
    assert (
        replace(certificate, minorants=certificate.minorants + 1e-3 * np.eye(6)).count_failures()
        > 0
    )
    assert replace(certificate, tangents=certificate.tangents[::-1]).count_failures() > 0
    with pytest.raises(ValueError, match="shorter"):
        replace(certificate, tangents=certificate.tangents[1:]).count_failures()


def test_wide_raises_if_solution_fails_verification(monkeypatch):
    maximise_width = widening._maximise_width
    monkeypatch.setattr(widening, "_maximise_width", lambda program: 1.01 * maximise_width(program))
    with pytest.raises(ArithmeticError, match="failed its exact check"):
        Template.wide(1, 2, floor=0.4321)


def test_line_search_returns_zero_if_no_step_is_feasible():
    assert widening._find_feasible_step([(-np.eye(2), np.eye(2))] * len(widening.STEP_LENGTHS)) == 0


@given(st.integers(1, 3), st.integers(0, 7), st.integers(0, 7))
@settings(derandomize=True, max_examples=20, deadline=None)
def test_bernstein_average_of_control_points_equals_monomials(degree, x_numerator, y_numerator):
    centre, side, fractions = (
        [fmpq(1, 4), fmpq(3, 5)],
        fmpq(1, 9),
        [fmpq(x_numerator, 7), fmpq(y_numerator, 7)],
    )
    x_weights, y_weights = (
        [math.comb(degree, k) * t**k * (1 - t) ** (degree - k) for k in range(degree + 1)]
        for t in fractions
    )
    weights = fmpq_mat([[a * b for a in x_weights for b in y_weights]])
    point = [z + side * (t - fmpq(1, 2)) for z, t in zip(centre, fractions, strict=True)]
    mixture = weights * fmpq_mat(compute_control_points(centre, side, degree))
    assert mixture.entries() == evaluate_rational_monomials(point, degree)


def test_is_positive_definite_matches_eigenvalues_and_is_exact():
    factors = np.random.default_rng(2).integers(-3, 4, size=(100, 4, 5))
    for matrix in 2 * factors @ factors.mT - 3 * np.eye(4, dtype=int):
        expected = np.linalg.eigvalsh(matrix)[0] > 0
        assert is_positive_definite(fmpq_mat(matrix.tolist())) == expected
    for perturbation in (-1, 0, 1):
        assert is_positive_definite(fmpq_mat([[1, 1], [1, 1 + fmpq(perturbation, 10**40)]])) == (
            perturbation > 0
        )
    assert not is_positive_definite(fmpq_mat([[1, 9], [0, 1]]))


@pytest.mark.parametrize(
    ("dim", "degree", "floor", "expected_message"),
    [
        (3, 3, 0.5, "the highest degree is 4 at dim 1, 3 at dim 2, 2 at dim 3, 1 at dim 4"),
        (1, 5, 0.5, "no wide template"),
        (5, 1, 0.5, "no wide template"),
        (1.0, 1, 0.5, "dim must be an integer"),
        (1, 0, 0.5, "degree must be an integer"),
        *[(1, 1, floor, "floor must be") for floor in (0, 1, math.nan, "half", None, [0.5])],
    ],
)
def test_wide_rejects_invalid_arguments_before_search(
    dim, degree, floor, expected_message, monkeypatch
):
    monkeypatch.delattr(widening, "_search_and_verify")
    with pytest.raises(ValueError, match=expected_message):
        Template.wide(dim, degree, floor=floor)


def test_importing_overlap_does_not_import_flint():
    script = "import sys, minimaxlab.overlap; sys.exit('flint' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
