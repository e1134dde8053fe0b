"""Functions of one column (factors), and their products (terms)."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtri

from minimaxlab.numerics.arrays import Array, Integers

BATCH_SIZE = 2048
MAX_INDICATORS = 32  # the most frequent levels of a category, which may enter terms
MAX_POLYNOMIAL_ARGUMENT = 4.0  # in standard deviations
WARP_PROBABILITIES = np.linspace(0.01, 0.99, 33)
WARP_SCALES = (100, 3, 1, 0.3, 0.1)  # the first is almost the identity


class Factor(NamedTuple):
    """A function of one standardised column. `knot` is a threshold, a level or a degree."""

    column: int
    kind: Literal["linear", "power", "warp", "chebyshev", "hinge", "step", "level"]
    knot: float = 0.0


Term = tuple[Factor, ...]  # sorted, with at most one factor for each column


class Basis:
    """The scaling of each column, learned from training rows, and the factors defined on it.

    `level_counts` is 0 for a numeric column. A category's column holds its codes.
    """

    def __init__(self, x: Array, level_counts: Integers) -> None:
        self.level_counts = level_counts
        is_numeric = level_counts == 0
        # Limits far outside the bulk of each column, so that one outlier cannot set its scale.
        low, high = np.quantile(x, [0.02, 0.98], axis=0)
        margin = np.where(is_numeric & (high > low), 3 * (high - low), np.inf)
        self.limits = low - margin, high + margin
        clipped_x = x.clip(*self.limits)
        self.center = np.where(is_numeric, clipped_x.mean(axis=0), 0)
        magnitude = np.abs(clipped_x - self.center).max(axis=0)
        is_scaled = is_numeric & (np.ptp(clipped_x, axis=0) > 0)
        relative = (clipped_x - self.center) / np.where(is_scaled, magnitude, 1)  # cannot overflow
        self.scale = np.where(is_scaled, magnitude * relative.std(axis=0), 1)
        self.scale[is_numeric & ~is_scaled] = np.inf  # a constant column stays 0 on new rows
        z = self.standardize(x)
        self.minimum, self.maximum = z.min(axis=0), z.max(axis=0)
        self.warp_center, self.warp_scale = _fit_warps(z)
        self.means: dict[Factor, float] = {}

    def standardize(self, x: Array) -> Array:
        """The columns that factors take, in column-major order."""
        return np.asfortranarray((x.clip(*self.limits) - self.center) / self.scale)

    def list_factors(self, z: Array, column: int, *, is_active: bool) -> list[Factor]:
        """A column's candidate factors: a few, or a fine grid of them if it `is_active`."""
        values = z[:, column]
        if self.level_counts[column]:
            counts = np.bincount(values.astype(np.int64))
            levels = np.argsort(-counts, kind="stable")[:MAX_INDICATORS]
            return [Factor(column, "level", float(level)) for level in levels if counts[level]]
        sorted_values = np.sort(values)
        jumps = np.flatnonzero(np.diff(sorted_values) > 1e-9)
        factors = [Factor(column, "linear")]
        if len(jumps) < 2:
            return factors

        def find_knots(count: int) -> list[float]:
            ranks = np.arange(1, count + 1) * len(values) / (count + 1)
            indices = np.unique(jumps[np.searchsorted(jumps, ranks).clip(max=len(jumps) - 1)])
            return list((sorted_values[indices] + sorted_values[indices + 1]) / 2)

        step_count = 15 if is_active else 3
        factors += [
            Factor(column, "power", 2),
            Factor(column, "chebyshev", 2),
            Factor(column, "chebyshev", 3),
        ]
        if self.warp_scale[column] <= 1:
            factors += [Factor(column, "warp")]
        factors += [Factor(column, "step", knot) for knot in find_knots(step_count)]
        if is_active:
            factors += [Factor(column, "power", 3)]
            factors += [Factor(column, "hinge", knot) for knot in find_knots(7)]
        return factors

    def evaluate_factor(self, z: Array, factor: Factor) -> Array:
        """The factor's values, centred on the rows of the first call, which are the training rows."""
        column, kind, knot = factor
        values = z[:, column]
        match kind:
            case "power":
                limit = MAX_POLYNOMIAL_ARGUMENT
                values = values.clip(
                    max(self.minimum[column] - 1, -limit), min(self.maximum[column] + 1, limit)
                )
                values = values * values * (values if knot == 3 else 1)
            case "warp":
                values = np.arcsinh((values - self.warp_center[column]) / self.warp_scale[column])
            case "chebyshev":  # close to ±cos(knot·π·Φ(z)): bounded, and orthogonal if z is normal
                u = np.tanh(1.35 * values)
                values = 2 * u * u - 1 if knot == 2 else u * (4 * u * u - 3)
            case "hinge":  # zero on the side that has the mean
                values = np.maximum(values - knot if knot > 0 else knot - values, 0)
            case "step":
                values = (values > knot).astype(float)
            case "level":
                values = (values == knot).astype(float)
        if factor not in self.means:
            self.means[factor] = float(values.mean())
        return values - self.means[factor]

    def evaluate_terms(self, z: Array, terms: Sequence[Term]) -> Array:
        """One column for each term. The empty term is the constant 1."""
        factors = {factor for term in terms for factor in term}
        values = {factor: self.evaluate_factor(z, factor) for factor in factors}
        products = np.ones((len(terms), len(z)))
        for product, term in zip(products, terms, strict=True):
            for factor in term:
                product *= values[factor]
        return products.T


def list_batches(row_count: int) -> list[slice]:
    """Ranges of rows short enough that temporary arrays stay small."""
    return [slice(start, start + BATCH_SIZE) for start in range(0, row_count, BATCH_SIZE)]


def _fit_warps(z: Array) -> tuple[Array, Array]:
    """For each column, the (c, s) on a grid for which arcsinh((z − c)/s) is closest to normal."""
    quantiles = np.quantile(z, WARP_PROBABILITIES, axis=0)
    centers = np.repeat(quantiles[[len(quantiles) // 2, 0, -1]], len(WARP_SCALES), axis=0)
    scales = np.tile(WARP_SCALES, 3)
    warped_quantiles = np.arcsinh((quantiles[:, None] - centers) / scales[:, None])
    warped_quantiles -= warped_quantiles.mean(axis=0)
    covariance = np.tensordot(ndtri(WARP_PROBABILITIES), warped_quantiles, 1)
    correlation = covariance / np.maximum(np.linalg.norm(warped_quantiles, axis=0), 1e-12)
    best_index = correlation.round(9).argmax(axis=0)
    return centers[best_index, np.arange(z.shape[1])], scales[best_index]
