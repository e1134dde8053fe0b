"""Stop Run All at its first error.

The kernel aborts only the requests that have reached it, so after a quick failure the later cells
would still run. They are recognised here by the time at which the front end sent them.
"""

import ast
from datetime import datetime, timedelta
from typing import Any

BATCH_DURATION = timedelta(seconds=2)  # Run All sends all of its requests within this time


class QueuedCellFilter:
    """An IPython AST transformer that empties each cell that was queued behind a failed one."""

    def __init__(self, shell: Any) -> None:  # noqa: ANN401
        self.shell = shell
        self.failure_time: datetime | None = None
        shell.ast_transformers.append(self)

    def start_skipping(self) -> None:
        self.failure_time = self._get_send_time()

    def stop_skipping(self) -> None:
        self.failure_time = None

    def visit(self, module: ast.Module) -> ast.Module:
        """IPython calls this with each cell's syntax tree."""
        send_time = self._get_send_time()
        if send_time and self.failure_time and send_time - self.failure_time < BATCH_DURATION:
            return ast.Module([], [])
        return module

    def _get_send_time(self) -> datetime | None:
        header = getattr(self.shell, "parent_header", {}).get("header", {})
        send_time: datetime | None = header.get("date")
        return send_time
