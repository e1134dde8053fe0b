import numpy as np
import pytest

from minimaxlab.numerics.lepski import select_level


def select_level_reference(fits, noise):
    levels = range(len(fits))
    estimated_bias = [
        max(0, *(abs(fits[j] - fits[k]) - noise[j] - noise[k] for k in levels[j:])) for j in levels
    ]
    criterion = [estimated_bias[j] + 2 * noise[j] for j in levels]
    return np.argmin(criterion), min(criterion)


@pytest.mark.parametrize("noise_column_count", [40, 1])
def test_select_level_matches_definition(noise_column_count):
    rng = np.random.default_rng(0)
    fits, noise = rng.normal(size=(6, 40)), rng.random((6, noise_column_count))
    expected = [
        select_level_reference(fits[:, column_index], noise[:, column_index % noise_column_count])
        for column_index in range(40)
    ]
    assert np.column_stack(select_level(fits, noise)) == pytest.approx(np.array(expected))


def test_oracle_inequality_holds_and_is_nearly_attained():
    rng = np.random.default_rng(1)
    bias = np.sort(rng.random((3, 100_000)) ** 4, axis=0)[::-1]
    noise = rng.random(bias.shape) ** 4
    fits = (bias + noise) * rng.choice([-1, 1], bias.shape)
    level, radius = select_level(fits, noise)
    oracle_error = (bias + noise).min(axis=0)
    assert 2.9 < np.max(np.abs(np.choose(level, fits)) / oracle_error) <= 4
    assert 1.99 < np.max(radius / oracle_error) <= 2 + 1e-12


def test_select_level_ignores_nan_fit():
    level, radius = select_level(np.array([5.0, np.nan, 0.0]), np.array([0.1, np.inf, 1.0]))
    assert (level, radius) == (2, 2.0)
