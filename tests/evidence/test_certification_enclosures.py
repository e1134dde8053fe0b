"""Enclosures of seeded random expressions, compared with mpmath at 120 digits."""

import math
import operator
import random

import mpmath
import numpy as np
import pytest
from flint import arb, ctx
from scipy import special

from minimaxlab import evidence as ev
from minimaxlab.evidence.domains.enclosures import Axis, Enclosure
from minimaxlab.evidence.domains.expressions import Graph

# Each operation as the certifier receives it, and as mpmath computes it.
UNARY = [
    *[(getattr(np, name), getattr(mpmath, name)) for name in ("exp", "log", "sqrt", "log1p")],
    *[(getattr(np, name), getattr(mpmath, name)) for name in ("expm1", "sin", "cos", "tan")],
    *[(getattr(np, name), getattr(mpmath, name)) for name in ("sinh", "cosh", "tanh", "log10")],
    (np.arctan, mpmath.atan),
    (np.log2, lambda x: mpmath.log(x, 2)),
    (special.erf, mpmath.erf),
    (special.ndtr, mpmath.ncdf),
    (special.entr, lambda x: -x * mpmath.log(x) if x else x),
    (np.abs, abs),
    (operator.neg, operator.neg),
    (lambda x: np.log(1 + x), lambda x: mpmath.log(1 + x)),
    (lambda x: np.log(1 - x), lambda x: mpmath.log(1 - x)),
    (lambda x: np.exp(-x), lambda x: mpmath.exp(-x)),
    *[(lambda x, k=k: x**k,) * 2 for k in (-2, -1, 0, 2, 3, 0.5, 1.5, -0.25)],
]
BINARY = [
    *[(function,) * 2 for function in (operator.add, operator.sub, operator.mul, operator.truediv)]
    * 2,
    (operator.pow, operator.pow),
    (np.minimum, min),
    (np.maximum, max),
]
ENDS = [-7, -1, -0.5, 0, 0, 0.1, 0.5, 1, 1, 1.25, 3, 20]


@pytest.fixture(autouse=True)
def set_precision():
    with mpmath.workdps(120):
        yield


def draw_expression(rng, depth):
    if depth == 0:
        return rng.choice(["x", "x", "y", "y", rng.choice([1, 2, -3, 0.1, 0.75])])
    if rng.random() < 0.45:
        return rng.choice(UNARY), draw_expression(rng, depth - 1)
    operands = [draw_expression(rng, depth - 1), draw_expression(rng, rng.randrange(depth))]
    return rng.choice(BINARY), *rng.sample(operands, 2)


def evaluate_symbolically(tree, x, y):
    if isinstance(tree, str):
        return {"x": x, "y": y}[tree]
    if not isinstance(tree, tuple):
        return 0 * x + tree  # symbolic, so that Python does not round a function of the constant
    return tree[0][0](*(evaluate_symbolically(operand, x, y) for operand in tree[1:]))


def evaluate_reference(tree, x, y):
    """mpmath's value. It raises ValueError where the expression is undefined."""
    if not isinstance(tree, tuple):
        return mpmath.mpf({"x": x, "y": y}.get(tree, tree))
    try:
        value = tree[0][1](*(evaluate_reference(operand, x, y) for operand in tree[1:]))
    except ZeroDivisionError:
        value = mpmath.nan
    if not (isinstance(value, mpmath.mpf) and mpmath.isfinite(value)):
        raise ValueError(f"tree is undefined at x={x}, y={y}")
    if abs(value) > 1e15:  # a further exp would exhaust the memory
        raise OverflowError
    return value


def draw_points(rng, box, count):
    def draw_coordinate(low, high):
        if high == math.inf:
            return low + rng.choice([0, 10 ** rng.uniform(-2, 9)])
        return rng.choice([low, high, min(high, rng.uniform(low, high)), min(max(0, low), high)])

    return [[draw_coordinate(*side) for side in box] for _ in range(count)]


def draw_box(rng, is_unbounded):
    box = [tuple(sorted(rng.sample(ENDS, 2))) for _ in "xy"]
    if rng.random() < 0.5:
        box = [(low, low + 10 ** rng.uniform(-4, 0)) for low, _ in box]
    if is_unbounded:
        box[0] = box[0][0], math.inf
        box[1] = box[1][0], rng.choice([box[1][1], box[1][1], math.inf])
    return tuple(box)


def assert_contains(interval, value, slack=1e-60):
    ball = arb(mpmath.nstr(value, 100))
    margin = (1 + abs(ball)) * slack
    assert not ball + margin < interval[0]
    assert not ball - margin > interval[1]


@pytest.mark.parametrize("form", ["bounded", "unbounded", "substituted"])
@pytest.mark.parametrize("seed", range(3))
def test_value_and_gradient_enclose_reference(form, seed):
    rng, value_count, slope_count = random.Random(f"{form} {seed}"), 0, 0
    for _ in range(300):
        tree, box = draw_expression(rng, rng.randint(1, 3)), draw_box(rng, form != "bounded")
        graph, axes = (
            Graph(),
            [Axis(name, False, side) for name, side in zip("xy", box, strict=True)],
        )
        output = evaluate_symbolically(tree, *map(graph.create_variable, "xy"))
        with ctx.workprec(128):
            enclosure = Enclosure(output, axes, form == "substituted")
            interval, node_values = enclosure.evaluate_box(enclosure.convert_box(box))
            gradient = enclosure.compute_gradient(node_values)
        if interval is None:
            continue
        for start in draw_points(rng, box, 4):
            index = rng.randrange(2)
            end = list(start)
            end[index] = draw_points(rng, box, 1)[0][index]
            try:
                values = [evaluate_reference(tree, *point) for point in (start, end)]
            except OverflowError:
                continue
            ends, shift = [mpmath.mpf(p[index]) for p in (start, end)], enclosure.shifts[index]
            if shift is not None:
                ends = [1 / (x - mpmath.mpf(shift)) for x in ends]
            with ctx.workprec(400):
                assert_contains(interval, values[0])
                value_count += 1
                if gradient[index] is not None and start != end:
                    assert_contains(gradient[index], (values[1] - values[0]) / (ends[1] - ends[0]))
                    slope_count += 1
    assert value_count > 400
    assert slope_count > 150


@pytest.mark.parametrize("is_unbounded", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_certificate_bounds_reference_and_witness_attains_it(is_unbounded, seed):
    rng, certified_count = random.Random(f"{is_unbounded} {seed}"), 0
    for _ in range(60):
        tree, box = draw_expression(rng, 3), draw_box(rng, is_unbounded)
        domain = {name: ev.real(*side) for name, side in zip("xy", box, strict=True)}
        sign, certify = rng.choice([(1, ev.certify_maximum), (-1, ev.certify_minimum)])
        try:
            bound = sign * certify(
                lambda x, y, tree=tree: evaluate_symbolically(tree, x, y), domain, max_boxes=150
            )
        except ValueError:
            continue
        try:
            values = [
                sign * evaluate_reference(tree, *point) for point in draw_points(rng, box, 30)
            ]
            attained = sign * evaluate_reference(tree, **bound.witness)
        except OverflowError:
            continue
        certified_count += 1
        assert max(values) <= mpmath.mpf(bound.high) + mpmath.mpf("1e-60")
        assert attained >= mpmath.mpf(bound.low) - mpmath.mpf("1e-60")
        assert bound.high - bound.low <= 1e-6
    assert certified_count >= 12
