"""Confidence intervals for what a simulation measures."""

import math
import reprlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr, betaincinv, stdtrit

from minimaxlab.evidence.estimates import (
    RELATIVE_ROUNDING,
    TAIL_PROBABILITY,
    Estimate,
    Interval,
    Limitation,
    Limits,
    normalize_influence,
)
from minimaxlab.evidence.tails import compute_tail_factor
from minimaxlab.numerics.arrays import Array
from minimaxlab.validation.arrays import check_numeric_array, is_boolean_array
from minimaxlab.validation.scalars import check_probability

# A standard error from fewer replications than this is not trusted to support any verdict.
MIN_REPLICATIONS = 20
UNBOUNDED = (-math.inf, math.inf)


def mean(samples: ArrayLike) -> Estimate:
    """The mean of independent replications, with Student's interval widened for skewness.

    Booleans get the interval of a `proportion`. The interval is unbounded if the values are
    constant, and on the side of a tail so heavy that the variance seems infinite.

    Examples
    --------
    >>> average = mean(np.random.default_rng(0).exponential(size=10_000))
    >>> average.low < 1 < average.high
    True
    """
    if is_boolean_array(samples):
        return proportion(samples)
    values = _check_replications(samples)
    with np.errstate(invalid="ignore"):  # an infinite replication: inconclusive
        return _estimate_from_influence(
            float(values.mean()), values, has_variance=_has_variance(values)
        )


def proportion(hits: ArrayLike) -> Estimate:
    """The probability of an event, with the exact Clopper–Pearson interval.

    Examples
    --------
    >>> round(proportion([False] * 1000).high, 4)
    0.0076
    """
    if not is_boolean_array(hits):
        raise TypeError(f"hits must hold one boolean per replication; got {reprlib.repr(hits)}")
    indicators = _check_replications(hits, "hits")
    count, fraction = len(indicators), float(indicators.mean())
    if math.isnan(fraction):
        return Estimate(fraction, *UNBOUNDED, "monte_carlo", None, count)
    limits = partial(_compute_clopper_pearson_limits, int(indicators.sum()), count)
    error = math.sqrt(fraction * (1 - fraction) / count)
    return _build_estimate(fraction, limits, error, indicators - fraction)


def quantile(samples: ArrayLike, level: float) -> Estimate:
    """A quantile of independent replications, between two order statistics, whatever their law.

    Examples
    --------
    >>> median = quantile(np.arange(101), 0.5)
    >>> median.low, median.value, median.high
    (33.0, 50.0, 67.0)
    """
    values, level = _check_replications(samples), check_probability(level, "level")
    if np.isnan(values).any():
        return Estimate(math.nan, *UNBOUNDED, "monte_carlo", None, len(values))
    value = float(np.quantile(values, level, method="inverted_cdf"))
    limits, exceedance_mask = (
        partial(_compute_quantile_limits, np.sort(values), level),
        values > value,
    )
    return _build_estimate(value, limits, None, exceedance_mask - exceedance_mask.mean())


def function_of_means(function: Callable[..., Any], *columns: ArrayLike) -> Estimate:
    """function(mean of each column), for columns from the same replications (the jackknife).

    `function` must accept arrays.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(0, 2, size=10_000)
    >>> variance = function_of_means(lambda square, first: square - first**2, x**2, x)
    >>> variance.low < 4 < variance.high
    True
    """
    arrays = [_check_replications(column, "columns") for column in columns]
    if len({len(column) for column in arrays}) != 1:
        raise ValueError(f"columns must have one length; got {[len(c) for c in arrays]}")
    values = np.array(arrays)
    count = values.shape[1]
    with np.errstate(all="ignore"):  # a short run may leave the function's domain: inconclusive
        means = values.mean(axis=1, keepdims=True)
        jackknife_values = np.asarray(function(*(means + (means - values) / (count - 1))))
        has_variance = any(map(_has_variance, values)) and _has_variance(
            jackknife_values, 16 * np.finfo(float).eps
        )
        value = float(function(*means[:, 0]))
        return _estimate_from_influence(
            value, (1 - count) * (jackknife_values - value), has_variance=has_variance
        )


