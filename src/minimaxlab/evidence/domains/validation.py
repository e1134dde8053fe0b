"""The checks that search and certification make of a domain."""

import math
import reprlib
from collections.abc import Mapping
from numbers import Real

from minimaxlab.evidence.parameters import Domain, Range


def check_domain(domain: Domain) -> dict[str, Range]:
    """A copy of `domain` in which each range is non-empty and has a finite lower end.

    The ends keep their types, so a `Fraction` stays exact. Those of a whole range become `int`.
    An upper end may be `math.inf`.

    Examples
    --------
    >>> from minimaxlab import evidence as ev
    >>> check_domain({"n": ev.whole(1, 1e3)})["n"].edges
    (1, 1000)
    """
    if not isinstance(domain, Mapping):
        raise TypeError(
            f"domain must be a dict such as {{'p': ev.real(0, 1)}}; got {reprlib.repr(domain)}"
        )
    if not domain:
        raise ValueError(f"domain must have at least one parameter; got {domain!r}")
    return {name: _check_range(name, allowed) for name, allowed in domain.items()}


def _check_range(name: object, allowed: object) -> Range:
    if not isinstance(name, str):
        raise TypeError(f"each key of domain must be a parameter's name; got {name!r}")
    if not isinstance(allowed, Range):
        raise TypeError(
            f"domain[{name!r}] must be an ev.real, ev.whole or ev.one_of;"
            f" got {reprlib.repr(allowed)}"
        )
    if allowed.kind == "choice":
        if not allowed.edges:
            raise ValueError(f"domain[{name!r}] must have at least one choice; got none")
        return allowed
    low, high = allowed.edges
    are_numbers = isinstance(low, Real) and isinstance(high, Real)
    if not (are_numbers and -math.inf < float(low) < math.inf and low <= high):
        raise ValueError(
            f"domain[{name!r}] must have a finite low that is at most high;"
            f" got low={low!r} and high={high!r}"
        )
    if allowed.kind == "real":
        return allowed
    if any(end != math.inf and end != int(end) for end in allowed.edges):
        raise ValueError(
            f"domain[{name!r}] must have integer ends; got low={low!r} and high={high!r}"
        )
    ends = tuple(end if end == math.inf else int(end) for end in allowed.edges)
    return Range("whole", ends, allowed.description)
