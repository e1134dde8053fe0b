"""The files that Jupyter Book renders: a book's pages, filled in, beside its executed chapters."""

import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from minimaxlab.evidence.display.markdown import escape_markdown
from minimaxlab.publish import notebooks
from minimaxlab.publish.errors import UsageError
from minimaxlab.publish.outcomes import Outcome
from minimaxlab.publish.pages import prose
from minimaxlab.publish.pages.substitutions import build_substitutions

INCLUDE = re.compile(r"^```\{include\} (\S+\.md)\n```$", re.MULTILINE)
REQUIREMENTS_NOTE = (
    "*This is a chapter of* {title}. *It imports `minimaxlab` and the book's own code, which are"
    " not on a package index. To run it, get {source}, make the environment that its"
    " `environment.yml` describes, and open this file in that environment's JupyterLab.*"
)


def stage_files(
    book: Path,
    outcomes: list[Outcome],
    *,
    colophon: str,
    repository: str | None = None,
    branch: str | None = None,
) -> dict[str, bytes]:
    """Every file of the staged book, by its relative path.

    Chapters lie where they do in the repository, so that launch links lead to committed notebooks.
    Values are filled in as text, so Sphinx rereads only the pages on which one has changed.
    """
    config = _load_configuration(book / "_config.yml", repository, branch)
    values = build_substitutions(outcomes) | {"colophon": colophon}
    staged_files = {}
    for path in sorted(book.rglob("*")):
        name = path.relative_to(book).as_posix()
        if path.is_file() and ".ipynb_checkpoints" not in path.parts:
            staged_files[name] = (
                prose.render_markdown(_expand_includes(path), name, values, book).encode()
                if path.suffix == ".md"
                else path.read_bytes()
            )
    source = f"[the repository]({repository})" if repository else "a copy of the book's repository"
    note = REQUIREMENTS_NOTE.format(title=escape_markdown(str(config["title"])), source=source)
    for outcome in outcomes:
        page = outcome.chapter.page
        render = partial(prose.render_markdown, page=page, values=values, book=book)
        staged_files[page] = _serialize_notebook(outcome, note, render)
    return staged_files | {"_config.yml": yaml.safe_dump(config).encode()}


def _expand_includes(page: Path) -> str:
    """A page with the Markdown that it includes in place, so that its download is complete."""

    def read_include(match: re.Match[str]) -> str:
        part = page.parent / match[1]
        return part.read_text(encoding="utf-8").strip() if part.is_file() else match[0]

    return INCLUDE.sub(read_include, page.read_text(encoding="utf-8"))


def _serialize_notebook(outcome: Outcome, note: str, render: Callable[[str], str]) -> bytes:
    """The notebook that a reader downloads. The extension makes the page from it."""
    notebook = notebooks.normalize_notebook(outcome.notebook)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = render(cell.source)
    first_cell = {"cell_type": "markdown", "id": "needs", "metadata": {"tags": ["remove-cell"]}}
    notebook.cells.insert(0, first_cell | {"source": note})
    return json.dumps(notebook, ensure_ascii=False, sort_keys=True).encode()


def _load_configuration(path: Path, repository: str | None, branch: str | None) -> dict[str, Any]:
    try:
        overrides = yaml.safe_load(path.read_bytes()) if path.exists() else None
    except yaml.YAMLError as error:
        raise UsageError(f"{path} is not YAML: {' '.join(str(error).split())}") from None
    config = _merge_settings(
        yaml.safe_load(Path(__file__).with_name("house.yml").read_bytes()), overrides, path
    )
    sphinx = config["sphinx"]
    sphinx["config"]["extensions"] += sphinx.pop("extra_extensions")
    if repository:
        config["repository"] = {"url": repository, "branch": branch or "HEAD", "path_to_book": ""}
        config["launch_buttons"].setdefault("binderhub_url", "https://mybinder.org")
        config["html"] = {"use_repository_button": True} | (config.get("html") or {})
    return config


def _merge_settings(
    defaults: dict[str, Any], overrides: object, location: object
) -> dict[str, Any]:
    if not isinstance(overrides, dict | None):
        raise UsageError(
            f"{location} must be a YAML mapping of settings (`name: value`); got {overrides!r}"
        )
    return defaults | {
        key: _merge_settings(defaults[key], value, f"{location}: {key}")
        if isinstance(defaults.get(key), dict)
        else value
        for key, value in (overrides or {}).items()
        if value is not None
    }
