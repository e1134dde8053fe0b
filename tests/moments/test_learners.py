"""First stages and the covering radius, against brute force and scikit-learn."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree
from sklearn.neighbors import KNeighborsRegressor

from minimaxlab.moments.covering import compute_covering_radius
from minimaxlab.moments.learners import (
    Interpolation,
    LocalPolynomial,
    NearestNeighbour,
    find_nearest_indices,
)
from minimaxlab.numerics.arrays import build_product_grid

deterministic_settings = settings(derandomize=True, deadline=None, max_examples=20)


@deterministic_settings
@given(st.integers(1, 99), st.integers(1, 3), st.integers(1, 12))
def test_nearest_indices_match_full_sort(seed, dim, extra_count):
    rng = np.random.default_rng(seed)
    x, centres = rng.random((4 + extra_count, dim)), rng.random((9, dim))
    expected = np.linalg.norm(x - centres[:, None], axis=-1).argsort()[:, :5]
    assert (np.sort(find_nearest_indices(x, centres, 5)) == np.sort(expected)).all()


@pytest.mark.parametrize(("dim", "degree"), [(1, 0), (1, 3), (2, 1), (2, 2), (3, 1)])
def test_local_polynomial_reproduces_polynomials_of_its_degree(dim, degree):
    x, x_test = np.random.default_rng(1).random((2, 200, dim))
    x_test[:2] = [[0], [1]]
    fit = LocalPolynomial(degree).fit(x, (1 + x.sum(axis=1)) ** degree)
    assert fit.predict(x_test) == pytest.approx((1 + x_test.sum(axis=1)) ** degree, rel=1e-7)


@pytest.mark.parametrize(
    ("sample_size", "dim", "decimals"), [(200, 1, 2), (500, 1, 1), (400, 2, 1)]
)
def test_local_polynomial_reproduces_linear_function_on_rounded_covariates(
    sample_size, dim, decimals
):
    for seed in range(200 if dim == 1 else 20):
        x, x_test = np.random.default_rng(seed).random((2, sample_size, dim))
        x = x.round(decimals)
        fit = LocalPolynomial(2).fit(x, 1 + x.sum(axis=1))
        assert abs(fit.predict(x_test) - 1 - x_test.sum(axis=1)).max() < 1e-7


def test_local_polynomial_reproduces_linear_function_with_discrete_column():
    x, x_test = np.random.default_rng(1).random((2, 2000, 2))
    x[:, 0] = x[:, 0].round(1) + 1e-15 * x_test[:, 0] * (x[:, 0] < 0.9)  # ties, up to rounding
    fit = LocalPolynomial(2).fit(x, x @ [2, 3])
    assert abs(fit.predict(x_test) - x_test @ [2, 3]).max() < 1e-7


def test_local_polynomial_matches_polyfit_on_nearest_points():
    x, y = np.random.default_rng(1).random((2, 40))
    neighbour_indices = abs(x - 0.35).argsort()[:11]  # 0.35 is the centre of one of 40/4 cubes
    expected = np.polyval(np.polyfit(x[neighbour_indices], y[neighbour_indices], 2), [0.301, 0.399])
    assert LocalPolynomial(2).fit(x, y).predict([0.301, 0.399]) == pytest.approx(expected)


@pytest.mark.parametrize("learner", [NearestNeighbour(), Interpolation(), LocalPolynomial(1)])
def test_duplicate_points_are_averaged_in_any_order(learner):
    for y in ([1, 3, 7], [3, 1, 7]):
        assert learner.fit([0.2, 0.2, 0.8], y).predict([0.2, 0.8]) == pytest.approx([2, 7])


def test_nearest_neighbour_matches_sklearn():
    x, y, x_test = np.random.default_rng(1).random((3, 50, 1))
    expected = KNeighborsRegressor(1).fit(x, y[:, 0]).predict(x_test)
    assert (NearestNeighbour().fit(x, y[:, 0]).predict(x_test) == expected).all()


def test_interpolation_matches_manual_calculation():
    fit = Interpolation().fit(np.array([[0.75], [0.25]]), np.array([3.0, 1.0]))
    assert fit.predict(np.array([[0], [0.5], [1]])).tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        ([0.1, 0.9], 0.4),
        ([0.7, 0.9], 0.7),
        ([0.25], 0.75),
        ([[0.5, 0.5]], math.sqrt(0.5)),
        ([[0, 0]], math.sqrt(2)),
        ([[0, 0], [0, 1], [1, 0], [1, 1]], math.sqrt(0.5)),
        ([[0, 0.5], [1, 0.5]], math.sqrt(0.5)),
    ],
)
def test_covering_radius_matches_manual_calculation(x, expected):
    assert compute_covering_radius(x) == pytest.approx(expected)


@deterministic_settings
@given(st.integers(1, 99), st.integers(1, 150))
def test_covering_radius_matches_grid_search_within_spacing(seed, n):
    x = np.random.default_rng(seed).random((n, 2)) ** 2
    grid_radius = KDTree(x).query(build_product_grid([np.linspace(0, 1, 101)] * 2))[0].max()
    assert grid_radius - 1e-9 <= compute_covering_radius(x) <= grid_radius + 0.00708


@pytest.mark.parametrize(
    ("call", "expected_message"),
    [
        (lambda: LocalPolynomial(-1), "degree"),
        (lambda: LocalPolynomial(1).fit(np.zeros((5, 1)), np.zeros(5)), "2 distinct points"),
        (lambda: LocalPolynomial(True), "degree"),
        (
            lambda: LocalPolynomial(1).fit(np.linspace([0, 0], [1, 1]), np.zeros(50)),
            "to a line",
        ),
        (lambda: Interpolation().fit([0.1, 0.2], [1, np.nan]), "y must be finite"),
        (lambda: Interpolation().fit(np.zeros((5, 2)), np.zeros(5)), r"shape \(n, 1\)"),
        (lambda: compute_covering_radius(np.zeros((5, 3))), "one or two columns"),
        (lambda: compute_covering_radius([2.0]), "unit cube"),
    ],
)
def test_invalid_input_raises_value_error(call, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        call()
