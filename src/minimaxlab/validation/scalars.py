"""Checks of scalar parameters."""

import math
from numbers import Integral, Real
from typing import TypeGuard

import numpy as np


def check_positive(**parameters: float) -> None:
    for name, value in parameters.items():
        if not _is_real(value) or not 0 < value < np.inf:
            raise ValueError(f"{name} must be positive and finite; got {value}")


def check_integer(value: object, name: str, *, minimum: int) -> int:
    """A Python integer, which cannot overflow when raised to a power."""
    if not _is_real(value) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be an integer, at least {minimum}; got {value!r}")
    return int(value)


def check_finite_scalar(value: object, name: str) -> float:
    """A real number that is neither NaN nor infinite."""
    if not _is_real(value) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number; got {value!r}")
    return float(value)


def check_probability(value: object, name: str) -> float:
    """A number strictly between 0 and 1."""
    if not _is_real(value) or not 0 < value < 1:
        raise ValueError(f"{name} must lie strictly between 0 and 1; got {value!r}")
    return float(value)


def check_boolean(value: object, name: str) -> bool:
    """A Python bool, from a Python or NumPy bool."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}")
    return bool(value)


def _is_real(value: object) -> TypeGuard[float]:
    if isinstance(value, np.ndarray) and value.ndim == 0 and not np.ma.is_masked(value):
        value = value[()]
    return isinstance(value, Real) and not isinstance(value, bool | np.timedelta64)
