"""What local quadratics show about the curvature: a test of a bound, and an estimate."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from minimaxlab.numerics.arrays import Array
from minimaxlab.numerics.polynomials import list_multi_indices
from minimaxlab.smoothing.fitting import ClippedSmoother
from minimaxlab.smoothing.noise import Noise
from minimaxlab.smoothing.windows import Windows, iterate_windows

SIGNIFICANCE_LEVEL = 1e-3
MIN_CURVATURE = 1e-12


def compute_curvature_ratio(
    levels: Iterable[Windows], noise: Noise, curvature: Array
) -> tuple[float, Array]:
    """A lower confidence bound on the true curvature over `curvature`, and its window's centre.

    A local quadratic's second-order coefficients vanish on planes, so `curvature` bounds them too.
    """
    levels = list(levels)
    exponents = np.array(list_multi_indices(len(curvature), 2))
    is_second_order, square_indices = exponents.sum(axis=1) == 2, exponents.argmax(axis=0)
    test_count = is_second_order.sum() * sum(len(windows.count) for windows in levels)
    z = -ndtri(SIGNIFICANCE_LEVEL / (2 * test_count))
    level_ratios = []
    for windows in levels:
        operator, is_exact = windows.solve_least_squares(equal_weights=False)
        weights = operator[:, is_second_order].swapaxes(0, 1)
        scaled_curvature = (curvature * windows.half_side**2)[:, None]
        remainder_bound = np.vecdot(windows.design[..., square_indices], scaled_curvature) / 2
        critical_values = noise.adjust_quantile(z, weights, windows.variance, windows.count)
        margin = critical_values.max(axis=0) * windows.inflate_variance().compute_standard_error(
            weights
        )
        lower_bound = np.abs(np.vecdot(weights, windows.y)) - margin
        null_bound = np.vecdot(np.abs(weights), remainder_bound).clip(1e-200)
        level_ratios.append(np.where(is_exact, lower_bound / null_bound, 0).max(axis=0))
    ratios = np.concatenate(level_ratios)
    centres = np.concatenate([windows.centre for windows in levels])
    return float(ratios.max()), centres[ratios.argmax()]


def estimate_curvature(fit: ClippedSmoother) -> Array:
    """The fitted curve's largest second derivatives, in windows where they exceed their noise.

    The result has one entry for each axis, and `compute_curvature_ratio` does not reject it.
    """
    bins, noise = fit.bins, fit.noise
    exponents = np.array(list_multi_indices(bins.x.shape[1], 2))
    is_second_order = exponents.sum(axis=1) == 2
    exponents, maxima = exponents[is_second_order], np.full(is_second_order.sum(), MIN_CURVATURE)
    fitted_bins = replace(bins, y=bins.grid.interpolate_values(fit.spline_values, bins.x))
    for level, windows in enumerate(iterate_windows(fitted_bins, noise.variances)):
        operator, is_exact = windows.solve_least_squares(equal_weights=False)
        weights = operator[:, is_second_order].swapaxes(0, 1)
        coefficients = np.abs(np.vecdot(weights, windows.y))
        error = windows.compute_standard_error(weights)
        # The global quadratic's upper confidence limit applies even if the fit is a plane.
        coefficients = coefficients * (coefficients > error) if level else coefficients + 2 * error
        scaled_coefficients = coefficients / np.prod(
            windows.half_side ** exponents[:, None], axis=-1
        )
        maxima = np.maximum(maxima, np.max(scaled_coefficients * is_exact, axis=1))
    # A square's second derivative is twice its coefficient, and 2·v₁·v₂ is at most v₁² + v₂².
    curvature = maxima @ exponents
    ratio, _ = compute_curvature_ratio(iterate_windows(bins, noise.variances), noise, curvature)
    return np.asarray(curvature * max(1, 1.01 * ratio))
