"""Differences, ratios and slopes of estimates, built from their intervals.

A standard error would forget that an interval is skewed, exact or a maximum of many. So the
distances from each value to the ends of its own interval are combined: in quadrature where they
are simulated (Zou and Donner's recovery of variance), and by addition where they are not.

Simulated estimates are paired by replication index, since they may share their draws. Their
correlation is used where it widens the interval. It never narrows one: two samples can agree
perfectly while the laws differ on a rare event.

A comparison of two extremes is no statement about a domain, so its scope is "instances".
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from minimaxlab.evidence.estimates import (
    RELATIVE_ROUNDING,
    TAIL_PROBABILITY,
    Estimate,
    Interval,
    Limits,
    convert_to_estimate,
    derive_estimate,
    get_weakest_evidence,
    sum_influences,
)
from minimaxlab.evidence.inference import UNBOUNDED
from minimaxlab.evidence.scopes import BOTH_ENDS, orient_ends
from minimaxlab.validation.arrays import check_numeric_array


def difference(first: Estimate, second: Estimate) -> Estimate:
    """first − second. The estimates may be independent, or from the same draws.

    Examples
    --------
    >>> from minimaxlab import evidence as ev
    >>> round(ev.difference(ev.numerical(5, error=1), ev.numerical(2, error=0.5)).high, 9)
    4.5
    """
    return _combine_linearly([convert_to_estimate(first), convert_to_estimate(second)], [1.0, -1.0])


def ratio(first: Estimate, second: Estimate) -> Estimate:
    """first / second, independent or from the same draws. Unbounded if `second` may be zero.

    Examples
    --------
    >>> from minimaxlab import evidence as ev
    >>> round(ev.ratio(ev.numerical(6, error=2), ev.numerical(2, error=1)).high, 9)
    8.0
    """
    first, second = convert_to_estimate(first), convert_to_estimate(second)
    if not second.value:
        return Estimate(math.nan, *UNBOUNDED, get_weakest_evidence([first, second]))
    if second.value < 0:
        first, second = -first, -second
    value = float(first) / float(second)
    gradient = [1 / float(second), -value / float(second)]
    limits = partial(_compute_fieller_limits, first, second)
    quotient = _propagate_errors(value, limits, [first, second], gradient)
    # A denominator that may be smaller may also be negative.
    return replace(quotient, open_ends=BOTH_ENDS) if "low" in second.open_ends else quotient


def slope(x: ArrayLike, estimates: Sequence[Estimate]) -> Estimate:
    """The least-squares slope of log(estimate) on log(x).

    The interval reflects the error of the estimates only. Whether the curve is straight is for
    the claim's tolerance to judge.

    Examples
    --------
    >>> from minimaxlab import evidence as ev
    >>> round(ev.slope([1, 10, 100], [ev.numerical(n**-0.5) for n in (1, 10, 100)]).value, 9)
    -0.5
    """
    abscissae, parts = (
        check_numeric_array(x, "x"),
        [convert_to_estimate(estimate) for estimate in estimates],
    )
    if abscissae.shape != (len(parts),) or not (abscissae > 0).all() or len(set(abscissae)) < 2:
        raise ValueError(
            f"x must have one positive number for each of the {len(parts)} estimates,"
            f" not all equal; got {abscissae.tolist()}"
        )
    if not all(part.value > 0 for part in parts):
        return Estimate(math.nan, *UNBOUNDED, get_weakest_evidence(parts))
    centred_logs = np.log(abscissae) - np.log(abscissae).mean()
    return _combine_linearly(
        [_take_logarithm(part) for part in parts],
        (centred_logs / (centred_logs @ centred_logs)).tolist(),
    )


def _take_logarithm(part: Estimate) -> Estimate:
    error = part.standard_error and part.standard_error / float(part)
    limits = partial(_compute_logarithm_limits, part)
    logarithm = derive_estimate(math.log(part.value), limits, part.evidence, error, [part], [1])
    return replace(logarithm, open_ends=part.open_ends)


def _compute_logarithm_limits(part: Estimate, tail: float) -> Interval:
    low, high = part.interval(tail)
    return math.log(low) if low > 0 else -math.inf, math.log(high)


def _combine_linearly(parts: Sequence[Estimate], weights: Sequence[float]) -> Estimate:
    value = math.fsum(weight * float(part) for part, weight in zip(parts, weights, strict=True))
    limits = partial(_compute_linear_limits, value, parts, weights)
    return _propagate_errors(value, limits, parts, weights)


def _propagate_errors(
    value: float, limits: Limits, parts: Sequence[Estimate], gradient: Sequence[float]
) -> Estimate:
    open_ends = frozenset(
        end
        for part, g in zip(parts, gradient, strict=True)
        for end in orient_ends(part.open_ends, g)
    )
    witnesses = [part.witness for part in parts if part.witness]
    witness = witnesses[0] if len(witnesses) == 1 else None
    if get_weakest_evidence(parts) != "monte_carlo":
        ends = limits(TAIL_PROBABILITY)
        return Estimate(value, *ends, "numerical", witness=witness, open_ends=open_ends)
    errors = [g * (part.standard_error or 0) for part, g in zip(parts, gradient, strict=True)]
    # A quantile has no standard error, so the width of each interval gives its weight.
    widths = [g * float(part.high - part.low) for part, g in zip(parts, gradient, strict=True)]
    error = _add_in_quadrature(parts, errors) or None
    combination = derive_estimate(value, limits, "monte_carlo", error, parts, widths)
    return replace(combination, witness=witness, open_ends=open_ends)


def _add_in_quadrature(parts: Sequence[Estimate], errors: Sequence[float]) -> float:
    """The size of a sum of signed errors, with the parts' correlations if they increase it."""
    independent_error = math.hypot(*errors)
    if not 0 < independent_error < math.inf:
        return independent_error
    weights = [error / independent_error for error in errors]
    total = sum_influences(parts, weights)
    variances = [
        w * w for part, w in zip(parts, weights, strict=True) if part.influence is not None
    ]
    return independent_error * math.sqrt(1 + max(0, total @ total - sum(variances)))


