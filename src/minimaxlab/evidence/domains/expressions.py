"""Symbolic operands that record a function's arithmetic, and reject whatever cannot be enclosed."""

import math
import operator
import reprlib
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from numbers import Rational
from typing import Any, NoReturn

import numpy as np
from flint import arb, fmpq

MAX_FOLDED_EXPONENT = 1024
RATIONAL_OPERATIONS: dict[str, Callable[..., Fraction]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "power": operator.pow,
    "negative": operator.neg,
    "absolute": abs,
    "maximum": max,
}
PRIMITIVE_UFUNCS = {
    *RATIONAL_OPERATIONS,
    *("sqrt", "exp", "expm1", "log", "log1p", "sin", "cos", "tanh", "arctan"),
    *("erf", "ndtr", "entr"),  # from scipy.special
}
COMPOSITE_UFUNCS: dict[str, Callable[..., Any]] = {
    "minimum": lambda left, right: -np.maximum(-left, -right),
    "positive": lambda x: x,
    "fabs": abs,
    "square": lambda x: x**2,
    "sinh": lambda x: (np.expm1(x) - np.expm1(-x)) / 2,
    "cosh": lambda x: (np.exp(x) + np.exp(-x)) / 2,
    "tan": lambda x: np.sin(x) / np.cos(x),
    "log2": lambda x: np.log(x) / np.log(x.graph.convert_operand(2)),
    "log10": lambda x: np.log(x) / np.log(x.graph.convert_operand(10)),
}
BRANCH_ADVICE = "use np.minimum, np.maximum or abs, or certify each piece of the range separately"
CAST_ADVICE = "use np.exp, np.log and so on in place of the math module, and arrays of dtype object"


class UnsupportedOperationError(TypeError):
    """An operation with no enclosure. Fixing `discrete_names` at integers may remove it."""

    def __init__(self, message: str, discrete_names: frozenset[str]) -> None:
        super().__init__(message)
        self.discrete_names = discrete_names


class Graph:
    """The expressions of one call of a function, in order of creation and without duplicates."""

    def __init__(self) -> None:
        self.nodes: dict[object, Expression] = {}
        self.errors: list[UnsupportedOperationError] = []  # kept in case the function catches one

    def create_variable(self, name: str) -> Expression:
        return self._intern_node(("variable", name), "variable", (), frozenset([name]))

    def convert_operand(self, value: object) -> Expression:
        """An expression for a constant. A float stands for exactly its binary value."""
        if isinstance(value, Expression):
            if value.graph is self:
                return value
            value = value.constant if value.constant is not None else value
        if isinstance(value, np.ndarray) and value.ndim == 0:
            return self.convert_operand(value[()])
        if isinstance(value, arb) and value.is_finite():
            return self._intern_node(("ball", len(self.nodes)), "constant", (), frozenset(), value)
        if isinstance(value, Rational | fmpq):
            number = Fraction(int(value.numerator), int(value.denominator))
        elif isinstance(value, float | np.floating) and math.isfinite(value):
            number = Fraction(*np.longdouble(value).as_integer_ratio())
        else:
            self.reject_operation(
                f"function must compute with finite real numbers; got {reprlib.repr(value)}"
            )
        return self._intern_node(("constant", number), "constant", (), frozenset(), number)

    def create_node(self, operation: str, *arguments: object) -> Expression:
        operands = tuple(map(self.convert_operand, arguments))
        if operation == "multiply" and operands[0] is operands[1]:
            return self.create_node("power", operands[0], 2)  # whose enclosure is never negative
        constants = [operand.constant for operand in operands]
        if _can_fold(operation, constants):
            return self.convert_operand(RATIONAL_OPERATIONS[operation](*constants))
        key = operation, *(operand.index for operand in operands)
        names = frozenset[str]().union(*(operand.names for operand in operands))
        return self._intern_node(key, operation, operands, names)

    def reject_operation(
        self, message: str, discrete_names: frozenset[str] = frozenset()
    ) -> NoReturn:
        self.errors.append(UnsupportedOperationError(message, discrete_names))
        raise self.errors[-1]

    def _intern_node(
        self,
        key: object,
        operation: str,
        operands: tuple[Expression, ...],
        names: frozenset[str],
        constant: Fraction | arb | None = None,
    ) -> Expression:
        if key not in self.nodes:
            self.nodes[key] = Expression(self, operation, operands, names, constant)
        return self.nodes[key]


