"""An observed value, its interval, and the kind of evidence behind it."""

import math
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from numbers import Integral, Rational, Real
from statistics import NormalDist
from typing import Any, Literal

import numpy as np
from flint import arb, fmpq

from minimaxlab.evidence.parameters import Domain, Point
from minimaxlab.evidence.scopes import (
    BOTH_ENDS,
    SCOPE_ORDER,
    End,
    Scope,
    convert_to_label,
    merge_domains,
    orient_ends,
)
from minimaxlab.numerics.arrays import Array
from minimaxlab.validation.arrays import get_float_dtype

Evidence = Literal["exact", "numerical", "monte_carlo"]
Number = float | Fraction
Interval = tuple[Number, Number]
Limits = Callable[[float], Interval]  # the interval with this probability in each tail
Limitation = Literal["few_replications", "no_variance", "heavy_tail"]  # why an end is infinite
EVIDENCE_ORDER: tuple[Evidence, ...] = ("exact", "numerical", "monte_carlo")
TAIL_PROBABILITY = 0.0005
RELATIVE_ROUNDING = 1e-13
TIE_TOLERANCE = 1e-12
INFLUENCE_SIZE = 1024


@dataclass(frozen=True)
class Estimate:
    """A value known to lie in [low, high]: surely, to rounding, or with 99.9% confidence.

    Negating, or adding, subtracting, multiplying or dividing by a constant, carries the
    interval along. Two estimates combine through `difference` and `ratio`.

    Attributes
    ----------
    scope : {"instances", "searched", "certified"}
        Whether the value is for chosen instances, is the extreme that a search of `domain`
        found, or encloses the extreme over all of `domain`.
    domain : dict or None
        The range of each parameter that was searched or certified.
    witness : dict or None
        The point at which an extreme value was found.
    open_ends : frozenset of {"low", "high"}
        The ends of the interval that the true value may pass: "high" for a searched maximum.
    uniform_ends : frozenset of {"low", "high"}
        The ends that bound the function at every point of `domain`: "high" for a maximum.

    Examples
    --------
    >>> from minimaxlab import evidence as ev
    >>> shifted = 10 - 2 * ev.numerical(3, error=0.5)
    >>> shifted.low, shifted.value, shifted.high
    (3.0, 4.0, 5.0)
    """

    value: Number
    low: Number
    high: Number
    evidence: Evidence
    standard_error: float | None = None
    replications: int | None = None
    limits: Limits | None = field(default=None, repr=False, compare=False)
    # A unit vector. The inner product of two estimates' vectors estimates their correlation.
    influence: Array | None = field(default=None, repr=False, compare=False, kw_only=True)
    limitation: Limitation | None = field(default=None, compare=False, kw_only=True)
    scope: Scope = field(default="instances", kw_only=True)
    domain: Domain | None = field(default=None, repr=False, compare=False, kw_only=True)
    witness: Point | None = field(default=None, compare=False, kw_only=True)
    open_ends: frozenset[End] = field(default=frozenset(), repr=False, kw_only=True)
    uniform_ends: frozenset[End] = field(default=frozenset(), repr=False, kw_only=True)

    __array_ufunc__ = None  # so that a NumPy scalar on the left defers to the methods below

    def __float__(self) -> float:
        return float(self.value)

    @property
    def is_nan(self) -> bool:
        return any(number != number for number in (self.value, self.low, self.high))

    def interval(self, tail: float) -> Interval:
        """The interval whose non-coverage probability on each side is `tail`."""
        if self.evidence != "monte_carlo" or tail == TAIL_PROBABILITY:
            return self.low, self.high
        if self.limits is not None:
            return self.limits(tail)
        width_ratio = NormalDist().inv_cdf(tail) / NormalDist().inv_cdf(TAIL_PROBABILITY)
        lower_distance, upper_distance = self.value - self.low, self.high - self.value
        return self.value - width_ratio * lower_distance, self.value + width_ratio * upper_distance

    def _transform(self, scale: Number, shift: Number) -> Estimate:
        scale, shift = _check_constant(scale), _check_constant(shift)
        error = None if self.standard_error is None else abs(float(scale)) * self.standard_error
        value = scale * self.value + shift
        is_rounded = self.evidence == "exact" and not isinstance(value, Rational)
        evidence = "numerical" if is_rounded else self.evidence
        limits = partial(_compute_affine_limits, self, scale, shift)
        sign = -1 if scale < 0 else 1
        derived_estimate = derive_estimate(value, limits, evidence, error, [self], [sign])
        return replace(
            self._copy_scope(derived_estimate, orient_ends(self.open_ends, sign)),
            uniform_ends=orient_ends(self.uniform_ends, sign),
        )

    def _copy_scope(self, derived_estimate: Estimate, open_ends: frozenset[End]) -> Estimate:
        if self.scope == "instances" and not self.witness and not open_ends:
            return derived_estimate
        return replace(
            derived_estimate,
            scope=self.scope,
            domain=self.domain,
            witness=self.witness,
            open_ends=open_ends,
        )

    def __neg__(self) -> Estimate:
        return self._transform(-1, 0)

    def __add__(self, shift: Number) -> Estimate:
        return self._transform(1, shift)

    __radd__ = __add__

    def __sub__(self, shift: Number) -> Estimate:
        return self._transform(1, -_check_constant(shift))

    def __rsub__(self, shift: Number) -> Estimate:
        return self._transform(-1, shift)

    def __mul__(self, scale: Number) -> Estimate:
        return self._transform(scale, 0)

    __rmul__ = __mul__

    def __truediv__(self, scale: Number) -> Estimate:
        divisor = _check_constant(scale)
        is_exact = self.scope == "certified" and math.isfinite(divisor)  # no rounded reciprocal
        return self._transform(1 / (Fraction(divisor) if is_exact else Fraction(1) * divisor), 0)

    def __abs__(self) -> Estimate:
        if self.is_nan:
            return self
        limits = partial(_compute_absolute_limits, self)
        value = max(self.value, -self.value)
        sign = -1 if self.value < 0 else 1
        derived_estimate = derive_estimate(
            value, limits, self.evidence, self.standard_error, [self], [sign]
        )
        open_ends = orient_ends(self.open_ends, sign)
        # A value that may move towards zero may also pass it.
        return self._copy_scope(derived_estimate, BOTH_ENDS if "low" in open_ends else open_ends)


