"""The extreme value of a function over a domain, as far as a search can find it."""

import math
import reprlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from flint import arb, ctx

from minimaxlab.evidence.domains.axes import create_axis
from minimaxlab.evidence.domains.validation import check_domain
from minimaxlab.evidence.estimates import Estimate, convert_to_estimate, numerical
from minimaxlab.evidence.formatting import format_parameters
from minimaxlab.evidence.inference import mean
from minimaxlab.evidence.parameters import Domain, Point
from minimaxlab.evidence.scopes import End
from minimaxlab.validation.scalars import check_integer

Function = Callable[..., Any]
MIN_EVALUATIONS = 10
MIN_PILOT_SIZE, PILOT_DIVISOR = 100, 100
FINALIST_COUNT = 8
WITNESS_PRECISION = 256  # bits


def search_maximum(
    function: Function,
    domain: Domain,
    *,
    evaluations: int = 5000,
    rng: int | np.random.Generator = 0,
    replications: int | None = None,
) -> Estimate:
    """The largest value of ``function(**point)`` that a search of `domain` finds.

    The true maximum may be larger. So the result can refute `at_most`, but not `at_least`. At the
    first NaN the search stops, and returns NaN with that point as the witness.

    Parameters
    ----------
    function : callable
        Returns a number, or an estimate that carries its numerical error.
    domain : dict
        An `ev.real`, `ev.whole` or `ev.one_of` for each parameter.
    evaluations : int
        The most points to try. A domain with no more points than this is enumerated.
    rng : int or numpy.random.Generator
        The seed of the search.
    replications : int, optional
        For a simulated quantity. Then ``function(rng, size, **point)`` returns `size`
        replications, whose mean is maximised, or an estimate from them. The search runs on short
        pilot streams, and the witness is evaluated on this many fresh replications.

    Examples
    --------
    >>> from minimaxlab import evidence as ev
    >>> domain = {"p": ev.real(0, 1), "n": ev.whole(4, 10_000)}
    >>> worst = ev.search_maximum(lambda p, n: n * p * (1 - p) ** (n - 1), domain)
    >>> worst.value, worst.witness
    (0.421875, {'p': 0.25, 'n': 4})
    """
    return _search_extreme(function, domain, 1, evaluations, rng, replications)


def search_minimum(
    function: Function,
    domain: Domain,
    *,
    evaluations: int = 5000,
    rng: int | np.random.Generator = 0,
    replications: int | None = None,
) -> Estimate:
    """As `search_maximum`, for the smallest value. It can refute `at_least`, but not `at_most`.

    Examples
    --------
    >>> from minimaxlab import evidence as ev
    >>> ev.search_minimum(lambda x: x + 4 / x, {"x": ev.real(0.1, math.inf)}).witness
    {'x': 2.0}
    """
    return _search_extreme(function, domain, -1, evaluations, rng, replications)


@dataclass
class _UndefinedValueError(Exception):
    point: Point


