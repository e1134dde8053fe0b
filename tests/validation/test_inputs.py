import datetime
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from minimaxlab.validation import arrays, scalars


@pytest.mark.parametrize(
    "values",
    [
        [1, None, 3],
        [Decimal(1), np.nan, Fraction(3)],
        np.ma.array([1, 99, 3], mask=[0, 1, 0], dtype=np.int8),
        pd.Series([1, None, 3], dtype="Int8"),
        pd.Series([1, pd.NA, 3], dtype=object),
        pd.Series([1, None, 3], dtype="double[pyarrow]"),
        pd.Series([1, None, 3], dtype="category"),
        pd.DataFrame({"a": pd.array([1, None, 3], dtype="Int64")}),
        pa.array([1, None, 3]),
        pa.table({"a": [1, None, 3]}),
    ],
)
def test_missing_values_become_nan(values):
    np.testing.assert_array_equal(arrays.check_column(values, "y", 3), [1, np.nan, 3])


@pytest.mark.parametrize(
    ("values", "expected_message"),
    [
        (pd.to_datetime(pd.Series(["2020-01-01", None])), "dates"),
        (pd.Series(pd.to_datetime(["2020-01-01", None], utc=True)), "dates"),
        ([datetime.date(2020, 1, 1)], "dates"),
        (np.array([1, "NaT"], dtype="timedelta64[D]"), "durations"),
        (["02134"], "text"),
        ([1j], "complex"),
        (pd.DataFrame({"age": [1], "seen": pd.to_datetime([None])}), "dates, in column 'seen'"),
        (pa.table({"age": [1], "sex": ["f"]}), "text, in column 'sex'"),
        (pa.table({"age": [1], "seen": [datetime.datetime(2020, 1, 1)]}), "column 'seen'"),
        ([[1, 2], [3]], "real numbers"),
    ],
)
def test_non_numeric_values_are_rejected(values, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        arrays.check_numeric_array(values, "x")


@pytest.mark.parametrize("build_table", [pd.DataFrame, pa.table])
def test_reordered_columns_are_rejected(build_table):
    expected = arrays.get_column_names(build_table({"a": [1], "b": [2]}))
    arrays.check_column_order(build_table({"a": [1], "b": [2]}), "x", expected)
    arrays.check_column_order([[1, 2]], "x", expected)
    for names in ("ba", "bc"):
        with pytest.raises(ValueError, match=r"\['a', 'b'\], in that order"):
            arrays.check_column_order(build_table({name: [1] for name in names}), "x", expected)


def test_boolean_array_accepts_only_zero_and_one():
    for values in ([1, 0], np.array([True, False]), pd.Series([True, False], dtype="boolean")):
        assert arrays.check_boolean_array(values, "treated", 2).tolist() == [True, False]
    for values in ([1, 2], np.ma.array([True, False], mask=[0, 1]), pa.array([True, None])):
        with pytest.raises(ValueError, match="row 1 is"):
            arrays.check_boolean_array(values, "treated", 2)


def test_scalars_are_converted_to_python_types():
    assert scalars.check_integer(np.int8(100), "bins", minimum=1) ** 2 == 10_000
    assert scalars.check_boolean(np.False_, "clip") is False
    for check in (scalars.check_finite_scalar, scalars.check_probability):
        for value in (True, np.True_, "0.5", np.nan, np.ma.masked, np.timedelta64(1, "D")):
            with pytest.raises(ValueError, match="level must"):
                check(value, "level")
