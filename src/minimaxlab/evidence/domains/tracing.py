"""Call a function on symbolic parameters, once for each value of those that must be concrete."""

import math
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from numbers import Integral, Rational, Real
from typing import Any

from minimaxlab.evidence.domains.branch_and_bound import Case
from minimaxlab.evidence.domains.enclosures import Axis, Coordinate
from minimaxlab.evidence.domains.expressions import Graph, UnsupportedOperationError
from minimaxlab.evidence.parameters import Domain

MAX_CASES = 2000


def trace_cases(function: Callable[..., object], domain: Domain, sign: int) -> list[Case]:
    """Expressions for sign × `function` that together cover the domain."""
    cases = []
    for case in _enumerate_cases(function, domain, sign, {}):
        cases.append(case)
        if len(cases) > MAX_CASES:
            raise ValueError(
                f"domain must have at most {MAX_CASES} combinations of the enumerated parameters"
                f" {', '.join(case.fixed_values)}; got more"
            )
    return cases


def _enumerate_cases(
    function: Callable[..., object], domain: Domain, sign: int, fixed_values: Mapping[str, object]
) -> Iterator[Case]:
    free_ranges = {
        name: allowed_range for name, allowed_range in domain.items() if name not in fixed_values
    }
    name = next((name for name in free_ranges if free_ranges[name].kind == "choice"), None)
    if name is not None:
        values: Any = free_ranges[name].edges
    else:
        try:
            yield _trace_case(function, domain, sign, fixed_values)
            return
        except UnsupportedOperationError as error:
            # `range(n)` or `if n == 1` is exact once the whole parameter n has a value.
            names = sorted(error.discrete_names)
            ranges = [free_ranges[name] for name in names]
            if not names or any(r.kind != "whole" or r.edges[1] == math.inf for r in ranges):
                raise
        name = names[0]
        values = range(free_ranges[name].edges[0], free_ranges[name].edges[1] + 1)
    for value in values:
        yield from _enumerate_cases(function, domain, sign, {**fixed_values, name: value})


def _trace_case(
    function: Callable[..., object], domain: Domain, sign: int, fixed_values: Mapping[str, object]
) -> Case:
    graph, axes, arguments = Graph(), [], dict(fixed_values)
    for name, allowed_range in domain.items():
        if name not in fixed_values:
            low, high = map(_convert_end, allowed_range.edges)
            axes.append(Axis(name, allowed_range.kind == "whole", (low, high)))
            arguments[name] = graph.create_variable(name)
        elif _is_finite_number(fixed_values[name]):  # not a plain number, or 1/n would be rounded
            arguments[name] = graph.convert_operand(fixed_values[name])
    try:
        output = graph.convert_operand(function(**arguments))
    except Exception:
        if not graph.errors:
            raise
    if graph.errors:  # even if the function, or NumPy, caught it
        raise graph.errors[0]
    return Case(fixed_values, axes, output if sign > 0 else -output)


def _is_finite_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _convert_end(end: Any) -> Coordinate:  # noqa: ANN401
    if isinstance(end, Integral):
        return int(end)
    return Fraction(end) if isinstance(end, Rational) else float(end)
