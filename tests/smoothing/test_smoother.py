from unittest import mock

import numpy as np
import pytest

from minimaxlab.numerics.arrays import build_product_grid
from minimaxlab.numerics.partitions import flatten_index
from minimaxlab.smoothing import priors, smoother
from minimaxlab.smoothing.fitting import fit_clipped_smoother
from minimaxlab.smoothing.grid import Bins, Grid


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fit_spline(x, y, weight=1.0):
    bins = Bins.from_samples(Grid.from_points(x), x, y)
    cells = flatten_index(bins.grid.locate_cells(x), bins.grid.shape)
    return smoother.SplineModel(bins).fit(cells, y, np.full(len(y), weight)).spline


def test_spline_is_invariant_to_the_scale_of_the_weights(rng):
    x = rng.random((60, 1))
    y = np.sin(6 * x[:, 0]) + rng.normal(0, 0.3, 60)
    assert fit_spline(x, y, 1e-5)(x) == pytest.approx(fit_spline(x, y)(x), abs=1e-6)


def test_tangent_basis_is_invariant_to_the_feature_height():
    axis = np.linspace(0, 1, 20)
    large_basis, small_basis = (
        priors.build_tangent_basis(h * np.sin(5 * axis), [axis]) for h in (1, 1e-9)
    )
    assert small_basis == pytest.approx(large_basis)


def test_binary_covariate_gives_the_line_through_the_group_means(rng):
    x, y = np.c_[[0.0, 1.0]].repeat(10, axis=0), rng.normal(size=20)
    fit = fit_clipped_smoother(x, y)
    expected = np.polyval(np.polyfit(x[:, 0], y, 1), fit.bins.grid.nodes[:, 0])
    assert fit.spline_values == pytest.approx(expected)


@pytest.mark.parametrize(("site_count", "search_continues"), [(9, False), (10, True)])
def test_second_feature_in_two_dimensions_needs_rank_seven(rng, site_count, search_continues):
    sites = build_product_grid([np.linspace(0, 1, 4), np.linspace(0, 1, 3)])
    x = sites[-site_count:].repeat(8, axis=0)
    y = 3.0 * (x == x[32]).all(axis=1) + rng.normal(0, 0.01, len(x))
    with mock.patch.object(smoother, "average_models", wraps=smoother.average_models) as spy:
        fit_spline(x, y)
    assert (spy.call_count > 1) == search_continues


@pytest.mark.parametrize("dim", [1, 2])
def test_fit_recovers_several_local_features(rng, dim):
    x = rng.random((8000, dim))
    response = np.exp(-(((x[:, 0] - 0.3) * 20 / dim**2) ** 2)) + np.abs(x[:, -1] - 0.7)
    fit = fit_clipped_smoother(x, response + 0.1 * rng.standard_normal(len(x)))
    # Least squares with 40 coefficients per covariate would have this error from noise alone.
    assert np.mean((fit.predict(x) - response) ** 2) < 0.1**2 * 40 * dim / len(x)
    assert fit.noise.variance == pytest.approx(0.01, rel=0.05)


def test_model_average_matches_posteriors_with_a_diffuse_prior_on_fixed_effects(rng):
    size, n, residual_sum = 9, 40, 25.0
    sites = np.linspace(0, 1, size)
    design, fixed_effects = rng.normal(size=(size, size)), np.column_stack([np.ones(size), sites])
    features, log_priors = rng.normal(size=(size, 3)), np.log([0.5, 0.3, 0.2])
    response = design @ (np.sin(5 * sites) + features[:, 0]) + rng.normal(size=size)
    kernels = [np.exp(-np.abs(sites[:, None] - sites) / length) for length in (0.2, 2)]
    diffuse_prior = 1e7 * fixed_effects @ fixed_effects.T

    def compute_posterior(prior):
        covariance = np.eye(size) + design @ (prior + diffuse_prior) @ design.T
        dual = np.linalg.solve(covariance, response)
        loss = residual_sum + response @ dual
        evidence = -(np.linalg.slogdet(covariance)[1] + (n - 2) * np.log(loss)) / 2
        return evidence, (prior + diffuse_prior) @ design.T @ dual, loss

    projection = design - design @ fixed_effects @ np.linalg.pinv(design @ fixed_effects) @ design
    base_models, extended_models = [], []
    for kernel in kernels:
        norm = np.linalg.eigvalsh(projection @ kernel @ projection.T)[-1]
        scaled_kernels = [amplitude * kernel / norm for amplitude in smoother.AMPLITUDES[:12]]
        models = [compute_posterior(prior) for prior in scaled_kernels]
        models = models[: np.argmax([evidence for evidence, *_ in models]) + 3]
        variance = smoother.FEATURE_VARIANCE * (n - 2) / min(loss for *_, loss in models)
        base_models += [model[:2] for model in models]
        for prior in scaled_kernels[: len(models)]:
            for feature, log_prior in zip(features.T, log_priors, strict=True):
                evidence, fit, _ = compute_posterior(prior + variance * np.outer(feature, feature))
                extended_models.append((evidence + log_prior, fit))
    data = smoother.ReducedData(design, response, residual_sum, n)
    average = smoother.average_models(data, fixed_effects, kernels, features, log_priors)
    totals = []
    for models, actual in [
        (base_models, average.base_fit),
        (extended_models, average.extended_fit),
    ]:
        weights = np.exp([evidence for evidence, _ in models])
        expected = weights @ [fit for _, fit in models] / weights.sum()
        assert actual == pytest.approx(expected, abs=1e-4)
        totals.append(weights.sum())
    odds = average.feature_probability / (1 - average.feature_probability)
    assert odds == pytest.approx(smoother.FEATURE_ODDS * totals[1] / totals[0], rel=1e-3)
