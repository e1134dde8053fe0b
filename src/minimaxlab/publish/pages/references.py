"""Citations by author and year, as plain Markdown, which JupyterLab and GitHub can show too.

``python -m minimaxlab.publish.pages.references book`` rewrites book/bibliography.md from
book/references.bib.
"""

import sys
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

DATABASE, PAGE = "references.bib", "bibliography.md"
PAGE_HEADER = f"""# Bibliography

<!-- Made from {DATABASE} by: python -m minimaxlab.publish.pages.references book -->

By author and year, as they are cited. A note says when we know a work only at second hand.
"""
VENUES = ("journal", "booktitle", "series", "publisher", "institution", "howpublished")


@dataclass(frozen=True)
class Work:
    """An entry of the database, with its TeX turned into Unicode."""

    surnames: list[str]
    names: list[str]
    fields: dict[str, str]

    @property
    def authors(self) -> str:
        first, *others = self.surnames
        return f"{first} et al." if len(others) > 1 else " and ".join(self.surnames)

    @property
    def year(self) -> str:
        return self.fields.get("year", "n.d.")

    @property
    def label(self) -> str:
        return f"{self.authors} ({self.year})"

    @property
    def url(self) -> str | None:
        doi = self.fields.get("doi")
        return self.fields.get("url", doi and f"https://doi.org/{doi}")

    @property
    def entry(self) -> str:
        get = self.fields.get
        volume, number = get("volume"), get("number")
        issue = f"{volume}({number})" if volume and number else volume or number
        details = [*map(get, VENUES), issue, get("pages")]
        sentences = [
            ", ".join(self.names) if self.names != self.surnames else None,
            f"*{self.fields['title']}*",
            ", ".join(filter(None, details)),
            get("note"),
        ]
        text = " ".join(f"{sentence.rstrip('.')}." for sentence in sentences if sentence)
        return f"**{self.label}.** {text}" + (f" <{self.url}>" if self.url else "")


def load_works(book: Path) -> dict[str, Work]:
    path = book / DATABASE
    return _parse_database(path.read_text(encoding="utf-8")) if path.exists() else {}


def format_citation(book: Path, keys: str, *, textual: bool) -> str:
    """What a `{cite}` role stands for. A key with no entry is a KeyError."""
    links = []
    for key in keys.split(","):
        work = load_works(book)[key.strip()]
        text = work.label if textual else f"{work.authors}, {work.year}"
        url = work.url or ((book / PAGE).exists() and f"/{PAGE}")
        links.append(f"[{text}]({url})" if url else text)
    return ", ".join(links) if textual else f"({'; '.join(links)})"


def format_bibliography(book: Path) -> str:
    sorted_works = sorted(
        load_works(book).values(),
        key=lambda work: unicodedata.normalize("NFKD", work.label.casefold()),
    )
    return PAGE_HEADER + "".join(f"\n{work.entry}\n" for work in sorted_works)


@lru_cache(maxsize=1)
def _parse_database(database: str) -> dict[str, Work]:
    from pybtex.database import parse_string  # slow to import, and most builds cite by links

    entries = parse_string(database, "bibtex").entries
    return {key: _convert_entry(entry) for key, entry in entries.items()}


def _convert_entry(entry: Any) -> Work:  # noqa: ANN401 (pybtex has no types)
    from pybtex.richtext import Text

    def decode_latex(*parts: str) -> str:
        return str(Text.from_latex(" ".join(parts)))

    people = entry.persons.get("author") or entry.persons["editor"]
    surnames = [decode_latex(*person.prelast_names, *person.last_names) for person in people]
    given_names = [decode_latex(*person.first_names, *person.middle_names) for person in people]
    fields = {
        name.lower(): value if name.lower() in ("url", "doi") else decode_latex(value)
        for name, value in entry.fields.items()
    }
    names = [" ".join(parts).strip() for parts in zip(given_names, surnames, strict=True)]
    return Work(surnames, names, fields)


if __name__ == "__main__":
    directory = Path(sys.argv[1])
    (directory / PAGE).write_text(format_bibliography(directory), encoding="utf-8")
