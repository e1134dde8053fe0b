"""Numbers and claim records as text, with only the digits that are the same on any machine."""

import decimal
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

Record = Mapping[str, Any]
LOOSE_TIGHTNESS = 0.001  # a bound whose tightness is below this is shown as loose
WITNESS_DIGITS = 12  # a search rounds every point to so many
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def format_number(value: float | None, digits: int = 4) -> str:
    """`value` to so many significant digits, with a true minus sign and powers of ten."""
    if value is None or math.isnan(value):
        return "undefined"
    # Rounding first to 11 digits stops the last bit from deciding a tie such as 0.015625.
    stable_value = float(f"{value:.11g}") + 0.0
    if 1000 <= abs(stable_value) < 1e6:
        rounded_value = (
            stable_value if stable_value.is_integer() else float(f"{stable_value:.{digits}g}")
        )
        return f"{rounded_value:,.15g}".replace("-", "−")
    mantissa, _, exponent = f"{stable_value:.{digits}g}".partition("e")
    if exponent and 0 < int(exponent) < 3:
        mantissa, exponent = f"{float(mantissa) * 10 ** int(exponent):.0f}", ""
    mantissa = mantissa.replace("-", "−").replace("inf", "∞")
    if not exponent:
        return mantissa
    power = "10" + str(int(exponent)).translate(SUPERSCRIPTS)
    return power if mantissa == "1" else f"{mantissa}×{power}"


def format_simulated(value: float | None, digits: int = 4) -> str:
    """As `format_number`, with enough digits that a probability below 1 is not shown as 1."""
    while value is not None and value < 1 and digits < 11 and format_number(value, digits) == "1":
        digits += 1
    return format_number(value, digits)


def format_percent(value: float | None) -> str:
    """A whole percentage, with decimals where it would otherwise round to 0% or 100%."""
    if value is None:
        return format_number(value)
    distance = min(abs(value), abs(1 - value))
    decimals = max(0, math.ceil(-math.log10(100 * distance) - 1e-9)) if distance > 1e-11 else 0
    return f"{value:.{decimals if distance <= 0.005 else 0}%}".replace("-", "−")


def format_observed(record: Record, digits: int = 4) -> str:
    """The observed value. Rounding noise, far below the tolerance, is not shown."""
    value, tolerance = record["observed"], record.get("tolerance")
    if record["evidence"] == "monte_carlo":
        return format_simulated(value, digits)
    if value is not None and tolerance and record["evidence"] == "numerical":
        decimals = -math.floor(math.log10(tolerance))
        value = round(value, decimals if tolerance < 1e-5 else decimals + 3)
    return format_number(value, digits)


def format_limits(
    low: float | None, high: float | None, format_end: Callable[[float], str] = format_simulated
) -> str:
    """An interval. An end that is None is left out."""
    if low is None:
        return "unbounded" if high is None else f"≤ {format_end(high)}"
    return f"≥ {format_end(low)}" if high is None else f"{format_end(low)} to {format_end(high)}"


def format_informative_limits(
    value: float, low: float | None, high: float | None, format_end: Callable[[float], str]
) -> str:
    """The interval in brackets, less an end that is infinite or is the value itself."""
    ends = (None if end is None or math.isinf(end) or end == value else end for end in (low, high))
    return f" ({format_limits(next(ends), next(ends), format_end)})"


def format_interval(record: Record) -> str:
    """The confidence interval of a simulated claim; empty for the other kinds."""
    return format_limits(*record["interval"]) if record["evidence"] == "monte_carlo" else ""


def format_requirement(record: Record) -> str:
    target, tolerance = record["target"], record["tolerance"]
    if record["relation"] == "between":
        return f"{format_number(target - tolerance)} to {format_number(target + tolerance)}"
    sign, tolerance_sign = {"equals": ("=", "±"), "at_most": ("≤", "+"), "at_least": ("≥", "−")}[
        record["relation"]
    ]
    return f"{sign} {format_number(target)}" + (
        f" {tolerance_sign} {format_number(tolerance, 2)}" if tolerance else ""
    )


def format_parameters(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in values.items())


def format_point_value(value: object) -> str:
    """A float that was rounded keeps every digit, since its last may choose the side of a jump."""
    if value is None:  # JSON has no infinity
        return "∞"
    if isinstance(value, list):
        return f"({', '.join(map(format_point_value, value))})"
    if isinstance(value, int) and not isinstance(value, bool):
        return str(value) if abs(value) < 10**WITNESS_DIGITS else _format_float(float(value))
    return _format_float(value) if isinstance(value, float) else str(value)


