"""The noise's variance function and skewness, and the critical values that they imply."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from minimaxlab.numerics.arrays import Array, Integers
from minimaxlab.smoothing.grid import Bins

RELATIVE_BANDWIDTHS = (1 / 4, 1 / 10, 1 / 25)  # as fractions of the cell count
PRIOR_COUNT = 2  # pseudo-observations that shrink each local variance towards the pooled variance
MIN_GAIN = 2  # the log-likelihood gain required to select a non-constant variance
MIN_VARIANCE = 1e-14


@dataclass(frozen=True)
class Noise:
    """Each cell's smoothed and raw mean squared residual; the standardised residuals' skewness."""

    variance: Array
    raw_variance: Array
    skewness: float

    @classmethod
    def from_residuals(cls, bins: Bins, cells: Integers, residuals: Array) -> Noise:
        """Estimate from `residuals`, whose flat cell indices are `cells`."""
        squares = residuals * residuals
        variance, _ = estimate_variance(bins, cells, squares)
        square_sums, cube_sums = (
            np.bincount(cells, power, len(bins.count)) for power in (squares, squares * residuals)
        )
        skewness = float(np.sum(cube_sums / variance**1.5) / len(residuals))
        return cls(variance, square_sums / np.maximum(bins.count, 1), skewness)

    @property
    def is_homoscedastic(self) -> bool:
        return bool(np.ptp(self.variance) == 0)

    @property
    def variances(self) -> Array:
        """Both estimates, in columns. The smoothed one can miss a local peak; the raw one is noisy."""
        return np.column_stack([self.variance, self.raw_variance])

    def adjust_quantile(self, z: float, weights: Array, variance: Array, count: Array) -> Array:
        """The lower and upper critical values that replace `z` for a studentised weighted sum.

        The leading Cornish–Fisher terms allow for a variance that is estimated from the few
        observations with large `weights`, and for skewness. A term with a long right tail extends
        only the upper limit, and conversely. Cells are on the last axis.
        """
        count = np.maximum(count, 1)
        loading = weights * (np.sqrt(variance) / count)
        variance_terms = loading * loading * count
        total = variance_terms.sum(axis=-1).clip(1e-100)
        cubes = variance_terms * loading
        signed_moment, absolute_moment = (
            self.skewness * cubes.sum(axis=-1),
            np.abs(cubes).sum(axis=-1),
        )
        skewness = (
            (abs(self.skewness) * absolute_moment + np.array([-signed_moment, signed_moment]))
            / 2
            / total**1.5
        )
        concentration = np.vecdot(cubes, loading) / total**2
        skewness_term = skewness * (2 * z * z + 1) / 6 + 5 * skewness**2 * z * (4 * z * z - 1) / 72
        return np.asarray(z + skewness_term + concentration * z * (z * z + 1) / 4)


def estimate_variance(bins: Bins, cells: Integers, squares: Array) -> tuple[Array, Array]:
    """Each cell's kernel average of the squared residuals `squares`, with and without its own."""
    square_sums, sample_size = np.bincount(cells, squares, len(bins.count)), len(squares)
    pooled_variance = max(float(square_sums.sum()) / sample_size, MIN_VARIANCE)
    # Heavy tails make a variance harder to estimate, so they discount the likelihood.
    dispersion = max(float(squares @ squares) / sample_size / pooled_variance**2 - 1, 2)
    variance = best_held_out = np.full(len(square_sums), pooled_variance)
    best_deviance = sample_size * (1 + np.log(pooled_variance)) - MIN_GAIN * dispersion
    sums, prior = np.array([square_sums, bins.count]), PRIOR_COUNT * np.c_[[pooled_variance, 1]]
    for bandwidth in RELATIVE_BANDWIDTHS:
        kernel_sums = _compute_kernel_sums(sums, bins.grid.shape, bandwidth) + prior
        held_out = np.divide(*(kernel_sums - sums)).clip(MIN_VARIANCE)
        deviance = np.sum(square_sums / held_out + bins.count * np.log(held_out))
        if deviance < best_deviance:
            variance, best_held_out, best_deviance = np.divide(*kernel_sums), held_out, deviance
    return variance, best_held_out


def compute_inflation(sample_size: int, parameter_count: float) -> float:
    """The factor that gives the residuals of a fit the variance of the noise."""
    return float(np.sqrt(sample_size / max(sample_size - parameter_count, 1)))


def _compute_kernel_sums(sums: Array, shape: tuple[int, ...], bandwidth: float) -> Array:
    """Gaussian-weighted sums over neighbouring cells, with weight 1 at lag 0."""
    widths = [bandwidth * size for size in shape]
    radii = [int(3 * width) for width in widths]
    filtered_values = gaussian_filter(
        sums.reshape(-1, *shape), widths, mode="constant", radius=radii, axes=range(-len(shape), 0)
    )
    for width, radius in zip(widths, radii, strict=True):
        filtered_values *= np.exp(-((np.arange(-radius, radius + 1) / width) ** 2) / 2).sum()
    return np.asarray(filtered_values.reshape(sums.shape))
