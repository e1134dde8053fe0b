"""The built book, opened from disk in a browser."""

import json
import re
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest

from minimaxlab.publish import contents

HTML = contents.ROOT / "_build" / "html"
BOOK = contents.ROOT / "book"
CHAPTERS = contents.list_chapters()
PAGES = re.findall(r"(?:root|file): (\S+)", (BOOK / "_toc.yml").read_text("utf-8"))
SLIDERS = [chapter for chapter in CHAPTERS if "ev.slider(" in chapter.path.read_text("utf-8")]
PHONE, DESKTOP = 390, 1280
PROSE_TEXT = """selector => [...document.querySelectorAll(selector)].map(element => {
    const copy = element.cloneNode(true);
    copy.querySelectorAll("pre, code, mjx-container, script, .parameters td:first-child, caption")
        .forEach(node => node.remove());
    return copy.textContent;
}).join(" ")"""
# Whatever reaches past the text's column or is clipped by its own box, unless it says it scrolls.
CLIPPED_ELEMENTS = """() => {
    const article = document.querySelector("article.bd-article");
    const edge = article.getBoundingClientRect().right + 1;
    return [...article.querySelectorAll("table, td, p, pre, div.math, .unbroken, dt")]
        .filter(box => box.checkVisibility() && !box.matches(".scrolls"))
        .filter(box => box.getBoundingClientRect().right > edge || box.scrollWidth > box.clientWidth + 2)
        .map(box => box.tagName + ": " + box.textContent.slice(0, 60));
}"""
# How far, in pixels, any piece of a cut figure is from its own shape.
ASPECT_ERROR = """pieces => Math.max(0, ...pieces.map(piece => {
    const { width, height } = piece.getBoundingClientRect();
    const [wide, tall] = piece.style.aspectRatio.split("/");
    return Math.abs(height - width * tall / wide);
}))"""
# Formulas set below three quarters of their size, or scrolling inside a statement's box.
OVERSIZED_FORMULAS = """() => [...document.querySelectorAll("div.math, .unbroken")]
    .filter(box => (box.style.getPropertyValue("--shrink") || 1) < 0.75 || box.matches(".result .scrolls"))
    .map(box => MathJax.startup.document.getMathItemsWithin(box)[0].math)"""
WRAPPED_LINES = """() => {
    document.querySelectorAll("details").forEach(details => (details.open = true));
    document.querySelectorAll(".toggle-hidden").forEach(e => e.classList.remove("toggle-hidden"));
    return [...document.querySelectorAll("div.highlight:not(.cell_output *) pre")].flatMap(pre => {
        pre.style.whiteSpace = "pre";
        const lines = pre.textContent.split("\\n").sort((a, b) => b.length - a.length);
        return pre.scrollWidth > pre.clientWidth + 1 ? [lines[0]] : [];
    });
}"""


@pytest.fixture(scope="module")
def open_page(require_available, request):
    """Open a page in the one tab, and wait until it is typeset. No page may raise or fetch."""
    require_available(
        (HTML / "index.html").exists(), "the book is not built: run `python3 run.py book`"
    )
    page, errors = request.getfixturevalue("browser").new_page(), []
    page.on("pageerror", errors.append)
    page.on("requestfailed", errors.append)
    page.on("request", lambda sent: sent.url.startswith("http") and errors.append(sent))

    def load_page(name, width=DESKTOP, query=""):
        errors.clear()
        page.emulate_media(media="screen")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto((HTML / name).with_suffix(".html").as_uri() + query)
        page.evaluate("fitted")
        assert not errors
        return page

    return load_page


@cache
def read_anchors(path):
    return set(re.findall(r'id="([^"]+)"', path.read_text("utf-8")))


@pytest.fixture(scope="module")
def claims(open_page):
    return json.loads((HTML / "claims.json").read_text("utf-8"))["claims"]


def build_claim_url(claim):
    return f"{contents.find_chapter(claim['chapter']).page[:-6]}.html#claim-{claim['id']}"


