"""The cost of the command, of each chapter and of the whole book."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from minimaxlab.publish import contents
from minimaxlab.publish.cache import CACHE_DIRECTORY
from minimaxlab.publish.contents import ROOT, ChapterFile

TOOLS = Path(sys.executable).parent
ENVIRONMENT = os.environ | {
    "PATH": f"{TOOLS}{os.pathsep}{os.environ['PATH']}",
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
}
MAX_MEGABYTES = 320  # Binder guarantees 450, and its server takes the rest
EDITED_CHAPTER, EDITED_MODULE = "ordered_mass_profile", "histogram/occupancy.py"
# A child's peak memory starts from its parent's, so commands are launched by a small fresh process.
TIMER = """
import resource, subprocess, sys, time
start = time.perf_counter()
ran = subprocess.run(sys.argv[1:], capture_output=True, errors="replace")
if ran.returncode:
    sys.exit(ran.stderr)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def measure_command(command: Sequence[object], directory: Path = ROOT, **variables: str) -> Cost:
    """A command's times, and the peak memory of the largest process in it (Linux)."""
    timed_command = [sys.executable, "-c", TIMER, *map(str, command)]
    report = subprocess.check_output(timed_command, cwd=directory, env=ENVIRONMENT | variables)
    return Cost(*map(float, report.split()))


@cache
def measure_chapter(chapter: ChapterFile) -> Cost:
    """One plain papermill call."""
    with tempfile.TemporaryDirectory() as directory:
        return measure_command(["papermill", ROOT / chapter.page, Path(directory, "out.ipynb")])


def measure_start_up() -> Iterator[list[str]]:
    yield ["Command", "Seconds"]
    commands = {"minimaxlab list": ["minimaxlab", "list"]}
    for part in ("overlap", "histogram", "evidence"):
        commands[f"import minimaxlab.{part}"] = [sys.executable, "-c", f"import minimaxlab.{part}"]
    for label, command in commands.items():
        yield [f"`{label}`", f"{min(measure_command(command).seconds for _ in range(3)):.2f}"]


def measure_chapters() -> Iterator[list[str]]:
    yield ["Chapter", "Seconds", "Peak MB"]
    for chapter in contents.list_chapters():
        cost = measure_chapter(chapter)
        one_core = max(cost.seconds, cost.cpu_seconds)
        yield [f"`{chapter.name}`", f"{one_core:.1f}", f"{cost.megabytes:.0f}"]


def measure_builds() -> Iterator[list[str]]:
    """The author's loop, on a copy of the book."""
    yield ["`build`", "Seconds", "Chapters run"]
    with tempfile.TemporaryDirectory() as name:
        copy = Path(name)
        for directory in ("src", "book", "notebooks"):
            shutil.copytree(ROOT / directory, copy / directory)
        shutil.copy(ROOT / "pyproject.toml", copy)

        def list_cache_entries() -> set[tuple[Path, int]]:
            entries = (copy / "_build" / CACHE_DIRECTORY).glob("chapter-*")
            return {(entry, entry.stat().st_mtime_ns) for entry in entries}

        def time_build(label: str, edited: Path | None = None) -> list[str]:
            if edited:
                with (copy / edited).open("a") as source:
                    source.write("#\n# An edit.\n" if edited.suffix == ".py" else "\nAn edit.\n")
            earlier_entries = list_cache_entries()
            cost = measure_command(["minimaxlab", "build"], copy, PYTHONPATH=str(copy / "src"))
            return [label, f"{cost.seconds:.1f}", str(len(list_cache_entries() - earlier_entries))]

        chapter = contents.find_chapter(EDITED_CHAPTER)
        yield time_build("From nothing")
        yield time_build("With nothing changed")
        yield time_build("After an edit to the front page", Path("book/index.md"))
        papermill_note = f"which takes {measure_chapter(chapter).seconds:.1f} s in papermill"
        yield time_build(
            f"After an edit to `{chapter.name}`, {papermill_note}", chapter.path.relative_to(ROOT)
        )
        yield time_build(
            f"After an edit to `{EDITED_MODULE}`", Path("src/minimaxlab", EDITED_MODULE)
        )
