"""An executed notebook as a page. Sphinx loads this at each rebuild, so it imports nothing slow."""

import json
from html import escape
from typing import Any

Node = dict[str, Any]

# What the button on a hidden cell offers to show, by the first of these calls that it contains.
TOGGLE_LABELS = {
    "ev.Chapter(": "imports and the ranges",
    "ev.show(": "plotting code",
    "ev.slider(": "plotting code",
    "claim(": "checks",
    "chapter.control": "checks",
    "chapter.measure(": "measurements",
}


def convert_to_page(notebook: Node) -> Node:
    """An image and the caption under it become one numbered figure with alt text."""
    return notebook | {
        "cells": [page_cell for cell in notebook["cells"] for page_cell in _convert_cell(cell)]
    }


def format_image(output: Node) -> str:
    """A chapter's figure as HTML, for another page to show."""
    png, alt = (
        output["data"]["image/png"].strip(),
        escape(" ".join(output["data"].get("text/plain", "").split())),
    )
    width = output["metadata"].get("image/png", {}).get("width", "")
    tag = f'<img src="data:image/png;base64,{png}" alt="{alt}" width="{width}">'
    return f"<div>{tag}{_format_figure_script(output)}</div>"  # Markdown leaves a block's contents alone


def _convert_cell(cell: Node) -> list[Node]:
    if cell["cell_type"] != "code":
        return [cell]
    toggle_label = next(
        (name for call, name in TOGGLE_LABELS.items() if call in cell["source"]), "code"
    )
    options: Node = {
        "code_prompt_show": f"Show the {toggle_label}",
        "code_prompt_hide": f"Hide the {toggle_label}",
    }
    outputs, script_cells = cell["outputs"], []
    if outputs and _get_metadata(outputs[-1]).get("caption"):
        *outputs, caption = outputs
        options["figure"] = {"caption": _get_metadata(caption)["caption"]}
        options["image"] = {"alt": outputs[-1]["data"]["text/plain"]}
        script = {"id": f"{cell['id']}-figure", "source": _format_figure_script(outputs[-1])}
        script_cells = [script | {"cell_type": "markdown", "metadata": {}}]
    return [
        cell | {"outputs": outputs, "metadata": cell["metadata"] | {"mystnb": options}},
        *script_cells,
    ]


def _format_figure_script(output: Node) -> str:
    """The panels and the slider's frames, which figures.js applies to the image before them."""
    if not (figure := _get_metadata(output).get("figure")):
        return ""
    data = json.dumps(figure).replace("<", r"\u003c")
    return f'<script type="application/json" class="figure-parts">{data}</script>'


def _get_metadata(output: Node) -> Node:
    metadata: Node = output.get("metadata", {}).get("minimaxlab", {})
    return metadata
