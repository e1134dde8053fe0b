import itertools
import math

import numpy as np
import pytest

from minimaxlab.numerics.lacunary import LacunarySeries
from minimaxlab.numerics.quadrature import build_gauss_rule
from minimaxlab.projection.cate_ball import (
    EffectClass,
    compute_chi_square_bound,
    compute_variance_bound,
)
from minimaxlab.projection.rough_effects import RoughEffect

BIVARIATE_CLASS = EffectClass(smoothness=0.7, roughness=3, score_bound=2, dim=2)


def test_estimate_against_the_sum_over_pairs():
    rng = np.random.default_rng(1)
    x, z = rng.random((300, 2)), rng.uniform(-1, 2, 300)
    ball = BIVARIATE_CLASS.build_ball(lambda x: x[:, 0] / 2 - x[:, 1], x, z, miss_level=0.1)
    bins = ball.centre.basis.shape[0]
    midpoints = (np.floor(x * bins) + 0.5) / bins
    residuals = z - midpoints[:, 0] / 2 + midpoints[:, 1]
    terms = np.outer(residuals, residuals) * bins**2 * (midpoints[:, None] == midpoints).all(axis=2)
    assert bins > 2
    assert ball.centre(x) == pytest.approx(z - residuals)
    assert ball.estimate == pytest.approx(terms[np.triu_indices(300, 1)].mean())

    theta = ball.radius**2 - 9 * bins**-1.4
    sigma = 2 + 1 - 0.75 / bins
    variance = 4 * sigma**2 * theta / 300 + 2 * sigma**4 * bins**2 / (300 * 299)
    assert variance / (variance + (theta - ball.estimate) ** 2) == pytest.approx(0.1)


def test_choose_bins_against_a_search():
    for n in np.geomspace(10, 1e8, 30):
        options = {"n": n, "miss_level": 0.1}
        costs = [
            BIVARIATE_CLASS.compute_squared_radius(0, bins=2**j, height=0, **options)
            for j in range(20)
        ]
        assert BIVARIATE_CLASS.choose_bins(**options) == 2 ** np.argmin(costs)
    assert EffectClass(1, 0.01, 2).choose_bins(n=10, miss_level=0.1) == 1


def test_squared_radius_equals_tail_bound_for_infeasible_estimate():
    assert BIVARIATE_CLASS.compute_squared_radius(
        -1e3, n=99, bins=4, height=0, miss_level=0.1
    ) == BIVARIATE_CLASS.compute_tail_bound(4)


def test_variance_without_an_effect_against_enumeration():
    samples = np.array(list(itertools.product(itertools.product(range(3), (2, -2)), repeat=4)))
    pairs = itertools.combinations(samples.transpose(1, 2, 0), 2)
    estimates = np.mean([3 * (a[0] == b[0]) * a[1] * b[1] for a, b in pairs], axis=0)
    assert compute_variance_bound(2, n=4, cell_count=3)[1] == pytest.approx(estimates.var())


def test_chi_square_bound_against_the_binomial_sum():
    n, cell_count, height = 20_000, 400, 0.05
    exact_value = sum(
        math.comb(cell_count, k)
        / 2**cell_count
        * (1 + height**2 * (2 * k / cell_count - 1) / 2) ** n
        for k in range(cell_count + 1)
    )
    assert (
        0.99 < (exact_value - 1) / compute_chi_square_bound(height, n=n, cell_count=cell_count) <= 1
    )


@pytest.mark.parametrize("bins", [1, 2, 16])
def test_rough_effect_against_quadrature(bins):
    x, weights = build_gauss_rule(8, 2048)
    values = 0.3 * LacunarySeries(1.7, 11, frequency=2 * math.pi, twist=0)(x)
    means = bins * (values * weights).reshape(bins, -1).sum(axis=1)
    effect = RoughEffect(1.7, 0.3)
    assert effect.compute_cell_means(bins) == pytest.approx(means, abs=1e-12)
    assert effect.compute_squared_bias(bins) == pytest.approx(
        weights @ values**2 - np.mean(means**2)
    )


def test_bias_of_a_smooth_series_against_its_derivative():
    squared_derivative_norm = sum((2 * math.pi * 2**k * 2 ** (-2 * k)) ** 2 / 2 for k in range(60))
    assert RoughEffect(2, 1).compute_squared_bias(2**40) * 4**40 == pytest.approx(
        squared_derivative_norm / 12
    )


def predict_zero(x):
    return np.zeros(len(x))


@pytest.mark.parametrize(
    ("operation", "expected_message"),
    [
        (lambda: EffectClass(0, 1, 2), "smoothness"),
        (
            lambda: BIVARIATE_CLASS.build_ball(
                predict_zero, [[0, 0], [0, 2]], [1, 1], miss_level=0.1
            ),
            "unit cube",
        ),
        (
            lambda: BIVARIATE_CLASS.build_ball(
                predict_zero, [[0, 0], [0, 1]], [1, 3], miss_level=0.1
            ),
            "score_bound",
        ),
        (
            lambda: BIVARIATE_CLASS.build_ball(predict_zero, [[0, 0]], [1], miss_level=0.1),
            "two rows",
        ),
        (
            lambda: EffectClass(0.1, 1e4, 2).build_ball(
                predict_zero, [0, 1], [1, 1], miss_level=0.1
            ),
            "the maximum is",
        ),
        (lambda: RoughEffect(1, 1).compute_cell_means(3), "power of two"),
    ],
)
def test_invalid_input_raises_value_error(operation, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        operation()
