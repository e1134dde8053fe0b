"""Which syntax nodes are not mathematics, and so are not mutated.

Besides input checks, messages, annotations and array layout, these are the settings of numerical
methods. A small change to one gives the same result to working precision, so it is not a bug.
"""

import ast
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

# Calls, and keywords of other calls, whose numbers give an array's layout or a cache's size.
LAYOUT_CALLS = {"reshape", "moveaxis", "swapaxes", "transpose", "expand_dims", "lru_cache"}
LAYOUT_KEYWORDS = {"axis", "axes", "ndmin", "stacklevel"}
# A nonzero literal outside this range is a rounding tolerance, or guards an overflow.
MIN_MAGNITUDE, MAX_MAGNITUDE = 1e-6, 1e11
BATCH_SIZE_NAME = re.compile(
    r"(batch|chunk)_(size|length)$|_per_(batch|chunk)$|^_?max_(batch|chunk|cached)_", re.IGNORECASE
)
QUADRATURE_CALL = re.compile(
    r"(gauss|quadrature)_rule$|^(leg|herme?|lag|cheb)gauss$|^roots_(legendre|hermite|laguerre)"
)
GRID_CALLS = {"linspace", "geomspace", "logspace"}
MIN_FINE_GRID_SIZE = 100  # a coarser grid may be a set of tuning values


def is_rounding_constant(value: float) -> bool:
    return value != 0 and not MIN_MAGNITUDE <= abs(value) <= MAX_MAGNITUDE


def list_mutable_children(node: ast.AST, input_checks: Sequence[str]) -> list[ast.AST]:
    """The children of `node` that may contain mathematics."""
    match node:
        case ast.Raise() | ast.Assert() | ast.JoinedStr() | ast.arg():
            return []
        case ast.FunctionDef(name) if _is_input_check(name, input_checks):
            return []
        case ast.FunctionDef():
            return [*_list_mutable_defaults(node), *node.body]
        case (
            ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)) | ast.keyword(str(name))
        ) if BATCH_SIZE_NAME.search(name):
            return []
        case ast.AnnAssign(_, annotation, value):
            return [value] if value and "TypeAlias" not in ast.unparse(annotation) else []
        case ast.If(_, [*_, last], else_body) if _is_error_report(last, input_checks):
            return [*else_body]
        case ast.Expr() if _is_error_report(node, input_checks):
            return []
        case ast.Call():
            return _list_mutable_call_parts(node, input_checks)
        case ast.keyword(name) if name in LAYOUT_KEYWORDS:
            return []
        case ast.Subscript(value, ast.Tuple(indices)):
            return [value, *(index for index in indices if not _is_literal(index))]
        case ast.Subscript(value, index) if _is_literal(index):
            return [value]
    return list(ast.iter_child_nodes(node))


def is_quadrature_call(node: ast.AST) -> bool:
    """A literal in its arguments counts nodes or panels, and one more refines the rule."""
    return isinstance(node, ast.Call) and bool(QUADRATURE_CALL.search(get_callee_name(node)))


def get_callee_name(call: ast.Call) -> str:
    return getattr(call.func, "id", "") or getattr(call.func, "attr", "")


def _list_mutable_call_parts(call: ast.Call, input_checks: Sequence[str]) -> list[ast.AST]:
    name = get_callee_name(call)
    if _is_input_check(name, input_checks):
        return [call.func, *call.args[:1]]
    if name in LAYOUT_CALLS:
        return [call.func, *(argument for argument in call.args if not _is_literal(argument))]
    match call.args:
        case [start, stop, ast.Constant(int(size))] if (
            name in GRID_CALLS and size >= MIN_FINE_GRID_SIZE
        ):
            return [call.func, start, stop, *call.keywords]
    return list(ast.iter_child_nodes(call))


def _list_mutable_defaults(function: ast.FunctionDef) -> list[ast.expr]:
    """The default values, except those of batch sizes, refinements and quadrature orders."""
    signature = function.args
    positional = [*signature.posonlyargs, *signature.args]
    defaults = [
        *zip(
            positional[len(positional) - len(signature.defaults) :], signature.defaults, strict=True
        ),
        *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
    ]
    return [
        default
        for parameter, default in defaults
        if default
        and parameter.arg != "refinement"
        and not BATCH_SIZE_NAME.search(parameter.arg)
        and not _is_quadrature_order(parameter.arg, function)
    ]


def _is_quadrature_order(parameter: str, function: ast.FunctionDef) -> bool:
    """Whether `function` uses `parameter` only in the arguments of quadrature rules."""
    nodes = list(ast.walk(function))
    uses = {node for node in nodes if isinstance(node, ast.Name) and node.id == parameter}
    rule_parts = {part for call in filter(is_quadrature_call, nodes) for part in ast.walk(call)}
    return bool(uses) and uses <= rule_parts


def _is_input_check(function_name: str, input_checks: Sequence[str]) -> bool:
    return any(fnmatchcase(function_name, pattern) for pattern in input_checks)


def _is_error_report(statement: ast.stmt, input_checks: Sequence[str]) -> bool:
    """Whether `statement` only raises, warns or calls an input check."""
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        return _is_input_check(get_callee_name(statement.value), ["warn", *input_checks])
    return isinstance(statement, ast.Raise)


def _is_literal(node: ast.expr) -> bool:
    """Whether `node` contains no name, as in `0` or `1:-1`."""
    return not any(isinstance(part, ast.Name) for part in ast.walk(node))
