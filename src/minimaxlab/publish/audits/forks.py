"""Call a function in forks of this process, which inherit its imports and isolate failures."""

import gc
import importlib
import multiprocessing
import os
import signal
import sys
import traceback
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import suppress
from itertools import islice
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

import psutil

from minimaxlab.publish.kernels.processes import ONE_THREAD, kill_process_tree

# Importing these starts no thread. A fork inherits the locks of another thread but not the
# thread itself, so any other library is imported after the fork.
FORK_SAFE_LIBRARIES = {
    *("flint", "joblib", "matplotlib", "mpmath", "narwhals", "numpy", "pandas", "pydantic"),
    *("scipy", "sklearn", "statsmodels", "threadpoolctl", "tqdm"),
    *("IPython", "anyio", "coverage", "hypothesis", "nbval", "pytest", "xdist"),
}
# pandas imports pyarrow, whose allocator would start a thread.
NO_ALLOCATOR_THREAD = {"JE_ARROW_MALLOC_CONF": "background_thread:false"}


def preload_libraries(modules: Iterable[str]) -> None:
    """Import those of `modules` that are fork-safe, so that no fork has to."""
    os.environ.update(ONE_THREAD | NO_ALLOCATOR_THREAD)
    for module in modules:
        if module.partition(".")[0] in FORK_SAFE_LIBRARIES:
            with suppress(Exception):  # the code that needs it will report the error
                importlib.import_module(module)
    gc.freeze()  # or each fork's first garbage collection would copy every page


def map_in_forks[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int = 1
) -> Generator[tuple[Item, Result | None]]:
    """Yield each item with its result in order of completion, or with None if its fork died."""
    context, pending_items = multiprocessing.get_context("fork"), iter(items)
    running: dict[Any, tuple[Item, BaseProcess]] = {}
    try:
        while True:
            for item in islice(pending_items, jobs - len(running)):
                reader, writer = context.Pipe(duplex=False)
                process: BaseProcess = context.Process(
                    target=_send_result, args=(function, item, writer)
                )
                process.start()
                writer.close()
                running[reader] = item, process
            if not running:
                return
            # A dead fork's children may keep its pipe open, so the process is polled as well.
            ready = wait(list(running), timeout=1)
            for reader, (item, process) in list(running.items()):
                if reader not in ready and process.is_alive():
                    continue
                result = None
                with suppress(EOFError), reader:
                    result = reader.recv() if reader.poll() else None
                del running[reader]
                _terminate_process(process)
                if isinstance(result, RuntimeError):
                    raise result
                yield item, result
    finally:
        for _, process in running.values():
            _terminate_process(process)


def _send_result[Item](function: Callable[[Item], object], item: Item, writer: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent terminates its forks
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()  # unlike the random module, NumPy does not reseed after a fork
    try:
        writer.send(function(item))
    except Exception:  # a bug in the audit, which must not count as a killed mutant
        writer.send(RuntimeError(f"the fork for {item!r} failed:\n{traceback.format_exc()}"))


def _terminate_process(process: BaseProcess) -> None:
    if process.is_alive():
        kill_process_tree(psutil.Process(process.pid))
    process.join()