def root_mean_square(errors: ArrayLike) -> Estimate:
    """The square root of the mean of the squares of independent errors.

    Examples
    --------
    >>> round(root_mean_square([3, -3, 3, 3]).value, 9)
    3.0
    """
    return function_of_means(np.sqrt, _check_replications(errors, "errors") ** 2)


def _check_replications(samples: ArrayLike, name: str = "samples") -> Array:
    values = check_numeric_array(samples, name)
    if values.ndim != 1 or not len(values):
        raise ValueError(f"{name} must hold one number per replication; got shape {values.shape}")
    return values


def _has_variance(values: Array, rounding: float = RELATIVE_ROUNDING) -> bool:
    """Whether the values differ by more than rounding, which says nothing of their variance."""
    return bool(np.ptp(values) > rounding * np.abs(values).max())


def _build_estimate(
    value: float,
    limits: Limits,
    error: float | None,
    deviations: Array,
    limitation: Limitation | None = None,
) -> Estimate:
    return Estimate(
        value,
        *limits(TAIL_PROBABILITY),
        "monte_carlo",
        error,
        len(deviations),
        limits,
        influence=normalize_influence(deviations),
        limitation=limitation,
    )


def _estimate_from_influence(value: float, influence: Array, *, has_variance: bool) -> Estimate:
    """An estimate whose error is that of the mean of `influence`."""
    count = len(influence)
    build_unbounded = partial(Estimate, value, *UNBOUNDED, "monte_carlo", replications=count)
    if not has_variance:
        is_short = count < MIN_REPLICATIONS
        return build_unbounded(0.0, limitation="few_replications" if is_short else "no_variance")
    deviations = influence - influence.mean()
    scale = float(np.abs(deviations).max())  # so that no power overflows or underflows
    deviations /= scale
    squares = deviations * deviations
    error = scale * math.sqrt(squares.sum() / (count * (count - 1)))
    if count < MIN_REPLICATIONS:
        return build_unbounded(error, limitation="few_replications")
    skewness = float(squares @ deviations / squares.sum() ** 1.5)  # of the mean, not of one value
    lower_standard_error, upper_standard_error = (
        error * compute_tail_factor(sign * deviations) for sign in (-1, 1)
    )
    limits = partial(
        _compute_hall_limits, value, lower_standard_error, upper_standard_error, skewness, count
    )
    limitation: Limitation | None = (
        "heavy_tail" if math.isinf(lower_standard_error + upper_standard_error) else None
    )
    return _build_estimate(value, limits, error, deviations, limitation)


def _compute_hall_limits(
    value: float, lower_error: float, upper_error: float, skewness: float, count: int, tail: float
) -> Interval:
    """Student's interval, lengthened by Hall's (1992) cubic transformation for skewness.

    A sample that misses a long tail understates the skewness too, so each side allows for one
    standard error more than the sample's.
    """
    student_quantile = -float(stdtrit(count - 1, tail))

    def compute_critical_value(signed_skewness: float) -> float:
        skewness_bound = max(0, signed_skewness + math.sqrt(6) / count)
        shifted_quantile = student_quantile + skewness_bound / 6
        root = max(
            -0.5, math.cbrt(1 - skewness_bound * shifted_quantile)
        )  # past −1/2, more skew would shorten it
        return 3 * shifted_quantile / (1 + root + root**2)

    return (
        value - compute_critical_value(-skewness) * lower_error,
        value + compute_critical_value(skewness) * upper_error,
    )


def _compute_clopper_pearson_limits(successes: int, trials: int, tail: float) -> Interval:
    failures = trials - successes
    low = float(betaincinv(successes, failures + 1, tail)) if successes else 0.0
    high = 1 - float(betaincinv(failures, successes + 1, tail)) if failures else 1.0
    return low, high


def _compute_quantile_limits(order_statistics: Array, level: float, tail: float) -> Interval:
    count = len(order_statistics)
    lower_rank, upper_rank = (
        int((bdtr(np.arange(count), count, p) <= tail).sum()) for p in (level, 1 - level)
    )
    return (
        float(order_statistics[lower_rank - 1]) if lower_rank else -math.inf,
        float(order_statistics[-upper_rank]) if upper_rank else math.inf,
    )