def _compute_linear_limits(
    value: float, parts: Sequence[Estimate], weights: Sequence[float], tail: float
) -> Interval:
    simulated_parts: list[Estimate] = []
    lower_distances, upper_distances = list[float](), list[float]()
    low, high = value - RELATIVE_ROUNDING * abs(value), value + RELATIVE_ROUNDING * abs(value)
    for part, weight in zip(parts, weights, strict=True):
        if not weight:
            continue
        lower, upper = sorted(weight * float(end - part.value) for end in part.interval(tail))
        if part.evidence == "monte_carlo":
            simulated_parts.append(part)
            lower_distances.append(math.copysign(lower, weight))
            upper_distances.append(math.copysign(upper, weight))
        else:
            low, high = low + lower, high + upper
    return low - _add_in_quadrature(simulated_parts, lower_distances), high + _add_in_quadrature(
        simulated_parts, upper_distances
    )


def _compute_fieller_limits(numerator: Estimate, denominator: Estimate, tail: float) -> Interval:
    """The r for which numerator − r·denominator may be zero, for a positive denominator."""
    if not denominator.interval(tail)[0] > 0:
        return UNBOUNDED
    rounding = RELATIVE_ROUNDING * abs(float(numerator) / float(denominator))
    return (
        -_compute_fieller_upper_limit(-numerator, denominator, tail) - rounding,
        _compute_fieller_upper_limit(numerator, denominator, tail) + rounding,
    )


def _compute_fieller_upper_limit(numerator: Estimate, denominator: Estimate, tail: float) -> float:
    high = float(numerator.interval(tail)[1])
    divisor = float(denominator.interval(tail)[0 if high > 0 else 1])
    both_simulated = numerator.evidence == denominator.evidence == "monte_carlo"
    if not both_simulated or math.isinf(high) or math.isinf(divisor) or not high:
        return high / divisor
    # The root of (r − q)² = a² + (rb)² + 2ρ a |r| b, in units of the denominator.
    scale, sign = float(denominator), math.copysign(1, high)
    q, a, b = float(numerator) / scale, (high - float(numerator)) / scale, abs(divisor / scale - 1)
    correlation = _add_in_quadrature([numerator, denominator], [1, -sign]) ** 2 / 2 - 1
    shift = sign * correlation * a * b
    root = math.sqrt(max(0, a**2 * (1 - b**2) + (q * b) ** 2 + shift * (2 * q + shift)))
    return (q + shift + root) / (1 - b**2) if high > 0 else (q**2 - a**2) / (q + shift - root)
