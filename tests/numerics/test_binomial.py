"""The limit for zero events, against SciPy."""

import numpy as np
import pytest
from scipy import stats

from minimaxlab.numerics.binomial import compute_zero_event_limit


@pytest.mark.parametrize("trial_count", [1, 7, 5000])
def test_zero_event_limit_matches_scipy_binomtest(trial_count):
    assert compute_zero_event_limit(trial_count, 0.13) == pytest.approx(
        stats.binomtest(0, trial_count).proportion_ci(0.87).high
    )


def test_fractional_trial_count_gives_beta_quantile():
    trial_count = np.array([0.6, 12.3])
    assert compute_zero_event_limit(trial_count, 0.05) == pytest.approx(
        stats.beta.isf(0.025, 1, trial_count)
    )
