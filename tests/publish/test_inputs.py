"""A cached result is used only when it cannot be stale."""

import sqlite3
from contextlib import closing

import pytest

from minimaxlab.publish import contents
from minimaxlab.publish.cache import Cache
from minimaxlab.publish.configuration import PACKAGE_DIRECTORY
from minimaxlab.publish.execution import Run, execute_runs

READS = """
import glob, tempfile, helper
try:
    import optional
except ImportError:
    pass
pathlib.Path("data.csv").read_text()
pathlib.Path(os.environ["OUTSIDE"]).read_text()
glob.glob("runs/*.txt")
pathlib.Path("overrides.json").exists()
with tempfile.TemporaryDirectory() as scratch:
    pathlib.Path(scratch, "own").write_text("1")
    pathlib.Path(scratch, "own").read_text()
chapter.verdicts()
"""


def trace_chapter(project, code):
    project.write_chapter("coin", "chapter.verdicts()", code)
    [(_, outcome)] = execute_runs([Run(contents.find_chapter("coin"), trace_inputs=True)])
    assert outcome.summary == "2 verdicts as expected"
    return outcome


@pytest.mark.usefixtures("call_cli")
def test_a_result_is_stale_after_any_input_changes_and_only_then(
    project, monkeypatch, tmp_path_factory
):
    directory, outside = project.root / "notebooks/part", tmp_path_factory.mktemp("outside") / "x"
    for name in ("helper.py", "data.csv", "runs/1.txt"):
        project.write_file(f"notebooks/part/{name}", "")
    outside.write_text("1")
    monkeypatch.setenv("OUTSIDE", str(outside))
    outcome = trace_chapter(project, READS)
    assert outcome.untraced_readers == []
    assert f"file:{PACKAGE_DIRECTORY / 'evidence/chapter.py'}" in outcome.inputs
    assert f"file:{PACKAGE_DIRECTORY / 'histogram/bounds.py'}" not in outcome.inputs

    def is_current_after(change):
        Cache(project.root / "cache").store("coin", b"", outcome.inputs)
        assert Cache(project.root / "cache").load("coin").is_current
        change()
        return Cache(project.root / "cache").load("coin").is_current

    assert is_current_after((directory / "unrelated.csv").touch)
    assert is_current_after(lambda: project.write_chapter("other", "4000", "5000"))
    assert not is_current_after(lambda: (directory / "helper.py").write_text("x = 1"))
    assert not is_current_after(lambda: (directory / "data.csv").write_text("2"))
    assert not is_current_after(lambda: outside.write_text("2"))
    assert not is_current_after((directory / "runs/2.txt").touch)
    assert not is_current_after((directory / "optional.py").touch)
    assert not is_current_after(lambda: monkeypatch.setenv("OUTSIDE", "elsewhere"))
    assert not is_current_after((directory / "overrides.json").touch)


@pytest.mark.usefixtures("call_cli")
def test_readers_that_python_cannot_trace_are_named(project):
    code = """
import sqlite3, pandas
sqlite3.connect(":memory:").close()
pandas.DataFrame({"x": [1]}).to_parquet("table.parquet")
os.system("true")
chapter.verdicts()"""
    assert trace_chapter(project, code).untraced_readers == ["SQLite", "another program", "pyarrow"]


def test_an_untraced_chapter_is_cached_only_against_declared_data(project):
    def store_value(value):
        with closing(sqlite3.connect(project.root / "values.db")) as database, database:
            database.execute("create table if not exists t(v)")
            database.execute("insert into t values(?)", [value])

    claim = """import sqlite3
[(value,)] = sqlite3.connect("../../values.db").execute("select max(v) from t")
chapter.claim("small", "", ev.exact(value), ev.at_most(2))
chapter.verdicts()"""
    project.write_chapter("coin", "chapter.verdicts()", claim)
    project.write_file(
        "book/_toc.yml", "format: jb-book\nroot: index\nchapters: [file: notebooks/part/coin]"
    )
    store_value(1)
    for _ in range(2):
        assert "coin runs at every build" in project.run_command("build").stderr
    project.write_file("pyproject.toml", '[tool.minimaxlab]\ndata_paths = ["values.db"]')
    assert project.run_command("build").returncode == 0
    assert project.run_command("build").stderr == "1 of 1 chapters are unchanged\n"
    store_value(5)
    assert "small: refuted" in project.run_command("build").stderr
