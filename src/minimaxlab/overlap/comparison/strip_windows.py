"""Population windows near the centre of the thin strip, by quadrature, for arbitrarily large n."""

from collections.abc import Callable

import numpy as np

from minimaxlab.numerics.arrays import Array, build_product_grid
from minimaxlab.numerics.quadrature import build_gauss_rule, build_tensor_rule
from minimaxlab.overlap.propensities import ThinStrip
from minimaxlab.smoothing.grid import Bins, Grid
from minimaxlab.smoothing.windows import BLOCKS_PER_AXIS, Windows

COUNT_SCALE = 1e100  # keeps every block's expected count above 1


def build_population_window(
    law: ThinStrip, response: Callable[[Array], Array], point: Array, half_side: float
) -> Windows:
    """The noiseless window centred on `point`, with the standard errors of n = 1 and variance 1.

    Coordinates are offsets from the strip's centre, which keeps small ones exact. The radial part of
    the propensity must stay below 3/4.
    """
    unit_edges = np.linspace(-1, 1, BLOCKS_PER_AXIS + 1)
    grid = Grid(tuple(centre + half_side * unit_edges for centre in point))
    offsets, weights = build_tensor_rule(build_gauss_rule(4), 2)
    corners = build_product_grid([edges[:-1] for edges in grid.edges])[:, None]
    side = 2 * half_side / BLOCKS_PER_AXIS
    x = corners + side * offsets
    # The strip has separate quadrature nodes, on its intersection with each block.
    width = np.abs(x[..., 0]) ** law.exponent
    bottom, top = (np.clip(end, corners[..., 1], corners[..., 1] + side) for end in (-width, width))
    strip_nodes = np.stack([x[..., 0], bottom + (top - bottom) * offsets[:, 1]], axis=-1)
    radial = law.radial.evaluate_at_radius(np.abs(x).max(axis=-1))
    masses = np.array([radial * side, (top - bottom) / 4]) * side * weights
    nodes = np.reshape([x, strip_nodes], (-1, 2))
    bins = Bins.from_samples(grid, nodes, response(nodes), COUNT_SCALE * masses.ravel())
    return Windows.from_bins(bins, np.full_like(bins.count, COUNT_SCALE))
