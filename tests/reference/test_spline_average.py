"""The Bayesian spline average, against its formulas and dense Gaussian posteriors."""

import itertools

import numpy as np
from scipy import stats
from scipy.interpolate import BSpline
from scipy.linalg import orth
from scipy.special import expit
from sklearn.gaussian_process.kernels import RBF, Matern

from minimaxlab.numerics.arrays import build_product_grid
from minimaxlab.smoothing.fitting import fit_clipped_smoother
from minimaxlab.smoothing.grid import Bins, Grid
from minimaxlab.smoothing.noise import Noise, estimate_variance
from minimaxlab.smoothing.priors import build_features, build_kernels
from minimaxlab.smoothing.smoother import ReducedData, average_models, select_knots


def assert_close(actual, expected):
    """Equal shapes, and differences within 1e-6 of the largest expected value."""
    assert np.shape(actual) == np.shape(expected)
    assert np.abs(np.subtract(actual, expected)).max() <= 1e-6 * np.abs(expected).max()


def replace_by_cell_means(cells, values):
    return np.bincount(cells, values)[cells] / np.bincount(cells)[cells]


def test_knots_match_their_formula():
    edges = np.linspace(0, 1, 251)
    for n, dim in itertools.product([300, 2e3, 3e4, 1e6], [1, 2]):
        x = np.c_[(np.arange(250) + 0.5) / 250].repeat(dim, axis=1)
        grid = Grid((edges, edges[::5])[:dim])
        bins = Bins.from_samples(grid, x, x[:, 0], np.full(250, n / 250))
        count = np.clip(*[(12 * n ** (1 / 5), 48, 112), (3 * n ** (1 / 6), 10, 18)][dim - 1])
        assert_close(select_knots(bins)[0][3:-3], grid.merge_cells(int(count)).edges[0])
    values = np.array([0, 0.005, 0.4, 0.995, 1])
    midpoints = np.interp(np.arange(9) / 2, range(5), values)
    for tie_count, expected in [(6, edges[::25]), (7, midpoints)]:
        x = np.c_[values.repeat([tie_count, 1, 1, 1, 1])]
        assert_close(select_knots(Bins.from_samples(Grid((edges,)), x, x[:, 0]))[0][3:-3], expected)


