"""Can every chapter send its replications to other processes, and get the same results?"""

from nbformat import NotebookNode

from minimaxlab.publish import notebooks
from minimaxlab.publish.contents import ChapterFile
from minimaxlab.publish.execution import Run, execute_runs


def audit_workers(chapters: list[ChapterFile], jobs: int) -> bool:
    """Pass if two workers give the outputs that the committed notebooks got from one."""
    simulating_chapters = [
        c for c in chapters if "effort" in notebooks.read_defaults(notebooks.read_source(c))
    ]
    match_count = 0
    for run, outcome in execute_runs(
        [Run(chapter, workers=2) for chapter in simulating_chapters], jobs=jobs
    ):
        stored_notebook = notebooks.parse_notebook(run.chapter.notebook_path.read_bytes())
        is_identical = _list_text_outputs(outcome.notebook) == _list_text_outputs(stored_notebook)
        match_count += is_identical
        print(
            f"{'same' if is_identical else 'DIFFERENT'}: {run.chapter.name}: {outcome.summary}",
            flush=True,
        )
    print(f"{match_count} of {len(simulating_chapters)} chapters are the same on two workers")
    return match_count == len(simulating_chapters)


def _list_text_outputs(notebook: NotebookNode) -> list[str]:
    outputs = notebooks.list_outputs(notebook)
    return [output.get("text") or output.get("data", {}).get("text/plain") for output in outputs]
