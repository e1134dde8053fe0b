"""What the pages say of scopes and witnesses."""

from dataclasses import replace
from types import SimpleNamespace

from minimaxlab import evidence as ev
from minimaxlab.publish.pages import scoreboard


def build_outcomes():
    chapter, domain = ev.Chapter({}, source="Lemma 1"), {"p": ev.real(0, 1)}
    searched = ev.search_maximum(lambda p: p * (1 - p), domain, evaluations=50)
    certified = ev.certify_maximum(lambda p: p * (1 - p), domain)
    undecided = replace(certified, high=2)
    chapter.claim("searched", "Searched", searched, ev.at_most(1))
    chapter.claim("certified", "p < 2", certified, ev.at_most(1))
    chapter.claim("undecided", "Undecided", undecided, ev.at_most(1))
    chapter.claim("false", "False", certified, ev.at_most(0.2), expected="refuted")
    chapter.control("control", "Control", certified, ev.at_most(0.2))
    file = SimpleNamespace(page="lemma.ipynb", title="Lemma", caption="")
    return [SimpleNamespace(chapter=file, claims=[c.record({}) for c in chapter.claims.values()])]


def test_only_claims_that_hold_count_as_certified_or_searched():
    outcomes = build_outcomes()
    assert "2 held (1\xa0certified, 1\xa0searched)" in scoreboard.format_scoreboard(outcomes)
    totals = scoreboard.format_certified_totals(outcomes)
    assert "proves 1 claim on" in totals
    assert "no counterexample to 1 claim." in totals
    certificates = scoreboard.format_certificates(outcomes)
    assert certificates.count("<li>") == 1
    assert "p &lt; 2" in certificates
    assert "certified over p ∈ [0, 1]" in certificates


def test_refutation_names_its_witness():
    assert "Observed 0.25 at p = 0.5;" in scoreboard.format_refutations(build_outcomes())
