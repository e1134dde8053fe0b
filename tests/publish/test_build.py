import signal
import subprocess
import time
from contextlib import suppress

import psutil
import pytest

from minimaxlab.publish import directories, manifest, provenance
from minimaxlab.publish.cache import Cache
from minimaxlab.publish.dependencies import declare_files
from minimaxlab.publish.errors import UsageError


def read_tree(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def is_running(pid):
    """Whether it is still there after the moment that a killed process needs to end."""
    with suppress(psutil.NoSuchProcess):
        for _ in range(100):
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return False
            time.sleep(0.05)
        return True
    return False


def test_a_book_through_edits_failures_and_interrupts(project):
    project.unpack_released_output()
    html = project.root / "build/html"
    (html / "mine.txt").write_text("not the book's")
    uses_a_module = (
        "chapter.verdicts()",
        "import mint\nassert mint.HALF == heads\nchapter.verdicts()",
    )
    project.write_chapter("coin", *uses_a_module)
    build = ["build", "--out", "build", "--repo-url", "https://user:secret@gitlab.com/o/s/r.git"]
    assert project.run_command(*build).returncode == 0
    assert len(project.process_ids) == 2
    assert "A coin is fair" in (html / "index.html").read_text()
    assert not (html / "notebooks/part/earlier.html").exists()
    page = (html / "notebooks/part/coin.html").read_text()
    assert "mybinder.org/v2/gl/o%2Fs%2Fr/HEAD?urlpath=lab/tree/notebooks/part/coin.ipynb" in page
    assert not any(b"user:secret" in data for data in read_tree(html).values())
    assert "Rendering" not in project.run_command(*build).stderr

    # Only the chapter that imports the module runs again, and only changed pages are written.
    other_page = (
        project.root / "build/.minimaxlab-cache/workspace/_build/html/notebooks/part/other.html"
    )
    write_time = other_page.stat().st_mtime_ns
    project.write_file("src/mint.py", "HALF = 1 / 2\n")
    project.write_file("book/index.md", "# Coins\n\nAn edit.\n")
    assert project.run_command(*build).returncode == 0
    assert len(project.process_ids) == 1
    assert "An edit." in (html / "index.html").read_text()
    assert other_page.stat().st_mtime_ns == write_time

    # A new title reaches the sidebar of a page that has not changed itself.
    project.write_chapter("other", "A coin is fair", "So is this one")
    assert project.run_command(*build).returncode == 0
    assert "So is this one" in (html / "notebooks/part/coin.html").read_text()
    assert (html / "mine.txt").read_text() == "not the book's"
    book = read_tree(html)

    project.write_file("src/mint.py", "HALF = 0.25\n")
    assert project.run_command(*build).returncode == 1
    project.write_file("src/mint.py", "HALF = 1 / 2\n")
    assert read_tree(html) == book

    # This holds the interpreter's lock, so that the kernel could not stop itself.
    project.write_chapter("other", "time.sleep(pause)", "sum(range(10**13))")
    for interrupt in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
        process = project.start_command(*build)
        while not project.process_ids and process.poll() is None:
            time.sleep(0.1)
        process.send_signal(interrupt)
        _, errors = process.communicate(timeout=60)
        assert process.returncode == (-9 if interrupt == signal.SIGKILL else 130)
        assert "Traceback" not in errors
        assert not any(map(is_running, project.process_ids))
        assert read_tree(html) == book


def test_a_warning_fails_every_build_until_it_is_fixed(project, call_cli):
    project.write_file(
        "book/_toc.yml", "format: jb-book\nroot: index\nchapters:\n- file: notebooks/part/coin"
    )
    project.write_file("book/index.md", "# Coins\n\n{ref}`nowhere`\n")
    for _ in range(2):
        result = call_cli("build")
        assert result.returncode == 1
        assert "nowhere" in result.stderr
    assert not (project.root / "_build/html").exists()


def test_the_cache_misses_after_any_change_that_could_matter(tmp_path, monkeypatch):
    input_path, unrelated_path, entry = (
        tmp_path / "used",
        tmp_path / "unused",
        tmp_path / "cache/a.entry",
    )
    input_path.write_text("1")

    def load_current():
        cached = Cache(entry.parent).load("a")
        return cached.content if cached and cached.is_current else None

    Cache(entry.parent).store("a", b"holds", declare_files([input_path]))
    unrelated_path.write_text("2")
    assert load_current() == b"holds"
    entry_bytes = entry.read_bytes()
    for file, modified in [
        (input_path, b"2"),
        (entry, b""),
        (entry, entry_bytes.replace(b"holds", b"fails")),
    ]:
        original = file.read_bytes()
        file.write_bytes(modified)
        assert load_current() is None
        file.write_bytes(original)
    assert load_current() == b"holds"
    (tmp_path / "numpy-99.dist-info").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    assert load_current() is None


def test_a_result_is_not_kept_if_its_source_was_edited_meanwhile(tmp_path):
    cache = Cache(tmp_path)
    time.sleep(0.05)  # a file's clock is coarser than ours
    (tmp_path / "source").write_text("edited")
    cache.store("a", b"from the earlier text", declare_files([tmp_path / "source"]))
    assert cache.load("a") is None


def test_the_staging_directory_of_a_killed_command_is_removed(tmp_path):
    with subprocess.Popen(["true"]) as finished_process:
        (
            stale_directory := tmp_path / f"{directories.STAGING_PREFIX}{finished_process.pid}-x"
        ).mkdir()
    with directories.create_staging_directory(tmp_path) as active_directory:
        directories.remove_stale_staging(tmp_path)
        assert active_directory.exists()
    assert not stale_directory.exists()


def sync_files(target, **files):
    with directories.create_staging_directory(target) as staged:
        for name, text in files.items():
            (staged / name).write_text(text)
        manifest.sync_directory(staged, target, keep=lambda _: False)


def test_sync_removes_only_its_own_unedited_files(tmp_path):
    sync_files(tmp_path, stale="1", edited="1")
    (tmp_path / "edited").write_text("by the reader")
    (tmp_path / "foreign").write_text("the reader's")
    sync_files(tmp_path, new="2")
    assert {path.name for path in tmp_path.glob("[!.]*")} == {"edited", "foreign", "new"}
    earlier_tree = read_tree(tmp_path)
    for name in ("edited", "foreign"):
        with pytest.raises(UsageError, match="matches no checksum in the manifest"):
            sync_files(tmp_path, new="3", **{name: "3"})
    assert read_tree(tmp_path) == earlier_tree


@pytest.mark.parametrize(
    ("remote", "url"),
    [
        ("git@github.com:o/r.git", "https://github.com/o/r"),
        ("https://user:token@gitlab.com/o/r/", "https://gitlab.com/o/r"),
        ("git@gitlab.com:o/sub/group/r.git", "https://gitlab.com/o/sub/group/r"),
        ("https://gitlab.com/o/r/-/tree/main", None),
        ("https://github.com/o/r/tree/main", None),
        ("/home/o/r", None),
        ("https://github.com.example.org/o/r", None),
        ('https://github.com/o/r"><b>', None),
    ],
)
def test_only_public_remotes_are_linked_and_without_credentials(remote, url):
    assert provenance.normalize_public_url(remote) == url
