"""Forward-mode differentiation of an expression."""

from flint import arb

from minimaxlab.evidence.domains.expressions import Expression, list_ancestors
from minimaxlab.evidence.domains.intervals import DECAY_ORDER


def build_derivative(output: Expression, name: str) -> Expression:
    """The partial derivative. Where it is enclosed, the mean value theorem applies, even at a kink."""
    graph = output.graph
    zero, one = graph.convert_operand(0), graph.convert_operand(1)
    derivatives: dict[int, Expression] = {}
    for node in list_ancestors(output):
        slopes = [derivatives[operand.index] for operand in node.operands]
        if name not in node.names:
            derivative = zero
        elif node.operation == "variable":
            derivative = one
        elif node.operation == "maximum":
            derivative = graph.create_node("select", node.operands[0] - node.operands[1], *slopes)
        elif node.operation == "absolute":
            derivative = graph.create_node("select", node.operands[0], slopes[0], -slopes[0])
        elif node.operation == "divide":
            numerator = slopes[0] if slopes[1] is zero else slopes[0] - node * slopes[1]
            derivative = numerator / node.operands[1]
        else:
            derivative = zero
            for position, slope in enumerate(slopes):
                if slope is not zero:
                    factor = _compute_partial(node, position)
                    term = factor if slope is one else slope if factor is one else factor * slope
                    derivative = term if derivative is zero else derivative + term
        derivatives[node.index] = derivative
    return derivatives[output.index]


def _compute_partial(node: Expression, position: int) -> Expression:
    """The derivative of `node` with respect to one of its operands."""
    create_node, x = node.graph.create_node, node.operands[0]
    result: Expression | int
    match node.operation:
        case "add":
            result = 1
        case "subtract":
            result = -1 if position else 1
        case "negative":
            result = -1
        case "multiply":
            result = node.operands[1 - position]
        case "power":
            exponent = node.operands[1]
            result = node * create_node("log", x) if position else exponent * x ** (exponent - 1)
        case "sqrt":
            result = 0.5 / node
        case "exp" | "expm1":
            result = create_node("exp", x)
        case "log":
            result = 1 / x
        case "log1p":
            result = 1 / (1 + x)
        case "sin":
            result = create_node("cos", x)
        case "cos":
            result = -create_node("sin", x)
        case "tanh":
            result = 1 - node**2
        case "arctan":
            result = 1 / (1 + x**2)
        case "erf":
            result = create_node("exp", -(x**2)) * (2 / arb.pi().sqrt())
        case "ndtr":
            result = create_node("exp", -(x**2) / 2) / (2 * arb.pi()).sqrt()
        case "entr":
            result = -1 - create_node("log", x)
        case "invert_positive":
            result = -(node**2)
        case "scaled_exp":
            result = node * (1 + DECAY_ORDER / x)
        case "log1p_ratio":
            result = create_node("log1p_ratio_slope", x)
        case _:
            raise NotImplementedError(f"operation has no derivative; got {node.operation!r}")
    return node.graph.convert_operand(result)
