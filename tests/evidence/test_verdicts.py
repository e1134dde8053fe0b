import json
import math
import warnings
from fractions import Fraction

import numpy as np
import pytest
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st

from minimaxlab import evidence as ev
from minimaxlab.evidence import formatting
from minimaxlab.evidence.display import outputs


@pytest.fixture
def outputs_shown(monkeypatch):
    displays = []
    monkeypatch.setattr(outputs, "_display_bundle", lambda *parts: displays.append(parts))
    return displays


@pytest.mark.parametrize(
    ("requirement", "value", "verdict"),
    [
        (ev.equals(0, 1), 0.4, "holds"),
        (ev.equals(0, 1), 0.8, "inconclusive"),
        (ev.equals(0, 1), -1.6, "refuted"),
        (ev.at_most(0), -9, "holds"),
        (ev.at_most(0), 0.2, "inconclusive"),
        (ev.at_least(0), -0.6, "refuted"),
        (ev.between(1, 3), 2, "holds"),
        (ev.at_most(0), math.nan, "inconclusive"),
    ],
)
def test_a_verdict_needs_the_whole_interval(requirement, value, verdict):
    assert requirement.judge(ev.numerical(value, 0.5)) == verdict


@settings(derandomize=True)
@given(st.floats(-9, 9), st.floats(0, 3), st.floats(0, 3))
def test_a_wider_interval_never_reverses_a_verdict(value, error, extra):
    narrow_verdict, wide_verdict = (
        ev.equals(1, 2).judge(ev.numerical(value, e)) for e in (error, error + extra)
    )
    assert wide_verdict in (narrow_verdict, "inconclusive")


def test_nan_and_short_runs_never_hold():
    with_nan = ev.mean(np.append(np.arange(99.0), np.nan))
    short_run, constant_run = ev.mean(np.arange(5.0)), ev.mean(np.ones(100))
    for estimate in (with_nan, ev.largest([ev.numerical(1), with_nan]), short_run, constant_run):
        assert ev.at_most(1e9).judge(estimate) == "inconclusive"


def test_exact_evidence_is_exact():
    assert (
        ev.equals(Fraction(1, 3)).judge(ev.exact(Fraction(1, 3)) + Fraction(1, 10**40)) == "refuted"
    )
    root = ev.exact(arb(2).sqrt())
    assert root.low**2 < 2 < root.high**2
    assert (root * 0.1).evidence == "numerical"
    with pytest.raises(TypeError, match="rational or a ball"):
        ev.exact(0.5)


@pytest.mark.parametrize("value", [2, 2.0, "2e0"])
def test_equal_numbers_in_different_notation_are_one_parameter_value(value):
    namespace = {"gamma": value}
    ev.Chapter(namespace, source="", gamma=ev.above_one(1.2, 6))
    assert repr(namespace["gamma"]) == "2.0"


@pytest.mark.parametrize("value", [1, math.nan, math.inf, "two", True, None, [2]])
def test_bad_parameters_are_named(value):
    with pytest.raises(ev.BadParameter, match=r"gamma must be a number from 1\.2 to 6"):
        ev.Chapter({"gamma": value}, source="", gamma=ev.above_one(1.2, 6))


def test_the_table_is_shown_before_an_unexpected_verdict_fails(outputs_shown):
    chapter = ev.Chapter({}, source="Lemma 0")
    chapter.claim("markup", "<script>1</script>", ev.numerical(math.nan), ev.at_most(1))
    chapter.control("passes", "A control that holds", ev.numerical(0), ev.at_most(1))
    with pytest.raises(ev.UnexpectedVerdict, match=r"markup: inconclusive.* passes: holds"):
        chapter.verdicts()
    [(bundle, metadata)] = outputs_shown
    assert "<script>" not in bundle["text/html"]
    assert "A control that holds" in json.dumps(metadata, allow_nan=False)


def test_a_chapter_turns_the_engines_deprecation_warnings_into_errors():
    warnings.resetwarnings()
    ev.Chapter({}, source="")
    for module in ("minimaxlab.overlap.equal_cell.local_systems", "__main__"):
        with pytest.raises(DeprecationWarning):
            warnings.warn_explicit("going away", DeprecationWarning, "file.py", 1, module)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (-0.0, "0"),
        (np.float64(-1.23456), "−1.235"),
        (1e30, "10³⁰"),
        (2.5e-7, "2.5×10⁻⁷"),
        (12345, "12,345"),
    ],
)
def test_format_number(value, text):
    assert formatting.format_number(value) == text


@pytest.mark.parametrize(
    "make",
    [
        lambda: ev.between(2, 1),
        lambda: ev.equals(1, tolerance=-0.1),
        lambda: ev.at_most(math.nan),
        lambda: ev.at_least(math.inf),
    ],
)
def test_a_requirement_that_nothing_could_meet_is_refused(make):
    with pytest.raises(ValueError, match=r"must not exceed|negative|finite"):
        make()


def test_a_repeated_id_cannot_erase_a_refuted_claim():
    chapter = ev.Chapter({}, source="")
    chapter.claim("bound", "", ev.exact(2), ev.at_most(1))
    for record in (chapter.claim, chapter.control, lambda *row: chapter.measure(*row[:3])):
        with pytest.raises(ValueError, match="duplicate id 'bound'"):
            record("bound", "", ev.exact(0), ev.at_most(1))
    assert chapter.claims["bound"].verdict == "refuted"


def test_a_claim_after_the_table_is_an_error(outputs_shown):
    chapter = ev.Chapter({}, source="")
    chapter.claim("early", "", ev.exact(0), ev.at_most(1))
    chapter.verdicts()
    with pytest.raises(ev.OutOfOrder, match="would be lost"):
        chapter.claim("late", "", ev.exact(2), ev.at_most(1))