def _search_extreme(
    function: Function,
    domain: Domain,
    sign: int,
    evaluations: int,
    rng: int | np.random.Generator,
    replications: int | None,
) -> Estimate:
    from minimaxlab.evidence.domains.optimizer import Optimizer, Values  # SciPy's are slow imports

    if not callable(function):
        raise TypeError(f"function must be callable; got {reprlib.repr(function)}")
    ranges = check_domain(domain)
    evaluations = check_integer(evaluations, "evaluations", minimum=MIN_EVALUATIONS)
    if not isinstance(rng, np.random.Generator):
        rng = np.random.default_rng(check_integer(rng, "rng", minimum=0))
    search_seed, pilot_seed, selection_seed, final_seed = rng.integers(2**63, size=4).tolist()
    size = 0 if replications is None else check_integer(replications, "replications", minimum=2)

    def compute_score(values: Values, seed: int, divisor: int) -> float:
        point = dict(zip(ranges, values, strict=True))
        result = _call_function(
            function, point, seed, size and max(MIN_PILOT_SIZE, size // divisor)
        )
        score = float(result.mean() if isinstance(result, np.ndarray) else result)
        if math.isnan(score):
            raise _UndefinedValueError(point)
        return sign * score

    axes = [create_axis(allowed) for allowed in ranges.values()]
    # Every point has the same pilot stream, which makes the objective a fixed function.
    optimizer = Optimizer(
        lambda values: compute_score(values, pilot_seed, PILOT_DIVISOR),
        axes,
        evaluations,
        search_seed,
    )
    try:
        with np.errstate(all="ignore"):  # a NaN is reported with its point instead
            best_point = optimizer.find_maximum()
            if size:
                finalists = dict.fromkeys([best_point, *optimizer.list_peaks()[:FINALIST_COUNT]])
                best_point = max(
                    finalists, key=lambda values: compute_score(values, selection_seed, 4)
                )
            witness: Point = dict(zip(ranges, best_point, strict=True))
            estimate = _estimate_at_witness(function, witness, final_seed, size)
    except _UndefinedValueError as error:
        estimate, witness = numerical(math.nan), error.point
    open_ends: set[End] = {"high" if sign > 0 else "low"}
    if optimizer.is_exhaustive and not size:
        open_ends.clear()
    return replace(
        estimate,
        scope="searched",
        domain=ranges | {**(estimate.domain or {})},
        witness={**witness, **(estimate.witness or {})},
        open_ends=estimate.open_ends | open_ends,
        uniform_ends=frozenset({"high" if sign > 0 else "low"}),
    )


def _call_function(function: Function, point: Point, seed: int, size: int) -> Any:  # noqa: ANN401
    """A number or an estimate; or, if `size` is not 0, perhaps an array of replications."""
    try:
        result = function(np.random.default_rng(seed), size, **point) if size else function(**point)
        if size and not isinstance(result, Estimate):
            return _check_draws(result, size)
        return result if size or isinstance(result, float) else _check_value(result)
    except Exception as error:
        error.add_note(f"The search called function with {format_parameters(point)}")
        raise


def _check_draws(result: object, size: int) -> object:
    draws = np.asanyarray(result)
    if draws.shape != (size,) or draws.dtype.kind not in "biuf" or np.ma.is_masked(draws):
        raise ValueError(
            f"function must return an estimate or {size} numbers for size={size};"
            f" got {reprlib.repr(result)}"
        )
    return draws


def _check_value(result: Any) -> Estimate:  # noqa: ANN401
    is_narrow_float = isinstance(result, np.floating)  # float32 has a larger rounding error
    try:
        estimate = numerical(result) if is_narrow_float else convert_to_estimate(result)
    except TypeError:
        raise TypeError(
            f"function must return one real number or an estimate; got {reprlib.repr(result)}"
        ) from None
    if estimate.evidence == "monte_carlo":
        raise ValueError(
            "function returned a simulated estimate with replications=None, and its largest noise"
            " would become the witness: pass replications, and take (rng, size, **point)"
        )
    return estimate


def _estimate_at_witness(function: Function, witness: Point, seed: int, size: int) -> Estimate:
    result = _call_function(function, witness, seed, size)
    if size:
        return result if isinstance(result, Estimate) else mean(result)
    if isinstance(result, Estimate):
        return result
    estimate = numerical(result)
    # A search seeks out rounding error, such as cancellation, that would pass for a counterexample.
    # So the interval also covers the value in ball arithmetic, if the function accepts balls.
    with suppress(Exception), ctx.workprec(WITNESS_PRECISION):
        ball = function(**{k: arb(v) if isinstance(v, float) else v for k, v in witness.items()})
        if isinstance(ball, arb) and ball.is_finite():
            low, high = min(estimate.low, float(ball)), max(estimate.high, float(ball))
            return replace(estimate, low=low, high=high)
    return estimate
