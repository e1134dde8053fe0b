"""The numerical parts of the default models, each against a direct computation."""

from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize_scalar
from scipy.special import expit
from sklearn.gaussian_process.kernels import Matern
from sklearn.linear_model import LogisticRegression

from minimaxlab.nuisance.basis import Basis
from minimaxlab.nuisance.clipping import compute_propensity_limits
from minimaxlab.nuisance.kernel import KernelFeatures, compute_kernel, compute_tuning_loss
from minimaxlab.nuisance.ridge import RidgeFit, fit_ridge
from minimaxlab.nuisance.stepwise import select_stepwise


def test_kernel_equals_scikit_learn_matern():
    left, right = np.random.default_rng(0).normal(size=(2, 20, 3))
    expected = Matern(length_scale=5**0.5, nu=2.5)(left, right)
    np.testing.assert_allclose(compute_kernel(left, right)[0], expected, atol=1e-12)


def test_tuning_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    arguments = rng.normal(size=(30, 4)), rng.normal(size=30), np.array([0, 1, 1, 2])
    parameters = rng.normal(size=4)
    expected = approx_fprime(parameters, lambda p: compute_tuning_loss(p, *arguments)[0], 1e-7)
    np.testing.assert_allclose(compute_tuning_loss(parameters, *arguments)[1], expected, atol=1e-4)


def test_tuning_discards_irrelevant_column():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 2))
    basis = Basis(x, np.zeros(2, dtype=int))
    z, y = basis.standardize(x), np.sin(2 * x[:, 0]) + rng.normal(0, 0.1, 200)
    inverse_scales, _ = KernelFeatures(basis, z, [0, 1]).tune(z, y, np.full(2, 0.5), 0.1)
    assert inverse_scales[1] < inverse_scales[0] / 10


def test_kernel_prediction_equals_features_times_coefficients():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=100), rng.integers(3, size=100)])
    basis = Basis(x, np.array([0, 3]))
    z = basis.standardize(x)
    kernel = KernelFeatures(basis, z, [0, 1])
    features = kernel.fit_transform(z, np.ones(2), 0.1)
    coefficients = rng.normal(size=features.shape[1])
    np.testing.assert_allclose(kernel.predict(z, coefficients), features @ coefficients, atol=1e-9)
    np.testing.assert_allclose(np.sum(features**2, axis=1), 1, atol=0.002)


@pytest.mark.parametrize("seed", range(5))
def test_stepwise_result_is_optimal_among_its_neighbours(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(80, 8)) + 2 * rng.normal(size=(80, 1))
    y, costs = x[:, :4] @ [1, -0.6, 0.4, 0.2] + rng.normal(size=80), rng.uniform(3, 9, 8)
    stacked_columns = np.column_stack([x, y])
    selected_terms = select_stepwise(
        stacked_columns.T @ stacked_columns, costs, rng.random(8) < 0.5, 80, is_logistic=True
    )

    def compute_objective(mask):
        residuals = y - x[:, mask] @ np.linalg.lstsq(x[:, mask], y)[0]
        return residuals @ residuals + costs[mask].sum()

    swaps = [[i, j] for i, j in combinations(range(8), 2) if selected_terms[i] != selected_terms[j]]
    for indices in [[i] for i in range(8)] + swaps:
        neighbour = selected_terms ^ np.isin(np.arange(8), indices)
        assert compute_objective(neighbour) > compute_objective(selected_terms) - 1e-3


def test_ridge_penalty_maximizes_marginal_likelihood():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 30))
    y = x @ rng.normal(0, 0.2, 30) + rng.normal(size=200)

    def compute_loss(log_penalty):
        covariance = np.eye(200) + x @ x.T / np.exp(log_penalty)
        return 200 * np.log(y @ np.linalg.solve(covariance, y)) + np.linalg.slogdet(covariance)[1]

    start = RidgeFit(np.empty(0), np.array([1.0, 1.0, 1000.0]), np.zeros(200))
    fit = fit_ridge(x, y, np.full(30, 2), start, is_logistic=False)
    expected = np.exp(minimize_scalar(compute_loss, bounds=(0, 8)).x)
    assert fit.penalties[2] == pytest.approx(expected, rel=0.05)


def test_logistic_ridge_matches_scikit_learn_for_rare_class():
    rng = np.random.default_rng(0)
    x = np.column_stack([np.arange(3000) < 40, rng.normal(size=3000)])
    y = 1.0 * (rng.random(3000) < expit(x @ [6, 0.5] - 6))
    start = RidgeFit(np.empty(0), np.array([1e-9, 0.5]), np.full(3000, np.log(y.mean())))
    features = np.column_stack([np.ones(3000), x])
    fit = fit_ridge(features, y, np.array([0, 1, 1]), start, is_logistic=True)
    expected = LogisticRegression(alpha=0.5, tol=1e-10).fit(x, y)
    np.testing.assert_allclose(
        fit.coefficients, [*expected.intercept_, *expected.coef_[0]], atol=0.05
    )


def test_propensity_limits_find_plateau_and_keep_true_tail():
    rng = np.random.default_rng(0)
    estimates = expit(rng.normal(0, 3, 20_000))
    treated = rng.random(20_000) < np.maximum(estimates, 0.1)
    low, high = compute_propensity_limits(estimates, treated)
    assert low == pytest.approx(0.1, abs=0.02)
    assert high > 0.99
