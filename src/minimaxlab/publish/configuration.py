"""Which book the command acts on, and what its pyproject.toml says of it."""

import tomllib
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path

from minimaxlab.publish.errors import UsageError

PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]
IS_INSTALLED = (
    PACKAGE_DIRECTORY / "content"
).is_dir()  # a wheel carries book/ and notebooks/ inside it
BUILTIN_BOOK_ROOT = PACKAGE_DIRECTORY / "content" if IS_INSTALLED else PACKAGE_DIRECTORY.parents[1]


@dataclass(frozen=True)
class Book:
    """A directory with book/ and notebooks/, and its [tool.minimaxlab]. Paths are from `root`."""

    root: Path
    import_from: tuple[str, ...] = ()  # directories that hold the author's modules
    mathematics: tuple[str, ...] = ()  # the files and directories that `audit mutants` alters
    not_mathematics: tuple[str, ...] = ()
    input_checks: tuple[str, ...] = ()  # patterns for the names of functions that only check
    unit_tests: tuple[str, ...] = ()
    data_paths: tuple[str, ...] | None = None  # all that compiled libraries read for the chapters

    @property
    def is_checkout(self) -> bool:
        return not (IS_INSTALLED and self.root == BUILTIN_BOOK_ROOT)

    @property
    def import_directories(self) -> list[Path]:
        return self.resolve_paths("import_from")

    def resolve_paths(self, setting: str) -> list[Path]:
        """The files or directories that a setting lists."""
        for name in getattr(self, setting):
            if not (self.root / name).exists():
                raise UsageError(
                    f"{self.root / 'pyproject.toml'}: {setting} must list existing paths; got {name!r}"
                )
        return [(self.root / name).resolve() for name in getattr(self, setting)]


def get_current_book() -> Book:
    """The nearest book at or above the working directory; failing that, the package's own."""
    return _find_nearest_book(Path.cwd())


def list_python_files(paths: list[Path], pattern: str = "*.py") -> list[Path]:
    """The files among `paths`, and those in its directories that match `pattern`."""
    return sorted({f for path in paths for f in (path.rglob(pattern) if path.is_dir() else [path])})


@cache
def _find_nearest_book(working_directory: Path) -> Book:
    books = (
        _read_book(directory)
        for directory in (working_directory, *working_directory.parents, BUILTIN_BOOK_ROOT)
    )
    book = next(filter(None, books), Book(BUILTIN_BOOK_ROOT) if IS_INSTALLED else None)
    if book is None:
        raise UsageError(
            f"no pyproject.toml in or above {working_directory} has [tool.minimaxlab]; try `minimaxlab new`"
        )
    return book


def _read_book(directory: Path) -> Book | None:
    file = directory / "pyproject.toml"
    try:
        text = file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return None
    try:
        settings = tomllib.loads(text).get("tool", {}).get("minimaxlab")
    except tomllib.TOMLDecodeError as error:
        if "tool.minimaxlab" not in text:
            return None  # the file of some other project
        raise UsageError(f"{file} is not valid TOML: {error}") from None
    if settings is None:
        return None
    if not isinstance(settings, dict):
        raise UsageError(f"{file}: [tool.minimaxlab] must be a table; got {settings!r}")
    setting_names = [field.name for field in fields(Book)[1:]]
    for name, value in settings.items():
        if name not in setting_names:
            raise UsageError(
                f"{file}: [tool.minimaxlab] has no {name!r}, only {', '.join(setting_names)}"
            )
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise UsageError(f"{file}: {name} must be a list of strings; got {value!r}")
    book = Book(directory, **{name: tuple(value) for name, value in settings.items()})
    book.resolve_paths("import_from")
    return book
