"""Lepski's interval (the book's *guard*): any prediction clipped into it has the adaptive rate."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from minimaxlab.numerics.arrays import Array, Mask
from minimaxlab.numerics.lepski import select_level
from minimaxlab.numerics.polynomials import evaluate_monomials
from minimaxlab.smoothing.windows import Windows

# A fit's bias is at most the sum of its absolute weights times the best quadratic's error.
MAX_WEIGHT_SUM = 8
RADIUS_MULTIPLIER = 2  # any multiple keeps the rate; this one seldom clips an accurate learner
MAX_RADIUS = 1e100  # where no window has a fit; finite, so that it can be interpolated


@dataclass(frozen=True)
class LocalFits:
    """By window size and point: the fit, and its standard error, infinite if none is admissible."""

    value: Array
    standard_error: Array

    @classmethod
    def from_windows(cls, points: Array, levels: Iterable[Windows]) -> LocalFits:
        """In each point's window of each size, the admissible fit with the smaller standard error."""
        selected_fits = []
        for windows in levels:
            window_index, fits = windows.locate_points(points), []
            for equal_weights in (False, True):
                weights, is_admissible = compute_weights(windows, points, equal_weights)
                error = windows.compute_standard_error(weights, window_index)
                value = np.vecdot(weights, windows.y[window_index])
                fits.append([value, np.where(is_admissible, error, np.inf)])
            efficient, stable = fits
            selected_fits.append(np.where(efficient[1] <= stable[1], efficient, stable))
        return cls(*np.swapaxes(selected_fits, 0, 1))

    def compute_interval(self, threshold: float) -> Array:
        """The interval's endpoints, if no fit's noise exceeds `threshold` standard errors."""
        level, radius = select_level(self.value, threshold * self.standard_error, pooled=True)
        centre = np.take_along_axis(self.value, level[None], axis=0)[0]
        half_width = np.minimum(RADIUS_MULTIPLIER * radius, MAX_RADIUS)
        return np.asarray(centre + np.outer([-1, 1], half_width))


def compute_weights(windows: Windows, points: Array, equal_weights: bool) -> tuple[Array, Mask]:
    """The local quadratic's weights on the block means at each point, and its admissibility."""
    operator, is_exact = windows.solve_least_squares(equal_weights=equal_weights)
    index = windows.locate_points(points)
    monomials = evaluate_monomials((points - windows.centre[index]) / windows.half_side[index], 2)
    weights = (monomials[:, None] @ operator[index])[:, 0]
    is_stable = equal_weights & (windows.count.min(axis=1) > 0)
    is_bounded = is_stable[index] | (np.abs(weights).sum(axis=1) <= MAX_WEIGHT_SUM)
    return weights, is_exact[index] & is_bounded


def compute_noise_threshold(sample_size: int) -> float:
    """√(2 log n), which each of the o(n) fits' noise exceeds with probability at most 2/n."""
    return float(np.sqrt(2 * np.log(sample_size)))
