"""An estimate of the mean that resists outliers and heteroscedasticity.

The outcome is split in two. The winsorised part has light tails, and gets the flexible spline. The
excess over the thresholds gets a fit too smooth to follow single observations. Their sum estimates
the mean, which the winsorised part alone would not under skewed noise.
"""

import numpy as np
from scipy.special import softmax

from minimaxlab.numerics.arrays import Array, Integers
from minimaxlab.numerics.polynomials import list_multi_indices
from minimaxlab.smoothing.grid import Bins
from minimaxlab.smoothing.noise import MIN_VARIANCE, compute_inflation, estimate_variance
from minimaxlab.smoothing.smoother import SplineModel

MIN_THRESHOLD = 3  # in standard deviations
VARIANCE_THRESHOLD_RATIO = 5 / 3  # a higher threshold lets the variance follow a local peak
VARIANCE_ITERATIONS = 2
MAX_FREQUENCY = 10  # of the excess's cosines, in half periods; divided by the dimension
SLOPE_SCALE = 3  # the prior standard deviation of the excess's slope, relative to the first cosine
AMPLITUDES = 5.0 ** np.arange(-1, 8)  # the signal-to-noise ratio of the excess's leading term


def compute_thresholds(bins: Bins) -> Array:
    """Each cell's threshold in standard deviations, which grows with n so that the excess vanishes.

    A residual of √count standard deviations moves its cell's mean by one standard error.
    """
    return np.asarray(np.maximum(np.sqrt(bins.count), MIN_THRESHOLD))


def has_outliers(bins: Bins, cells: Integers, residuals: Array) -> bool:
    """Whether a residual exceeds both its threshold and the likely maximum of a normal sample."""
    sd = np.sqrt(residuals @ residuals / len(residuals))
    limit = sd * (np.sqrt(2 * np.log(len(residuals))) + 1)
    indices = np.flatnonzero((residuals > limit) | (residuals < -limit))
    return bool(np.any(np.abs(residuals[indices]) > sd * compute_thresholds(bins)[cells[indices]]))


def fit_winsorized(
    model: SplineModel, cells: Integers, x: Array, y: Array, background_residuals: Array
) -> tuple[Array, float]:
    """The estimated mean at the nodes, and its effective number of parameters.

    A feature can interpolate an outlier, so the pilot's weights come from `background_residuals`,
    those of a fit without features. A true feature is found despite them, and at its full height.
    """
    bins, nodes = model.bins, model.bins.grid.nodes
    thresholds = compute_thresholds(bins)
    variance = estimate_winsorized_variance(bins, cells, background_residuals)
    pilot_variance = np.maximum(variance[cells], (background_residuals / thresholds[cells]) ** 2)
    pilot = model.fit(cells, y, variance.mean() / pilot_variance)
    residuals = y - bins.grid.interpolate_values(pilot.spline(nodes), x)
    inflation = compute_inflation(len(y), pilot.parameter_count)
    variance = estimate_winsorized_variance(bins, cells, inflation * residuals)
    limits, weights = (thresholds * np.sqrt(variance))[cells], variance.mean() / variance
    excess = residuals - residuals.clip(-limits, limits)
    fit = model.fit(cells, y - excess, weights[cells])
    return fit.spline(nodes) + fit_excess(bins, cells, excess, weights), fit.parameter_count


def estimate_winsorized_variance(bins: Bins, cells: Integers, residuals: Array) -> Array:
    """Each cell's variance, from the winsorised `residuals` of the other cells.

    Under skewed noise, weights that depended on a cell's own residuals would bias the mean.
    """
    squares = residuals * residuals
    limits = (VARIANCE_THRESHOLD_RATIO * compute_thresholds(bins)) ** 2
    variance = held_out = np.full(len(bins.count), max(squares.mean(), MIN_VARIANCE))
    for _ in range(VARIANCE_ITERATIONS):
        winsorized_squares = np.minimum(squares, (limits * variance)[cells])
        variance, held_out = estimate_variance(bins, cells, winsorized_squares)
    return held_out


def fit_excess(bins: Bins, cells: Integers, excess: Array, weights: Array) -> Array:
    """At the nodes, the weighted mean of `excess` plus a shrunken plane and cosine series.

    Each coefficient is shrunk according to its sandwich variance. A single outlier contributes as
    much to that variance as to the squared coefficient, so it is no evidence of a shape.
    """
    dim, cell_weights = bins.x.shape[1], weights * bins.count
    frequencies = np.array(list_multi_indices(dim, MAX_FREQUENCY // dim)[1:])

    def evaluate_basis(points: Array) -> Array:
        cosines = np.cos(np.pi * points[:, None] * frequencies).prod(axis=-1)
        return np.hstack([SLOPE_SCALE * points, cosines / np.sum(frequencies**2, axis=1)])

    basis = evaluate_basis(bins.x)
    basis_mean = np.average(basis, axis=0, weights=cell_weights)
    mean = np.average(excess, weights=weights[cells])
    basis, centred_excess = basis - basis_mean, excess - mean
    eigenvalues, rotation = np.linalg.eigh(basis.T * cell_weights @ basis)
    is_positive = eigenvalues > 1e-10 * max(eigenvalues[-1], 1)
    if not is_positive.any():
        return np.full(len(bins.grid.nodes), mean)
    rotation = rotation[:, is_positive]
    operator = weights[:, None] * basis @ rotation / eigenvalues[is_positive]
    coefficients = np.bincount(cells, centred_excess, len(weights)) @ operator
    variances = (
        np.bincount(cells, centred_excess * centred_excess, len(weights)) @ operator**2 + 1e-100
    )
    prior_variances = variances[-1] * AMPLITUDES[:, None]
    totals = prior_variances + variances
    posterior = softmax(-np.sum(np.log(totals) + coefficients**2 / totals, axis=1) / 2)
    shrunken = posterior @ (prior_variances / totals) * coefficients
    return np.asarray(mean + (evaluate_basis(bins.grid.nodes) - basis_mean) @ (rotation @ shrunken))
