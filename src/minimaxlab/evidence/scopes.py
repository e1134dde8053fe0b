"""The scope of an estimate, and how domains, labels and open ends combine."""

import math
from collections.abc import Sequence
from typing import Literal

from minimaxlab.evidence.parameters import Domain, Point, one_of

Scope = Literal["instances", "searched", "certified"]
End = Literal["low", "high"]
SCOPE_ORDER: tuple[Scope, ...] = ("instances", "searched", "certified")  # weakest first
BOTH_ENDS: frozenset[End] = frozenset({"low", "high"})


def orient_ends(ends: frozenset[End], weight: float) -> frozenset[End]:
    """The open ends of an estimate after multiplication by `weight`."""
    return BOTH_ENDS - ends if weight < 0 and len(ends) == 1 else ends


def convert_to_label(key: object, names: str | Sequence[str]) -> Point:
    """A dict's key as a point: one value for one name, or a tuple with a value for each name."""
    if isinstance(names, str):
        return {names: key}
    if not isinstance(key, tuple) or len(key) != len(names):
        raise ValueError(
            f"each key of estimates must be a tuple with one value for each of names={names!r};"
            f" got {key!r}"
        )
    return dict(zip(names, key, strict=True))


def merge_domains(
    domains: Sequence[Domain | None], labels: Sequence[Point], extreme_index: int
) -> Domain:
    """The union of labelled domains if it is a product, and otherwise one of them.

    So the result never has a point that no part covers. A constant's domain is None.
    """
    choices = {name: dict.fromkeys(label[name] for label in labels) for name in labels[0]}
    index = max(range(len(domains)), key=lambda i: (domains[i] is not None, i == extreme_index))
    is_product = math.prod(map(len, choices.values())) == len(labels)
    if not is_product or any(domain != domains[index] for domain in domains):
        choices = {name: {value: None} for name, value in labels[index].items()}
    return {name: one_of(*values) for name, values in choices.items()} | {**(domains[index] or {})}
