"""Confidence balls for a projection that need no Gram matrix. These are ours.

The terms b(X)(Z − b(X)′β) have mean zero, and their average is Ĝ(β̂ − β). Each ball bounds that
average in the norm of a positive definite `metric` M. The basis, M, the bounds and the models behind
the scores must all be fixed before the evaluation sample is observed, e.g. by a training sample.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import chdtri

from minimaxlab.numerics.arrays import Array
from minimaxlab.projection.knots import KnotBasis
from minimaxlab.projection.least_squares import (
    KnotFunction,
    UnidentifiedBasisError,
    WeightedScores,
    compute_weighted_gram,
    fit_projection,
)
from minimaxlab.validation.arrays import check_column, check_finite, check_matrix
from minimaxlab.validation.scalars import check_finite_scalar, check_positive, check_probability


@dataclass(frozen=True)
class ProjectionBall:
    """The coefficients v with ``‖transform (v − centre)‖ ≤ radius``, where `transform` is M^½ Ĝ.

    If M is near G⁻¹, that norm is near the L² norm of the function b′(v − centre). The radius is
    infinite if the sample is too small to bound β.
    """

    centre: KnotFunction
    transform: Array
    radius: float

    def compute_distance(self, coefficients: ArrayLike) -> float:
        """The distance from the centre to `coefficients`, in the ball's norm."""
        point = check_column(coefficients, "coefficients", len(self.transform))
        return float(np.linalg.norm(self.transform @ (point - self.centre.coefficients)))

    def contains(self, coefficients: ArrayLike) -> bool:
        return self.compute_distance(coefficients) <= self.radius

    def compute_band(self, x: ArrayLike) -> tuple[Array, Array]:
        """The minimum and maximum, at each row of x, of the functions in the ball."""
        inverse_transform = np.linalg.inv(self.transform)
        half_width = self.radius * np.sqrt(
            self.centre.basis.evaluate_quadratic_form(x, inverse_transform @ inverse_transform.T)
        )
        return self.centre(x) - half_width, self.centre(x) + half_width


def build_markov_ball(
    basis: KnotBasis,
    x: ArrayLike,
    scores: ArrayLike,
    *,
    metric: ArrayLike,
    root_mean_square: float,
    miss_level: float,
    counts: ArrayLike | None = None,
) -> ProjectionBall:
    """The ball of radius ξA/sqrt(nη), where ``b′Mb ≤ ξ²`` and `root_mean_square` is an A with
    ``E Z² ≤ A²``. Its miscoverage is at most η, at every n."""
    sample, metric_factor = (
        WeightedScores.from_arrays(x, scores, counts),
        _factorize_metric(metric, basis),
    )
    miss_level = check_probability(miss_level, "miss_level")
    check_positive(root_mean_square=check_finite_scalar(root_mean_square, "root_mean_square"))
    try:
        fit = fit_projection(basis, sample.x, sample.scores, counts=sample.counts)
    except UnidentifiedBasisError:
        return _build_unbounded_ball(basis)
    radius = (
        _compute_max_norm(metric_factor)
        * float(root_mean_square)
        / math.sqrt(sample.n * miss_level)
    )
    return ProjectionBall(fit, metric_factor @ fit.gram, radius)


def compute_bernstein_radius(
    rms_norm: float, max_norm: float, *, n: float, miss_level: float
) -> float:
    """A 1 − η bound on the norm of the average of n independent vectors with mean zero.

    `rms_norm` is their observed root mean square norm, and `max_norm` an almost-sure bound on it.
    η/3 is allocated to the bound on the variance (Maurer), and 2η/3 to the average (Pinelis).
    """
    ell = math.log(3 / miss_level) / n
    variance_margin, range_term = max_norm * math.sqrt(ell / 2), max_norm * ell / 3
    sigma = variance_margin + math.hypot(variance_margin, rms_norm)
    return range_term + math.hypot(range_term, sigma * math.sqrt(2 * ell))


