"""What `build` does. When nothing has changed, it finds that out before importing Jupyter."""

import hashlib
import json
import math
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from minimaxlab.publish import contents, directories, manifest, provenance, rendering
from minimaxlab.publish.cache import CACHE_DIRECTORY, Cache, CacheEntry
from minimaxlab.publish.configuration import get_current_book
from minimaxlab.publish.contents import ChapterFile
from minimaxlab.publish.dependencies import compute_fingerprint, declare_files, declare_trees
from minimaxlab.publish.errors import Status

if TYPE_CHECKING:
    from minimaxlab.publish.outcomes import Outcome


def build_book(output_directory: Path, jobs: int | None, repo_url: str | None) -> Status:
    repository, chapters = provenance.resolve_repository_url(repo_url), contents.list_chapters()
    html_directory = output_directory / "html"
    manifest.check_writable(html_directory, ["index.html", "claims.json"])
    manifest.check_writable(output_directory / CACHE_DIRECTORY, [])
    with directories.lock_directory(output_directory):
        for directory in (html_directory, output_directory / CACHE_DIRECTORY):
            directories.remove_stale_staging(directory)
        status = _Builder(output_directory, chapters, repository).build(jobs)
    if not status:
        print(html_directory / "index.html")
    return status


class _Builder:
    def __init__(
        self, output_directory: Path, chapters: list[ChapterFile], repository: str | None
    ) -> None:
        self.book, self.html_directory = get_current_book(), output_directory / "html"
        self.cache = Cache(output_directory / CACHE_DIRECTORY)
        self.chapters, self.repository = chapters, repository
        self.commit, self.colophon = provenance.get_commit(), provenance.format_colophon()
        self.render_inputs = rendering.list_render_inputs()
        entries = {chapter: self.cache.load(_get_entry_name(chapter)) for chapter in chapters}
        self.results = {c: e.content for c, e in entries.items() if e and e.is_current}
        stale_chapters = (chapter for chapter in chapters if chapter not in self.results)
        self.stale = sorted(
            stale_chapters, key=lambda c: _estimate_cost(c, entries[c]), reverse=True
        )

    def build(self, jobs: int | None) -> Status:
        if self.results:
            progress_message = f"{len(self.results)} of {len(self.chapters)} chapters are unchanged"
            print(progress_message, file=sys.stderr)
        last_build = None if self.stale else self.cache.load("book")
        if last_build and last_build.is_current and last_build.content == self._compute_state():
            return Status.AS_EXPECTED
        with closing(rendering.Renderer(self.cache)) as renderer:
            return self._publish_book(self._collect_outcomes(jobs), renderer)

    def _collect_outcomes(self, jobs: int | None) -> list[Outcome]:
        from minimaxlab.publish.notebooks import parse_notebook
        from minimaxlab.publish.outcomes import Outcome

        outcomes = {
            c: Outcome(c, parse_notebook(notebook_json))
            for c, notebook_json in self.results.items()
        }
        if self.stale:
            from minimaxlab.publish.execution import Run, execute_with_progress

            runs = [Run(chapter, trace_inputs=True) for chapter in self.stale]
            with closing(execute_with_progress(runs, jobs)) as new_outcomes:
                for outcome in new_outcomes:
                    outcomes[outcome.chapter] = outcome
                    self._store_result(outcome)
        return [outcomes[chapter] for chapter in self.chapters]

    def _store_result(self, outcome: Outcome) -> None:
        chapter, content = outcome.chapter, json.dumps(outcome.notebook).encode()
        self.results[chapter] = content
        inputs = outcome.inputs | declare_files([chapter.path])
        if outcome.untraced_readers:
            if self.book.data_paths is None:
                print(
                    f"{chapter.name} runs at every build, since it may read data through"
                    f" {' and '.join(outcome.untraced_readers)}. To cache it, list that data in"
                    " data_paths under [tool.minimaxlab]",
                    file=sys.stderr,
                )
                return
            inputs |= declare_trees(self.book.resolve_paths("data_paths"))
            inputs |= declare_trees(self.book.import_directories)
        if not outcome.status:
            self.cache.store(_get_entry_name(chapter), content, inputs, outcome.seconds)

    def _publish_book(self, outcomes: list[Outcome], renderer: rendering.Renderer) -> Status:
        from minimaxlab.publish.claims_file import serialize_claims
        from minimaxlab.publish.outcomes import combine_statuses
        from minimaxlab.publish.pages import assets, staging

        if status := combine_statuses(outcomes):
            failed_names = ", ".join(outcome.chapter.name for outcome in outcomes if outcome.status)
            print(f"The book was not rendered, because of {failed_names}", file=sys.stderr)
            return status
        print("Rendering", file=sys.stderr)
        staged_files = staging.stage_files(
            self.book.root / "book",
            outcomes,
            colophon=self.colophon,
            repository=self.repository,
            branch=self.commit,
        )
        linked_assets = assets.find_assets(staged_files, self.book.root)
        site_directory = renderer.render_site(
            staged_files | {asset.name: asset.path.read_bytes() for asset in linked_assets},
            {asset.name: asset.path.read_bytes() for asset in linked_assets if asset.is_in_html}
            | {"claims.json": serialize_claims(outcomes)},
        )
        manifest.sync_directory(site_directory, self.html_directory, keep=lambda _: False)
        inputs = declare_files([*self.render_inputs, *(asset.path for asset in linked_assets)])
        self.cache.store("book", self._compute_state(), inputs)
        return Status.AS_EXPECTED

    def _compute_state(self) -> bytes:
        """Changes with the results, their provenance, the list of inputs or the published files."""
        results = [hashlib.sha256(self.results[chapter]).digest() for chapter in self.chapters]
        published_files = sorted(manifest.list_managed_files(self.html_directory).items())
        parts = results, self.repository, self.colophon, self.render_inputs, published_files
        return compute_fingerprint(*parts).encode()


def _get_entry_name(chapter: ChapterFile) -> str:
    return f"chapter-{chapter.name}"


def _estimate_cost(chapter: ChapterFile, entry: CacheEntry | None) -> tuple[float, bool, int]:
    """Its last time; failing that, a chapter that simulates, and a long one, is likely slower."""
    return entry.seconds if entry else math.inf, "\neffort" in chapter.text, len(chapter.text)
