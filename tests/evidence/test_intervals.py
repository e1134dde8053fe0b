import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from benchmarks import intervals
from minimaxlab import evidence as ev


def get_limits(estimate):
    return estimate.low, estimate.high


def test_a_large_symmetric_sample_against_scipys_student_interval():
    values = np.random.default_rng(0).normal(size=5000)
    values = np.concatenate([values, -values])
    student_interval = stats.ttest_1samp(values, 0).confidence_interval(0.999)
    assert get_limits(ev.mean(values)) == pytest.approx(tuple(student_interval), rel=2e-3)


def test_a_skewed_sample_against_halls_cubic():
    values = np.random.default_rng(0).exponential(size=400)
    estimate = ev.mean(values)
    skewness = stats.skew(values) / 20 + math.sqrt(6) / 400
    t = (estimate.value - estimate.high) / stats.sem(values)
    cubic = t + skewness * t**2 / 3 + skewness**2 * t**3 / 27 + skewness / 6
    assert cubic == pytest.approx(stats.t.ppf(0.0005, 399))
    assert estimate.low == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval(0.999).low
    )


def test_proportions_and_quantiles_against_scipy():
    values = np.random.default_rng(0).normal(size=200)
    binomial = stats.binomtest(int((values > 0).sum()), 200).proportion_ci(0.999)
    assert get_limits(ev.mean(values > 0)) == pytest.approx(tuple(binomial))
    order = stats.quantile_test(values, p=0.3).confidence_interval(0.999)
    assert get_limits(ev.quantile(values, 0.3)) == tuple(order)


@pytest.mark.parametrize(
    ("estimate", "truth"),
    [
        (
            lambda samples: ev.slope([1, 2, 4], [ev.mean(r * 2**k) for k, r in enumerate(samples)]),
            1,
        ),
        (lambda samples: ev.ratio(ev.mean(3 * samples[0]), ev.mean(samples[1])), 3),
        (lambda samples: ev.difference(ev.mean(samples[0]), ev.mean(samples[1])), 0),
        (lambda samples: ev.root_mean_square(samples[0]), math.sqrt(26)),
    ],
)
def test_standard_errors_and_intervals_are_calibrated(estimate, truth):
    results = list(map(estimate, np.random.default_rng(0).normal(5, 1, size=(600, 3, 100))))
    scores = [(result.value - truth) / result.standard_error for result in results]
    assert np.std(scores) == pytest.approx(1, abs=0.12)
    assert np.mean(scores) == pytest.approx(0, abs=0.17)
    widths = [(result.high - result.low) / (2 * result.standard_error) for result in results]
    assert np.median(widths) == pytest.approx(3.5, abs=0.15)


@pytest.mark.parametrize(
    ("trial", "truth", "n", "trials"),
    [
        (lambda rng, n: ev.mean(rng.lognormal(size=n)), math.exp(0.5), 20, 3000),  # Student: 3.6%
        (intervals.estimate_maximum_of_ties, 0, 50, 150),  # with no correction: 4.5%
        (lambda rng, n: ev.mean(0.1 + 100.0 * (rng.random(n) < 0.001)), 0.2, 1000, 300),
    ],
)
def test_hard_cases_miss_less_than_once_in_a_hundred(trial, truth, n, trials):
    assert intervals.compute_miscoverage(trial, truth, n, trials, np.random.default_rng(0)) < 0.01


@pytest.mark.parametrize("estimate", [ev.mean, ev.root_mean_square])
def test_rounding_noise_is_not_variance(estimate):
    for values in (np.full(1000, 0.1), np.tile([0.3, 0.1 + 0.2], 500)):
        assert ev.at_most(1).judge(estimate(values)) == "inconclusive"


@pytest.mark.parametrize("combine", [ev.ratio, lambda first, one: ev.difference(first + 1, one)])
def test_combining_with_a_constant_preserves_the_interval(combine):
    rng = np.random.default_rng(0)
    noisy_mean, precise_mean = (
        ev.mean(rng.normal(0, 30, size=50)),
        ev.mean(rng.normal(20, 1, size=50)),
    )
    for estimate in (
        ev.largest([noisy_mean, precise_mean, precise_mean - 1]),
        abs(noisy_mean),
        ev.mean(np.arange(99) < 1),
    ):
        assert get_limits(combine(estimate, ev.exact(1))) == pytest.approx(get_limits(estimate))


