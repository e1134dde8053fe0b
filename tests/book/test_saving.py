"""Saving a chapter in JupyterLab, and getting the committed one back."""

import json
import os

PAGE = "notebooks/overlap/template_conditioning.ipynb"


def save_notebook(tab):
    tab.page.evaluate("jupyterapp.shell.currentWidget.context.save()")


def test_a_save_that_changes_nothing_and_a_restore_are_harmless(lab):
    notebook_path = lab.root / PAGE
    source = notebook_path.with_suffix(".py")
    committed, text = notebook_path.read_bytes(), source.read_bytes()
    tab = lab.open_notebook(PAGE)
    tab.page.wait_for_function(
        "jupyterapp.shell.currentWidget.model.getMetadata('language_info').version"
    )
    save_notebook(tab)
    saved = json.loads(notebook_path.read_bytes())
    del saved["metadata"]["language_info"]["version"]  # the one thing that is this machine's
    assert saved == json.loads(committed)
    assert source.read_bytes() == text
    tab.page.close()

    # `git restore` rewrites only the file that differs, which leaves the notebook the newer one.
    notebook_path.write_bytes(committed)
    os.utime(source, (0, notebook_path.stat().st_mtime - 60))
    assert "holds" in lab.open_notebook(PAGE).get_output("chapter.verdicts()")
