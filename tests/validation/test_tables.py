import numpy as np
import pandas as pd
import pyarrow
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import LinearRegression, LogisticRegression

from minimaxlab.estimators import EffectProjection, ResponseCurve
from minimaxlab.moments import plug_in
from minimaxlab.nuisance.cross_fitting import prepare_input
from minimaxlab.validation.encoders import TableEncoder

INDICES = np.arange(240)
TABLE = pd.DataFrame(
    {"age": 20 + INDICES / 5, "town": np.array(["Ely", "Ayr", "Rye"])[INDICES % 3]}
)
Y = np.sin(INDICES)
CODED_TABLE = TABLE.assign(town=pd.Categorical(TABLE.town.map({"Ayr": 1, "Ely": 2, "Rye": 3})))


@pytest.mark.parametrize(
    "table",
    [
        TABLE,
        TABLE.convert_dtypes(),
        TABLE.to_numpy(),
        TABLE.to_numpy().tolist(),
        pyarrow.table(TABLE),
        CODED_TABLE,
        pyarrow.table(CODED_TABLE),
    ],
)
def test_encoding_matches_pandas_get_dummies(table):
    expected = pd.get_dummies(TABLE).to_numpy(float)
    encoder = TableEncoder.from_tables(x=table)
    one_hot = prepare_input(object(), encoder.encode(table, "x"), encoder.level_counts)
    assert np.array_equal(one_hot, expected)


@pytest.mark.parametrize("codes", [[1, 0], [1.0, 0.0], [True, False], ["1", "0"]])
def test_level_is_matched_across_dtypes(codes):
    assert TableEncoder.from_tables(x=pd.Categorical([0, 1])).encode(codes, "x").tolist() == [
        [1],
        [0],
    ]


def test_reordered_integer_columns_are_rejected():
    with pytest.raises(ValueError, match=r"columns \[0, 1\], in that order"):
        TableEncoder.from_tables(x=np.eye(2)).encode(pd.DataFrame(np.eye(2), columns=[1, 0]), "x")


@pytest.mark.parametrize(
    "fit",
    [
        lambda x: ResponseCurve().fit(x, Y),
        lambda x: EffectProjection().fit(x, Y, treated=INDICES % 2),
        lambda x: plug_in(x, Y, x, learner=LinearRegression(), classifier=LogisticRegression()),
    ],
    ids=["curve", "effect", "plug-in"],
)
@pytest.mark.parametrize(
    ("table", "expected_message"),
    [
        (TABLE.assign(age=TABLE.age.mask(INDICES == 3)), "'age' is missing .* position 3; drop"),
        (TABLE.assign(town=TABLE.town.mask(INDICES == 4)), "'town' is missing .* position 4"),
        (TABLE.convert_dtypes().mask(TABLE == "Ayr").to_numpy(), "1 is missing .* 80 of 240"),
        (pyarrow.table(TABLE.mask(TABLE == "Ayr")), "'town' is missing .* 80 of 240"),
        (np.ma.masked_equal(TABLE.to_numpy(), "Ayr"), "1 is missing .* 80 of 240"),
        (TABLE.assign(age=pd.Timestamp("2020-01-01")), "'age' must hold real.*dates.*convert"),
        (TABLE.assign(town=[f"t{i}" for i in INDICES]), "'town' has 240 categories"),
        (TABLE.set_axis(["a", "a"], axis=1), "two columns called 'a'"),
        (csr_array(np.eye(240)), "sparse.*toarray"),
        (np.ones((240, 2, 2)), r"shape \(n, d\)"),
    ],
)
def test_estimators_reject_invalid_table_with_same_message(fit, table, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        fit(table)
