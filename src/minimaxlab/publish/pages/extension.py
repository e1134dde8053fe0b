"""The Sphinx extension that gives a companion book its chapter pages, styles and scripts."""

import json
from pathlib import Path
from typing import Any

from docutils import nodes  # type: ignore[import-untyped]
from sphinx.application import Sphinx
from sphinx.config import Config

from minimaxlab.publish.pages.chapter_page import convert_to_page

STATIC = Path(__file__).with_name("static")


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("config-inited", _add_static_files)
    app.connect("source-read", _make_page)
    app.connect("doctree-read", _mark_subtitle)
    app.connect("html-page-context", _write_download)
    app.add_css_file("minimaxlab.css", priority=700)  # after the theme's, and before the book's own
    for script in sorted(STATIC.glob("*.js")):
        app.add_js_file(script.name, loading_method="defer")
    return {"parallel_read_safe": True, "parallel_write_safe": True}


def _add_static_files(app: Sphinx, config: Config) -> None:
    config.html_static_path = [str(STATIC), *config.html_static_path]


def _make_page(app: Sphinx, name: str, source: list[str]) -> None:
    if name.startswith("notebooks/"):
        source[0] = json.dumps(convert_to_page(json.loads(source[0])))


def _mark_subtitle(app: Sphinx, doctree: nodes.document) -> None:
    """A paragraph wholly in italics, right under the page's title, is its subtitle."""
    match next(doctree.findall(nodes.section), nodes.section()).children:
        case [nodes.title(), nodes.paragraph(children=[nodes.emphasis()]) as subtitle, *_]:
            subtitle["classes"].append("subtitle")


def _write_download(
    app: Sphinx, name: str, template: str, context: dict[str, Any], doctree: object
) -> None:
    """Write a page's source as a script too, the one kind of file that a page on disk may load."""
    if context.get("sourcename"):
        text = Path(app.env.doc2path(name)).read_text(encoding="utf-8")
        script = Path(app.outdir, "_sources", f"{context['sourcename']}.js")
        script.parent.mkdir(parents=True, exist_ok=True)
        script.write_text(f"saveSource({json.dumps(text)});\n", encoding="utf-8")
