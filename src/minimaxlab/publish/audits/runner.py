"""Run chapters and unit tests in forks, on source code that is replaced in memory."""

import importlib.abc
import importlib.machinery
import math
import os
import signal
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from types import CodeType, ModuleType

import psutil

from minimaxlab.publish import notebooks
from minimaxlab.publish.audits.forks import map_in_forks, preload_libraries
from minimaxlab.publish.audits.imports import find_imports
from minimaxlab.publish.audits.targets import (
    RunResult,
    TestTarget,
    get_target_path,
    run_cells,
    run_tests,
)
from minimaxlab.publish.configuration import get_current_book, list_python_files
from minimaxlab.publish.contents import ChapterFile
from minimaxlab.publish.errors import UsageError

MAX_EXTRA_BYTES = 2 * 2**30  # of address space, beyond what a fork inherits


class ForkRunner:
    """Holds the book's compiled code and its preloaded libraries, which each fork inherits."""

    def __init__(self, targets: Sequence[TestTarget]) -> None:
        if not hasattr(os, "fork"):
            raise UsageError(f"this audit needs os.fork, which platform {sys.platform!r} lacks")
        self.book = get_current_book()
        self.sources = {
            self.get_relative_path(file): file.read_text(encoding="utf-8-sig")
            for file in list_python_files(self.book.import_directories)
        }
        self.code_by_file = self._compile_sources(self.sources)
        self.cells = {
            chapter: [
                c.source for c in notebooks.read_source(chapter).cells if c.cell_type == "code"
            ]
            for chapter in targets
            if isinstance(chapter, ChapterFile)
        }
        os.environ.update(MPLBACKEND="agg", MINIMAXLAB_JOBS="")  # workers would read from disk
        modules = ["IPython", "coverage", "matplotlib.backends.backend_agg"]
        modules += sorted(find_imports(map(get_target_path, targets)).libraries)
        if len(self.cells) < len(targets):
            plugins = metadata.entry_points(group="pytest11")
            modules += ["pytest", *(plugin.module for plugin in plugins)]
        preload_libraries(modules)
        # A fork must import these again, or it would run them unmutated.
        self.stale_modules = [
            name
            for name, module in list(sys.modules.items())
            if (file := getattr(module, "__dict__", {}).get("__file__"))
            and os.path.realpath(file) in self.code_by_file
            and not name.startswith("minimaxlab.publish")
        ]

    def get_relative_path(self, file: Path) -> str:
        return Path(os.path.relpath(file, self.book.root)).as_posix()

    def run_target(
        self, target: TestTarget, mutated_sources: Mapping[str, str], cpu_timeout: float = 600
    ) -> RunResult:
        """Run `target` in a new fork, with the text of some files replaced."""
        [(_, result)] = map_in_forks(
            lambda target: self._run_in_process(target, mutated_sources, cpu_timeout), [target]
        )
        return result or RunResult("crashed", "exceeded the time or memory limit")

    def run_with_coverage(self, target: TestTarget) -> RunResult:
        """Run `target` unmutated, in this process, which must be a fork."""
        import coverage

        patterns = [f"{directory}/*" for directory in self.book.import_directories]
        tracer = coverage.Coverage(data_file=None, config_file=False, include=patterns)
        tracer.start()
        result = self._run_in_process(target, {}, cpu_timeout=3600)
        tracer.stop()
        coverage_data = tracer.get_data()
        covered_lines = {
            self.get_relative_path(Path(file)): coverage_data.lines(file) or []
            for file in coverage_data.measured_files() & self.code_by_file.keys()
        }
        return replace(result, covered_lines=covered_lines)

    def _run_in_process(
        self, target: TestTarget, mutated_sources: Mapping[str, str], cpu_timeout: float
    ) -> RunResult:
        _limit_resources(cpu_timeout)
        for descriptor in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        for name in self.stale_modules:
            del sys.modules[name]
        sys.path[:0] = map(str, self.book.import_directories)
        code_by_file = self.code_by_file | self._compile_sources(mutated_sources)
        sys.meta_path.insert(0, _InMemoryImporter(code_by_file))
        start_time = time.process_time()
        if isinstance(target, ChapterFile):
            os.chdir(target.path.parent)
            sys.path.append(str(target.path.parent))
            result = run_cells(self.cells[target])
        else:
            os.chdir(self.book.root)
            result = run_tests(target)
        return replace(result, cpu_seconds=time.process_time() - start_time)

    def _compile_sources(self, sources: Mapping[str, str]) -> dict[str, CodeType]:
        code_by_file = {}
        for relative_path, source in sources.items():
            file = os.path.realpath(self.book.root / relative_path)
            try:
                code_by_file[file] = compile(source, file, "exec", dont_inherit=True)
            except SyntaxError as error:
                raise UsageError(f"{relative_path}, line {error.lineno}: {error.msg}") from None
        return code_by_file


class _InMemoryImporter(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Imports the book's modules from compiled code, whatever is now on disk."""

    def __init__(self, code_by_file: dict[str, CodeType]) -> None:
        self.code_by_file = code_by_file

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        if not (spec and spec.origin and os.path.realpath(spec.origin) in self.code_by_file):
            return None
        spec.loader = self
        return spec

    def exec_module(self, module: ModuleType) -> None:
        exec(self.code_by_file[os.path.realpath(str(module.__file__))], vars(module))


def _limit_resources(cpu_timeout: float) -> None:
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (math.ceil(cpu_timeout),) * 2)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(math.ceil(60 * cpu_timeout))  # ends a deadlock, with a margin for a busy machine
    if sys.platform == "linux":
        max_bytes = psutil.Process().memory_info().vms + MAX_EXTRA_BYTES
        resource.setrlimit(resource.RLIMIT_AS, (max_bytes, max_bytes))