@pytest.mark.parametrize("numerator", [6, 1, -1, -6])
def test_a_ratio_against_a_search_for_where_a_difference_excludes_zero(numerator):
    first = ev.Estimate(numerator, numerator - 2, numerator + 3, "monte_carlo")
    second = ev.Estimate(2, 1.5, 5, "monte_carlo")
    low = optimize.brentq(lambda r: ev.difference(first, r * second).low, -99, numerator / 2)
    high = optimize.brentq(lambda r: ev.difference(first, r * second).high, numerator / 2, 99)
    assert get_limits(ev.ratio(first, second)) == pytest.approx((low, high))
    assert get_limits(ev.ratio(first, -second)) == pytest.approx((-high, -low))


def test_bonferroni_correction_is_one_sided():
    part = ev.mean(np.arange(1000) < 100)
    assert ev.largest([part] * 10).high == part.high
    corrected_interval = stats.binomtest(100, 1000).proportion_ci(0.9999)
    assert ev.largest([part] * 10).low == pytest.approx(corrected_interval.low)
    assert ev.smallest([part] * 10).high == pytest.approx(corrected_interval.high)


def test_masks_missing_values_and_narrow_types_are_honoured():
    values = np.arange(100.0)
    for incomplete_sample in (
        np.ma.masked_equal(values, 3),
        pd.Series([True] * 99 + [None], dtype="boolean"),
    ):
        assert ev.at_most(1e9).judge(ev.mean(incomplete_sample)) == "inconclusive"
    assert ev.root_mean_square(np.full(30, 100, dtype=np.int8)).value == pytest.approx(100)
    assert (ev.exact(100) * np.int8(100)).value == (np.int8(100) * ev.exact(100)).value == 10_000
    assert ev.equals(0.1, 1e-12).judge(ev.numerical(np.float32(0.1))) == "inconclusive"
    with pytest.raises(ValueError, match="dates"):
        ev.mean(np.array(["2020-01-01", "NaT"], dtype="datetime64[D]"))


def test_an_estimate_can_be_pickled():
    estimate = ev.ratio(abs(-ev.mean(np.arange(50))), ev.largest([ev.mean(np.arange(99)), 2]))
    assert pickle.loads(pickle.dumps(estimate)).interval(0.01) == estimate.interval(0.01)


@pytest.mark.parametrize(
    ("compare", "truth"),
    [
        (lambda u: ev.difference(ev.mean(u < 0.5), ev.mean(u >= 0.5)), 0),
        (lambda u: ev.difference(ev.mean(u), ev.mean(1 - u[:300])), 0),
        (lambda u: ev.difference(ev.quantile(u, 0.5), -ev.quantile(u, 0.5)), 1),
        (lambda u: ev.ratio(ev.mean(u), ev.mean(1 - u)), 1),
        (lambda u: ev.ratio(-ev.mean(u), ev.mean(1 - u)), -1),
        (lambda u: ev.slope([1, 2], [ev.mean(u), 2 * ev.mean(1 - u)]), 1),
    ],
)
def test_comparisons_on_shared_draws_have_nominal_coverage(compare, truth):
    # Treated as independent, these miss about 2% of the time: 12 in 600.
    estimates = map(compare, np.random.default_rng(0).random((600, 400)))
    assert sum(not estimate.low <= truth <= estimate.high for estimate in estimates) <= 4


def test_antithetic_difference_has_the_paired_standard_error():
    uniform = np.random.default_rng(0).random(5000)
    paired_difference = ev.difference(ev.mean(uniform), ev.mean(1 - uniform))
    assert paired_difference.standard_error == pytest.approx(stats.sem(2 * uniform - 1))


def test_identical_samples_do_not_give_an_interval_of_zero_width():
    estimate = ev.mean(np.arange(1000) < 500)
    assert ev.difference(estimate, estimate).high > 0.05


def test_infinite_variance_leaves_the_heavy_side_unbounded():
    rng = np.random.default_rng(0)
    for _ in range(20):
        risk = intervals.estimate_james_stein_risk(rng, 100_000)
        assert (risk.low < 2, risk.high, (-risk).low) == (True, math.inf, -math.inf)
        assert ev.at_most(3).judge(risk) == "inconclusive"
        assert ev.at_least(1).judge(risk) == "holds"


@pytest.mark.parametrize("law", ["exponential", "lognormal", "poisson"])
def test_finite_variance_keeps_a_bounded_interval(law):
    samples = getattr(np.random.default_rng(0), law)(size=(20, 10_000))
    assert all(ev.mean(sample).high < math.inf for sample in samples)
