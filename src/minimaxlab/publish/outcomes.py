"""The result of running a chapter."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from nbformat import NotebookNode

from minimaxlab.publish import notebooks
from minimaxlab.publish.contents import ChapterFile
from minimaxlab.publish.errors import Status


@dataclass(frozen=True)
class Outcome:
    """An executed notebook. `error` is the name and message of whatever stopped it.

    A traced run has its `inputs`, as the cache takes them, and its `untraced_readers`: the
    libraries or programs through which it may have read something else.
    """

    chapter: ChapterFile
    notebook: NotebookNode
    error: tuple[str, str] | None = None
    seconds: float = 0
    inputs: dict[str, bool] = field(default_factory=dict)
    untraced_readers: list[str] = field(default_factory=list)

    @cached_property
    def claims(self) -> list[dict[str, Any]]:
        return self._get_records("claims")

    @cached_property
    def measurements(self) -> list[dict[str, Any]]:
        return self._get_records("measurements")

    @property
    def unexpected(self) -> list[dict[str, Any]]:
        return [claim for claim in self.claims if claim["verdict"] != claim["expected"]]

    @property
    def status(self) -> Status:
        if self.error is None:
            return Status.AS_EXPECTED if self.claims and not self.unexpected else Status.UNEXPECTED
        if self.error[0] == "BadParameter":
            return Status.USAGE_ERROR
        verdicts = {claim["verdict"] for claim in self.unexpected}
        if self.error[0] == "UnexpectedVerdict" and verdicts == {"inconclusive"}:
            return Status.INCONCLUSIVE
        return Status.UNEXPECTED

    @property
    def summary(self) -> str:
        if self.error is None and self.unexpected:  # the chapter caught the error
            return "; ".join(f"{claim['id']}: {claim['verdict']}" for claim in self.unexpected)
        if self.error is None:
            return f"{len(self.claims)} verdicts as expected" if self.claims else "made no claim"
        name, message = self.error
        return message if name in ("BadParameter", "UnexpectedVerdict") else f"{name}: {message}"

    def _get_records(self, kind: str) -> list[dict[str, Any]]:
        return [
            {"chapter": self.chapter.name} | r for r in notebooks.get_records(self.notebook, kind)
        ]


def combine_statuses(outcomes: Iterable[Outcome]) -> Status:
    """The status of several chapters: anything wrong outranks anything inconclusive."""
    statuses = {outcome.status for outcome in outcomes} - {Status.AS_EXPECTED}
    return min(statuses, default=Status.AS_EXPECTED)
