"""The mutant audit's terminal output, and its --json report."""

import json
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path

from minimaxlab.publish.audits.equivalents import EQUIVALENTS_DIRECTORY, parse_mutant_key
from minimaxlab.publish.audits.mutation_runner import MutantResult
from minimaxlab.publish.audits.mutations import Mutant, MutantKey
from minimaxlab.publish.errors import UsageError

MIN_CAUGHT_PERCENT = 97


def count_results(results: Collection[MutantResult]) -> dict[str, int]:
    non_equivalent = [result for result in results if not result.equivalence_reason]
    statuses = Counter(result.chapter_status for result in non_equivalent)
    return {
        "equivalent": len(results) - len(non_equivalent),
        "not_equivalent": len(non_equivalent),
        "change_a_number": statuses["reversed"] + statuses["inconclusive"] + statuses["changed"],
        **{name: statuses[name] for name in ("reversed", "inconclusive", "changed", "crashed")},
        "failed_a_test": sum(bool(result.failed_test) for result in non_equivalent),
        "caught": sum(result.is_killed for result in non_equivalent),
    }


def is_gate_met(counts: Mapping[str, int]) -> bool:
    return 100 * counts["caught"] >= MIN_CAUGHT_PERCENT * counts["not_equivalent"]


def format_result(mutant: Mutant, result: MutantResult) -> str:
    if result.equivalence_reason:
        label = "equivalent"
    elif result.failed_test:
        label = "failed a test"
    else:
        label = result.chapter_status if result.is_killed else "SURVIVED"
    if result.chapter_status == "changed":
        label += ", and changed a number"
    details = filter(None, [result.chapter_detail, result.failed_test, result.equivalence_reason])
    detail = "; ".join(details)
    heading = f"{label}: {mutant.file}:{mutant.line}" + (f" ({detail})" if detail else "")
    _, original, mutated = mutant.key
    return heading if result.is_killed else f"{heading}\n    - {original}\n    + {mutated}"


def format_summary(counts: Mapping[str, int]) -> str:
    def format_fraction(numerator: str, denominator: str) -> str:
        count, total = counts[numerator], counts[denominator]
        return f"{count} ({count / total:.1%})" if total else "none"

    return (
        "Of {change_a_number} that change a number in the book, {} reverse a verdict;"
        " {inconclusive} only leave one inconclusive, and {changed} change none."
        " This fraction is not a gate.\n"
        "Of {not_equivalent} that are not equivalent, {} are caught: {reversed} by a reversed"
        " verdict, {inconclusive} by an inconclusive one, {crashed} by a crash and {failed_a_test}"
        " by a unit test. {equivalent} more are recorded as equivalent in {}.\n"
        "The gate is that at least {}% of those that are not equivalent are caught."
    ).format(
        format_fraction("reversed", "change_a_number"),
        format_fraction("caught", "not_equivalent"),
        EQUIVALENTS_DIRECTORY,
        MIN_CAUGHT_PERCENT,
        **counts,
    )


def write_report(
    report: Path, header: Mapping[str, object], results: Mapping[Mutant, MutantResult]
) -> None:
    records = [
        {
            **dict(zip(("file", "right", "wrong"), mutant.key, strict=True)),
            "line": mutant.line,
            "book": result.chapter_status,
            "where": result.chapter_detail,
            "test": result.failed_test,
            "equivalent": result.equivalence_reason,
            "caught": result.is_killed,
            "needs_attention": result.is_survivor,
        }
        for mutant, result in results.items()
    ]
    document = {**header, "counts": count_results(results.values()), "mutants": records}
    report.write_text(json.dumps(document, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def load_flagged_keys(report: Path) -> list[MutantKey]:
    """The keys of the records in `report` whose `needs_attention` is true."""
    try:
        records = json.loads(report.read_bytes())["mutants"]
        return [parse_mutant_key(record) for record in records if record["needs_attention"]]
    except ValueError, LookupError, TypeError, AttributeError:
        raise UsageError(f"--again must be a report that --json wrote; got {report}") from None
