import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import rankdata

from minimaxlab.overlap.scaling import fit_scaling

COLUMNS = st.lists(st.integers(-20, 20), min_size=2, max_size=40).filter(lambda v: len(set(v)) > 1)


@given(COLUMNS)
@settings(derandomize=True, max_examples=30, deadline=None)
def test_ranks_match_scipy_with_ties(values):
    scaled_values = fit_scaling(values).to_cube(values)
    np.testing.assert_allclose(scaled_values[:, 0], (rankdata(values) - 0.5) / len(values))


@given(COLUMNS, st.sampled_from(["ranks", "range"]))
@settings(derandomize=True, max_examples=30, deadline=None)
def test_from_cube_inverts_to_cube(values, by):
    scaling = fit_scaling(values, by=by)
    np.testing.assert_allclose(scaling.from_cube(scaling.to_cube(values))[:, 0], values, atol=1e-12)
    assert scaling.from_cube([0, 1])[:, 0].tolist() == [min(values), max(values)]


def test_range_scaling_accepts_mixed_dtypes():
    frame = pd.DataFrame({"age": pd.array([20, 60, 30], dtype="Int64"), "kg": [90.0, 50.0, 60.0]})
    scaling = fit_scaling(frame, by="range")
    np.testing.assert_allclose(scaling.to_cube(frame), [[0, 1], [1, 0], [0.25, 0.25]])
    np.testing.assert_allclose(scaling.to_cube([[40, 80]]), [[0.5, 0.75]])


@pytest.mark.parametrize(
    ("covariates", "expected_message"),
    [
        (pd.DataFrame({"age": [1, 2], "site": [3, 3]}), "'site' must take at least two values"),
        (pd.DataFrame({"sex": ["f", "m"]}), "must hold real numbers"),
        ([1.0, np.nan, 2.0], "row 1 has NaN"),
        ([], "at least two values"),
        (np.zeros((2, 2, 2)), r"shape \(n, d\)"),
    ],
)
def test_fit_scaling_rejects_invalid_covariates(covariates, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        fit_scaling(covariates)


def test_scaling_rejects_invalid_points_and_method():
    scaling = fit_scaling([1, 2, 4])
    with pytest.raises(ValueError, match="from 1 to 4 in column 0; row 1 is 5"):
        scaling.to_cube([2, 5])
    with pytest.raises(ValueError, match=r"shape \(n, 1\)"):
        scaling.to_cube([[2, 2]])
    with pytest.raises(ValueError, match="from 0 to 1"):
        scaling.from_cube([1.5])
    with pytest.raises(ValueError, match='"ranks" or "range"'):
        fit_scaling([1, 2], by="quantile")


@pytest.mark.parametrize(("fit_dtype", "query_dtype"), [(np.float32, float), (float, np.float32)])
def test_range_endpoints_are_accepted_in_either_precision(fit_dtype, query_dtype):
    scaling = fit_scaling(np.array([0.1, 0.3], fit_dtype), by="range")
    np.testing.assert_allclose(
        scaling.to_cube(np.array([0.1, 0.3], query_dtype)), [[0], [1]], atol=1e-6
    )


def test_transforms_reject_reordered_columns():
    frame = pd.DataFrame({"age": [0.2, 0.6], "kg": [0.3, 0.5]})
    scaling = fit_scaling(frame)
    for transform in (scaling.to_cube, scaling.from_cube):
        with pytest.raises(ValueError, match="in that order"):
            transform(frame[["kg", "age"]])
