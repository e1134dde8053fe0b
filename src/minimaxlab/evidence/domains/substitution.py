"""The substitution x = shift + 1/t, which brings an infinite upper end to t = 0.

Each node is rewritten as t^(−order) × factor, so that powers of t cancel before any interval is
computed: n/(n + 1) becomes 1/(1 + t). Every rule is an identity for t > 0.
"""

from fractions import Fraction
from typing import NamedTuple

from minimaxlab.evidence.domains.expressions import Expression, list_ancestors
from minimaxlab.evidence.domains.intervals import DECAY_ORDER

LOG_ORDER = Fraction(1, 8)  # a logarithm is rewritten as growing at most at this order


class Scaled(NamedTuple):
    order: Fraction
    factor: Expression


def substitute_reciprocal(
    output: Expression, name: str, shift: Fraction, unbounded_names: set[str]
) -> Expression:
    """The same function, with the variable `name` now standing for t = 1/(x − shift)."""
    t = output.graph.create_variable(name)
    rewritten_nodes: dict[int, Scaled] = {}
    for node in list_ancestors(output):
        if name not in node.names:
            rewritten_nodes[node.index] = Scaled(Fraction(0), node)
        elif node is t:
            rewritten_nodes[node.index] = Scaled(
                Fraction(1), 1 + shift * t if shift else t.graph.convert_operand(1)
            )
        elif (
            node.operation == "power"
            and node.operands[0].names & (unbounded_names - {name})
            and name in node.operands[1].names
        ):  # the base may reach 0 at another infinite end, where it has no logarithm
            base, exponent = (_rescale_factor(rewritten_nodes[x.index], t) for x in node.operands)
            rewritten_nodes[node.index] = Scaled(Fraction(0), base**exponent)
        else:
            rewritten_nodes[node.index] = _rewrite_node(node, rewritten_nodes, t)
    return _rescale_factor(rewritten_nodes[output.index], t)


def _rewrite_node(node: Expression, rewritten_nodes: dict[int, Scaled], t: Expression) -> Scaled:
    create_node, operation = node.graph.create_node, node.operation
    operands = [rewritten_nodes[operand.index] for operand in node.operands]
    (order, factor), last = operands[0], operands[-1]
    if (argument := _find_growing_exponent(node, rewritten_nodes, t)) is not None:
        return _rewrite_exp(argument, t)
    match operation:
        case "add" | "subtract" | "maximum" | "negative" | "absolute":
            order = max(order, last.order)
            return Scaled(
                order,
                create_node(operation, *(_rescale_factor(part, t, order) for part in operands)),
            )
        case "multiply":
            return Scaled(order + last.order, factor * last.factor)
        case "divide":
            if (
                argument := _find_growing_exponent(node.operands[1], rewritten_nodes, t)
            ) is not None:
                inverse = _rewrite_exp(Scaled(argument.order, -argument.factor), t)
                return Scaled(order + inverse.order, factor * inverse.factor)
            return Scaled(order - last.order, factor / last.factor)
        case "sqrt":
            return Scaled(order / 2, create_node("sqrt", factor))
        case "power" if isinstance(exponent := node.operands[1].constant, Fraction):
            return Scaled(order * exponent, factor**exponent)
        case "log":
            return _rewrite_log(node.operands[0], rewritten_nodes, t)
        case "log1p" if order < 0:
            return _rewrite_log1p(last, t)
    return Scaled(
        Fraction(0), create_node(operation, *(_rescale_factor(part, t) for part in operands))
    )


def _find_growing_exponent(
    node: Expression, rewritten_nodes: dict[int, Scaled], t: Expression
) -> Scaled | None:
    """The z for which `node` is exp(z), if `node` is an exponential whose exponent grows."""
    if node.operation not in ("exp", "power"):
        return None
    exponent = rewritten_nodes[node.operands[-1].index]
    if exponent.order <= 0:
        return None
    if node.operation == "exp":
        return exponent
    logarithm = _rewrite_log(node.operands[0], rewritten_nodes, t)
    return Scaled(logarithm.order + exponent.order, logarithm.factor * exponent.factor)


def _rewrite_exp(argument: Scaled, t: Expression) -> Scaled:
    """exp(z) = z^k exp(z) / z^k, of which the numerator is bounded as z → −∞."""
    z = _rescale_factor(argument, t)
    if argument.order <= 0:
        return Scaled(Fraction(0), t.graph.create_node("exp", z))
    factor = t.graph.create_node("scaled_exp", z) / argument.factor**DECAY_ORDER
    return Scaled(-DECAY_ORDER * argument.order, factor)


def _rewrite_log(argument: Expression, rewritten_nodes: dict[int, Scaled], t: Expression) -> Scaled:
    create_node, (order, factor) = t.graph.create_node, rewritten_nodes[argument.index]
    if argument.operation in ("add", "subtract"):
        first, second = argument.operands
        if argument.operation == "add" and second is t.graph.convert_operand(1):
            first, second = second, first
        small_term = rewritten_nodes[second.index]
        if first is t.graph.convert_operand(1) and small_term.order < 0:
            sign = 1 if argument.operation == "add" else -1
            return _rewrite_log1p(Scaled(small_term.order, sign * small_term.factor), t)
    if order == 0:
        return Scaled(order, create_node("log", factor))
    root = t**LOG_ORDER  # −log t is entr(root) / (LOG_ORDER × root)
    return Scaled(
        LOG_ORDER, root * create_node("log", factor) + order / LOG_ORDER * create_node("entr", root)
    )


def _rewrite_log1p(argument: Scaled, t: Expression) -> Scaled:
    ratio = t.graph.create_node("log1p_ratio", _rescale_factor(argument, t))
    return Scaled(argument.order, argument.factor * ratio)


def _rescale_factor(value: Scaled, t: Expression, order: Fraction = Fraction(0)) -> Expression:
    """The factor that `value` has at another order. At order 0 it is the value itself."""
    if value.order == order:
        return value.factor
    base = t if value.order < order else t.graph.create_node("invert_positive", t)
    return t.graph.create_node("multiply", value.factor, base ** abs(order - value.order))
