"""The number of bins per axis, in exact arithmetic because `ceil` amplifies rounding error."""

import math
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np

from minimaxlab.validation.arrays import get_float_dtype
from minimaxlab.validation.scalars import check_finite_scalar, check_integer


def bins_for_bandwidth(bandwidth: float | Fraction) -> int:
    """k = max(1, ⌈1/b⌉), the minimum number of bins of width at most the bandwidth b.

    Parameters
    ----------
    bandwidth : float or Fraction
        Any positive b. The float nearest to 1/k is treated as 1/k.

    Returns
    -------
    int

    Examples
    --------
    >>> bins_for_bandwidth(0.3)
    4
    >>> bins_for_bandwidth(1 / 49), math.ceil(1 / (1 / 49))
    (49, 50)
    """
    width = _check_positive_scalar(bandwidth, "bandwidth")
    if isinstance(bandwidth, Fraction):
        return math.ceil(1 / bandwidth)
    bins = math.floor(1 / Fraction(width))
    return bins if bins and _is_rounded_to(Fraction(1, bins), bandwidth) else bins + 1


def optimal_bins(m: int, *, beta: float | Fraction, dim: int) -> int:
    """The smallest k with k^(2β + d) ≥ m: the bins for the bandwidth m^(−1/(2β + d)).

    Parameters
    ----------
    m : int
        The sample size, at least 1.
    beta : float or Fraction
        The Hölder exponent. A float that is the rounding of a simple fraction, such as 0.1 or 1/3,
        is treated as that fraction. The maximum denominator is 10^6, or 10^3 for a float32.
    dim : int
        The number of covariates.

    Returns
    -------
    int

    Examples
    --------
    >>> optimal_bins(1024, beta=1, dim=3), optimal_bins(1025, beta=1, dim=3)
    (4, 5)
    """
    return math.ceil(
        _compute_power(check_integer(m, "m", minimum=1), 1 / _compute_rate_denominator(beta, dim))
    )


def compute_max_sample_size(bins: int, *, beta: float | Fraction, dim: int) -> int:
    """⌊k^(2β + d)⌋, the maximum sample size at which `optimal_bins` gives k."""
    return math.floor(
        _compute_power(check_integer(bins, "bins", minimum=1), _compute_rate_denominator(beta, dim))
    )


def _compute_rate_denominator(beta: float | Fraction, dim: int) -> Fraction:
    """2β + d."""
    rounded_beta = _check_positive_scalar(beta, "beta")
    if not isinstance(beta, Fraction):
        max_denominator = 10**3 if get_float_dtype(beta) is np.float32 else 10**6
        simple_fraction = Fraction(rounded_beta).limit_denominator(max_denominator)
        beta = simple_fraction if _is_rounded_to(simple_fraction, beta) else Fraction(rounded_beta)
    return 2 * beta + check_integer(dim, "dim", minimum=1)


def _is_rounded_to(fraction: Fraction, number: float) -> bool:
    return bool(get_float_dtype(number)(fraction) == number)


def _compute_power(base: int, exponent: Fraction) -> Decimal:
    """base^exponent: exact if it is an integer, and otherwise accurate to about 50 decimal places."""
    numerator, denominator = exponent.as_integer_ratio()
    digit_count = math.log10(base) * max(1.0, numerator / denominator) + math.log10(
        numerator * denominator
    )
    with localcontext(prec=50 + math.ceil(digit_count)):
        # The power is an integer if and only if `base` is a perfect power of order `denominator`.
        if denominator <= base.bit_length():
            integer_root = round(Decimal(base) ** (Decimal(1) / denominator))
            if integer_root**denominator == base:
                return Decimal(integer_root**numerator)
        return Decimal(base) ** (Decimal(numerator) / denominator)


def _check_positive_scalar(value: object, name: str) -> float:
    number = check_finite_scalar(value, name)
    if number <= 0:
        raise ValueError(f"{name} must be positive; got {value}")
    return number
