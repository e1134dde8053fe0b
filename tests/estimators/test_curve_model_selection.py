"""ResponseCurve's `score`, tags and configuration, as scikit-learn's tools use them."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer, StandardScaler
from sklearn.utils import get_tags

from minimaxlab.estimators import ResponseCurve


@pytest.fixture
def sample():
    """The untreated response is minus the treated one."""
    rng = np.random.default_rng(5)
    x, treated = rng.random((600, 1)), rng.random(600) < 0.4
    return x, np.where(treated, 1, -1) * np.sin(9 * x[:, 0]) + rng.normal(0, 0.2, 600), treated


def test_score_is_the_weighted_r2_of_the_treated_rows(sample):
    x, y, treated = sample
    curve, weights = ResponseCurve().fit(x, y, treated), x[:, 0]
    expected = r2_score(y[treated], curve.predict(x[treated]), sample_weight=weights[treated])
    assert curve.score(x, y, weights, treated=treated) == pytest.approx(expected)


def test_score_rejects_a_missing_or_empty_treated_argument(sample):
    x, y, treated = sample
    curve = ResponseCurve().fit(x, y, treated)
    with pytest.raises(ValueError, match=r"treated is required.*enable_metadata_routing"):
        curve.score(x, y)
    with pytest.raises(ValueError, match="treated must select at least 2 rows; got 0"):
        curve.score(x, y, treated=np.zeros(600))


@pytest.mark.parametrize("has_routing", [True, False])
def test_grid_search_selects_the_spline_over_a_constant(sample, has_routing):
    x, y, treated = sample
    with config_context(enable_metadata_routing=has_routing):
        search = GridSearchCV(ResponseCurve(), {"smoother": [DummyRegressor(), None]}, cv=3)
        search.fit(x, y if has_routing else np.where(treated, y, np.nan), treated=treated)
    assert search.best_params_ == {"smoother": None}
    assert search.best_score_ > 0.85


def test_tags_describe_the_input_and_an_unseeded_smoother():
    tags = get_tags(ResponseCurve())
    assert (tags.input_tags.string, tags.input_tags.categorical) == (True, True)
    assert not tags.non_deterministic
    assert get_tags(ResponseCurve(RandomForestRegressor())).non_deterministic
    assert not get_tags(ResponseCurve(RandomForestRegressor(random_state=0))).non_deterministic


@pytest.mark.filterwarnings("error")
def test_pandas_output_gives_the_same_predictions_and_no_warning(sample):
    x, y, treated = sample
    frame = pd.DataFrame(x, columns=["age"])
    curve = ResponseCurve(make_pipeline(SplineTransformer(), Ridge()))
    pipeline = make_pipeline(StandardScaler(), curve)
    expected = pipeline.fit(frame, y, responsecurve__treated=treated).predict(frame)
    with config_context(transform_output="pandas"):
        actual = pipeline.fit(frame, y, responsecurve__treated=treated).predict(frame)
    assert actual == pytest.approx(expected)
