"""What a chapter puts on its page: tables and the verdicts. All text is escaped."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from html import escape
from numbers import Integral, Real
from typing import Any

from minimaxlab.evidence import formatting
from minimaxlab.evidence.estimates import Estimate
from minimaxlab.evidence.parameters import Range

METADATA_KEY = "minimaxlab"
# JupyterLab has none of the book's styles, so what must stand out there carries its own.
ALERT_STYLE = ' style="background-color: #b34700; color: white; font-weight: bold"'


def table(header: Sequence[str], rows: Iterable[Sequence[object]], *, digits: int = 4) -> None:
    """Show a table. Numbers are rounded; a simulated estimate shows its standard error.

    One that has none, such as a quantile or a probability with no events, shows its interval.

    Examples
    --------
    >>> table(["n", "risk"], [(1000, 0.031623)], digits=2)  # doctest: +ELLIPSIS
    {...'n | risk\\n1,000 | 0.032'}
    """
    _display_bundle(
        _build_table_bundle(
            "figures", header, [[_format_cell(v, digits) for v in row] for row in rows]
        )
    )


def show_parameters(values: Mapping[str, object], ranges: Mapping[str, Range]) -> None:
    """Show each parameter beside its range. The audits read the ranges from the metadata."""
    rows = [[name, str(value), ranges[name].description] for name, value in values.items()]
    edges = {
        name: {"kind": r.kind, "edges": [None if edge == math.inf else edge for edge in r.edges]}
        for name, r in ranges.items()
    }
    bundle = _build_table_bundle("parameters", ["Parameter", "Value", "It may be"], rows)
    _display_bundle(bundle, {METADATA_KEY: {"ranges": edges}})


def show_verdicts(
    claims: list[dict[str, Any]],
    measurements: list[dict[str, Any]],
    parameters: Mapping[str, object],
    missing_ids: Sequence[str] = (),
) -> None:
    """Show the verdicts and the measurements, with the full records in the output's metadata."""
    caption = f"With {formatting.format_parameters(parameters)}" if parameters else ""
    header = ["Statement", "Observed", "Holds if", "Verdict"]
    html = _format_html_table(
        "verdicts", header, {c["id"]: _format_verdict_row(c) for c in claims}, caption
    )
    if measurements:
        rows = {record["id"]: _format_measurement_row(record) for record in measurements}
        html += _format_html_table("measurements", ["Measured, with no verdict", "Value"], rows)
    text = formatting.format_text_table(claims, measurements)
    if missing_ids:
        warning = (
            f"Incomplete: an earlier table also had {', '.join(missing_ids)}."
            " Unless you removed them, choose Run ▸ Run All Cells."
        )
        html, text = f"<p{ALERT_STYLE}>{escape(warning)}</p>\n{html}", f"{warning}\n{text}"
    bundle = {"text/html": html, "text/plain": text}
    _display_bundle(bundle, {METADATA_KEY: {"claims": claims, "measurements": measurements}})


def show_text(text: str) -> None:
    _display_bundle({"text/plain": text})


def scroll_to_cell() -> None:
    """Bring the running cell into view. “Run All” leaves JupyterLab at the bottom of the page."""
    script = "setTimeout(() => element.scrollIntoView({block: 'center'}), 200)"
    _display_bundle({"application/javascript": script})


def _format_verdict_row(record: formatting.Record) -> list[str]:
    category = formatting.classify_record(record)
    style, verdict, note = "", record["verdict"], formatting.format_provenance(record)
    if category == "unexpected":
        style, verdict, note = ALERT_STYLE, f"✗ {verdict}", f"{record['id']} · {note}"
    return [
        _format_with_note(record["statement"], note)
        + _format_with_note("", formatting.format_domain_note(record)),
        _format_with_note(formatting.format_observed(record), formatting.format_interval(record)),
        escape(formatting.format_requirement(record)),
        f'<span class="verdict {category}"{style}>{verdict}</span>'
        + _format_with_note("", formatting.format_remark(record)),
    ]


def _format_measurement_row(record: formatting.Record) -> list[str]:
    return [
        _format_with_note(record["statement"], formatting.format_evidence(record))
        + _format_with_note("", formatting.format_scope(record)),
        _format_with_note(formatting.format_observed(record), formatting.format_interval(record)),
    ]


def _format_with_note(main: str, note: str) -> str:
    return escape(main) + (f"<br><small>{escape(note)}</small>" if note else "")


def _build_table_bundle(
    kind: str, header: Sequence[str], rows: Sequence[Sequence[str]]
) -> dict[str, str]:
    for row in rows:
        if len(row) != len(header):
            raise ValueError(
                f"each of rows must have {len(header)} cells, as header has; got {row}"
            )
    return {
        "text/html": _format_html_table(
            kind, header, [[escape(cell) for cell in row] for row in rows]
        ),
        "text/plain": "\n".join(" | ".join(row) for row in [header, *rows]),
    }


def _format_html_table(
    kind: str,
    header: Sequence[str],
    rows: Sequence[Sequence[str]] | Mapping[str, Sequence[str]],
    caption: str = "",
) -> str:
    """Rows are cells of HTML. Given by id, they can be linked to, and label their cells."""
    lines = [f'<table class="{kind}">']
    if caption:
        lines.append(f"<caption>{escape(caption)}</caption>")
    lines += [
        "<thead><tr>" + "".join(f"<th>{escape(name)}</th>" for name in header) + "</tr></thead>"
    ]
    lines.append("<tbody>")
    if isinstance(rows, Mapping):
        for id, row in rows.items():
            cells = (
                f'<td data-label="{name}">{cell}</td>'
                for name, cell in zip(header, row, strict=True)
            )
            lines.append(f'<tr id="claim-{escape(id)}">{"".join(cells)}</tr>')
    else:
        lines += ["<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows]
    return "\n".join([*lines, "</tbody></table>"])


def _format_estimate(estimate: Estimate, digits: int) -> str:
    if estimate.evidence != "monte_carlo":
        return formatting.format_number(float(estimate), digits)
    text = formatting.format_simulated(float(estimate), digits)
    if estimate.standard_error and estimate.limitation != "heavy_tail":
        return f"{text} ± {formatting.format_number(estimate.standard_error, 2)}"
    # A bare number would pass for an exact one.
    ends = float(estimate.low), float(estimate.high)
    format_end = partial(
        formatting.format_simulated, digits=digits if estimate.standard_error is None else 2
    )
    return text + formatting.format_informative_limits(float(estimate), *ends, format_end)


def _format_cell(value: object, digits: int) -> str:
    if isinstance(value, Estimate):
        return _format_estimate(value, digits)
    if isinstance(value, Integral) and not isinstance(value, bool) and abs(int(value)) < 1000:
        return formatting.format_number(float(value), 3)  # a small count is never rounded
    if isinstance(value, Real) and not isinstance(value, bool):
        return formatting.format_number(float(value), digits)
    return str(value)


def _display_bundle(bundle: dict[str, str], metadata: dict[str, Any] | None = None) -> None:
    from IPython.display import display  # the mathematics must import without Jupyter

    display(bundle, raw=True, metadata=metadata)
