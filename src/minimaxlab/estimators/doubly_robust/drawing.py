"""The plots of an effect's projection and of overlap, drawn from histograms of the observations."""

__lazy_modules__ = ["matplotlib.axes"]

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from minimaxlab.estimators import plotting
from minimaxlab.estimators.results import Band
from minimaxlab.numerics.arrays import Array, Integers, Mask
from minimaxlab.validation.encoders import ColumnEncoder
from minimaxlab.validation.strata import format_column_label

PROPENSITY_EDGES = np.linspace(0, 1, 41)


@dataclass(frozen=True)
class ColumnHistogram:
    """One column of `on`: the smaller arm's size in each bin, or at each level of a category."""

    encoder: ColumnEncoder
    span: tuple[float, float]
    median: float
    centers: Array
    counts: Integers

    @classmethod
    def from_column(
        cls, column: Array, encoder: ColumnEncoder, treated: Mask, in_target: Mask
    ) -> ColumnHistogram:
        values = np.unique(column[in_target])
        span = float(values[0]), float(values[-1])
        if encoder.levels:
            centers, edges = values, np.append(values, values[-1] + 1) - 0.5
        else:
            edges = np.linspace(*span, min(plotting.BAR_COUNT, len(values)) + 1)
            centers = (edges[1:] + edges[:-1]) / 2
        counts = np.minimum(*(np.histogram(column[arm], edges)[0] for arm in (treated, ~treated)))
        return cls(encoder, span, float(np.median(column[in_target])), centers, counts)


@dataclass(frozen=True)
class PropensityHistogram:
    untreated_counts: Integers
    treated_counts: Integers

    @classmethod
    def from_arms(cls, propensity: Array, treated: Mask) -> PropensityHistogram:
        arms = (~treated, treated)
        return cls(*(np.histogram(propensity[arm], PROPENSITY_EDGES)[0] for arm in arms))


def draw_overlap(ax: Axes, histogram: PropensityHistogram) -> None:
    """Counts on a logarithmic scale, so that a few observations in an arm's tail are visible."""
    for name, counts, line_style in [
        ("untreated", histogram.untreated_counts, "--"),
        ("treated", histogram.treated_counts, "-"),
    ]:
        label = f"{name} ({counts.sum():,})"
        outline = ax.stairs(counts, PROPENSITY_EDGES, label=label, linestyle=line_style)
        ax.stairs(counts, PROPENSITY_EDGES, fill=True, color=outline.get_edgecolor(), alpha=0.2)
    ax.set(xlabel="propensity", ylabel="observations", xlim=(0, 1), yscale="log")
    ax.set_ylim(bottom=0.7)
    ax.legend(frameon=False)


def draw_effect(
    ax: Axes,
    compute_band: Callable[[Array], Band],
    histograms: Sequence[ColumnHistogram],
    axis: int,
) -> list[str]:
    """Draw along column `axis`. Return labels for the continuous columns that are fixed."""
    encoders, along = [histogram.encoder for histogram in histograms], histograms[axis]
    levels = along.encoder.levels
    grid = along.centers if levels else np.linspace(*along.span, 300)
    points = np.tile([histogram.median for histogram in histograms], (len(grid), 1))
    points[:, axis] = grid
    group_columns = [j for j, encoder in enumerate(encoders) if encoder.levels and j != axis]
    groups = list(itertools.product(*(histograms[j].centers for j in group_columns)))
    for group_index, codes in enumerate(groups):
        points[:, group_columns] = codes
        label = ", ".join(
            f"{format_column_label(encoders[j].name)} = {encoders[j].levels[int(code)]}"
            for j, code in zip(group_columns, codes, strict=True)
        )
        band = compute_band(points)
        if levels:
            offset = 0.4 * ((group_index + 0.5) / len(groups) - 0.5)
            margins = [band.estimate - band.low, band.high - band.estimate]
            ax.errorbar(grid + offset, band.estimate, margins, fmt="o", label=label or "estimate")
        else:
            plotting.draw_curve(ax, grid, band, label or "estimate")
    if levels:
        ticks = zip(grid, along.counts, strict=True)
        ax.set_xticks(grid, [f"{levels[int(code)]}\n({count:,})" for code, count in ticks])
        ax.set_xlim(along.span[0] - 0.5, along.span[1] + 0.5)
        ax.legend(title="(size of the smaller arm)")
    else:
        counts = along.counts.astype(float)
        plotting.draw_histogram(ax, along.centers, along.span, count=counts, label="smaller arm")
        legend_box = (0, plotting.BAR_HEIGHT, 1, 1 - plotting.BAR_HEIGHT)  # above the histogram
        ax.legend(bbox_to_anchor=legend_box, frameon=False)
    return [
        f"{format_column_label(encoder.name)} = {points[0, j]:.4g}"
        for j, encoder in enumerate(encoders)
        if j != axis and not encoder.levels
    ]
