"""Linear and logistic ridge regression, with each group's penalty chosen by marginal likelihood."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit

from minimaxlab.nuisance.basis import list_batches
from minimaxlab.numerics.arrays import Array, Integers

FIXED_GROUP_COUNT = 2  # the first groups, whose penalties are not tuned
MAX_ITERATIONS = 25
TOLERANCE = 0.3  # on the χ² distance between successive fits
MIN_NOISE_VARIANCE = 1e-10  # of an outcome with variance 1
MIN_PENALTY, MAX_PENALTY = 1e-10, 1e6  # per row; the first keeps collinear features solvable
MAX_LOGIT, MAX_LOGIT_STEP = 12.0, 2.0


@dataclass(frozen=True)
class RidgeFit:
    coefficients: Array
    penalties: Array  # of each group
    fitted: Array  # on the scale of the link


def compute_working_residuals(y: Array, fitted: Array, *, is_logistic: bool) -> tuple[Array, Array]:
    """The weights and the residuals of one step of iteratively reweighted least squares."""
    if not is_logistic:
        return np.ones(len(y)), y - fitted
    probabilities = expit(fitted.clip(-MAX_LOGIT, MAX_LOGIT))
    weights = probabilities * (1 - probabilities)
    return weights, (y - expit(fitted)) / weights


def fit_ridge(
    features: Array, y: Array, groups: Integers, start: RidgeFit, *, is_logistic: bool
) -> RidgeFit:
    """Alternate solves with MacKay's updates, from the penalties and fitted values of `start`."""
    penalties, fitted = start.penalties, start.fitted
    n, group_sizes = len(y), np.bincount(groups, minlength=len(penalties))
    for iteration in range(MAX_ITERATIONS):
        if is_logistic or not iteration:
            weights, residuals = compute_working_residuals(y, fitted, is_logistic=is_logistic)
            gram = compute_gram(features, weights=weights)
            moments = (weights * (fitted + residuals)) @ features
        cholesky = factorize_penalized(gram, penalties[groups])
        coefficients = lapack.dpotrs(cholesky, moments, lower=True)[0]
        step = features @ coefficients - fitted
        # Newton's step overshoots where a class is rare, so each row's expansion point moves slowly.
        limits = MAX_LOGIT_STEP + (np.abs(fitted) - MAX_LOGIT).clip(0) if is_logistic else np.inf
        fitted = fitted + step.clip(-limits, limits)
        noise = 1.0 if is_logistic else max(np.mean((y - fitted) ** 2), MIN_NOISE_VARIANCE)
        is_tuned = len(penalties) > FIXED_GROUP_COUNT
        has_converged = weights @ step**2 < TOLERANCE * noise
        if (has_converged and iteration) or not (is_tuned or is_logistic):
            break
        if is_tuned:
            inverse = lapack.dtrtri(cholesky, lower=True, overwrite_c=True)[0]
            variances = np.bincount(
                groups, np.einsum("ij,ij->j", inverse, inverse), len(group_sizes)
            )
            degrees_of_freedom = np.maximum(group_sizes - penalties * variances, 1e-9)
            if not is_logistic:
                noise *= n / max(n - degrees_of_freedom.sum(), 1)
            norms = np.maximum(np.bincount(groups, coefficients**2, len(group_sizes)), 1e-30)
            updated_penalties = (noise * degrees_of_freedom / norms).clip(
                MIN_PENALTY * n, MAX_PENALTY * n
            )
            penalties = np.append(
                penalties[:FIXED_GROUP_COUNT], updated_penalties[FIXED_GROUP_COUNT:]
            )
    return RidgeFit(coefficients, penalties, fitted)


def solve_ridge(features: Array, y: Array, groups: Integers, penalties: Array) -> RidgeFit:
    """A linear fit with the given `penalties`."""
    cholesky = factorize_penalized(features.T @ features, penalties[groups])
    coefficients = lapack.dpotrs(cholesky, y @ features, lower=True)[0]
    return RidgeFit(coefficients, penalties, features @ coefficients)


def compute_gram(*blocks: Array, weights: Array) -> Array:
    """The weighted inner products of the columns of `blocks`, without a copy of all their rows."""
    gram = np.zeros((sum(block.shape[1] for block in blocks),) * 2)
    for batch in list_batches(len(weights)):
        weighted_design = np.hstack([block[batch] for block in blocks])
        weighted_design *= np.sqrt(weights[batch, None])
        gram += weighted_design.T @ weighted_design
    return gram


def factorize_penalized(gram: Array, penalties: Array) -> Array:
    """The lower Cholesky factor of `gram` with `penalties` added to its diagonal."""
    matrix = np.array(gram.T, order="F")
    np.fill_diagonal(matrix, gram.diagonal() * (1 + 1e-11) + penalties)
    return np.asarray(lapack.dpotrf(matrix, lower=True, overwrite_a=True)[0])
