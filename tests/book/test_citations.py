"""Citations in the chapters and the pages, against book/references.bib."""

import re

import pytest

from minimaxlab.publish import contents
from minimaxlab.publish.pages import references

BOOK = contents.ROOT / "book"
CHAPTERS = [chapter.path for chapter in contents.list_chapters()]
LINK = re.compile(r"\[([^\[\]]+)\]\(((?:[^()\s]|\([^()\s]*\))+)\)")
YEAR = re.compile(r"(?:\(|, )(\d{4}|n\.d\.)")


def test_the_bibliography_is_the_database_written_out():
    assert (BOOK / references.PAGE).read_text("utf-8") == references.format_bibliography(BOOK), (
        "run: python -m minimaxlab.publish.pages.references book"
    )


def test_citation_labels_are_unique():
    labels = [work.label for work in references.load_works(BOOK).values()]
    assert len(set(labels)) == len(labels)


def test_no_chapter_has_a_role_that_jupyterlab_cannot_show():
    assert [path.stem for path in CHAPTERS if "{cite" in path.read_text("utf-8")] == []


@pytest.mark.parametrize("path", [*CHAPTERS, *sorted(BOOK.rglob("*.md"))], ids=lambda p: p.stem)
def test_each_cited_work_has_an_entry_with_that_address(path):
    text = re.sub(r"\n(# )?\s*", " ", re.sub(r"`[^`\n]+`", "", path.read_text("utf-8")))
    for link_text, url in LINK.findall(text):
        if year := YEAR.search(link_text):
            matching_urls = [
                work.url
                for work in references.load_works(BOOK).values()
                if work.year == year[1] and work.surnames[0].casefold() in link_text.casefold()
            ]
            assert matching_urls, f"{link_text} has no entry"
            if not url.startswith("http"):
                assert (path.parent / url).resolve() == BOOK / references.PAGE, link_text
            else:
                assert url in matching_urls, link_text


def test_in_jupyterlab_a_work_with_no_address_leads_to_its_entry(lab):
    page = lab.open_notebook(contents.find_chapter("thin_strip").page).page
    page.get_by_role("link", name="Dorn (2026)").first.click()
    entry = page.locator(".jp-MarkdownViewer p", has_text="Dorn (2026).")
    assert "Minimax rates under global overlap bounds" in entry.inner_text()
    assert "<!--" not in page.locator(".jp-MarkdownViewer").inner_text()
