"""The exact risk and the bounds, against enumeration, reference values and closed forms."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minimaxlab.histogram import fit_histogram
from minimaxlab.histogram.bounds import (
    SHARP,
    SHARP_NONEMPTY,
    compute_bandwidth_bound,
    compute_mesh_bound,
    compute_partition_bound,
    compute_rate_bound,
)
from minimaxlab.histogram.finite import PartitionLaw
from minimaxlab.histogram.risk import Cell, compute_exact_risk

HALF, QUARTER = Fraction(1, 2), Fraction(1, 4)
EXPECTED_RISKS = [
    "17/80",
    "4307/20000",
    "931/5000",
    "20053/125000",
    "1132001/8000000",
    "255137587/2000000000",
]


@pytest.mark.parametrize("m", range(6))
def test_formula_and_enumeration_match_reference_risks(m):
    law = PartitionLaw.build_example()
    assert compute_exact_risk(law.cells.values(), m, default=QUARTER) == Fraction(EXPECTED_RISKS[m])
    assert law.compute_expectation(lambda s: law.compute_loss(s, default=QUARTER), m) == Fraction(
        EXPECTED_RISKS[m]
    )


def test_fit_histogram_has_reference_risk():
    law = PartitionLaw.build_example()

    def compute_loss(sample):
        x, y = [o.cell / 3 for o in sample], [o.y for o in sample]
        fitted_values = fit_histogram(x, y, bins=3, default=0.25).values
        return sum(
            o.probability * (fitted_values[o.cell] - law.regression[o.point]) ** 2
            for o in law.outcomes
        )

    assert law.compute_expectation(compute_loss, 5) == pytest.approx(0.127568793500, abs=1e-12)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    points=st.lists(
        st.tuples(st.integers(1, 9), st.fractions(0, 1, max_denominator=4), st.integers(0, 1)),
        min_size=1,
        max_size=3,
    ),
    m=st.integers(0, 3),
    default=st.fractions(0, 1, max_denominator=3),
)
def test_risk_identity_and_sharp_bound_hold_by_enumeration(points, m, default):
    weights, regression, labels = zip(*points, strict=True)
    law = PartitionLaw.from_bernoulli(
        [Fraction(w, sum(weights)) for w in weights], regression, labels
    )
    enumerated_risk = sum(
        p * law.compute_loss(s, default=default) for p, s in law.enumerate_samples(m, ordered=True)
    )
    assert compute_exact_risk(law.cells.values(), m, default=default) == enumerated_risk
    assert enumerated_risk <= compute_partition_bound(
        law.cells.values(), m, SHARP_NONEMPTY if m else SHARP
    )


def test_reduced_bias_constant_first_fails_at_m_74():
    cells = list(PartitionLaw.from_bernoulli([HALF, HALF], [0, 1], [0, 0]).cells.values())
    reduced_constants = (Fraction(24, 100), 1)
    violating_sizes = [
        m
        for m in range(80)
        if compute_exact_risk(cells, m, default=0)
        > compute_partition_bound(cells, m, reduced_constants)
    ]
    assert violating_sizes[0] == 74


def test_zero_mass_cells_are_ignored():
    cells = [Cell(HALF, HALF, QUARTER, oscillation=HALF, multiplicity=2), Cell(0, 1, 1, 1, 1)]
    assert compute_partition_bound(cells, 2) == 2 * QUARTER + Fraction(6 * 2, 3)
    assert compute_exact_risk(cells, 2, default=0) == compute_exact_risk(cells[:1], 2, default=0)


def test_mass_rounded_above_one_is_clipped():
    law = PartitionLaw.from_bernoulli([0.5, 0.5 + 2e-16], [0.5, 0.5], [0, 0])
    assert compute_exact_risk(law.cells.values(), 10, default=0) == pytest.approx(0.025)


def test_holder_bounds_match_known_values():
    holder_class = {"beta": 0.5, "dim": 4, "holder_constant": 3}  # so 2 C² d^β = 36
    assert compute_mesh_bound(31, 2, **holder_class) == pytest.approx(36 / 2 + 6 * 16 / 32)
    assert compute_bandwidth_bound(32, 0.5, **holder_class) == pytest.approx(36 / 2 + 6 * 16 / 2)
    assert compute_rate_bound(32, **holder_class) == pytest.approx((36 + 96) / 2)


def test_int8_parameters_do_not_overflow_in_bounds():
    holder_class = {"beta": 1, "dim": np.int8(9), "holder_constant": 0}
    assert compute_mesh_bound(np.int8(127), np.int8(2), **holder_class) == 24
    assert compute_rate_bound(np.int8(1), **holder_class) == 6 * 512
    assert compute_partition_bound([Cell(1, 0, 0)], np.int8(127)) == Fraction(6, 128)


def test_laws_and_bounds_reject_invalid_parameters():
    with pytest.raises(ValueError, match="sum to 1"):
        PartitionLaw.from_bernoulli([HALF], [HALF], [0])
    with pytest.raises(ValueError, match="non-negative"):
        PartitionLaw.from_bernoulli([1], [2], [0])
    with pytest.raises(ValueError, match="more than 1,000,000 samples"):
        PartitionLaw.build_example().compute_expectation(len, 100)
    with pytest.raises(ValueError, match="m must be an integer, at least 1"):
        compute_rate_bound(0, beta=1, dim=1, holder_constant=1)
    with pytest.raises(ValueError, match="bandwidth must lie"):
        compute_bandwidth_bound(5, 2, beta=1, dim=1, holder_constant=1)
