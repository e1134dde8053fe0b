"""Does every value that a chapter offers give right verdicts?"""

import shlex
from collections import Counter

from minimaxlab.evidence.formatting import format_text_table
from minimaxlab.publish import notebooks
from minimaxlab.publish.audits.margins import MarginSearch, Ranges, compute_margin
from minimaxlab.publish.contents import ChapterFile
from minimaxlab.publish.errors import Status, UsageError
from minimaxlab.publish.execution import Run, execute_runs
from minimaxlab.publish.outcomes import Outcome

MIN_EFFORT, HIGH_EFFORT = 0.001, 10
ONE_PARAMETER_BUDGET, DEFAULT_BUDGET = 12, 40  # runs for each chapter


def read_declared_ranges(chapters: list[ChapterFile], jobs: int) -> dict[ChapterFile, Ranges]:
    """Run each chapter as far as its set-up cell, whose output carries the ranges."""
    runs = []
    for chapter in chapters:
        cells = notebooks.read_source(chapter).cells
        setup_indices = [
            index
            for index, c in enumerate(cells, 1)
            if c.cell_type == "code" and "Chapter(" in c.source
        ]
        runs.append(Run(chapter, cells=cells[: max(setup_indices, default=None)]))
    ranges = {}
    for run, outcome in execute_runs(runs, jobs=jobs):
        if outcome.error:
            raise UsageError(f"{run.chapter.name} fails at its defaults: {outcome.summary}")
        ranges[run.chapter] = notebooks.get_ranges(outcome.notebook)
    return ranges


def audit_parameters(chapters: list[ChapterFile], jobs: int, budget: int | None = None) -> bool:
    """Pass if no verdict is wrong, nothing crashes, and the least effort is inconclusive."""
    searches, runs = _plan_runs(chapters, jobs, budget)
    if not runs:
        raise UsageError(f"no parameter has a range in {', '.join(c.name for c in chapters)}")
    total_budget = sum(search.budget for search in searches.values())
    print(f"At most {total_budget} runs in the ranges, and two for each `effort`", flush=True)
    counts: Counter[str] = Counter()
    while runs:
        for run, outcome in execute_runs(runs, jobs=jobs):
            result = _classify_run(run, outcome)
            counts[result] += 1
            _print_result(result, run, outcome)
            if "effort" in run.parameters or run.chapter not in searches:
                continue
            margins = {claim["id"]: compute_margin(claim) for claim in outcome.claims}
            searches[run.chapter].report_margins(dict(run.parameters), margins)
            if result == "WRONG":
                del searches[run.chapter]
        runs = [Run(c, s) for c, search in searches.items() for s in search.propose_settings()]
    summary = ", ".join(f"{count} {result}" for result, count in counts.most_common())
    print(f"{counts.total()} runs: {summary}")
    return not counts["WRONG"]


def _plan_runs(
    chapters: list[ChapterFile], jobs: int, budget: int | None
) -> tuple[dict[ChapterFile, MarginSearch], list[Run]]:
    """A search for each chapter that has a range, and the runs that need no earlier result."""
    declared_ranges = read_declared_ranges(chapters, jobs)
    searches, runs = {}, list[Run]()
    for chapter in chapters:
        defaults = notebooks.read_defaults(notebooks.read_source(chapter))
        ranges = {
            name: allowed_range
            for name, allowed_range in declared_ranges[chapter].items()
            if name in defaults and name not in ("seed", "effort")
        }
        if ranges:
            default_budget = ONE_PARAMETER_BUDGET if len(ranges) == 1 else DEFAULT_BUDGET
            searches[chapter] = MarginSearch(ranges, defaults, budget or default_budget)
            runs += [Run(chapter, setting) for setting in searches[chapter].propose_settings()]
        if "effort" in defaults:
            runs += [Run(chapter, {"effort": effort}) for effort in (MIN_EFFORT, HIGH_EFFORT)]
    return searches, runs


def _classify_run(run: Run, outcome: Outcome) -> str:
    if notebooks.has_stderr(outcome.notebook):
        return "WRONG"
    results = {Status.AS_EXPECTED: "as expected", Status.INCONCLUSIVE: "inconclusive"}
    if run.parameters == {"effort": MIN_EFFORT}:
        results = {Status.INCONCLUSIVE: "inconclusive at least effort"}
    return results.get(outcome.status, "WRONG")


def _print_result(result: str, run: Run, outcome: Outcome) -> None:
    print(f"{result}: {run.chapter.name} {dict(run.parameters)}", flush=True)
    if result not in ("WRONG", "inconclusive"):
        return
    claims = outcome.unexpected
    if run.parameters == {"effort": MIN_EFFORT}:
        claims = [claim for claim in claims if claim["verdict"] != "inconclusive"]
    options = [word for name, value in run.parameters.items() for word in ("-p", name, str(value))]
    print(f"    {outcome.summary}; stderr: {notebooks.has_stderr(outcome.notebook)}")
    print(format_text_table(claims))
    print(f"    To reproduce: {shlex.join(['minimaxlab', 'run', run.chapter.name, *options])}")