def build_bernstein_ball(
    basis: KnotBasis,
    x: ArrayLike,
    scores: ArrayLike,
    *,
    metric: ArrayLike,
    score_bound: float,
    miss_level: float,
    remainder_bound: float = 0.0,
    counts: ArrayLike | None = None,
) -> ProjectionBall:
    """A ball that adapts to the scores' variance, with miscoverage at most η at every n.

    It needs ``|Z| ≤ score_bound`` almost surely. If the scores are biased, `remainder_bound` must bound
    the mean absolute value of ``E[Z | X] − τ(X)``; a bound on its L² norm suffices.
    """
    sample, metric_factor = (
        WeightedScores.from_arrays(x, scores, counts),
        _factorize_metric(metric, basis),
    )
    miss_level = check_probability(miss_level, "miss_level")
    score_bound = check_finite_scalar(score_bound, "score_bound")
    check_positive(score_bound=score_bound)
    if (bias := check_finite_scalar(remainder_bound, "remainder_bound")) < 0:
        raise ValueError(f"remainder_bound must be at least 0; got {remainder_bound}")
    sample.check_score_bound(score_bound)
    try:
        fit = fit_projection(basis, sample.x, sample.scores, counts=sample.counts)
    except UnidentifiedBasisError:
        return _build_unbounded_ball(basis)

    # The test of v uses the RMS and maximum norms of b(Z − b′v). Bound both by v's distance from β̂.
    design, transform, xi = (
        basis.build_design(sample.x),
        metric_factor @ fit.gram,
        _compute_max_norm(metric_factor),
    )
    inverse_transform = np.asarray(np.linalg.inv(transform), dtype=float)
    residuals = sample.scores - design @ fit.coefficients
    weights = sample.weights * basis.evaluate_quadratic_form(
        sample.x, metric_factor.T @ metric_factor
    )
    constant_term = weights @ residuals**2
    linear_term = np.linalg.norm(weights * residuals @ design @ inverse_transform)
    quadratic_term = np.linalg.eigvalsh(
        inverse_transform.T @ (compute_weighted_gram(design, weights) @ inverse_transform)
    )[-1]
    residual_bound, residual_slope = (
        score_bound + np.abs(fit.coefficients).max() + bias,
        _compute_max_norm(inverse_transform.T),
    )

    def compute_threshold(distance: float) -> float:
        rms_norm = math.sqrt(
            constant_term + 2 * linear_term * distance + quadratic_term * distance**2
        )
        max_norm = xi * (residual_bound + residual_slope * distance)
        return (
            compute_bernstein_radius(rms_norm, max_norm, n=sample.n, miss_level=miss_level)
            + xi * bias
        )

    # The threshold is convex in the distance, so with `slope` below 1 it has one fixed point.
    slope = compute_bernstein_radius(
        math.sqrt(quadratic_term), xi * residual_slope, n=sample.n, miss_level=miss_level
    )
    if slope >= 1:
        return ProjectionBall(fit, transform, math.inf)
    min_radius = compute_threshold(0)
    radius_ratio = brentq(
        lambda t: compute_threshold(t * min_radius) / min_radius - t, 1, 2 / (1 - slope)
    )
    return ProjectionBall(fit, transform, radius_ratio * min_radius)


def build_wald_ball(
    basis: KnotBasis,
    x: ArrayLike,
    scores: ArrayLike,
    *,
    metric: ArrayLike,
    miss_level: float,
    counts: ArrayLike | None = None,
) -> ProjectionBall:
    """The usual asymptotic ball in the same norm, for comparison. It has no guarantee at any n.

    Its squared radius is the quantile of a multiple of χ² with the sandwich's first two moments.
    """
    metric_factor, miss_level = (
        _factorize_metric(metric, basis),
        check_probability(miss_level, "miss_level"),
    )
    try:
        fit = fit_projection(basis, x, scores, counts=counts)
    except UnidentifiedBasisError:
        return _build_unbounded_ball(basis)
    transform = metric_factor @ fit.gram
    covariance = transform @ fit.covariance @ transform.T
    total_variance = np.trace(covariance)
    if total_variance <= 0:
        return ProjectionBall(fit, transform, 0.0)
    degrees_of_freedom = 1 / np.sum((covariance / total_variance) ** 2)
    return ProjectionBall(
        fit,
        transform,
        math.sqrt(total_variance / degrees_of_freedom * chdtri(degrees_of_freedom, miss_level)),
    )


def _factorize_metric(metric: ArrayLike, basis: KnotBasis) -> Array:
    """A matrix S with S′S = M."""
    matrix = check_matrix(metric, "metric")
    if matrix.shape != (basis.size, basis.size):
        raise ValueError(f"metric must be {basis.size} × {basis.size}; got shape {matrix.shape}")
    check_finite(matrix, "metric")
    try:
        return np.asarray(np.linalg.cholesky((matrix + matrix.T) / 2, upper=True), dtype=float)
    except np.linalg.LinAlgError:
        min_eigenvalue = np.linalg.eigvalsh((matrix + matrix.T) / 2)[0]
        raise ValueError(
            f"metric must be positive definite; got a minimum eigenvalue of {min_eigenvalue:g}"
        ) from None


def _compute_max_norm(matrix: Array) -> float:
    """The maximum norm of ``matrix @ b(x)`` over all x. By convexity it is at a knot."""
    return float(np.linalg.norm(matrix, axis=0).max())


def _build_unbounded_ball(basis: KnotBasis) -> ProjectionBall:
    return ProjectionBall(KnotFunction(basis, np.zeros(basis.size)), np.eye(basis.size), math.inf)
