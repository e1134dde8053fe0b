"""A parameter's range as a coordinate from 0 to 1, which is logarithmic towards each end."""

import math
from typing import Any

from minimaxlab.evidence.parameters import Range

SEARCH_WIDTH = 1e9  # of a range with no upper end, in units of max(1, |low|)
END_RESOLUTION = 1e-9  # the logarithmic scale stops at this fraction of the width from an end
POSITIVE_END_RESOLUTION = 1e-3  # or at this fraction of a positive lower end
SIGNIFICANT_DIGITS = 12  # so that the last bit of `exp` does not move a point


class ChoiceAxis:
    """Each choice has an equal part of the unit interval."""

    def __init__(self, choices: tuple[Any, ...]) -> None:
        self.values = self.landmarks = self.ends = choices
        self.size: float = len(choices)

    def decode_coordinate(self, coordinate: float) -> Any:  # noqa: ANN401
        index = int(coordinate * len(self.values))
        return self.values[min(max(index, 0), len(self.values) - 1)]

    def encode_value(self, value: object) -> float:
        return (self.values.index(value) + 0.5) / len(self.values)

    def sample_value(self, position: float, scale: float) -> Any:  # noqa: ANN401
        return self.decode_coordinate(position)

    def list_roundings(self, value: object) -> list[Any]:
        return list(self.values[: self.values.index(value)][:SIGNIFICANT_DIGITS])


class NumericAxis:
    """The coordinate is linear in log(distance from `low` / distance from `high`).

    So a ridge such as p = 1/n is straight, and a step near an end is multiplicative.
    """

    def __init__(self, allowed: Range) -> None:
        low, high = allowed.edges
        self.is_whole, is_unbounded = allowed.kind == "whole", high == math.inf
        if is_unbounded:
            high = low + int(SEARCH_WIDTH) * max(1, abs(low))
        self.low: float = low if self.is_whole else float(low)
        self.high: float = high if self.is_whole else float(high)
        self.width = self.high - self.low
        self.size = (
            math.inf if is_unbounded or (self.width and not self.is_whole) else self.width + 1
        )
        self.ends = tuple(dict.fromkeys([self.low, self.high]))
        self._offsets = self._choose_offsets(is_unbounded)
        self._start = self._compute_logit(self.low)
        self._length = self._compute_logit(self.high) - self._start or 1
        centre = 0 if self.low < 0 < self.high else self.low + self.width / 2
        self.landmarks = tuple(dict.fromkeys([*self.ends, self.snap_to_range(centre)]))

    @property
    def values(self) -> Any:  # noqa: ANN401
        """Every value, if `size` is finite."""
        return range(int(self.low), int(self.high) + 1) if self.is_whole else self.ends

    def snap_to_range(self, value: float) -> float:
        """The nearest value that the range allows, to SIGNIFICANT_DIGITS."""
        rounded_value = round(value) if self.is_whole else float(f"{value:.{SIGNIFICANT_DIGITS}g}")
        return min(max(rounded_value, self.low), self.high)

    def decode_coordinate(self, coordinate: float) -> float:
        if not 0 < coordinate < 1:
            return self.ends[0 if coordinate <= 0 else -1]
        lower_offset, upper_offset = self._offsets
        fraction = 1 / (1 + math.exp(-self._start - coordinate * self._length))
        return self.snap_to_range(
            self.low - lower_offset + fraction * (self.width + lower_offset + upper_offset)
        )

    def encode_value(self, value: float) -> float:
        return (self._compute_logit(value) - self._start) / self._length

    def sample_value(self, position: float, scale: float) -> float:
        """The value at `position` on the scale that `scale` selects. Both are in [0, 1)."""
        if scale < 0.4:
            return self.snap_to_range(self.low + position * self.width)
        if scale < 0.5:
            return self.landmarks[int(position * len(self.landmarks))]
        if scale < 0.65 and self.low < 0 < self.high:
            end = self.low if position < 0.5 else self.high
            return self.snap_to_range(end * 1e-6 ** (2 * position % 1))
        if scale < 0.75 and not self.is_whole:  # the middle decades
            return self.decode_coordinate(0.25 + position / 2)
        return self.decode_coordinate(position)

    def list_roundings(self, value: float) -> list[float]:
        """Values that are shorter to write than `value`, the shortest first."""
        roundings = [self.low]
        for digits in range(1, SIGNIFICANT_DIGITS):
            nearest = float(f"{value:.{digits}g}")
            if nearest == value:
                break
            # At a jump, only the rounding on one side keeps the function's value.
            step = 10.0 ** (math.floor(math.log10(abs(value))) + 1 - digits)
            roundings += [nearest, nearest + math.copysign(step, value - nearest)]
        return list(dict.fromkeys(map(self.snap_to_range, roundings)))

    def _choose_offsets(self, is_unbounded: bool) -> tuple[float, float]:
        """The distances from `low` and from `high` within which the scale is linear."""
        if self.is_whole or not self.width:
            return 1, max(1, self.width)
        lower_offset, upper_offset = (
            END_RESOLUTION * min(self.width, max(1, abs(end))) for end in self.ends
        )
        if self.low > 0:
            lower_offset = POSITIVE_END_RESOLUTION * min(self.width, self.low)
        # Unlike a probability's, the upper end of a size or a scale is arbitrary.
        is_scale = is_unbounded or (self.low > 0 and self.high > 1)
        return lower_offset, self.width if is_scale else upper_offset

    def _compute_logit(self, value: float) -> float:
        lower_offset, upper_offset = self._offsets
        return math.log((value - self.low + lower_offset) / (self.high - value + upper_offset))


Axis = ChoiceAxis | NumericAxis


def create_axis(allowed: Range) -> Axis:
    return ChoiceAxis(allowed.edges) if allowed.kind == "choice" else NumericAxis(allowed)
