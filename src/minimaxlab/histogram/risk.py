"""The exact risk of a histogram whose responses lie in [0, 1], so that clipping has no effect."""

from collections.abc import Iterable
from dataclasses import dataclass

from minimaxlab.histogram.occupancy import (
    Number,
    compute_empty_probability,
    compute_reciprocal_moment,
)


@dataclass(frozen=True)
class Cell:
    """The moments that determine the risk of one cell, or of `multiplicity` identical cells.

    `mass` is p, `mean` is c = E[Y | cell] and `variance` is v = Var(Y | cell). `squared_bias` is
    Var(g(X) | cell), which is part of v, and `oscillation` is the range of g over the cell.
    """

    mass: Number
    mean: Number
    variance: Number
    squared_bias: Number = 0
    oscillation: Number = 0
    multiplicity: int = 1


def compute_cell_error(cell: Cell, m: int, *, default: Number) -> Number:
    """E(ĉ − c)² = v h(m, p) + (a − c)² (1 − p)^m, where a is the default."""
    variance_term = cell.variance * compute_reciprocal_moment(m, cell.mass)
    return variance_term + (default - cell.mean) ** 2 * compute_empty_probability(m, cell.mass)


def compute_exact_risk(cells: Iterable[Cell], m: int, *, default: Number) -> Number:
    """E ∫ (ĝ − g)² dP = Σ p {Var(g | cell) + E(ĉ − c)²}, for m independent observations."""
    return sum(
        cell.multiplicity
        * cell.mass
        * (cell.squared_bias + compute_cell_error(cell, m, default=default))
        for cell in cells
    )
