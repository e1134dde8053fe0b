"""The constrained types of a chapter's parameters and of a domain's."""

import math
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from minimaxlab.evidence.errors import BadParameter


@dataclass(frozen=True)
class Range:
    """What a parameter may be: its kind, its two ends or its choices, and a description."""

    kind: Literal["real", "whole", "choice"]
    edges: tuple[Any, ...]
    description: str

    def read_value(self, name: str, namespace: Mapping[str, object]) -> object:
        if name not in namespace:
            raise BadParameter(f"{name} has no value; set it in the parameters cell, and run that")
        return self.validate(name, namespace[name])

    def validate(self, name: str, value: object) -> object:
        try:
            if not isinstance(value, bool | np.bool_):  # pydantic would read True as 1
                return self._adapter.validate_python(value)
        except ValidationError:
            pass
        raise BadParameter(f"{name} must be {self.description}; got {reprlib.repr(value)}")

    def is_equal(self, raw_value: object, value: object) -> bool:
        """Whether `raw_value` is a valid way to write `value`."""
        try:
            return self.validate("", raw_value) == value
        except BadParameter:
            return False

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        kind: Any = Literal[self.edges]
        if self.kind != "choice":
            low, high = self.edges
            limits = Field(ge=low, le=None if high == math.inf else high)
            kind = Annotated[float if self.kind == "real" else int, limits]
        return TypeAdapter(kind)


Domain = Mapping[str, Range]
Point = Mapping[str, Any]


def real(low: float, high: float) -> Range:
    """A number from `low` to `high`. In a domain, `high` may be `math.inf`.

    Examples
    --------
    >>> real(0, 5).validate("width", "2e0")
    2.0
    """
    return Range("real", (low, high), f"a number from {low:g} to {high:g}")


def whole(low: int, high: float) -> Range:
    """A whole number from `low` to `high`. In a domain, `high` may be `math.inf`.

    Examples
    --------
    >>> whole(1, 3).validate("dim", 2.0)
    2
    """
    return Range("whole", (low, high), f"a whole number from {low} to {high}")


def above_one(low: float, high: float) -> Range:
    """An exponent, such as β or γ, that the result itself requires to exceed 1.

    Examples
    --------
    >>> above_one(1.2, 6).description
    'a number from 1.2 to 6 (the result needs more than 1)'
    """
    range_description = real(low, high).description
    return Range("real", (low, high), f"{range_description} (the result needs more than 1)")


def one_of(*choices: str | float) -> Range:
    """One of these strings or numbers.

    Examples
    --------
    >>> one_of("paper", "wide").validate("template", "wide")
    'wide'
    """
    return Range("choice", choices, "one of " + ", ".join(map(str, choices)))


SEED = whole(0, 2**32 - 1)
EFFORT = real(0.001, 1000)
