"""Counts of the verdicts. The sources' are kept apart from ours, and measurements not counted."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from minimaxlab.evidence import formatting
from minimaxlab.evidence.display.markdown import (
    escape_characters,
    escape_html,
    escape_html_text,
    escape_markdown,
)
from minimaxlab.publish.outcomes import Outcome


@dataclass(frozen=True)
class VerdictCounts:
    """Every count that a page shows is one of these. All but `refuted` are among the `held`."""

    held: int
    certified: int
    searched: int
    loose: int
    refuted: int

    @classmethod
    def from_outcomes(
        cls, outcomes: Iterable[Outcome], origin: str, role: str = "claim"
    ) -> VerdictCounts:
        claims = [
            c for o in outcomes for c in o.claims if (c["origin"], c["role"]) == (origin, role)
        ]
        held = [claim for claim in claims if claim["verdict"] == "holds"]
        refuted = sum(claim["verdict"] == "refuted" for claim in claims)
        scopes = [claim["scope"] for claim in held]
        loose = sum(map(formatting.is_loose, held))
        return cls(len(held), scopes.count("certified"), scopes.count("searched"), loose, refuted)

    def __str__(self) -> str:
        kinds = {"certified": self.certified, "searched": self.searched, "loose": self.loose}
        details = ", ".join(f"{count}\xa0{kind}" for kind, count in kinds.items() if count)
        held = f"{self.held} held" + (details and f" ({details})")
        counts = [self.held and held, self.refuted and f"**{self.refuted}\xa0refuted**"]
        return ", ".join(count for count in counts if count)


def summarize_verdicts(outcome: Outcome) -> str:
    """The verdicts on the source's statements; in a chapter that has none, on ours."""
    return str(VerdictCounts.from_outcomes([outcome], "source")) or str(
        VerdictCounts.from_outcomes([outcome], "ours")
    )


def format_totals(outcomes: list[Outcome]) -> str:
    sentences = [f"This build ran {len(outcomes)} chapter{'s' * (len(outcomes) != 1)}."]
    for origin, attribution in [("source", "The sources' statements"), ("ours", "Our own")]:
        if counts := str(VerdictCounts.from_outcomes(outcomes, origin)):
            sentences.append(f"{attribution}: {counts}.")
    if controls := VerdictCounts.from_outcomes(outcomes, "ours", "control").refuted:
        sentences.append(f"Controls, which are false on purpose: {controls} refuted.")
    return " ".join(sentences)


def format_scoreboard(outcomes: list[Outcome]) -> str:
    rows = ["| Chapter | The source's | Our own | Controls |", "|---|---|---|---|"]
    for caption, part in groupby(outcomes, lambda outcome: outcome.chapter.caption):
        rows += [f"| **{escape_markdown(caption)}** |"] if caption else []
        for outcome in part:
            controls = VerdictCounts.from_outcomes([outcome], "ours", "control").refuted
            cells = [
                f"[{_escape_title(outcome.chapter.title)}](/{outcome.chapter.page})".replace(
                    "|", r"\|"
                ),
                str(VerdictCounts.from_outcomes([outcome], "source")) or "–",
                str(VerdictCounts.from_outcomes([outcome], "ours")) or "–",
                f"{controls} refuted" if controls else "–",
            ]
            rows.append(f"| {' | '.join(cells)} |")
    return "\n".join(['<div class="scoreboard">', "", *rows, "", "</div>"])


def format_refutations(outcomes: list[Outcome]) -> str:
    """Each refuted statement that is no control, the sources' first, with a link to its row."""
    refutations = [
        (outcome, claim)
        for origin in ("source", "ours")
        for outcome in outcomes
        for claim in outcome.claims
        if (claim["origin"], claim["role"], claim["verdict"]) == (origin, "claim", "refuted")
    ]
    items = "".join(_format_refutation(outcome, claim) for outcome, claim in refutations)
    return f'<ul class="refuted">\n{items}</ul>' if refutations else "No statement was refuted."


def format_certified_totals(outcomes: list[Outcome]) -> str:
    """How many claims are proved by computation, and how many more survived a search."""
    source, our_counts = (
        VerdictCounts.from_outcomes(outcomes, origin) for origin in ("source", "ours")
    )
    sentences = ["No claim is certified."]
    if total := source.certified + our_counts.certified:
        sentences = [
            f"Ball arithmetic proves {_format_claim_count(total)} on a whole domain of parameters:"
            f" {source.certified} from the sources, and {our_counts.certified} of our own."
        ]
    if total := source.searched + our_counts.searched:
        sentences.append(f"A search found no counterexample to {_format_claim_count(total)}.")
    return " ".join(sentences)


def format_certificates(outcomes: list[Outcome]) -> str:
    """Each certified claim that holds, with its domain and a link to its row."""
    items = "".join(
        f'<li><a href="{build_url(outcome, claim)}">{escape_html_text(claim["statement"])}</a><br>'
        f"<small><b>{escape_html_text(_format_attribution(claim))}</b>,"
        f" {escape_html_text(formatting.format_scope(claim))}.</small></li>\n"
        for outcome in outcomes
        for claim in outcome.claims
        if (claim["role"], claim["verdict"], claim["scope"]) == ("claim", "holds", "certified")
    )
    return f'<ul class="certified">\n{items}</ul>' if items else "No claim is certified."


def build_url(outcome: Outcome, claim: formatting.Record | None = None) -> str:
    """The built page of a chapter, or a claim's row on it, from the book's top directory."""
    page = outcome.chapter.page.removesuffix(".ipynb") + ".html"
    return escape_html_text(f"{page}#claim-{claim['id']}" if claim else page)


def _escape_title(title: str) -> str:
    """A title is Markdown, but its brackets must not end the link that it is put in."""
    return escape_characters(escape_html(title), r"[][]")


def _format_claim_count(count: int) -> str:
    return f"{count} claim{'s' * (count != 1)}"


def _format_attribution(claim: formatting.Record) -> str:
    return f"From the source ({claim['source']})" if claim["origin"] == "source" else "Our own"


def _format_refutation(outcome: Outcome, claim: formatting.Record) -> str:
    attribution, witness = _format_attribution(claim), formatting.format_witness(claim)
    location = ", ".join(filter(None, [outcome.chapter.caption, f"“{outcome.chapter.title}”"]))
    observed_text, requirement_text = (
        formatting.format_observed(claim, 3),
        formatting.format_requirement(claim),
    )
    evidence = (
        f"Observed {observed_text}{witness and f' at {witness}'}; holds if {requirement_text}"
    )
    return (
        f'<li><span class="verdict refuted">refuted</span> <a href="{build_url(outcome, claim)}">'
        f"{escape_html_text(claim['statement'])}</a><br><small><b>{escape_html_text(attribution)}.</b>"
        f" {escape_html_text(evidence)}. In {escape_html_text(location)}.</small></li>\n"
    )
