"""Searches of a domain, against functions whose extremes are known."""

import math
import random
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from scipy.special import bdtrc

from minimaxlab import evidence as ev
from minimaxlab.evidence import formatting
from minimaxlab.evidence.advice import suggest_remedy

UNIT = {"x": ev.real(0, 1)}
BINOMIAL = {"n": ev.whole(1, 10_000), "p": ev.real(0, 1)}


def compute_tail_at_mean(n, p):
    """Greenberg and Mohri: above 1/4, which is approached at n = 2 as p falls to 1/2."""
    return bdtrc(math.ceil(n * p) - 1, n, p) if n * p > 1 else 1


def make_claim(observed, requirement):
    chapter = ev.Chapter({}, source="Lemma 1")
    chapter.claim("bound", "A bound", observed, requirement)
    return chapter, chapter.claims["bound"]


def test_maximum_of_mixed_parameters_has_a_short_witness():
    def compute_value(x, n, shape):
        return {"flat": 0, "peak": 1 - (x - 0.3) ** 2 - math.log(n / 700) ** 2}[shape]

    domain = UNIT | {"n": ev.whole(1, 10**6), "shape": ev.one_of("flat", "peak")}
    worst = ev.search_maximum(compute_value, domain)
    assert (worst.value, worst.witness) == (1, {"x": 0.3, "n": 700, "shape": "peak"})
    assert (worst.scope, worst.domain, worst.open_ends) == ("searched", domain, {"high"})


@pytest.mark.parametrize("seed", range(3))
def test_printed_witness_is_on_the_failing_side_of_a_jump(seed):
    worst = ev.search_minimum(compute_tail_at_mean, BINOMIAL, rng=seed)
    assert worst.value == compute_tail_at_mean(**worst.witness) == pytest.approx(0.25, abs=1e-6)
    printed = formatting.format_witness(make_claim(worst, ev.at_least(0.26))[1].record({}))
    assert eval(f"dict({printed})") == worst.witness


@pytest.mark.parametrize("budget", [10, 11, 37, 500])
def test_search_stays_within_the_budget_and_the_domain(budget):
    domain = {"x": ev.real(-1 / 3, 2 / 3), "n": ev.whole(-5, 10**20), "fixed": ev.real(2, 2)}
    points = set()

    def record_point(x, n, fixed):
        points.add((float(x), n, float(fixed)))
        return math.sin(50 * float(x)) + n % 3

    ev.search_maximum(record_point, domain, evaluations=budget)
    assert budget // 2 < len(points) <= budget
    for x, n, fixed in points:
        assert (-1 / 3 <= x <= 2 / 3, type(n), -5 <= n <= 10**20, fixed) == (True, int, True, 2)


def test_range_with_no_upper_end_is_searched_on_a_logarithmic_scale():
    worst = ev.search_maximum(lambda n: -abs(math.log(n / 123_456)), {"n": ev.whole(1, math.inf)})
    assert worst.witness == {"n": 123_456}


def test_small_domain_is_enumerated_exactly_and_refutes_both_ways():
    worst = ev.search_maximum(lambda n: Fraction(n % 97, 3), {"n": ev.whole(1, 200)})
    assert (worst.value, worst.evidence, worst.witness) == (32, "exact", {"n": 96})
    assert ev.at_least(33).judge(worst) == "refuted"


@pytest.mark.parametrize(
    "function",
    [
        lambda n, p: 1 + n * p * math.exp(-n * p),  # a ridge of maxima
        lambda n, p: 1 + p * (1 - p),  # n has no effect
        lambda n, p: -compute_tail_at_mean(n, p),
    ],
)
def test_last_bits_of_the_function_do_not_change_the_witness(function):
    noise = random.Random(0)
    perturbed = ev.search_maximum(
        lambda n, p: function(n, p) * (1 + noise.uniform(-4e-16, 4e-16)), BINOMIAL
    )
    assert perturbed.witness == ev.search_maximum(function, BINOMIAL).witness


def test_seed_determines_the_points():
    def list_points(rng):
        points = []
        ev.search_maximum(lambda x: points.append(float(x)) or x, UNIT, evaluations=50, rng=rng)
        return points

    assert list_points(1) == list_points(np.random.default_rng(1)) != list_points(2)


