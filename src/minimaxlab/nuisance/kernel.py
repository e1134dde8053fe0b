"""A Matérn 5/2 kernel with one length scale for each column, and its Nyström features."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.optimize import minimize

from minimaxlab.nuisance.basis import Basis, Factor, list_batches
from minimaxlab.numerics.arrays import Array, Integers

MAX_TUNING_ROWS = 250
MAX_TUNING_EVALUATIONS = 15
MAX_LANDMARK_CANDIDATES = 600
MAX_LANDMARKS = 300
LANDMARK_TOLERANCE = 0.02
RELEVANCE_PENALTY = 1.0  # the rate of an exponential prior on each inverse length scale


class KernelFeatures:
    """Features whose inner products approximate a kernel on some columns of the training rows `z`.

    A numeric column enters warped, and a category as indicators that share one length scale.
    """

    def __init__(self, basis: Basis, z: Array, columns: Sequence[int]) -> None:
        self.basis = basis
        factors = [
            basis.list_factors(z, column, is_active=False)
            if basis.level_counts[column]
            else [Factor(column, "warp")]
            for column in columns
        ]
        self.terms = [(factor,) for group in factors for factor in group]
        self.groups = np.repeat(np.arange(len(columns)), [len(group) for group in factors])
        variances = np.bincount(self.groups, basis.evaluate_terms(z, self.terms).var(axis=0))
        self.deviations = np.sqrt(np.where(variances > 1e-18, variances, np.inf))[self.groups]

    def tune(self, z: Array, y: Array, inverse_scales: Array, ratio: float) -> tuple[Array, float]:
        """Improve the inverse length scales, and the `ratio` of the noise's variance to the kernel's."""
        points = self._compute_points(z[:MAX_TUNING_ROWS], np.ones(len(inverse_scales)))
        bounds = np.log([(1e-3, 10)] * len(inverse_scales) + [(1e-7, 1e3)])
        result = minimize(
            compute_tuning_loss,
            np.log(np.append(inverse_scales, ratio)).clip(*bounds.T),
            args=(points, y[:MAX_TUNING_ROWS], self.groups),
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            options={"maxfun": MAX_TUNING_EVALUATIONS, "gtol": 0.3},
        )
        return np.exp(result.x[:-1]), float(np.exp(result.x[-1]))

    def fit_transform(self, z: Array, inverse_scales: Array, ratio: float) -> Array:
        """Nyström features. Pivoted Cholesky adds landmarks until the rest is small beside the noise."""
        self.inverse_scales = inverse_scales
        points = self._compute_points(z, inverse_scales)
        candidates = points[:MAX_LANDMARK_CANDIDATES]
        kernel = compute_kernel(candidates, candidates)[0]
        np.fill_diagonal(kernel, 1)  # so that rounding does not choose the first pivot
        tolerance = LANDMARK_TOLERANCE * min(ratio, 1)
        factor, pivots, rank, _ = lapack.dpstrf(kernel.T, tol=tolerance, lower=True)
        rank = min(rank, MAX_LANDMARKS)
        self.landmarks, self.cholesky = candidates[pivots[:rank] - 1], np.tril(factor[:rank, :rank])
        features = np.empty((len(points), rank))
        for batch in list_batches(len(points)):
            kernel = compute_kernel(points[batch], self.landmarks)[0]
            features[batch] = solve_triangular(self.cholesky, kernel.T, lower=True).T
        return features

    def predict(self, z: Array, coefficients: Array) -> Array:
        """The features of the rows `z` times `coefficients`."""
        weights = solve_triangular(self.cholesky, coefficients, lower=True, trans="T")
        points = self._compute_points(z, self.inverse_scales)
        return np.asarray(compute_kernel(points, self.landmarks)[0] @ weights)

    def _compute_points(self, z: Array, inverse_scales: Array) -> Array:
        multipliers = inverse_scales[self.groups] / self.deviations
        return np.asarray(self.basis.evaluate_terms(z, self.terms) * multipliers)


def compute_kernel(left: Array, right: Array) -> tuple[Array, Array]:
    """The kernel (1 + r + r²/3)·exp(−r) at each distance r, and (1 + r)·exp(−r)."""
    squared_distances = left @ (-2 * right.T)
    squared_distances += np.sum(left**2, axis=1)[:, None]
    squared_distances += np.sum(right**2, axis=1)
    slope = np.sqrt(np.abs(squared_distances, out=squared_distances))
    decay = np.exp(-slope)
    slope += 1
    slope *= decay
    squared_distances *= decay
    squared_distances /= 3
    squared_distances += slope
    return squared_distances, slope


def compute_tuning_loss(
    parameters: Array, points: Array, y: Array, groups: Integers
) -> tuple[float, Array]:
    """The penalised negative log marginal likelihood, with the amplitude profiled out; its gradient.

    `parameters` are the logarithms of each group's inverse length scale, and then of the ratio of
    the noise variance to the kernel's.
    """
    inverse_scales, noise_ratio = np.exp(parameters[:-1]), np.exp(parameters[-1])
    scaled_points = points * inverse_scales[groups]
    kernel, slope = compute_kernel(scaled_points, scaled_points)
    kernel.flat[:: len(y) + 1] += noise_ratio
    cholesky = lapack.dpotrf(kernel.T, lower=True, overwrite_a=True)[0]
    log_determinant = 2 * np.log(cholesky.diagonal()).sum()
    dual = lapack.dpotrs(cholesky, y, lower=True)[0]
    amplitude = y @ dual / len(y)
    triangle = lapack.dpotri(cholesky, lower=True, overwrite_c=True)[0]
    noise_gradient = noise_ratio * (triangle.trace() - dual @ dual / amplitude) / 2
    # The diagonal is doubled here, and cancels below, since its distances are zero.
    slope *= triangle + triangle.T - np.outer(dual / amplitude, dual)
    gradient = (
        np.sum(scaled_points * (slope @ scaled_points), axis=0)
        - slope.sum(axis=1) @ scaled_points**2
    )
    penalties = RELEVANCE_PENALTY * inverse_scales
    loss = (len(y) * np.log(amplitude) + log_determinant) / 2 + penalties.sum()
    return loss, np.append(np.bincount(groups, gradient) / 3 + penalties, noise_gradient)
