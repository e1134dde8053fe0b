"""Run a chapter's cells or a test file in this process, with no kernel and no figures."""

from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from minimaxlab.publish.contents import ChapterFile

PYTEST_OPTIONS = ["-x", "-q", "--assert=plain", "--tb=no", "-p", "no:cacheprovider"]
TestTarget = ChapterFile | Path  # a chapter, or a file of unit tests


@dataclass(frozen=True)
class RunResult:
    """The result of one target. `covered_lines` is filled only by a run with coverage."""

    status: Literal["passed", "reversed", "inconclusive", "crashed", "failed"]
    detail: str = ""
    output_lines: list[str] = field(default_factory=list)
    cpu_seconds: float = 0
    covered_lines: dict[str, list[int]] = field(default_factory=dict)


def get_target_path(target: TestTarget) -> Path:
    return target.path if isinstance(target, ChapterFile) else target


def list_target_files(target: TestTarget) -> list[Path]:
    """The target's file, with the modules beside a chapter or each conftest.py above a test."""
    if isinstance(target, Path):
        helpers = [directory / "conftest.py" for directory in target.parents]
    else:
        helpers = [f for f in target.path.parent.iterdir() if not f.with_suffix(".ipynb").exists()]
    return [get_target_path(target), *filter(Path.is_file, helpers)]


def run_cells(cells: list[str]) -> RunResult:
    """Stop at the first cell that raises or reverses a verdict."""
    from IPython.core.interactiveshell import InteractiveShell
    from IPython.utils.capture import capture_output
    from traitlets.config import Config

    # `evidence` may itself be mutated, so an exception from it is a result and not our bug.
    try:
        from minimaxlab import evidence
    except Exception as error:
        return _describe_crash(error)
    vars(evidence).update(show=_discard_output, slider=_discard_output)
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    vars(shell)["showtraceback"] = _discard_output
    output_lines = []
    for cell in cells:
        with capture_output() as captured:
            execution = shell.run_cell(cell)
        output_lines += captured.stdout.splitlines()
        for output in captured.outputs:
            output_lines += output.data.get("text/plain", "").splitlines()
        chapters = (v for v in shell.user_ns.values() if isinstance(v, evidence.Chapter))
        try:
            claims = [claim for chapter in chapters for claim in chapter.claims.values()]
            unexpected_verdicts = {c.id: c.verdict for c in claims if c.verdict != c.expected}
        except Exception as error:
            return _describe_crash(error)
        if reversed_ids := [
            id for id, verdict in unexpected_verdicts.items() if verdict != "inconclusive"
        ]:
            return RunResult("reversed", ", ".join(reversed_ids))
        if cell_error := execution.error_before_exec or execution.error_in_exec:
            if unexpected_verdicts and isinstance(cell_error, evidence.UnexpectedVerdict):
                return RunResult("inconclusive", ", ".join(unexpected_verdicts))
            return _describe_crash(cell_error)
    return RunResult("passed", output_lines=output_lines)


def run_tests(file: Path) -> RunResult:
    """Stop at the first test that fails."""
    import pytest

    failed_tests = []

    class FailureRecorder:
        def pytest_exception_interact(self, node: pytest.Item) -> None:
            failed_tests.append(node.name)

    seed_options = ["--hypothesis-seed=0"] if find_spec("hypothesis") else []
    exit_code = pytest.main([*PYTEST_OPTIONS, *seed_options, str(file)], [FailureRecorder()])
    return RunResult("failed" if exit_code else "passed", ", ".join(failed_tests))


def _describe_crash(error: BaseException) -> RunResult:
    return RunResult("crashed", f"{type(error).__name__}: {error}"[:100])


def _discard_output(*_: object, **__: object) -> None:
    """Replaces the functions that only render a figure or a traceback."""
