"""Markdown as it is written in the repository, made ready for the book. Code is left alone."""

import re
from pathlib import Path
from typing import Any

import jinja2

from minimaxlab.evidence.display.markdown import escape_characters
from minimaxlab.publish.errors import RenderingError
from minimaxlab.publish.pages import references

# Code comes first in a pattern, so that a page can show any markup. A directive is not code.
FENCE = r"^[ \t]*(?P<fence>`{3,})%s[^`\n]*\n(?P<body>(?s:.*?))^[ \t]*(?P=fence)[ \t]*$"
INLINE_CODE = r"(?<!`)(?P<ticks>`{1,2})[^`]+(?P=ticks)(?!`)"
CODE = FENCE % r"(?!\{(?!code))" + f"|{INLINE_CODE}"
MARKUP = re.compile(
    FENCE % r"(?P<directive>\{(?!code))?"
    + f"|{INLINE_CODE}"
    + r"|\{cite(?::(?P<style>\w+))?\}`(?P<keys>[^`]+)`"
    r"|\{\{\s*(?P<expression>(?P<name>\w+).*?)\s*\}\}"
    r"""|(?P<into_book>(?:\]\(|src=["']|\{(?:image|figure)\} )(?:\.\./)+)book/"""
    r"|(?P<out_of_book>\]\((?:\.\./)+)(?=notebooks/)",
    re.MULTILINE,
)
# In "a<b and p>q", Markdown sees a tag. One that starts mid-line and is never closed is text.
UNCLOSED_TAG = (
    r"(?<=[^\n])<(?!(?:img|br|hr|input|source|wbr)\b)"
    r"(?=(?P<tag>[A-Za-z][\w-]*)(?:\s[^<>=]*)?>)(?!.*</(?P=tag)>)"
)


class KeyOnlyEnvironment(jinja2.Environment):
    """Looks a name up as a key only, so that a claim may be called `values` or `items`."""

    def getattr(self, obj: object, attribute: str) -> object:
        if isinstance(obj, dict):
            return obj[attribute] if attribute in obj else self.undefined(name=attribute)
        return super().getattr(obj, attribute)


ENVIRONMENT = KeyOnlyEnvironment(undefined=jinja2.StrictUndefined)


def render_markdown(text: str, page: str, values: dict[str, Any], book: Path) -> str:
    """`text` with values filled in, `{cite}` roles as links, and the repository's links rerooted."""
    errors = []

    def replace_markup(match: re.Match[str]) -> str:
        if match["directive"]:
            return match[0].replace(match["body"], MARKUP.sub(replace_markup, match["body"]))
        if match["into_book"]:
            return match["into_book"]
        if match["out_of_book"]:
            return "](/"
        if match["keys"]:
            try:
                return references.format_citation(
                    book, match["keys"], textual=match["style"] == "t"
                )
            except KeyError as key:
                errors.append(f"{page} cites {key}, which is not in {references.DATABASE}")
        if match["name"] in values:
            try:
                return ENVIRONMENT.from_string(match[0]).render(values)
            except jinja2.TemplateError:
                errors.append(f"{page} quotes {match['expression']}, which no chapter records")
        return match[0]

    text = MARKUP.sub(replace_markup, escape_characters(text, UNCLOSED_TAG))
    if errors:
        raise RenderingError("\n".join(errors))
    return text