def derive_estimate(
    value: Number,
    limits: Limits,
    evidence: Evidence,
    standard_error: float | None,
    parts: Sequence[Estimate],
    weights: Sequence[float],
) -> Estimate:
    """A function of `parts`, whose error is the weighted sum of their standardised errors."""
    if evidence != "monte_carlo":
        return Estimate(value, *limits(TAIL_PROBABILITY), evidence, standard_error)
    return Estimate(
        value,
        *limits(TAIL_PROBABILITY),
        evidence,
        standard_error,
        min((part.replications for part in parts if part.replications), default=None),
        limits,
        influence=normalize_influence(sum_influences(parts, weights)),
        limitation=next((part.limitation for part in parts if part.limitation), None),
    )


def sum_influences(parts: Sequence[Estimate], weights: Sequence[float]) -> Array:
    """The weighted sum of the parts' influence vectors; a part with none adds nothing."""
    total = np.zeros(INFLUENCE_SIZE)
    for part, weight in zip(parts, weights, strict=True):
        if part.influence is not None and math.isfinite(weight):
            total += weight * part.influence
    return total


def normalize_influence(deviations: Array) -> Array | None:
    """Centred replications, summed by index modulo INFLUENCE_SIZE and scaled to unit length.

    Replications are independent, so the sums keep the correlation between two estimates in
    constant memory, even if one run is a prefix of the other.
    """
    scale = np.abs(deviations).max()
    if not 0 < scale < math.inf:
        return None
    padded_deviations = np.pad(deviations / scale, (0, -len(deviations) % INFLUENCE_SIZE))
    sums: Array = padded_deviations.reshape(-1, INFLUENCE_SIZE).sum(axis=0)
    return sums / (np.linalg.norm(sums) or 1)


