"""Set up .venv from the pins, then build the book, run the tests, or call `minimaxlab`.

python3 run.py book         run every chapter and render _build/html/index.html
python3 run.py test         lint, types, unit tests, strict nbval, the built book in a browser
python3 run.py audit NAME   check the book on other seeds, planted mistakes and more (--help)
python3 run.py benchmarks   time the estimators, the chapters and the build
python3 run.py ...          anything else goes to the minimaxlab command
"""

import hashlib
import os
import platform
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(BIN / "python")
PINS = ROOT / "requirements.txt"
PYTHONS = [(3, 14), (3, 15)]  # those for which every pin has a wheel

NBVAL = ["--nbval", "--nbval-current-env", "--dist", "loadscope"]
CHECKS = [
    ["ruff", "check", "."],
    ["ruff", "format", "--check", "."],
    ["mypy"],
    ["lint-imports", "--no-logo"],
    ["minimaxlab", "build"],
    ["pytest", "-q", "-n", "auto", *NBVAL, "tests", "notebooks"],
]


def set_up() -> None:
    """Install the pinned packages and this project, unless nothing has changed since last time."""
    recipe = PINS.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)
    digest = hashlib.sha256(recipe).hexdigest()
    stamp = VENV / "installed"
    if stamp.exists() and stamp.read_text() == digest:
        return
    print("Setting up .venv", file=sys.stderr)
    venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    subprocess.run([PYTHON, "-m", "pip", "install", "-q", "-c", PINS, "uv"], check=True)
    install = ["pip", "install", "-q", "--system-certs", "--no-python-downloads", "-p", PYTHON]
    install += ["--compile-bytecode"]  # or, where Python may not cache it, each kernel recompiles
    subprocess.run([PYTHON, "-m", "uv", *install, "-r", PINS, "-e", ROOT], check=True)
    stamp.write_text(digest)


def test() -> int:
    # Test workers already fill the cores, so BLAS threads would only fight them.
    environment = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", **os.environ}
    environment["PATH"] = f"{BIN}{os.pathsep}{environment['PATH']}"
    for program, *arguments in CHECKS:
        print("$", program, *arguments, flush=True)
        status = subprocess.call([BIN / program, *arguments], cwd=ROOT, env=environment)
        if status:
            return status
    return 0


def main(arguments: list[str]) -> int:  # quoted, so that an old Python reaches the message
    if sys.version_info[:2] not in PYTHONS:
        oldest, *_, newest = (f"{major}.{minor}" for major, minor in PYTHONS)
        sys.exit(
            f"The book's pinned packages are made for Python {oldest} to {newest}, and this is"
            f" {platform.python_version()}. Try `python{newest} run.py`, or environment.yml."
        )
    if not arguments:
        print(__doc__)
        return 0
    try:
        set_up()
    except subprocess.CalledProcessError:
        sys.exit("Set-up failed; the installer's message above says why")
    if arguments == ["test"]:
        return test()
    if arguments[0] == "book":
        arguments = ["build", "--out", str(ROOT / "_build"), *arguments[1:]]
    command = [str(BIN / "minimaxlab"), *arguments]
    if arguments[0] in ("audit", "benchmarks"):
        os.chdir(ROOT)
        command = [PYTHON, "-m", *arguments]
    if os.name == "posix":
        os.execv(command[0], command)  # so that signals reach the command itself
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
