"""The constants of Lemma 5, against the proof's closed forms and exact binomial tails."""

import math

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import binom

from minimaxlab.overlap import Template
from minimaxlab.overlap.equal_cell.count_law import CountLaw
from minimaxlab.overlap.lemmas.mesh_guarantee import MeshGuarantee
from minimaxlab.overlap.propensities import Radial

TEMPLATE_1D = Template.paper(1, 1)
ETA, LAMBDA0 = 0.006479421934513, 0.02212213024515
GRID_RATIO = 10 ** (1 / 20)


def test_constants_match_closed_form_at_gamma_two():
    guarantee, kappa = MeshGuarantee(TEMPLATE_1D, 2, 2, 2), ETA**2 / 2
    assert guarantee.kappa == pytest.approx(kappa)
    assert kappa * (guarantee.mesh_constant / 2) ** 6 == pytest.approx(4)
    assert guarantee.constant == pytest.approx(8 / LAMBDA0**2 * 5 / kappa)
    assert guarantee.rate_constant == pytest.approx((40 / LAMBDA0**2 / kappa) ** 3)


def test_maximal_term_determines_constant_at_gamma_three():
    count_constant = 40 / LAMBDA0**2 / (2 / 3 * ETA**1.5)
    series_sum = 1 + sum((j + 1) * 2 ** (-j / 4) for j in range(400))
    expected = 2 * math.sqrt(2) * math.exp(4) * (1 + series_sum) * math.sqrt(count_constant * 11)
    assert MeshGuarantee(TEMPLATE_1D, 2, 3, 3).constant == pytest.approx(expected)


def test_kappa_is_minimum_over_gamma_range():
    gamma = np.linspace(1.3, 5, 500)
    kappas = (gamma - 1) / gamma * 3 ** (-1 / (gamma - 1)) * (ETA / 2) ** (gamma / (gamma - 1))
    guarantee = MeshGuarantee(TEMPLATE_1D, 2, 1.3, 5, tail_constant=3, density_floor=0.5)
    assert guarantee.kappa / kappas.min() == pytest.approx(1)


@pytest.mark.parametrize(
    ("gamma_range", "power", "reference"), [((2, 2), 4 / 6, 2e12), ((1.5, 3), 4 / 7, 1e18)]
)
def test_proof_n0_solves_count_condition(gamma_range, power, reference):
    guarantee = MeshGuarantee(TEMPLATE_1D, 2, *gamma_range)

    def solve_sample_size(required_count):
        return math.exp(
            brentq(
                lambda t: power * t - math.log(guarantee.mesh_constant**4 * required_count(t)),
                5,
                100,
            )
        )

    # The proof gives each of its two terms half of the threshold. Their sum needs a smaller n.
    assert 1 <= guarantee.find_proof_n0() / solve_sample_size(lambda t: 2 * 96 * t) <= GRID_RATIO
    assert solve_sample_size(lambda t: 96 * t + 24 * math.log(24)) == pytest.approx(
        reference, rel=0.5
    )


@pytest.mark.parametrize("gamma", [1.5, 2, 3])
@pytest.mark.parametrize("expected_count", [3, 10, 60, 300, 1000])
def test_failure_bound_exceeds_exact_binomial_tails(gamma, expected_count):
    guarantee, law = (
        MeshGuarantee(TEMPLATE_1D, 2, gamma, gamma),
        CountLaw(Radial([1 / 3], gamma), TEMPLATE_1D, 2),
    )
    n = round(expected_count / guarantee.kappa)
    max_mesh = guarantee.mesh_constant * n ** (-1 / (4 + gamma / (gamma - 1)))
    target_level = next(level for level in range(9) if 2.0**-level <= max_mesh)
    union_bound = binom.cdf(16**target_level - 1, n, law.compute_masses(target_level)).sum()
    for level in range(4):
        q = law.compute_masses(level)
        low_count_probabilities = binom.cdf(np.ceil(n * q / 5) - 1, n, q) - binom.cdf(
            16**level - 1, n, q
        )
        union_bound += low_count_probabilities.clip(0).sum()
    assert 0 < union_bound <= math.exp(guarantee.compute_log_failure_bound(n, gamma))


@pytest.mark.parametrize("gamma", [1.5, 2, 3])
def test_necessary_n0_brackets_exact_empty_cell_probability(gamma):
    guarantee = MeshGuarantee(TEMPLATE_1D, 2, gamma, gamma)
    q = CountLaw(Radial([1 / 3], gamma), TEMPLATE_1D, 2).compute_masses(0).min()
    n = guarantee.find_necessary_n0(gamma)
    assert binom.pmf(0, round(n), q) > n**-2
    assert binom.pmf(0, round(n * GRID_RATIO), q) <= (n * GRID_RATIO) ** -2


@pytest.mark.parametrize(
    ("beta", "gamma_range", "gamma"),
    [(2, (1.5, 1.5), 1.5), (1.1, (2.2, 2.2), 2.2), (1.7, (3, 5), 3.4)],
    ids=[
        "no narrow peak",
        "a peak where the mesh halves again",
        "a peak at five times a threshold of 11",
    ],
)
def test_sufficient_n0_matches_finer_grid(beta, gamma_range, gamma):
    guarantee = MeshGuarantee(TEMPLATE_1D, beta, *gamma_range)
    n0 = guarantee.find_sufficient_n0(gamma)
    sample_sizes = np.geomspace(n0 / 2, 20 * n0, 1000)
    last_failure = max(
        n for n in sample_sizes if guarantee.compute_log_failure_bound(n, gamma) > -2 * math.log(n)
    )
    assert 1 < n0 / last_failure <= 1.01 * GRID_RATIO


def test_proof_n0_requires_fine_candidate_mesh_at_large_gamma():
    guarantee = MeshGuarantee(Template(1, 1, 0.3), 2, 10, 12)
    sample_sizes = np.logspace(0, 60, 1201)
    finest_meshes = 2 ** -np.floor(np.log2(sample_sizes) / 5)
    last_failure = sample_sizes[
        finest_meshes > guarantee.mesh_constant / 2 * sample_sizes ** (-1 / (4 + 12 / 11))
    ].max()
    assert guarantee.find_proof_n0() == pytest.approx(last_failure * GRID_RATIO)


def test_n0_beyond_grid_is_conservative():
    guarantee = MeshGuarantee(TEMPLATE_1D, 2, 1.02, 1.02)  # κ is below 1e-110
    assert guarantee.find_proof_n0() == guarantee.find_sufficient_n0(1.02) == math.inf
    assert guarantee.find_necessary_n0(1.02) == 1e60


@pytest.mark.parametrize(
    ("call", "expected_message"),
    [
        (lambda: MeshGuarantee(TEMPLATE_1D, 2, 1, 2), "gamma_min"),
        (lambda: MeshGuarantee(TEMPLATE_1D, 2, 3, 2), "gamma_min"),
        (lambda: MeshGuarantee(TEMPLATE_1D, 1, 2, 2), "beta"),
        (lambda: MeshGuarantee(TEMPLATE_1D, 2, 2, 2, tail_constant=0.5), "tail_constant"),
        (
            lambda: MeshGuarantee(TEMPLATE_1D, 2, 2, 3).compute_log_failure_bound(1e6, 1.5),
            "gamma must",
        ),
        (lambda: MeshGuarantee(Template.paper(2, 1), 2, 2, 2).find_necessary_n0(2), "nested"),
    ],
)
def test_invalid_input_raises_value_error(call, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        call()
