"""A notebook's forms: read from its source, executed, and stored in the repository."""

import ast
import base64
import copy
import hashlib
import io
from typing import Any

import jupytext
import nbformat
from jupytext.config import load_jupytext_config
from nbformat import NotebookNode
from PIL import Image

from minimaxlab.publish.contents import ChapterFile
from minimaxlab.publish.errors import UsageError

METADATA_KEY = (
    "minimaxlab"  # where minimaxlab.evidence.display.outputs leaves claims and marks captions
)
# What JupyterLab saves, less Python's version, which would differ from one machine to the next.
METADATA = {
    "kernelspec": {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"},
    "language_info": {
        "codemirror_mode": {"name": "ipython", "version": 3},
        "file_extension": ".py",
        "mimetype": "text/x-python",
        "name": "python",
        "nbconvert_exporter": "python",
        "pygments_lexer": "ipython3",
    },
}
# By default jupytext turns a comment such as "# copy the counts" into a shell command.
SOURCE_FORMAT = {"extension": ".py", "format_name": "percent", "comment_magics": False}
CELL_METADATA = ("tags", "lines_to_next_cell")  # jupytext needs the second to rewrite the .py
COMMITTED_METADATA = ("caption", "ranges")  # not the unrounded claims, nor a slider's frames
COMMITTED_COLOURS = 64


def read_source(chapter: ChapterFile) -> NotebookNode:
    """The unexecuted notebook, with cell ids that are the same every time."""
    notebook: NotebookNode = jupytext.reads(chapter.text, fmt=dict(SOURCE_FORMAT))
    for index, cell in enumerate(notebook.cells):
        cell.id = f"cell-{index}"
    return normalize_notebook(notebook)


def parse_notebook(notebook_json: bytes) -> NotebookNode:
    """A notebook from its JSON, without nbformat's slow validation."""
    notebook: NotebookNode = nbformat.v4.reads(notebook_json.decode())
    return notebook


def read_defaults(notebook: NotebookNode) -> dict[str, object]:
    """The values that the parameters cell assigns, which must be literals."""
    cells = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    defaults: dict[str, object] = {}
    try:
        for statement in ast.parse("\n".join(cell.source for cell in cells)).body:
            if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
                targets = (
                    statement.targets if isinstance(statement, ast.Assign) else [statement.target]
                )
                for target in targets:
                    defaults |= _bind_literal(target, statement.value)
    except SyntaxError as error:
        raise UsageError(f"the parameters cell has a syntax error in {error.text!r}") from None
    return defaults


def _bind_literal(target: ast.expr, value: ast.expr) -> dict[str, object]:
    try:
        literal = ast.literal_eval(value)
        if isinstance(target, ast.Tuple):
            return dict(zip(map(ast.unparse, target.elts), literal, strict=True))
    except TypeError, ValueError:
        raise UsageError(
            f"the parameter {ast.unparse(target)} must be a literal, as in `gamma = 2.0`;"
            f" got {ast.unparse(value)}"
        ) from None
    return {ast.unparse(target): literal}


def list_outputs(notebook: NotebookNode) -> list[NotebookNode]:
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def hash_cells(notebook: NotebookNode) -> list[str]:
    """A short checksum of what an author can edit in each cell."""
    cells = ((c.cell_type, c.source, c.metadata.get("tags", [])) for c in notebook.cells)
    return [hashlib.sha256(repr(cell).encode()).hexdigest()[:8] for cell in cells]


def has_stderr(notebook: NotebookNode) -> bool:
    return any(output.get("name") == "stderr" for output in list_outputs(notebook))


def get_records(notebook: NotebookNode, kind: str) -> list[dict[str, Any]]:
    """The `claims` or the `measurements` of the last verdict table."""
    tables = [
        metadata for metadata in map(_get_metadata, list_outputs(notebook)) if "claims" in metadata
    ]
    return list(tables[-1].get(kind, [])) if tables else []


def get_ranges(notebook: NotebookNode) -> dict[str, dict[str, Any]]:
    """Each parameter's `kind` and `edges`, as the set-up cell declared them."""
    declared_ranges = (_get_metadata(output).get("ranges", {}) for output in list_outputs(notebook))
    return {
        name: allowed_range for ranges in declared_ranges for name, allowed_range in ranges.items()
    }


def normalize_notebook(notebook: NotebookNode) -> NotebookNode:
    """A copy without timestamps, local paths or the emptied output of a progress bar."""
    notebook = copy.deepcopy(notebook)
    notebook.metadata = copy.deepcopy(METADATA)
    for cell in notebook.cells:
        kept_metadata = {key: cell.metadata.get(key, []) for key in CELL_METADATA}
        cell.metadata = {key: value for key, value in kept_metadata.items() if value != []}
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("data") != {}]
    return notebook


def prepare_for_repository(executed_notebook: NotebookNode, chapter: ChapterFile) -> NotebookNode:
    """The committed pair, as JupyterLab would save it, with small figures and stable digits."""
    notebook = normalize_notebook(executed_notebook)
    if pairing := load_jupytext_config(str(chapter.path)):
        pairing.set_default_format_options(notebook.metadata.setdefault("jupytext", {}), read=True)
    notebook.metadata[METADATA_KEY] = {"cell_checksums": hash_cells(notebook)}
    for output in list_outputs(notebook):
        if "data" not in output:
            continue
        metadata = {
            key: value for key, value in _get_metadata(output).items() if key in COMMITTED_METADATA
        }
        size = output.metadata.get("image/png", {})
        output.metadata = {
            key: v for key, v in [(METADATA_KEY, metadata), ("image/png", size)] if v
        }
        if "image/png" in output.data:
            output.data["image/png"] = _shrink_png(output.data["image/png"], size.get("width"))
    return notebook


def _shrink_png(base64_png: str, width: int | None) -> str:
    """The image at the width at which it is shown, in a palette of few colours."""
    image = Image.open(io.BytesIO(base64.b64decode(base64_png))).convert("RGB")
    image.thumbnail((width or image.width, image.height), Image.Resampling.HAMMING)
    buffer = io.BytesIO()
    palette = image.quantize(COMMITTED_COLOURS, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
    palette.save(buffer, format="png", optimize=True)
    return base64.b64encode(buffer.getvalue()).decode()


def _get_metadata(output: NotebookNode) -> dict[str, Any]:
    metadata: dict[str, Any] = output.get("metadata", {}).get(METADATA_KEY, {})
    return metadata
