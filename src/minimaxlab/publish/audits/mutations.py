"""Generate every arithmetic mutant of a source file.

mutmut and Cosmic Ray do not fit. Neither exchanges min and max, both add 1 to any constant, even
to a tolerance of 10⁻¹², and most of what they mutate is not arithmetic.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import TypeGuard

from minimaxlab.publish.audits.exemptions import (
    get_callee_name,
    is_quadrature_call,
    is_rounding_constant,
    list_mutable_children,
)

OPERATOR_SWAPS = {
    ast.Add: (b"+", b"-"),
    ast.Sub: (b"-", b"+"),
    ast.Mult: (b"*", b"/"),
    ast.Div: (b"/", b"*"),
}
FUNCTION_PAIRS = [("min", "max"), ("minimum", "maximum"), ("argmin", "argmax"), ("floor", "ceil")]
FUNCTION_SWAPS = dict(FUNCTION_PAIRS) | {second: first for first, second in FUNCTION_PAIRS}
SEQUENCE_NODES = (ast.List, ast.Tuple, ast.ListComp, ast.JoinedStr)
FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
MutantKey = tuple[str, str, str]  # the file, the original text and the mutated text


@dataclass(frozen=True)
class Mutant:
    """In `file`, the text `original`, which starts at `line`, becomes `mutated`.

    It affects any code that executes one of `statement_lines`. Outside a function that range is
    empty, and it affects any code that uses one of `bound_names`.
    """

    file: str
    line: int
    original: str
    mutated: str
    statement_lines: range
    bound_names: tuple[str, ...]

    @property
    def key(self) -> MutantKey:
        """An identifier that does not depend on line numbers."""
        return self.file, self.original.strip(), self.mutated.strip()

    def mutate_source(self, source: str) -> str:
        lines = source.split("\n")
        lines[self.line - 1 : self.line + self.original.count("\n")] = [self.mutated]
        return "\n".join(lines)


def generate_mutants(file: str, source: str, input_checks: Sequence[str] = ()) -> list[Mutant]:
    """+ ↔ −, × ↔ ÷, min ↔ max, floor ↔ ceil, a dropped minus, and a larger constant or exponent."""
    tree = ast.parse(source)
    mutator = _Mutator(file, source, tree, input_checks)
    mutants = list(mutator.visit_node(tree, range(0), ()))
    # A constant that only exempt code reads, such as a limit on input, is exempt too.
    constants = {node.id for node in ast.walk(tree) if _is_constant_load(node)}
    exempt_constants = constants - mutator.loaded_constants
    return [mutant for mutant in mutants if exempt_constants.isdisjoint(mutant.bound_names)]


def find_function_lines(source: str) -> set[int]:
    """The lines that run when a function is called, and not when the file is imported."""
    functions = (node for node in ast.walk(ast.parse(source)) if isinstance(node, FunctionNode))
    return {line for function in functions for line in _get_line_range(*function.body)}


class _Mutator:
    def __init__(self, file: str, source: str, tree: ast.AST, input_checks: Sequence[str]) -> None:
        self.file, self.input_checks = file, input_checks
        self.loaded_constants: set[str] = set()
        self.source = source.encode() + b"\n"  # the parser counts columns in bytes
        self.line_offsets = [0, *accumulate(len(line) + 1 for line in self.source.split(b"\n"))]
        rules = filter(is_quadrature_call, ast.walk(tree))
        self.quadrature_nodes = {node for rule in rules for node in ast.walk(rule)}

    def visit_node(
        self, node: ast.AST, statement_lines: range, bound_names: tuple[str, ...]
    ) -> Iterator[Mutant]:
        if isinstance(node, FunctionNode):
            statement_lines, bound_names = _get_line_range(*node.body), ()  # for its defaults too
        elif isinstance(node, ast.stmt) and statement_lines:
            statement_lines = _get_line_range(node)
        elif isinstance(node, ast.stmt):
            bound_names += _list_bound_names(node)
        if _is_constant_load(node):
            self.loaded_constants.add(node.id)
        for start, end, replacement in self.generate_edits(node):
            line_start = self.source.rfind(b"\n", 0, start) + 1
            line_end = self.source.index(b"\n", end)
            original = self.source[line_start:line_end]
            mutated = self.source[line_start:start] + replacement + self.source[end:line_end]
            line = self.line_offsets.index(line_start) + 1
            yield Mutant(
                self.file, line, original.decode(), mutated.decode(), statement_lines, bound_names
            )
        for child in list_mutable_children(node, self.input_checks):
            yield from self.visit_node(child, statement_lines, bound_names)

    def generate_edits(self, node: ast.AST) -> Iterator[tuple[int, int, bytes]]:
        """The start offset, end offset and replacement of each mutation of `node` itself."""
        match node:
            case ast.BinOp(left, op, right) | ast.AugAssign(left, op, right):
                if type(op) in OPERATOR_SWAPS and not (_is_sequence(left) or _is_sequence(right)):
                    symbol, replacement = OPERATOR_SWAPS[type(op)]
                    start, end = self.get_span(left)[1], self.get_span(right)[0]
                    gap = re.sub(rb"#.*", lambda m: b" " * len(m[0]), self.source[start:end])
                    offset = start + gap.index(symbol)
                    yield offset, offset + 1, replacement
                elif isinstance(op, ast.Pow) and not _contains_literal(right):
                    start, end = self.get_span(right)
                    yield start, end, b"(%s + 1)" % self.source[start:end]
            case ast.UnaryOp(ast.USub()):
                start, _ = self.get_span(node)
                yield start, start + 1, b"+"
            case ast.Constant(int() | float() as value) if not isinstance(value, bool):
                is_node_count = isinstance(value, int) and node in self.quadrature_nodes
                if not (is_node_count or is_rounding_constant(value)):
                    increased_value = value + 1 if value % 1 == 0 else float(f"{1.5 * value:.12g}")
                    yield *self.get_span(node), repr(increased_value).encode()
            case ast.Call(function) if (name := get_callee_name(node)) in FUNCTION_SWAPS:
                _, end = self.get_span(function)
                yield end - len(name), end, FUNCTION_SWAPS[name].encode()

    def get_span(self, node: ast.expr) -> tuple[int, int]:
        assert node.end_lineno is not None
        assert node.end_col_offset is not None
        return (
            self.line_offsets[node.lineno - 1] + node.col_offset,
            self.line_offsets[node.end_lineno - 1] + node.end_col_offset,
        )


def _get_line_range(*statements: ast.stmt) -> range:
    return range(statements[0].lineno, (statements[-1].end_lineno or 0) + 1)


def _list_bound_names(statement: ast.stmt) -> tuple[str, ...]:
    match statement:
        case ast.ClassDef(name) | ast.AnnAssign(ast.Name(name)):
            return (name,)
        case ast.Assign(targets):
            return tuple(n.id for t in targets for n in ast.walk(t) if isinstance(n, ast.Name))
    return ()


def _is_constant_load(node: ast.AST) -> TypeGuard[ast.Name]:
    return isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id.isupper()


def _contains_literal(node: ast.expr) -> bool:
    return any(isinstance(part, ast.Constant) for part in ast.walk(node))


def _is_sequence(node: ast.expr) -> bool:
    return isinstance(node, SEQUENCE_NODES) or isinstance(getattr(node, "value", 0), str)
