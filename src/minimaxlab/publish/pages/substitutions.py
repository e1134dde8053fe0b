"""The substitutions through which pages quote this build's results."""

from collections.abc import Callable
from typing import Any

from minimaxlab.evidence import formatting
from minimaxlab.publish import notebooks
from minimaxlab.publish.outcomes import Outcome
from minimaxlab.publish.pages import chapter_page, scoreboard, slack


def build_substitutions(outcomes: list[Outcome]) -> dict[str, Any]:
    """`{{ observed.CHAPTER.ID }}`, `{{ figure.CHAPTER[0] }}`, `{{ scoreboard }}` and the rest."""

    def format_field(
        field: str, format_record: Callable[[formatting.Record], str]
    ) -> dict[str, dict[str, str]]:
        return {
            outcome.chapter.name: {
                record["id"]: format_record(record)
                for record in [*outcome.claims, *outcome.measurements]
                if record.get(field) is not None
            }
            for outcome in outcomes
        }

    return {
        "observed": format_field(
            "observed",
            lambda r: (
                formatting.format_observed(r, 3) + _format_boundary_interval(r, _format_two_digits)
            ),
        ),
        "percent": format_field(
            "observed",
            lambda r: (
                formatting.format_percent(r["observed"])
                + _format_boundary_interval(r, formatting.format_percent)
            ),
        ),
        "target": format_field("target", lambda r: formatting.format_number(r["target"], 3)),
        "tightness": format_field(
            "tightness", lambda r: formatting.format_number(r["tightness"], 2)
        ),
        "witness": format_field("witness", formatting.format_point),
        "held": {o.chapter.name: scoreboard.summarize_verdicts(o) for o in outcomes},
        "figure": {outcome.chapter.name: _list_figures(outcome) for outcome in outcomes},
        "totals": scoreboard.format_totals(outcomes),
        "scoreboard": scoreboard.format_scoreboard(outcomes),
        "refuted": scoreboard.format_refutations(outcomes),
        "certified": scoreboard.format_certificates(outcomes),
        "certified_totals": scoreboard.format_certified_totals(outcomes),
        "slack": slack.format_chart(outcomes),
    }


def _format_boundary_interval(record: formatting.Record, format_end: Callable[[float], str]) -> str:
    """The interval of an event that occurred never or always, whose value would pass for exact."""
    if record["evidence"] != "monte_carlo" or record["standard_error"] != 0:
        return ""
    low, high = record["interval"]
    return formatting.format_informative_limits(record["observed"], low, high, format_end)


def _format_two_digits(value: float) -> str:
    return formatting.format_simulated(value, 2)


def _list_figures(outcome: Outcome) -> list[str]:
    outputs = notebooks.list_outputs(outcome.notebook)
    return [
        chapter_page.format_image(output)
        for output in outputs
        if "image/png" in output.get("data", {})
    ]
