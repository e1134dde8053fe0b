"""The partition of the unit cube into bins^d congruent cubes, numbered lexicographically."""

import numpy as np

from minimaxlab.numerics.arrays import Array, Integers, build_product_grid


def find_bin_index(x: Array, bins: int, precision: type[np.floating] = np.float64) -> Integers:
    """The bin of each coordinate. The float j / bins goes to bin j, and 1 to the last bin.

    `precision` is the type in which `x` was recorded. The edges are rounded to it as `x` was, so
    that 0.7 opens its bin though its float32 is below its float64.
    """
    scaled_x = x * bins
    if bins & (bins - 1):  # the product is exact only for a power of two
        index = np.rint(scaled_x, out=scaled_x)
        index -= x < (index / bins).astype(precision, copy=False)
    else:
        index = np.floor(scaled_x, out=scaled_x)
    return np.minimum(index, bins - 1, out=index).astype(np.int64)


def flatten_index(index: Integers, bins: int | tuple[int, ...]) -> Integers:
    """The row-major index of a cell, for one bin count or one per axis: shape (..., d) to (...)."""
    flat_index = index[..., 0]
    for axis in range(1, index.shape[-1]):
        flat_index = (
            flat_index * (bins[axis] if isinstance(bins, tuple) else bins) + index[..., axis]
        )
    return flat_index


def locate_points(
    x: Array, bins: int, precision: type[np.floating] = np.float64
) -> tuple[Integers, Array]:
    """Each point's cube, and its coordinates in [0, 1]^d relative to that cube."""
    index = find_bin_index(x, bins, precision)
    return flatten_index(index, bins), x * bins - index


def build_corners(bins: int, dim: int) -> Array:
    """The lower corner of every cube: shape (bins^d, d)."""
    return build_product_grid([np.arange(bins) / bins] * dim)


def build_midpoints(bins: int, dim: int) -> Array:
    """The centre of every cube: shape (bins^d, d)."""
    return build_product_grid([(np.arange(bins) + 0.5) / bins] * dim)
