"""fit_histogram against scipy, against its definition, and on invalid input."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binned_statistic_dd

from minimaxlab.histogram import MAX_CELLS, fit_histogram


@pytest.mark.parametrize(
    ("sample_size", "dim", "bins"), [(120_001, 1, 7), (60_000, 2, 300), (500, 3, 8), (900, 5, 3)]
)
def test_fit_matches_scipy_across_chunks(sample_size, dim, bins):
    rng = np.random.default_rng(1)
    x, y = rng.random((sample_size, dim)), rng.random(sample_size)
    scipy_result = binned_statistic_dd(
        x, y, bins=bins, range=[(0, 1)] * dim, expand_binnumbers=True
    )
    cells = tuple(scipy_result.binnumber.reshape(dim, -1) - 1)
    fit = fit_histogram(x, y, bins=bins, default=0.125)
    expected = np.nan_to_num(scipy_result.statistic, nan=0.125)
    np.testing.assert_allclose(fit.values.reshape([bins] * dim), expected, rtol=1e-12)
    np.testing.assert_allclose(fit.predict(x), expected[cells], rtol=1e-12)
    np.testing.assert_array_equal(fit.counts, np.histogramdd(x, bins, [(0, 1)] * dim)[0].ravel())


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    data=st.lists(st.tuples(st.floats(0, 1), st.floats(-2, 3)), max_size=12),
    bins=st.integers(1, 30),
    default=st.floats(0, 1),
)
def test_fit_matches_definition(data, bins, default):
    fit = fit_histogram(
        [x for x, _ in data], [y for _, y in data], bins=bins, default=default, clip=True
    )
    for j in range(bins):
        bin_responses = [
            y for x, y in data if j / bins <= x and (x < (j + 1) / bins or j == bins - 1)
        ]
        expected = (
            min(max(sum(bin_responses) / len(bin_responses), 0), 1) if bin_responses else default
        )
        assert fit.predict([j / bins]) == pytest.approx([expected], abs=1e-12)


def test_bins_are_closed_on_the_left():
    for bins in range(1, 301):
        edges, responses = np.arange(bins + 1) / bins, np.arange(bins) / bins
        fit = fit_histogram(edges[:-1], responses, bins=bins)
        assert (fit.counts == 1).all()
        np.testing.assert_array_equal(fit.predict(edges), [*responses, responses[-1]])
        np.testing.assert_array_equal(fit.predict(np.nextafter(edges[1:], 0)), responses)


@pytest.mark.parametrize("container", [np.asarray, pd.Series, pd.DataFrame])
@pytest.mark.parametrize("bins", [7, 10, 16, 100])
def test_float32_bin_edges_match_numpy(bins, container):
    edges = (np.arange(bins + 1) / bins).astype(np.float32)
    x = np.concatenate([edges, np.nextafter(edges[1:], np.float32(0))])
    expected = [np.histogram(point, bins, (0, 1))[0].argmax() for point in x[:, None]]
    fit = fit_histogram(container(x), expected, bins=bins, clip=False)
    assert fit.values.tolist() == list(range(bins))
    assert fit.predict(container(x)).tolist() == expected
    assert fit.predict(np.arange(bins) / bins).tolist() == list(range(bins))


def test_dataframe_columns_are_binned_in_their_own_dtype():
    tenths = np.arange(10) / 10
    frame = pd.DataFrame({"u": tenths.astype(np.float32), "v": tenths})
    fit = fit_histogram(frame, tenths, bins=10)
    np.testing.assert_array_equal(fit.counts.reshape(10, 10), np.eye(10))
    np.testing.assert_array_equal(fit.predict(frame), tenths)


@pytest.mark.parametrize("clip", [False, np.False_])
def test_unclipped_default_is_overall_mean(clip):
    salaries = np.array([20_000, 30_000, 31_000], dtype=np.int16)  # their sum overflows an int16
    fit = fit_histogram([0.1, 0.2, 0.9], salaries, bins=3, clip=clip)
    assert fit.values == pytest.approx([25_000, 27_000, 31_000])


def test_fit_accepts_numpy_bool_clip_and_uint8_bins():
    fit = fit_histogram([[1, 1]], [3], bins=np.uint8(200), clip=np.True_)
    assert (len(fit.values), fit.values[0], fit.values[-1], fit.clipped) == (40_000, 0.5, 1, 1)


def test_fit_accepts_arrow_table():
    columns = {"u": np.float32([0.7, 0.1]), "v": np.float32([0.2, 0.9])}
    table = pa.table(columns)
    fit = fit_histogram(table, pa.array([0.25, 1.0]), bins=10)
    assert fit.counts.nonzero()[0].tolist() == [19, 72]
    assert fit.predict(table).tolist() == [0.25, 1]
    with pytest.raises(ValueError, match=r"columns \['u', 'v'\], in that order"):
        fit.predict(table.select(["v", "u"]))


def test_bounds_import_no_large_dependency():
    script = (
        "import sys, minimaxlab.histogram.bounds, minimaxlab.histogram.finite; print(*sys.modules)"
    )
    loaded_modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "minimaxlab.histogram.risk" in loaded_modules
    assert not {"pydantic", "joblib", "flint", "scipy", "pandas"} & set(loaded_modules)


def test_coordinate_one_is_in_last_bin():
    assert fit_histogram([[1, 1], [0, 1]], [1, 0], bins=3).counts.nonzero()[0].tolist() == [2, 8]


@pytest.mark.parametrize(("x", "points"), [([], [0, 1]), (np.empty((0, 2)), [[0, 0], [1, 0.5]])])
def test_empty_sample_predicts_default(x, points):
    fit = fit_histogram(x, [], bins=4, default=0.3)
    assert fit.predict(points).tolist() == [0.3, 0.3]
    assert fit.predict(x).shape == (0,)


def test_clipping_applies_to_cell_means():
    x, y = [0.1, 0.1, 0.4, 0.6], [-1, 1.5, 7, -3]
    with pytest.raises(ValueError, match=r"outside \[0, 1\] in 2 of the cells; pass clip=True"):
        fit_histogram(x, y, bins=4)
    fit = fit_histogram(x, y, bins=4, clip=True)
    assert (fit.values.tolist(), fit.clipped) == ([0.25, 1, 0, 0.5], 2)
    unclipped_fit = fit_histogram(x, y, bins=4, default=-9, clip=False)
    assert (unclipped_fit.values.tolist(), unclipped_fit.clipped) == ([0.25, 7, -3, -9], 0)


def test_clipped_counts_only_means_outside_unit_interval():
    assert (
        fit_histogram([0.1, 0.3, 0.6, 0.9], [-1e-9, 0, 1, 1 + 1e-9], bins=4, clip=True).clipped == 2
    )


def test_single_bin_predicts_mean_in_high_dimension():
    x = np.random.default_rng(2).random((4, 200))
    assert fit_histogram(x, [True, True, True, False], bins=1).predict(x).tolist() == [0.75] * 4


def test_fit_accepts_pandas_and_rejects_reordered_columns():
    frame = pd.DataFrame({"u": [0.1, 0.9], "v": [0.9, 0.1]}, index=[5, 2]).convert_dtypes()
    fit = fit_histogram(frame, pd.Series([0.2, 0.8], index=frame.index), bins=np.int8(2))
    assert fit.predict(frame).tolist() == fit.predict(frame.to_numpy()).tolist() == [0.2, 0.8]
    with pytest.raises(ValueError, match=r"columns \['u', 'v'\], in that order"):
        fit.predict(frame[["v", "u"]])


def test_read_only_inputs_are_accepted():
    x, y = np.array([0.2, 1.0]), np.array([2.0, 0.25])
    x.flags.writeable = y.flags.writeable = False
    assert fit_histogram(x, y, bins=3, clip=True).predict(x).tolist() == [1, 0.25]


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"x": [0.1, 1.5]}, "x must lie in the unit cube; row 1"),
        ({"x": [np.nan, 0.5]}, "x must be finite; row 0"),
        ({"x": ["a", "b"]}, "x must hold"),
        ({"x": np.zeros((2, 1, 1))}, "x must have shape"),
        ({"y": [1]}, "lengths differ"),
        ({"y": [np.inf, -np.inf]}, "y must be finite; row 0"),
        ({"y": pd.Series([1, None], dtype="Float64")}, "y must be finite; row 1"),
        ({"y": [1e308, 1e308]}, "overflows"),
        *(({"bins": bins}, "bins must be an integer") for bins in (0, -1, 2.5, True, "3", None)),
        *(({"default": a}, "default must be a finite number") for a in (np.nan, "0")),
        *(({"clip": clip}, "clip must be") for clip in ("no", 0.5)),
        ({"x": np.ma.array([0.1, 0.2], mask=[0, 1])}, "x must be finite; row 1"),
        ({"y": np.ma.array([0, 1], mask=[1, 0])}, "y must be finite; row 0"),
        ({"y": np.array(["2020-01-01", "NaT"], "M8[D]"), "clip": False}, "y must hold"),
        ({"x": [], "y": [], "clip": False}, "default is required"),
        ({"default": 1.01}, r"default must lie in \[0, 1\]"),
    ],
)
def test_fit_rejects_invalid_input(overrides, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        fit_histogram(**{"x": [0.1, 0.2], "y": [0, 1], "bins": 2} | overrides)


@pytest.mark.parametrize("points", [[0.5, 0.5], [[0.5, 0.5, 0.5]], [[0.5, -0.1]], [[np.nan, 0]]])
def test_predict_rejects_invalid_points(points):
    with pytest.raises(ValueError, match="points must"):
        fit_histogram([[0.1, 0.2]], [1], bins=2).predict(points)


@pytest.fixture
def get_peak_bytes():
    def get_peak_bytes():
        return tracemalloc.get_traced_memory()[1]

    tracemalloc.start()
    yield get_peak_bytes
    tracemalloc.stop()


@pytest.mark.parametrize(
    ("bins", "dim"),
    [(MAX_CELLS + 1, 1), (4097, 2), (2, 25), (np.int64(2**32), 2), (10**400, 500)],
    ids=range(5),
)
def test_cell_limit_is_checked_before_allocation(bins, dim, get_peak_bytes):
    with pytest.raises(ValueError, match="the limit is 16,777,216"):
        fit_histogram(np.zeros((1, dim)), [0], bins=bins)
    assert get_peak_bytes() < 10**6


def test_peak_memory_is_below_input_size(get_peak_bytes):
    x, y = np.broadcast_to(0.3, (10**6, 2)), np.broadcast_to(0.25, 10**6)
    assert fit_histogram(x, y, bins=10).counts[33] == 10**6
    assert get_peak_bytes() < 3 * 10**6
