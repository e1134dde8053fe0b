"""Which chapters a book's table of contents lists."""

import difflib
import reprlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from minimaxlab.publish.configuration import BUILTIN_BOOK_ROOT, get_current_book
from minimaxlab.publish.errors import UsageError

ROOT = BUILTIN_BOOK_ROOT


@dataclass(frozen=True)
class ChapterFile:
    """A chapter's jupytext source, somewhere under notebooks/, and its part's caption."""

    path: Path
    caption: str = ""

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def part(self) -> str:
        return self.path.parent.name

    @property
    def notebook_path(self) -> Path:
        """The committed notebook."""
        return self.path.with_suffix(".ipynb")

    @property
    def page(self) -> str:
        """The notebook's path in the repository, which is also its path in the staged book."""
        notebooks_directory = next(
            directory for directory in self.path.parents if directory.name == "notebooks"
        )
        return self.notebook_path.relative_to(notebooks_directory.parent).as_posix()

    @property
    def text(self) -> str:
        try:
            return self.path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            raise UsageError(f"{self.path} must be saved as UTF-8: {error}") from None

    @property
    def title(self) -> str:
        lines = self.text.splitlines()
        return next((line[4:] for line in lines if line.startswith("# # ")), self.name)


def list_chapters() -> list[ChapterFile]:
    """The chapters, in the book's order."""
    root = get_current_book().root
    file = root / "book" / "_toc.yml"
    try:
        contents = yaml.safe_load(file.read_bytes())
        chapters = [
            ChapterFile(root / f"{page.removesuffix('.ipynb')}.py", part.get("caption", ""))
            for part in contents.get("parts", [contents])
            for page in _list_pages(part)
            if page.startswith("notebooks/")
        ]
    except FileNotFoundError:
        raise UsageError(f"{file} is missing; it lists the book's chapters") from None
    except yaml.YAMLError as error:
        raise UsageError(f"{file} is not valid YAML: {' '.join(str(error).split())}") from None
    except AttributeError, TypeError:
        raise UsageError(
            f"{file} must list `chapters`, each as `- file: PATH`; got {reprlib.repr(contents)}"
        ) from None
    names = [chapter.name for chapter in chapters]
    if not names:
        raise UsageError(f"{file} lists no chapter under notebooks/")
    if duplicates := [name for name in names if names.count(name) > 1]:
        raise UsageError(f"{file} lists two chapters called {duplicates[0]}")
    if missing_paths := [chapter.path for chapter in chapters if not chapter.path.is_file()]:
        raise UsageError(f"{file} lists {missing_paths[0]}, which does not exist")
    return chapters


def find_chapter(name: str) -> ChapterFile:
    by_name = {chapter.name: chapter for chapter in list_chapters()}
    if name in by_name:
        return by_name[name]
    root = get_current_book().root
    for path in (root / "notebooks").rglob("*.py"):
        if path.stem == name:
            page = path.relative_to(root).with_suffix("").as_posix()
            raise UsageError(
                f"{name} is not in book/_toc.yml; add `- file: {page}` to its chapters"
            )
    matches = difflib.get_close_matches(name, by_name, n=1)
    advice = f"did you mean {matches[0]}?" if matches else "`minimaxlab list` shows them all"
    raise UsageError(f"no chapter is called {name!r}; {advice}")


def select_chapters(names: list[str]) -> list[ChapterFile]:
    """The chapters named, or all if none is."""
    return [find_chapter(name) for name in dict.fromkeys(names)] or list_chapters()


def _list_pages(entry: dict[str, Any]) -> Iterator[str]:
    if entry.get("file"):
        yield entry["file"]
    for group in ("chapters", "sections"):
        for child in entry.get(group, []):
            yield from _list_pages(child)