def _format_float(value: float) -> str:
    """As Python reads it, so that a witness can be pasted into a call."""
    text = f"{value + 0.0:.{WITNESS_DIGITS}g}"
    return text if float(text) == value else f"{value:.6g}"


def format_point(record: Record) -> str:
    witness = record["witness"] or {}
    return format_parameters({name: format_point_value(value) for name, value in witness.items()})


def format_witness(record: Record) -> str:
    """Where a claim fails or is undecided. One that holds has no failing point to show."""
    return "" if record["verdict"] == "holds" else format_point(record)


def format_scope(record: Record) -> str:
    """The scope and domain of a measurement, or of a claim that holds beyond its instances."""
    if record["scope"] == "instances" or record.get("verdict", "holds") != "holds":
        return ""
    ranges = (
        _format_range(name, **allowed_range)
        for name, allowed_range in (record["domain"] or {}).items()
    )
    return f"{record['scope']} over {', '.join(ranges)}"


def format_domain_note(record: Record) -> str:
    """A claim's witness or its scope, whichever applies; perhaps neither."""
    return f"witness: {witness}" if (witness := format_witness(record)) else format_scope(record)


def _format_range(name: str, kind: str, edges: Sequence[object]) -> str:
    values = [format_point_value(edge) for edge in edges]
    if kind == "real":  # an end that is rounded moves inwards, so that no point is added
        for index, rounding in enumerate((decimal.ROUND_CEILING, decimal.ROUND_FLOOR)):
            if isinstance(edge := edges[index], float) and float(values[index]) != edge:
                inner_edge = decimal.Context(6, rounding).create_decimal_from_float(edge)
                values[index] = _format_float(float(inner_edge))
    if kind == "choice":
        return f"{name} ∈ {{{', '.join(values)}}}"
    if kind == "whole":
        return f"{name} ∈ {{{values[0]}, …{'' if edges[1] is None else f', {values[1]}'}}}"
    return f"{name} ∈ [{values[0]}, {values[1]}{')' if edges[1] is None else ']'}"


def format_evidence(record: Record) -> str:
    kind: str = record["evidence"].replace("monte_carlo", "simulated")
    return kind + (f", {record['replications']:,} replications" if record["replications"] else "")


def format_provenance(record: Record) -> str:
    """Whose statement it is, and what kind of evidence was brought."""
    origin = record["source"] if record["origin"] == "source" else "ours"
    parts = ["control" if record["role"] == "control" else origin, format_evidence(record)]
    if record["tightness"] is not None:
        parts.append(f"tightness {format_number(record['tightness'], 3)}")
    return " · ".join(parts)


def is_loose(record: Record) -> bool:
    """Whether a bound holds with a slack above 1,000, so that it tests little."""
    return record["verdict"] == "holds" and 0 < (record["tightness"] or 0) < LOOSE_TIGHTNESS


def classify_record(record: Record) -> str:
    """One of holds, loose, refuted, control and unexpected."""
    if record["verdict"] != record["expected"]:
        return "unexpected"
    if record["role"] == "control":
        return "control"
    return "loose" if is_loose(record) else str(record["verdict"])


def format_remark(record: Record) -> str:
    """What to add to the verdict, unless it simply holds."""
    if is_loose(record) and record["expected"] == "holds":
        return f"loose: {format_number(1 / record['tightness'], 2)}-fold"
    return {
        "unexpected": f"expected: {record['expected']}",
        "control": "as expected",
        "refuted": "a finding",
    }.get(classify_record(record), "")


def format_text_table(claims: Sequence[Record], measurements: Sequence[Record] = ()) -> str:
    """The verdict table for a terminal: the parameters, two lines a row, and any scope or witness."""

    def format_value(record: Record) -> str:
        return format_observed(record) + (
            f" ({format_interval(record)})" if format_interval(record) else ""
        )

    lines = [
        f"With {format_parameters(claim['parameters'])}"
        for claim in claims[:1]
        if claim["parameters"]
    ]
    for record in claims:
        mark = "ok  " if record["verdict"] == record["expected"] else "FAIL"
        outcome = ", ".join(filter(None, [record["verdict"], format_remark(record)]))
        lines.append(f"{mark} {record['id']}: {record['statement']}")
        lines.append(
            f"       {outcome}; observed {format_value(record)},"
            f" needs {format_requirement(record)} [{format_provenance(record)}]"
        )
        lines += [f"       {note}" for note in [format_domain_note(record)] if note]
    for record in measurements:
        lines.append(f"     {record['id']}: {record['statement']}")
        lines.append(f"       measured {format_value(record)} [{format_evidence(record)}]")
        lines += [f"       {note}" for note in [format_scope(record)] if note]
    return "\n".join(lines)
