"""The smooth bump exp(1 − 1/(1 − z²)), on which both lower bounds are built."""

import math
from functools import cache

import numpy as np
from numpy.polynomial import Polynomial
from scipy.optimize import minimize_scalar
from scipy.special import k0, k1

from minimaxlab.numerics.arrays import Array


def evaluate_bump(z: Array, derivative: int = 0) -> Array:
    """The bump or one of its derivatives, elementwise. It is 1 at 0, and 0 outside (−1, 1)."""
    gap = np.maximum(1 - z * z, 1e-3)  # exp(−999) is already 0
    values: Array = np.exp(1 - 1 / gap)
    if derivative:
        values *= _build_numerator(derivative)(z) / gap ** (2 * derivative)
    return values


def integrate_bump(power: float) -> float:
    """∫ bump(z)^power dz, in closed form by modified Bessel functions."""
    return float(power * math.exp(power / 2) * (k1(power / 2) - k0(power / 2)))


@cache
def compute_bump_peak(derivative: int) -> float:
    """The largest absolute value of a derivative of the bump."""
    grid = np.linspace(0, 1, 2001)
    initial_point = grid[np.abs(evaluate_bump(grid, derivative)).argmax()]
    result = minimize_scalar(
        lambda z: -abs(evaluate_bump(np.array([z]), derivative)[0]),
        bounds=(initial_point - 1e-3, initial_point + 1e-3),
        options={"xatol": 1e-10},
    )
    return -float(result.fun)


@cache
def _build_numerator(derivative: int) -> Polynomial:
    """P with bump^(k) = P(z) · bump / (1 − z²)^(2k)."""
    if derivative == 0:
        return Polynomial([1])
    z, previous_numerator = Polynomial([0, 1]), _build_numerator(derivative - 1)
    gap = 1 - z**2
    result: Polynomial = previous_numerator.deriv() * gap**2 + previous_numerator * z * (
        4 * (derivative - 1) * gap - 2
    )
    return result
