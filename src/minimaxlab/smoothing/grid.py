"""A grid on the unit cube, and per-cell summaries that make later steps independent of n."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from minimaxlab.numerics.arrays import Array, Integers, build_product_grid
from minimaxlab.numerics.partitions import flatten_index

BUCKET_COUNT = 2**16
# By dimension. Cells must shrink faster than any window that the adaptive rate requires.
MIN_CELLS = {1: 256, 2: 32}


@dataclass(frozen=True)
class Grid:
    """A product grid, given by its edges on each axis. Its *nodes* are the corners of its cells."""

    edges: tuple[Array, ...]

    @classmethod
    def from_points(cls, x: Array) -> Grid:
        """Edges halfway between even spacing and quantiles, to suit sparse and dense regions."""
        sample_size, dim = x.shape
        levels = np.linspace(0, 1, max(MIN_CELLS[dim], round(sample_size ** (1 / (dim + 1)))) + 1)
        ranks = np.rint(levels * (sample_size - 1)).astype(int)
        edges = []
        for column in x.T:
            quantiles = np.r_[0, np.sort(column)[ranks], 1]
            mixture_cdf = (quantiles + np.r_[0, levels, 1]) / 2
            edges.append(np.unique(np.interp(levels, mixture_cdf, quantiles)))
        return cls(tuple(edges))

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of cells on each axis."""
        return tuple(len(edges) - 1 for edges in self.edges)

    @property
    def nodes(self) -> Array:
        return build_product_grid(self.edges)

    def merge_cells(self, max_cells: int) -> Grid:
        """The grid on an evenly spaced subset of the edges, with at most `max_cells` per axis."""
        indices = (np.linspace(0, k, min(max_cells, k) + 1).astype(int) for k in self.shape)
        return Grid(tuple(edges[i] for edges, i in zip(self.edges, indices, strict=True)))

    def locate_cells(self, x: Array) -> Integers:
        """Each point's cell index on each axis: shape (n, d)."""
        return np.array(list(map(_search_edges, self.edges, x.T, strict=True))).T

    def interpolate_values(self, values: Array, x: Array) -> Array:
        """Multilinear interpolation at `x` of `values` at the nodes, which may have leading axes."""
        cells = self.locate_cells(x).T
        fractions = [
            (column - edges[cell]) / np.diff(edges)[cell]
            for edges, column, cell in zip(self.edges, x.T, cells, strict=True)
        ]
        table: Any = values.reshape(*values.shape[:-1], *(size + 1 for size in self.shape))
        corners: list[Array] = [
            table[(..., *(cell + step for cell, step in zip(cells, steps, strict=True)))]
            for steps in itertools.product((0, 1), repeat=len(cells))
        ]
        for fraction in reversed(fractions):
            corners = [
                (1 - fraction) * lower + fraction * upper
                for lower, upper in zip(corners[::2], corners[1::2], strict=True)
            ]
        return corners[0]


@dataclass(frozen=True)
class Bins:
    """For each cell of a grid: the observation count, the means of x and y, the covariance of x."""

    grid: Grid
    count: Array
    x: Array
    y: Array
    covariance: Array

    @classmethod
    def from_samples(cls, grid: Grid, x: Array, y: Array, weights: Array | None = None) -> Bins:
        """Summarise observations, with optional frequency `weights`."""
        return cls.from_cells(grid, flatten_index(grid.locate_cells(x), grid.shape), x, y, weights)

    @classmethod
    def from_cells(
        cls, grid: Grid, cells: Integers, x: Array, y: Array, weights: Array | None = None
    ) -> Bins:
        """As `from_samples`, given the flat cell indices `cells` of `x`."""
        count = np.bincount(cells, weights, math.prod(grid.shape)).astype(float)

        def compute_means(values: Array) -> Array:
            sums = np.bincount(cells, values if weights is None else weights * values, len(count))
            return np.asarray(sums / np.maximum(count, 1))

        centres = np.array([compute_means(column) for column in x.T])
        # Ties lie on an edge, and rounding must not take their mean across it.
        low = build_product_grid([edges[:-1] for edges in grid.edges])
        high = build_product_grid([np.nextafter(edges[1:], -np.inf) for edges in grid.edges])
        centres = centres.clip(low.T, high.T)
        offsets = [column - centre[cells] for column, centre in zip(x.T, centres, strict=True)]
        covariance = np.array([[compute_means(a * b) for a in offsets] for b in offsets])
        return cls(grid, count, centres.T, compute_means(y), covariance.T)

    def merge_cells(self, max_cells: int, variance: Array) -> tuple[Bins, Array]:
        """The same observations on a coarser grid, and the cell means of each `variance` column."""
        grid, dim = self.grid.merge_cells(max_cells), self.x.shape[1]
        cells = flatten_index(grid.locate_cells(self.x), grid.shape)
        between = Bins.from_cells(grid, cells, self.x, self.y, self.count)
        within = np.column_stack([variance, self.covariance.reshape(-1, dim * dim)])
        sums = np.zeros((len(between.count), within.shape[1]))
        np.add.at(sums, cells, self.count[:, None] * within)
        means = sums / np.maximum(between.count, 1)[:, None]
        covariance = between.covariance + means[:, -dim * dim :].reshape(-1, dim, dim)
        merged_variance = means[:, : -dim * dim].reshape(-1, *variance.shape[1:])
        return Bins(grid, between.count, between.x, between.y, covariance), merged_variance


def _search_edges(edges: Array, x: Array) -> Integers:
    """Binary search. For a long `x`, a lookup table resolves the buckets that contain no edge."""
    inner_edges = edges[1:-1]
    if len(x) < BUCKET_COUNT:
        return np.searchsorted(inner_edges, x, side="right")

    def find_buckets(values: Array) -> Integers:
        return np.asarray((values - edges[0]) * (BUCKET_COUNT / (edges[-1] - edges[0])), np.int64)

    edge_counts = np.bincount(find_buckets(inner_edges), minlength=BUCKET_COUNT + 1)
    lookup_table = np.where(edge_counts, -1, edge_counts.cumsum())
    cells: Integers = lookup_table.take(find_buckets(x), mode="clip")
    unresolved_indices = np.flatnonzero(cells < 0)
    cells[unresolved_indices] = np.searchsorted(inner_edges, x[unresolved_indices], side="right")
    return cells
