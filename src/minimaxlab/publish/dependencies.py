"""What a cached result depends on, and the present state of each such input.

A dependency is written KIND:NAME. The kinds are `file` (its content, or that it is absent or a
directory), `listing` (a directory's entries), `modules` (those that could be imported) and
`variable` (of the environment).
"""

import hashlib
import os
import platform
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from minimaxlab.publish.configuration import PACKAGE_DIRECTORY, Book, get_current_book
from minimaxlab.publish.contents import list_chapters
from minimaxlab.publish.manifest import hash_file

# The code that shapes a result without being loaded by the process that computes it.
EXECUTOR_SOURCES = (
    "publish/execution.py",
    "publish/notebooks.py",
    "publish/kernels/*.py",
    "publish/audits/*.py",
)


def declare_files(paths: Iterable[Path]) -> dict[str, bool]:
    """Dependencies on these files, each of which must exist."""
    return {f"file:{path}": True for path in paths}


def declare_trees(paths: Iterable[Path]) -> dict[str, bool]:
    """Dependencies on these files, and on everything that is or will be in these directories."""
    entries = [entry for path in paths for entry in (path, *path.rglob("*"))]
    return {
        f"{'listing' if entry.is_dir() else 'file'}:{entry}": True
        for entry in entries
        if "__pycache__" not in entry.parts
    }


def compute_state(dependency: str) -> str | None:
    """A checksum of the input, or None if it does not exist."""
    kind, _, name = dependency.partition(":")
    if kind == "variable":
        return compute_fingerprint(os.getenv(name))
    path = Path(name)
    try:
        if kind == "file":
            return hash_file(path) if path.is_file() else "other" if path.exists() else None
        entries = {entry.name for entry in path.iterdir()} - {"__pycache__"}
    except OSError:
        return "unreadable" if path.exists() else None
    if kind == "modules":
        module_names = (name for name in entries if Path(name).suffix in ("", ".py", ".so", ".pyd"))
        entries = {name for name in module_names if not name.startswith(".")}
        entries -= _list_chapter_files(get_current_book())
    return compute_fingerprint(sorted(entries))


def get_signature(dependency: str) -> list[int] | None:
    """What any write to a file changes. While it stays the same, the file need not be read."""
    kind, _, name = dependency.partition(":")
    if kind != "file" or os.name == "nt" or not Path(name).is_file():
        return None
    status = Path(name).stat()
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def has_changed_since(dependency: str, existed: bool, time_ns: int) -> bool:
    """Whether an input that was read after `time_ns` may have changed since then."""
    kind, _, name = dependency.partition(":")
    if kind == "variable":
        return False
    path = Path(name)
    if path.exists() != existed:
        return True
    has_content = path.is_file() or (kind == "listing" and existed)
    return has_content and get_change_time(path) > time_ns


def compute_context() -> str:
    """A checksum of what every result depends on: Python, the libraries and the executor."""
    versions = sorted(path.name for entry in sys.path for path in Path(entry).glob("*-*.*-info"))
    sources = [path for name in EXECUTOR_SOURCES for path in sorted(PACKAGE_DIRECTORY.glob(name))]
    return compute_fingerprint(
        platform.python_version(),
        versions,
        [hash_file(path) for path in sources],
        get_current_book(),
        os.getenv("PYTHONPATH"),
    )


def get_change_time(path: Path) -> int:
    """When a file was last written, in nanoseconds. Only Windows lets a copy backdate that."""
    return path.stat().st_mtime_ns if os.name == "nt" else path.stat().st_ctime_ns


def compute_fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


@cache
def _list_chapter_files(book: Book) -> set[str]:
    """Chapters are not modules, so adding one does not make the others stale."""
    return {chapter.path.name for chapter in list_chapters()}
