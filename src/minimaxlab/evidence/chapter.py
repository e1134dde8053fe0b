"""The object through which a notebook checks its parameters, simulates and records its claims."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from types import EllipsisType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from minimaxlab.evidence.advice import suggest_remedy
from minimaxlab.evidence.claims import Claim, Expected, Measurement, Origin, Requirement
from minimaxlab.evidence.display import outputs
from minimaxlab.evidence.errors import BadParameter, OutOfOrder, UnexpectedVerdict
from minimaxlab.evidence.estimates import Estimate
from minimaxlab.evidence.execution_order import RUN_ALL, ExecutionPass, start_pass
from minimaxlab.evidence.formatting import format_witness
from minimaxlab.evidence.parameters import EFFORT, SEED, Range
from minimaxlab.evidence.replications import (
    Draw,
    create_stream,
    draw_sequentially,
    format_seed_key,
    replicate,
)

# A chapter that simulates need not declare these; if it sets them, they get these ranges.
DEFAULT_RANGES = {"seed": SEED, "effort": EFFORT}


class Chapter:
    """One notebook's parameters, random streams, claims and measurements.

    Parameters
    ----------
    namespace : dict
        The notebook's ``globals()``. Each parameter in it is checked against its range and
        rebound to its proper type, so that ``2``, ``2.0`` and ``"2e0"`` mean the same.
    source : str
        The result under test, such as ``"Lemma 6"``.
    origin : {"source", "ours"}
        Whose the claims are, unless one says otherwise.
    **ranges
        The range of each parameter. Without `seed` and `effort`, they are 0 and 1.

    Examples
    --------
    >>> from minimaxlab import evidence as ev
    >>> chapter = ev.Chapter({"power": 2}, source="Lemma 9", power=ev.real(1, 5))
    >>> def draws(rng, size, power):
    ...     return {"value": rng.random(size) ** power}
    >>> average = ev.mean(chapter.replicate(draws, 100_000, 2)["value"])
    >>> chapter.claim("third", "The mean is 1/3", average, ev.equals(1 / 3, tolerance=0.01))
    >>> chapter.claims["third"].verdict
    'holds'
    """

    def __init__(
        self, namespace: dict[str, Any], *, source: str, origin: Origin = "source", **ranges: Range
    ) -> None:
        self.source, self.origin = source, origin
        self._namespace = namespace
        self._ranges = ranges | {
            name: default
            for name, default in DEFAULT_RANGES.items()
            if name in namespace and name not in ranges
        }
        self._rows: list[Claim | Measurement] = []
        self.parameters: dict[str, Any] = {}
        self._execution = ExecutionPass(self._detect_changed_parameters, tuple(self._ranges))
        in_ipython = start_pass(namespace, self._execution)
        try:
            self.parameters = {
                name: allowed_range.read_value(name, namespace)
                for name, allowed_range in self._ranges.items()
            }
        except BadParameter:
            if "__session__" in namespace:
                outputs.scroll_to_cell()
            raise
        namespace.update(self.parameters)
        if in_ipython and self._ranges:
            outputs.show_parameters(self.parameters, self._ranges)
        for category in (DeprecationWarning, FutureWarning):
            warnings.filterwarnings("error", category=category, module="minimaxlab|__main__")

    @property
    def claims(self) -> dict[str, Claim]:
        """The claims and controls so far, by id."""
        return {row.id: row for row in self._rows if isinstance(row, Claim)}

    @property
    def measurements(self) -> dict[str, Measurement]:
        """The measurements so far, by id."""
        return {row.id: row for row in self._rows if isinstance(row, Measurement)}

    def rng(self, *key: object) -> np.random.Generator:
        """The stream that `key` names, for something drawn once, such as a search's starts."""
        return create_stream(self.parameters.get("seed", 0), key)

    def replicate(
        self,
        draw: Draw,
        replications: int,
        *arguments: object,
        key: Sequence[object] | None = None,
        shared: str | None = None,
        batch: int = 1000,
    ) -> NDArray[Any]:
        """Run ``draw(rng, size, *arguments)`` for `replications` × effort replications.

        `draw` returns an array whose first axis counts replications, or a dict of such arrays,
        which become the fields of a structured array.

        Every call has random streams of its own, named by the seed, the function and the
        arguments, or by `key` in place of the arguments. Calls with the same `shared` name and
        arguments get the same draws.
        """
        effort = self.parameters.get("effort", 1)
        name = _get_experiment_name(draw) if shared is None else shared
        label = tuple(map(format_seed_key, [name, *(arguments if key is None else key)]))
        return replicate(
            draw,
            max(2, round(replications * effort)),
            arguments,
            seed=self.parameters.get("seed", 0),
            key=self._reserve_stream(label) if shared is None else (*label, "shared"),
            batch=batch,
            show_progress=effort > 1,
        )

    def repeat(
        self,
        once: Draw,
        replications: int,
        *arguments: object,
        key: Sequence[object] | None = None,
        shared: str | None = None,
    ) -> NDArray[Any]:
        """As `replicate`, for ``once(rng, *arguments)`` that makes a single replication."""
        draw = partial(draw_sequentially, once)
        return self.replicate(draw, replications, *arguments, key=key, shared=shared, batch=25)

    def claim(
        self,
        id: str,
        statement: str,
        observed: Estimate,
        requirement: Requirement,
        *,
        origin: Origin | None = None,
        source: str | None = None,
        expected: Expected = "holds",
        tightness: float | EllipsisType | None = ...,
    ) -> None:
        """Record a statement of the source's or of ours. A wrong one is ``expected="refuted"``.

        The tightness of a one-sided bound is derived. Pass None where the claim is no bound.
        """
        attribution = source or self.source, origin or self.origin
        self._add_row(
            Claim(id, statement, *attribution, "claim", expected, observed, requirement, tightness)
        )

    def control(
        self, id: str, statement: str, observed: Estimate, requirement: Requirement
    ) -> None:
        """Record a false variant, which the same check must refute."""
        attribution: tuple[str, Origin] = self.source, "ours"
        self._add_row(
            Claim(id, statement, *attribution, "control", "refuted", observed, requirement, None)
        )

    def measure(
        self, id: str, statement: str, observed: Estimate, *, source: str | None = None
    ) -> None:
        """Record a value that the text quotes, with its interval. It gets no verdict."""
        self._add_row(Measurement(id, statement, source or self.source, observed))

    def verdicts(self) -> None:
        """Show the verdict table, then fail if any verdict is not the expected one."""
        execution, claims = self._execution, list(self.claims.values())
        execution.check_valid()
        if not claims:
            raise OutOfOrder(
                f"chapter.verdicts() requires at least 1 claim; got 0 since the setup cell. {RUN_ALL}"
            )
        row_ids = dict.fromkeys(row.id for row in self._rows)
        outputs.show_verdicts(
            [claim.record(self.parameters) for claim in claims],
            [measurement.record(self.parameters) for measurement in self.measurements.values()],
            self.parameters,
            [id for id in execution.earlier_row_ids if id not in row_ids],
        )
        execution.has_table = True
        execution.earlier_row_ids |= row_ids
        if unexpected_claims := [claim for claim in claims if claim.verdict != claim.expected]:
            raise UnexpectedVerdict(self._describe_unexpected(unexpected_claims))

    def _describe_unexpected(self, claims: list[Claim]) -> str:
        """Each verdict, grouped by the remedy for those that are inconclusive."""
        groups: dict[str, list[str]] = {}
        for claim in claims:
            is_inconclusive = claim.verdict == "inconclusive"
            remedy = suggest_remedy(claim, self.parameters.get("effort")) if is_inconclusive else ""
            witness = format_witness(claim.record(self.parameters))
            location = witness and f" at {witness}"
            groups.setdefault(remedy, []).append(f"{claim.id}: {claim.verdict}{location}")
        return ". ".join(
            "; ".join(verdicts) + (remedy and f". {remedy}") for remedy, verdicts in groups.items()
        )

    def _add_row(self, row: Claim | Measurement) -> None:
        execution = self._execution
        execution.check_valid()
        if any(row.id == other.id for other in self._rows):
            raise ValueError(f"id must be unique within a chapter; got duplicate id {row.id!r}")
        if execution.has_table:
            if not execution.is_interactive:
                raise OutOfOrder(
                    f"id={row.id!r} is added after chapter.verdicts(), and would be lost. Move it"
                    " before that call, and run all the cells"
                )
            outputs.show_text(f"Run chapter.verdicts() again to see {row.id!r} in the table.")
        execution.cells_with_effects.add(execution.current_cell)
        self._rows.append(row)

    def _reserve_stream(self, label: tuple[str, ...]) -> tuple[str, ...]:
        """The label itself, or its first variant that no other experiment has drawn from."""
        variants = ((*label, f"again {number}") if number else label for number in count())
        labels = self._execution.stream_labels
        unused_label = next(
            v for v in variants if not any(v in used_labels for used_labels in labels.values())
        )
        labels.setdefault(self._execution.current_cell, set()).add(unused_label)
        return unused_label

    def _detect_changed_parameters(self) -> None:
        # The pass stays void if the value is put back, since a cell may have used the other one.
        for name, value in self.parameters.items():
            if not self._ranges[name].is_equal(self._namespace.get(name), value):
                self._execution.invalidate(f"{name} changed")


def _get_experiment_name(experiment: Callable[..., object]) -> str:
    if isinstance(experiment, partial):
        inner_function = (
            experiment.args[0] if experiment.func is draw_sequentially else experiment.func
        )
        return _get_experiment_name(inner_function)
    return getattr(experiment, "__name__", type(experiment).__name__)
