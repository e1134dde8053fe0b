"""The parameters audit: its choice of settings on plain functions, and the command once."""

import math
import re
import shlex
from itertools import product

import numpy as np
import pytest
from scipy.special import hyp1f1

from minimaxlab.publish.audits.margins import MarginSearch, compute_margin
from minimaxlab.publish.audits.parameters import DEFAULT_BUDGET

SQUARE = {name: {"kind": "real", "edges": [0, 1]} for name in "xy"}
CENTRE = {"x": 0.5, "y": 0.5}
RADIUS = math.sqrt(0.03 / math.pi)  # of a disc that covers 3% of the square
CHAPTER = """# %% tags=["parameters"]
x = 0.1

# %%
from minimaxlab import evidence as ev

chapter = ev.Chapter(globals(), source="Lemma 0", x=ev.real(-1, 1))

# %%
chapter.claim("far", "x is far from −0.4", ev.numerical(abs(x + 0.4)), ev.at_least(0.15))
chapter.verdicts()
"""


def find_failure(compute_margins, ranges, defaults, budget=DEFAULT_BUDGET):
    """The first setting with a negative margin, or None; and the search."""
    search = MarginSearch(ranges, defaults, budget)
    while settings := search.propose_settings():
        for setting in settings:
            margins = compute_margins(**defaults | setting)
            if min(margins.values()) < 0:
                return setting, search
            search.report_margins(setting, margins)
    return None, search


def test_false_james_stein_bound_is_caught_at_a_mixed_corner():
    def compute_margins(p, norm):
        risk = p - (p - 2) * hyp1f1(1, p / 2, -(norm**2) / 2)
        return {"bound": p - (p - 1.5) ** 2 / (p + norm**2) - risk}

    ranges = {"p": {"kind": "whole", "edges": [3, 50]}, "norm": {"kind": "real", "edges": [0, 7]}}
    grid = product(range(3, 51), np.linspace(0, 7, 50))
    assert 0.07 < np.mean([compute_margins(*point)["bound"] < 0 for point in grid]) < 0.13
    failure, _ = find_failure(compute_margins, ranges, {"p": 30, "norm": 1})
    assert failure == {"p": 3, "norm": 7}


@pytest.mark.parametrize("centre", list(product((0.15, 0.4, 0.8), (0.2, 0.85))), ids=str)
def test_interior_failure_on_three_percent_is_caught_among_other_claims(centre):
    def compute_margins(x, y):
        dip = 1 - 2 ** (1 - (math.dist((x, y), centre) / RADIUS) ** 2)
        return {"attained": x * y, "constant": 1, "dip": dip, "loose": 5 + x - y}

    failure, _ = find_failure(compute_margins, SQUARE, CENTRE)
    assert math.dist(failure.values(), centre) < RADIUS


@pytest.mark.parametrize("budget", [1, 5, 13])
def test_settings_are_distinct_valid_and_within_the_budget(budget):
    ranges = {
        "n": {"kind": "whole", "edges": [1, None]},
        "rate": {"kind": "real", "edges": [1e-4, 1 / 3]},
        "shape": {"kind": "choice", "edges": ["a", "b"]},
    }
    defaults = {"n": 10, "rate": 0.1, "shape": "a"}
    _, search = find_failure(lambda n, rate, shape: {"id": n * rate}, ranges, defaults, budget)
    settings = {tuple((defaults | setting).values()) for setting in search.proposed}
    assert len(settings) == len(search.proposed) == budget
    for n, rate, shape in settings:
        assert (type(n), 1 <= n <= 10_000, 1e-4 <= rate <= 1 / 3) == (int, True, True)
        assert shape in ("a", "b")


def test_small_range_is_exhausted_before_the_budget():
    ranges = {"n": {"kind": "whole", "edges": [1, 4]}}
    _, search = find_failure(lambda n: {"id": n}, ranges, {"n": 2})
    assert sorted(setting["n"] for setting in search.proposed) == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("relation", "expected_verdict", "expected_margin"),
    [("at_most", "holds", 2.5), ("at_least", "refuted", 1.5), ("equals", "holds", -1.5)],
)
def test_margin_is_positive_on_the_expected_side(relation, expected_verdict, expected_margin):
    claim = {"observed": 1, "target": 3, "tolerance": 0.5, "relation": relation}
    assert compute_margin(claim | {"expected": expected_verdict}) == expected_margin


def test_command_finds_an_interior_failure_and_prints_its_reproduction(project, call_cli):
    project.write_file("notebooks/part/coin.py", CHAPTER)
    result = call_cli("audit", "parameters", "coin", "--jobs", "1", "--runs", "8")
    assert result.returncode == 1
    assert "At most 8 runs" in result.stdout
    assert "as expected: coin {'x': -1}" in result.stdout
    command = re.search("To reproduce: minimaxlab (.*)", result.stdout)[1]
    rerun = call_cli(*shlex.split(command))
    assert (rerun.returncode, rerun.stderr.strip()) == (1, "coin: far: refuted")
