"""The committed notebooks: what nbval compares with, and what Binder opens."""

import ast
import re
import subprocess
import sys
from collections import Counter

import jupytext
import nbformat
import pytest
from jupytext.config import load_jupytext_config

from audit.manual_mutants import load_manual_mutants
from minimaxlab.publish import contents, notebooks
from minimaxlab.publish.audits import exercises

CHAPTERS = contents.list_chapters()
parametrize_chapters = pytest.mark.parametrize(
    "chapter", CHAPTERS, ids=lambda chapter: chapter.name
)


def load_stored_notebook(chapter):
    return notebooks.parse_notebook(chapter.notebook_path.read_bytes())


def test_the_contents_list_every_notebook():
    for suffix in (".py", ".ipynb"):
        paths = set(contents.ROOT.glob(f"notebooks/*/*{suffix}"))
        assert paths == {chapter.path.with_suffix(suffix) for chapter in CHAPTERS}


def test_every_launch_button_opens_a_committed_notebook():
    # The theme links to the page's own path; tests/publish checks a built link.
    assert all((contents.ROOT / chapter.page).is_file() for chapter in CHAPTERS)


def test_the_committed_notebooks_are_small():
    assert sum(chapter.notebook_path.stat().st_size for chapter in CHAPTERS) <= 4e6


@parametrize_chapters
def test_a_chapter_is_short_and_uses_no_private_name(chapter):
    assert chapter.text.count("\n") <= 600
    code = "\n".join(
        c.source for c in notebooks.read_source(chapter).cells if c.cell_type == "code"
    )
    assert not re.findall(r"(?:\.|import )_[A-Za-z]\w*", code)


@parametrize_chapters
def test_the_pair_has_the_same_cells(chapter):
    source, paired = (
        [(cell.cell_type, cell.source, cell.metadata) for cell in notebook.cells]
        for notebook in (
            notebooks.read_source(chapter),
            notebooks.normalize_notebook(load_stored_notebook(chapter)),
        )
    )
    assert paired == source, f"run `minimaxlab refresh {chapter.name}`"


@parametrize_chapters
def test_a_save_in_jupyterlab_would_leave_the_source_as_it_is(chapter):
    pairing = load_jupytext_config(str(chapter.path))
    assert (
        jupytext.writes(load_stored_notebook(chapter), "py:percent", config=pairing) == chapter.text
    )


@parametrize_chapters
def test_every_caption_has_its_figure(chapter):
    output_data = [
        output.get("data", {}) for output in notebooks.list_outputs(load_stored_notebook(chapter))
    ]
    captions = sum("text/markdown" in data for data in output_data)
    assert sum("image/png" in data for data in output_data) == captions


@parametrize_chapters
def test_nbval_compares_every_cell_and_nothing_leaks(chapter):
    notebook = load_stored_notebook(chapter)
    assert all(cell.execution_count for cell in notebook.cells if cell.cell_type == "code")
    assert not notebooks.has_stderr(notebook)
    assert "nbval" not in chapter.path.read_text(encoding="utf-8").lower()
    output_data = str(
        [
            (o.get("text"), o.get("data", {}).get("text/plain"))
            for o in notebooks.list_outputs(notebook)
        ]
    )
    assert not re.search(r"np\.(float|int|True|False|str)| at 0x", output_data)
    assert "control ·" in output_data


@parametrize_chapters
def test_every_parameter_shows_its_range(chapter):
    ranges = notebooks.get_ranges(load_stored_notebook(chapter))
    assert set(ranges) == set(notebooks.read_defaults(notebooks.read_source(chapter)))
    assert len(set(ranges) - {"seed", "effort"}) <= 5


@parametrize_chapters
def test_every_exercise_has_a_solution_that_the_audit_can_run(chapter):
    exercise_labels = re.findall(r"\{exercise\}.*\n# :label: (\S+)", chapter.text)
    assert exercise_labels
    assert exercise_labels == re.findall(r"\{solution\} (\S+)", chapter.text)
    for _, run in exercises.plan_runs(chapter):
        assert set(run.parameters) <= set(
            notebooks.read_defaults(notebooks.read_source(run.chapter))
        )


def find_global_uses(node, hidden=frozenset()):
    """Each global name's uses, as (name, "read", "bound" or "looped").

    A name is hidden where it is local, and inside the loop that it counts.
    """

    def find_assigned_names(*parts):
        inner = (n for part in parts for n in ast.walk(part))
        return {
            n.id for n in inner if isinstance(getattr(n, "ctx", 0), ast.Store) and hasattr(n, "id")
        }

    match node:
        case ast.Name(name, context) if name not in hidden:
            yield name, "read" if isinstance(context, ast.Load) else "bound"
        case ast.alias(name, alias) if (alias or name) not in hidden:
            yield alias or name, "bound"
        case ast.For(target):
            yield from ((name, "looped") for name in find_assigned_names(target) - hidden)
            yield from find_global_uses(node.iter, hidden)
            hidden |= find_assigned_names(target)
        case ast.FunctionDef() | ast.ClassDef() | ast.Lambda():
            if hasattr(node, "name") and node.name not in hidden:
                yield node.name, "bound"
            descendants = list(ast.walk(node))
            hidden |= find_assigned_names(node) | {
                n.arg for n in descendants if isinstance(n, ast.arg)
            }
            hidden |= {n.name for n in descendants if isinstance(n, ast.FunctionDef)}
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            hidden |= find_assigned_names(*(loop.target for loop in node.generators))
    for child in ast.iter_child_nodes(node):
        yield from find_global_uses(child, hidden)


def find_rebound_names(cells):
    uses = [set(find_global_uses(ast.parse(cell))) for cell in cells]
    binding_counts = Counter(
        name for cell in uses for name in {n for n, use in cell if use != "read"}
    )
    non_loop_names = {name for cell in uses for name, use in cell if use != "looped"}
    rebound_names = {name for name in non_loop_names if binding_counts[name] > 1}
    return rebound_names - {"figure", "axes", "left", "right", "_"}


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        ("mass = 1", "x, mass = 2, 3", {"mass"}),
        ("n = 1", "for n in sizes: print(n)", {"n"}),
        ("import f", "def f(): pass", {"f"}),
        ("for n in sizes: print(n)", "for n in sizes: pass\nprint(n)", {"n"}),
        ("for n in sizes: print(n)", "for n in sizes: print(n)", set()),
        ("n = 1", "def f(n): return [n for n in sizes]", set()),
    ],
)
def test_rebinding_is_recognised(first, second, names):
    assert find_rebound_names([first, second]) == names


@parametrize_chapters
def test_no_global_name_is_bound_in_two_cells(chapter):
    cells = [
        cell.source for cell in notebooks.read_source(chapter).cells if cell.cell_type == "code"
    ]
    assert not find_rebound_names(cells)


@parametrize_chapters
def test_the_listed_mistakes_can_still_be_planted(chapter):
    mistakes = load_manual_mutants(chapter)
    assert mistakes
    for mistake in mistakes:
        ast.parse(mistake.mutate_source())


def test_nbval_fails_when_one_stored_number_is_altered(tmp_path):
    notebook = load_stored_notebook(contents.find_chapter("template_conditioning"))
    table = notebooks.list_outputs(notebook)[-1].data
    table["text/plain"] = re.sub(r"(?<=observed )", "1", table["text/plain"], count=1)
    nbformat.write(notebook, tmp_path / "altered.ipynb")
    command = [sys.executable, "-m", "pytest", "-q", "--nbval", "--nbval-current-env", "."]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert re.search(r"^1 failed, \d+ passed", result.stdout.splitlines()[-1])
