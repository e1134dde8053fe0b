"""Does each hand-written mutant of the engine reverse a verdict in its chapter?"""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from minimaxlab.publish.audits.forks import map_in_forks
from minimaxlab.publish.audits.runner import ForkRunner
from minimaxlab.publish.audits.targets import RunResult
from minimaxlab.publish.configuration import PACKAGE_DIRECTORY
from minimaxlab.publish.contents import ChapterFile

MISTAKES_DIRECTORY = Path(__file__).with_name("mistakes")


@dataclass(frozen=True)
class ManualMutant:
    """In the engine's `file`, the text `original` becomes `mutated`."""

    description: str
    file: str
    original: str
    mutated: str

    def mutate_source(self) -> str:
        source = (PACKAGE_DIRECTORY / self.file).read_text(encoding="utf-8")
        if (match_count := source.count(self.original)) != 1:
            raise ValueError(
                f"right={self.original!r} must occur once in {self.file}; got {match_count} matches"
            )
        return source.replace(self.original, self.mutated)


def load_manual_mutants(chapter: ChapterFile) -> list[ManualMutant]:
    text = (MISTAKES_DIRECTORY / f"{chapter.name}.toml").read_text(encoding="utf-8")
    return [
        ManualMutant(entry["what"], entry["file"], entry["right"], entry["wrong"])
        for entry in tomllib.loads(text)["mistake"]
    ]


def audit_mistakes(chapters: list[ChapterFile], jobs: int) -> bool:
    """Pass if every mutant reverses a verdict. A crash or an inconclusive one does not count."""
    cases = [(chapter, mutant) for chapter in chapters for mutant in load_manual_mutants(chapter)]
    runner = ForkRunner(chapters)

    def run_case(case: tuple[ChapterFile, ManualMutant]) -> RunResult:
        chapter, mutant = case
        relative_path = runner.get_relative_path(PACKAGE_DIRECTORY / mutant.file)
        return runner.run_target(chapter, {relative_path: mutant.mutate_source()})

    killed_count = 0
    for (chapter, mutant), result in map_in_forks(run_case, cases, jobs):
        is_killed = result is not None and result.status == "reversed"
        killed_count += is_killed
        label = "caught  " if is_killed else "SURVIVED"
        detail = f"{result.status} {result.detail}".strip() if result else "its process died"
        print(f"{label} {chapter.name}: {mutant.description} ({detail})", flush=True)
    print(f"{killed_count} of {len(cases)} mistakes caught")
    return killed_count == len(cases)
