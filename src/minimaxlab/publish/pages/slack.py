"""One chart of every bound's slack. It is HTML, so it wraps on a phone and its markers are links."""

import math
from itertools import groupby

from minimaxlab.evidence import formatting
from minimaxlab.evidence.display.markdown import escape_html_text
from minimaxlab.publish.outcomes import Outcome
from minimaxlab.publish.pages.scoreboard import build_url

DECADES = 9  # the axis ends here, and a bound with more slack is drawn at its end
TICKS = {0: "1", 1: "10", 3: "10³", 6: "10⁶", DECADES: "≥10⁹"}
LEGEND = (
    '<p class="key"><span><i class="bound source"></i> the source’s bound</span>'
    ' <span><i class="bound ours"></i> our own</span>'
    ' <span><i class="band"></i> loose</span></p>'
)


def format_chart(outcomes: list[Outcome]) -> str:
    """A row for each chapter, with a mark at 1/tightness for each bound that holds."""
    ticks = "".join(
        f'<span style="left:{_format_position(d)}">{name}</span>' for d, name in TICKS.items()
    )
    rows = []
    charted_outcomes = [outcome for outcome in outcomes if _list_bounds(outcome)]
    for caption, part in groupby(charted_outcomes, lambda outcome: outcome.chapter.caption):
        rows.append(
            f'<b>{escape_html_text(caption)}</b><div class="axis" aria-hidden="true">{ticks}</div>'
        )
        for outcome in part:
            name = f'<a href="{build_url(outcome)}">{escape_html_text(outcome.chapter.title)}</a>'
            markers = "".join(_format_marker(outcome, claim) for claim in _list_bounds(outcome))
            rows.append(f'{name}<div class="track">{markers}</div>')
    if not rows:
        return "No bound has a measured slack."
    loose_position = _format_position(-math.log10(formatting.LOOSE_TIGHTNESS))
    return "\n".join(
        [f'<div class="slack" style="--loose-from:{loose_position}">', LEGEND, *rows, "</div>"]
    )


def _list_bounds(outcome: Outcome) -> list[formatting.Record]:
    return [c for c in outcome.claims if c["verdict"] == "holds" and (c["tightness"] or 0) > 0]


def _format_marker(outcome: Outcome, claim: formatting.Record) -> str:
    slack = 1 / claim["tightness"]
    tooltip = escape_html_text(f"{claim['statement']}: slack {formatting.format_number(slack, 2)}")
    return (
        f'<a class="bound {claim["origin"]}" style="left:{_format_position(math.log10(slack))}"'
        f' href="{build_url(outcome, claim)}" title="{tooltip}" tabindex="-1"></a>'
    )


def _format_position(decades: float) -> str:
    return f"{min(max(decades / DECADES, 0), 1):.1%}"
