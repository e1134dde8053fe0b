"""Certificates of known extreme values, and the inputs that must not get one."""

import itertools
import math
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from flint import arb, ctx
from scipy import special

from minimaxlab import evidence as ev

UNIT = {"x": ev.real(0, 1)}
POSITIVE_INTEGERS = {"n": ev.whole(1, math.inf)}


def assert_encloses(bound, expected, tolerance=1e-6):
    assert bound.low - 1e-14 <= expected <= bound.high + 1e-14
    assert bound.high - bound.low <= tolerance


def compute_bump_slope(z):
    return 2 * z / (1 - z**2) ** 2 * np.exp(1 - 1 / (1 - z**2))


def compute_cell_risk(m, p, c):
    terms = (math.comb(m, k) * p**k * (1 - p) ** (m - k) / k for k in range(1, m + 1))
    return (m + 1) * p * (c * (1 - c) * sum(terms) + c**2 * (1 - p) ** m)


@pytest.mark.parametrize(
    ("function", "domain", "expected"),
    [
        (compute_bump_slope, {"z": ev.real(0, 0.99)}, compute_bump_slope(3**-0.25)),
        (lambda x: np.sqrt(1 - x * x) + x, UNIT, math.sqrt(2)),
        (lambda x: -(x**x), {"x": ev.real(0.01, 1)}, -math.exp(-1 / math.e)),
        (lambda x: special.entr(x) + special.entr(1 - x), UNIT, math.log(2)),
        (lambda x: np.minimum(3 * x, 1 - x), UNIT, 0.75),
        (lambda x: 1 - abs(x - 0.3) ** 0.5, UNIT, 1),
        (lambda x: np.sin(x) + np.cos(x), {"x": ev.real(-20, 20)}, math.sqrt(2)),
        (lambda x: np.log(x) / x, {"x": ev.real(1e-30, 1e30)}, 1 / math.e),
        (lambda x, y: x * y * (1 - x - y), UNIT | {"y": ev.real(0, 1)}, 1 / 27),
        (lambda n: n * (7 - n), {"n": ev.whole(-(10**9), 10**9)}, 12),
        (lambda n: (-1) ** n / n, {"n": ev.whole(1, 9)}, 0.5),
        (lambda x: 3, UNIT, 3),
        (lambda x: x, {"x": ev.real(2, 2)}, 2),
        (lambda x: np.exp(np.array([1, -1]) * x).sum(), UNIT, 2 * math.cosh(1)),
        (lambda x: np.float64(2) ** x + Fraction(1, 2) * x + arb.pi() * 0 * x, UNIT, 2.5),
    ],
)
def test_maximum_encloses_known_value(function, domain, expected):
    assert_encloses(ev.certify_maximum(function, domain), expected)


@pytest.mark.parametrize(
    ("function", "domain", "expected"),
    [
        (lambda n: n / (n + 1), POSITIVE_INTEGERS, 1),
        (lambda n: (1 + 1 / n) ** n, POSITIVE_INTEGERS, math.e),
        (lambda n: (1 - 1 / n) ** n, {"n": ev.whole(2, math.inf)}, 1 / math.e),
        (lambda n: np.log(n) / n, POSITIVE_INTEGERS, math.log(3) / 3),
        (lambda n: n**2 / 2**n, POSITIVE_INTEGERS, 9 / 8),
        (lambda n: np.sqrt(n + 5) / np.sqrt(4 * n + 30), POSITIVE_INTEGERS, 0.5),
        (lambda x: x * np.exp(-x), {"x": ev.real(-3, math.inf)}, 1 / math.e),
        (lambda x: np.exp(-((x - 1e9) ** 2)), {"x": ev.real(0, math.inf)}, 1),
        (
            lambda x, n: x / (x + 1) * (1 / (x + 1)) ** n,
            {"x": ev.real(0, math.inf)} | POSITIVE_INTEGERS,
            0.25,
        ),
        (lambda n, x: n * x * (1 - x) / (n + x), POSITIVE_INTEGERS | UNIT, 0.25),
        (
            lambda n, m: n / (n + 1) + m / (m + 2),
            POSITIVE_INTEGERS | {"m": ev.real(0, math.inf)},
            2,
        ),
    ],
)
def test_maximum_over_unbounded_range_encloses_supremum(function, domain, expected):
    assert_encloses(ev.certify_maximum(function, domain), expected)


@pytest.mark.parametrize("m", [3, 10])
def test_whole_parameter_used_as_integer_is_enumerated(m):
    domain = {"m": ev.whole(m, m + 1), "p": ev.real(0, 1), "c": ev.real(0, 1)}
    bound = ev.certify_maximum(compute_cell_risk, domain)
    assert_encloses(bound, (m / (m + 1)) ** m)
    assert bound.witness == pytest.approx({"m": m, "p": 1 / (m + 1), "c": 1}, abs=1e-3)


def test_enumerated_whole_parameter_is_not_rounded():
    bound = ev.certify_maximum(lambda n: 1 / n if n % 2 else 0, {"n": ev.whole(2, 5)})
    assert bound.low < Fraction(1, 3) < bound.high


