"""A claim compares an estimate with what a source says, and gets one of three verdicts."""

import math
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from types import EllipsisType
from typing import Any, Literal, get_args

from minimaxlab.evidence.estimates import Estimate, Number
from minimaxlab.evidence.scopes import Scope

Verdict = Literal["holds", "refuted", "inconclusive"]
Expected = Literal["holds", "refuted"]
Origin = Literal["source", "ours"]
Role = Literal["claim", "control"]


@dataclass(frozen=True)
class Requirement:
    """The values for which a statement holds."""

    relation: Literal["equals", "at_most", "at_least", "between"]
    target: Number
    tolerance: Number

    def __post_init__(self) -> None:
        # An empty requirement would refute everything, and so let any control pass.
        for name, number in [("target", self.target), ("tolerance", self.tolerance)]:
            if isinstance(number, Estimate):
                raise TypeError(f"{name} must be a number; got {number}: use ev.difference")
            if not -math.inf < number < math.inf:
                raise ValueError(f"{name} must be finite; got {number}")
        if self.tolerance < 0:
            raise ValueError(f"tolerance cannot be negative; got {self.tolerance}")

    def tightness(self, observed: Estimate) -> float | None:
        """The smaller side of a one-sided bound over its larger, where both are positive."""
        if self.relation in ("equals", "between") or not (observed.value > 0 and self.target > 0):
            return None
        fraction = observed.value / self.target
        return float(fraction if self.relation == "at_most" else 1 / fraction)

    def judge(self, observed: Estimate) -> Verdict:
        """`holds` if the whole interval is acceptable, `refuted` if none of it is.

        A search for a maximum cannot refute by finding too small a value: it may have missed.
        """
        low = -math.inf if self.relation == "at_most" else self.target - self.tolerance
        high = math.inf if self.relation == "at_least" else self.target + self.tolerance
        is_unbounded = observed.low == -math.inf and observed.high == math.inf
        if observed.is_nan or is_unbounded:
            return "inconclusive"
        if low <= observed.low and observed.high <= high:
            return "holds"
        if observed.high < low and "high" not in observed.open_ends:
            return "refuted"
        if observed.low > high and "low" not in observed.open_ends:
            return "refuted"
        return "inconclusive"


def equals(target: Number, tolerance: Number = 0) -> Requirement:
    """Within `tolerance` of `target`, on either side.

    Examples
    --------
    >>> from minimaxlab import evidence as ev
    >>> [ev.equals(1, 0.1).judge(ev.numerical(value, 0.05)) for value in (1, 1.1, 1.2)]
    ['holds', 'inconclusive', 'refuted']
    """
    return Requirement("equals", target, tolerance)


def at_most(target: Number, tolerance: Number = 0) -> Requirement:
    """No more than `target`. A tolerance is for rounding, where the bound is attained.

    Examples
    --------
    >>> from minimaxlab import evidence as ev
    >>> ev.at_most(1).judge(ev.exact(1))
    'holds'
    """
    return Requirement("at_most", target, tolerance)


def at_least(target: Number, tolerance: Number = 0) -> Requirement:
    """No less than `target`. A tolerance is for rounding, where the bound is attained.

    Examples
    --------
    >>> from minimaxlab import evidence as ev
    >>> ev.at_least(2).judge(ev.exact(1))
    'refuted'
    """
    return Requirement("at_least", target, tolerance)


def between(low: Number, high: Number) -> Requirement:
    """From `low` to `high`, up to the rounding of their midpoint.

    Examples
    --------
    >>> from minimaxlab import evidence as ev
    >>> ev.between(1, 3).judge(ev.exact(2))
    'holds'
    """
    if not low <= high:
        raise ValueError(f"low must not exceed high; got low={low} and high={high}")
    return Requirement("between", (low + high) / 2, (high - low) / 2)


