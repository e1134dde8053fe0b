import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from audit.browsing import PANEL, start_jupyterlab

ROOT = Path(__file__).parents[2]

TIMEOUT_MS = 120_000


@dataclass
class Tab:
    """A notebook open in JupyterLab, driven as a reader would."""

    page: object

    def run_command(self, name):
        self.page.evaluate(f"jupyterapp.commands.execute('{name}').then(() => 0, () => 0)")

    def select_cell(self, text):
        """Select the last cell that contains `text`."""
        self.page.evaluate(
            f"""text => {{
                const book = {PANEL}.content;
                book.deselectAll();
                book.activeCellIndex = book.widgets.findLastIndex(
                    cell => cell.model.type == "code" && cell.model.sharedModel.source.includes(text));
            }}""",
            text,
        )

    def edit_cell(self, old, new):
        self.select_cell(old)
        cell = f"{PANEL}.content.activeCell.model.sharedModel"
        self.page.evaluate(f"([a, b]) => {cell}.setSource({cell}.source.replace(a, b))", [old, new])

    def run_cells(self, *texts):
        """Run the cell that contains each text, and return the last one's output."""
        for text in texts:
            self.select_cell(text)
            self.run_command("notebook:run-cell")
        return self.get_output(texts[-1])

    def get_output(self, text):
        self.select_cell(text)
        return str(self.page.evaluate(f"{PANEL}.content.activeCell.model.outputs.toJSON()"))

    def run_all(self):
        """Run All, and wait until the kernel has answered every request."""
        self.run_command("notebook:run-all-cells")
        self.page.evaluate(
            f"{PANEL}.sessionContext.session.kernel.requestKernelInfo().then(() => 0)"
        )

    def run_new_cell(self, source, *, above):
        self.select_cell(above)
        self.run_command("notebook:insert-cell-above")
        self.page.evaluate(
            f"s => {PANEL}.content.activeCell.model.sharedModel.setSource(s)", source
        )
        return self.run_cells(source)

    def list_errors(self):
        return self.page.evaluate(
            f"""{PANEL}.content.widgets.flatMap(cell => cell.model.outputs?.toJSON() ?? [])
                .filter(output => output.ename).map(output => output.ename)"""
        )


@dataclass
class Lab:
    """A JupyterLab server on a copy of the notebooks and the book's pages."""

    root: Path
    port: int
    browser: object

    def open_notebook(self, path, height=800):
        page = self.browser.new_page(viewport={"width": 1200, "height": height})
        page.set_default_timeout(TIMEOUT_MS)
        page.goto(f"http://127.0.0.1:{self.port}/lab/tree/{path}?token=test&reset")
        page.wait_for_function(f"{PANEL}?.sessionContext?.session?.kernel?.status == 'idle'")
        return Tab(page)


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    root = tmp_path_factory.mktemp("lab")
    for directory in ("notebooks", "book"):
        shutil.copytree(ROOT / directory, root / directory)
    with start_jupyterlab(sys.executable, root) as (port, _):
        yield Lab(root, port, browser)
