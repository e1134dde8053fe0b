import errno
import json
import os
import tempfile

import nbformat
import pytest

from minimaxlab.publish import cli, manifest, notebooks
from minimaxlab.publish.kernels import processes

FIELDS = """chapter id statement source origin role evidence expected verdict observed relation target
interval tolerance standard_error replications tightness parameters"""


def test_list_shows_every_chapter(project):
    lines = project.run_command("list").stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["coin", "other"]
    assert lines[0].endswith("A coin is fair")


def test_runs_add_to_a_directory_that_the_released_version_wrote(project, call_cli):
    project.unpack_released_output()
    out = project.root / "run"
    earlier_document = json.loads((out / "claims.json").read_text())
    measure_source = (
        'chapter.measure("fraction", "The fraction of heads", fraction)\nchapter.verdicts()'
    )
    project.write_chapter("coin", "chapter.verdicts()", measure_source)
    for gamma in ("4", "3e0"):
        result = call_cli("run", "coin", "-p", "gamma", gamma, "--out", "run")
        assert (result.returncode, result.stderr) == (0, "")
    assert "refuted, as expected" in result.stdout
    assert "The fraction of heads" in result.stdout
    document = json.loads((out / "claims.json").read_text())
    assert list(document) == [*earlier_document, "measurements"]
    assert document["claims"][:2] == earlier_document["claims"]
    fair_claim, _ = document["claims"][2:]
    assert set(earlier_document["claims"][0]) == set(FIELDS.split())
    assert set(fair_claim) == {*FIELDS.split(), "scope", "domain", "witness"}
    assert fair_claim["parameters"]["gamma"] == 3
    [fraction] = document["measurements"]
    assert (fraction["chapter"], fraction["interval"]) == ("coin", fair_claim["interval"])
    assert set(manifest.list_managed_files(out)) == {"claims.json", "coin.ipynb", "earlier.ipynb"}


def test_the_users_settings_and_locale_change_nothing(project):
    check = """
import matplotlib
assert matplotlib.rcParams["lines.linewidth"] == matplotlib.rcParamsDefault["lines.linewidth"]
assert "leak" not in globals()
chapter.claim("greek", "γ ≥ 1", ev.exact(2), ev.at_least(1))
chapter.verdicts()"""
    project.write_chapter("coin", "chapter.verdicts()", check)
    project.write_file("matplotlibrc", "lines.linewidth: 9\n")
    project.write_file("ipython/profile_default/startup/leak.py", "leak = 1\n")
    (long_name := project.root / ("t" * 95)).mkdir()
    result = project.run_command(
        *("run", "coin", "--out", "out"),
        IPYTHONDIR=str(project.root / "ipython"),
        PYTHONSTARTUP=str(project.root / "ipython/profile_default/startup/leak.py"),
        PYTHONIOENCODING="cp1252",
        TMPDIR=str(long_name),
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert r"\u03b3 \u2265 1" in result.stdout
    assert "γ ≥ 1" in (project.root / "out/claims.json").read_text("utf-8")


def test_a_kernel_starts_as_under_plain_papermill(project, call_cli):
    check = """
import sys
assert not {"numpy", "joblib", "matplotlib"} & sys.modules.keys()
import numpy, helper
print(numpy.random.random(), file=open("draws", "a"), flush=True)
import os, pathlib"""
    project.write_chapter("coin", "import os, pathlib", check)
    project.write_file("notebooks/part/helper.py", "")
    assert call_cli("audit", "seeds", "coin", "--count", "2", "--jobs", "1").returncode == 0
    assert len(set((project.root / "notebooks/part/draws").read_text().split())) == 2


def test_the_default_job_count_respects_the_cpu_limit(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # read beside the container's quota
    assert processes.count_cpus() == 1


def test_annotated_parameters_can_be_set_and_comments_are_not_run(project, call_cli):
    project.write_chapter("coin", "gamma = 2.0", "# copy the value\n# !false\ngamma: float = 2.0")
    result = call_cli("run", "coin", "-p", "gamma", "3")
    assert (result.returncode, result.stderr) == (0, "")
    assert "gamma = 3.0" in result.stdout


def test_every_form_of_assignment_declares_a_parameter():
    cell = nbformat.v4.new_code_cell("a: int = 1\nb = c = 2\nd, e = 3, 4\nf: int")
    cell.metadata.tags = ["parameters"]
    defaults = notebooks.read_defaults(nbformat.v4.new_notebook(cells=[cell]))
    assert defaults == {"a": 1, "b": 2, "c": 2, "d": 3, "e": 4}


def test_a_kernel_that_dies_fails_its_chapter(project, call_cli):
    project.write_chapter("coin", "chapter.verdicts()", "os._exit(9)")
    result = call_cli("run", "coin")
    assert result.returncode == 1
    assert "Kernel died" in result.stderr


def test_a_read_only_directory_is_refused_before_the_run(project, call_cli, monkeypatch):
    def refuse_write(dir):  # permissions would not stop root, who runs the tests in a container
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    monkeypatch.setattr(tempfile, "TemporaryFile", refuse_write)
    for arguments in (["run", "coin"], ["build"]):
        result = call_cli(*arguments, "--out", "out")
        assert result.returncode == 2
        assert "is not writable" in result.stderr
    assert not project.process_ids


def test_equal_numbers_in_different_notation_parse_alike():
    assert {repr(cli._parse_value(text)) for text in ("2", "2.0", "2e0")} == {"2"}


@pytest.mark.parametrize(
    ("setting", "status", "message"),
    [(["heads", "0.1"], 1, "fair: refuted"), (["effort", "0.001"], 3, "Raise `effort`")],
)
def test_exit_status_tells_wrong_from_inconclusive(call_cli, setting, status, message):
    result = call_cli("run", "coin", "-p", *setting)
    assert result.returncode == status
    assert message in result.stderr
    assert "FAIL fair" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "coins"], "did you mean coin?"),
        (["run", "coin", "-p", "gama", "2"], "no parameter 'gama'"),
        (["run", "coin", "-p", "gamma", "1"], "the result needs more than 1"),
        (["run", "coin", "-p", "gamma", "nan"], "gamma must be"),
        (["run", "coin", "-p", "seed", "0.5"], "seed must be a whole number"),
        (["run", "coin", "-p", "effort", "1e9"], "effort must be a number from 0.001 to 1000"),
        (["run", "coin", "-p", "gamma", '"; print(1 / 0) #\n'], "print(1 / 0)"),
        (["run", "coin", "--jobs", "0"], "--jobs"),
        (["run", "coin", "--out", "book/index.md"], "it or a parent is a file"),
        (["build", "--repo-url", "javascript:alert(1)"], "--repo-url must be"),
        (["run", "coin", "--out", "damaged"], "is not a JSON list"),
        (["audit", "mutants", "--count", "0"], "--count"),
        (["run", "draft"], "add `- file: notebooks/part/draft`"),
        (["audit", "exercises"], "no solution has code in coin, other"),
        (["publish"], "invalid choice"),
    ],
)
def test_bad_input_exits_2_with_one_line_before_any_experiment(
    project, call_cli, arguments, message
):
    project.write_chapter("draft")
    project.write_file(f"damaged/{manifest.MANIFEST_NAME}", "")
    result = call_cli(*arguments)
    assert result.returncode == 2
    [line] = result.stderr.splitlines()
    assert message in line
    assert not project.process_ids


