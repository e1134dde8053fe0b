"""Staging directories and locks, by which several commands share one output directory."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

STAGING_PREFIX = ".minimaxlab-staging-"  # then the id of the process that is using it


@contextmanager
def create_staging_directory(target: Path) -> Iterator[Path]:
    """A temporary directory on the same file system as `target`, so that files move by renaming."""
    target.mkdir(parents=True, exist_ok=True)
    remove_stale_staging(target)
    with tempfile.TemporaryDirectory(
        prefix=f"{STAGING_PREFIX}{os.getpid()}-", dir=target
    ) as directory:
        yield Path(directory)


def remove_stale_staging(target: Path) -> None:
    """Remove the staging directories of commands that were killed."""
    for directory in target.glob(f"{STAGING_PREFIX}*"):
        owner = directory.name.removeprefix(STAGING_PREFIX).partition("-")[0]
        if owner.isdecimal() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(directory, ignore_errors=True)


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Wait until no other command is writing into `directory`. Windows has no such lock."""
    directory.mkdir(parents=True, exist_ok=True)
    if sys.platform == "win32":
        yield
        return
    import fcntl

    handle = os.open(directory, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX)
        except OSError:
            print(f"{directory} cannot be locked; run one command in it at a time", file=sys.stderr)
        yield
    finally:
        os.close(handle)