@pytest.mark.parametrize("n", [10**16, 1e16, np.int64(10**16)])
def test_numeric_choice_is_not_rounded(n):
    assert_encloses(ev.certify_maximum(lambda n: (1 + 1 / n) ** n, {"n": ev.one_of(n)}), math.e)


def test_numeric_choice_compares_with_other_choices():
    def compute_norm(order, x):
        if order == "zero":
            return 0
        return x if order == math.inf else {1: 2, 2.5: 3}[order] * x

    bound = ev.certify_maximum(compute_norm, {"order": ev.one_of("zero", 1, 2.5, math.inf)} | UNIT)
    assert (bound.high, bound.witness) == (3, {"order": 2.5, "x": 1})


@pytest.mark.parametrize(
    "convert_to_integer",
    [
        lambda n: n // 2,
        lambda n: 10**33 // n,
        lambda n: divmod(n, 2)[0],
        lambda n: math.floor(n / 2),
        lambda n: math.ceil(n / 2),
        lambda n: round(n / 2),
        lambda n: round(n, -1),
        lambda n: n % 10**17,
    ],
)
def test_result_of_integer_operation_is_not_rounded(convert_to_integer):
    def compute_power(n):
        k = convert_to_integer(n)
        return (1 + 1 / k) ** k

    domain = {"n": ev.whole(4 * 10**16, 4 * 10**16 + 1)}
    assert_encloses(ev.certify_maximum(compute_power, domain), math.e)


def test_minimum_reports_scope_domain_and_witness():
    def compute_loss(x, kind, n):
        return (x - 0.3) ** 2 + {"wide": 2, "narrow": 1}[kind] + abs(n - 4)

    domain = UNIT | {"kind": ev.one_of("wide", "narrow"), "n": ev.whole(1, 100)}
    bound = ev.certify_minimum(compute_loss, domain, tolerance=1e-10)
    assert_encloses(bound, 1, tolerance=1e-10)
    assert (bound.scope, bound.evidence, bound.domain) == ("certified", "exact", domain)
    assert list(bound.witness) == ["x", "kind", "n"]
    assert (bound.witness["kind"], type(bound.witness["n"])) == ("narrow", int)
    assert compute_loss(**bound.witness) == pytest.approx(float(bound.high), abs=1e-15)
    assert ev.certify_minimum(compute_loss, domain, tolerance=1e-10) == bound


def test_narrow_peak_is_found():
    bound = ev.certify_maximum(lambda x: x + 2 * np.exp(-1e20 * (x - 0.123) ** 2), UNIT)
    assert_encloses(bound, 2.123)
    assert ev.at_most(2).judge(bound) == "refuted"


def test_float_constant_is_its_binary_value_and_fraction_is_exact():
    assert ev.certify_maximum(lambda x: x * 0.1, UNIT).high == Fraction(0.1) != Fraction(1, 10)
    bound = ev.certify_maximum(lambda x: 3 * x, {"x": ev.real(0, Fraction(1, 3))})
    assert bound.low < 1 < bound.high


def catch_branch_error(x):
    try:
        return 5 if x > 0.5 else 0
    except Exception:
        return 0


def replace_cast_error(x):
    try:
        return math.exp(x)
    except TypeError:
        raise KeyError from None


@pytest.mark.parametrize(
    ("function", "expected_message"),
    [
        (lambda x: x if x < 0.5 else 0, "applies <"),
        (lambda x: max(x, 0.5), "min or max to a value that depends on x"),
        (lambda x: min(0.5, x), "min or max"),
        (lambda x: 9 * (x == 0.5), "applies =="),
        (lambda x: 9 * (x != 0.5), "applies !="),
        (lambda x: 9 * (x in {0.5}), "applies hash"),
        (lambda x: x or 9, "truth test"),
        (lambda x: np.where(np.float64(0.5) < x, 1, 0), "applies less"),
        (lambda x: np.max([x, 0.5]), "applies >"),
        (lambda x: np.clip(x, 0.2, 0.5), "applies"),
        (lambda x: float(x), "to float"),
        (lambda x: math.exp(x), "in place of the math module"),
        (lambda x: np.array([x], dtype=float)[0], "to float"),
        (lambda x: np.float64(x), "to float"),
        (lambda x: complex(x).real, "to float"),
        (lambda x: int(x), "conversion to int"),
        (lambda x: round(x), "applies round"),
        (lambda x: math.floor(x), "applies floor"),
        (lambda x: getattr(x, "real", 0), "attribute 'real'"),
        (lambda x: x % 0.5, "applies %"),
        (lambda x: special.gammaln(x), "applies gammaln"),
        (lambda x: np.exp(x, dtype=float), "without options"),
        (lambda x: x + math.nan, "finite real numbers; got nan"),
        (lambda x: x * 1j, "finite real numbers; got 1j"),
        (lambda x: None, "finite real numbers; got None"),
        (lambda x: [x, x], "finite real numbers"),
        (lambda x: (x * (1 - x) * np.ma.array([4, -9], mask=[0, 1])).sum(), "masked array"),
        (catch_branch_error, "applies >"),
        (replace_cast_error, "to float"),
    ],
)
def test_unsupported_operation_raises(function, expected_message):
    with pytest.raises(TypeError, match=expected_message):
        ev.certify_maximum(function, UNIT)


