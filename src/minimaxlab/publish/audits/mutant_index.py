"""Find the mutants that a recorded key refers to, even after a rename or a move."""

import ast
import keyword
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import count
from textwrap import dedent

from minimaxlab.publish.audits.mutations import FUNCTION_SWAPS, Mutant, MutantKey

# A comment, string, number, name, .attribute or other character. A line need not be valid Python.
TOKEN = re.compile(r"""#.*|"[^"\n]*"|'[^'\n]*'|\d[\w.]*(?:(?<=e)[-+]\d+)?|\.?\w+|\S""")
MAX_STATEMENT_LINES = 8  # a renamed line may have been wrapped over this many
Tokens = tuple[str, ...]


class MutantIndex:
    """All of a book's `mutants`, with the `sources` of its modules by relative path."""

    def __init__(self, mutants: Sequence[Mutant], sources: Mapping[str, str]) -> None:
        self.mutants, self.sources = mutants, sources

    def find_matches(self, key: MutantKey) -> list[Mutant]:
        """The mutants that equal `key` up to a rename, narrowed by text and then by file."""
        file, *texts = key
        tokens = _tokenize_pair(*texts)
        candidates = {
            mutant: mutant_tokens == tokens
            for mutant, mutant_tokens in self._mutants_by_shape.get(_compute_shape(tokens), [])
            if self._is_rename(tokens, mutant_tokens, mutant)
            # `A = 2` in one file is no evidence about `B = 2` in another.
            and (mutant.file == file or any(map(_is_identifier, {*tokens} & {*mutant_tokens})))
        }
        ranks = {
            mutant: (has_same_names, mutant.file == file, mutant.key == key)
            for mutant, has_same_names in candidates.items()
        }
        best_rank = max(ranks.values(), default=None)
        return [mutant for mutant, rank in ranks.items() if rank == best_rank]

    def _is_rename(self, old_tokens: Tokens, new_tokens: Tokens, mutant: Mutant) -> bool:
        """Whether each changed name is now one that the book defines, and replaces the old one.

        So `rng.normal` is not renamed to `rng.exponential`, nor `a` to `b` while `a` is in use.
        """
        return all(
            new in self._attribute_names
            if new.startswith(".")
            else new in self._variable_names and old not in self._find_scope_names(mutant)
            for old, new in zip(old_tokens, new_tokens, strict=True)
            if old != new
        )

    def _find_scope_names(self, mutant: Mutant) -> set[str]:
        """The variables in the innermost function around `mutant`, or else in its module."""
        tree = self._trees[mutant.file]
        functions = [
            node
            for node in ast.walk(tree)
            if isinstance(node, ast.FunctionDef)
            and node.lineno <= mutant.line <= (node.end_lineno or 0)
        ]
        scope = functions[-1] if functions else tree
        return {node.id for node in ast.walk(scope) if isinstance(node, ast.Name)}

    @cached_property
    def _mutants_by_shape(self) -> dict[Tokens, list[tuple[Mutant, Tokens]]]:
        mutants_by_shape = defaultdict(list)
        for mutant in self.mutants:
            for tokens in set(self._generate_token_variants(mutant)):
                mutants_by_shape[_compute_shape(tokens)].append((mutant, tokens))
        return mutants_by_shape

    def _generate_token_variants(self, mutant: Mutant) -> Iterator[Tokens]:
        """The tokens of the mutated line, and of its statement if that spans several lines."""
        yield _tokenize_pair(mutant.original, mutant.mutated)
        lines, source = mutant.statement_lines, self.sources[mutant.file]
        if 1 < len(lines) <= MAX_STATEMENT_LINES and mutant.line in lines:
            yield _tokenize_pair(
                *(
                    dedent("\n".join(text.split("\n")[lines.start - 1 : lines.stop - 1]))
                    for text in (source, mutant.mutate_source(source))
                )
            )

    @cached_property
    def _trees(self) -> dict[str, ast.AST]:
        return {file: ast.parse(source) for file, source in self.sources.items()}

    @cached_property
    def _variable_names(self) -> set[str]:
        names = set()
        for node in (node for tree in self._trees.values() for node in ast.walk(tree)):
            match node:
                case ast.FunctionDef(name) | ast.ClassDef(name) | ast.arg(name):
                    names.add(name)
                case ast.Name(name, ast.Store()):
                    names.add(name)
        return names

    @cached_property
    def _attribute_names(self) -> set[str]:
        names = set()
        for node in (node for tree in self._trees.values() for node in ast.walk(tree)):
            match node:
                case ast.FunctionDef(name) | ast.ClassDef(name):
                    names.add(f".{name}")
                case ast.Attribute(_, name, ast.Store()) | ast.AnnAssign(ast.Name(name)):
                    names.add(f".{name}")
        return names


def _tokenize_pair(original: str, mutated: str) -> Tokens:
    return *_tokenize_code(original), "\n", *_tokenize_code(mutated)


def _tokenize_code(code: str) -> list[str]:
    """The tokens without comments. A complete statement also loses its formatting."""
    with suppress(SyntaxError, ValueError):
        code = ast.unparse(ast.parse(code.strip()))
    return [token for token in TOKEN.findall(code) if not token.startswith("#")]


def _compute_shape(tokens: Tokens) -> Tokens:
    """The tokens, with each identifier replaced by its index in order of first use."""
    indices: dict[str, int] = defaultdict(count().__next__)
    return tuple(
        re.sub(r"\w+", f"${indices[token]}", token) if _is_identifier(token) else token
        for token in tokens
    )


def _is_identifier(token: str) -> bool:
    """Whether a rename could change `token`."""
    name = token.removeprefix(".")
    return name.isidentifier() and not keyword.iskeyword(name) and name not in FUNCTION_SWAPS
