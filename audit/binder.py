"""A reader's session on Binder: each chapter run in JupyterLab, with the server's memory counted."""

import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from audit import browsing
from audit.browsing import PANEL
from minimaxlab.publish.contents import ROOT, ChapterFile

if TYPE_CHECKING:
    from playwright.sync_api import Page

MAX_MEGABYTES = 450  # what Binder guarantees, for the server and the kernel together
TIMEOUT_SECONDS = 300
LAST_OUTPUTS = f"""{PANEL}.content.widgets.findLast(cell => cell.model.type == "code"
    && cell.model.sharedModel.source.includes(".verdicts()"))
    .model.outputs.toJSON().map(output => output.data?.["text/plain"] ?? output.evalue)"""
RUN_ALL = """() => {
    jupyterapp.commands.execute("notebook:clear-all-cell-outputs")
        .then(() => jupyterapp.commands.execute("notebook:run-all-cells"))
        .finally(() => (window.finished = true));
}"""


def check_sessions(python: Path, chapters: list[ChapterFile]) -> bool:
    """Whether each chapter gives its committed verdict table there, within the memory."""
    path = f"{python.parent}:/usr/bin:/bin"
    has_passed = True
    with tempfile.TemporaryDirectory() as name, browsing.launch_browser() as browser:
        root = Path(name)
        shutil.copytree(ROOT / "notebooks", root / "notebooks")
        for chapter in chapters:
            with browsing.start_jupyterlab(python, root, PATH=path) as (port, server):
                page = browser.new_page()
                page.set_default_timeout(1000 * TIMEOUT_SECONDS)
                page.goto(f"http://127.0.0.1:{port}/lab/tree/{chapter.page}?token=test")
                is_identical, megabytes = _rerun_chapter(page, psutil.Process(server))
                page.close()
            table = (
                "the committed verdicts" if is_identical else "OTHER VERDICTS than those committed"
            )
            print(f"{chapter.name}: {table}, in {megabytes:.0f} of {MAX_MEGABYTES} MB", flush=True)
            has_passed &= is_identical and megabytes < MAX_MEGABYTES
    return has_passed


def _rerun_chapter(page: Page, server: psutil.Process) -> tuple[bool, float]:
    page.wait_for_function(f"{PANEL}?.sessionContext?.session?.kernel?.status == 'idle'")
    page.locator(".myst h1").first.wait_for()  # jupyterlab-myst works in this JupyterLab
    committed_outputs = page.evaluate(LAST_OUTPUTS)
    page.evaluate(RUN_ALL)
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not page.evaluate("window.finished") and time.monotonic() < deadline:
        page.wait_for_timeout(200)
    megabytes = sum(map(_read_peak_megabytes, [server, *server.children(recursive=True)]))
    return bool(committed_outputs) and page.evaluate(LAST_OUTPUTS) == committed_outputs, megabytes


def _read_peak_megabytes(process: psutil.Process) -> float:
    """The most that a process has had resident, which Linux records."""
    with suppress(OSError):
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                return int(line.split()[1]) * 1024 / 1e6
    return 0
