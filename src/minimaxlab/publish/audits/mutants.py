"""Do the chapters and unit tests kill a random sample of arithmetic mutants?"""

import secrets
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from minimaxlab.publish.audits import mutant_report
from minimaxlab.publish.audits.equivalents import format_key, load_equivalents, match_equivalents
from minimaxlab.publish.audits.forks import map_in_forks
from minimaxlab.publish.audits.imports import find_imports
from minimaxlab.publish.audits.mutant_index import MutantIndex
from minimaxlab.publish.audits.mutation_runner import MutantResult, MutationRunner
from minimaxlab.publish.audits.mutations import Mutant, MutantKey, generate_mutants
from minimaxlab.publish.audits.runner import ForkRunner
from minimaxlab.publish.audits.targets import TestTarget, list_target_files
from minimaxlab.publish.configuration import Book, get_current_book, list_python_files
from minimaxlab.publish.contents import ChapterFile, list_chapters
from minimaxlab.publish.dependencies import compute_fingerprint
from minimaxlab.publish.errors import UsageError


def audit_mutants(
    chapters: list[ChapterFile],
    jobs: int,
    *,
    seed: int | None,
    count: int,
    within: Sequence[Path] = (),
    report: Path | None = None,
    again: Path | None = None,
) -> bool:
    """Pass if the sample meets the gate, and every chapter and test passes unmutated."""
    book, seed = get_current_book(), secrets.randbelow(2**31) if seed is None else seed
    files, equivalents = list_mutable_files(book, within), load_equivalents(book.root)
    flagged_keys = mutant_report.load_flagged_keys(again) if again else None
    if report:
        report.touch()  # fail now if the path is not writable
    test_files = list_python_files(book.resolve_paths("unit_tests"), "test_*.py")
    targets: list[TestTarget] = [*chapters, *test_files]
    if within:
        targets = [t for t in targets if find_imports(list_target_files(t)).files & files]
    fork_runner = ForkRunner(targets)
    index = build_mutant_index(book, fork_runner.sources)
    matches = match_equivalents(equivalents, index)
    for message in [*matches.inexact_messages, *matches.unused_messages]:
        print(message)

    candidates = index.mutants if flagged_keys is None else _match_keys(flagged_keys, index)
    relative_paths = set(map(fork_runner.get_relative_path, files))
    population = [mutant for mutant in candidates if mutant.file in relative_paths]
    runner = MutationRunner(fork_runner, matches.reasons)
    runner.collect_baselines(targets, jobs)
    if chapters != list_chapters():
        population = [m for m in population if runner.find_covering_targets(m, ChapterFile)]
    if not population:
        selection = [*(chapter.name for chapter in chapters), *within, *filter(None, [again])]
        raise UsageError(f"there is no mutant to run for {', '.join(map(str, selection))}")
    sample = sorted(population, key=lambda mutant: compute_fingerprint(seed, mutant.key))[:count]
    print(f"Seed {seed}: {len(sample)} of {len(population):,} mutants", flush=True)

    header = {"seed": seed, "population": len(population), "sample": len(sample)}
    results: dict[Mutant, MutantResult] = {}
    with closing(map_in_forks(runner.run_mutant, sample, jobs)) as completed:
        for mutant, result in completed:
            if result is None:
                raise ChildProcessError(f"the process for mutant {mutant.file}:{mutant.line} died")
            results[mutant] = result
            progress = f"[{len(results):3}/{len(sample)}]"
            print(progress, mutant_report.format_result(mutant, result), flush=True)
            if report:
                mutant_report.write_report(
                    report, {**header, "left_out": runner.failing_targets}, results
                )
    counts = mutant_report.count_results(results.values())
    print(mutant_report.format_summary(counts))
    if runner.failing_targets:
        print(
            f"The result is invalid, as these fail unmutated: {', '.join(runner.failing_targets)}"
        )
    return mutant_report.is_gate_met(counts) and not runner.failing_targets


def list_mutable_files(book: Book, within: Sequence[Path] = ()) -> set[Path]:
    """The files that the `mathematics` settings select, restricted to `within` if it is given."""
    if not book.is_checkout:
        raise UsageError(f"audit mutants needs a checkout; got the installed book at {book.root}")
    files = set(list_python_files(book.resolve_paths("mathematics") or book.import_directories))
    if unimportable := files.difference(list_python_files(book.import_directories)):
        raise UsageError(f"mathematics must be under import_from; got {min(unimportable)}")
    files.difference_update(list_python_files(book.resolve_paths("not_mathematics")))
    for path in within:
        if files.isdisjoint(list_python_files([path.resolve()])):
            raise UsageError(f"--in must contain a file that `mathematics` selects; got {path}")
    return files.intersection(list_python_files([path.resolve() for path in within])) or files


def build_mutant_index(book: Book, sources: dict[str, str]) -> MutantIndex:
    """Every mutant of the book, given the text of its modules by relative path."""
    files = {file.resolve() for file in list_mutable_files(book)}
    mutants = [
        mutant
        for path, source in sources.items()
        if (book.root / path).resolve() in files
        for mutant in generate_mutants(path, source, book.input_checks)
    ]
    return MutantIndex(mutants, sources)


def _match_keys(keys: Sequence[MutantKey], index: MutantIndex) -> list[Mutant]:
    """Every mutant that a key of an earlier report may refer to."""
    mutants = []
    for key in keys:
        if not (matches := index.find_matches(key)):
            print(f"SKIPPED, as it matches no mutant now: {format_key(key)}")
        mutants += matches
    return list(dict.fromkeys(mutants))
