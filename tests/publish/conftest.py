import os
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest

from minimaxlab.publish import cli

# Written as the released manual shows, so these tests also hold that such chapters still work.
CHAPTER = """# %% [markdown]
# # A coin is fair

# %% tags=["parameters"]
gamma = 2.0
heads = 0.5
pause = 0.0
seed = 0
effort = 1.0

# %%
import os, pathlib, time

from minimaxlab import evidence as ev

unit, long = ev.real(0, 1), ev.real(0, 600)
ranges = {"heads": unit, "pause": long, "seed": ev.SEED, "effort": ev.EFFORT}
chapter = ev.Chapter(globals(), source="Lemma 0", gamma=ev.above_one(1.2, 6), **ranges)
started = pathlib.Path(os.environ["PROCESSES"])


def draw_flips(rng, size):
    (started / str(os.getpid())).touch()
    time.sleep(pause)
    return rng.random(size) < heads


fraction = ev.mean(chapter.replicate(draw_flips, 4000))
chapter.claim("fair", "It shows heads half the time", fraction, ev.equals(0.5, 0.1))
chapter.control("loaded", "It always shows heads", fraction, ev.equals(1, 0.1))
chapter.verdicts()
"""


@dataclass
class Project:
    """An author's book of two quick chapters."""

    root: Path

    def start_command(self, *arguments, program="minimaxlab", **variables):
        process_ids = self.root / "process_ids"
        shutil.rmtree(process_ids, ignore_errors=True)
        process_ids.mkdir()
        paths = {"PROCESSES": str(process_ids), **variables}
        tools = Path(sys.executable).parent
        environment = os.environ | paths | {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "errors": "replace"}
        # A shell's background job ignores interrupts, and its children would inherit that.
        restore_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        return subprocess.Popen(
            [program, *arguments],
            cwd=self.root,
            env=environment,
            preexec_fn=restore_sigint,
            **pipes,
        )

    def run_command(self, *arguments, **options):
        process = self.start_command(*arguments, **options)
        out, err = process.communicate(timeout=300)
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    @property
    def process_ids(self):
        """The processes in which the last command ran replications."""
        return [int(path.name) for path in (self.root / "process_ids").iterdir()]

    def write_file(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text, encoding="utf-8")

    def write_chapter(self, name, old="", new=""):
        self.write_file(f"notebooks/part/{name}.py", CHAPTER.replace(old, new))

    def unpack_released_output(self):
        """`run/` and `build/`, as version 0.1.0 wrote them for a chapter called `earlier`."""
        shutil.unpack_archive(Path(__file__).with_name("out-0.1.0.zip"), self.root)


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    project.write_file("pyproject.toml", '[tool.minimaxlab]\nimport_from = ["src"]\n')
    project.write_file("src/mint.py", "HALF = 0.5\n")
    project.write_file("book/index.md", "# Coins\n\n{{ scoreboard }}\n")
    chapters = "- file: notebooks/part/coin\n- file: notebooks/part/other\n"
    project.write_file("book/_toc.yml", f"format: jb-book\nroot: index\nchapters:\n{chapters}")
    for name in ("coin", "other"):
        project.write_chapter(name)
    return project


@pytest.fixture
def call_cli(project, monkeypatch, capfd):
    """Call the command in this process, which is quicker. It gives the status and all it printed."""
    (project.root / "process_ids").mkdir()
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("PROCESSES", str(project.root / "process_ids"))
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def call_main(*arguments):
        status = cli.main(arguments)
        return subprocess.CompletedProcess(arguments, status, *capfd.readouterr())

    return call_main
