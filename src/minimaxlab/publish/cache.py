"""Results that are reused only while every input that they came from is the same."""

import hashlib
import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from minimaxlab.publish import dependencies
from minimaxlab.publish.directories import create_staging_directory

CACHE_DIRECTORY = ".minimaxlab-cache"


@dataclass(frozen=True)
class CacheEntry:
    """`content` took `seconds` to compute. It `is_current` if none of its inputs has changed."""

    content: bytes
    seconds: float
    is_current: bool


class Cache:
    """Each entry lists the states of its inputs, and carries a checksum of itself."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.start_time_ns = time.time_ns()
        self.context = dependencies.compute_context()
        self.compute_state = cache(dependencies.compute_state)

    def load(self, name: str) -> CacheEntry | None:
        """The entry, unless it is missing, corrupt or edited."""
        try:
            checksum, body = (self.directory / f"{name}.entry").read_bytes().split(b"\n", 1)
        except OSError, ValueError:
            return None
        if checksum != _compute_checksum(name, body):
            return None
        first_line, content = body.split(b"\n", 1)
        header = json.loads(first_line)
        is_current = header["context"] == self.context and all(
            (signature and signature == dependencies.get_signature(dependency))
            or state == self.compute_state(dependency)
            for dependency, (state, signature) in header["inputs"].items()
        )
        return CacheEntry(content, header["seconds"], is_current)

    def store(
        self, name: str, content: bytes, inputs: Mapping[str, bool], seconds: float = 0
    ) -> None:
        """Keep `content`, unless an input changed while it was being computed.

        `inputs` maps each dependency to whether it existed when it was read.
        """
        states = {
            dependency: (
                dependencies.compute_state(dependency),
                dependencies.get_signature(dependency),
            )
            for dependency in inputs
        }
        if any(
            dependencies.has_changed_since(*item, self.start_time_ns) for item in inputs.items()
        ):
            return
        header = {"context": self.context, "inputs": states, "seconds": seconds}
        body = json.dumps(header).encode() + b"\n" + content
        with create_staging_directory(self.directory) as staging:
            (staging / name).write_bytes(_compute_checksum(name, body) + b"\n" + body)
            (staging / name).replace(self.directory / f"{name}.entry")


def _compute_checksum(name: str, body: bytes) -> bytes:
    return hashlib.sha256(name.encode() + body).hexdigest().encode()
