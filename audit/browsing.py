"""A browser and a JupyterLab server, neither of which calls any other host."""

import os
import shutil
import socket
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from playwright.sync_api import Browser

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
PANEL = "window.jupyterapp?.shell.currentWidget"  # the open notebook, in JavaScript
SERVER_OPTIONS = [
    "--ip=127.0.0.1",
    "--IdentityProvider.token=test",
    "--allow-root",
    "--no-browser",
    "--expose-app-in-browser",
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]


def find_chromium() -> str | None:
    return next(filter(None, map(shutil.which, BROWSERS)), None)


@contextmanager
def launch_browser() -> Iterator[Browser]:
    from playwright.sync_api import sync_playwright  # unit tests must run without it

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(), args=OFFLINE_FLAGS)


@contextmanager
def start_jupyterlab(python: object, root: Path, **variables: str) -> Iterator[tuple[int, int]]:
    """Serve `root` with the token "test" and nobody's settings. Yields the port and process id."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [str(python), "-m", "jupyterlab", f"--port={port}", *SERVER_OPTIONS]
    with tempfile.TemporaryDirectory() as home:
        settings = {f"JUPYTER_{kind}_DIR": f"{home}/{kind}" for kind in ("CONFIG", "DATA")}
        environment = os.environ | settings | variables
        with subprocess.Popen(
            command, cwd=root, env=environment, stderr=subprocess.PIPE, text=True
        ) as server:
            try:
                if not any("is running at" in line for line in server.stderr):
                    raise RuntimeError("JupyterLab did not start")
                threading.Thread(
                    target=server.stderr.read, daemon=True
                ).start()  # or the pipe fills
                yield port, server.pid
            finally:
                server.terminate()
                server.wait()
