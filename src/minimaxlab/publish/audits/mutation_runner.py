"""Run each mutant against the chapters and unit tests that cover it."""

import json
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

from minimaxlab.publish.audits.forks import map_in_forks
from minimaxlab.publish.audits.mutations import Mutant, find_function_lines
from minimaxlab.publish.audits.runner import ForkRunner
from minimaxlab.publish.audits.targets import (
    RunResult,
    TestTarget,
    get_target_path,
    list_target_files,
)
from minimaxlab.publish.cache import CACHE_DIRECTORY, Cache
from minimaxlab.publish.configuration import PACKAGE_DIRECTORY
from minimaxlab.publish.contents import ChapterFile
from minimaxlab.publish.dependencies import compute_fingerprint, declare_files

_find_function_lines = cache(find_function_lines)


@dataclass(frozen=True)
class MutantResult:
    """A mutant's effect on the chapters, and the unit test that it failed, if any.

    `chapter_status` is "reversed", "crashed", "inconclusive", "changed" (an output, but no
    verdict), "unchanged" or "skipped" (a unit test failed before any chapter ran).
    """

    chapter_status: str
    chapter_detail: str = ""
    failed_test: str = ""
    equivalence_reason: str = ""

    @property
    def is_killed(self) -> bool:
        return bool(self.failed_test) or self.chapter_status not in ("changed", "unchanged")

    @property
    def is_survivor(self) -> bool:
        return not self.is_killed and not self.equivalence_reason


class MutationRunner:
    """Holds each target's baseline: its coverage, outputs and CPU time on the unmutated code."""

    def __init__(self, fork_runner: ForkRunner, equivalence_reasons: dict[Mutant, str]) -> None:
        self.fork_runner, self.equivalence_reasons = fork_runner, equivalence_reasons
        self.root = fork_runner.book.root
        self.cache = Cache(self.root / "_build" / CACHE_DIRECTORY)
        self.baselines: dict[TestTarget, RunResult] = {}
        self.failing_targets: list[str] = []

    def collect_baselines(self, targets: list[TestTarget], jobs: int) -> None:
        """Run each target whose cached baseline is missing or stale."""
        for target in targets:
            if (entry := self.cache.load(self._get_cache_key(target))) and entry.is_current:
                self.baselines[target] = RunResult(**json.loads(entry.content))
        uncached_targets = [target for target in targets if target not in self.baselines]
        with closing(
            map_in_forks(self.fork_runner.run_with_coverage, uncached_targets, jobs)
        ) as results:
            for target, result in results:
                name = self._get_target_name(target)
                if result is None or result.status != "passed":
                    self.failing_targets.append(name)
                    detail = result.detail if result else "its process died"
                    print(f"LEFT OUT, as it fails unmutated: {name} ({detail})", flush=True)
                    continue
                print(f"Measured the coverage of {name} in {result.cpu_seconds:.1f} s", flush=True)
                self.baselines[target] = result
                files = [*list_target_files(target), *(self.root / f for f in result.covered_lines)]
                content = json.dumps(asdict(result)).encode()
                self.cache.store(self._get_cache_key(target), content, declare_files(files))

    def find_covering_targets(self, mutant: Mutant, target_type: type) -> list[TestTarget]:
        """The targets of `target_type` that `mutant` could affect, fastest first."""
        targets = [
            target
            for target in self.baselines
            if isinstance(target, target_type) and self._is_covered(mutant, target)
        ]
        return sorted(targets, key=lambda target: self.baselines[target].cpu_seconds)

    def run_mutant(self, mutant: Mutant) -> MutantResult:
        """Chapters run first, so that reversed verdicts are counted, and then unit tests.

        The order is the opposite for `evidence`. Every chapter covers it, and it computes the
        verdicts, so a unit test is both the faster check and the independent one.
        """
        is_evidence = PACKAGE_DIRECTORY / "evidence" in (self.root / mutant.file).resolve().parents
        if is_evidence and (failed_test := self._find_failed_test(mutant)):
            return MutantResult("skipped", failed_test=failed_test)
        status, detail = self._run_chapters(mutant)
        if status not in ("changed", "unchanged"):
            return MutantResult(status, detail)
        if not is_evidence and (failed_test := self._find_failed_test(mutant)):
            return MutantResult(status, detail, failed_test)
        return MutantResult(status, detail, "", self.equivalence_reasons.get(mutant, ""))

    def _run_chapters(self, mutant: Mutant) -> tuple[str, str]:
        """The most severe status in any chapter, and its detail."""
        is_covered = bool(self.find_covering_targets(mutant, ChapterFile))
        status, detail = "unchanged", "" if is_covered else "no chapter runs it"
        for chapter, result in self._run_targets(mutant, ChapterFile):
            name, baseline = get_target_path(chapter).stem, self.baselines[chapter].output_lines
            if result.status in ("reversed", "crashed"):
                return result.status, f"{name}: {result.detail}"
            if result.status == "inconclusive":
                status, detail = result.status, f"{name}: {result.detail}"
            elif result.output_lines != baseline and status == "unchanged":
                changed_line = next((x for x in baseline if x not in result.output_lines), "")
                status, detail = "changed", f"{name}: {changed_line.strip()[:100]}"
        return status, detail

    def _find_failed_test(self, mutant: Mutant) -> str:
        for file, result in self._run_targets(mutant, Path):
            if result.status != "passed":
                return f"{self._get_target_name(file)}: {result.detail}"
        return ""

    def _run_targets(
        self, mutant: Mutant, target_type: type
    ) -> Iterator[tuple[TestTarget, RunResult]]:
        sources = {mutant.file: mutant.mutate_source(self.fork_runner.sources[mutant.file])}
        for target in self.find_covering_targets(mutant, target_type):
            cpu_timeout = 4 * self.baselines[target].cpu_seconds + 10
            yield target, self.fork_runner.run_target(target, sources, cpu_timeout)

    def _is_covered(self, mutant: Mutant, target: TestTarget) -> bool:
        covered_lines, sources = self.baselines[target].covered_lines, self.fork_runner.sources
        if mutant.file not in covered_lines or mutant.statement_lines:
            return any(x in mutant.statement_lines for x in covered_lines.get(mutant.file, []))
        # A module-level statement affects the target, or any function it runs, that may use it.
        name_pattern = re.compile(rf"\b({'|'.join(mutant.bound_names)})\b")
        if name_pattern.search(get_target_path(target).read_text(encoding="utf-8")):
            return True
        return any(
            name_pattern.search(sources[file])
            and not _find_function_lines(sources[file]).isdisjoint(lines)
            for file, lines in covered_lines.items()
        )

    def _get_target_name(self, target: TestTarget) -> str:
        return self.fork_runner.get_relative_path(get_target_path(target))

    def _get_cache_key(self, target: TestTarget) -> str:
        return f"trace-{compute_fingerprint(self._get_target_name(target))[:16]}"
