"""What `new` writes: a small companion book that works as it stands."""

import base64
import hashlib
import io
import zipfile
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from minimaxlab.publish import provenance
from minimaxlab.publish.configuration import PACKAGE_DIRECTORY
from minimaxlab.publish.errors import UsageError
from minimaxlab.publish.manifest import check_writable

# Its files end in .in, and begin with dot- for a dot, so that no tool takes them for our own.
TEMPLATE = Path(__file__).with_name("template")


def write_book(directory: Path) -> None:
    """Write the whole template into `directory`, or nothing if any of its files is there already."""
    files = {
        path.relative_to(TEMPLATE)
        .with_suffix("")
        .as_posix()
        .replace("dot-", "."): path.read_bytes()
        for path in TEMPLATE.rglob("*.in")
    }
    if url := provenance.get_installation_url():
        requirement = f"minimaxlab[book] @ git+{url}"
    else:  # it is on no package index, so the book carries a copy
        wheel = f"vendor/minimaxlab-{metadata.version('minimaxlab')}-py3-none-any.whl"
        files[wheel], requirement = _build_wheel(), f"./{wheel}[book]"
    files["requirements.txt"] = files["requirements.txt"].replace(
        b"@MINIMAXLAB@", requirement.encode()
    )
    files["constraints.txt"] = _format_constraints().encode()
    notebook_names = [
        str(Path(name).with_suffix(".ipynb")) for name in files if name.startswith("notebooks/")
    ]
    for path in (directory / name for name in sorted([*files, *notebook_names])):
        if path.exists() or path.is_symlink():
            raise UsageError(f"the output path {path} exists, and `new` overwrites nothing")
    check_writable(directory, files)
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)


def _format_constraints() -> str:
    """Pin the installed libraries, since other versions may print other digits."""
    pending_requirements = [Requirement(text) for text in ("minimaxlab[book]", "nbval", "pytest")]
    versions, visited_extras = dict[str, str](), set[tuple[str, str]]()
    while pending_requirements:
        requirement = pending_requirements.pop()
        name = canonicalize_name(requirement.name)
        for distribution in metadata.distributions(name=name):
            versions.setdefault(name, Version(distribution.version).public)
            for extra in {"", *requirement.extras} - {e for n, e in visited_extras if n == name}:
                visited_extras.add((name, extra))
                children = map(Requirement, distribution.requires or [])
                pending_requirements += [
                    c for c in children if not c.marker or c.marker.evaluate({"extra": extra})
                ]
    del versions["minimaxlab"]
    return "".join(f"{name}=={version}\n" for name, version in sorted(versions.items()))


def _build_wheel() -> bytes:
    """The installed package, less its own book, packed again."""
    own_distribution = metadata.distribution("minimaxlab")
    metadata_directory = f"minimaxlab-{own_distribution.version}.dist-info"
    files = {
        path.relative_to(PACKAGE_DIRECTORY.parent).as_posix(): path.read_bytes()
        for path in sorted(PACKAGE_DIRECTORY.rglob("*"))
        if path.is_file()
        and path.suffix != ".pyc"
        and not path.is_relative_to(PACKAGE_DIRECTORY / "content")
    }
    for name in ("METADATA", "WHEEL", "entry_points.txt"):
        files[f"{metadata_directory}/{name}"] = (own_distribution.read_text(name) or "").encode()
    record = [
        f"{name},sha256={_compute_record_hash(data)},{len(data)}\n" for name, data in files.items()
    ]
    files[f"{metadata_directory}/RECORD"] = "".join(
        [*record, f"{metadata_directory}/RECORD,,\n"]
    ).encode()
    wheel_buffer = io.BytesIO()
    with zipfile.ZipFile(wheel_buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return wheel_buffer.getvalue()


def _compute_record_hash(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
