"""Write into a user's directory without ever touching a file that we did not write."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from minimaxlab.publish.directories import create_staging_directory
from minimaxlab.publish.errors import UsageError

MANIFEST_NAME = ".minimaxlab-files.json"  # a list of [path, SHA-256 of what we wrote there]


def check_writable(target: Path, names: Iterable[str]) -> None:
    """Refuse if these files cannot be written, or would replace one that is not as we wrote it."""
    names = set(names)
    _check_replaceable(target, names, list_managed_files(target, names))
    existing_directory = next(
        directory for directory in (target, *target.absolute().parents) if directory.exists()
    )
    try:
        tempfile.TemporaryFile(dir=existing_directory).close()
    except OSError as error:
        raise UsageError(
            f"the output directory {existing_directory} is not writable: {error.strerror}"
        ) from None


def sync_directory(source: Path, target: Path, *, keep: Callable[[str], bool]) -> None:
    """Copy the files of `source` into `target`, and remove the earlier ones that `keep` rejects."""
    files = (path for path in source.rglob("*") if path.is_file())
    new_files = {path.relative_to(source).as_posix(): hash_file(path) for path in files}
    old_files = list_managed_files(target)
    changed_names = [name for name in new_files if new_files[name] != old_files.get(name)]
    _check_replaceable(target, changed_names, old_files)
    kept_files = {name: checksum for name, checksum in old_files.items() if keep(name)}

    def write_manifest(entries: Iterable[tuple[str, str]]) -> None:
        (staging / MANIFEST_NAME).write_text(json.dumps(sorted(entries)), encoding="utf-8")
        (staging / MANIFEST_NAME).replace(target / MANIFEST_NAME)

    def move_files() -> None:
        write_manifest(
            [*old_files.items(), *new_files.items()]
        )  # should the machine stop, both sets are still listed
        for index, name in enumerate(changed_names):
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / str(index)).replace(target / name)
        for name in old_files.keys() - new_files.keys() - kept_files.keys():
            (target / name).unlink()
        write_manifest((kept_files | new_files).items())

    with create_staging_directory(target) as staging:
        for index, name in enumerate(changed_names):
            shutil.copyfile(source / name, staging / str(index))
        with ThreadPoolExecutor(1) as executor:  # an interrupt stops the main thread only
            executor.submit(move_files).result()


def list_managed_files(target: Path, names_filter: set[str] | None = None) -> dict[str, str]:
    """The files in `target` that are as we wrote them, and their checksums."""
    manifest = target / MANIFEST_NAME
    if not manifest.is_file():
        return {}
    try:
        entries = [
            (target / name, name, checksum) for name, checksum in json.loads(manifest.read_bytes())
        ]
    except (ValueError, TypeError) as error:
        raise UsageError(
            f"the manifest {manifest} is not a JSON list of (name, checksum) pairs: {error};"
            " move its directory or choose another --out"
        ) from None
    return {
        name: checksum
        for path, name, checksum in entries
        if (names_filter is None or name in names_filter)
        and path.is_file()
        and hash_file(path) == checksum
    }


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _check_replaceable(target: Path, names: Iterable[str], managed_files: dict[str, str]) -> None:
    for name in names:
        path = target / name
        if any(parent.is_file() for parent in path.parents):
            raise UsageError(
                f"the output path {path.parent} cannot be a directory: it or a parent is a file"
            )
        if (path.exists() or path.is_symlink()) and name not in managed_files:
            raise UsageError(
                f"the output file {path} exists and matches no checksum in the manifest;"
                " move it or choose another --out"
            )
