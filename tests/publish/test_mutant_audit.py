"""The mutant audit, on small books whose results are known."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from minimaxlab.publish.audits.mutant_report import is_gate_met
from minimaxlab.publish.configuration import PACKAGE_DIRECTORY

RELEASED_REPORT = Path(__file__).with_name("mutants-0.1.0.json")  # written for this same book
MODULE = """
PRINTED = 7


def negate(x):
    return -x


def compute_error(x):
    return max(x, x - x)


def square(x):
    return x * x


def divide(x):
    return x / x


def compute_magnitude(x):
    return abs(-x)


def get_from_end(values, index):
    return values[-index]
"""
CHAPTER = """# %%
import mint
from minimaxlab import evidence as ev

chapter = ev.Chapter(globals(), source="Lemma 0")
ev.table(["a", "b", "c"], [(mint.PRINTED, mint.compute_magnitude(1), mint.get_from_end([5], 1))])
chapter.claim("sign", "It is −2", ev.exact(mint.negate(2)), ev.equals(-2))
chapter.claim("wide", "It is small", ev.numerical(1, mint.compute_error(0.5)), ev.at_least(0.4))
chapter.verdicts()
"""
EQUIVALENTS = """[[equivalent]]
file = "src/mint.py"
right = "return abs(-x)"
wrong = "return abs(+x)"
reason = "It is even"
"""
SETTINGS = '[tool.minimaxlab]\nimport_from = ["src"]\nunit_tests = ["tests"]\n'
UNIT_TEST = "import mint\ndef test_square():\n    assert mint.square(3) == 9\n"


@pytest.fixture
def book(project):
    project.write_file("pyproject.toml", SETTINGS)
    project.write_file("book/_toc.yml", "chapters: [file: notebooks/signs]")
    project.write_file("notebooks/signs.py", CHAPTER)
    project.write_file("src/mint.py", MODULE)
    project.write_file("tests/test_mint.py", UNIT_TEST)
    project.write_file("audit/equivalent/even.toml", EQUIVALENTS)
    return project


def run_audit(book, *options):
    arguments = ["audit", "mutants", "--json", "report.json", "--jobs", "1", *options]
    process = book.run_command(*arguments)
    assert process.returncode in (0, 1), process.stderr
    assert not process.stderr
    return process, json.loads((book.root / "report.json").read_bytes())


def test_each_mutant_has_the_expected_result_and_the_released_fields(book):
    process, report = run_audit(book)
    assert process.returncode == 1
    assert process.stdout.endswith("are caught.\nThe mutants audit FAILED.\n")
    results = {
        record["wrong"].removeprefix("return "): (record["book"], record["caught"])
        for record in report["mutants"]
    }
    assert results == {
        "PRINTED = 8": ("changed", False),
        "+x": ("reversed", True),
        "min(x, x - x)": ("unchanged", False),
        "max(x, x + x)": ("inconclusive", True),
        "x / x": ("unchanged", True),
        "x * x": ("unchanged", False),
        "abs(+x)": ("unchanged", False),
        "values[+index]": ("crashed", True),
    }
    assert "Of 3 that change a number in the book, 1 (33.3%) reverse a verdict" in process.stdout
    assert "Of 7 that are not equivalent, 4 (57.1%) are caught" in process.stdout
    assert "mint.py:2 (signs: 7 | 1 | 5)\n    - PRINTED = 7\n    + PRINTED = 8" in process.stdout
    released = json.loads(RELEASED_REPORT.read_bytes())
    assert list(report) == list(released)
    assert report["counts"] == released["counts"]
    assert list(report["mutants"][0]) == list(released["mutants"][0])


def test_again_reads_a_released_report_after_a_rename(book):
    book.write_file("src/mint.py", re.sub(r"\bx\b", "value", MODULE))
    shutil.copy(RELEASED_REPORT, book.root / "earlier.json")
    process, report = run_audit(book, "--again", "earlier.json")
    assert {record["wrong"] for record in report["mutants"]} == {
        "PRINTED = 8",
        "return min(value, value - value)",
        "return max(value, value + value)",
        "return value * value",
    }
    assert "matched after a rename or a move: src/mint.py\n    - return abs(-x)" in process.stdout


def test_unit_tests_alone_can_pass_the_gate(book):
    book.write_file("src/mint.py", "def square(x):\n    return x * x\n")
    chapter = CHAPTER.partition("ev.table")[0] + (
        "print(mint.square(3))\n"
        'chapter.claim("one", "It is 1", ev.exact(1), ev.equals(1))\nchapter.verdicts()\n'
    )
    book.write_file("notebooks/signs.py", chapter)
    process, report = run_audit(book)
    assert process.returncode == 0
    assert (report["counts"]["changed"], report["counts"]["reversed"]) == (1, 0)
    assert "UNUSED equivalent entry, which matches 0 mutants" in process.stdout


@pytest.mark.parametrize(("caught", "expected"), [(97, True), (96, False)])
def test_gate_is_97_percent(caught, expected):
    assert is_gate_met({"caught": caught, "not_equivalent": 100}) is expected


@pytest.mark.skipif(sys.platform != "linux", reason="it counts threads in /proc")
def test_forks_inherit_no_thread_and_no_random_state(book):
    book.write_file(
        "library/threaded.py",
        "import threading, time\n"
        "thread = threading.Thread(target=time.sleep, args=[60], daemon=True)\nthread.start()\n",
    )
    book.write_file(
        "notebooks/signs.py",
        "# %%\nimport numpy.random, pandas, sklearn.ensemble, threaded\n"
        "print(threaded.thread.is_alive(), numpy.random.random())\n",
    )
    script = """
import os, sys
from minimaxlab.publish.audits.runner import ForkRunner
from minimaxlab.publish.contents import list_chapters

sys.path.append(os.path.abspath("library"))
[chapter] = list_chapters()
runner = ForkRunner([chapter])
assert "pandas" in sys.modules and len(os.listdir("/proc/self/task")) == 1
for _ in range(2):
    print(*runner.run_target(chapter, {}).output_lines)
"""
    process = book.run_command("-c", script, program=sys.executable)
    assert process.returncode == 0, process.stderr
    first, second = (line.split() for line in process.stdout.splitlines())
    assert first[0] == second[0] == "True"
    assert first[1] != second[1]


def test_mutated_evidence_runs_in_the_fork_and_cannot_abort_the_runner(book):
    import_from = ["src", str(PACKAGE_DIRECTORY.parent)]
    book.write_file("pyproject.toml", f"[tool.minimaxlab]\nimport_from = {json.dumps(import_from)}")
    script = """
from pathlib import Path
from minimaxlab.evidence import claims
from minimaxlab.publish.audits.runner import ForkRunner
from minimaxlab.publish.contents import list_chapters

[chapter] = list_chapters()
runner = ForkRunner([chapter])
file = runner.get_relative_path(Path(claims.__file__).resolve())
for patch in ["Claim.verdict = 'refuted'", "Claim.verdict = property(lambda _: 1 / 0)", "1 / 0", ""]:
    print(runner.run_target(chapter, {file: runner.sources[file] + patch}).status)
"""
    process = book.run_command("-c", script, program=sys.executable)
    assert process.stdout.split() == ["reversed", "crashed", "crashed", "passed"], process.stderr
