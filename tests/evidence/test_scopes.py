"""How scopes, domains and witnesses pass through arithmetic, verdicts and records."""

import json
import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from minimaxlab import evidence as ev
from minimaxlab.evidence.domains.validation import check_domain

DOMAIN = {"p": ev.real(0, 1)}


def make_searched(value, p=0.5):
    fields = {"domain": DOMAIN, "witness": {"p": p}, "open_ends": frozenset({"high"})}
    return replace(
        ev.numerical(value), scope="searched", uniform_ends=fields["open_ends"], **fields
    )


def make_certified(value, p=0.25, domain=DOMAIN):
    fields = {"domain": domain, "witness": {"p": p}, "uniform_ends": frozenset({"high"})}
    return replace(ev.exact(value), scope="certified", **fields)


@pytest.mark.parametrize(
    ("requirement", "expected"),
    [
        (ev.at_most(3), "holds"),
        (ev.at_most(1), "refuted"),
        (ev.at_least(1), "holds"),
        (ev.at_least(3), "inconclusive"),
        (ev.equals(2, 0.1), "holds"),
        (ev.equals(1, 0.1), "refuted"),
        (ev.equals(3, 0.1), "inconclusive"),
    ],
)
def test_searched_maximum_refutes_only_by_exceeding_a_bound(requirement, expected):
    assert requirement.judge(make_searched(2)) == expected


def test_arithmetic_keeps_the_scope_and_orients_the_open_end():
    derived = 10 - 2 * make_searched(2)
    assert (derived.scope, derived.domain, derived.witness) == ("searched", DOMAIN, {"p": 0.5})
    assert derived.open_ends == {"low"}
    assert abs(make_searched(2)).open_ends == {"high"}
    assert abs(make_searched(-2)).open_ends == {"low", "high"}


def test_float_factor_does_not_round_a_certified_enclosure():
    scaled = make_certified(Fraction(1, 3)) * 0.1 + 0.2
    assert scaled.low == scaled.high == Fraction(1, 3) * Fraction(0.1) + Fraction(0.2)


def test_comparison_has_no_scope_and_keeps_open_ends():
    gap = ev.difference(ev.exact(5), make_searched(2))
    assert (gap.scope, gap.domain, gap.witness) == ("instances", None, {"p": 0.5})
    assert gap.open_ends == {"low"}
    assert ev.ratio(make_searched(2), make_searched(3)).open_ends == {"low", "high"}


def test_largest_has_the_weakest_scope_and_the_witness_of_the_extreme():
    both = ev.largest([make_searched(1), make_certified(2)])
    assert (both.scope, both.witness, both.open_ends) == ("searched", {"p": 0.25}, {"high"})
    mixed = ev.smallest([make_certified(1), ev.exact(2)])
    assert (mixed.scope, mixed.domain) == ("instances", None)
    for combine in (ev.largest, ev.smallest):
        assert combine([0, make_certified(1)]).scope == "certified"


def test_labels_join_the_witness_and_the_domain():
    worst = ev.smallest({3: make_certified(2), 10: make_certified(1)}, names="m")
    assert worst.witness == {"m": 10, "p": 0.25}
    assert worst.domain == {"m": ev.one_of(3, 10)} | DOMAIN
    assert ev.largest({"a": ev.exact(1), "b": ev.numerical(math.nan)}).witness == {"case": "b"}


def test_merged_domain_has_no_uncovered_point():
    diagonal = {(1, 1): make_certified(1), (2, 2): make_certified(2)}
    assert ev.largest(diagonal, names=("d", "m")).domain["d"] == ev.one_of(2)
    narrow = {"p": ev.real(0, 0.5)}
    unequal = ev.largest({1: make_certified(1, domain=narrow), 2: make_certified(2)}, names="m")
    assert unequal.domain == {"m": ev.one_of(2)} | DOMAIN


def test_largest_rejects_keys_that_do_not_match_names():
    with pytest.raises(ValueError, match=r"names=\('d', 'm'\); got 1"):
        ev.largest({1: ev.exact(1)}, names=("d", "m"))


def test_record_has_scope_domain_and_witness_as_json():
    chapter = ev.Chapter({}, source="Lemma 1")
    certified = make_certified(1, Fraction(1, 4), {"p": ev.real(0, math.inf)})
    chapter.claim("a", "A", ev.largest({np.int64(3): certified}, names="m"), ev.at_most(1))
    record = json.loads(json.dumps(chapter.claims["a"].record({}), allow_nan=False))
    assert (record["scope"], record["witness"]) == ("certified", {"m": 3, "p": 0.25})
    assert record["domain"] == {
        "m": {"kind": "choice", "edges": [3]},
        "p": {"kind": "real", "edges": [0, None]},
    }


def test_unbounded_range_validates_values():
    assert check_domain({"n": ev.whole(1, math.inf)})["n"].validate("n", 1e12) == 10**12


@pytest.mark.parametrize(
    ("domain", "expected_message"),
    [
        ([ev.real(0, 1)], "domain must be a dict"),
        ({}, "at least one parameter"),
        ({1: ev.real(0, 1)}, "a parameter's name; got 1"),
        ({"p": (0, 1)}, r"domain\['p'\] must be an ev.real"),
        ({"p": ev.one_of()}, "at least one choice"),
        ({"p": ev.real(1, 0)}, "got low=1 and high=0"),
        ({"p": ev.real(-math.inf, 0)}, "finite low"),
        ({"p": ev.real(0, math.nan)}, "high=nan"),
        ({"n": ev.whole(1, 2.5)}, "integer ends"),
    ],
)
def test_check_domain_rejects_malformed_domain(domain, expected_message):
    with pytest.raises((TypeError, ValueError), match=expected_message):
        check_domain(domain)


def test_rounding_does_not_choose_among_tied_labels():
    worst = ev.largest({"first": ev.numerical(1), "second": ev.numerical(1 + 2e-16)})
    assert (worst.witness, worst.value) == ({"case": "first"}, 1 + 2e-16)
