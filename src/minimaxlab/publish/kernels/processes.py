"""The environment of child processes, and their termination.

Run as a program, this is the watchdog: it reads process ids until its standard input closes, and
then kills those processes. The input closes however the command ends, even by SIGKILL.
"""

import os
import subprocess
import sys
import threading
from contextlib import suppress

import psutil

from minimaxlab.publish.configuration import get_current_book

# Chapters and replications are what run in parallel; BLAS threads would only compete with them.
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


class Watchdog:
    """Kills each registered process and its descendants on `close`, or if this process dies."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            text=True,
            start_new_session=True,  # an interrupt is the command's to handle
        )

    def register(self, pid: int) -> None:
        with self.lock:
            if self.process.returncode is not None:
                raise InterruptedError(f"process {pid} started after the command was stopped")
            print(pid, file=self.process.stdin, flush=True)

    def close(self) -> None:
        with self.lock:
            self.process.communicate()


def build_python_path() -> str:
    """The PYTHONPATH of a process that needs the book's own modules."""
    directories = [*get_current_book().import_directories, os.getenv("PYTHONPATH")]
    return os.pathsep.join(str(directory) for directory in directories if directory)


def count_cpus() -> int:
    """The CPUs that this process may use, within its affinity and a container's quota."""
    import joblib  # slow to import, and an idle build does not need it

    return int(joblib.cpu_count())


def kill_process_tree(process: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()


if __name__ == "__main__":
    processes = []
    for line in sys.stdin:
        with suppress(psutil.NoSuchProcess):
            processes.append(psutil.Process(int(line)))  # which is safe against a reused id
    for registered_process in processes:
        kill_process_tree(registered_process)
