"""Cells run in any order, in IPython, give the table of one pass or a message to run them all."""

import json
import random
import sys
from datetime import datetime, timedelta

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from minimaxlab import evidence as ev
from minimaxlab.evidence.display import outputs

CELLS = [
    "gamma = 2.0",
    "from minimaxlab import evidence as ev\n"
    "chapter = ev.Chapter(globals(), source='Lemma 0', gamma=ev.real(1, 9))",
    "n = 50\ndef draw(rng, size):\n    return gamma * rng.random(size)",
    "first = ev.mean(chapter.replicate(draw, n))",
    "chapter.claim('first', '', first, ev.at_most(99))",
    "second = 3 * ev.mean(chapter.replicate(draw, n))",
    "chapter.claim('second', '', second, ev.at_most(99))",
    "chapter.verdicts()",
]
TABLE = len(CELLS) - 1


class Notebook:
    """A front end whose kernel, like the real one at its worst, aborts no queued request."""

    def __init__(self, shell):
        self.shell, self.cells, self.tables = shell, list(CELLS), []
        self.clock, self.sends_ids = datetime(2027, 1, 1), True

    def run_cells(self, *indices, delay=5):
        """The errors of the cells at `indices`, which are sent `delay` seconds apart."""
        errors = []
        for index in indices:
            self.clock += timedelta(seconds=delay)
            self.shell.parent_header = {"header": {"date": self.clock}}
            cell_id = str(index) if self.sends_ids else None
            result = self.shell.run_cell(self.cells[index], cell_id=cell_id)
            errors += filter(None, [result.error_before_exec, result.error_in_exec])
        return errors

    def run_all(self):
        return self.run_cells(*range(TABLE + 1), delay=0.01)

    def compute_table(self):
        self.clock += timedelta(seconds=5)
        assert self.run_all() == []
        return self.tables[-1]

    def run_new_cell(self, source):
        self.cells.append(source)
        return self.run_cells(len(self.cells) - 1)


@pytest.fixture
def notebook(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # the shell replaces it
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    shell.showtraceback = shell.showsyntaxerror = lambda *_, **__: None
    notebook = Notebook(shell)

    def record_table(claims, measurements, parameters, missing_ids):
        notebook.tables.append((claims, missing_ids))

    monkeypatch.setattr(outputs, "_display_bundle", lambda *_: None)
    monkeypatch.setattr(outputs, "show_verdicts", record_table)
    yield notebook
    InteractiveShell.clear_instance()


@pytest.mark.parametrize("gamma", [1.2, 0.5])
def test_a_changed_parameter_asks_to_run_all(notebook, gamma):
    notebook.compute_table()
    notebook.cells[0] = f"gamma = {gamma}"
    assert "gamma changed" in str(notebook.run_cells(0, TABLE))


@pytest.mark.parametrize("pass_count", [1, 2])
@pytest.mark.parametrize("source", ["gamma = 0.5", "gamma = 3.0."])
def test_run_all_stops_at_a_bad_parameter_and_recovers_at_once(notebook, source, pass_count):
    for _ in range(pass_count):
        notebook.compute_table()
    notebook.cells[0] = source
    notebook.clock += timedelta(seconds=5)
    assert len(notebook.run_all()) == 1
    assert len(notebook.tables) == pass_count
    notebook.cells[0] = "gamma = 3.0"
    assert notebook.run_all() == []
    assert notebook.tables[-1][0][0]["parameters"] == {"gamma": 3}


def test_set_up_refuses_the_old_value_after_a_typo(notebook):
    notebook.compute_table()
    notebook.cells[0] = "gamma = 3.0."
    assert "gamma has no value" in str(notebook.run_cells(0, 1)[-1])


@pytest.mark.parametrize("sends_ids", [True, False])
def test_a_rerun_experiment_voids_the_table_until_run_all(notebook, sends_ids):
    notebook.sends_ids = sends_ids
    expected = notebook.compute_table()
    notebook.run_new_cell("n = 64")
    assert "“first = ev.mean(" in str(notebook.run_cells(3, TABLE))
    assert notebook.compute_table() == expected


def test_a_rerun_experiment_repeats_its_draws(notebook):
    notebook.compute_table()
    expected = notebook.shell.user_ns["second"]
    notebook.run_cells(5)
    assert notebook.shell.user_ns["second"] == expected


def test_a_skipped_experiment_leaves_no_old_result(notebook):
    notebook.compute_table()
    name_error, refusal = notebook.run_cells(1, 2, 4, TABLE)
    assert (type(name_error), type(refusal)) == (NameError, ev.OutOfOrder)


def test_a_table_names_the_rows_that_an_earlier_one_had(notebook):
    notebook.compute_table()
    assert notebook.run_cells(1, 2, 3, 4, TABLE) == []
    assert notebook.tables[-1][1] == ["second"]


def test_a_table_names_the_rows_that_the_saved_notebook_has(notebook, tmp_path):
    saved = tmp_path / "chapter.ipynb"
    saved.write_text(json.dumps({"text/html": '<tr id="claim-first"><tr id="claim-second">'}))
    notebook.shell.user_ns["__session__"] = str(saved)
    assert notebook.run_cells(0, 1, 2, 3, 4, TABLE) == []
    assert notebook.tables[-1][1] == ["second"]


def test_printing_and_a_readers_own_claim_are_accepted(notebook):
    notebook.compute_table()
    assert notebook.run_new_cell("print(n)") == notebook.run_cells(TABLE + 1, TABLE) == []
    assert notebook.run_new_cell("chapter.claim('own', '', first, ev.at_most(9))") == []
    assert notebook.run_cells(TABLE) == []
    assert [claim["id"] for claim in notebook.tables[-1][0]] == ["first", "second", "own"]


def test_a_batch_run_may_repeat_a_source_but_not_claim_after_the_table(notebook):
    notebook.sends_ids = False
    assert notebook.run_cells(0, 1, 2, 3, 3, 4, TABLE) == []
    assert "would be lost" in str(notebook.run_new_cell("chapter.measure('late', '', first)"))


def test_random_edits_and_orders_give_the_table_of_one_pass_or_none(notebook):
    variants = {0: ["gamma = 2.0", "gamma = 3.0"], 5: [CELLS[5], CELLS[5].replace("3 *", "4 *")]}
    expected = {}
    for notebook.cells[0] in variants[0]:
        for notebook.cells[5] in variants[5]:
            expected[notebook.cells[0], notebook.cells[5]] = notebook.compute_table()
    rng, table_count = random.Random(0), 0
    for _ in range(100):
        start = rng.choice([0, rng.randrange(TABLE)])
        for index in range(start, rng.choice([TABLE, rng.randint(start + 1, TABLE)])):
            if index in variants and rng.random() < 0.3:
                notebook.cells[index] = rng.choice(variants[index])
            notebook.run_cells(index)
        if errors := notebook.run_cells(TABLE):
            assert isinstance(errors[0], ev.OutOfOrder)
        elif not notebook.tables[-1][1]:
            assert notebook.tables[-1] == expected[notebook.cells[0], notebook.cells[5]]
            table_count += 1
    assert 20 < table_count < 80
