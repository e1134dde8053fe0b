"""`ev.certify_maximum` against plain bisection on mpmath's intervals, to the same tolerance."""

import heapq
import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from mpmath import iv

from minimaxlab import evidence as ev

TOLERANCE = 1e-6
# The peer stops after the longer of these: seconds of CPU time, and a multiple of our time.
PEER_TIMEOUT, PEER_TIMEOUT_FACTOR = 5.0, 12
Function = Callable[..., Any]  # of a module, NumPy or mpmath.iv, and then of the parameters
Ranges = dict[str, tuple[float, float]]

# None of these was used in developing the certifier.
CASES: dict[str, tuple[Function, Ranges]] = {
    "x(π − x) − 3 sin x": (
        lambda lib, x: x * (math.pi - x) - 3 * lib.sin(x),
        {"x": (0, 3)},
    ),
    "Planck: x³/(eˣ − 1)": (lambda lib, x: x**3 / (lib.exp(x) - 1), {"x": (0.1, 20)}),
    "Gaussian Hermite term": (
        lambda lib, x: (x**3 - 3 * x) * lib.exp(-(x**2) / 2),
        {"x": (-6, 6)},
    ),
    "Bennett over Bernstein": (
        lambda lib, u: u**2 / (2 + 2 * u / 3) / ((1 + u) * lib.log(1 + u) - u),
        {"u": (0.5, 50)},
    ),
    "Hoeffding's lemma": (
        lambda lib, p, t: (lib.log(1 - p + p * lib.exp(t)) - p * t) / t**2,
        {"p": (0, 1), "t": (1, 5)},
    ),
    "Pinsker, Bernoulli": (
        lambda lib, p, q: (
            2 * (p - q) ** 2 - p * lib.log(p / q) - (1 - p) * lib.log((1 - p) / (1 - q))
        ),
        {"p": (0.05, 0.45), "q": (0.55, 0.95)},
    ),
    "Six-hump camel": (
        lambda lib, x, y: (2.1 * x**2 - 4 - x**4 / 3) * x**2 - x * y + 4 * (1 - y**2) * y**2,
        {"x": (-3, 3), "y": (-2, 2)},
    ),
    "Normal likelihood": (
        lambda lib, mu, sigma: (
            -3 * lib.log(sigma) - sum((y - mu) ** 2 for y in (1, 2, 6)) / (2 * sigma**2)
        ),
        {"mu": (-10, 10), "sigma": (0.1, 10)},
    ),
    "Hellinger less Kullback–Leibler, Poisson": (
        lambda lib, a, b: (lib.sqrt(a) - lib.sqrt(b)) ** 2 - (a * lib.log(a / b) - a + b),
        {"a": (0.1, 1), "b": (2, 10)},
    ),
    "Stick-breaking likelihood": (
        lambda lib, u, v, w: 1e4 * u**2 * (1 - u) ** 3 * v * (1 - v) ** 2 * w**2 * (1 - w),
        {"u": (0, 1), "v": (0, 1), "w": (0, 1)},
    ),
    "Monotone, at a corner": (
        lambda lib, x, y: lib.exp(x) * lib.sqrt(1 + y),
        {"x": (0, 1), "y": (0, 1)},
    ),
}


def bisect_maximum(function: Function, ranges: Ranges, timeout: float) -> tuple[float, float]:
    """Halve the widest side of the box with the largest bound, until TOLERANCE or `timeout`."""
    deadline, serials = time.process_time() + timeout, count()
    queue: list[tuple[float, int, list[tuple[float, float]]]] = []
    low, boxes = -math.inf, [list(ranges.values())]
    while True:
        for box in boxes:
            high = float(function(iv, *(iv.mpf(side) for side in box)).b)
            if high >= low:
                low = max(low, float(function(iv, *(iv.mpf(sum(side) / 2) for side in box)).a))
                heapq.heappush(queue, (-high, next(serials), box))
        negative_high, _, box = heapq.heappop(queue)
        if -negative_high - low <= TOLERANCE or time.process_time() > deadline:
            return low, -negative_high
        index = max(range(len(box)), key=lambda axis: box[axis][1] - box[axis][0])
        start, end = box[index]
        halves = (start, (start + end) / 2), ((start + end) / 2, end)
        boxes = [[*box[:index], half, *box[index + 1 :]] for half in halves]


def measure_cpu_time(function: Callable[[], Any]) -> tuple[float, Any]:
    start = time.process_time()
    result = function()
    return time.process_time() - start, result


def compare_with_bisection() -> Iterator[list[str]]:
    yield ["Maximum of", "Parameters", "Ours, ms", "Bisection, ms", "Its last width", "Speed-up"]
    ev.certify_maximum(lambda x: x, {"x": ev.real(0, 1)})  # loads the certifier
    for name, (function, ranges) in CASES.items():
        domain = {key: ev.real(*side) for key, side in ranges.items()}
        certify = partial(ev.certify_maximum, partial(function, np), domain, tolerance=TOLERANCE)
        seconds, bound = measure_cpu_time(certify)
        timeout = max(PEER_TIMEOUT, PEER_TIMEOUT_FACTOR * seconds)
        bisect = partial(bisect_maximum, function, ranges, timeout)
        peer_seconds, (low, high) = measure_cpu_time(bisect)
        if bound.high < low or bound.low > high:
            raise AssertionError(f"the enclosures for {name!r} differ: {bound} and {(low, high)}")
        prefix = "> " if high - low > TOLERANCE else ""
        yield [
            name,
            str(len(ranges)),
            f"{1000 * seconds:,.1f}",
            f"{prefix}{1000 * peer_seconds:,.0f}",
            f"{high - low:.0e}",
            f"{prefix}{peer_seconds / seconds:,.0f}",
        ]
