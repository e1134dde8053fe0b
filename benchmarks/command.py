"""The command line that prints benchmarks as Markdown tables."""

import argparse
from collections.abc import Callable, Iterator, Mapping

Section = Callable[[], Iterator[list[str]]]  # a header, and then rows


def print_tables(
    module: str,
    description: str | None,
    sections: Mapping[str, Section],
    on_request: Mapping[str, Section] | None = None,
) -> None:
    """Print the sections that the command line names: by default, all but those `on_request`."""
    all_sections = {**sections, **(on_request or {})}
    default = f"all but {' and '.join(on_request)}" if on_request else "all"
    parser = argparse.ArgumentParser(prog=f"python -m {module}", description=description)
    parser.add_argument(
        "sections", nargs="*", help=f"any of {', '.join(all_sections)}; default: {default}"
    )
    names = parser.parse_args().sections or list(sections)
    if unknown := set(names) - set(all_sections):
        parser.error(f"no section is called {unknown.pop()}")
    for name in names:
        rows = all_sections[name]()
        header = next(rows)
        print(f"\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
        for row in rows:
            print(f"| {' | '.join(row)} |", flush=True)
