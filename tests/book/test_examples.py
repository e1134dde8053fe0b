import re
import subprocess
import sys

import pytest

from minimaxlab.publish.contents import ROOT


@pytest.mark.parametrize("page", ["README.md", "book/guide/api.md", "book/guide/curve.md"])
def test_an_example_prints_what_the_page_says(page, capsys):
    text = (ROOT / page).read_text("utf-8")
    examples = re.findall(r"```python\n(.*?)```\s+```text\n(.*?)```", text, re.DOTALL)
    assert examples
    for code, printed in examples:
        exec(code, {})
        assert capsys.readouterr().out == printed


def test_the_guides_model_chapter_runs():
    text = (ROOT / "book/guide/adding.md").read_text("utf-8")
    namespace = {}
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], namespace)
    assert [claim.verdict for claim in namespace["chapter"].claims.values()] == ["holds", "refuted"]


def test_the_mathematics_imports_without_jupyter_pandas_or_scikit_learn():
    code = """
import importlib, pkgutil, sys
import minimaxlab.publish.cli
for part in ("overlap", "projection", "moments", "histogram", "numerics", "evidence"):
    package = importlib.import_module(f"minimaxlab.{part}")
    for module in pkgutil.walk_packages(package.__path__, f"minimaxlab.{part}."):
        importlib.import_module(module.name)
assert not {"IPython", "nbformat", "sphinx", "papermill", "pandas", "sklearn"} & {*sys.modules}
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