def test_nan_is_inconclusive_and_names_its_point():
    worst = ev.search_maximum(lambda x: x * np.log(x), UNIT)
    chapter, claim = make_claim(worst, ev.at_most(1))
    assert claim.verdict == "inconclusive"
    with pytest.raises(ev.UnexpectedVerdict, match=r"inconclusive at x = 0\. .* undefined"):
        chapter.verdicts()


def test_exception_names_its_point():
    with pytest.raises(ZeroDivisionError, match=r"function with x = 0\.0"):
        ev.search_maximum(lambda x: 1 / x, UNIT)


def test_infinite_value_refutes():
    assert ev.at_most(1).judge(ev.search_maximum(lambda x: -np.log(x), UNIT)) == "refuted"


def test_cancellation_is_no_counterexample():
    worst = ev.search_maximum(lambda x: (1 - np.cos(x)) / x**2, {"x": ev.real(1e-8, 1)})
    assert worst.value > 0.6
    assert ev.at_most(0.5, 1e-9).judge(worst) == "inconclusive"


def test_estimate_keeps_its_numerical_error():
    worst = ev.search_maximum(lambda x: ev.numerical(x, error=0.25), UNIT, evaluations=50)
    assert (worst.low, worst.high) == (0.75, 1.25)


def test_simulated_witness_is_evaluated_on_fresh_replications():
    def draw_noise(rng, size, x):
        return np.random.default_rng([rng.integers(2**32), hash(x)]).normal(size=size)

    scores = []
    for seed in range(20):
        worst = ev.search_maximum(draw_noise, UNIT, evaluations=60, replications=100, rng=seed)
        scores.append(worst.value / worst.standard_error)
    assert abs(np.mean(scores)) < 0.75  # the largest of 60 would average 2.3


def test_simulated_search_finds_low_coverage():
    def draw_coverage(rng, size, p):
        estimate = rng.binomial(40, p, size) / 40
        return abs(estimate - p) <= 1.96 * np.sqrt(estimate * (1 - estimate) / 40)

    domain = {"p": ev.real(0.02, 0.5)}
    worst = ev.search_minimum(draw_coverage, domain, evaluations=200, replications=20_000)
    assert worst.witness["p"] < 0.025
    assert (worst.replications, ev.at_least(0.9).judge(worst)) == (20_000, "refuted")


def test_claim_that_a_witness_proves_has_no_searched_scope():
    worst = ev.search_maximum(lambda x: x, UNIT, evaluations=50)
    assert make_claim(worst, ev.at_least(0.5))[1].record({})["scope"] == "instances"
    assert "cannot show" in suggest_remedy(make_claim(worst, ev.at_least(2))[1], None)


def test_tables_show_the_domain_or_the_witness(capsys):
    worst = ev.search_maximum(lambda n, p: p / n, BINOMIAL, evaluations=50)
    chapter, claim = make_claim(worst, ev.at_most(2))
    chapter.control("tighter", "A false bound", worst, ev.at_most(0.5))
    lines = formatting.format_text_table([c.record({}) for c in chapter.claims.values()])
    notes = ["searched over n ∈ {1, …, 10000}, p ∈ [0, 1]", "witness: n = 1, p = 1"]
    assert [line.strip() for line in lines.splitlines()[2::3]] == notes
    chapter.verdicts()
    output = capsys.readouterr().out
    assert claim.verdict == "holds"
    assert all(f"<small>{note}</small>" in output for note in notes)


@pytest.mark.parametrize(
    ("function", "options", "expected_message"),
    [
        (3, {}, "function must be callable; got 3"),
        (lambda x: [x, x], {}, r"one real number or an estimate; got \[0.0, 0.0\]"),
        (lambda x: (x - 1) ** 0.5, {}, "one real number"),
        (lambda x: ev.mean(np.arange(30)), {}, "pass replications"),
        (lambda rng, size, x: x, {"replications": 100}, "100 numbers for size=100; got 0.0"),
        (lambda x: x, {"evaluations": 0}, "evaluations must be an integer, at least 10; got 0"),
        (lambda x: x, {"rng": None}, "rng must be an integer"),
    ],
)
def test_search_rejects_bad_arguments(function, options, expected_message):
    with pytest.raises((TypeError, ValueError), match=expected_message):
        ev.search_maximum(function, UNIT, **options)


def test_importing_evidence_loads_no_optimizer():
    code = (
        "import sys, minimaxlab.evidence; print({'scipy.optimize', 'scipy.stats'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
