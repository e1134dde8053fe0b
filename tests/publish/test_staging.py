"""The staged book, against a book small enough to count by hand."""

import json
import re

import pytest
import yaml
from nbformat import v4

from minimaxlab import evidence as ev
from minimaxlab.publish.contents import ChapterFile
from minimaxlab.publish.errors import RenderingError, UsageError
from minimaxlab.publish.outcomes import Outcome
from minimaxlab.publish.pages import references, staging

DATABASE = r"""
@book{three, author = {Gy{\"o}rfi, L. and Kohler, M. and Walk, H.}, title = {Book}, year = {2002}}
@misc{one, author = {{A Team}}, title = {Note}, year = {2026}, doi = {10.1/a_b}}
"""


@pytest.fixture
def stage_book(tmp_path, monkeypatch):
    """Stage a book of one chapter, with `text` as its front page."""
    outputs = []

    def record_output(data, raw, metadata):
        outputs.append(v4.new_output("display_data", data, metadata=metadata or {}))

    monkeypatch.setattr("IPython.display.display", record_output)
    chapter = ev.Chapter({}, source="Lemma 1")
    chapter.claim("sharp", "Sharp", ev.exact(1), ev.at_most(1))
    chapter.claim("loose", "Loose", ev.exact(1), ev.at_most(10**6))
    chapter.claim("wrong", "1 < ½", ev.exact(1), ev.at_most(0.5), expected="refuted")
    chapter.claim("values", "Ours", ev.exact(2), ev.equals(2), origin="ours")
    chapter.control("control", "False on purpose", ev.exact(1), ev.equals(2))
    chapter.measure("found", "Found", ev.exact(1) / 8)
    chapter.verdicts()
    prose = v4.new_markdown_cell("# Coins\n\n[Team (2026)](../../book/bibliography.md)")
    notebook = v4.new_notebook(cells=[prose, v4.new_code_cell(outputs=outputs)])
    source = tmp_path / "notebooks" / "part" / "coin.py"
    source.parent.mkdir(parents=True)
    source.write_text("# # Coins")

    def stage_files(text, **other_files):
        book = tmp_path / "book"
        book.mkdir(exist_ok=True)
        for name, content in {"index.md": text, **other_files}.items():
            (book / name).write_text(content, encoding="utf-8")
        files = staging.stage_files(book, [Outcome(ChapterFile(source), notebook)], colophon="")
        return {name: data.decode() for name, data in files.items()}

    return stage_files


def test_counts_keep_origins_apart_and_leave_out_measurements(stage_book):
    page = stage_book("{{ held.coin }}\n{{ totals }}\n{{ scoreboard }}")["index.md"]
    assert page.count("2 held (1\xa0loose), **1\xa0refuted**") == 3
    assert "| 1 held | 1 refuted |" in page
    assert "Our own: 1 held." in page


def test_the_refuted_list_has_the_wrong_statement_and_no_control(stage_book):
    page = stage_book("{{ refuted }}")["index.md"]
    assert re.findall(r'href="(.*?)">(.*?)<', page) == [
        ("notebooks/part/coin.html#claim-wrong", "1 &lt; ½")
    ]
    assert "From the source (Lemma 1)" in page


def test_the_chart_puts_a_millionfold_slack_at_two_thirds_of_nine_decades(stage_book):
    marks = re.findall(
        r'left:([\d.]+)%" href="[^"]*#claim-(\w+)', stage_book("{{ slack }}")["index.md"]
    )
    assert marks == [("0.0", "sharp"), ("66.7", "loose")]


def test_a_fraction_can_be_quoted_as_a_percentage(stage_book):
    assert stage_book("{{ percent.coin.values }}")["index.md"] == "200%"


def test_values_are_filled_in_but_code_and_other_braces_are_not(stage_book):
    untouched = "`{{ totals }}` $x^{{2}}$ {{ overrides }}\n\n```md\n{{ totals }}\n{cite}`x`\n```\n"
    text = "```{include} part.md\n```\n\n" + untouched
    part = "```{note}\n{{ observed.coin.found }}\n```\n{{observed.coin.values}} {{ target.coin.wrong }}"
    page = stage_book(text, **{"part.md": part})["index.md"]
    assert page == "```{note}\n0.125\n```\n2 0.5\n\n" + untouched


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{{ observed.coin.lost }}", "index.md quotes observed.coin.lost, which no chapter"),
        ("{{ target.coin.found }}", "index.md quotes target.coin.found"),
        ("{cite:t}`nobody`", "index.md cites 'nobody', which is not in references.bib"),
    ],
)
def test_an_unknown_substitution_or_citation_is_named(stage_book, text, message):
    with pytest.raises(RenderingError, match=message):
        stage_book(text)


def test_released_cite_roles_become_links_by_author_and_year(stage_book, tmp_path):
    other_files = {"references.bib": DATABASE, "bibliography.md": ""}
    page = stage_book("{cite:t}`three` {cite:p}`one`", **other_files)["index.md"]
    assert page == (
        "[Györfi et al. (2002)](/bibliography.md) ([A Team, 2026](https://doi.org/10.1/a_b))"
    )
    listed = re.findall(r"\*\*(.*?)\.\*\*", references.format_bibliography(tmp_path / "book"))
    assert listed == ["A Team (2026)", "Györfi et al. (2002)"]


def test_a_chapters_links_into_the_book_follow_it_and_it_says_what_it_needs(stage_book):
    needs, prose, _ = json.loads(stage_book("")["notebooks/part/coin.ipynb"])["cells"]
    assert prose["source"].endswith("(../../bibliography.md)")
    assert "`minimaxlab`" in needs["source"]


def test_a_pages_link_to_a_chapter_may_be_the_repositorys(stage_book):
    assert (
        stage_book("[a](../notebooks/part/coin.ipynb)")["index.md"]
        == "[a](/notebooks/part/coin.ipynb)"
    )


def test_a_books_settings_are_merged_with_the_defaults(stage_book):
    overrides = "title: Coins\nsphinx: {extra_extensions: [mine], config: {numfig: false}}"
    config = yaml.safe_load(stage_book("", **{"_config.yml": overrides})["_config.yml"])
    assert (config["title"], config["sphinx"]["config"]["numfig"]) == ("Coins", False)
    assert {"mine", "myst_nb"} < set(config["sphinx"]["config"]["extensions"])


@pytest.mark.parametrize("overrides", ["title: [", "- a list", "sphinx: 3"])
def test_bad_settings_get_one_line(stage_book, overrides):
    with pytest.raises(UsageError, match=r"^[^\n]*_config.yml[^\n]*$"):
        stage_book("", **{"_config.yml": overrides})
