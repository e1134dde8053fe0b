"""Does the code in every solution run, and do its assertions hold?"""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import dedent

from nbformat.v4 import new_code_cell

from minimaxlab.publish import cli, contents, notebooks
from minimaxlab.publish.contents import ChapterFile
from minimaxlab.publish.errors import UsageError
from minimaxlab.publish.execution import Run, execute_runs

SOLUTION = re.compile(r"^(:{3,}|`{4,})\{solution\} *(\S*)(.*?)^\1 *$", re.MULTILINE | re.DOTALL)
FENCE = re.compile(r"^ *```(python|bash) *\n(.*?)^ *``` *$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Fence:
    """A block of code in the solution to the exercise `label`."""

    label: str
    language: str
    code: str


def find_fences(chapter: ChapterFile) -> list[Fence]:
    prose = [
        cell.source for cell in notebooks.read_source(chapter).cells if cell.cell_type == "markdown"
    ]
    return [
        Fence(label, language, dedent(code))
        for _, label, solution in SOLUTION.findall("\n".join(prose))
        for language, code in FENCE.findall(solution)
    ]


def plan_runs(chapter: ChapterFile) -> Iterator[tuple[str, Run]]:
    """The chapter followed by its `python` fences, and each line of its `bash` fences."""
    fences = find_fences(chapter)
    if added := [new_code_cell(fence.code) for fence in fences if fence.language == "python"]:
        cells = [*notebooks.read_source(chapter).cells, *added]
        yield f"{chapter.name}, with its python solutions", Run(chapter, cells=cells)
    for fence in fences:
        for line in (
            fence.code.replace("\\\n", " ").splitlines() if fence.language == "bash" else []
        ):
            try:
                if arguments := shlex.split(line, comments=True):
                    yield f"{fence.label}: {shlex.join(arguments)}", _parse_run_command(arguments)
            except (UsageError, ValueError) as error:
                raise UsageError(f"{chapter.name}, solution {fence.label}: {error}") from None


def audit_exercises(chapters: list[ChapterFile], jobs: int) -> bool:
    """Pass if every fence runs without an error, and every command would exit with 0."""
    planned_runs = [step for chapter in chapters for step in plan_runs(chapter)]
    if not planned_runs:
        raise UsageError(f"no solution has code in {', '.join(c.name for c in chapters)}")
    labels = {id(run): label for label, run in planned_runs}
    pass_count = 0
    for run, outcome in execute_runs([run for _, run in planned_runs], jobs=jobs):
        pass_count += not outcome.status
        print(f"{'FAILED' if outcome.status else 'ok'}: {labels[id(run)]}", flush=True)
        if outcome.status:
            executed_sources = [
                cell.source for cell in outcome.notebook.cells if cell.get("execution_count")
            ]
            failed_labels = [
                f"{f.label}: "
                for f in find_fences(run.chapter)
                if [f.code] == executed_sources[-1:]
            ]
            print(f"    {''.join(failed_labels[:1])}{outcome.summary}", flush=True)
    print(f"{pass_count} of {len(planned_runs)} runs of solutions passed")
    return pass_count == len(planned_runs)


def _parse_run_command(arguments: list[str]) -> Run:
    if arguments[:2] != ["minimaxlab", "run"]:
        raise UsageError(
            f"a bash fence may hold only `minimaxlab run` lines; got {shlex.join(arguments)}"
        )
    options = cli.build_parser().parse_args(arguments[1:])
    return Run(contents.find_chapter(options.chapter), cli.parse_parameters(options), options.jobs)
