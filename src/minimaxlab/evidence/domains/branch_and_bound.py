"""Best-first branch and bound for the maximum of traced expressions."""

import heapq
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from minimaxlab.evidence.domains import intervals
from minimaxlab.evidence.domains.enclosures import Axis, Box, Enclosure, round_upwards
from minimaxlab.evidence.domains.expressions import Expression
from minimaxlab.evidence.domains.intervals import Interval
from minimaxlab.evidence.formatting import format_parameters

MIN_IMPROVEMENT = 1e-3  # of the tolerance; below it rounding noise would choose the witness


@dataclass(frozen=True)
class Case:
    """The function with each choice, and any enumerated whole parameter, at a fixed value."""

    fixed_values: Mapping[str, object]
    axes: Sequence[Axis]
    output: Expression

    def create_point(self, box: Box) -> dict[str, object]:
        """The arguments of the function at the centre of `box`."""
        return dict(self.fixed_values) | {
            axis.name: (int if axis.is_whole else float)(axis.find_centre(side))
            for axis, side in zip(self.axes, box, strict=True)
        }


class Candidate(NamedTuple):
    """A box in the priority queue. Of equal bounds the latest is first, to reach a pole quickly."""

    negative_bound: float
    negative_serial: int
    case_index: int
    box: Box
    split_counts: tuple[int, ...]
    priorities: Sequence[float]  # for splitting each axis


