"""An IPython extension that records what a chapter reads. It imports only the standard library.

Python reports the files that it opens and the directories that it lists. What compiled code,
another process or a server reads cannot be seen, so the trace names any such reader instead.
"""

import json
import multiprocessing
import os
import re
import sys
import sysconfig
from collections.abc import Callable
from functools import wraps
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any

TRACE_NAME = "inputs.json"
OWN_PACKAGE = f"{Path(__file__).parents[2]}{os.sep}"
STANDARD_LIBRARY = sysconfig.get_path("stdlib")
SITE_PACKAGES = tuple(directory for directory in sys.path if directory.endswith("-packages"))
# Installed versions stand for the libraries. The pseudo-files describe only the process itself.
IGNORED_PREFIXES = (STANDARD_LIBRARY, *SITE_PACKAGES, "/proc/", "/sys/", "/dev/")
# The compiled parts of these read files only through Python. pandas loads the core of pyarrow.
TRANSPARENT_EXTENSIONS = re.compile(
    r"(numpy|scipy(?!\.io)|pandas|sklearn|statsmodels|matplotlib|contourpy|kiwisolver|fontTools"
    r"|PIL|flint|pydantic_core|markupsafe|psutil|wrapt|yaml|charset_normalizer|numexpr|bottleneck"
    r"|pyarrow\.(lib|_compute))\b"
)
DIRECT_PYARROW_IMPORT = re.compile(r"\b(import|from) +pyarrow\b")
UNTRACEABLE_EVENTS = {"sqlite3.connect": "SQLite", "socket.connect": "a network connection"}
PROCESS_EVENTS = {"subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.fork"}
# These start programs only to learn about the machine: its cores, fonts and shared libraries.
SYSTEM_QUERY_MODULES = ("joblib", "matplotlib", "threadpoolctl", "platform", "ctypes")


def load_ipython_extension(shell: Any) -> None:  # noqa: ANN401
    tracer = InputTracer(Path(shell.ipython_dir, TRACE_NAME))
    shell.events.register("pre_run_cell", tracer.handle_cell_start)
    shell.events.register("post_run_cell", tracer.handle_cell_end)
    sys.addaudithook(tracer.handle_audit_event)
    for name in ("stat", "lstat", "access"):  # these raise no audit event
        setattr(os, name, tracer.wrap_probe(getattr(os, name)))
    environment_type: Any = type(os.environ)
    environment_type.__getitem__ = tracer.wrap_getenv(environment_type.__getitem__)


