"""Histogram regression on a fixed partition."""

from minimaxlab.histogram.fitting import MAX_CELLS, HistogramFit, fit_histogram
from minimaxlab.histogram.meshes import bins_for_bandwidth, optimal_bins

__all__ = ["MAX_CELLS", "HistogramFit", "bins_for_bandwidth", "fit_histogram", "optimal_bins"]
