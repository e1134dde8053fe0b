"""Each audit of the whole book, tried on one chapter."""

import shutil
import subprocess
import sys

import pytest

from audit import shipping
from benchmarks.chapters import MAX_MEGABYTES, measure_chapter
from minimaxlab.publish import contents
from minimaxlab.publish.audits.equivalents import load_equivalents, match_equivalents
from minimaxlab.publish.audits.mutants import build_mutant_index
from minimaxlab.publish.audits.seeds import audit_seeds
from minimaxlab.publish.configuration import get_current_book, list_python_files

ONE = [contents.find_chapter("template_conditioning")]


def test_verdicts_hold_on_other_seeds():
    assert audit_seeds([contents.find_chapter("identification")], jobs=1, first=1, count=2)


def test_each_equivalent_entry_matches_exactly_one_mutant():
    book = get_current_book()
    sources = {
        file.relative_to(book.root).as_posix(): file.read_text(encoding="utf-8")
        for file in list_python_files(book.import_directories)
    }
    matches = match_equivalents(load_equivalents(book.root), build_mutant_index(book, sources))
    assert matches.reasons
    assert not matches.unused_messages, "\n".join(matches.unused_messages)


def test_planted_mistakes_are_caught():
    command = [sys.executable, "-m", "audit", "mistakes", ONE[0].name, "--jobs", "1"]
    assert subprocess.run(command, cwd=contents.ROOT).returncode == 0


def test_outputs_are_the_same_under_another_blas():
    assert shipping.audit_blas(ONE, jobs=0)


def test_a_chapter_fits_in_binders_memory():
    assert 50 < measure_chapter(ONE[0]).megabytes < MAX_MEGABYTES


def test_a_wheel_carries_the_chapters():
    assert shipping.audit_wheel(ONE, jobs=1)


def test_an_install_from_git_carries_the_chapters():
    if not (contents.ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    assert shipping.audit_git(ONE, jobs=1)


def test_binders_environment_passes_nbval(require_available):
    require_available(shutil.which("micromamba"), "micromamba is not on PATH")
    assert shipping.audit_conda(ONE, jobs=0)
