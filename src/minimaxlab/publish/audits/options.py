"""The audits' command line. Each prints a report, and passes or fails."""

import argparse
import os
from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from minimaxlab.publish.errors import Status

MAX_JOBS = 256
# An audit's name, the module that has the function audit_NAME, and what it does.
AUDITS = {
    name: (f"{__package__}.{name}", purpose)
    for name, purpose in {
        "seeds": "run every seeded chapter on fresh seeds",
        "parameters": "search every chapter's ranges for a wrong verdict",
        "mutants": "see how many random arithmetic mutants the verdicts and unit tests catch",
        "exercises": "run the code in every solution",
    }.items()
}


def add_audits(parser: argparse.ArgumentParser, audits: Mapping[str, tuple[str, str]]) -> None:
    commands = parser.add_subparsers(dest="audit", required=True)
    for name, (module, purpose) in audits.items():
        command = commands.add_parser(name, help=purpose, description=purpose)
        command.set_defaults(module=module)
        command.add_argument("chapters", nargs="*", metavar="chapter", help="default: all")
        command.add_argument(
            "--jobs", type=build_integer_parser(1, MAX_JOBS), help="default: one per CPU"
        )
    seed, count = build_integer_parser(0, 2**31), build_integer_parser(1, 10**6)
    seeds, mutants = commands.choices["seeds"], commands.choices["mutants"]
    seeds.add_argument("--first", type=seed, help="the first seed; default: random")
    seeds.add_argument("--count", type=count, default=20, help="default: 20")
    commands.choices["parameters"].add_argument(
        "--runs",
        dest="budget",
        type=count,
        help="the most runs in each chapter's ranges; default: 12 for one parameter, 40 for more",
    )
    mutants.add_argument("--seed", type=seed, help="which sample to draw; default: random")
    mutants.add_argument("--count", type=count, default=120, help="default: 120")
    path = partial(mutants.add_argument, type=Path, metavar="PATH")
    path(
        "--in",
        dest="within",
        action="append",
        default=[],
        help="mutate only this file or directory",
    )
    path("--json", dest="report", help="write every mutant's result there, as it becomes known")
    path("--again", help="try only the mutants that needed attention in this earlier --json")


def run_audit(options: argparse.Namespace) -> Status:
    from minimaxlab.publish import contents
    from minimaxlab.publish.kernels.processes import ONE_THREAD, count_cpus

    os.environ.update(ONE_THREAD)  # before NumPy is imported, since some audits fork this process
    settings: dict[str, Any] = {k: v for k, v in vars(options).items() if k != "command"}
    chapters = contents.select_chapters(settings.pop("chapters"))
    name = settings.pop("audit")
    audit = getattr(import_module(settings.pop("module")), f"audit_{name}")
    has_passed = audit(chapters, **settings | {"jobs": options.jobs or count_cpus()})
    print(f"The {name} audit {'passed' if has_passed else 'FAILED'}.")
    return Status.AS_EXPECTED if has_passed else Status.UNEXPECTED


def build_integer_parser(low: int, high: int) -> Callable[[str], int]:
    def parse_integer(text: str) -> int:
        if not text.isdecimal() or not low <= int(text) <= high:
            raise argparse.ArgumentTypeError(
                f"must be an integer from {low} to {high}; got {text!r}"
            )
        return int(text)

    return parse_integer
