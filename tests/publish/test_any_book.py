"""`minimaxlab new`, and the configuration of an author's book."""

import json
import subprocess
import sys
import zipfile

import pytest

from minimaxlab.publish.configuration import BUILTIN_BOOK_ROOT, get_current_book


def test_a_new_book_builds_and_an_edit_to_its_module_is_never_missed(project):
    assert project.run_command("new", "mine").returncode == 0
    project.root /= "mine"
    assert (project.root / "notebooks/results/hoeffding.ipynb").exists()
    assert project.run_command("build").returncode == 0
    front_page = (project.root / "_build/html/index.html").read_text("utf-8")
    assert "minimaxlab.css" in front_page
    assert "notebooks/results/hoeffding.html" in front_page
    claims = json.loads((project.root / "_build/html/claims.json").read_bytes())["claims"]
    assert [claim["verdict"] for claim in claims] == ["holds", "holds", "refuted"] * 2
    scopes = {claim["id"]: claim["scope"] for claim in claims}
    assert (scopes["bound"], scopes["lemma"]) == ("searched", "certified")
    assert "Ball arithmetic proves 1 claim" in front_page

    assert "\nnumpy==" in (project.root / "constraints.txt").read_text()
    nbval = project.run_command("-q", "--nbval", "tests", "notebooks", program="pytest")
    assert nbval.returncode == 0, nbval.stdout

    module = project.root / "src/paper/coins.py"
    module.write_text(module.read_text().replace("-2 * n", "-2.5 * n"))
    result = project.run_command("build")
    assert result.returncode == 1
    assert "sharp: refuted" in result.stderr

    # The wheel that the book carries is all that its command needs of ours.
    [wheel] = (project.root / "vendor").iterdir()
    assert f"./vendor/{wheel.name}[book]" in (project.root / "requirements.txt").read_text()
    zipfile.ZipFile(wheel).extractall(project.root / "unpacked")
    program = "from minimaxlab.publish import cli; print(cli.__file__); cli.main(['list'])"
    command, variables = [sys.executable, "-c", program], {"PYTHONPATH": "unpacked"}
    listing = subprocess.check_output(command, cwd=project.root, env=variables, text=True)
    assert "unpacked" in listing
    assert "Hoeffding's inequality" in listing


def test_new_overwrites_nothing(project, call_cli):
    project.write_file("mine/src/paper/coins.py", "mine")
    result = call_cli("new", "mine")
    assert result.returncode == 2
    assert [p.read_text() for p in (project.root / "mine").rglob("*") if p.is_file()] == ["mine"]


def test_the_book_is_the_nearest_above_or_else_our_own(project, monkeypatch, tmp_path_factory):
    monkeypatch.chdir(project.root / "notebooks/part")
    assert get_current_book().root == project.root
    monkeypatch.chdir(elsewhere := tmp_path_factory.mktemp("elsewhere"))
    (elsewhere / "pyproject.toml").write_text("[another project's mistake")
    assert get_current_book().root == BUILTIN_BOOK_ROOT


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("pyproject.toml", "[tool.minimaxlab\n", "is not valid TOML"),
        ("pyproject.toml", "[tool.minimaxlab]\nimports = []", "has no 'imports', only import_from"),
        ("pyproject.toml", "[tool.minimaxlab]\nimport_from = 'src'", "must be a list of strings"),
        (
            "pyproject.toml",
            "[tool.minimaxlab]\nimport_from = ['lib']",
            "import_from must list existing paths; got 'lib'",
        ),
        ("book/_toc.yml", "chapters: [", "is not valid YAML"),
        ("book/_toc.yml", "", "must list `chapters`"),
        ("book/_toc.yml", "chapters: [notebooks/part/coin]", "must list `chapters`"),
        ("book/_toc.yml", "chapters: [file: index]", "lists no chapter"),
        ("book/_toc.yml", "chapters: [file: notebooks/gone]", "gone.py, which does not exist"),
        ("book/_toc.yml", "chapters: [file: notebooks/a/x, file: notebooks/b/x]", "two chapters"),
    ],
)
def test_bad_configuration_gets_one_line(project, call_cli, file, text, message):
    project.write_file(file, text)
    result = call_cli("build")
    assert result.returncode == 2
    [line] = result.stderr.splitlines()
    assert message in line


def test_authors_text_stays_text_and_linked_images_are_published(project):
    from bs4 import BeautifulSoup

    title = "Risk on [0, 1) when a<b and p>q | $a<b$"
    ending = """chapter.claim("a", "First.\\n\\nThen a*b*c", ev.exact(3), ev.at_most(2), expected="refuted")
chapter.verdicts()

# %%
figure, axes = ev.figure()
ev.show(figure, caption="For x<y and *z*>w, <script>1</script>.", alt="Nothing.")

# %% [markdown]
# If c<d and e>f, <b>bold</b>. ![One](one.svg) <img src="images/two.svg" alt="Two">
"""
    project.write_chapter("coin", "chapter.verdicts()", ending)
    source = project.root / "notebooks/part/coin.py"
    source.write_text(source.read_text().replace("A coin is fair", title))
    for name in ("one.svg", "images/two.svg", "private.csv"):
        project.write_file(f"notebooks/part/{name}", '<svg xmlns="http://www.w3.org/2000/svg"/>')
    contents = 'parts: [{caption: "Risk | *x*", chapters: [file: notebooks/part/coin]}]'
    project.write_file("book/_toc.yml", f"format: jb-book\nroot: index\n{contents}")
    project.write_file("book/index.md", "# Front\n\n{{ scoreboard }}\n\n{{ refuted }}\n")
    result = project.run_command("build")
    assert result.returncode == 0, result.stderr

    html = project.root / "_build/html"
    front_page, page = (
        BeautifulSoup((html / name).read_bytes(), "html.parser").select_one("article")
        for name in ("index.html", "notebooks/part/coin.html")
    )
    caption_cell, title_cell = front_page.select(".scoreboard td:first-child")
    assert caption_cell.text == "Risk | *x*"
    assert title_cell.a.text == page.h1.text[:-1] == title.replace("$a<b$", r"\(a<b\)")
    assert "First. Then a*b*c" in front_page.select_one("ul.refuted").text
    assert "For x<y and z>w, <script>1</script>." in page.figcaption.text
    assert "If c<d and e>f, bold." in page.text
    images = [html / "notebooks/part" / image["src"] for image in page.select("img")]
    assert [image.is_file() for image in images] == [True] * 3
    assert not list(html.rglob("private.csv"))

    (source.parent / "images/two.svg").unlink()
    assert "images/two.svg, which is not a file" in project.run_command("build").stderr
