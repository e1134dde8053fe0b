"""Rigorous enclosures of a function's extreme value over a domain."""

import math
from collections.abc import Callable
from fractions import Fraction
from numbers import Integral, Real

import numpy as np
from flint import ctx

from minimaxlab.evidence.domains.validation import check_domain
from minimaxlab.evidence.estimates import Estimate
from minimaxlab.evidence.formatting import format_parameters
from minimaxlab.evidence.parameters import Domain

PRECISION = 128  # bits
CHECK_PRECISION = 40  # bits; coarse enough that the enclosure covers the rounding of floats


def certify_maximum(
    function: Callable[..., object],
    domain: Domain,
    *,
    tolerance: float = 1e-6,
    max_boxes: int = 100_000,
) -> Estimate:
    """Enclose the supremum of ``function(**point)`` over every point of `domain`.

    Parameters
    ----------
    function : callable
        Arithmetic, ``**``, ``abs`` and NumPy's elementary functions of its keyword arguments. A
        float constant in it stands for exactly its binary value. So does a float computed from
        plain integers, such as ``1 / k`` for ``k`` in ``range(n)``, or ``1 / int(n)``.
    domain : dict
        An `ev.real`, `ev.whole` or `ev.one_of` for each argument. An upper end may be `math.inf`.
    tolerance : float
        The largest acceptable ``high - low``.
    max_boxes : int
        The number of boxes after which branch and bound stops.

    Returns
    -------
    Estimate
        `function` is at most `high` on all of `domain`, and at least `low` at `witness`.

    Raises
    ------
    TypeError
        If `function` branches on a real parameter, converts one to a float or an integer, or
        calls a function that has no enclosure.
    ValueError
        If `function` may be undefined or unbounded somewhere, or `tolerance` is not reached.

    Examples
    --------
    >>> from minimaxlab import evidence as ev
    >>> bound = ev.certify_maximum(lambda p: p * (1 - p), {"p": ev.real(0, 1)})
    >>> bound.low <= 0.25 <= bound.high, bound.witness
    (True, {'p': 0.5})
    """
    return _certify_extreme(function, domain, 1, tolerance, max_boxes)


def certify_minimum(
    function: Callable[..., object],
    domain: Domain,
    *,
    tolerance: float = 1e-6,
    max_boxes: int = 100_000,
) -> Estimate:
    """Enclose the infimum of ``function(**point)`` over `domain`, as `certify_maximum` does.

    Examples
    --------
    >>> from minimaxlab import evidence as ev
    >>> bound = ev.certify_minimum(lambda n: (n + 1) / n, {"n": ev.whole(1, math.inf)})
    >>> bound.low <= 1 <= bound.high
    True
    """
    return -_certify_extreme(function, domain, -1, tolerance, max_boxes)


def _certify_extreme(
    function: Callable[..., object], domain: Domain, sign: int, tolerance: float, max_boxes: int
) -> Estimate:
    """The supremum of sign × `function`."""
    # Deferred, so that importing `evidence` does not load the certifier.
    from minimaxlab.evidence.domains.branch_and_bound import BranchAndBound
    from minimaxlab.evidence.domains.tracing import trace_cases

    domain = check_domain(domain)
    if not (isinstance(tolerance, Real) and 0 < float(tolerance) < math.inf):
        raise ValueError(f"tolerance must be a positive, finite number; got {tolerance!r}")
    if not (isinstance(max_boxes, Integral) and max_boxes >= 1):
        raise ValueError(f"max_boxes must be a positive integer; got {max_boxes!r}")
    cases = trace_cases(function, domain, sign)
    with ctx.workprec(PRECISION):
        solver = BranchAndBound(cases, float(tolerance))
        while not solver.has_converged:
            is_exhausted = solver.box_count >= max_boxes
            if is_exhausted or not solver.split_top():
                raise ValueError(solver.describe_failure(sign, max_boxes if is_exhausted else None))
    with ctx.workprec(CHECK_PRECISION):
        checks = solver.evaluate_check_points()
    for point, expected_low, expected_high in checks:
        actual = _evaluate_with_floats(function, point)
        if sign * actual < expected_low - tolerance or sign * actual > expected_high + tolerance:
            raise ValueError(
                f"function must be deterministic, and treat floats and symbolic parameters alike;"
                f" at {format_parameters(point)} it returns {actual} for floats, but its enclosure"
                f" is {sorted([sign * expected_low, sign * expected_high])}"
            )
    witness = {name: checks[0][0][name] for name in domain}
    low, high = Fraction(solver.low), Fraction(solver.high)
    return Estimate(
        low,
        low,
        high,
        "exact",
        scope="certified",
        domain=domain,
        witness=witness,
        uniform_ends=frozenset({"high"}),
    )


def _evaluate_with_floats(function: Callable[..., object], point: dict[str, object]) -> float:
    """The value at `point`, or NaN if floating point cannot reach it."""
    try:
        with np.errstate(all="raise", under="ignore"):
            value = float(function(**point))  # type: ignore[arg-type]
    except ArithmeticError, TypeError:  # NumPy raises TypeError for an integer above 2**64
        return math.nan
    return value if math.isfinite(value) else math.nan
