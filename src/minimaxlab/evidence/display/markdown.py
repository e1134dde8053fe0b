"""Authors' text, escaped so that a Markdown renderer shows it as it was written."""

import html
import re

# Code, mathematics, an autolink or an escaped character, none of which may be altered.
VERBATIM = r"(?P<ticks>`+).+?(?P=ticks)|\$\$.+?\$\$|\$.+?(?<!\\)\$|<https?://[^\s<>]+>|\\."


def escape_characters(markdown: str, pattern: str) -> str:
    """Put a backslash before each match of `pattern`, except in code and mathematics."""
    return re.sub(
        f"{VERBATIM}|(?P<special>{pattern})",
        lambda match: f"\\{match[0]}" if match["special"] else match[0],
        markdown,
        flags=re.DOTALL,
    )


def escape_html(markdown: str) -> str:
    """The same Markdown, in which nothing is an HTML tag."""
    return escape_characters(markdown, "<(?=[A-Za-z/!?])")


def escape_markdown(text: str) -> str:
    """Plain text as one line of Markdown."""
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(text.split()))


def escape_html_text(text: str) -> str:
    """Plain text as HTML on one line, since a blank line would end a block of HTML in Markdown."""
    return html.escape(" ".join(text.split()))
