"""The minimaxlab command. Heavy imports wait until a subcommand needs them."""

import argparse
import io
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import chdir, suppress
from pathlib import Path
from typing import NoReturn

from minimaxlab.publish.audits.options import (
    AUDITS,
    MAX_JOBS,
    add_audits,
    build_integer_parser,
    run_audit,
)
from minimaxlab.publish.errors import RenderingError, Status, UsageError

INTERRUPTED = 130
STATUSES = """exit status: 0 all as expected; 1 an unexpected verdict or a failed chapter;
2 bad input; 3 nothing wrong but something inconclusive (the message says what would decide it)"""


class ArgumentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(message)


def build_parser(audits: Mapping[str, tuple[str, str]] = AUDITS) -> ArgumentParser:
    parse_jobs = build_integer_parser(1, MAX_JOBS)
    parser = ArgumentParser(
        prog="minimaxlab",
        description="Act on the companion book in or above this directory, or else on our own.",
        epilog=STATUSES,
    )
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("list", help="list the chapters")

    run = commands.add_parser("run", help="run one chapter and print its verdicts")
    run.add_argument("chapter")
    run.add_argument(
        "-p",
        dest="parameters",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set one of the chapter's parameters",
    )
    run.add_argument("--out", type=Path, help="a directory for the notebook and claims.json")
    run.add_argument("--jobs", type=parse_jobs, default=1, help="processes for the replications")

    build = commands.add_parser("build", help="run every chapter and render the book")
    build.add_argument("--out", type=Path, default=Path("_build"), help="the book goes in OUT/html")
    build.add_argument("--repo-url", help="the repository that launch buttons should open")

    refresh = commands.add_parser("refresh", help="rewrite committed .ipynb files from their .py")
    refresh.add_argument("chapters", nargs="*", metavar="chapter", help="default: all")
    refresh.add_argument("--force", action="store_true", help="even over edits to an .ipynb")
    for command in (build, refresh):
        command.add_argument(
            "--jobs", type=parse_jobs, help="chapters at a time; default: one per CPU"
        )
    new = commands.add_parser("new", help="start a companion book for another paper")
    new.add_argument("directory", type=Path)
    add_audits(commands.add_parser("audit", help="put the book itself to the test"), audits)
    return parser


def main(
    arguments: Sequence[str] | None = None, audits: Mapping[str, tuple[str, str]] = AUDITS
) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows redirects in a code page without Greek
            stream.reconfigure(errors="backslashreplace")
    try:
        return _dispatch_command(build_parser(audits).parse_args(arguments))
    except ModuleNotFoundError as error:
        return _report_error(f'{error.name} is missing; install the extra: pip install ".[book]"')
    except (UsageError, OSError) as error:
        return _report_error(" ".join(str(error).splitlines()))
    except RenderingError as error:
        return _report_error(f"the book was not rendered:\n{error}", Status.UNEXPECTED)
    except KeyboardInterrupt:
        return _report_error("interrupted", INTERRUPTED)


def _dispatch_command(options: argparse.Namespace) -> Status:
    from minimaxlab.publish import contents

    # jsonschema would spend a second on this optional URL grammar, which notebooks do not use.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    if options.command == "list":
        for chapter in contents.list_chapters():
            print(f"{chapter.name:27} {chapter.part:11} {chapter.title}")
        return Status.AS_EXPECTED
    if options.command == "new":
        return _create_book(options.directory)
    if options.command == "audit":
        return run_audit(options)
    if options.command == "build":
        from minimaxlab.publish.building import build_book

        return build_book(options.out, options.jobs, options.repo_url)

    if options.command == "refresh":
        from minimaxlab.publish.refreshing import refresh_chapters

        chapters = contents.select_chapters(options.chapters)
        return refresh_chapters(chapters, options.jobs, options.force)
    chapter = contents.find_chapter(options.chapter)
    from minimaxlab.publish.running import run_chapter

    return run_chapter(chapter, parse_parameters(options), options.out, options.jobs)


def _create_book(directory: Path) -> Status:
    from minimaxlab.publish.scaffold import write_book

    write_book(directory)
    with chdir(directory):
        status = _dispatch_command(
            build_parser().parse_args(["refresh"])
        )  # Binder opens the .ipynb
    print(f"Wrote a book in {directory}. There, try `minimaxlab build`.")
    return status


def parse_parameters(options: argparse.Namespace) -> dict[str, object]:
    """What the `-p` options of `run` set."""
    return {name: _parse_value(text) for name, text in options.parameters}


def _parse_value(text: str) -> int | float | str:
    """A number if the text is one. The chapter decides whether it is of the right type."""
    with suppress(ValueError):
        number = float(text)
        return int(number) if number.is_integer() and abs(number) < 2**53 else number
    return text


def _report_error(message: str, status: int = Status.USAGE_ERROR) -> int:
    print(f"minimaxlab: {message}", file=sys.stderr)
    return status
