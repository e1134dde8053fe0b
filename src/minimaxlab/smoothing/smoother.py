"""A Bayesian model average of splines: a plane, a Gaussian process and a few local features.

The process has an unknown kernel and amplitude. A feature is a bump, a step or a hinge, of unknown
location and width. Given the features already selected, the marginal likelihood of every process
with any one more feature has a closed form, so all are averaged and nothing is optimised. The
posterior mean feature then joins the selected ones, while another feature is probable.
"""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import NdBSpline, make_interp_spline
from scipy.linalg import null_space
from scipy.special import expit, logsumexp

from minimaxlab.numerics.arrays import Array, Integers, build_product_grid
from minimaxlab.smoothing import priors
from minimaxlab.smoothing.grid import Bins

AMPLITUDES = 5.0 ** np.arange(-1, 19)  # the signal-to-noise ratio of a kernel's leading term
FEATURE_ODDS = 0.2  # the prior odds of one more feature
FEATURE_VARIANCE = 0.6  # of a feature's height, as a fraction of the outcome variance
MAX_FEATURES = 8
DOMINANT_PROBABILITY = 0.5
RANK_TOLERANCE = 1e-7  # smaller relative singular values are rounding, as with collinear columns


class SplineFit(NamedTuple):
    """The posterior mean, the same given no feature, and the effective number of parameters."""

    spline: NdBSpline
    background: NdBSpline
    parameter_count: float


class ReducedData(NamedTuple):
    """Sufficient statistics: ``response = design @ (values at the sites) + white noise``."""

    design: Array
    response: Array
    residual_sum: float  # the sum of squares that no spline explains
    sample_size: float


class ModelAverage(NamedTuple):
    """The posterior means without and with one more feature, and the posterior of that feature."""

    base_fit: Array
    extended_fit: Array
    feature_probability: float
    mean_feature: Array
    mode_probability: float  # of the most probable feature in the dictionary
    parameter_count: float


class SplineModel:
    """The basis and the priors for one design, which every fit to that design shares."""

    def __init__(self, bins: Bins) -> None:
        self.bins, self.knots = bins, select_knots(bins)
        # The spline and its priors are parametrised by the values at the Greville sites.
        self.axes = [(t[1:-3] + t[2:-2] + t[3:-1]) / 3 for t in self.knots]
        self.cardinal_basis = priors.compute_kronecker_product(
            make_interp_spline(axis, np.eye(len(axis)), t=t).c
            for axis, t in zip(self.axes, self.knots, strict=True)
        )
        self.basis = NdBSpline.design_matrix(np.ascontiguousarray(bins.x), self.knots, 3)
        self.basis.resize(len(bins.x), len(self.cardinal_basis))
        self.kernels = list(priors.build_kernels(self.axes))
        self.features, self.log_priors = priors.build_features(self.axes)

    def fit(self, cells: Integers, y: Array, weights: Array | None = None) -> SplineFit:
        """Fit to outcomes `y` of unit variance, with flat cell indices `cells` and `weights`."""
        data, sites = self._reduce_data(cells, y, weights), build_product_grid(self.axes)
        fixed_effects, base_fits = np.column_stack([np.ones(len(sites)), sites]), []
        values, survival_probability = np.zeros(len(sites)), 1.0
        for _ in range(MAX_FEATURES):
            average = average_models(
                data, fixed_effects, self.kernels, self.features, self.log_priors
            )
            base_fits.append(average.base_fit)
            values += survival_probability * (1 - average.feature_probability) * average.base_fit
            survival_probability *= average.feature_probability
            remaining_rank = len(data.response) - fixed_effects.shape[1]
            if survival_probability < 0.5 or remaining_rank < 3 + 2 * len(self.axes):
                break
            columns = priors.build_tangent_basis(average.mean_feature, self.axes)
            # If no feature dominates the posterior, the mean feature already interpolates them.
            is_dominant = average.mode_probability > DOMINANT_PROBABILITY
            fixed_effects = np.hstack([fixed_effects, columns if is_dominant else columns[:, :1]])
        values += survival_probability * average.extended_fit
        return SplineFit(
            self._build_spline(values), self._build_spline(base_fits[0]), average.parameter_count
        )

    def _build_spline(self, values: Array) -> NdBSpline:
        coefficients = (self.cardinal_basis @ values).reshape([len(axis) for axis in self.axes])
        return NdBSpline(self.knots, coefficients, 3)

    def _reduce_data(self, cells: Integers, y: Array, weights: Array | None) -> ReducedData:
        """Whiten the weighted normal equations of the B-spline basis."""
        cell_weights, weighted_y = self.bins.count, y
        if weights is not None:
            cell_weights, weighted_y = (
                np.bincount(cells, weights, len(self.bins.count)),
                weights * y,
            )
        gram = self.basis.T.multiply(cell_weights).tocsr() @ self.basis
        eigenvalues, eigenvectors = np.linalg.eigh(gram.toarray())
        is_positive = eigenvalues > 1e-12 * eigenvalues[-1]
        gram_root = (eigenvectors[:, is_positive] * np.sqrt(eigenvalues[is_positive])).T
        moments = self.basis.T @ np.bincount(cells, weighted_y, len(self.bins.count))
        response = gram_root @ moments / eigenvalues[is_positive]
        residual_sum = max(weighted_y @ y - response @ response, 1e-12 * len(y))
        return ReducedData(gram_root @ self.cardinal_basis, response, residual_sum, len(y))