class BranchAndBound:
    """At every step the queue covers the domain, so the maximum is in [low, high]."""

    def __init__(self, cases: Sequence[Case], tolerance: float) -> None:
        self.cases, self.tolerance = cases, tolerance
        self.low, self.box_count = -math.inf, 0
        self.witness: tuple[int, Box] | None = None  # a case, and a box that is a single point
        self._queue: list[Candidate] = []
        self._serials = count()
        self.enclosures = [[Enclosure(case.output, case.axes, False)] for case in cases]
        for index, case in enumerate(cases):
            if any(axis.shift is not None for axis in case.axes):
                self.enclosures[index].append(Enclosure(case.output, case.axes, True))
            self._push_box(index, tuple(axis.side for axis in case.axes), (0,) * len(case.axes))

    @property
    def top(self) -> Candidate:
        return self._queue[0]

    @property
    def high(self) -> float:
        return -self.top.negative_bound

    @property
    def has_converged(self) -> bool:
        return self.high - self.low <= self.tolerance

    def split_top(self) -> bool:
        """Split the box with the largest bound. Return False if it cannot be split."""
        _, _, case_index, box, split_counts, priorities = self.top
        for index in sorted(range(len(box)), key=lambda index: -priorities[index]):
            if sides := self.cases[case_index].axes[index].split_side(box[index]):
                heapq.heappop(self._queue)
                counts = (
                    *split_counts[:index],
                    split_counts[index] + 1,
                    *split_counts[index + 1 :],
                )
                for side in sides:
                    self._push_box(case_index, (*box[:index], side, *box[index + 1 :]), counts)
                return True
        return False

    def evaluate_check_points(self) -> list[tuple[dict[str, object], float, float]]:
        """The arguments and enclosure, at the current precision, of the witness and a generic point.

        The witness is often a corner, where two different functions are likely to agree.
        """
        assert self.witness is not None
        case_index, witness = self.witness
        case, enclosure = self.cases[case_index], self.enclosures[case_index][0]
        generic = tuple((value, value) for value in map(Axis.find_generic_value, case.axes))
        enclosure.enclose_constants()
        results = []
        for point in (witness, generic):
            value = enclosure.evaluate_box(enclosure.convert_box(point))[0]
            low, high = map(float, value or (-math.inf, math.inf))
            results.append((case.create_point(point), low, high))
        return results

    def describe_failure(self, sign: int, max_boxes: int | None) -> str:
        """Why the top box blocks a certificate. `max_boxes` is given if it was exhausted."""
        case, box = self.cases[self.top.case_index], self.top.box
        point = case.create_point(box)
        point |= {
            a.name: math.inf for a, side in zip(case.axes, box, strict=True) if side[1] == math.inf
        }
        location = format_parameters(point)
        operation = self.enclosures[self.top.case_index][0].find_undefined_operation(box)
        if self.high == math.inf and max_boxes is None:
            reason = f"its {operation!r} may be undefined" if operation else "it may be unbounded"
            return (
                f"function has no finite enclosure near {location}, where {reason}: exclude that"
                " point from domain, or rewrite function to remove the singularity"
            )
        low, high = sorted([sign * self.low, sign * self.high])
        limit = f"max_boxes={max_boxes}" if max_boxes else "the resolution of floating point"
        return (
            f"tolerance={self.tolerance:g} was not reached within {limit}: the"
            f" {'maximum' if sign > 0 else 'minimum'} is in [{low}, {high}], and the widest bound"
            f" is near {location}"
        )

    def _push_box(self, case_index: int, box: Box, split_counts: tuple[int, ...]) -> None:
        self.box_count += 1
        bound, priorities = math.inf, [-float(splits) for splits in split_counts]
        for enclosure in self.enclosures[case_index]:
            box, form_bound, contributions = self._bound_box(case_index, enclosure, box)
            if form_bound < bound and contributions:
                priorities = contributions
            bound = min(bound, form_bound)
            if bound - self.low <= self.tolerance:
                break
        serial = -next(self._serials)
        heapq.heappush(
            self._queue, Candidate(-bound, serial, case_index, box, split_counts, priorities)
        )

    def _bound_box(
        self, case_index: int, enclosure: Enclosure, box: Box
    ) -> tuple[Box, float, list[float]]:
        """A face of `box` with the same maximum, a bound on it, and each axis's mean-value term."""
        inputs = enclosure.convert_box(box)
        value, node_values = enclosure.evaluate_box(inputs)
        if value is None:
            return box, math.inf, []
        bound = round_upwards(value[1])
        if bound - self.low <= self.tolerance:
            return box, bound, []
        gradient = enclosure.compute_gradient(node_values)
        if (face := _select_face(box, gradient, enclosure)) != box:
            return self._bound_box(case_index, enclosure, face)

        centres = map(Axis.find_centre, self.cases[case_index].axes, box, strict=True)
        point = tuple((centre, centre) for centre in centres)
        point_inputs = enclosure.convert_box(point)
        total = enclosure.evaluate_box(point_inputs)[0]
        if total is None:
            return box, bound, []
        attained_value = -round_upwards(intervals.negate_interval(total)[1])
        if attained_value - self.low > MIN_IMPROVEMENT * self.tolerance:
            self.low, self.witness = attained_value, (case_index, point)
        contributions = []
        for (low, high), slope, side, centre in zip(
            box, gradient, inputs, point_inputs, strict=True
        ):
            term = intervals.ZERO, intervals.ZERO
            if low != high:
                if slope is None:
                    return box, bound, []
                term = intervals.multiply_intervals(
                    slope, intervals.subtract_intervals(side, centre)
                )
            total = intervals.add_intervals(total, term)
            contributions.append(float(term[1]))
        if not total[1].is_finite():
            return box, bound, []
        return box, min(bound, round_upwards(total[1])), contributions


def _select_face(box: Box, gradient: Sequence[Interval | None], enclosure: Enclosure) -> Box:
    """Fix each coordinate in which the function is monotone at its better end, if that is finite."""
    sides = []
    for (low, high), slope, shift in zip(box, gradient, enclosure.shifts, strict=True):
        if slope is not None and shift is not None:
            slope = intervals.negate_interval(slope)  # t decreases as x increases
        if slope is not None and slope[1] <= intervals.ZERO:
            high = low
        elif slope is not None and slope[0] >= intervals.ZERO and high != math.inf:
            low = high
        sides.append((low, high))
    return tuple(sides)
