"""The ways in which a command can end."""

from enum import IntEnum


class Status(IntEnum):
    """The command's exit status."""

    AS_EXPECTED = 0
    UNEXPECTED = 1
    USAGE_ERROR = 2
    INCONCLUSIVE = 3


class UsageError(Exception):
    """The user asked for something that cannot be done. The message is one line."""


class RenderingError(Exception):
    """Jupyter Book reported a warning or an error."""