def list_links(page, selector):
    return sorted(
        page.eval_on_selector_all(selector, "all => all.map(a => a.getAttribute('href'))")
    )


@pytest.mark.parametrize("name", PAGES, ids=lambda name: Path(name).name)
def test_a_page_on_a_phone(open_page, name):
    page = open_page(name, PHONE)
    assert not page.locator('[data-mjx-error], mjx-container [fill="red"]').count()
    assert not page.locator(".math:not(:has(mjx-container))").count()
    assert not re.findall(
        r"\\[a-zA-Z(\[]+|\$|\{\{|:::", page.evaluate(PROSE_TEXT, "article.bd-article")
    )
    assert not re.findall(r"\S*(?:\^|\b\w_\w)\S*", page.evaluate(PROSE_TEXT, "article table"))
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE
    assert page.evaluate(CLIPPED_ELEMENTS) == []
    assert page.evaluate(OVERSIZED_FORMULAS) == []
    assert not page.locator(".figure-view.stacks > .whole:visible").count()
    assert page.locator(".figure-view > span:visible").evaluate_all(ASPECT_ERROR) < 0.5
    assert not page.locator("table.verdicts:not(.cards)").count()

    images = page.locator("article img:not(.cut)")
    assert all(images.evaluate_all("all => all.map(image => image.alt.includes(' '))"))
    if name.startswith("notebooks/"):
        assert page.locator("figure figcaption").count() == images.count() > 0
    for link in set(page.eval_on_selector_all("a[href]", "all => all.map(a => a.href)")):
        url = urlparse(link)
        if url.scheme == "file":
            target = Path(unquote(url.path))
            assert target.is_file(), link
            assert not url.fragment or unquote(url.fragment) in read_anchors(target), link


@pytest.mark.parametrize("name", PAGES, ids=lambda name: Path(name).name)
def test_no_code_line_wraps_on_a_desktop(open_page, name):
    assert open_page(name).evaluate(WRAPPED_LINES) == []


def test_a_number_a_usual_name_or_a_file_name_finds_its_chapter_first(open_page):
    page = open_page("search", query="?q=Lemma+6")
    assert page.locator("ul.search a").first.get_attribute("href").endswith("testing_pair_kl.html")

    ranking_script = (
        "query => Search._performSearch(...Search._parseQuery(query)).map(hit => hit[0]).reverse()"
    )
    names = {c.page[:-6]: [c.name, f"{c.name}.py", *c.title.split(": ", 1)] for c in CHAPTERS}
    for query in {query for queries in names.values() for query in queries}:
        expected_pages = {
            name for name, queries in names.items() if query in queries
        }  # sources share numbers
        assert set(page.evaluate(ranking_script, query)[: len(expected_pages)]) == expected_pages, (
            query
        )


@pytest.mark.parametrize("chapter", SLIDERS, ids=lambda chapter: chapter.name)
def test_a_slider_moves_by_keyboard_and_prints_as_a_static_image(open_page, chapter):
    page = open_page(chapter.page, PHONE)
    figure = page.locator("figure", has=page.locator(".figure-slider")).first
    frames = set()
    for key in ("Home", "ArrowRight", "End"):
        figure.get_by_role("slider").press(key)
        image = figure.locator("img.cut:visible").first
        frames.add((figure.locator(".reading").inner_text(), image.get_attribute("src")))
    assert len({reading for reading, _ in frames}) == len({frame for _, frame in frames}) == 3
    assert sum(map(len, page.locator("script.figure-parts").all_text_contents())) < 1e6
    page.emulate_media(media="print")
    assert (
        figure.locator("img:visible").count()
        == figure.locator("img:not(.cut):visible").count()
        == 1
    )
    assert not figure.get_by_role("slider").count()


