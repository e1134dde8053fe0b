import itertools
import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.polynomial.legendre import legvander
from scipy.special import chdtri

from minimaxlab.numerics.quadrature import build_gauss_rule
from minimaxlab.projection.ball import ball_radius, mean_square, reuse_factor, weighted_score
from minimaxlab.projection.bases import Projection, build_indicator_basis
from minimaxlab.projection.laws import FiniteLaw

deterministic_settings = settings(derandomize=True, deadline=None, max_examples=25, database=None)


def parse_fractions(text):
    return np.array([Fraction(token) for token in text.split()])


def build_linear_projection():
    law = FiniteLaw(
        parse_fractions("1/2 1/3 1/6"),
        propensity=parse_fractions("1/5 1/2 3/4"),
        control_mean=parse_fractions("0 -1/2 1/4"),
        treated_mean=parse_fractions("1/2 1/2 -1/4"),
    )
    return Projection(law, np.array([[1, 0], [1, 1], [1, 2]]))


def build_smooth_law():
    x, mass = build_gauss_rule(40)
    m0, tau = 0.2 * x - 0.3, 0.2 + 0.5 * np.sin(2 * np.pi * x)
    return x, FiniteLaw(mass, propensity=0.2 + 0.6 * x, control_mean=m0, treated_mean=m0 + tau)


def draw_projection(seed, overlap):
    rng = np.random.default_rng(seed)
    m0, m1 = rng.uniform(-1, 1, (2, 6))
    e = rng.uniform(overlap, 1 - overlap, 6)
    law = FiniteLaw(rng.dirichlet([3] * 6), propensity=e, control_mean=m0, treated_mean=m1)
    return Projection(law, rng.normal(size=(6, 3)))


@pytest.mark.parametrize("n", [1, 2])
def test_mean_square_against_enumeration_in_fractions(n):
    projection = build_linear_projection()
    samples = np.array(list(itertools.product(range(12), repeat=n)))
    counts = np.eye(12, dtype=int)[samples].sum(axis=1).reshape(-1, 3, 4)
    probabilities = projection.law.probabilities.ravel()[samples].prod(axis=1)
    enumerated_moment = (
        n * probabilities @ projection.compute_squared_error(counts, weighted_score(projection.law))
    )
    assert enumerated_moment == mean_square(projection).item() == Fraction(1279, 120)


@pytest.mark.parametrize(
    ("k", "expected"), [(1, 4.580981), (2, 9.679834), (4, 19.744352), (8, 39.790649)]
)
def test_mean_square_against_reference_values(k, expected):
    x, law = build_smooth_law()
    assert mean_square(Projection(law, legvander(2 * x - 1, k - 1))) == pytest.approx(
        expected, abs=1e-6
    )


def test_mean_square_with_monomials_against_mpmath():
    def compute_moments(f, count):
        return [mpmath.quad(lambda x, j=j: x**j * f(x), [0, 1]) for j in range(count)]

    second_moments = compute_moments(lambda x: 1 / ((0.2 + 0.6 * x) * (0.8 - 0.6 * x)), 7)
    first_moments = compute_moments(lambda x: 0.2 + 0.5 * mpmath.sin(2 * mpmath.pi * x), 4)
    inverse_gram = mpmath.hilbert(4) ** -1
    pairs = itertools.product(range(4), repeat=2)
    trace = float(
        sum(
            inverse_gram[i, j] * (second_moments[i + j] - first_moments[i] * first_moments[j])
            for i, j in pairs
        )
    )
    x, law = build_smooth_law()
    assert trace == pytest.approx(19.7443516823, abs=1e-9)
    assert mean_square(Projection(law, np.vander(x, 4))) == pytest.approx(trace, abs=1e-9)


def test_score_is_unbiased_in_fractions():
    law = build_linear_projection().law
    assert list(law.compute_conditional_mean(weighted_score(law))) == list(
        parse_fractions("1/2 1 -1/2")
    )
    assert law.probabilities.sum() == 1


@deterministic_settings
@given(st.integers(1, 99), st.floats(0.01, 0.5))
def test_mean_square_satisfies_the_sharper_bound(seed, overlap):
    projection = draw_projection(seed, overlap)
    assert projection.law.mass @ projection.leverage == pytest.approx(3)
    assert 0 < mean_square(projection) <= 3 / (overlap * (1 - overlap))


@deterministic_settings
@given(st.integers(1, 99))
def test_target_against_weighted_least_squares(seed):
    projection = draw_projection(seed, 0.1)
    law, root_mass = projection.law, np.sqrt(projection.law.mass)
    fitted_coefficients = np.linalg.lstsq(
        root_mass[:, None] * projection.basis, root_mass * law.effect
    )[0]
    assert projection.target == pytest.approx(fitted_coefficients)
    assert projection.compute_squared_norm(fitted_coefficients) == pytest.approx(
        law.compute_norm(projection.basis @ fitted_coefficients) ** 2
    )


