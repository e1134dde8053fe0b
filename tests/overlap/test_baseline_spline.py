import numpy as np
import pytest

from minimaxlab.overlap.comparison.baseline import fit_baseline_spline

GRID = np.linspace(0, 1, 101)


def test_cubic_on_tied_covariates_is_recovered_exactly():
    x = np.random.default_rng(1).integers(0, 41, 2000) / 40
    np.testing.assert_allclose(fit_baseline_spline(x, x**3 - x)(GRID), GRID**3 - GRID, atol=1e-9)


def test_cross_validation_selects_one_piece_for_a_line():
    x = (np.arange(500) + 0.5) / 512
    y = x + (-1.0) ** np.arange(500)  # alternating noise, which extra knots can only overfit
    cubic_values = np.polyval(np.polyfit(x, y, 3), GRID)
    np.testing.assert_allclose(fit_baseline_spline(x, y)(GRID), cubic_values, atol=1e-9)


def test_cross_validation_adds_knots_for_a_sine():
    rng = np.random.default_rng(2)
    x = rng.random(20_000)
    spline = fit_baseline_spline(x, np.sin(12 * x) + rng.normal(0, 0.1, len(x)))
    assert np.abs(spline(GRID) - np.sin(12 * GRID)).max() < 0.05


def test_point_mass_does_not_repeat_knots():
    rng = np.random.default_rng(3)
    x = rng.random(3000) * (rng.random(3000) < 0.4)
    spline = fit_baseline_spline(x, np.sin(5 * x))
    assert np.abs(spline(GRID) - np.sin(5 * GRID)).max() < 0.01


@pytest.mark.parametrize(
    ("x", "y", "expected_message"),
    [
        (np.repeat([0.1, 0.9], 50), np.zeros(100), "too few distinct values"),
        (GRID, np.full(101, np.nan), "y must be finite"),
        (2 * GRID, GRID, "unit cube"),
    ],
)
def test_invalid_input_raises_value_error(x, y, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        fit_baseline_spline(x, y)
