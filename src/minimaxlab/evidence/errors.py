"""The ways in which a chapter stops. IPython shows each as one line, with no traceback."""


class _OneLineError(Exception):
    def _render_traceback_(self) -> list[str]:
        return [f"{type(self).__name__}: {self}"]


class BadParameter(_OneLineError, ValueError):
    """A parameter has the wrong type or lies outside the chapter's range."""


class UnexpectedVerdict(_OneLineError, AssertionError):
    """A claim or a control did not come out as the chapter expects."""


class OutOfOrder(_OneLineError, RuntimeError):
    """The cells did not run in one pass from top to bottom, so a verdict could be stale."""
