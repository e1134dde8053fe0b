"""The default fit: a Bayesian average of a constant, lines and Gaussian processes, with its band.

Every candidate is a prior on the values at one grid of knots. No candidate is selected, so the
estimate is a continuous function of the scores.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr, softmax, stdtrit

from minimaxlab.estimators.doubly_robust.grid import KnotGrid
from minimaxlab.estimators.doubly_robust.information import LocalInformation
from minimaxlab.estimators.doubly_robust.sample import ScoredSample, compute_gram
from minimaxlab.numerics.arrays import Array, Integers
from minimaxlab.projection.knots import KnotBasis
from minimaxlab.projection.least_squares import KnotFunction

CONSTANT_PROBABILITY = 0.75
# A prior's amplitude is the expected χ² statistic of its deviation from a constant.
AMPLITUDES = np.geomspace(3, 3e12, 56)
AMPLITUDE_DECAY = 0.25  # an amplitude's prior probability is proportional to its power −decay
VARIANCE_PSEUDO_COUNT = 10  # per unit of kurtosis, in shrinking local variances to the pooled one
BAND_INFLATION = 2.0  # of the estimated prior covariance
BAND_MIN_AMPLITUDE = 30.0  # of the rough component that the band always allows for
BAND_CURVE_AMPLITUDE = 50.0  # of each column's parabola and normal scores
LINEAR_AMPLITUDE = 1e4  # large enough that the band does not shrink lines and category means
SIMULATION_COUNT = 2000


@dataclass(frozen=True)
class AveragedProjection:
    """The posterior mean, and a band from a wider prior, which covers the effect itself."""

    fit: KnotFunction
    grid: KnotGrid
    band_center: Array  # at the knots
    covariances: tuple[Array, Array]  # of its error: under the variance model, and robust
    comparison_count: float  # the number of independent tests that is equivalent to the band
    information: LocalInformation

    def compute_band(self, x: Array, confidence_level: float) -> tuple[Array, Array, Array]:
        """The estimate and both limits. Past the outer knots they allow for a linear trend."""
        basis, estimate = self.fit.basis, self.fit(x)
        alpha = 1 - confidence_level ** (1 / self.comparison_count)
        knot_quantiles = -stdtrit(self.information.degrees_of_freedom.clip(2), alpha / 2)
        critical_values = KnotFunction(basis, knot_quantiles)(x)
        limits = [estimate]
        for indices, values in (basis.evaluate_nonzero(x), self.grid.extrapolate(x)):
            center = np.sum(self.band_center[indices] * values, axis=1)
            variance = np.maximum(
                *(_evaluate_quadratic_form(matrix, indices, values) for matrix in self.covariances)
            )
            half_width = critical_values * np.sqrt(variance.clip(0))
            limits += [center - half_width, center + half_width]
        bias_bounds = self.grid.compute_interpolation_bound(self.band_center)
        low_margin, high_margin = (
            KnotFunction(basis, margins + bias_bounds)(x)
            for margins in self.information.compute_margins(alpha)
        )
        return estimate, np.min(limits, axis=0) - low_margin, np.max(limits, axis=0) + high_margin


@dataclass(frozen=True)
class WhitenedMoments:
    """The scores as a linear model: response = operator @ (values at the knots) + N(0, I) noise."""

    response: Array
    operator: Array
    whitener: Array  # maps the sums design′(weights · scores) to the response

    @classmethod
    def from_sums(cls, moments: Array, gram: Array, covariance: Array) -> WhitenedMoments:
        eigenvalues, eigenvectors = np.linalg.eigh(covariance)
        is_identified = eigenvalues > 1e-10 * eigenvalues[-1]
        whitener = (eigenvectors[:, is_identified] / np.sqrt(eigenvalues[is_identified])).T
        return cls(whitener @ moments, whitener @ gram, whitener)

    def remove_constant(self, values: Array) -> Array:
        """The columns of `values` less their weighted means, scaled to a total χ² statistic of 1."""
        constant = self.operator.sum(axis=1)
        centred_values = values - constant @ self.operator @ values / (constant @ constant)
        return np.asarray(centred_values / np.linalg.norm(self.operator @ centred_values))


def fit_averaged_projection(sample: ScoredSample) -> AveragedProjection:
    grid = KnotGrid.from_sample(sample)
    design, smoother = grid.basis.build_design(sample.x), grid.build_smoother()
    target_weights, average = sample.target_weights, sample.scores.mean()
    scale = np.abs(sample.centred_scores).max() or 1.0
    scores = sample.centred_scores / scale

    # A pilot fit gives the residuals, from which the variances are estimated.
    squared_weights = sample.inverse_weights**2
    variances = squared_weights * max(np.mean(scores**2), 1e-30) / squared_weights.mean()
    pilot = WhitenedMoments.from_sums(
        scores @ design, compute_gram(design, target_weights), compute_gram(design, variances)
    )
    pilot_values, _ = _average_posteriors(pilot, [grid.build_rough_factor()], 0)
    residuals = scores - target_weights * (design @ pilot_values)
    weights, variances = _model_variances(sample, design, smoother, residuals)

    moments = WhitenedMoments.from_sums(
        (weights * scores) @ design,
        compute_gram(design, weights * target_weights),
        _model_moment_covariance(sample, design, weights * np.sqrt(variances), weights * residuals),
    )
    values, prior = _average_posteriors(moments, grid.build_factors(), CONSTANT_PROBABILITY)
    values -= target_weights @ design @ values / len(scores)  # so that its mean is the average

    robust_covariance = sample.compute_moment_covariance(design, weights * residuals)
    band_center, covariances = _fit_band(moments, grid, prior, robust_covariance)
    return AveragedProjection(
        KnotFunction(grid.basis, average + scale * values),
        grid,
        average + scale * band_center,
        (scale**2 * covariances[0], scale**2 * covariances[1]),
        _count_comparisons(grid.basis, covariances[0]),
        # At half the bandwidth, a tail that lacks one arm gets few degrees of freedom.
        LocalInformation.from_design(sample, design, smoother**4),
    )


def _model_variances(
    sample: ScoredSample, design: csr_array, smoother: Array, residuals: Array
) -> tuple[Array, Array]:
    """Regression weights, and each score's variance as σ²(x) times its squared inverse weight.

    The regression weights are a function of x, so they do not change the estimand.
    """
    squares, squared_weights = residuals**2 + 1e-24, sample.inverse_weights**2
    pseudo_count = VARIANCE_PSEUDO_COUNT * np.mean((squares / squares.mean()) ** 2)
    local_squares, local_weights = (
        smoother @ (values @ design) + pseudo_count * values.mean()
        for values in (squares, squared_weights)
    )
    noise_variances = local_squares / local_weights
    propensity = sample.propensity
    target_probabilities = propensity if sample.targets_treated else np.ones(len(propensity))
    expected_squares = target_probabilities**2 / (propensity * (1 - propensity))
    target_sums, expected_sums, actual_sums = (
        values @ design + values.mean()
        for values in (target_probabilities, expected_squares, squared_weights)
    )
    # Where an arm happens to be absent, the scores are the outcome model's smooth extrapolation.
    # Their small variance is then no evidence, so it is raised to what the propensities imply.
    inflation = np.maximum(expected_sums / actual_sums, 1)
    weights = design @ (target_sums / expected_sums / noise_variances)
    return weights, squared_weights * (design @ (inflation * noise_variances))


def _model_moment_covariance(
    sample: ScoredSample, design: csr_array, deviations: Array, residuals: Array
) -> Array:
    """The covariance of design′ residuals, given their standard `deviations`.

    Within a cluster the residuals are taken to be equally correlated.
    """
    within = compute_gram(design, deviations**2)
    if sample.groups is None or sample.groups.max() + 1 == len(residuals):
        return within
    expected_products, products = (
        np.sum(np.bincount(sample.groups, values) ** 2) - np.sum(values**2)
        for values in (deviations, residuals)
    )
    correlation = np.clip(products / expected_products, 0, 0.999)
    between = sample.compute_moment_covariance(design, deviations)
    return np.asarray((1 - correlation) * within + correlation * between)


def _average_posteriors(
    moments: WhitenedMoments, factors: list[tuple[float, Array]], constant_probability: float
) -> tuple[Array, Array]:
    """The posterior mean at the knots, and the posterior mean of the prior's covariance.

    `factors` pairs each prior probability with a matrix F. That prior's covariance is FF′ times one
    of the `AMPLITUDES`, plus a constant with a flat prior.
    """
    amplitude_probabilities = softmax(-AMPLITUDE_DECAY * np.log(AMPLITUDES))
    log_weights, candidates = [], []
    for probability, unscaled_factor in factors:
        factor = moments.remove_constant(unscaled_factor)
        features = moments.operator @ factor
        eigenvalues, eigenvectors = np.linalg.eigh(features.T @ features)
        eigenvalues = np.where(eigenvalues > 1e-13, eigenvalues, 0)
        projections = (moments.response @ features @ eigenvectors) * (eigenvalues > 0)
        ratios = np.outer(AMPLITUDES, eigenvalues)
        coefficients = AMPLITUDES[:, None] * projections / (1 + ratios)
        log_bayes_factors = (coefficients @ projections - np.log1p(ratios).sum(axis=1)) / 2
        log_weights.append(log_bayes_factors + np.log(probability * amplitude_probabilities))
        candidates.append((factor @ eigenvectors, coefficients))
    constant_odds = constant_probability / (1 - constant_probability)
    constant_log_weight = np.log(constant_odds) if constant_odds else -np.inf
    posterior = softmax(np.append(log_weights, constant_log_weight))[:-1].reshape(len(factors), -1)

    constant = moments.operator.sum(axis=1)
    values = np.full(moments.operator.shape[1], constant @ moments.response / (constant @ constant))
    covariance = np.zeros((len(values), len(values)))
    for probabilities, (factor, coefficients) in zip(posterior, candidates, strict=True):
        values += factor @ (probabilities @ coefficients)
        if (total := probabilities.sum()) > 1e-12:
            amplitude = np.exp(probabilities @ np.log(AMPLITUDES) / total)
            covariance += total * amplitude * factor @ factor.T
    return values, covariance


def _fit_band(
    moments: WhitenedMoments, grid: KnotGrid, prior: Array, robust_covariance: Array
) -> tuple[Array, tuple[Array, Array]]:
    """The posterior mean under a widened `prior`, and two estimates of its error's covariance."""
    rough_factor = moments.remove_constant(grid.build_rough_factor()[1])
    prior = BAND_INFLATION * prior + BAND_MIN_AMPLITUDE * rough_factor @ rough_factor.T
    for curve in grid.build_curve_factors():
        curve = moments.remove_constant(curve)
        prior += BAND_CURVE_AMPLITUDE * curve @ curve.T
    eigenvalues, eigenvectors = np.linalg.eigh(prior)
    linear = grid.build_linear_factor()
    linear *= np.sqrt(LINEAR_AMPLITUDE * linear.shape[1]) / np.linalg.norm(
        moments.operator @ linear
    )
    factor = np.hstack([eigenvectors * np.sqrt(eigenvalues.clip(0)), linear])
    left, singular_values, right = np.linalg.svd(moments.operator @ factor)
    rank = len(singular_values)
    factor = factor @ right.T
    gain = (factor[:, :rank] * (singular_values / (1 + singular_values**2))) @ left[:, :rank].T
    factor[:, :rank] /= 1 + singular_values**2
    bias_covariance, moment_gain = factor @ factor.T, gain @ moments.whitener
    return gain @ moments.response, (
        bias_covariance + gain @ gain.T,
        bias_covariance + moment_gain @ robust_covariance @ moment_gain.T,
    )


def _count_comparisons(basis: KnotBasis, covariance: Array) -> float:
    """The count for which Šidák's correction matches the simulated 95% quantile of the maximum."""
    deviations = np.sqrt(covariance.diagonal())
    eigenvalues, eigenvectors = np.linalg.eigh(covariance / np.outer(deviations, deviations))
    root = (eigenvectors * np.sqrt(eigenvalues.clip(0))) @ eigenvectors.T
    draws = np.random.default_rng(0).standard_normal((SIMULATION_COUNT, basis.size)) @ root
    quantile = np.quantile(np.abs(draws).max(axis=1), 0.95)
    return max(1.0, float(np.log(0.95) / np.log(1 - 2 * ndtr(-quantile))))


def _evaluate_quadratic_form(matrix: Array, indices: Integers, values: Array) -> Array:
    total = np.zeros(len(indices))
    for index, value in zip(indices.T, values.T, strict=True):
        total += value * np.sum(matrix[index[:, None], indices] * values, axis=1)
    return total
