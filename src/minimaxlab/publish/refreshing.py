"""What `refresh` does: rewrite each committed notebook from its source, and lose no edit."""

import shutil
import sys
import tempfile
from contextlib import closing

import nbformat

from minimaxlab.publish import notebooks
from minimaxlab.publish.configuration import get_current_book
from minimaxlab.publish.contents import ChapterFile
from minimaxlab.publish.errors import Status, UsageError
from minimaxlab.publish.execution import Run, execute_with_progress
from minimaxlab.publish.outcomes import Outcome, combine_statuses

SAME_SAVE_SECONDS = 1  # files this close were written together, as by a checkout


def refresh_chapters(chapters: list[ChapterFile], jobs: int | None, force: bool) -> Status:
    if not (book := get_current_book()).is_checkout:
        raise UsageError(f"refresh needs a checkout, but {book.root} is an installed copy")
    for chapter in [] if force else chapters:
        _check_no_edits(chapter)
    outcomes = []
    with closing(execute_with_progress([Run(c) for c in chapters], jobs)) as new_outcomes:
        for outcome in new_outcomes:
            outcomes.append(outcome)
            if not outcome.status:
                _rewrite_notebook(outcome, force)
    return combine_statuses(outcomes)


def _rewrite_notebook(outcome: Outcome, force: bool) -> None:
    chapter = outcome.chapter
    path = chapter.notebook_path
    if not force and not _check_no_edits(chapter):  # it may have been saved while the chapter ran
        with tempfile.NamedTemporaryFile(
            dir=path.parent, prefix=f"{path.name}.", suffix=".bak", delete=False
        ) as backup:
            shutil.copyfile(path, backup.name)
        print(f"{path.name} may have had edits; a copy is in {backup.name}", file=sys.stderr)
    text = nbformat.writes(notebooks.prepare_for_repository(outcome.notebook, chapter))
    path.write_bytes(f"{text}\n".encode())
    chapter.path.touch()  # the source stays the newer file, even if it was edited meanwhile


def _check_no_edits(chapter: ChapterFile) -> bool:
    """Refuse if the .ipynb has edits that its .py lacks. Return False if that cannot be known."""
    path = chapter.notebook_path
    if not path.exists():
        return True
    try:
        notebook = notebooks.parse_notebook(path.read_bytes())
        notebook_checksums = notebooks.hash_cells(notebook)
    except ValueError, AttributeError:
        return False
    source_checksums = notebooks.hash_cells(notebooks.read_source(chapter))
    recorded_checksums = notebook.metadata.get(notebooks.METADATA_KEY, {}).get("cell_checksums")
    if notebook_checksums in (source_checksums, recorded_checksums):
        return True
    if recorded_checksums is None:  # it was written by hand, or by version 0.1.0
        if path.stat().st_mtime <= chapter.path.stat().st_mtime + SAME_SAVE_SECONDS:
            return False
    else:
        added_cells, removed_cells = (
            {*notebook_checksums} - {*recorded_checksums},
            {*recorded_checksums} - {*notebook_checksums},
        )
        if (
            (added_cells or removed_cells)
            and added_cells <= {*source_checksums}
            and removed_cells.isdisjoint(source_checksums)
        ):
            return True  # JupyterLab saved the edits to both files
    raise UsageError(
        f"{path} has edits that {chapter.path.name} lacks; copy them there, or discard them"
        " with --force"
    )
