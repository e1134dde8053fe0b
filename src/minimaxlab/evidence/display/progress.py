"""Progress of a long simulation, shown where its reader is looking and stored nowhere."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from tqdm import tqdm

# The command sets this in its kernels, whose standard error is the user's terminal.
TERMINAL_VARIABLE = "MINIMAXLAB_TERMINAL_PROGRESS"
DELAY_SECONDS = 2


class NotebookLine(io.StringIO):
    """A line of output that is rewritten in place, and emptied when tqdm blanks it."""

    handle: Any = None

    def write(self, text: str) -> int:
        from IPython.display import display

        bundle = {"text/plain": text.strip()} if text.strip() else {}
        if self.handle is not None:
            self.handle.update(bundle, raw=True)
        elif bundle:
            self.handle = display(bundle, raw=True, display_id=True)
        return len(text)


def track_progress[Item](items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
    in_notebook = "ipykernel" in sys.modules and TERMINAL_VARIABLE not in os.environ
    stream = NotebookLine() if in_notebook else sys.__stderr__
    yield from tqdm(
        items, label, total, leave=False, file=stream, delay=DELAY_SECONDS, mininterval=0.5
    )
