"""The source's upper bounds on the risk, and our sharper constants for them."""

from collections.abc import Iterable
from fractions import Fraction

from minimaxlab.histogram.occupancy import Number
from minimaxlab.histogram.risk import Cell
from minimaxlab.validation.scalars import check_integer

Constants = tuple[Number, Number]  # for the bias term and for the count of cells

SOURCE: Constants = (Fraction(2), Fraction(6))
SHARP: Constants = (Fraction(1, 4), Fraction(1))
SHARP_NONEMPTY: Constants = (Fraction(1, 4), Fraction(1, 2))  # needs m ≥ 1


def compute_partition_bound(cells: Iterable[Cell], m: int, constants: Constants = SOURCE) -> Number:
    """2 Σ p osc² + 6 K / (m + 1), where K counts the cells of positive mass."""
    positive_cells = [cell for cell in cells if cell.mass > 0]
    bias = sum(cell.multiplicity * cell.mass * cell.oscillation**2 for cell in positive_cells)
    cell_count = sum(cell.multiplicity for cell in positive_cells)
    return constants[0] * bias + constants[1] * cell_count / (check_integer(m, "m", minimum=0) + 1)


def compute_oscillation_bound(
    bandwidth: float, *, beta: float, dim: int, holder_constant: float
) -> float:
    """C (√d b)^β, the maximum oscillation of g on a cube of side b. C is `holder_constant`."""
    return float(holder_constant * (dim**0.5 * bandwidth) ** beta)


def compute_mesh_bound(
    m: int,
    bins: int,
    *,
    beta: float,
    dim: int,
    holder_constant: float,
    constants: Constants = SOURCE,
) -> float:
    """2 C² d^β b^(2β) + 6 k^d / (m + 1), at b = 1/k, the minimum bandwidth that gives k bins."""
    m, bins = check_integer(m, "m", minimum=0), check_integer(bins, "bins", minimum=1)
    oscillation = compute_oscillation_bound(
        1 / bins, beta=beta, dim=dim, holder_constant=holder_constant
    )
    cell_count = bins ** check_integer(dim, "dim", minimum=1)
    return float(constants[0] * oscillation**2 + constants[1] * cell_count / (m + 1))


def compute_bandwidth_bound(
    m: int, bandwidth: float, *, beta: float, dim: int, holder_constant: float
) -> float:
    """2 C² d^β b^(2β) + 6 · 2^d / (m b^d), for m ≥ 1 and 0 < b ≤ 1."""
    if not 0 < bandwidth <= 1:
        raise ValueError(f"bandwidth must lie in (0, 1]; got {bandwidth}")
    oscillation = compute_oscillation_bound(
        bandwidth, beta=beta, dim=dim, holder_constant=holder_constant
    )
    return 2 * oscillation**2 + 6 * (2 / bandwidth) ** dim / check_integer(m, "m", minimum=1)


def compute_rate_bound(m: int, *, beta: float, dim: int, holder_constant: float) -> float:
    """(2 C² d^β + 6 · 2^d) m^(−2β/(2β + d)), for m ≥ 1 and the bins of `optimal_bins`."""
    dim = check_integer(dim, "dim", minimum=1)
    rate = check_integer(m, "m", minimum=1) ** (-2 * beta / (2 * beta + dim))
    return float((2 * holder_constant**2 * dim**beta + 6 * 2**dim) * rate)
