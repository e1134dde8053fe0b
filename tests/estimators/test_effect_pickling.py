"""A pickled estimator loads only in the version that wrote it."""

import copy
import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LinearRegression

from minimaxlab.estimators import EffectProjection, pickling

# Protocol 2, as 0.1.0 wrote it: NEWOBJ, then a state that refers to a module that no longer exists.
UNVERSIONED_PICKLE = (
    b"\x80\x02cminimaxlab.estimators.effect\nEffectProjection\n)\x81"
    b"}X\x06\x00\x00\x00_studycminimaxlab.removed_module\nStudy\n)\x81sb."
)


@pytest.fixture(scope="module")
def effect():
    x, y = np.random.default_rng(0).random((2, 100, 1))
    estimator = EffectProjection(outcome_model=LinearRegression())
    return estimator.fit(x, y, treated=np.arange(100) % 2, propensity=0.5)


def test_same_version_restores_the_fit(effect):
    assert pickle.loads(pickle.dumps(effect)).average_ == effect.average_
    assert copy.deepcopy(effect).average_ == effect.average_


@pytest.fixture(scope="module")
def sensitive_fit():
    rng = np.random.default_rng(0)
    x, y = pd.DataFrame(rng.random((400, 2)), columns=["age", "pay"]), rng.random(400)
    return EffectProjection(["age"]).fit(x, y, treated=rng.random(400) < 0.5), x, y


def test_pickle_omits_confounders_and_outcomes(sensitive_fit):
    effect, x, y = sensitive_fit
    pickle_bytes = pickle.dumps(effect)

    def find_serialized(values):
        return {value for value in np.asarray(values) if value.tobytes() in pickle_bytes}

    assert not find_serialized(y) | find_serialized(x.pay)
    assert find_serialized(x.age) == {x.age.min(), x.age.max()}  # the outer knots


def test_unpickled_estimator_keeps_reports_and_plots(sensitive_fit):
    effect = sensitive_fit[0]
    restored_effect = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(effect))))
    for name in ("summary", "compute_balance", "evaluate_models", "find_influential_rows"):
        pd.testing.assert_frame_equal(getattr(restored_effect, name)(), getattr(effect, name)())
    for name in ("plot", "plot_overlap"):
        actual, expected = (
            getattr(fit, name)(ax=Figure().subplots()) for fit in (restored_effect, effect)
        )
        assert np.array_equal(actual.patches[0].get_data()[0], expected.patches[0].get_data()[0])


def test_ball_is_available_after_deepcopy_but_not_after_pickling(effect):
    expected = effect.ball(outcome_range=(0, 1)).radius
    assert copy.deepcopy(effect).ball(outcome_range=(0, 1)).radius == expected
    with pytest.raises(ValueError, match="a pickled EffectProjection omits: call fit again"):
        pickle.loads(pickle.dumps(effect)).ball(outcome_range=(0, 1))


def test_other_version_is_rejected(effect, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(pickling, "get_version", lambda: "9.9.9")
        pickle_bytes = pickle.dumps(effect)
    with pytest.raises(RuntimeError, match=r"EffectProjection .* minimaxlab 9\.9\.9.*refit"):
        pickle.loads(pickle_bytes)


def test_unversioned_pickle_is_rejected_before_its_state_is_loaded():
    with pytest.raises(RuntimeError, match=r"minimaxlab 0\.1\.0 .*refit"):
        pickle.loads(UNVERSIONED_PICKLE)


def test_mixin_preserves_the_constructor_signature():
    assert set(inspect.signature(EffectProjection).parameters) == set(
        EffectProjection().get_params()
    )