def exact(value: int | Fraction | fmpq | arb) -> Estimate:
    """A rational number, or a ball that rigorously encloses a real one. Floats are refused.

    Examples
    --------
    >>> (exact(Fraction(1, 3)) * 3).value
    Fraction(1, 1)
    """
    if isinstance(value, arb):
        midpoint, radius = (
            _convert_to_fraction(value.mid().fmpq()),
            _convert_to_fraction(value.rad().fmpq()),
        )
        return Estimate(midpoint, midpoint - radius, midpoint + radius, "exact")
    if isinstance(value, fmpq):
        value = _convert_to_fraction(value)
    if not isinstance(value, Rational):
        raise TypeError(f"value must be a rational or a ball, for exact evidence; got {value!r}")
    number = Fraction(int(value.numerator), int(value.denominator))
    return Estimate(number, number, number, "exact")


def numerical(value: float, error: float | None = None) -> Estimate:
    """A floating-point result with an estimate of its error; by default, rounding at 1e-13.

    Examples
    --------
    >>> numerical(2.0, error=0.25).high
    2.25
    """
    if isinstance(value, Estimate):
        raise TypeError(f"value must be a number; got {value}, whose interval would be lost")
    rounding = max(RELATIVE_ROUNDING, 4 * float(np.finfo(get_float_dtype(value)).eps))
    value = float(value)
    if error is None:
        error = rounding * abs(value) if math.isfinite(value) else 0.0
    return Estimate(value, value - abs(float(error)), value + abs(float(error)), "numerical")


def refined(fine: float, coarse: float) -> Estimate:
    """A result on a fine grid, whose error is its change from a coarser one, and rounding.

    Examples
    --------
    >>> round(refined(fine=1.0, coarse=1.25).low, 9)
    0.75
    """
    return numerical(fine, abs(fine - coarse) + RELATIVE_ROUNDING * abs(fine))


def largest(
    estimates: Iterable[Estimate] | Mapping[Any, Estimate], *, names: str | Sequence[str] = "case"
) -> Estimate:
    """The maximum of several quantities: it is below a bound only if each of them is.

    In a dict, the key of the largest joins the witness, under `names`: one name, or several if
    the keys are tuples. Any one simulated quantity could raise the lower limit, so that limit has
    a Bonferroni correction.

    Examples
    --------
    >>> largest([numerical(1, error=3), numerical(2, error=1)]).high
    4.0
    >>> largest({n: exact(n % 7) for n in (5, 6, 7)}, names="n").witness
    {'n': 6}
    """
    values = list(estimates.values() if isinstance(estimates, Mapping) else estimates)
    if not values:
        raise ValueError(f"estimates must hold at least one estimate; got {estimates!r}")
    parts = [convert_to_estimate(value) for value in values]
    keys = estimates if isinstance(estimates, Mapping) else ()
    labels = [convert_to_label(key, names) for key in keys] or [{}] * len(parts)
    # max would skip a NaN.
    index = max(range(len(parts)), key=lambda i: (parts[i].is_nan, parts[i].value))
    maximum = parts[index]
    if maximum.evidence == "numerical":  # rounding must not decide the witness among ties
        index = next((i for i, part in enumerate(parts) if _is_tie(part, maximum)), index)
    witness = {**labels[index], **(parts[index].witness or {})} or None
    if maximum.is_nan:
        return replace(maximum, witness=witness)
    limits, weights = partial(_compute_maximum_limits, parts), [part is maximum for part in parts]
    evidence = get_weakest_evidence(parts)
    combination = derive_estimate(
        maximum.value, limits, evidence, maximum.standard_error, parts, weights
    )
    # A plain number is a constant, which has no scope.
    ranks = (SCOPE_ORDER.index(value.scope) for value in values if isinstance(value, Estimate))
    scope = SCOPE_ORDER[min(ranks, default=0)]
    domains = [part.domain for part in parts]
    return replace(
        combination,
        scope=scope,
        domain=None if scope == "instances" else merge_domains(domains, labels, index),
        witness=witness,
        open_ends=(max(parts, key=lambda part: part.low).open_ends & {"low"})
        | {"high" for part in parts if "high" in part.open_ends},
        uniform_ends=frozenset[End]({"high"}).intersection(
            *(part.uniform_ends for part in parts if part.domain)
        ),
    )


