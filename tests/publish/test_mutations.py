"""Which mutants are generated, and which of them an equivalent entry applies to."""

import pytest

from minimaxlab.publish.audits.equivalents import load_equivalents, match_equivalents
from minimaxlab.publish.audits.mutant_index import MutantIndex
from minimaxlab.publish.audits.mutations import generate_mutants
from minimaxlab.publish.errors import UsageError

NOISE_KEY = ("a.py", "return mean + rng.normal(size=n)", "return mean - rng.normal(size=n)")
NOISE_SOURCE = "def draw(mean, rng, n):\n    return mean + rng.normal(size=n)\n"
RENAMED_SOURCE = NOISE_SOURCE.replace("mean", "centre")
WRAPPED_SOURCE = RENAMED_SOURCE.replace("size=n", "\n        size=n,  # a comment\n    ")
# Two entries as version 0.1.0 wrote them, and the code that they refer to.
RELEASED_LIST = r"""[[equivalent]]
file = "src/minimaxlab/numerics/bumps.py"
right = "bounds=(start - 1e-3, start + 1e-3),"
wrong = "bounds=(start - 0.0015, start + 1e-3),"
reason = "The wider bracket holds the same peak"

[[equivalent]]
file = "src/minimaxlab/numerics/bumps.py"
right = "options={\"xatol\": 1e-10},"
wrong = "options={\"xatol\": 1.5e-10},"
reason = "The allowance for rounding stays far below the accuracy of the result"
"""
RELEASED_SOURCE = """minimize_scalar(
    objective,
    bounds=(start - 1e-3, start + 1e-3),
    options={"xatol": 1e-10},
)
"""


def list_mutated_lines(source):
    return [mutant.mutated.strip() for mutant in generate_mutants("f.py", source, ["require_*"])]


def match_entries(keys, sources):
    mutants = [mutant for item in sources.items() for mutant in generate_mutants(*item)]
    return match_equivalents(dict.fromkeys(keys, "a reason"), MutantIndex(mutants, sources))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("γ = (a) + b", ["γ = (a) - b"]),
        ("a /= 0.5", ["a *= 0.5", "a /= 0.75"]),
        (
            "np.minimum(-a, b ** c)",
            ["np.maximum(-a, b ** c)", "np.minimum(+a, b ** c)", "np.minimum(-a, b ** (c + 1))"],
        ),
        ("(a  # x - y\n - b)", ["+ b)"]),
        ("x[0, 1:-1].sum(axis=1).reshape(-1, 2)", []),
        ("def f(x: Literal[1 + 1]) -> A[2 * n]: return [x] * n + [f'{x + 1}']", []),
        ("LIMIT = 9\nif x > LIMIT + 1: raise ValueError(x - 1)\nrequire_small(x + 1)", []),
    ],
)
def test_only_arithmetic_is_mutated(source, expected):
    assert list_mutated_lines(source) == expected


@pytest.mark.parametrize(
    "source",
    [
        "x.clip(1e-100, 1e12)",
        "solve(f, xtol=1e-7)",
        "CHUNK_SIZE = 2**15",
        "LIMIT = 64\nbatch_size = max(1, LIMIT // n)",
        "split(x, rows_per_batch=10)",
        "build_gauss_rule(8, panels=2)",
        "np.linspace(a, b, 2001)",
        "def f(order=48, *, refinement=1): return leggauss(order)",
    ],
)
def test_numerical_settings_are_not_mutated(source):
    assert list_mutated_lines(source) == []


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("TOLERANCE = 0.02", "TOLERANCE = 0.03"),
        ("ALPHA = 1e-6", "ALPHA = 1.5e-06"),
        ("bound + 1e-12", "bound - 1e-12"),
        ("batch = x[start : start + BATCH_SIZE]", "batch = x[start : start - BATCH_SIZE]"),
        ("build_gauss_rule(degree + 1)", "build_gauss_rule(degree - 1)"),
        ("rng.gauss(mean, 1)", "rng.gauss(mean, 2)"),
        ("np.linspace(a, b, 33)", "np.linspace(a, b, 34)"),
        ("def f(order=2): leggauss(order), g(order)", "def f(order=3): leggauss(order), g(order)"),
    ],
)
def test_tuning_constants_and_operators_near_a_setting_are_mutated(source, expected):
    assert list_mutated_lines(source) == [expected]


