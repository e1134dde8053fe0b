"""Propensities capped below 1, as Dorn's conditions require (the witness of Proposition 2)."""

import numpy as np

from minimaxlab.numerics.arrays import Array
from minimaxlab.numerics.quadrature import build_gauss_rule
from minimaxlab.overlap.propensities import Propensity, ThinStrip, integrate_boxes


class Capped(Propensity):
    """min{e, cap}. The cap creates an atom, so `tail_constant` is at least cap^(1 − γ)."""

    def __init__(self, law: Propensity, cap: float = 0.75) -> None:
        if not 0 < cap < 1:
            raise ValueError(f"cap must lie strictly between 0 and 1; got {cap}")
        super().__init__(law.dim, law.gamma)
        self.uncapped, self.cap = law, cap
        self.tail_constant = max(law.tail_constant, cap ** (1 - law.gamma))
        self.density_floor = law.density_floor

    def __call__(self, x: Array) -> Array:
        return np.minimum(self.uncapped(x), self.cap)

    def evaluate_density(self, x: Array) -> Array:
        return self.uncapped.evaluate_density(x)

    def ceiling(self, low: Array, high: Array) -> Array:
        return np.minimum(self.uncapped.ceiling(low, high), self.cap)

    def treated_mass(self, low: Array, high: Array, *, refinement: int = 1) -> Array:
        """The uncapped mass, minus the excess over `cap` from a tensor Gauss rule."""
        mass = self.uncapped.treated_mass(low, high, refinement=refinement)
        exceeds_cap = self.uncapped.ceiling(low, high) > self.cap
        rule = build_gauss_rule(2, panels=2 * refinement)
        mass[exceeds_cap] -= integrate_boxes(
            self._evaluate_excess, low[exceeds_cap], high[exceeds_cap], rule
        )
        return mass

    def _evaluate_excess(self, x: Array) -> Array:
        return np.asarray(np.maximum(self.uncapped(x) - self.cap, 0) * self.evaluate_density(x))


def build_capped_strip(dim: int, gamma: float) -> Capped:
    """The proof's witness: the thin strip with a = 1 + d/(2(γ − 1)), capped at 3/4."""
    if not gamma > 1:
        raise ValueError(f"gamma must be finite and exceed 1; got {gamma}")
    return Capped(ThinStrip(dim, gamma, exponent=1 + dim / (gamma - 1) / 2))
