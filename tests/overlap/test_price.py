import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.stats import norm

from minimaxlab.overlap.adaptive.price import (
    compute_cauchy_schwarz_bound,
    compute_chi_square,
    compute_constrained_risk_bound,
    compute_neyman_pearson_bound,
    find_worst_bump,
)
from minimaxlab.overlap.lemmas.testing_pair import BumpPair
from minimaxlab.overlap.propensities import Radial

PAIR = BumpPair(Radial([0.1, 0.6], 2.6), 1.7, 0.2, 0.7, 0.3)


def test_chi_square_in_2d_matches_sum_over_outcomes():
    x = np.stack(np.meshgrid(*[(np.arange(500) + 0.5) / 500] * 2), axis=-1)
    success_probability = PAIR.baseline + PAIR.compute_perturbation(x)
    mean_square = success_probability**2 / PAIR.baseline + (1 - success_probability) ** 2 / (
        1 - PAIR.baseline
    )
    assert compute_chi_square(PAIR) == pytest.approx(
        (PAIR.law(x) * (mean_square - 1)).mean(), rel=1e-3
    )


@pytest.mark.parametrize(("size", "distance"), [(0.1, 1.0), (0.003, 2.2), (1.5, 0.4)])
def test_neyman_pearson_bound_matches_linear_program(size, distance):
    edges = np.linspace(-7, 9, 801)
    null_masses, alternative_masses = np.diff(norm.cdf(edges)), np.diff(norm.cdf(edges - distance))
    min_risk = 1 + linprog(-alternative_masses, A_ub=[null_masses], b_ub=[size], bounds=(0, 1)).fun
    assert compute_neyman_pearson_bound(np.log(size), distance) == pytest.approx(min_risk, abs=1e-4)
    assert compute_cauchy_schwarz_bound(np.log(size), distance) < min_risk


@pytest.mark.parametrize(
    "relative_bound", [compute_cauchy_schwarz_bound, compute_neyman_pearson_bound]
)
@pytest.mark.parametrize("log_gain", [0, 0.4, 1, 3, 200])
def test_worst_bump_matches_grid_search(relative_bound, log_gain):
    distances = np.linspace(0.01, 25, 5000)
    risks = [t**0.6 * relative_bound(-log_gain - 0.6 * np.log(t), t) for t in distances]
    assert find_worst_bump(relative_bound, log_gain, 0.6).risk == pytest.approx(
        max(0, *risks), rel=1e-4
    )


def test_constrained_risk_bound_matches_second_moment_formula():
    mean_square = (1 + compute_chi_square(PAIR)) ** 700
    bound = compute_constrained_risk_bound(PAIR, 700, 0.01 * PAIR.height)
    assert 0 < bound == pytest.approx(PAIR.height * (1 - np.sqrt(0.01 * mean_square)))


def test_bound_is_zero_for_distinguishable_laws():
    assert compute_constrained_risk_bound(PAIR, 1e30, 1e-3) == 0


def test_worst_bump_rejects_negative_log_gain():
    with pytest.raises(ValueError, match="log_gain"):
        find_worst_bump(compute_neyman_pearson_bound, -1, 0.6)
