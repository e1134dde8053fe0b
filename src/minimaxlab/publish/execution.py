"""Execute chapters with papermill, each in a kernel of its own."""

import json
import logging
import sys
import tempfile
import time
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import nbformat
import papermill
from nbformat import NotebookNode

from minimaxlab.publish import notebooks
from minimaxlab.publish.contents import ChapterFile
from minimaxlab.publish.errors import UsageError
from minimaxlab.publish.kernels.manager import start_kernel
from minimaxlab.publish.kernels.processes import Watchdog, count_cpus
from minimaxlab.publish.kernels.tracing import TRACE_NAME
from minimaxlab.publish.outcomes import Outcome

logging.getLogger("papermill").addHandler(logging.NullHandler())  # outcomes report what it logs


@dataclass(frozen=True)
class Run:
    """A chapter to execute. `workers` is the number of processes for its replications.

    `cells`, if given, are executed instead of the chapter's own.
    """

    chapter: ChapterFile
    parameters: Mapping[str, object] = field(default_factory=dict)
    workers: int = 1
    cells: Sequence[NotebookNode] = ()
    trace_inputs: bool = False


def execute_runs(
    runs: Sequence[Run], *, jobs: int | None = None, show_cells: bool = False
) -> Generator[tuple[Run, Outcome]]:
    """Execute `jobs` runs at a time, by default one per CPU, and yield each as it ends."""
    with ThreadPoolExecutor(jobs or count_cpus()) as pool, closing(Watchdog()) as watchdog:
        try:
            futures = {pool.submit(_execute_run, run, watchdog, show_cells): run for run in runs}
            for future in as_completed(futures):
                yield futures[future], future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def execute_with_progress(runs: Sequence[Run], jobs: int | None) -> Generator[Outcome]:
    """As `execute_runs`, with a line of progress as each run ends."""
    start = time.monotonic()
    with closing(execute_runs(runs, jobs=jobs)) as results:
        for count, (_, outcome) in enumerate(results, 1):
            prefix = f"[{count:2}/{len(runs)} {time.monotonic() - start:4.0f} s]"
            print(f"{prefix} {outcome.chapter.name}: {outcome.summary}", file=sys.stderr)
            yield outcome


def _execute_run(run: Run, watchdog: Watchdog, show_cells: bool) -> Outcome:
    notebook = notebooks.read_source(run.chapter)
    notebook.cells = list(run.cells) or notebook.cells
    for name in run.parameters:
        if name not in (defaults := notebooks.read_defaults(notebook)):
            alternatives = f"only {', '.join(defaults)}" if defaults else "nor any other"
            raise UsageError(f"{run.chapter.name} has no parameter {name!r}, {alternatives}")
    progress_bar: dict[str, Any] = {
        "desc": run.chapter.name,
        "leave": False,
        "delay": 3,
        "disable": None,
    }
    with tempfile.TemporaryDirectory() as directory:
        notebook_path, trace_path = Path(directory, "executed.ipynb"), Path(directory, TRACE_NAME)
        nbformat.write(notebook, notebook_path)
        error, start = None, time.monotonic()
        with start_kernel(
            run.chapter.path.parent,
            Path(directory),
            watchdog,
            worker_count=run.workers,
            trace_inputs=run.trace_inputs,
        ) as manager:
            try:
                papermill.execute_notebook(
                    notebook_path,
                    notebook_path,
                    dict(run.parameters),
                    km=manager,
                    progress_bar=show_cells and progress_bar,
                    request_save_on_cell_execute=False,
                )
            except papermill.PapermillExecutionError as failure:
                error = failure.ename, failure.evalue
            except RuntimeError as failure:  # the kernel died, perhaps out of memory
                error = type(failure).__name__, str(failure)
        executed_notebook = notebooks.parse_notebook(notebook_path.read_bytes())
        trace = json.loads(trace_path.read_bytes()) if run.trace_inputs and not error else {}
        seconds = time.monotonic() - start
        return Outcome(
            run.chapter, notebooks.normalize_notebook(executed_notebook), error, seconds, **trace
        )
