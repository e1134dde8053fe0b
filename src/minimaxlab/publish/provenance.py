"""Which commit is being built, and where readers can find it."""

import json
import os
import platform
import re
import shutil
import subprocess
from importlib import metadata

from minimaxlab.publish.configuration import get_current_book
from minimaxlab.publish.errors import UsageError

# The hosts that both Binder and the theme can link to. Only the host and the path are kept, so
# credentials in a remote never reach a page.
PUBLIC_REMOTE = re.compile(
    r"(?:(?:https?|ssh|git)://)?(?:[^/]*@)?(github\.com|gitlab\.com)[:/]"
    r"((?:\w[\w.-]*/)+[\w.-]+?)(?:\.git)?/?",
    re.ASCII,
)
REPORTED_PACKAGES = ("minimaxlab", "numpy", "scipy", "scikit-learn", "python-flint", "jupyter-book")


def get_commit() -> str | None:
    """The checkout's commit, or the one that pip installed from."""
    if get_current_book().is_checkout:
        return _run_git("rev-parse", "--verify", "HEAD")
    return _read_installation_source()[1]


def get_installation_url() -> str | None:
    """`URL@COMMIT`, if pip installed minimaxlab from a public repository."""
    remote, commit = _read_installation_source()
    return f"{url}@{commit}" if commit and (url := normalize_public_url(remote)) else None


def format_colophon() -> str:
    """A sentence that says what a build was made from."""
    commit = get_commit()
    source = f"commit `{commit[:12]}`" if commit else "a copy that records no commit"
    if commit and _run_git("status", "--porcelain"):
        source += ", with uncommitted changes"
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in REPORTED_PACKAGES)
    return f"Built from {source}, with Python {platform.python_version()}, {versions}."


def resolve_repository_url(repo_url: str | None) -> str | None:
    """`repo_url`, else the repository that GitHub Actions is building, else a public remote."""
    if repo_url is not None:
        if url := normalize_public_url(repo_url):
            return url
        raise UsageError(
            "--repo-url must be like https://github.com/OWNER/NAME, or on gitlab.com;"
            f" got {repo_url.rpartition('@')[2]!r}"  # without any credentials
        )
    actions_url = f"{os.getenv('GITHUB_SERVER_URL')}/{os.getenv('GITHUB_REPOSITORY')}"
    return normalize_public_url(actions_url) or normalize_public_url(
        _run_git("remote", "get-url", "origin") or ""
    )


def normalize_public_url(remote: str) -> str | None:
    match = PUBLIC_REMOTE.fullmatch(remote)
    if not match or (match[1] == "github.com" and match[2].count("/") > 1):
        return None  # only GitLab has subgroups
    return f"https://{match[1]}/{match[2]}"


def _read_installation_source() -> tuple[str, str | None]:
    origin = json.loads(metadata.distribution("minimaxlab").read_text("direct_url.json") or "{}")
    return origin.get("url", ""), origin.get("vcs_info", {}).get("commit_id")


def _run_git(*arguments: str) -> str | None:
    root = get_current_book().root
    if not (root / ".git").exists() or not shutil.which("git"):
        return None
    result = subprocess.run(["git", *arguments], cwd=root, capture_output=True)
    return result.stdout.decode(errors="replace").strip() if result.returncode == 0 else None
