"""Render a staged book with Jupyter Book, rereading only the pages that have changed."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from minimaxlab.publish.cache import Cache
from minimaxlab.publish.configuration import PACKAGE_DIRECTORY, get_current_book
from minimaxlab.publish.dependencies import compute_fingerprint, get_change_time
from minimaxlab.publish.errors import RenderingError
from minimaxlab.publish.kernels.processes import build_python_path

# It imports what it can while the chapters run, and then waits to be told the directory.
JUPYTER_BOOK = """
import gc, importlib, os, sys
gc.set_threshold(100_000)
sys.modules["rfc3987_syntax"] = None
from jupyter_book.cli.main import main
for module in sys.argv[1:]:
    importlib.import_module(module)
gc.freeze()
if directory := os.fsdecode(sys.stdin.buffer.read()):
    main(["build", directory, "-W", "-n", "--keep-going", "-q"], standalone_mode=False)
    sys.stderr.flush()
    os._exit(0)
"""
SLOW_IMPORTS = [
    *("jupyter_book.sphinx", "myst_nb.sphinx_ext", "sphinx.builders.html", "sphinx_book_theme"),
    *("sphinx.ext.autodoc", "numpydoc", "IPython.lib.lexers", "minimaxlab.publish.pages.extension"),
]
# What other pages may show or link to: headings, labels and citations.
OUTLINE = re.compile(rb"^(?:#{1,6} |:label:|:name:|\([\w-]+\)=).*|\{cite[^`]*`[^`]*`", re.MULTILINE)
SUBGROUP_LINK = re.compile(rb"/v2/git/https%3A//gitlab\.com/([\w./-]+)(?=/\w+\?)")
IMAGE = re.compile(rb"_images/([\w.-]+)")


class Renderer:
    """Jupyter Book in a process of its own, with every warning an error.

    Its workspace is kept in the cache. Sphinx does not rewrite a page when another one's heading
    changes, nor repeat a warning, so after such a change, or a failure, it starts from nothing.
    """

    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        self.workspace = cache.directory.absolute() / "workspace"
        self.html_directory = self.workspace / "_build" / "html"
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-X", "utf8", "-c", JUPYTER_BOOK, *SLOW_IMPORTS],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": build_python_path(), "PYTHONIOENCODING": "utf-8"},
            start_new_session=True,  # an interrupt is the command's to handle
        )

    def render_site(self, staged_files: dict[str, bytes], extra_files: dict[str, bytes]) -> Path:
        """Render `staged_files`, add `extra_files` to the site as they are, and return its directory."""
        outline = compute_fingerprint(_hash_outline(staged_files), sorted(extra_files))
        workspace_entry = self.cache.load("workspace")
        if not (
            workspace_entry
            and workspace_entry.is_current
            and workspace_entry.content == self._compute_state(outline)
        ):
            shutil.rmtree(self.workspace, ignore_errors=True)
        self.cache.store("workspace", b"in use", {})
        earlier_images = self._write_changed_files(staged_files)
        _, errors = self.process.communicate(bytes(self.workspace))
        if self.process.returncode:
            report = re.sub(r"\x1b\[[\d;]*m", "", errors.decode(errors="replace"))  # colours
            report = report.replace(f"{self.workspace}{os.sep}", "")
            raise RenderingError(report.split("Traceback")[0].strip() or report)
        self._remove_unused_images(earlier_images)
        self._fix_launch_links()
        for name, content in extra_files.items():
            (self.html_directory / name).parent.mkdir(parents=True, exist_ok=True)
            (self.html_directory / name).write_bytes(content)
        self.cache.store("workspace", self._compute_state(outline), {})
        return self.html_directory

    def _write_changed_files(self, staged_files: dict[str, bytes]) -> set[bytes]:
        """Write the files that differ, and return the images that their pages used to show."""
        images = set()
        for name, content in staged_files.items():
            file, page = self.workspace / name, (self.html_directory / name).with_suffix(".html")
            if not file.exists() or file.read_bytes() != content:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
                images |= set(IMAGE.findall(page.read_bytes())) if page.exists() else set()
        return images

    def _remove_unused_images(self, images: set[bytes]) -> None:
        for page in self.html_directory.rglob("*.html") if images else []:
            images -= set(IMAGE.findall(page.read_bytes()))
        for image in images:
            (self.html_directory / "_images" / image.decode()).unlink(missing_ok=True)

    def _fix_launch_links(self) -> None:
        """For a GitLab subgroup, the theme leaves slashes where Binder needs them escaped."""
        for page in (self.html_directory / "notebooks").rglob("*.html"):
            if link := SUBGROUP_LINK.search(text := page.read_bytes()):
                page.write_bytes(text.replace(link[0], b"/v2/gl/" + link[1].replace(b"/", b"%2F")))

    def _compute_state(self, outline: str) -> bytes:
        """Changes with the outline, or if anyone else has touched the workspace."""
        files = sorted(
            Path(parent, n) for parent, _, names in os.walk(self.workspace) for n in names
        )
        return compute_fingerprint(
            outline, [(str(file), get_change_time(file)) for file in files]
        ).encode()

    def close(self) -> None:
        if self.process.returncode is None:
            self.process.kill()
            self.process.communicate()


def list_render_inputs() -> list[Path]:
    """The files, other than the chapters, that the pages are made from."""
    book = get_current_book()
    return _list_files(book.root / "book", PACKAGE_DIRECTORY / "publish", *book.import_directories)


def _hash_outline(staged_files: dict[str, bytes]) -> str:
    outlines = [
        (name, _extract_outline(name, content)) for name, content in sorted(staged_files.items())
    ]
    return compute_fingerprint(
        outlines, [file.read_bytes() for file in _list_files(PACKAGE_DIRECTORY / "publish/pages")]
    )


def _extract_outline(name: str, content: bytes) -> object:
    """The part of a file on which other pages may depend."""
    if name.endswith(".ipynb"):
        cells = (cell for cell in json.loads(content)["cells"] if cell["cell_type"] == "markdown")
        return OUTLINE.findall("\n".join("".join(cell["source"]) for cell in cells).encode())
    if name.endswith(".md"):
        return OUTLINE.findall(content)
    return hashlib.sha256(content).digest()


def _list_files(*directories: Path) -> list[Path]:
    paths = (path for directory in directories for path in directory.rglob("*"))
    return sorted({path for path in paths if path.suffix != ".pyc" and path.is_file()})
