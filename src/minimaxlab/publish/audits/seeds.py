"""Do the verdicts depend on the seed?"""

import secrets
from collections import Counter

from minimaxlab.evidence.formatting import format_text_table
from minimaxlab.publish import notebooks
from minimaxlab.publish.contents import ChapterFile
from minimaxlab.publish.errors import UsageError
from minimaxlab.publish.execution import Run, execute_runs


def audit_seeds(chapters: list[ChapterFile], jobs: int, first: int | None, count: int) -> bool:
    """Pass if no verdict flips, no chapter stops, and at most one verdict is inconclusive."""
    first = secrets.randbelow(2**31) if first is None else first
    print(f"Seeds {first} to {first + count - 1}", flush=True)
    seeded_chapters = [
        c for c in chapters if "seed" in notebooks.read_defaults(notebooks.read_source(c))
    ]
    if unseeded_names := [chapter.name for chapter in chapters if chapter not in seeded_chapters]:
        message = f"no parameters cell sets `seed` in {', '.join(unseeded_names)}"
        if not seeded_chapters:
            raise UsageError(message)
        print(f"Skipped: {message}")
    runs = [
        Run(chapter, {"seed": first + offset})
        for chapter in seeded_chapters
        for offset in range(count)
    ]
    counts: Counter[str] = Counter()
    run_counts: Counter[str] = Counter()
    for run, outcome in execute_runs(runs, jobs=jobs):
        unexpected_claims = outcome.unexpected
        counts["verdicts"] += len(outcome.claims)
        counts["stopped"] += not outcome.claims
        counts.update(
            "inconclusive" if c["verdict"] == "inconclusive" else "flipped"
            for c in unexpected_claims
        )
        if outcome.status:
            print(f"{run.chapter.name}, seed {run.parameters['seed']}: {outcome.summary}")
            print(format_text_table(unexpected_claims), flush=True)
        run_counts[run.chapter.name] += 1
        if run_counts[run.chapter.name] == count:
            print(f"{run.chapter.name}: {count} seeds run", flush=True)
    print(
        f"{len(seeded_chapters)} chapters, {counts['verdicts']:,} verdicts: {counts['flipped']} flipped,"
        f" {counts['inconclusive']} inconclusive; {counts['stopped']} runs stopped early"
    )
    return not counts["flipped"] and not counts["stopped"] and counts["inconclusive"] <= 1