def smallest(
    estimates: Iterable[Estimate] | Mapping[Any, Estimate], *, names: str | Sequence[str] = "case"
) -> Estimate:
    """The minimum of several quantities: it is above a bound only if each of them is.

    A dict and `names` label the quantities, as in `largest`.

    Examples
    --------
    >>> smallest([numerical(1, error=3), numerical(2, error=1)]).low
    -2.0
    """
    if isinstance(estimates, Mapping):
        return -largest({key: _negate(value) for key, value in estimates.items()}, names=names)
    return -largest(map(_negate, estimates))


def _is_tie(first: Estimate, second: Estimate) -> bool:
    return second.evidence == first.evidence and math.isclose(first, second, rel_tol=TIE_TOLERANCE)


def _negate(value: Any) -> Any:  # noqa: ANN401
    return -(value if isinstance(value, Estimate) else _check_constant(value))


def convert_to_estimate(value: Estimate | Number) -> Estimate:
    """Among estimates, a plain number stands for a known constant."""
    if isinstance(value, Estimate):
        return value
    constant = _check_constant(value)
    return numerical(constant) if isinstance(constant, float) else exact(constant)


def get_weakest_evidence(estimates: Iterable[Estimate]) -> Evidence:
    return max((estimate.evidence for estimate in estimates), key=EVIDENCE_ORDER.index)


def _check_constant(number: object) -> Number:
    """Python's own number, which cannot overflow or round as a narrow NumPy one would."""
    if isinstance(number, np.ndarray) and number.ndim == 0:
        number = number.item()
    if isinstance(number, Estimate):
        raise TypeError(
            f"the operand must be a number; got {number}: use ev.difference or ev.ratio"
        )
    if not isinstance(number, Real):
        raise TypeError(f"the operand must be one real number; got {reprlib.repr(number)}")
    if isinstance(number, Integral):
        return int(number)
    return number if isinstance(number, Fraction) else float(number)


def _compute_affine_limits(part: Estimate, scale: Number, shift: Number, tail: float) -> Interval:
    ends = part.interval(tail)
    if part.scope == "certified":  # rational arithmetic, since rounding could shrink the enclosure
        scale, shift = _rationalize_finite(scale), _rationalize_finite(shift)
        ends = _rationalize_finite(ends[0]), _rationalize_finite(ends[1])
    low, high = (scale * end + shift for end in ends)
    return (high, low) if scale < 0 else (low, high)


def _compute_absolute_limits(part: Estimate, tail: float) -> Interval:
    low, high = part.interval(tail)
    return max(low, -high, 0), max(-low, high)


def _compute_maximum_limits(parts: Sequence[Estimate], tail: float) -> Interval:
    simulated_count = sum(part.evidence == "monte_carlo" for part in parts)
    low = max(part.interval(tail / max(simulated_count, 1))[0] for part in parts)  # Bonferroni
    return low, max(part.interval(tail)[1] for part in parts)


def _rationalize_finite(number: Number) -> Number:
    return Fraction(number) if -math.inf < number < math.inf else number


def _convert_to_fraction(number: fmpq) -> Fraction:
    return Fraction(int(number.p), int(number.q))
