"""What `run` does: execute one chapter, print its verdicts and save them."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path

import nbformat

from minimaxlab.publish import directories, manifest
from minimaxlab.publish.claims_file import serialize_claims
from minimaxlab.publish.contents import ChapterFile
from minimaxlab.publish.errors import Status, UsageError
from minimaxlab.publish.execution import Run, execute_runs
from minimaxlab.publish.outcomes import Outcome


def run_chapter(
    chapter: ChapterFile,
    parameters: Mapping[str, object],
    output_directory: Path | None,
    worker_count: int,
) -> Status:
    from minimaxlab.evidence.formatting import format_text_table

    if output_directory:
        manifest.check_writable(output_directory, [chapter.notebook_path.name, "claims.json"])
    [(_, outcome)] = execute_runs([Run(chapter, parameters, worker_count)], jobs=1, show_cells=True)
    if outcome.status == Status.USAGE_ERROR:
        raise UsageError(outcome.summary)
    try:
        if output_directory:
            _save_outcome(outcome, output_directory)
    finally:
        print(format_text_table(outcome.claims, outcome.measurements))
        stream = sys.stderr if outcome.status else sys.stdout
        print(f"{chapter.name}: {outcome.summary}", file=stream)
    return outcome.status


def _save_outcome(outcome: Outcome, directory: Path) -> None:
    """Add the notebook to `directory`, and its records to those of the chapters already there."""
    with (
        directories.lock_directory(directory),
        directories.create_staging_directory(directory) as staging,
    ):
        is_managed = manifest.list_managed_files(directory, {"claims.json"})
        earlier_document = (
            json.loads((directory / "claims.json").read_bytes()) if is_managed else None
        )
        nbformat.write(outcome.notebook, staging / outcome.chapter.notebook_path.name)
        (staging / "claims.json").write_bytes(serialize_claims([outcome], earlier_document))
        manifest.sync_directory(staging, directory, keep=lambda _: True)
