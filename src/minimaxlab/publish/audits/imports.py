"""The transitive imports of source files, found by static analysis."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from minimaxlab.publish.configuration import PACKAGE_DIRECTORY, get_current_book


@dataclass(frozen=True)
class ImportClosure:
    """The first-party `files` and the third-party `libraries` that may be imported."""

    files: set[Path]
    libraries: set[str]


def find_imports(source_files: Iterable[Path]) -> ImportClosure:
    directories = get_current_book().import_directories
    first_party = {PACKAGE_DIRECTORY.name} | {
        path.stem for directory in directories for path in directory.iterdir()
    }
    search_path = [*directories, PACKAGE_DIRECTORY.parent]
    pending_files, closure = list(source_files), ImportClosure(set(), set())
    while pending_files:
        if (file := pending_files.pop()) in closure.files:
            continue
        closure.files.add(file)
        for module, level in _parse_imports(file):
            if level:
                pending_files += _find_module_files(module, file.parents[level - 1])
            elif module.partition(".")[0] in first_party:
                pending_files += _find_module_files(module, *search_path)
            else:
                closure.libraries.add(module)
    return closure


@cache
def _find_module_files(module: str, *directories: Path) -> list[Path]:
    """The files of `module` and of its parent packages."""
    parts = module.split(".")
    stems = [d.joinpath(*parts[: end + 1]) for d in directories for end in range(len(parts))]
    return [f for stem in stems for f in (stem / "__init__.py", Path(f"{stem}.py")) if f.is_file()]


def _parse_imports(file: Path) -> Iterator[tuple[str, int]]:
    """Each module with its relative level. `from a import b` gives both `a` and `a.b`."""
    try:
        pending_nodes: list[ast.AST] = [ast.parse(file.read_bytes())]
    except SyntaxError, ValueError:
        return
    while pending_nodes:
        node = pending_nodes.pop()
        if isinstance(node, ast.Import):
            yield from ((alias.name, 0) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = [node.module, *(f"{node.module or ''}.{alias.name}" for alias in node.names)]
            yield from ((name.strip("."), node.level) for name in names if name)
        pending_nodes += (
            child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr)
        )
