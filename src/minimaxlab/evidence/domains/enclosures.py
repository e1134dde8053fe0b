"""Upper bounds of an expression on a box, by interval arithmetic and the mean-value form."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from flint import arb

from minimaxlab.evidence.domains import intervals
from minimaxlab.evidence.domains.derivatives import build_derivative
from minimaxlab.evidence.domains.expressions import Expression, list_ancestors
from minimaxlab.evidence.domains.intervals import Interval, enclose_constant
from minimaxlab.evidence.domains.substitution import substitute_reciprocal

type Coordinate = int | float | Fraction
type Side = tuple[Coordinate, Coordinate]
type Box = tuple[Side, ...]
type Values = list[Interval | None]

MAX_COORDINATE = 1e300
GENERIC_FRACTION = (3 - math.sqrt(5)) / 2
MIN_GEOMETRIC_RATIO = 16  # a positive side whose ends have a larger ratio is split geometrically


@dataclass(frozen=True)
class Axis:
    """A parameter that is a coordinate of the boxes."""

    name: str
    is_whole: bool
    side: Side

    @property
    def shift(self) -> Fraction | None:
        """That of the substitution x = shift + 1/t, if the upper end is infinite."""
        low, high = self.side
        return None if high != math.inf else Fraction(0) if low > 0 else Fraction(low) - 1

    def find_centre(self, side: Side) -> Coordinate:
        """A point of the side, at which it is evaluated and split."""
        low, high = side
        centre: Coordinate
        if low == high:
            return low
        if high == math.inf:
            centre = min(max(4 * low, 1), MAX_COORDINATE)
        elif low > 0 and high > MIN_GEOMETRIC_RATIO * low:
            centre = math.sqrt(low) * math.sqrt(high)
        elif self.is_whole:
            centre = (low + high) // 2
        else:
            centre = float(low) / 2 + float(high) / 2
        return min(max(int(centre) if self.is_whole else float(centre), low), high)

    def find_generic_value(self) -> Coordinate:
        """A value that is no end or centre, and is small enough for Python's integer powers."""
        low, high = self.side
        if self.is_whole:
            return min(low + 2, high)
        width = min(float(high - low), 1 + abs(float(low)))
        return min(max(float(low) + GENERIC_FRACTION * width, low), high)

    def split_side(self, side: Side) -> tuple[Side, ...]:
        """Two sides that cover this one, or none if floating point cannot divide it."""
        (low, high), centre = side, self.find_centre(side)
        if self.is_whole and centre < min(high, MAX_COORDINATE):
            return (low, centre), (centre + 1, high)
        return ((low, centre), (centre, high)) if low < centre < high else ()


class Enclosure:
    """An expression and its gradient, compiled for evaluation on boxes.

    If `is_substituted`, each unbounded axis is replaced by its t, which the gradient refers to.
    """

    def __init__(self, output: Expression, axes: Sequence[Axis], is_substituted: bool) -> None:
        self.shifts = [axis.shift if is_substituted else None for axis in axes]
        unbounded_names = {axis.name for axis in axes if axis.shift is not None}
        for axis, shift in zip(axes, self.shifts, strict=True):
            if shift is not None:
                output = substitute_reciprocal(output, axis.name, shift, unbounded_names)
        variables = [output.graph.create_variable(axis.name) for axis in axes]
        gradient = [build_derivative(output, axis.name) for axis in axes]
        value_nodes = list_ancestors(output)
        value_indices = {node.index for node in value_nodes}
        gradient_nodes = [n for n in list_ancestors(*gradient) if n.index not in value_indices]
        nodes = [
            *variables,
            *(n for n in value_nodes + gradient_nodes if n.operation != "variable"),
        ]
        slots = {node.index: slot for slot, node in enumerate(nodes)}

        def compile_steps(subset: list[Expression]) -> list[tuple[int, str, list[int]]]:
            return [
                (slots[node.index], node.operation, [slots[x.index] for x in node.operands])
                for node in subset
                if node.operands
            ]

        self._constants = [node.constant for node in nodes]
        self._constant_steps = compile_steps([node for node in nodes if not node.names])
        self.enclose_constants()
        self._value_steps = compile_steps([node for node in value_nodes if node.names])
        self._gradient_steps = compile_steps([node for node in gradient_nodes if node.names])
        self._output_slot = slots[output.index]
        self._gradient_slots = [slots[node.index] for node in gradient]
        self._value_operations = [(slots[node.index], node.operation) for node in value_nodes]

    def enclose_constants(self) -> None:
        """Evaluate the nodes that depend on no variable, at the current precision."""
        self._initial: Values = [
            None if constant is None else enclose_constant(constant) for constant in self._constants
        ]
        _run_steps(self._constant_steps, self._initial)

    def convert_box(self, box: Box) -> list[Interval]:
        """The interval of each variable of the expression."""
        inputs = []
        for (low, high), shift in zip(box, self.shifts, strict=True):
            interval = enclose_constant(low)[0], enclose_constant(high)[1]
            if shift is not None:
                offset = intervals.subtract_intervals(interval, enclose_constant(shift))
                interval = intervals.invert_positive(offset)
            inputs.append(interval)
        return inputs

    def evaluate_box(self, inputs: list[Interval]) -> tuple[Interval | None, Values]:
        """The range of the expression, and that of each node, for `compute_gradient`."""
        values = [*inputs, *self._initial[len(inputs) :]]
        _run_steps(self._value_steps, values)
        return values[self._output_slot], values

    def compute_gradient(self, values: Values) -> Values:
        _run_steps(self._gradient_steps, values)
        return [values[slot] for slot in self._gradient_slots]

    def find_undefined_operation(self, box: Box) -> str | None:
        values = self.evaluate_box(self.convert_box(box))[1]
        return next((name for slot, name in self._value_operations if values[slot] is None), None)


def _run_steps(steps: list[tuple[int, str, list[int]]], values: Values) -> None:
    operations = intervals.OPERATIONS
    for slot, operation, operand_slots in steps:
        operands = [values[index] for index in operand_slots]
        result = operations[operation](*operands) if all(operands) else None
        # The comparison is false for NaN, which must not reach a later comparison.
        values[slot] = result if result and result[0] <= result[1] else None


def round_upwards(number: arb) -> float:
    """The least float that is at least an exact ball."""
    nearest = float(number)
    return nearest if arb(nearest) >= number else math.nextafter(nearest, math.inf)