def test_a_solution_is_folded_on_screen_and_all_is_open_on_paper(open_page):
    page = open_page(contents.find_chapter("testing_pair_kl").page)
    solutions, hidden_solutions = page.locator(".solution"), page.locator(".solution.toggle-hidden")
    assert solutions.count() == hidden_solutions.count() > 0
    solutions.first.get_by_role("button").first.press("Enter")
    assert hidden_solutions.count() == solutions.count() - 1
    page.evaluate("document.documentElement.dataset.theme = 'dark'")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 800})
    assert not page.locator("article :is(details:not([open]), .toggle-hidden)").count()
    assert page.locator("html").get_attribute("data-theme") == "light"
    animation_count_script = (
        "all => all.filter(e => getComputedStyle(e).animationName != 'none').length"
    )
    assert not page.locator("details > *").evaluate_all(animation_count_script)
    assert page.evaluate(CLIPPED_ELEMENTS) == []


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_a_verdict_table_has_the_pages_text_and_background_colours(open_page, theme):
    page = open_page(CHAPTERS[0].page)
    page.evaluate("theme => (document.documentElement.dataset.theme = theme)", theme)
    colours = """element => {
        const ground = e => getComputedStyle(e).backgroundColor.replace("rgba(0, 0, 0, 0)", "")
            || ground(e.parentElement);
        return [getComputedStyle(element).color, ground(element)];
    }"""
    cell, prose = page.locator("table.verdicts td").first, page.locator("h2 + p").first
    assert cell.evaluate(colours) == prose.evaluate(colours)


def download_source(page):
    with page.expect_download() as download:
        page.locator(".btn-download-source-button").dispatch_event("click")
    return download.value.suggested_filename, download.value.path().read_text("utf-8")


def test_a_downloaded_chapter_says_what_it_needs_and_keeps_its_captions(open_page):
    import nbformat

    page = open_page(contents.find_chapter("testing_pair_kl").page)
    name, text = download_source(page)
    notebook = nbformat.reads(text, as_version=4)
    nbformat.validate(notebook)
    output_data = [output.data for cell in notebook.cells for output in cell.get("outputs", [])]
    assert name == "testing_pair_kl.ipynb"
    assert "environment.yml" in notebook.cells[0].source
    for kind in ("image/png", "text/markdown"):
        assert sum(kind in data for data in output_data) == page.locator("figcaption").count()


def test_the_downloaded_findings_are_filled_in_and_name_every_chapter(open_page):
    _, text = download_source(open_page("findings"))
    assert "{{" not in text
    assert "{include}" not in text
    source_chapters = [chapter for chapter in CHAPTERS if chapter.part != "primer"]
    assert [chapter.name for chapter in source_chapters if f"({chapter.page})" not in text] == []


def test_the_front_page_counts_and_charts_the_claims_in_claims_json(open_page, claims):
    assert {claim["chapter"] for claim in claims} == {chapter.name for chapter in CHAPTERS}
    assert all(claim["verdict"] == claim["expected"] for claim in claims)
    page = open_page("index")
    holding_claims = [claim for claim in claims if claim["verdict"] == "holds"]
    for column, origin, attribution in [(2, "source", "statements"), (3, "ours", "Our own")]:
        count = sum(claim["origin"] == origin for claim in holding_claims)
        cells = " ".join(page.locator(f".scoreboard td:nth-child({column})").all_inner_texts())
        assert sum(map(int, re.findall(r"(\d+) held", cells))) == count
        assert f"{attribution}: {count} held" in page.locator("article.bd-article").inner_text()
    assert list_links(page, ".slack a.bound") == sorted(
        build_claim_url(c) for c in holding_claims if (c["tightness"] or 0) > 0
    )


def test_the_findings_list_every_refuted_statement_and_no_control(open_page, claims):
    refuted_claims = [c for c in claims if (c["role"], c["verdict"]) == ("claim", "refuted")]
    assert list_links(open_page("findings"), "ul.refuted a") == sorted(
        map(build_claim_url, refuted_claims)
    )
