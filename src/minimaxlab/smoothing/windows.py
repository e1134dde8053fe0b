"""Local quadratics in windows of seven blocks per axis, from the full range down to single cells."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from minimaxlab.numerics.arrays import Array, Integers, Mask, build_product_grid
from minimaxlab.numerics.polynomials import evaluate_monomials, list_multi_indices
from minimaxlab.smoothing.grid import Bins, Grid

# No conic meets all 7 × 7 blocks, so a fit that weights its blocks equally is stable.
BLOCKS_PER_AXIS = 7
MAX_LEVERAGE = 0.99


@dataclass(frozen=True)
class Windows:
    """Every window of one size. Arrays have the windows on their first axis, then the blocks."""

    blocks: Grid
    centre: Array
    half_side: Array
    count: Array
    y: Array
    variance: Array
    design: Array  # each block's mean monomials, in coordinates that map its window to [−1, 1]

    @classmethod
    def from_bins(cls, bins: Bins, variance: Array) -> Windows:
        """The windows whose blocks are the cells of `bins`, with this noise `variance` in each."""
        grid, dim = bins.grid, bins.x.shape[1]
        indices = np.arange(len(bins.count)).reshape(grid.shape)
        members = sliding_window_view(indices, (BLOCKS_PER_AXIS,) * dim)
        members = members.reshape(-1, BLOCKS_PER_AXIS**dim)
        low = build_product_grid([edges[:-BLOCKS_PER_AXIS] for edges in grid.edges])
        high = build_product_grid([edges[BLOCKS_PER_AXIS:] for edges in grid.edges])
        half_side = (high - low) / 2
        centre, count = low + half_side, bins.count[members]
        design = evaluate_monomials((bins.x[members] - centre[:, None]) / half_side[:, None], 2)
        for index, alpha in enumerate(list_multi_indices(dim, 2)):
            if sum(alpha) == 2:
                a, b = np.repeat(range(dim), alpha)
                area = half_side[:, a] * half_side[:, b]
                design[..., index] += bins.covariance[members, a, b] / area[:, None]
        return cls(grid, centre, half_side, count, bins.y[members], variance[members], design)

    def locate_points(self, points: Array) -> Integers:
        """The index of the window centred on each point's block, or the nearest inside the cube."""
        starts = self.blocks.locate_cells(points) - BLOCKS_PER_AXIS // 2
        shape = [size - BLOCKS_PER_AXIS + 1 for size in self.blocks.shape]
        return np.asarray(np.ravel_multi_index(tuple(starts.T), shape, mode="clip"))

    def solve_least_squares(self, *, equal_weights: bool) -> tuple[Array, Mask]:
        """The map from block means to coefficients, and whether it reproduces every quadratic.

        Blocks are weighted by their precision, which is efficient, or equally, which is stable.
        """
        precision = self.count / self.variance.clip(1e-100)
        weight = 1.0 * (self.count > 0) if equal_weights else precision
        weight /= weight.sum(axis=1, keepdims=True).clip(1e-100)
        weighted_design = self.design.mT * weight[:, None]
        gram, identity = weighted_design @ self.design, np.eye(self.design.shape[-1])
        inverse = np.linalg.inv(gram + 1e-14 * identity)
        return inverse @ weighted_design, np.abs(inverse @ gram - identity).max(axis=(1, 2)) < 1e-7

    def inflate_variance(self) -> Windows:
        """A copy whose variances are at least the blocks' squared deleted residuals from a plane.

        A few outliers then cannot be significant, even if the spline interpolates them.
        """
        is_linear = np.sum(list_multi_indices(self.centre.shape[1], 2), axis=1) < 2
        design = self.design[..., is_linear]
        weights = self.count / self.count.sum(axis=1, keepdims=True).clip(1)
        weighted_design = design.mT * weights[:, None]
        gram = weighted_design @ design + 1e-14 * np.eye(design.shape[-1])
        operator = np.linalg.solve(gram, weighted_design)
        leverage = np.vecdot(design, operator.mT).clip(0, MAX_LEVERAGE)
        residuals = (self.y - np.matvec(design, np.matvec(operator, self.y))) / (1 - leverage)
        return replace(self, variance=np.maximum(self.variance, residuals**2))

    def compute_standard_error(
        self, weights: Array, window_index: Integers | slice = slice(None)
    ) -> Array:
        """The standard error of a weighted sum of the block means in each indexed window."""
        mean_variance = (self.variance / np.maximum(self.count, 1))[window_index]
        return np.asarray(np.sqrt(np.vecdot(weights * weights, mean_variance)))


def iterate_windows(bins: Bins, variance: Array) -> Iterator[Windows]:
    """The windows of each size, from coarse to fine in steps of √2.

    If `variance` has several columns, each block takes the largest of their means in it.
    """
    max_level = int(2 * math.log2(min(bins.grid.shape) / BLOCKS_PER_AXIS))
    for level in range(max_level + 1):
        block_count = round(BLOCKS_PER_AXIS * 2 ** (level / 2))
        blocks, variances = bins.merge_cells(block_count, variance.reshape(len(variance), -1))
        yield Windows.from_bins(blocks, variances.max(axis=1))
