"""Array types, and product grids."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]


def build_product_grid(axes: Sequence[ArrayLike]) -> Array:
    """The Cartesian product of `axes`, in lexicographic order: shape (point count, len(axes))."""
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
