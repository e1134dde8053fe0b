"""Chapters in the real JupyterLab, which is what Binder opens, on kernels that have run them."""

import re

import pytest

from minimaxlab.publish import contents

TABLE = "chapter.verdicts()"


def open_and_run(lab, name):
    tab = lab.open_notebook(contents.find_chapter(name).page)
    tab.run_all()
    assert tab.list_errors() == []
    return tab


@pytest.fixture(scope="module")
def pair_tab(lab):
    return open_and_run(lab, "testing_pair_kl")


@pytest.fixture(scope="module")
def primer_tab(lab):
    return open_and_run(lab, "bias_and_variance")


def test_a_chapter_renders_its_statement_and_citations(pair_tab):
    page = pair_tab.page
    pair_tab.select_cell("dim = 2")
    page.evaluate("jupyterapp.shell.currentWidget.content.scrollToItem(0)")
    page.locator(".myst aside").filter(has_text="Lemma 6").locator(".katex").first.wait_for()
    citation = page.get_by_role("link", name="CausalSmith (2026)").first
    assert citation.get_attribute("href").startswith("https://")


def test_a_slider_shows_each_frame_with_its_value(pair_tab):
    pair_tab.select_cell("ev.slider(")
    output = pair_tab.page.locator(".jp-RenderedHTML:has(input[type=range])").first
    frames = {}
    for key in ("Home", "End"):
        output.get_by_role("slider").press(key)
        frames[output.inner_text()] = output.locator("img:visible").get_attribute("src")
    assert len(set(frames.values())) == 2
    assert all(" = " in text for text in frames)


@pytest.mark.parametrize(("value", "error"), [("0.5", "BadParameter"), ("3.0.", "SyntaxError")])
def test_a_bad_parameter_gives_one_message_and_run_all_recovers(pair_tab, value, error):
    from playwright.sync_api import expect

    pair_tab.edit_cell("gamma = 2.0", f"gamma = {value}")
    pair_tab.run_all()
    assert pair_tab.list_errors() == [error]
    assert pair_tab.get_output(TABLE) == "[]"
    pair_tab.edit_cell(f"gamma = {value}", "gamma = 2.0")
    if error == "BadParameter":
        pair_tab.edit_cell("dim = 2", "dim = 9")
        pair_tab.run_command("notebook:run-all-cells")
        expect(pair_tab.page.get_by_text("BadParameter: dim must")).to_be_in_viewport(
            timeout=20_000
        )
        pair_tab.edit_cell("dim = 9", "dim = 2")
    pair_tab.run_all()
    assert pair_tab.list_errors() == []
    assert "gamma = 2.0" in pair_tab.get_output(TABLE)


def test_deleting_a_claim_cell_and_undoing_loses_no_verdict(primer_tab):
    expected = primer_tab.get_output(TABLE)
    primer_tab.select_cell("chapter.claim(")
    primer_tab.run_command("notebook:delete-cell")
    primer_tab.run_command("notebook:undo-cell-action")
    assert primer_tab.run_cells(TABLE) == expected
    primer_tab.run_all()
    assert primer_tab.get_output(TABLE) == expected

    primer_tab.select_cell("chapter.claim(")
    primer_tab.run_command("notebook:delete-cell")
    primer_tab.run_all()
    assert primer_tab.list_errors() == []
    assert "Incomplete" in primer_tab.get_output(TABLE)
    primer_tab.run_command("notebook:undo-cell-action")
    primer_tab.run_all()
    assert primer_tab.get_output(TABLE) == expected


def test_a_rerun_experiment_is_refused_but_a_readers_own_cells_are_not(primer_tab):
    assert "1024" in primer_tab.run_new_cell("print(n)", above=TABLE)
    claim = "chapter.claim('own', 'False', ev.exact(1), ev.at_most(0))"
    assert "again to see 'own'" in primer_tab.run_new_cell(claim, above=TABLE)
    assert "own: refuted" in primer_tab.run_cells(TABLE)
    badge = primer_tab.page.locator("table.verdicts .unexpected")
    assert badge.evaluate("e => getComputedStyle(e).backgroundColor") == "rgb(179, 71, 0)"

    primer_tab.edit_cell("ev.exact(1), ev.at_most(0)", "ev.exact(1), ev.at_most(1)")
    primer_tab.run_new_cell("n = 64", above=TABLE)
    assert "ran a second time" in primer_tab.run_cells("def simulate_losses", TABLE)
    primer_tab.run_all()
    assert primer_tab.list_errors() == []
    assert "claim-own" in primer_tab.get_output(TABLE)


def test_every_link_in_a_chapter_opens_from_the_manuals_root():
    manual = (contents.ROOT / "book/guide/rerunning.md").read_text("utf-8")
    root = contents.ROOT / re.search(r"jupyter lab *([\w/]*)", manual)[1]
    for chapter in contents.list_chapters():
        for link in re.findall(r"\]\((?!http)([\w./]+\.(?:md|ipynb))", chapter.text):
            target = (chapter.path.parent / link).resolve()
            assert target.is_file(), link
            assert target.is_relative_to(root), link