def test_counts_follow_the_law_of_large_numbers():
    projection = build_linear_projection()
    counts = projection.law.draw_counts(np.random.default_rng(1), 3, n=10**12)
    assert (counts.sum(axis=(1, 2)) == 10**12).all()
    assert np.abs(counts / 1e12 - projection.law.probabilities.astype(float)).max() < 1e-5


def test_masses_that_round_to_over_one_can_be_sampled():
    law = FiniteLaw([0.3333333334, 0.6666666667], propensity=1, treated_mean=1)
    counts = law.draw_counts(np.random.default_rng(1), 1, n=10**12)[0]
    assert counts / 1e12 == pytest.approx(np.outer([1 / 3, 2 / 3], [1, 0, 0, 0]), abs=1e-5)


@pytest.mark.parametrize(
    ("k", "ratio"),
    [(1, 1.9225), (2, 2.0840), (4, 2.2675), (16, 2.6070), (64, 2.8488), (1024, 3.0758)],
)
def test_radius_over_the_normal_radius_against_reference_values(k, ratio):
    radius = ball_radius(score_bound=2, dimension=k, n=100, miss_level=0.1)
    assert radius / (2 * math.sqrt(chdtri(k, 0.1) / 100)) == pytest.approx(ratio, abs=1e-4)


def test_approximation_error_of_four_steps_against_its_closed_form():
    x, mass = build_gauss_rule(2, 4)
    law = FiniteLaw(mass, propensity=0.5, treated_mean=x - 0.5)
    projection = Projection(law, build_indicator_basis(x, 4))
    error = law.compute_norm(law.effect - projection.basis @ projection.target)
    assert projection.gram == pytest.approx(np.eye(4))
    assert error**2 == pytest.approx(1 / 192)
    assert ball_radius(score_bound=2, dimension=4, n=30720, miss_level=0.1) == pytest.approx(error)


def test_reuse_factor_against_mpmath():
    assert reuse_factor(1) == 1
    assert reuse_factor(50) ** 2 == pytest.approx(float(mpmath.harmonic(50)))


def test_narrow_dtypes_match_python_numbers():
    assert reuse_factor(np.int8(127)) == reuse_factor(127)
    narrow_radius = ball_radius(
        score_bound=np.float16(2), dimension=4, n=np.uint8(9), miss_level=1e-9
    )
    assert narrow_radius == ball_radius(score_bound=2, dimension=4, n=9, miss_level=1e-9)
    unsigned_array = np.array([1, 0], dtype=np.uint8)
    law = FiniteLaw(
        [0.5, 0.5], propensity=0.5, control_mean=unsigned_array, treated_mean=1 - unsigned_array
    )
    assert list(law.effect) == [-1, 1]
    projection = Projection(law, np.array([[200, 0], [0, 200]], dtype=np.uint8))
    assert mean_square(projection) == pytest.approx(7)


@pytest.mark.parametrize(
    ("operation", "expected_message"),
    [
        (lambda: FiniteLaw([0.5, 0.4], propensity=0.5), "sum to 1"),
        (lambda: FiniteLaw([1.5, -0.5], propensity=0.5), "probabilities"),
        (lambda: FiniteLaw([1], propensity=np.nan), "propensity must lie"),
        (lambda: FiniteLaw([1], propensity=0.5, treated_mean=2), "treated_mean must lie"),
        (lambda: FiniteLaw([1], propensity=0.5, treated_mean=-1.01), "treated_mean must lie"),
        (lambda: FiniteLaw([1], propensity=0.5, control_mean=-1.01), "control_mean must lie"),
        (lambda: FiniteLaw([0.5, 0.5], propensity=[0.5] * 3), "needs 2 values"),
        (lambda: weighted_score(FiniteLaw([1], propensity=1)), "strictly between"),
        (lambda: Projection(build_linear_projection().law, np.ones((3, 2))), "singular"),
        (lambda: Projection(build_linear_projection().law, np.ones(3)), r"shape \(3, K\)"),
        (lambda: ball_radius(score_bound=2, dimension=1, n=9, miss_level=1), "miss_level"),
        (lambda: ball_radius(score_bound=2, dimension=1, n=0, miss_level=0.1), "n must be"),
        (lambda: ball_radius(score_bound=np.inf, dimension=1, n=9, miss_level=0.1), "score_bound"),
        (lambda: ball_radius(score_bound=2, dimension=True, n=9, miss_level=0.1), "dimension"),
        (lambda: reuse_factor(0), "at least 1"),
        (lambda: reuse_factor(2.5), "integer"),
        (lambda: FiniteLaw([1], propensity=np.ma.array([0.5], mask=True)), "propensity must lie"),
        (lambda: FiniteLaw([1], propensity="0.5"), "real numbers"),
        (lambda: mean_square(Projection(FiniteLaw([1], propensity=0), np.eye(1))), "strictly"),
    ],
)
def test_invalid_input_raises_value_error(operation, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        operation()