def select_knots(bins: Bins) -> tuple[Array, ...]:
    """Knots that grow in number with n. A discrete covariate has them at and between its values."""
    n, dim = bins.count.sum(), bins.x.shape[1]
    interval_count = int(
        np.clip(12 * n**0.2, 48, 112) if dim == 1 else np.clip(3 * n ** (1 / 6), 10, 18)
    )
    grid, cell_means, knots = bins.grid, bins.x[bins.count > 0], []
    for axis, cells in enumerate(grid.locate_cells(cell_means).T):
        cells, first_indices = np.unique(cells, return_index=True)
        edges = grid.merge_cells(min(interval_count, 2 * len(cells))).edges[axis]
        if 2 * len(cells) < min(interval_count, n):
            inner_indices = first_indices[(cells > 0) & (cells < grid.shape[axis] - 1)]
            values = np.r_[0, cell_means[inner_indices, axis], 1]
            edges = np.union1d(values, (values[1:] + values[:-1]) / 2)
        knots.append(np.pad(edges, 3, "edge"))
    return tuple(knots)


def average_models(
    data: ReducedData,
    fixed_effects: Array,
    kernels: list[Array],
    features: Array,
    log_priors: Array,
) -> ModelAverage:
    """Average over processes and one feature, with flat priors on `fixed_effects` and log σ."""
    design, response, residual_sum, sample_size = data
    contrasts = null_space((design @ fixed_effects).T, rcond=RANK_TOLERANCE)
    least_squares = fixed_effects @ np.linalg.pinv(design @ fixed_effects, rcond=RANK_TOLERANCE)
    if not contrasts.size:
        constant, parameter_count = fixed_effects[:, 0], fixed_effects.shape[1]
        return ModelAverage(least_squares @ response, constant, 0.0, constant, 0.0, parameter_count)
    projection, degrees_of_freedom = contrasts.T @ design, sample_size - fixed_effects.shape[1]
    projected_features = projection @ features
    log_evidences, fits, mean_features, feature_posteriors, traces = [], [], [], [], []
    for kernel in kernels:
        eigenvalues, rotation = np.linalg.eigh(projection @ kernel @ projection.T)
        amplitudes = AMPLITUDES[:, None] / max(eigenvalues[-1], 1e-9 * sample_size)
        precision = 1 / (1 + amplitudes * eigenvalues.clip(0))
        z, psi = rotation.T @ (contrasts.T @ response), rotation.T @ projected_features
        base_loss = residual_sum + precision @ z**2
        log_base = (np.log(precision).sum(axis=1) - degrees_of_freedom * np.log(base_loss)) / 2
        # A feature only lowers the amplitude required, so much larger ones have negligible weight.
        retained_slice = slice(log_base.argmax() + 3)
        amplitudes, precision, base_loss, log_base = (
            array[retained_slice] for array in (amplitudes, precision, base_loss, log_base)
        )
        prior_variance = FEATURE_VARIANCE * degrees_of_freedom / base_loss.min()  # in units of σ²
        determinant_ratio = 1 + prior_variance * (precision @ psi**2)
        score = (precision * z) @ psi
        height = prior_variance * score / determinant_ratio
        loss_ratio = np.maximum(base_loss[:, None] - height * score, residual_sum)
        loss_ratio /= base_loss[:, None]
        log_extended = log_base[:, None] + log_priors
        log_extended -= (np.log(determinant_ratio) + degrees_of_freedom * np.log(loss_ratio)) / 2
        log_base_total, log_shift = logsumexp(log_base), log_extended.max()
        posterior = np.exp(log_extended - log_shift)
        normalizer = posterior.sum()
        posterior /= normalizer
        weighted_heights, gain = posterior * height, amplitudes * precision
        residuals = posterior.sum(axis=1)[:, None] * z - weighted_heights @ psi.T
        duals = [np.exp(log_base - log_base_total) @ gain * z, (gain * residuals).sum(axis=0)]
        log_evidences.append([log_base_total, log_shift + np.log(normalizer)])
        fits.append((kernel @ (projection.T @ (rotation @ np.transpose(duals)))).T)
        mean_features.append(features @ weighted_heights.sum(axis=0))
        feature_posteriors.append(posterior.sum(axis=0))
        traces.append((1 - precision[log_base.argmax()]).sum())
    log_totals = logsumexp(log_evidences, axis=0)
    kernel_posterior = np.exp(log_evidences - log_totals)
    base_fit, extended_fit = np.einsum("km,kmc->mc", kernel_posterior, fits)
    mean_feature = kernel_posterior[:, 1] @ mean_features
    base_fit, extended_fit = (
        fit + least_squares @ (response - design @ fit)
        for fit in (base_fit, extended_fit + mean_feature)
    )
    probability = expit(log_totals[1] - log_totals[0] + np.log(FEATURE_ODDS))
    return ModelAverage(
        base_fit,
        extended_fit,
        probability,
        mean_feature,
        np.max(kernel_posterior[:, 1] @ feature_posteriors),
        fixed_effects.shape[1] + kernel_posterior[:, 0] @ traces + 2 * probability,
    )