def _can_fold(operation: str, constants: list[Any]) -> bool:
    if operation not in RATIONAL_OPERATIONS or not all(type(c) is Fraction for c in constants):
        return False
    if operation == "power":
        base, exponent = constants
        is_small_integer = exponent.denominator == 1 and abs(exponent) <= MAX_FOLDED_EXPONENT
        return bool(is_small_integer and (base != 0 or exponent >= 0))
    return bool(operation != "divide" or constants[1] != 0)


def _define_arithmetic(operation: str, *, reflected: bool = False) -> Callable[..., Any]:
    def apply_operation(*operands: Any) -> Any:  # noqa: ANN401
        if isinstance(operands[-1], np.ndarray):
            return getattr(np, operation)(*operands[:: -1 if reflected else 1])
        return operands[0].graph.create_node(operation, *operands[:: -1 if reflected else 1])

    return apply_operation


def _define_discrete(
    function: Callable[..., Any], description: str, *, is_symbolic: bool = False
) -> Callable[..., Any]:
    """A method that has a result only if its operands are rational constants.

    If `is_symbolic`, that result is an expression, so that later arithmetic on it is not rounded.
    """

    def evaluate_exactly(self: Expression, *others: object) -> object:
        if isinstance(self.constant, Fraction) and any(map(_is_label, others)):
            return function(self.constant, *others)  # a choice, compared with another choice
        operands = [self, *map(self.graph.convert_operand, others)]
        if all(isinstance(operand.constant, Fraction) for operand in operands):
            result = function(*(operand.constant for operand in operands))
            return self.graph.convert_operand(result) if is_symbolic else result
        names = frozenset[str]().union(*(operand.names for operand in operands))
        self.graph.reject_operation(
            f"function applies {description} to {_describe_value(names)}, which stands for an interval:"
            f" {BRANCH_ADVICE}",
            names,
        )

    return evaluate_exactly


def _is_label(value: object) -> bool:
    """Whether `value` is a choice that the function receives as it is."""
    return isinstance(value, str | None) or (isinstance(value, float) and math.isinf(value))


def _convert_to_index(value: Fraction) -> int:
    return operator.index(value.numerator if value.denominator == 1 else value)  # type: ignore[arg-type]


def _round_to_digits(value: Fraction, digit_count: Fraction = Fraction(0)) -> Fraction:
    return round(value, _convert_to_index(digit_count))


def _describe_value(names: frozenset[str]) -> str:
    return (
        f"a value that depends on {', '.join(sorted(names))}" if names else "an enclosed constant"
    )


