"""The list of mutants that are recorded as equivalent to the original code."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from minimaxlab.publish.audits.mutant_index import MutantIndex
from minimaxlab.publish.audits.mutations import Mutant, MutantKey
from minimaxlab.publish.errors import UsageError

EQUIVALENTS_DIRECTORY = "audit/equivalent/"


@dataclass
class EquivalentMatches:
    """The reason recorded for each mutant, and a message for each entry that is not exact."""

    reasons: dict[Mutant, str] = field(default_factory=dict)
    inexact_messages: list[str] = field(default_factory=list)
    unused_messages: list[str] = field(default_factory=list)


def load_equivalents(book_root: Path) -> dict[MutantKey, str]:
    reasons: dict[MutantKey, str] = {}
    for file in sorted((book_root / EQUIVALENTS_DIRECTORY).glob("*.toml")):
        try:
            entries = tomllib.loads(file.read_text(encoding="utf-8")).get("equivalent", [])
            reasons |= {parse_mutant_key(entry): entry["reason"].strip() for entry in entries}
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise UsageError(
                f"{file} must hold [[equivalent]] tables with the strings file, right, wrong and"
                f" reason; got {type(error).__name__}: {error}"
            ) from None
    return reasons


def parse_mutant_key(entry: dict[str, str]) -> MutantKey:
    """The key in an [[equivalent]] table, or in a record of a --json report."""
    return entry["file"], entry["right"].strip(), entry["wrong"].strip()


def match_equivalents(reasons: dict[MutantKey, str], index: MutantIndex) -> EquivalentMatches:
    """An entry applies only if it matches exactly one mutant, which no other entry identifies."""
    matches = EquivalentMatches()
    for key, reason in reasons.items():
        mutants = [m for m in index.find_matches(key) if m.key == key or m.key not in reasons]
        if len(mutants) != 1:
            matches.unused_messages.append(
                f"UNUSED equivalent entry, which matches {len(mutants)} mutants: {format_key(key)}"
            )
            continue
        [mutant] = mutants
        matches.reasons[mutant] = reason
        if mutant.key != key:
            matches.inexact_messages.append(
                f"Equivalent entry matched after a rename or a move: {format_key(key)}\n"
                f"  now {mutant.file}:{mutant.line}\n    + {mutant.mutated.strip()}"
            )
    return matches


def format_key(key: MutantKey) -> str:
    file, original, mutated = key
    return f"{file}\n    - {original}\n    + {mutated}"
