"""Laws that satisfy the tail bound and relocate the low-propensity region (Lemma 3)."""

import numpy as np

from minimaxlab.numerics.arrays import Array, Mask
from minimaxlab.numerics.partitions import build_corners, locate_points
from minimaxlab.overlap.equal_cell.template import Template
from minimaxlab.overlap.propensities import Propensity


class _Blockwise(Propensity):
    """Block i of block_count^d is the base law on the cube of side `side` at `origins[i]`."""

    def __init__(self, base: Propensity, block_count: int, origins: Array, side: float) -> None:
        super().__init__(base.dim, base.gamma)
        self.base, self.tail_constant = base, base.tail_constant
        self.block_count, self.origins, self.side = block_count, origins, side

    def __call__(self, x: Array) -> Array:
        return self.base(self._map_to_base(x))

    def treated_mass(self, low: Array, high: Array, *, refinement: int = 1) -> Array:
        # The base law's quadrature handles its kinks, and applies to any box inside one block.
        is_in_one_block = (
            locate_points(low, self.block_count)[0] == locate_points(high, self.block_count)[0]
        )
        mapped_corners = (
            self._map_to_base(low[is_in_one_block]),
            self._map_to_base(high[is_in_one_block]),
        )
        mass = np.empty(is_in_one_block.shape)
        mass[is_in_one_block] = self.base.treated_mass(*mapped_corners, refinement=refinement)
        mass[is_in_one_block] /= (self.block_count * self.side) ** self.dim
        mass[~is_in_one_block] = super().treated_mass(
            low[~is_in_one_block], high[~is_in_one_block], refinement=refinement
        )
        return mass

    def _map_to_base(self, x: Array) -> Array:
        block_index, z = locate_points(x, self.block_count)
        return np.asarray(self.origins[block_index] + self.side * z)


class TiledLaw(_Blockwise):
    """A tiling by copy_count^d rescaled copies of a law, so that e has several zeros."""

    def __init__(self, base: Propensity, copy_count: int) -> None:
        super().__init__(base, copy_count, np.zeros((copy_count**base.dim, base.dim)), 1.0)


class ShuffledLaw(_Blockwise):
    """A law partitioned into block_count^d blocks, which are randomly permuted."""

    def __init__(self, base: Propensity, block_count: int, rng: np.random.Generator) -> None:
        super().__init__(
            base,
            block_count,
            rng.permutation(build_corners(block_count, base.dim)),
            1 / block_count,
        )


class TiltedLaw(Propensity):
    """A law's propensity under the covariate density c_f + 2(1 − c_f) x₁."""

    def __init__(self, base: Propensity, density_floor: float) -> None:
        super().__init__(base.dim, base.gamma)
        self.base, self.density_floor = base, density_floor
        self.tail_constant = base.tail_constant * (2 - density_floor)  # the density's maximum

    def __call__(self, x: Array) -> Array:
        return self.base(x)

    def evaluate_density(self, x: Array) -> Array:
        return self.density_floor + 2 * (1 - self.density_floor) * x[..., 0]

    def treated_mass(self, low: Array, high: Array, *, refinement: int = 1) -> Array:
        # The base law's quadrature handles its kinks; the generic rule handles only the tilt.
        generic_mass = Propensity.treated_mass(self.base, low, high, refinement=refinement)
        correction = self.base.treated_mass(low, high, refinement=refinement) - generic_mass
        tilted_mass = super().treated_mass(low, high, refinement=refinement)
        return tilted_mass + self.evaluate_density((low + high) / 2) * correction


class ExtremalLaw(Propensity):
    """The law that attains Lemma 3 at one rank k.

    All the low propensity that the tail bound allows goes into the first microcell of the first
    k cubes, where the density is `density_floor`. Elsewhere e = 1.
    """

    def __init__(
        self,
        template: Template,
        level: int,
        rank: int,
        *,
        gamma: float,
        tail_constant: float,
        density_floor: float,
    ) -> None:
        super().__init__(template.dim, gamma)
        self.template, self.bins, self.rank = template, 2**level, rank
        self.tail_constant, self.density_floor = tail_constant, density_floor
        self.volume = rank * (template.eta / self.bins) ** self.dim

    def __call__(self, x: Array) -> Array:
        is_low_mass, relative_position = self._locate_points(x)
        quantile = self.density_floor * self.volume * relative_position
        propensity: Array = (quantile / self.tail_constant) ** (1 / (self.gamma - 1))
        return np.where(is_low_mass, propensity, 1.0)

    def evaluate_density(self, x: Array) -> Array:
        outside_density = (1 - self.density_floor * self.volume) / (1 - self.volume)
        density: Array = np.where(self._locate_points(x)[0], self.density_floor, outside_density)
        return density

    def _locate_points(self, x: Array) -> tuple[Mask, Array]:
        """Whether x is in a low-mass microcell, and its relative position there, from 0 to 1."""
        cube_index, z = locate_points(x, self.bins)
        offset = (z - self.template.nodes[0]) / self.template.eta
        # The 1e-7 tolerance admits quadrature nodes that rounding moves outside the microcell.
        is_low_mass = (cube_index < self.rank) & (np.abs(offset) <= 0.5 + 1e-7).all(axis=-1)
        return is_low_mass, np.clip(offset[..., 0] + 0.5, 0, 1)