@pytest.mark.parametrize(
    ("function", "domain"),
    [
        (lambda n: math.log(n), {"n": ev.whole(1, 3)}),
        (lambda n: math.log(n) if n > 1 else 0, {"n": ev.whole(1, 3)}),
        (lambda n: str(n).count("9"), {"n": ev.whole(1, 100)}),
        (lambda n: {"3": 9}.get(f"{n}", 0), {"n": ev.whole(1, 5)}),
        (lambda n: sum(range(n)), POSITIVE_INTEGERS),
        (lambda n, x: 1 if n > x else 0, {"n": ev.whole(1, 3)} | UNIT),
    ],
)
def test_unsupported_operation_on_whole_parameter_raises(function, domain):
    with pytest.raises(TypeError, match="function"):
        ev.certify_maximum(function, domain)


@pytest.mark.parametrize("certify", [ev.certify_maximum, ev.certify_minimum])
@pytest.mark.parametrize(
    ("function", "domain", "expected_message"),
    [
        (lambda x: -1 / (x - 0.3) ** 2, UNIT, r"near x = 0\.(3|29999).*'divide'"),
        (lambda x: 0 * (1 / (3 * x - 1)), UNIT, r"near x = 0\.3333.*'divide'"),
        (lambda x: np.log(x), UNIT, "'log' may be undefined"),
        (lambda x: np.sin(x) / x, UNIT, "'divide' may be undefined"),
        (lambda x: np.sqrt(x - 1e-9), UNIT, "'sqrt' may be undefined"),
        (lambda x: (x - 0.5) ** 1.5, UNIT, "'power' may be undefined"),
        (lambda x: np.maximum(9, np.log1p(-x)), UNIT, "'log1p' may be undefined"),
        (lambda x, y: np.tanh(1 / (x - y)), UNIT | {"y": ev.real(0.4, 2)}, "'divide'"),
        (lambda n: 1 / (n - 70), {"n": ev.whole(1, 100)}, "near n = 70,"),
        (lambda n: 1 / (n - 2) if n else 0, {"n": ev.whole(1, 3)}, "near n = 2,"),
    ],
)
def test_singularity_raises(certify, function, domain, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        certify(function, domain)


def test_unbounded_function_raises():
    with pytest.raises(ValueError, match="near n = inf, where it may be unbounded"):
        ev.certify_maximum(lambda n: np.log(np.log(n + 1)), POSITIVE_INTEGERS)


def test_exhausted_budget_raises_and_restores_precision():
    precision = ctx.prec
    with pytest.raises(ValueError, match=r"tolerance=1e-06 .* max_boxes=5: the minimum is in \[-"):
        ev.certify_minimum(lambda x: np.sin(9 * x) * x, UNIT, max_boxes=5)
    assert ctx.prec == precision


def test_tolerance_below_float_resolution_raises():
    with pytest.raises(ValueError, match="resolution of floating point"):
        ev.certify_maximum(lambda x: x / 3, UNIT, tolerance=1e-30)


def test_too_many_enumerated_values_raise():
    with pytest.raises(ValueError, match=r"at most 2000 combinations .* n;"):
        ev.certify_maximum(lambda n: n % 7, {"n": ev.whole(1, 10**9)})


def test_function_that_differs_on_floats_raises():
    calls = itertools.count()
    for function in (lambda x: x + next(calls), lambda x: x + isinstance(x, float)):
        with pytest.raises(ValueError, match=r"must be deterministic.* at x = 1\.0"):
            ev.certify_maximum(function, UNIT)


def test_type_branch_that_agrees_at_the_witness_raises():
    with pytest.raises(ValueError, match=r"must be deterministic.* at x = 0\.38"):
        ev.certify_maximum(lambda x: 4 * x * (1 - x) if np.isscalar(x) else 0 * x, UNIT)


def test_cancellation_in_floats_does_not_block_certificate():
    bound = ev.certify_maximum(lambda x: (1e17 + x) - 1e17, UNIT)
    assert_encloses(bound, 1)


@pytest.mark.parametrize(
    "options", [{"tolerance": 0}, {"tolerance": math.nan}, {"max_boxes": 0}, {"max_boxes": 1.5}]
)
def test_invalid_option_raises(options):
    [(name, value)] = options.items()
    with pytest.raises(ValueError, match=f"{name} must be .*; got {value}"):
        ev.certify_maximum(lambda x: x, UNIT, **options)


def test_importing_evidence_does_not_load_certifier():
    script = (
        "import sys, minimaxlab.evidence;"
        " sys.exit('minimaxlab.evidence.domains.expressions' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
