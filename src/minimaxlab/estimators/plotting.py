"""The parts of the estimators' plots: a curve with its band, and a histogram of the observations."""

__lazy_modules__ = ["matplotlib", "matplotlib.axes"]


import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes

from minimaxlab.estimators.results import Band
from minimaxlab.numerics.arrays import Array

BAR_COUNT = 25
BAR_HEIGHT = 0.12  # of the tallest bar, as a fraction of the axes' height
LOW_COUNT_THRESHOLD = 5


def get_or_create_axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    return pyplot.subplots(layout="constrained")[1]


def draw_curve(ax: Axes, x: Array, curve: Band | Array, label: str) -> None:
    """A line in the next colour, with its band if it has one."""
    (line,) = ax.plot(x, curve.estimate if isinstance(curve, Band) else curve, label=label)
    if isinstance(curve, Band):
        ax.fill_between(x, curve.low, curve.high, color=line.get_color(), alpha=0.2, linewidth=0)


def draw_histogram(
    ax: Axes,
    x: Array,
    span: tuple[float, float],
    *,
    count: Array | None = None,
    label: str = "observations",
) -> None:
    """Below the curves, a histogram of `x`, hatched where counts are low. Call it last."""
    counts, edges = np.histogram(x, np.clip(len(np.unique(x)), 1, BAR_COUNT), span, weights=count)
    bottom, top = ax.get_ylim()
    ax.set_ylim(bottom - 1.2 * BAR_HEIGHT * (top - bottom), top)
    transform = ax.get_xaxis_transform()
    heights = BAR_HEIGHT * counts / max(counts.max(), 1)
    ax.stairs(heights, edges, fill=True, color="0.75", transform=transform, label=label)
    if (counts < LOW_COUNT_THRESHOLD).any():
        ax.stairs(
            BAR_HEIGHT * (counts < LOW_COUNT_THRESHOLD),
            edges,
            fill=True,
            facecolor="none",
            edgecolor="0.45",
            hatch="////",
            linewidth=0,
            transform=transform,
            label=f"fewer than {LOW_COUNT_THRESHOLD}",
        )
    ax.legend()
