"""Checks of a text column that the user did not declare categorical."""

import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Sequence

MAX_NUMERIC_LEVELS = 12  # so few, such as month numbers, lose little as categories
# A number in any locale's notation, with an optional bound, currency sign and unit.
NUMBER_PATTERN = re.compile(
    r"[\s<>≤≥(+\-−$€£¥]*[.,]?\d[\d.,'’\s]*+(?:[eE][-+]?\d+)?\)?(?P<unit>\D{0,8})"
)
CODE_PATTERN = re.compile(r"0\d+")  # a leading zero, as in the zip code 02134


def check_not_numeric_text(levels: Sequence[Hashable], label: str, advice_for_labels: str) -> None:
    """Reject a text column if its distinct values, `levels`, are many and mostly numbers."""
    texts = [str(level).strip() for level in levels]
    matches = [NUMBER_PATTERN.fullmatch(text) for text in texts]
    unit_counts = Counter(match["unit"].strip() for match in matches if match)
    number_count = max(unit_counts.values(), default=0)
    if number_count <= max(MAX_NUMERIC_LEVELS, len(texts) / 2):
        return
    if any(CODE_PATTERN.fullmatch(text) for text in texts):
        return
    example_level = next(match.string for match in matches if match)
    non_numbers = [text for text, match in zip(texts, matches, strict=True) if not match]
    non_numeric_suffix = f", beside {non_numbers[0]!r}" if non_numbers else ""
    raise ValueError(
        f"{label} has {number_count:,} distinct numbers stored as text, such as"
        f" {example_level!r}{non_numeric_suffix}. If they are quantities, convert it to numbers;"
        " pandas.read_csv has decimal=, thousands= and na_values=. If they are labels,"
        f" {advice_for_labels}"
    )


def check_distinct_spellings(
    levels: Sequence[Hashable], label: str, advice_for_labels: str
) -> None:
    """Reject two `levels` that differ only in case, surrounding spaces or Unicode form."""
    level_by_key: dict[str, Hashable] = {}
    for level in levels:
        key = unicodedata.normalize("NFKC", str(level)).strip().casefold()
        if level_by_key.setdefault(key, level) != level:
            raise ValueError(
                f"{label} has both {level_by_key[key]!a} and {level!a}. If they are one category, spell"
                f" them alike, as with .str.strip().str.lower(). Otherwise {advice_for_labels}"
            )