@pytest.mark.parametrize(
    ("sources", "expected_file", "is_exact"),
    [
        ({"a.py": NOISE_SOURCE, "b.py": NOISE_SOURCE}, "a.py", True),
        ({"b.py": NOISE_SOURCE}, "b.py", False),
        ({"a.py": RENAMED_SOURCE}, "a.py", False),
        ({"b.py": RENAMED_SOURCE}, "b.py", False),
        ({"a.py": WRAPPED_SOURCE}, "a.py", False),
        ({"a.py": RENAMED_SOURCE, "b.py": NOISE_SOURCE}, "b.py", False),
        ({"a.py": RENAMED_SOURCE, "b.py": RENAMED_SOURCE}, "a.py", False),
    ],
)
def test_entry_follows_a_rename_or_a_move_and_reports_it(sources, expected_file, is_exact):
    matches = match_entries([NOISE_KEY], sources)
    assert [mutant.file for mutant in matches.reasons] == [expected_file]
    assert len(matches.inexact_messages) == (0 if is_exact else 1)
    assert not matches.unused_messages


@pytest.mark.parametrize(
    ("key", "sources", "match_count"),
    [
        (NOISE_KEY, {"b.py": NOISE_SOURCE, "c.py": NOISE_SOURCE}, 2),
        (NOISE_KEY, {"a.py": NOISE_SOURCE * 2}, 2),
        (NOISE_KEY, {"a.py": NOISE_SOURCE.replace("normal", "exponential")}, 0),
        (NOISE_KEY, {"a.py": NOISE_SOURCE.replace("+", "*")}, 0),
        (NOISE_KEY, {"a.py": RENAMED_SOURCE.replace(":\n", ":\n    mean = centre\n")}, 0),
        (("a.py", "SIZE = 4", "SIZE = 5"), {"b.py": "DEGREE = 4"}, 0),
        (("a.py", "SIZE = 4", "SIZE = 5"), {"a.py": "SIZE = 8\nDEGREE = 4"}, 0),
    ],
)
def test_ambiguous_or_stale_entry_applies_to_no_mutant(key, sources, match_count):
    matches = match_entries([key], sources)
    assert not matches.reasons
    [message] = matches.unused_messages
    assert f"matches {match_count} mutants" in message


def test_stale_entry_does_not_match_the_mutant_of_another_entry():
    stale_key = tuple(text.replace("mean", "level") for text in NOISE_KEY)
    matches = match_entries([NOISE_KEY, stale_key], {"a.py": NOISE_SOURCE})
    assert (len(matches.reasons), len(matches.unused_messages)) == (1, 1)


def test_every_entry_of_a_released_list_is_loaded(tmp_path):
    file = tmp_path / "audit/equivalent/numerics.toml"
    file.parent.mkdir(parents=True)
    file.write_text(RELEASED_LIST, encoding="utf-8")
    reasons = load_equivalents(tmp_path)
    sources = {"src/minimaxlab/numerics/bumps.py": RELEASED_SOURCE}
    matches = match_entries(reasons, sources)
    assert list(reasons.values()) == [
        "The wider bracket holds the same peak",
        "The allowance for rounding stays far below the accuracy of the result",
    ]
    assert [mutant.line for mutant in matches.reasons] == [3]
    assert "1.5e-10" in matches.unused_messages[0]  # a tolerance needs no entry

    file.write_text(RELEASED_LIST.replace("wrong", "mutated"), encoding="utf-8")
    with pytest.raises(UsageError, match=r"numerics\.toml must hold .* got KeyError: 'wrong'"):
        load_equivalents(tmp_path)