@pytest.mark.parametrize(
    ("observed", "options", "message"),
    [
        (0.5, {}, "plain float"),
        (ev.exact(0), {"expected": "inconclusive"}, "holds or refuted"),
        (ev.exact(0), {"origin": "paper"}, "source or ours"),
    ],
)
def test_a_mistyped_claim_is_named_at_once(observed, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ev.Chapter({}, source="").claim("id", "", observed, ev.at_most(1), **options)


def test_tightness_is_derived_and_a_loose_bound_says_so(outputs_shown):
    chapter = ev.Chapter({}, source="Lemma 0", origin="ours")
    chapter.claim("upper", "", ev.exact(1), ev.at_most(4))
    chapter.claim("lower", "", ev.exact(5000), ev.at_least(2), origin="source")
    chapter.claim("no_bound", "", ev.exact(1), ev.at_most(4), tightness=None)
    chapter.claim("negative", "", ev.exact(-2), ev.at_most(-1))
    chapter.verdicts()
    [(bundle, metadata)] = outputs_shown
    records = metadata["minimaxlab"]["claims"]
    assert [record["tightness"] for record in records] == [0.25, 0.0004, None, None]
    assert [record["origin"] for record in records] == ["ours", "source", "ours", "ours"]
    assert bundle["text/html"].count("loose: 2,500-fold") == 1


def test_a_measurement_has_an_interval_and_no_verdict(outputs_shown):
    chapter = ev.Chapter({"gamma": 2}, source="", gamma=ev.real(1, 3))
    chapter.claim("bound", "", ev.exact(0), ev.at_most(1))
    chapter.measure("gain", "The gain", ev.numerical(7, 1))
    chapter.verdicts()
    [(bundle, metadata)] = outputs_shown
    [measurement] = metadata["minimaxlab"]["measurements"]
    assert measurement["interval"] == [6, 8]
    assert "verdict" not in measurement
    assert list(chapter.claims) == ["bound"]
    assert all("With gamma = 2.0" in text for text in bundle.values())


@pytest.mark.parametrize(
    ("samples", "expected_text"),
    [
        ([False] * 50, "0 (≤ 0.14)"),
        ([True] * 50, "1 (≥ 0.86)"),
        (np.ones(50), "1 (unbounded)"),
        (np.arange(100_000) > 2, "0.99997 ± 1.7×10⁻⁵"),
    ],
)
def test_a_simulated_value_is_never_tabled_as_exact(outputs_shown, samples, expected_text):
    ev.table(["p"], [[ev.mean(samples)]])
    assert outputs_shown[0][0]["text/plain"] == f"p\n{expected_text}"


@pytest.mark.parametrize(
    ("value", "expected_text"),
    [(0.996, "99.6%"), (0.99996, "99.996%"), (0.0004, "0.04%"), (0.954, "95%"), (1, "100%")],
)
def test_a_percentage_is_not_rounded_to_zero_or_one_hundred(value, expected_text):
    assert formatting.format_percent(value) == expected_text


SYMMETRIC = np.linspace(-1, 1, 1001)


@pytest.mark.parametrize(
    ("observed", "requirement", "expected_advice"),
    [
        (ev.mean(SYMMETRIC), ev.at_most(0), "seems attained"),
        (ev.numerical(1), ev.at_most(1), "seems attained"),
        (ev.mean(SYMMETRIC), ev.equals(0), "give the requirement a tolerance"),
        (ev.mean(np.ones(100)), ev.at_most(2), "all equal"),
        (2 * ev.mean(np.random.default_rng(0).pareto(1.2, 10**5)), ev.at_most(99), "infinite"),
        (ev.numerical(1, 0.5), ev.equals(1, 0.1), "more accurately"),
        (ev.mean(SYMMETRIC), ev.equals(0, 0.01), "Raise `effort`"),
        (ev.mean(np.ones(5)), ev.at_most(2), "Raise `effort`"),
    ],
)
@pytest.mark.usefixtures("outputs_shown")
def test_an_inconclusive_verdict_says_what_would_decide_it(observed, requirement, expected_advice):
    chapter = ev.Chapter({"effort": 1}, source="")
    chapter.claim("bound", "", observed, requirement)
    with pytest.raises(ev.UnexpectedVerdict, match=expected_advice) as error:
        chapter.verdicts()
    assert ("effort" in str(error.value)) == ("effort" in expected_advice)


def test_only_a_bound_at_every_point_is_called_certified(outputs_shown):
    domain = {"x": ev.real(0, 1 - 1e-13)}
    maximum, chapter = ev.certify_maximum(lambda x: x, domain), ev.Chapter({}, source="")
    chapter.claim("upper", "", maximum, ev.at_most(2))
    chapter.claim("negated", "", ev.smallest([-maximum, 5]), ev.at_least(-2))
    chapter.claim("minimum", "", ev.certify_minimum(lambda x: x, domain), ev.at_least(-1))
    chapter.claim("lower", "", maximum, ev.at_least(0.5))
    chapter.claim("least_maximum", "", ev.smallest([maximum, 3 * maximum]), ev.at_most(2))
    chapter.claim("absolute", "", abs(ev.certify_maximum(lambda x: -x, domain)), ev.at_most(0.5))
    assert [c.scope for c in chapter.claims.values()] == ["certified"] * 3 + ["instances"] * 3
    chapter.verdicts()
    assert "x ∈ [0, 0.999999]" in outputs_shown[0][0]["text/plain"]


def test_dividing_a_certificate_keeps_the_enclosure():
    third = ev.certify_maximum(lambda n: n, {"n": ev.whole(0, 1)}) / 3.0
    assert third.low <= Fraction(1, 3) <= third.high
