"""The rule that keeps a live notebook's verdicts current.

A verdict table comes from one pass. A pass starts at the set-up cell, which deletes the variables
that the previous pass computed. It is void once a cell fails, or once a cell that assigns a
variable or records a row runs a second time. Run All therefore always starts a valid pass.
"""

import re
import symtable
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from minimaxlab.evidence.errors import OutOfOrder, UnexpectedVerdict
from minimaxlab.evidence.queued_cells import QueuedCellFilter

RUN_ALL = "Choose Run ▸ Run All Cells"
SAVED_ROW_ID = re.compile(r'<tr id=\\"claim-([\w.-]+)\\">')


@dataclass
class ExecutionPass:
    """The cells that have run since a chapter was set up. A script is a single cell."""

    check_parameters: Callable[[], object]
    parameter_names: tuple[str, ...]
    setup_cell: str = ""
    current_cell: str = ""
    is_interactive: bool = False  # whether a front end identifies the cells, so a reader runs them
    has_table: bool = False
    void_reason: str = ""
    cells_with_effects: set[str] = field(default_factory=set)
    cells_before_table: set[str] = field(default_factory=set)
    stream_labels: dict[str, set[tuple[str, ...]]] = field(default_factory=dict)  # by cell
    earlier_row_ids: dict[str, None] = field(default_factory=dict)

    def find_parameters(self, source: str) -> list[str]:
        """The parameters that `source` assigns, even if it has a syntax error."""
        return [name for name in self.parameter_names if re.search(rf"(?m)^{name}\s*[:=]", source)]

    def invalidate(self, reason: str) -> None:
        self.void_reason = self.void_reason or reason

    def check_valid(self) -> None:
        self.check_parameters()
        if self.void_reason:
            raise OutOfOrder(f"{self.void_reason} after the chapter was set up. {RUN_ALL}")


def start_pass(namespace: dict[str, Any], execution: ExecutionPass) -> bool:
    """Track `execution` if `namespace` is that of an IPython shell, and say whether it is."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is None or shell.user_ns is not namespace:
        return False
    if shell not in _TRACKERS:
        _TRACKERS[shell] = _CellTracker(shell, execution)
    _TRACKERS[shell].start_pass(execution)
    return True


class _CellTracker:
    """Applies the rule to each cell that an IPython shell runs."""

    def __init__(self, shell: Any, execution: ExecutionPass) -> None:  # noqa: ANN401
        self.shell, self.execution = shell, execution
        self.assigning_cells: dict[str, str] = {}  # the cell that last assigned each variable
        self.failed_cell = ""
        self.cell_filter = QueuedCellFilter(shell)
        shell.events.register("pre_run_cell", self.handle_cell_start)
        shell.events.register("post_run_cell", self.handle_cell_end)

    def start_pass(self, execution: ExecutionPass) -> None:
        previous_pass, self.execution = self.execution, execution
        execution.current_cell = previous_pass.current_cell
        # A second chapter in the same notebook has another set-up cell, and keeps the variables.
        if previous_pass.setup_cell and previous_pass.setup_cell == previous_pass.current_cell:
            previous_pass.invalidate("The set-up cell ran again")
            execution.earlier_row_ids = previous_pass.earlier_row_ids
            for name, cell in self.assigning_cells.items():
                if cell in previous_pass.cells_before_table:
                    self.shell.user_ns.pop(name, None)
        session = self.shell.user_ns.get("__session__")
        if session and (saved_path := Path(session).with_suffix(".ipynb")).is_file():
            row_ids = SAVED_ROW_ID.findall(saved_path.read_text(encoding="utf-8"))
            execution.earlier_row_ids |= dict.fromkeys(row_ids)

    def handle_cell_start(self, cell: Any) -> None:  # noqa: ANN401 (IPython's event)
        execution, key = self.execution, cell.cell_id or cell.raw_cell
        execution.current_cell, execution.is_interactive = key, bool(cell.cell_id)
        is_top = (
            execution.find_parameters(cell.raw_cell)
            if execution.parameter_names
            else key == execution.setup_cell
        )
        if is_top or key == self.failed_cell:  # a new Run All, or a retry
            self.cell_filter.stop_skipping()
        execution.check_parameters()
        # papermill gives no ids, and two of its cells may have the same source.
        if key in execution.cells_with_effects and (cell.cell_id or execution.has_table):
            execution.invalidate(f"{_describe_cell(cell)} ran a second time")
            execution.stream_labels.pop(key, None)  # so that it repeats its draws
        if names := _find_assigned_names(self.shell.transform_cell(cell.raw_cell)):
            self.assigning_cells |= dict.fromkeys(names, key)
            execution.cells_with_effects.add(key)
        if not (execution.has_table or execution.void_reason or key == execution.setup_cell):
            execution.cells_before_table.add(key)

    def handle_cell_end(self, result: Any) -> None:  # noqa: ANN401 (IPython's event)
        if result is None:
            return
        execution, cell = self.execution, result.info
        execution.setup_cell = execution.setup_cell or cell.cell_id or cell.raw_cell
        if result.success or isinstance(result.error_in_exec, UnexpectedVerdict):
            return
        execution.invalidate(f"{_describe_cell(cell)} failed")
        if cell.cell_id:
            self.failed_cell = cell.cell_id
            self.cell_filter.start_skipping()
        for name in execution.find_parameters(cell.raw_cell):
            self.shell.user_ns.pop(name, None)  # so that set-up cannot use the old value


_TRACKERS: dict[Any, _CellTracker] = {}


def _describe_cell(cell: Any) -> str:  # noqa: ANN401 (IPython's event)
    first_line = cell.raw_cell.strip().partition("\n")[0]
    return f"The cell that begins “{first_line[:40]}”"


def _find_assigned_names(source: str) -> list[str]:
    try:
        symbols = symtable.symtable(source, "<cell>", "exec").get_symbols()
    except SyntaxError, ValueError:
        return []
    return [s.get_name() for s in symbols if s.is_assigned() or s.is_imported()]
