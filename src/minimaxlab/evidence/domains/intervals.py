"""Interval arithmetic whose endpoints are rounded outwards by python-flint.

An interval is a pair of exact endpoints, because a wide ball loses its sign under `exp` or a square.
An infinite endpoint means that the values are finite but unbounded. An operation returns None
unless it is defined at every point of its operands.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import partial

from flint import arb, fmpq

type Interval = tuple[arb, arb]
type Constant = int | float | Fraction | arb

ZERO, ONE, MINUS_ONE = arb(0), arb(1), arb(-1)
INFINITY, MINUS_INFINITY = arb.pos_inf(), arb.neg_inf()
DECAY_ORDER = 8  # the power of z in `scaled_exp`


def enclose_constant(value: Constant) -> Interval:
    if isinstance(value, Fraction):
        value = arb(fmpq(value.numerator, value.denominator))
    ball = arb(value)
    return (ball, ball) if ball.is_exact() else (ball.lower(), ball.upper())


def add_intervals(left: Interval, right: Interval) -> Interval:
    return (left[0] + right[0]).lower(), (left[1] + right[1]).upper()


def subtract_intervals(left: Interval, right: Interval) -> Interval:
    return (left[0] - right[1]).lower(), (left[1] - right[0]).upper()


def negate_interval(operand: Interval) -> Interval:
    return (-operand[1]).lower(), (-operand[0]).upper()


def multiply_intervals(left: Interval, right: Interval) -> Interval:
    (a, b), (c, d) = left, right
    if a >= ZERO:
        low, high = (a if c >= ZERO else b) * c, (b if d >= ZERO else a) * d
    elif b <= ZERO:
        low, high = (a if d >= ZERO else b) * d, (b if c >= ZERO else a) * c
    elif c >= ZERO:
        low, high = a * d, b * d
    elif d <= ZERO:
        low, high = b * c, a * c
    else:
        return min((a * d).lower(), (b * c).lower()), max((a * c).upper(), (b * d).upper())
    # NaN comes only from 0 × ∞, which is 0 because every value in an interval is finite.
    return ZERO if low.is_nan() else low.lower(), ZERO if high.is_nan() else high.upper()


def divide_intervals(numerator: Interval, denominator: Interval) -> Interval | None:
    (a, b), (c, d) = numerator, denominator
    if c > ZERO:
        return (a / (d if a >= ZERO else c)).lower(), (b / (c if b >= ZERO else d)).upper()
    return (
        divide_intervals(negate_interval(numerator), negate_interval(denominator))
        if d < ZERO
        else None
    )


def invert_positive(operand: Interval) -> Interval:
    """1/t for a t that is known to be positive, though its interval may start at 0."""
    low, high = operand
    return (ONE / high).lower(), (ONE / low).upper() if low > ZERO else INFINITY


def enclose_absolute(operand: Interval) -> Interval:
    low, high = operand
    if low >= ZERO:
        return operand
    return negate_interval(operand) if high <= ZERO else (ZERO, max((-low).upper(), high))


def enclose_maximum(left: Interval, right: Interval) -> Interval:
    return max(left[0], right[0]), max(left[1], right[1])


def select_by_sign(test: Interval, positive: Interval, negative: Interval) -> Interval:
    """A one-sided derivative at a kink: `positive` where `test` ≥ 0, `negative` where it is ≤ 0."""
    if test[0] >= ZERO and test[1] > ZERO:
        return positive
    if test[1] <= ZERO and test[0] < ZERO:
        return negative
    return min(positive[0], negative[0]), max(positive[1], negative[1])


def enclose_increasing(
    function: Callable[[arb], arb], infimum: arb, supremum: arb, operand: Interval
) -> Interval:
    """The range of an increasing function, whose limits at −∞ and ∞ are given."""
    low = function(operand[0]).lower() if operand[0].is_finite() else infimum
    high = function(operand[1]).upper() if operand[1].is_finite() else supremum
    return low if low > infimum else infimum, high if high < supremum else supremum


enclose_exp = partial(enclose_increasing, arb.exp, ZERO, INFINITY)


def enclose_log(operand: Interval) -> Interval | None:
    if operand[0] > ZERO:
        return enclose_increasing(arb.log, MINUS_INFINITY, INFINITY, operand)
    return None


def enclose_log1p(operand: Interval) -> Interval | None:
    if operand[0] > MINUS_ONE:
        return enclose_increasing(arb.log1p, MINUS_INFINITY, INFINITY, operand)
    return None


def enclose_sqrt(operand: Interval) -> Interval | None:
    return enclose_increasing(arb.sqrt, ZERO, INFINITY, operand) if operand[0] >= ZERO else None


def enclose_power(base: Interval, exponent: Interval) -> Interval | None:
    if exponent[0] == exponent[1] and exponent[0].is_integer():
        return _enclose_integer_power(base, exponent[0])
    if (logarithm := enclose_log(base)) is not None:
        return enclose_exp(multiply_intervals(exponent, logarithm))
    if not (base[0] >= ZERO and exponent[0] >= ZERO):
        return None
    # The base reaches 0. As in Python, 0**0 is 1, and the power is increasing in the base.
    if base[1] == ZERO:
        return ZERO, ZERO if exponent[0] > ZERO else ONE
    log_high = base[1].log().upper()
    return ZERO, enclose_exp(multiply_intervals(exponent, (MINUS_INFINITY, log_high)))[1]


def _enclose_integer_power(base: Interval, exponent: arb) -> Interval | None:
    if exponent == ZERO:
        return ONE, ONE
    if exponent < ZERO:
        inverse = divide_intervals((ONE, ONE), base)
        return inverse and _enclose_integer_power(inverse, exponent.neg(exact=True))
    is_even = int(exponent.fmpz()) % 2 == 0 if exponent < 2**64 else None
    if is_even is None and not base[0] >= ZERO:
        return None
    infimum = ZERO if is_even or base[0] >= ZERO else MINUS_INFINITY
    operand = enclose_absolute(base) if is_even else base
    return enclose_increasing(lambda end: end**exponent, infimum, INFINITY, operand)


def enclose_sinusoid(function: Callable[[arb], arb], phase: float, operand: Interval) -> Interval:
    """The range of a function that is (−1)^k at (k + phase)π, and monotone in between."""
    low, high = operand
    if not high - low < 7:
        return MINUS_ONE, ONE
    periods = ((low / arb.pi() - phase) / 2).lower(), ((high / arb.pi() - phase) / 2).upper()
    has_maximum, has_minimum = (
        not (periods[0] - shift).lower().ceil() > (periods[1] - shift).upper() for shift in (0, 0.5)
    )
    left, right = function(low), function(high)
    return (
        MINUS_ONE if has_minimum else max(MINUS_ONE, min(left.lower(), right.lower())),
        ONE if has_maximum else min(ONE, max(left.upper(), right.upper())),
    )


def enclose_entropy(operand: Interval) -> Interval | None:
    """−x log x, which is 0 at 0, concave, and largest at 1/e."""
    if not operand[0] >= ZERO:
        return None
    left, right = (ZERO if end == ZERO else -end * end.log() for end in operand)
    mode = MINUS_ONE.exp()
    high = left if operand[0] > mode else right if operand[1] < mode else mode
    return min(left.lower(), right.lower()), high.upper()


def enclose_scaled_exp(operand: Interval) -> Interval | None:
    """z^DECAY_ORDER e^z, where z ≤ −DECAY_ORDER: it increases there, from 0 at −∞."""
    if not operand[1] <= -DECAY_ORDER:
        return None
    return enclose_increasing(lambda z: z**DECAY_ORDER * z.exp(), ZERO, INFINITY, operand)


def enclose_log1p_ratio(operand: Interval) -> Interval | None:
    """log(1 + z)/z, which is the integral of 1/(1 + sz) over s in [0, 1], and so decreases."""
    if not operand[0] > MINUS_ONE:
        return None
    low, high = operand
    right = ZERO if high == INFINITY else ONE if high == ZERO else high.log1p() / high
    return right.lower(), ONE if low == ZERO else (low.log1p() / low).upper()


def enclose_log1p_ratio_slope(operand: Interval) -> Interval | None:
    """The derivative of log(1 + z)/z. It increases, by the same integral."""

    def compute_slope(z: arb) -> arb:
        return MINUS_ONE / 2 if z == ZERO else (1 / (1 + z) - z.log1p() / z) / z

    if not operand[0] > MINUS_ONE:
        return None
    return enclose_increasing(compute_slope, MINUS_INFINITY, ZERO, operand)


OPERATIONS: dict[str, Callable[..., Interval | None]] = {
    "add": add_intervals,
    "subtract": subtract_intervals,
    "negative": negate_interval,
    "multiply": multiply_intervals,
    "divide": divide_intervals,
    "power": enclose_power,
    "absolute": enclose_absolute,
    "maximum": enclose_maximum,
    "sqrt": enclose_sqrt,
    "exp": enclose_exp,
    "expm1": partial(enclose_increasing, arb.expm1, MINUS_ONE, INFINITY),
    "log": enclose_log,
    "log1p": enclose_log1p,
    "sin": partial(enclose_sinusoid, arb.sin, 0.5),
    "cos": partial(enclose_sinusoid, arb.cos, 0),
    "tanh": partial(enclose_increasing, arb.tanh, MINUS_ONE, ONE),
    "arctan": partial(enclose_increasing, arb.atan, arb(-2), arb(2)),
    "erf": partial(enclose_increasing, arb.erf, MINUS_ONE, ONE),
    "ndtr": partial(enclose_increasing, lambda z: (-z / arb(2).sqrt()).erfc() / 2, ZERO, ONE),
    "entr": enclose_entropy,
    # Only derivatives and substitutions produce the rest.
    "select": select_by_sign,
    "invert_positive": invert_positive,
    "scaled_exp": enclose_scaled_exp,
    "log1p_ratio": enclose_log1p_ratio,
    "log1p_ratio_slope": enclose_log1p_ratio_slope,
}