def test_plain_papermill_stops_at_the_top_with_the_same_message(project):
    assert project.run_command("refresh", "coin").returncode == 0
    arguments = "notebooks/part/coin.ipynb", "out.ipynb", "-p", "gamma", "1"
    result = project.run_command(*arguments, program="papermill")
    assert result.returncode
    assert "gamma must be a number from 1.2 to 6 (the result needs more than 1)" in result.stderr
    assert not project.process_ids


def test_refresh_keeps_one_image_of_each_figure_and_is_byte_identical(project, call_cli):
    slider = """
def draw_line(slope):
    figure, axes = ev.figure()
    axes.plot([0, slope])
    return figure
ev.slider(draw_line, [1, 2], label="a", start=1, caption="A line.", alt="A line.")
chapter.verdicts()"""
    project.write_chapter("coin", "chapter.verdicts()", slider)
    stored_versions = []
    for _ in range(2):
        assert call_cli("refresh", "coin").returncode == 0
        stored_versions.append((project.root / "notebooks/part/coin.ipynb").read_bytes())
    assert stored_versions[0] == stored_versions[1]
    assert stored_versions[0].count(b"iVBORw0KGgo") == 1  # how a PNG begins, in base 64


def test_refresh_overwrites_edits_to_a_notebook_only_if_forced(project, call_cli):
    path = project.root / "notebooks/part/coin.ipynb"
    assert call_cli("refresh", "coin").returncode == 0
    path.write_text(path.read_text("utf-8").replace("A coin is fair", "My notes"), "utf-8")
    os.utime(path, (0, 0))
    project.write_chapter("coin", "4000", "5000")
    result = call_cli("refresh", "coin")
    assert (result.returncode, "--force" in result.stderr) == (2, True)
    assert "My notes" in path.read_text("utf-8")

    # JupyterLab saves an edit to both files, and then nothing can be lost.
    source = path.with_suffix(".py")
    source.write_text(source.read_text().replace("A coin is fair", "My notes"))
    assert call_cli("refresh", "coin").returncode == 0
    path.write_text(path.read_text("utf-8").replace("My notes", "Discarded"), "utf-8")
    assert call_cli("refresh", "coin", "--force").returncode == 0
    assert "Discarded" not in path.read_text("utf-8")
    assert not list(path.parent.glob("*.bak"))


def test_refresh_loses_nothing_from_a_notebook_with_no_checksums(project, call_cli):
    path = project.root / "notebooks/part/coin.ipynb"
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("mine = 1")]), path)
    os.utime(path.with_suffix(".py"), (0, 0))
    assert (call_cli("refresh", "coin").returncode, project.process_ids) == (2, [])
    path.with_suffix(".py").touch()
    assert call_cli("refresh", "coin").returncode == 0
    [backup] = path.parent.glob("*.bak")
    assert "mine = 1" in backup.read_text()


def test_jobs_spread_a_long_run_whose_progress_leaves_no_trace(project):
    long_name = ["run", "coin", "-p", "effort", "2", "-p", "pause", "0.6"]
    sequential_run = project.run_command(*long_name, "--out", "out")
    assert len(project.process_ids) == 1
    assert "draw_flips" in sequential_run.stderr
    saved_notebook = nbformat.read(project.root / "out/coin.ipynb", as_version=4)
    assert len(notebooks.list_outputs(saved_notebook)) == 2  # the ranges and the verdicts
    assert project.run_command(*long_name, "--jobs", "2").stdout == sequential_run.stdout
    assert len(project.process_ids) == 2
