"""The balls that need no Gram matrix, and cross-validation, against dense literal formulas."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.linalg import eigh
from scipy.special import chdtri

from minimaxlab.projection.ball import weighted_score
from minimaxlab.projection.bases import Projection
from minimaxlab.projection.gram_free import (
    build_bernstein_ball,
    build_markov_ball,
    build_wald_ball,
    compute_bernstein_radius,
)
from minimaxlab.projection.knots import KnotBasis, build_candidate_bases, build_cell_basis
from minimaxlab.projection.laws import FiniteLaw
from minimaxlab.projection.least_squares import choose_basis, compute_inverse_gram

KNOTS = [0, 0.3, 1]
BASIS = KnotBasis([KNOTS], degree=1)
POINTS = (np.arange(80) + 0.5) / 80
N, ETA, TOLERANCE = 900, 0.07, 1e-7


def evaluate_splines(x):
    return np.transpose([np.interp(x, KNOTS, unit_vector) for unit_vector in np.eye(3)])


@pytest.fixture(scope="module")
def sample():
    rng = np.random.default_rng(0)
    m0, tau = 0.2 * POINTS - 0.3, 0.2 + 0.5 * np.sin(2 * np.pi * POINTS)
    law = FiniteLaw(
        [1 / 80] * 80, propensity=0.2 + 0.6 * POINTS, control_mean=m0, treated_mean=m0 + tau
    )
    indices = rng.choice(320, N, p=law.probabilities.ravel())
    x, z = np.repeat(POINTS, 4)[indices], weighted_score(law).ravel()[indices]
    b, train_x = evaluate_splines(x), rng.random(60)
    metric = np.linalg.inv(evaluate_splines(train_x).T @ evaluate_splines(train_x) / 60)
    return SimpleNamespace(
        x=x,
        z=z,
        b=b,
        metric=metric,
        beta=Projection(law, evaluate_splines(POINTS)).target,
        beta_hat=np.linalg.lstsq(b, z)[0],
        xi=math.sqrt(max(v @ metric @ v for v in evaluate_splines(np.linspace(0, 1, 101)))),
        options={"metric": compute_inverse_gram(BASIS, train_x), "miss_level": ETA},
    )


def test_markov_ball_matches_its_definition(sample):
    ball = build_markov_ball(BASIS, sample.x, sample.z, root_mean_square=3, **sample.options)
    mean_score = sample.b.T @ (sample.z - sample.b @ sample.beta) / N
    expected_distance = math.sqrt(mean_score @ sample.metric @ mean_score)
    assert ball.compute_distance(sample.beta) == pytest.approx(expected_distance, rel=TOLERANCE)
    assert ball.centre(sample.x) == pytest.approx(sample.b @ sample.beta_hat, rel=TOLERANCE)
    assert ball.radius == pytest.approx(sample.xi * 3 / math.sqrt(N * ETA), rel=TOLERANCE)


def test_bernstein_radius_is_the_fixed_point_of_the_tail_bounds(sample):
    t = build_bernstein_ball(
        BASIS, sample.x, sample.z, score_bound=5, remainder_bound=0.03, **sample.options
    ).radius
    b, residuals = sample.b, sample.z - sample.b @ sample.beta_hat
    leverage = np.sum(b @ sample.metric * b, axis=1)
    norm_matrix = b.T @ b @ sample.metric @ b.T @ b / N**2
    gradient = b.T @ (leverage * residuals) / N
    s_squared = (
        np.mean(leverage * residuals**2)
        + 2 * t * math.sqrt(gradient @ np.linalg.solve(norm_matrix, gradient))
        + t**2 * eigh(b.T * leverage @ b / N, norm_matrix)[0][-1]
    )
    max_shift = t * np.linalg.inv(norm_matrix).diagonal().max() ** 0.5
    h = sample.xi * (5 + 0.03 + np.abs(sample.beta_hat).max() + max_shift)
    ell = math.log(3 / ETA) / N
    sigma = h * math.sqrt(ell / 2) + math.sqrt(h**2 * ell / 2 + s_squared)
    r = compute_bernstein_radius(math.sqrt(s_squared), h, n=N, miss_level=ETA)
    tail_bound = 2 * math.exp(-N * r**2 / (2 * sigma**2 + 2 * h * r / 3))
    assert sigma**2 - h * sigma * math.sqrt(2 * ell) == pytest.approx(s_squared, rel=TOLERANCE)
    assert tail_bound == pytest.approx(2 * ETA / 3, rel=TOLERANCE)
    assert t == pytest.approx(r + sample.xi * 0.03, rel=TOLERANCE)


def test_wald_radius_matches_the_satterthwaite_approximation(sample):
    residuals = sample.z - sample.b @ sample.beta_hat
    terms = (sample.b * residuals[:, None]) @ np.linalg.cholesky(sample.metric)
    eigenvalues = np.linalg.eigvalsh(terms.T @ terms) / N**2
    degrees_of_freedom = eigenvalues.sum() ** 2 / np.sum(eigenvalues**2)
    expected = eigenvalues.sum() / degrees_of_freedom * chdtri(degrees_of_freedom, ETA)
    ball = build_wald_ball(BASIS, sample.x, sample.z, **sample.options)
    assert ball.radius**2 == pytest.approx(expected, rel=TOLERANCE)


def test_wald_radius_for_a_proportion_matches_the_binomial_formula():
    for count in range(80):
        ball = build_wald_ball(
            build_cell_basis(1),
            [0, 0],
            [1, 0],
            metric=[[1]],
            miss_level=0.1,
            counts=[count, 1000 - count],
        )
        p_hat = count / 1000
        expected = math.sqrt(chdtri(1, 0.1) * p_hat * (1 - p_hat) / 1000)
        assert ball.radius == pytest.approx(expected, abs=TOLERANCE)


def test_cross_validation_matches_refitting_each_fold(sample):
    b, z, folds = sample.b, sample.z, np.random.default_rng(1).permutation(N) % 5
    fits = np.array([np.linalg.lstsq(b[folds != v], z[folds != v])[0] for v in range(5)])
    unidentified_basis = KnotBasis([[0, 0.301, 0.302, 0.303]], degree=1)
    basis_choice = choose_basis([BASIS, unidentified_basis], sample.x, z, rng=1)
    expected_loss = np.mean((z - np.sum(b * fits[folds], axis=1)) ** 2)
    assert basis_choice.losses[0] == pytest.approx(expected_loss, rel=TOLERANCE)
    assert basis_choice.average.coefficients == pytest.approx(fits.mean(axis=0), rel=TOLERANCE)


def test_candidate_knots_are_sample_quantiles():
    step_basis = build_candidate_bases(np.arange(1, 102), degree=0, largest=4)[-1]
    spline_basis = build_candidate_bases(np.arange(1, 101), largest=4)[-1]
    assert step_basis.knots[0].tolist() == [1, 26, 51, 76]
    assert spline_basis.knots[0].tolist() == [1, 34, 67, 100]
    assert [basis.size for basis in build_candidate_bases(POINTS, largest=8)] == [1, 2, 3, 4, 6, 8]
