"""The guarded smoother on the unit cube: a spline, clipped into Lepski's interval."""

from dataclasses import dataclass

import numpy as np

from minimaxlab.numerics.arrays import Array
from minimaxlab.numerics.partitions import flatten_index
from minimaxlab.smoothing.grid import Bins, Grid
from minimaxlab.smoothing.lepski_interval import LocalFits, compute_noise_threshold
from minimaxlab.smoothing.noise import Noise, compute_inflation
from minimaxlab.smoothing.smoother import SplineModel
from minimaxlab.smoothing.windows import iterate_windows
from minimaxlab.smoothing.winsorizing import fit_winsorized, has_outliers


@dataclass(frozen=True)
class ClippedSmoother:
    """A fit to outcomes of unit variance. The spline and the interval are stored at the nodes."""

    bins: Bins
    noise: Noise
    spline_values: Array
    lepski_interval: Array
    outcome_range: tuple[float, float]

    def predict(self, x: Array, predictions: Array | None = None) -> Array:
        """The spline at `x`, or another learner's `predictions`, clipped into the interval."""
        grid = self.bins.grid
        if predictions is not None:
            return np.asarray(predictions.clip(*grid.interpolate_values(self.lepski_interval, x)))
        values = grid.interpolate_values(self.spline_values.clip(*self.lepski_interval), x)
        # An extrapolated spline is unbounded, so it leaves `outcome_range` only if the interval does.
        # That is decided at x: nodes beside nearly collinear data can correctly lie far outside.
        clipped_values = values.clip(*self.outcome_range)
        if (is_outside := clipped_values != values).any():
            values[is_outside] = self.predict(x[is_outside], clipped_values[is_outside])
        return values


def fit_clipped_smoother(x: Array, y: Array) -> ClippedSmoother:
    """Fit by least squares, and again with winsorising under outliers or heteroscedasticity."""
    grid = Grid.from_points(x)
    cells = flatten_index(grid.locate_cells(x), grid.shape)
    nodes, bins = grid.nodes, Bins.from_cells(grid, cells, x, y)

    def estimate_noise(residuals: Array, parameter_count: float) -> Noise:
        inflation = compute_inflation(len(y), parameter_count)
        return Noise.from_residuals(bins, cells, inflation * residuals)

    model = SplineModel(bins)
    spline, background, parameter_count = model.fit(cells, y)
    values = spline(nodes)
    residuals = y - grid.interpolate_values(values, x)
    noise = estimate_noise(residuals, parameter_count)
    residuals += (spline(bins.x) - background(bins.x))[cells]
    needs_winsorizing = not noise.is_homoscedastic or has_outliers(bins, cells, residuals)
    if needs_winsorizing:
        values, parameter_count = fit_winsorized(model, cells, x, y, residuals)
        noise = estimate_noise(y - grid.interpolate_values(values, x), parameter_count)
    levels = iterate_windows(bins, noise.variances)
    if needs_winsorizing:
        levels = (windows.inflate_variance() for windows in levels)
    fits = LocalFits.from_windows(nodes, levels)
    interval = fits.compute_interval(compute_noise_threshold(len(y)))
    return ClippedSmoother(bins, noise, values, interval, (y.min(), y.max()))