@dataclass(frozen=True)
class Claim:
    """One checked statement. `tightness` is a bound's smaller side over its larger: 1 is sharp."""

    id: str
    statement: str
    source: str
    origin: Origin
    role: Role
    expected: Expected
    observed: Estimate
    requirement: Requirement
    stated_tightness: float | EllipsisType | None

    def __post_init__(self) -> None:
        _check_estimate(self.id, self.observed)
        if not isinstance(self.requirement, Requirement):
            raise TypeError(
                f"the requirement of {self.id!r} must be one such as ev.at_most(1);"
                f" got {self.requirement!r}"
            )
        for name, value, kind in [
            ("origin", self.origin, Origin),
            ("expected", self.expected, Expected),
        ]:
            if value not in get_args(kind):
                raise ValueError(f"{name} must be {' or '.join(get_args(kind))}; got {value!r}")

    @property
    def tightness(self) -> float | None:
        if not isinstance(self.stated_tightness, EllipsisType):
            return self.stated_tightness
        return self.requirement.tightness(self.observed) if self.verdict == "holds" else None

    @property
    def verdict(self) -> Verdict:
        return self.requirement.judge(self.observed)

    @property
    def scope(self) -> Scope:
        """That of the estimate, unless the claim is a bound that one point's value decides."""
        bounded_end = {"at_most": "high", "at_least": "low"}.get(self.requirement.relation)
        is_uniform = bounded_end is None or bounded_end in self.observed.uniform_ends
        return self.observed.scope if is_uniform else "instances"

    def record(self, parameters: Mapping[str, object]) -> dict[str, Any]:
        """The claim as it stands in claims.json, less the chapter's name."""
        return {
            "id": self.id,
            "statement": self.statement,
            "source": self.source,
            "origin": self.origin,
            "role": self.role,
            "expected": self.expected,
            "verdict": self.verdict,
            "relation": self.requirement.relation,
            "target": _serialize_number(self.requirement.target),
            "tolerance": _serialize_number(self.requirement.tolerance),
            "tightness": _serialize_number(self.tightness),
            **_serialize_estimate(self.observed, parameters),
            "scope": self.scope,
        }


@dataclass(frozen=True)
class Measurement:
    """A value that the text quotes. It has no verdict."""

    id: str
    statement: str
    source: str
    observed: Estimate

    def __post_init__(self) -> None:
        _check_estimate(self.id, self.observed)

    def record(self, parameters: Mapping[str, object]) -> dict[str, Any]:
        """The measurement as it stands in claims.json, less the chapter's name."""
        names = {"id": self.id, "statement": self.statement, "source": self.source}
        return names | _serialize_estimate(self.observed, parameters)


def _check_estimate(id: str, observed: object) -> None:
    if not isinstance(observed, Estimate):
        raise TypeError(
            f"observed must be an Estimate in {id!r}; got {reprlib.repr(observed)}, a plain"
            f" {type(observed).__name__}, whose error is unknown: wrap it in ev.exact or"
            " ev.numerical, or pass its replications to ev.mean"
        )


def _serialize_estimate(observed: Estimate, parameters: Mapping[str, object]) -> dict[str, Any]:
    return {
        "evidence": observed.evidence,
        "observed": _serialize_number(observed.value),
        "interval": [_serialize_number(observed.low), _serialize_number(observed.high)],
        "standard_error": _serialize_number(observed.standard_error),
        "replications": observed.replications,
        "parameters": dict(parameters),
        "scope": observed.scope,
        "domain": observed.domain
        and {
            name: {
                "kind": allowed_range.kind,
                "edges": [_serialize_value(e) for e in allowed_range.edges],
            }
            for name, allowed_range in observed.domain.items()
        },
        "witness": observed.witness
        and {name: _serialize_value(value) for name, value in observed.witness.items()},
    }


def _serialize_value(value: object) -> object:
    """A parameter's value, or a label, as JSON."""
    if isinstance(value, bool):
        return value
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, tuple):
        return [_serialize_value(item) for item in value]
    if isinstance(value, Real):
        return _serialize_number(float(value))
    return getattr(value, "__name__", None) or str(value)  # a function's repr has its address


def _serialize_number(number: Number | None) -> float | None:
    """JSON has no NaN or infinity."""
    return float(number) if number is not None and math.isfinite(number) else None
