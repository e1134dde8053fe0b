"""The images and other files of the repository to which the staged pages link."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from minimaxlab.publish.errors import RenderingError
from minimaxlab.publish.pages.prose import CODE

LINK = re.compile(
    rf"{CODE}"
    r"""|<\w[^<>]*?\b(?P<attribute>src|href)=["']?(?P<html>(?<=["'])[^"']+|[^\s"'>]+)"""
    r"|(?:\]\(|^\[[^]]+\]: +|\{(?:image|figure|literalinclude)\} +)"
    r"(?P<markdown><[^<>\n]+>|[^\s()]+)",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Asset:
    """The file at `path` is staged as `name`. Sphinx does not copy one that `is_in_html`."""

    name: str
    path: Path
    is_in_html: bool


def find_assets(staged_files: Mapping[str, bytes], root: Path) -> list[Asset]:
    """Only linked files are published, so data that lie beside a chapter stay private."""
    assets = []
    for page, text in _list_markdown(staged_files):
        for link in LINK.finditer(text):
            url = urlsplit((link["html"] or link["markdown"] or "").strip("<>"))
            if url.scheme or url.netloc or Path(url.path).suffix in ("", ".md", ".ipynb", ".html"):
                continue
            name = posixpath.join(posixpath.dirname(page), unquote(url.path))
            name = posixpath.normpath(name).lstrip("/")
            candidates = [] if name.startswith("../") else [root / "book" / name, root / name]
            if path := next(filter(Path.is_file, candidates), None):
                assets.append(Asset(name, path, bool(link["html"])))
            elif link["attribute"] == "src" and not name.startswith("_images/"):
                raise RenderingError(f"{page} shows {url.path}, which is not a file of the book")
    return assets


def _list_markdown(staged_files: Mapping[str, bytes]) -> Iterator[tuple[str, str]]:
    for name, content in staged_files.items():
        if name.endswith(".md"):
            yield name, content.decode()
        elif name.endswith(".ipynb"):
            cells = json.loads(content)["cells"]
            yield from ((name, "".join(c["source"])) for c in cells if c["cell_type"] == "markdown")