class InputTracer:
    def __init__(self, trace_path: Path) -> None:
        self.trace_path = trace_path
        self.is_active = False
        self.initial_modules: set[str] = set()
        self.inputs: dict[str, bool] = {}  # each dependency, and whether it existed when read
        self.created_files: set[str] = set()
        self.temp_directories = [f"{trace_path.parent}{os.sep}"]
        self.untraced_readers: set[str] = set()

    def handle_cell_start(self, cell: Any) -> None:  # noqa: ANN401 (IPython's event)
        self.initial_modules = self.initial_modules or set(sys.modules)
        if DIRECT_PYARROW_IMPORT.search(cell.raw_cell):
            self.untraced_readers.add("pyarrow")
        self.is_active = True

    def handle_cell_end(self, _: object) -> None:
        self.is_active = False
        if multiprocessing.active_children():
            self.untraced_readers.add("worker processes")
        for name in sys.modules.keys() - self.initial_modules:
            # A lazy module would import something if asked for an attribute in the usual way.
            if path := getattr(sys.modules[name], "__dict__", {}).get("__file__"):
                self._record_module(name, path)
                self.initial_modules.add(name)
        trace = {"inputs": self.inputs, "untraced_readers": sorted(self.untraced_readers)}
        self.trace_path.write_text(json.dumps(trace), encoding="utf-8")

    def handle_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self.is_active:
            return
        if event == "open":
            path, _, flags = arguments
            if flags & (os.O_TRUNC | os.O_EXCL) and not isinstance(path, int):
                self.created_files.add(_make_absolute(path))
            elif not flags & os.O_WRONLY:
                self._record_path("file", path)
        elif event in ("os.listdir", "os.scandir"):
            is_import = _list_calling_modules(limit=3)[-1].startswith("importlib")
            self._record_path("modules" if is_import else "listing", arguments[0] or ".")
        elif event == "tempfile.mkdtemp":
            self.temp_directories.append(_make_absolute(arguments[0]) + os.sep)
        elif event in UNTRACEABLE_EVENTS:
            self.untraced_readers.add(UNTRACEABLE_EVENTS[event])
        elif event in PROCESS_EVENTS:
            if not any(name.startswith(SYSTEM_QUERY_MODULES) for name in _list_calling_modules(12)):
                self.untraced_readers.add("another program")
        elif event == "ctypes.dlopen" and _is_called_by_author():
            self.untraced_readers.add("ctypes")

    def wrap_probe(self, probe: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(probe)
        def call_probe(path: Any, *arguments: object, **options: object) -> object:  # noqa: ANN401
            if self.is_active and options.get("dir_fd") is None:
                self._record_path("file", path)
            return probe(path, *arguments, **options)

        # Libraries look the function up in these sets, to learn which options it takes.
        for functions in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if probe in functions:
                functions.add(call_probe)
        return call_probe

    def wrap_getenv(self, getenv: Callable[[Any, str], str]) -> Callable[[Any, str], str]:
        def call_getenv(environment: object, name: str) -> str:
            if self.is_active and _is_called_by_author():
                self.inputs[f"variable:{os.fsdecode(name)}"] = True
            return getenv(environment, name)

        return call_getenv

    def _record_path(self, kind: str, path: object) -> None:
        if not isinstance(path, str | bytes | os.PathLike):
            return  # a file descriptor, whose path was recorded when it was opened
        absolute_path = _make_absolute(path)
        if (
            _is_ignored(absolute_path)
            or "__pycache__" in absolute_path
            or f"{kind}:{absolute_path}" in self.inputs
        ):
            return
        is_output = kind == "file" and absolute_path in self.created_files
        if not (is_output or (absolute_path + os.sep).startswith(tuple(self.temp_directories))):
            self.inputs[f"{kind}:{absolute_path}"] = False  # so that the next line is not recorded
            self.inputs[f"{kind}:{absolute_path}"] = os.path.exists(absolute_path)  # noqa: PTH110

    def _record_module(self, name: str, path: str) -> None:
        self._record_path("file", path)
        package = name.partition(".")[0]
        if path.endswith(tuple(EXTENSION_SUFFIXES)):
            # An extension may register itself under a second name, so its path identifies it.
            qualified_name = ".".join(Path(path.partition(f"-packages{os.sep}")[2]).parts) or name
            is_standard = package in sys.stdlib_module_names and "dbm" not in package
            if not (is_standard or TRANSPARENT_EXTENSIONS.match(qualified_name)):
                self.untraced_readers.add(qualified_name.partition(".")[0])
        elif not _is_ignored(path) and path.endswith(".py"):
            source = Path(path).read_text("utf-8", errors="replace") if Path(path).exists() else ""
            if DIRECT_PYARROW_IMPORT.search(source):
                self.untraced_readers.add("pyarrow")


def _make_absolute(path: str | bytes | os.PathLike[Any]) -> str:
    return str(Path(os.fsdecode(path)).absolute())


def _is_ignored(path: str) -> bool:
    return path.startswith(IGNORED_PREFIXES) and not path.startswith(OWN_PACKAGE)


def _list_calling_modules(limit: int) -> list[str]:
    """The names of the modules on the call stack, from this one outwards."""
    frame: Any = sys._getframe()
    names: list[str] = []
    while frame and len(names) < limit:
        names.append(frame.f_globals.get("__name__", ""))
        frame = frame.f_back
    return names


def _is_called_by_author() -> bool:
    """Whether the nearest caller outside the standard library is a cell or the book's module."""
    for name in _list_calling_modules(8):
        if name == "__main__":
            return True
        if name != __name__ and name.partition(".")[0] not in sys.stdlib_module_names:
            path = getattr(sys.modules.get(name), "__dict__", {}).get("__file__") or ""
            return not path.startswith((*IGNORED_PREFIXES, OWN_PACKAGE))
    return False
