"""Does the book work where its readers put it? Each check makes an environment of its own."""

import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import venv
from collections.abc import Sequence
from pathlib import Path

from audit import binder
from minimaxlab.publish import contents
from minimaxlab.publish.contents import ROOT, ChapterFile

UV = [sys.executable, "-m", "uv", "--quiet", "--system-certs", "--no-python-downloads"]
PINS = ["--constraint", ROOT / "requirements.txt"]
ARM = platform.machine() in ("aarch64", "arm64")
# Kernels that every processor of the family can run, and that no recent one would choose.
OLD_BLAS = "ARMV8" if ARM else "Nehalem"
SERVER = [
    "python",
    "ipywidgets",
    "jupyter-resource-usage",
    "jupyter_server",
    "jupyterhub-singleuser",
    "jupyterlab",
    "notebook",
]
NO_TEST_TOOLS = (
    "from importlib.util import find_spec;"
    " assert not any(map(find_spec, ['pytest', 'playwright', 'mypy', 'ruff', 'dask']))"
)


def audit_blas(chapters: list[ChapterFile], jobs: int) -> bool:
    blas_variables = {
        "OPENBLAS_CORETYPE": OLD_BLAS,
        "OPENBLAS_NUM_THREADS": "2",
        "OMP_NUM_THREADS": "2",
    }
    return _run_command(
        [sys.executable, *_build_nbval_arguments(chapters, jobs)], ROOT, **blas_variables
    )


def audit_wheel(chapters: list[ChapterFile], jobs: int) -> bool:
    with tempfile.TemporaryDirectory() as directory:
        if not _run_command([*UV, "build", "--wheel", "--out-dir", directory], ROOT):
            return False
        [wheel_path] = Path(directory).glob("*.whl")
        return _check_installation([f"{wheel_path}[book]", *PINS], chapters, jobs)


def audit_git(chapters: list[ChapterFile], jobs: int) -> bool:
    """The manual's command, with the pip that this Python ships, which needs the `localhost`."""
    url = ROOT.as_uri().replace("file://", "git+file://localhost")
    with tempfile.TemporaryDirectory() as name:
        venv.create(name, with_pip=True)
        pip = [Path(name, "bin", "python"), "-m", "pip", "install", "--quiet", "--no-deps"]
        if not _run_command([*pip, f"minimaxlab[book] @ {url}"], ROOT):
            return False
    return _check_installation([f"minimaxlab[book] @ {url}", *PINS], chapters, jobs)


def audit_latest(chapters: list[ChapterFile], jobs: int) -> bool:
    return _check_installation([f"{ROOT}[book]", "--upgrade"], chapters, jobs)


def audit_conda(chapters: list[ChapterFile], jobs: int) -> bool:
    """Do as repo2docker does, which is to update a frozen base, and read the chapters there."""
    with tempfile.TemporaryDirectory() as name:
        tool, image, clone = (Path(name, part) for part in ("repo2docker", "image", "clone"))
        python = image / "bin" / "python"
        install_command = [*UV, "pip", "install", "--python", sys.executable, "--target", tool]
        update_command = ["micromamba", "env", "update", "--yes", "--prefix", image]
        validation_command = [sys.executable, "-m", "repo2docker", "--no-build", clone]
        # repo2docker refuses a symbolic link that leaves the repository, as those in .venv do.
        shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".*", "_build"))
        return (
            _run_command([*install_command, "jupyter-repo2docker"], ROOT)
            and _run_command(validation_command, ROOT, quiet=True, PYTHONPATH=str(tool))
            and _create_binder_base(tool, image)
            and _run_command([*update_command, "--file", "environment.yml"], ROOT, quiet=True)
            and _run_command([python, "-m", "pip", "check"], ROOT)
            and _run_command([python, "-c", NO_TEST_TOOLS], ROOT)
            and _run_command(["bash", "postBuild"], ROOT, PATH=f"{python.parent}:/usr/bin:/bin")
            and binder.check_sessions(python, chapters)
        )


def _create_binder_base(tool: Path, image: Path) -> bool:
    version = re.findall(r"python=([\d.]+)", (ROOT / "environment.yml").read_text("utf-8"))[0]
    system = "linux-aarch64" if ARM else "linux-64"
    lock = tool / "repo2docker/buildpacks/conda" / f"environment.py-{version}-{system}.lock"
    create_command = ["micromamba", "create", "--yes", "--prefix", image]
    if not _run_command([*create_command, "--file", lock], ROOT, quiet=True):
        print("The channel lacks a frozen build, so the server gets its nearest versions.")
        shutil.rmtree(image, ignore_errors=True)
        frozen_versions = dict(re.findall(r"/([^/]+)-([^-/]+)-[^-/]+#", lock.read_text("utf-8")))
        server = [f"{package}<={frozen_versions[package]}" for package in SERVER]
        if not _run_command(
            [*create_command, "--channel", "conda-forge", "pip", *server], ROOT, quiet=True
        ):
            return False
    (image / "conda-meta" / "history").write_text("")  # repo2docker does, lest it act as pins
    return True


def _check_installation(
    requirement: Sequence[object], chapters: list[ChapterFile], jobs: int
) -> bool:
    """Install outside the checkout; then build the whole book, or run just the chapters given."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        command = directory / ".venv" / "bin" / "minimaxlab"
        commands = [[command, "run", chapter.name] for chapter in chapters]
        if chapters == contents.list_chapters():
            commands = [[command, "build", "--jobs", jobs]]
        steps = [
            [*UV, "venv", "--python", sys.executable],
            [*UV, "pip", "install", "--compile-bytecode", "--python", ".venv", *requirement],
            *commands,
        ]
        return all(_run_command(step, directory) for step in steps)


def _build_nbval_arguments(chapters: list[ChapterFile], jobs: int) -> list[object]:
    options = ["-q", "--nbval", "--nbval-current-env", "-n", jobs, "--dist", "loadscope"]
    return ["-m", "pytest", *options, *(chapter.page for chapter in chapters)]


def _run_command(
    command: Sequence[object], directory: Path, quiet: bool = False, **variables: str
) -> bool:
    arguments = [str(word) for word in command]
    print("$", shlex.join(arguments), flush=True)
    result = subprocess.run(
        arguments, cwd=directory, env=os.environ | variables, capture_output=quiet, errors="replace"
    )
    if quiet and result.returncode:
        print(result.stdout, result.stderr)
    return not result.returncode