def test_priors_match_their_formulas():
    def evaluate_by_axis(kernel, table):
        return np.array([kernel(column[:, None]) for column in table.T])

    rng = np.random.default_rng(0)
    for grid_shape in [(9,), (6, 7)]:
        axes = [np.sort(rng.random(size)) for size in grid_shape]
        sites = build_product_grid(axes)
        ranks = build_product_grid([np.linspace(0, 1, size) for size in grid_shape])
        kernels = [RBF(ls)(sites) for ls in itertools.product((1.5, 0.4), repeat=len(axes))]
        value_kernel, rank_kernel = (Matern(3**0.5 * length, nu=1.5) for length in (0.5, 0.2))
        kernels.append(evaluate_by_axis(value_kernel, sites).prod(axis=0))
        kernels.append(evaluate_by_axis(rank_kernel, ranks).prod(axis=0))
        projections = list(zip(sites.T, axes, strict=True))
        if len(axes) == 2:
            kernels += [evaluate_by_axis(k, sites).sum(axis=0) for k in (RBF(0.25), value_kernel)]
            diagonals = [[1, 1], [1, -1]] @ sites.T
            projections += [(s, np.linspace(min(s), max(s), 6)) for s in diagonals]
        assert_close(list(build_kernels(axes)), kernels)
        families = []
        for width in (0.6, 1.2, 2, 3.2, 5, 8)[: 6 // len(axes)]:
            bumps = []
            for coordinates, axis in projections:
                indices = np.add.outer([-3, 0, 3], np.r_[: len(axis) - 1 : max(0.4 * width, 0.5)])
                left, centre, right = np.interp(indices, range(len(axis)), axis)
                scale = width * (right - left) / 6
                t = np.subtract.outer(coordinates, centre) / scale
                bumps.append(np.exp(-t * t))
                hinge = np.logaddexp(t, -t) * scale / 2 / axis.std()
                families += [bumps[-1], expit(2 * t) - 0.5, hinge]
            if len(axes) == 2:
                families.append(np.einsum("pi,pj->pij", *bumps[:2]).reshape(len(sites), -1))
        features, log_priors = build_features(axes)
        assert_close(features, np.hstack(families))
        family_sizes = [family.shape[1] for family in families for _ in family.T]
        assert_close(np.exp(-log_priors) / len(families), family_sizes)


def test_model_average_matches_dense_posteriors():
    rng, sites, n = np.random.default_rng(0), np.linspace(0, 1, 9), 40
    design, fixed_effects = rng.normal(size=(9, 9)), np.c_[np.ones(9), sites]
    features, log_priors = rng.normal(size=(9, 3)) / 2, np.log([0.5, 0.3, 0.2])
    response = design @ (np.sin(5 * sites) + features[:, 0]) + rng.normal(size=9)
    kernels = [Matern(length, nu=0.5)(sites[:, None]) for length in (0.2, 2)]
    contrasts = np.linalg.svd(design @ fixed_effects)[0][:, 2:].T
    projection, z = contrasts @ design, contrasts @ response

    def compute_posterior(prior, residual_sum):
        covariance = np.eye(7) + projection @ prior @ projection.T
        dual_coefficients = np.linalg.solve(covariance, z)
        loss, fit = residual_sum + z @ dual_coefficients, prior @ projection.T @ dual_coefficients
        fit += fixed_effects @ np.linalg.lstsq(design @ fixed_effects, response - design @ fit)[0]
        marginal_likelihood = np.linalg.det(covariance) ** -0.5 * loss ** (1 - n / 2)
        return (
            marginal_likelihood,
            fit,
            loss,
            projection.T @ dual_coefficients,
            9 - np.trace(np.linalg.inv(covariance)),
        )

    for residual_sum in (25.0, 1e-12):  # the second selects the largest amplitude
        base_models, extended_models = [], []
        for kernel in kernels:
            norm = np.linalg.norm(projection @ kernel @ projection.T, 2)
            priors = [5.0**k * kernel / norm for k in range(-1, 19)]
            models = [compute_posterior(prior, residual_sum) for prior in priors]
            best_index = np.argmax([model[0] for model in models])
            models = models[: best_index + 3]
            base_models += [
                (marginal_likelihood, *fit, models[best_index][4])
                for marginal_likelihood, fit, *_ in models
            ]
            variance = 0.6 * (n - 2) / min(model[2] for model in models)
            for prior, k in itertools.product(priors[: best_index + 3], range(3)):
                feature_prior = variance * np.outer(features[:, k], features[:, k])
                marginal_likelihood, fit, _, dual_coefficients, _ = compute_posterior(
                    prior + feature_prior, residual_sum
                )
                weight = marginal_likelihood * np.exp(log_priors[k])
                extended_models.append(
                    (weight, *fit, *feature_prior @ dual_coefficients, *np.eye(3)[k])
                )
        tables = np.array(base_models), np.array(extended_models)
        base_average, extended_average = (
            np.average(t[:, 1:], axis=0, weights=t[:, 0]) for t in tables
        )
        probability = 1 / (1 + tables[0][:, 0].sum() / (0.2 * tables[1][:, 0].sum()))
        data = ReducedData(design, response, residual_sum, n)
        actual = average_models(data, fixed_effects, kernels, features, log_priors)
        assert_close(actual.base_fit, base_average[:9])
        assert_close(actual.extended_fit, extended_average[:9])
        assert_close(actual.feature_probability, probability)
        assert_close(actual.mean_feature, extended_average[9:18])
        assert_close(actual.mode_probability, extended_average[18:].max())
        assert_close(actual.parameter_count, base_average[9] + 2 * probability)


def fit_spline_densely(knots, x, y, root_weights):
    sites = np.convolve(knots[1:-1], np.ones(3) / 3, "valid")
    cardinal_matrix = np.linalg.inv(BSpline(knots, np.eye(len(sites)), 3)(sites))
    priors = list(build_kernels([sites])), *build_features([sites])
    design, y = root_weights[:, None] * BSpline(knots, cardinal_matrix, 3)(x), root_weights * y
    q = orth(design, rcond=1e-9)
    data = ReducedData(q.T @ design, q.T @ y, np.sum((y - q @ (q.T @ y)) ** 2), len(y))
    fixed_effects, fits, survival_probabilities = np.vander(sites, 2), [], [1.0]
    for _ in range(8):
        average = average_models(data, fixed_effects, *priors)
        fits.append(average.base_fit)
        survival_probabilities.append(survival_probabilities[-1] * average.feature_probability)
        if survival_probabilities[-1] < 0.5 or q.shape[1] - fixed_effects.shape[1] < 5:
            break
        slope = np.gradient(average.mean_feature, sites)
        tangents = [slope, slope * sites] if average.mode_probability > 0.5 else []
        fixed_effects = np.column_stack([fixed_effects, average.mean_feature, *tangents])
    values = -np.diff([*survival_probabilities, 0]) @ [*fits, average.extended_fit]
    spline, background = (BSpline(knots, cardinal_matrix @ v, 3) for v in (values, fits[0]))
    return spline, background, average.parameter_count


def inflate_residuals(residuals, parameter_count):
    return residuals * np.sqrt(len(residuals) / max(len(residuals) - parameter_count, 1))


def estimate_winsorized_sd(bins, cells, residuals, thresholds):
    sd = np.sqrt(np.mean(residuals**2))
    for _ in range(2):
        winsorized_residuals = np.minimum(np.abs(residuals), 5 / 3 * thresholds * sd)
        sd, held_out_sd = np.sqrt(estimate_variance(bins, cells, winsorized_residuals**2))[:, cells]
    return held_out_sd


def fit_excess_densely(x, excess, sd, points):
    if not excess.any():
        return 0
    k = np.arange(1, 11)
    basis, test_basis = (np.c_[3 * t, np.cos(np.pi * np.outer(t, k)) / k**2] for t in (x, points))
    mean, basis_mean = (np.average(a, axis=0, weights=sd**-2) for a in (excess, basis))
    u, singular_values, vt = np.linalg.svd((basis - basis_mean) / sd[:, None], full_matrices=False)
    rank = np.sum(singular_values > 1e-5 * singular_values[0])
    terms = u[:, :rank] / singular_values[:rank] * ((excess - mean) / sd)[:, None]
    coefficients, variances = terms.sum(axis=0), np.sum(terms**2, axis=0)
    priors = variances[0] * 5.0 ** np.c_[-1:8]
    total_variances = priors + variances
    likelihoods = stats.norm.pdf(coefficients / total_variances**0.5)
    likelihoods *= (variances / total_variances) ** 0.5
    shrinkage = np.average(priors / total_variances, axis=0, weights=likelihoods.prod(axis=1))
    return mean + (test_basis - basis_mean) @ vt[:rank].T @ (shrinkage * coefficients)


def test_fitted_spline_matches_a_dense_feature_search():
    def draw_spikes(x, heights, centres, sd):
        y = heights @ np.exp(-(((x - np.c_[centres]) / 0.02) ** 2))
        return np.c_[x], y + sd * rng.normal(size=len(x))

    rng = np.random.default_rng(0)
    even_x, tied_x = np.linspace(0, 1, 600), np.arange(600) % 200 / 199
    short_x = np.arange(11) % 10 / 9  # leaves about one residual degree of freedom
    for x, y in [  # the search meets each of its three stopping conditions
        draw_spikes(tied_x, 0.4 ** np.arange(10), np.linspace(0.05, 0.95, 10), 1e-4),
        draw_spikes(even_x, [2, 1], [0.3, 0.7], 0.05 + even_x),
        *(draw_spikes(np.arange(60) % (k + 1) / k, [2], [2 / k], 0.05) for k in (5, 6)),
        (np.c_[short_x], np.sin(12 * short_x) + rng.normal(0, 0.01, 11)),
        (np.c_[tied_x], (1 + tied_x) * rng.lognormal(0, 1, 600) / 4),
        (np.c_[even_x.round(1)], rng.standard_t(2, 600) / 4),  # thresholds above 3
    ]:
        fit, n = fit_clipped_smoother(x, y), len(y)
        cells, nodes = fit.bins.grid.locate_cells(x)[:, 0], fit.bins.grid.nodes[:, 0]
        knots = np.pad(np.unique(select_knots(fit.bins)), 3, "edge")
        binned_x = replace_by_cell_means(cells, x[:, 0])
        spline, background, parameter_count = fit_spline_densely(knots, binned_x, y, np.ones(n))
        values = spline(nodes)
        residuals = y - np.interp(x[:, 0], nodes, values)
        noise = Noise.from_residuals(fit.bins, cells, inflate_residuals(residuals, parameter_count))
        residuals += spline(binned_x) - background(binned_x)
        c = np.sqrt(np.bincount(cells)[cells]).clip(3)
        outlier_limit = np.sqrt(np.mean(residuals**2)) * c.clip(1 + np.sqrt(2 * np.log(n)))
        if np.ptp(noise.variance) or np.any(np.abs(residuals) > outlier_limit):
            sd = estimate_winsorized_sd(fit.bins, cells, residuals, c)
            root_weights = 1 / np.maximum(sd, np.abs(residuals) / c)
            pilot_fit, _, parameter_count = fit_spline_densely(knots, binned_x, y, root_weights)
            residuals = y - np.interp(x[:, 0], nodes, pilot_fit(nodes))
            sd = estimate_winsorized_sd(
                fit.bins, cells, inflate_residuals(residuals, parameter_count), c
            )
            excess = np.sign(residuals) * (np.abs(residuals) - c * sd).clip(0)
            spline, _, parameter_count = fit_spline_densely(knots, binned_x, y - excess, 1 / sd)
            values = spline(nodes) + fit_excess_densely(binned_x, excess, sd, nodes)
            residuals = y - np.interp(x[:, 0], nodes, values)
            noise = Noise.from_residuals(
                fit.bins, cells, inflate_residuals(residuals, parameter_count)
            )
        assert_close(fit.spline_values, values)
        assert_close(fit.noise.variance, noise.variance)
        assert_close(fit.outcome_range, np.quantile(y, [0, 1]))