class Expression:
    """A node of a graph: a variable, a constant, or an operation on earlier nodes."""

    def __init__(
        self,
        graph: Graph,
        operation: str,
        operands: tuple[Expression, ...],
        names: frozenset[str],
        constant: Fraction | arb | None,
    ) -> None:
        self.graph, self.index = graph, len(graph.nodes)
        self.operation, self.operands = operation, operands
        self.names, self.constant = names, constant

    __add__, __radd__ = _define_arithmetic("add"), _define_arithmetic("add", reflected=True)
    __sub__ = _define_arithmetic("subtract")
    __rsub__ = _define_arithmetic("subtract", reflected=True)
    __mul__ = _define_arithmetic("multiply")
    __rmul__ = _define_arithmetic("multiply", reflected=True)
    __truediv__ = _define_arithmetic("divide")
    __rtruediv__ = _define_arithmetic("divide", reflected=True)
    __pow__, __rpow__ = _define_arithmetic("power"), _define_arithmetic("power", reflected=True)
    __neg__, __abs__ = _define_arithmetic("negative"), _define_arithmetic("absolute")

    __lt__ = _define_discrete(operator.lt, "<, min or max")
    __le__ = _define_discrete(operator.le, "<=")
    __gt__ = _define_discrete(operator.gt, ">, min or max")
    __ge__ = _define_discrete(operator.ge, ">=")
    __eq__ = _define_discrete(operator.eq, "==")
    __ne__ = _define_discrete(operator.ne, "!=")
    __bool__ = _define_discrete(bool, "a truth test")
    __hash__ = _define_discrete(hash, "hash")
    __index__ = _define_discrete(_convert_to_index, "a conversion to int")
    __int__ = __trunc__ = _define_discrete(math.trunc, "a conversion to int")
    __floor__ = _define_discrete(math.floor, "floor", is_symbolic=True)
    __ceil__ = _define_discrete(math.ceil, "ceil", is_symbolic=True)
    __round__ = _define_discrete(_round_to_digits, "round", is_symbolic=True)
    __floordiv__ = _define_discrete(operator.floordiv, "//", is_symbolic=True)
    __rfloordiv__ = _define_discrete(lambda right, left: left // right, "//", is_symbolic=True)
    __mod__ = _define_discrete(operator.mod, "%", is_symbolic=True)
    __rmod__ = _define_discrete(lambda right, left: left % right, "%", is_symbolic=True)

    def __divmod__(self, divisor: object) -> tuple[Expression, Expression]:
        return self // divisor, self % divisor

    def __pos__(self) -> Expression:
        return self

    def __float__(self) -> float:
        self.graph.reject_operation(
            f"function converts {_describe_value(self.names)} to float, which would drop its enclosure:"
            f" {CAST_ADVICE}"
        )

    def __format__(self, specification: str = "") -> str:
        self.graph.reject_operation(
            f"function converts {_describe_value(self.names)} to a string, which would not show its value"
        )

    __str__ = __format__

    def __repr__(self) -> str:
        return f"<{_describe_value(self.names)}>"

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: object, **options: object
    ) -> Any:  # noqa: ANN401
        name = ufunc.__name__
        if method != "__call__" or options or name not in {*PRIMITIVE_UFUNCS, *COMPOSITE_UFUNCS}:
            self.graph.reject_operation(
                f"function applies {name} to {_describe_value(self.names)}, and that call has no enclosure."
                f" Supported, without options: {', '.join(sorted({*PRIMITIVE_UFUNCS, *COMPOSITE_UFUNCS}))}"
            )
        if any(isinstance(operand, np.ma.MaskedArray) for operand in inputs):
            self.graph.reject_operation(
                f"function applies {name} to a masked array, whose mask would be lost"
            )
        operation = COMPOSITE_UFUNCS.get(name) or partial(self.graph.create_node, name)

        def apply_to_scalars(*scalars: object) -> object:
            return operation(*map(self.graph.convert_operand, scalars))

        arrays = [np.asarray(operand, dtype=object) for operand in inputs]
        return np.frompyfunc(apply_to_scalars, len(inputs), 1)(*arrays)

    def __getattr__(self, name: str) -> Callable[[], Any]:
        # On an array of objects, np.exp calls the `exp` method of each element.
        if name not in PRIMITIVE_UFUNCS and name not in COMPOSITE_UFUNCS:
            message = (
                f"function reads the attribute {name!r} of a symbolic parameter, which has none"
            )
            if not name.startswith("_") and (hasattr(float, name) or hasattr(int, name)):
                # The function would take another path on numbers.
                self.graph.reject_operation(message)
            raise AttributeError(message)
        return partial(COMPOSITE_UFUNCS.get(name) or partial(self.graph.create_node, name), self)


def list_ancestors(*outputs: Expression) -> list[Expression]:
    """The outputs and every node that they depend on, each after its operands."""
    visited_nodes, pending_nodes = {}, list(outputs)
    while pending_nodes:
        node = pending_nodes.pop()
        if node.index not in visited_nodes:
            visited_nodes[node.index] = node
            pending_nodes.extend(node.operands)
    return [visited_nodes[index] for index in sorted(visited_nodes)]
