"""The closed forms for clipped weights, against reference values and adaptive quadrature."""

import math

import numpy as np
import pytest
from scipy.integrate import quad

from minimaxlab.moments.exponents import compute_balanced_threshold, compute_truncated_bound
from minimaxlab.moments.truncation import Truncation, find_best_threshold


def test_truncated_mass_and_second_moment_match_reference():
    law = Truncation(0.75, 10)
    assert (law.truncated_mass, law.second_moment) == pytest.approx(
        (0.219301330366, 2.06801330366), rel=1e-10
    )


@pytest.mark.parametrize("gamma", [0.2, 0.5, 0.5 + 1e-12, 0.8])
def test_moments_agree_with_quadrature(gamma):
    law = Truncation(gamma, 3)
    first_moment, second_moment = (
        quad(lambda x, k=k: min((1 - gamma) * x**-gamma, 3) ** k, 0, 1, points=[law.source_tail])[0]
        for k in (1, 2)
    )
    assert (1 - law.truncated_mass, law.variance) == pytest.approx(
        (first_moment, second_moment - first_moment**2), rel=1e-7
    )


@pytest.mark.parametrize(
    ("gamma", "expected"),
    [(0.75, [-0.125, -0.1250, -0.2500, -0.0714]), (0.4, [-0.300, -0.3011, -0.4978, -0.2143])],
)
def test_exponents_are_the_reference_values(gamma, expected):
    alpha, sample_sizes = (1 - gamma) / gamma, 10.0 ** np.arange(8, 13)

    def compute_errors(n):
        target, source = (compute_balanced_threshold(n**-0.5, a) for a in (alpha, 1 / gamma))
        errors = [
            Truncation(gamma, t).compute_rmse(n)
            for t in (target, find_best_threshold(gamma, n), source)
        ]
        return [compute_truncated_bound(n**-0.5, alpha), *errors]

    slopes = np.polyfit(np.log(sample_sizes), np.log([compute_errors(n) for n in sample_sizes]), 1)[
        0
    ]
    assert slopes == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize(
    ("gamma", "threshold", "expected_message"),
    [(1, 2, "gamma"), (0.5, 0.1, "threshold"), (0.5, math.inf, "finite")],
)
def test_invalid_parameters_raise_value_error(gamma, threshold, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        Truncation(gamma, threshold)
