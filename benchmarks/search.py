"""How often a search and three peers miss the counterexample to a slightly false inequality."""

import math
import random
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import hypothesis
from hypothesis import strategies
from scipy.optimize import differential_evolution

from benchmarks.inequalities import HELD_OUT_SET, TUNING_SET, Inequality
from minimaxlab import evidence as ev
from minimaxlab.evidence.parameters import Domain

Function = Callable[..., float]
EVALUATIONS = 5000
SEEDS = range(3)
TOLERANCE = 1e-9


class StopSearch(BaseException):  # Hypothesis would catch an Exception, and shrink its example
    pass


def run_hypothesis(function: Function, domain: Domain, seed: int) -> None:
    kinds = {"real": strategies.floats, "whole": strategies.integers}

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=EVALUATIONS,
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(
        strategies.fixed_dictionaries({name: kinds[r.kind](*r.edges) for name, r in domain.items()})
    )
    def maximize_excess(point: dict[str, float]) -> None:
        hypothesis.target(float(function(**point)))

    maximize_excess()


def run_differential_evolution(function: Function, domain: Domain, seed: int) -> None:
    """SciPy's defaults, restarted whenever it converges, until the budget stops it."""
    is_whole = [allowed.kind == "whole" for allowed in domain.values()]

    def compute_loss(coordinates: list[float]) -> float:
        values = (int(x) if w else float(x) for x, w in zip(coordinates, is_whole, strict=True))
        return -function(**dict(zip(domain, values, strict=True)))

    bounds = [allowed.edges for allowed in domain.values()]
    for restart in range(EVALUATIONS):
        differential_evolution(compute_loss, bounds, integrality=is_whole, rng=[seed, restart])


def run_uniform_sampling(function: Function, domain: Domain, seed: int) -> None:
    rng = random.Random(seed)
    kinds = {"real": rng.uniform, "whole": rng.randint}
    for _ in range(EVALUATIONS):
        function(**{name: kinds[r.kind](*r.edges) for name, r in domain.items()})


def is_refuted_by_peer(
    run_peer: Callable[[Function, Domain, int], None], function: Function, domain: Domain, seed: int
) -> bool:
    """The peer stops at its first counterexample, or after EVALUATIONS calls."""
    excesses = [-math.inf]

    def record_excess(**point: float) -> float:
        excesses.append(function(**point))
        if excesses[-1] > TOLERANCE or len(excesses) > EVALUATIONS:
            raise StopSearch
        return excesses[-1]

    with suppress(StopSearch):
        run_peer(record_excess, domain, seed)
    return bool(excesses[-1] > TOLERANCE)


def judge_by_search(function: Function, domain: Domain, seed: int) -> str:
    maximum = ev.search_maximum(function, domain, evaluations=EVALUATIONS, rng=seed)
    return ev.at_most(0, TOLERANCE).judge(maximum)


METHODS: dict[str, Callable[[Function, Domain, int], bool]] = {
    "`ev.search_maximum`": lambda *arguments: judge_by_search(*arguments) == "refuted",
    "differential evolution": partial(is_refuted_by_peer, run_differential_evolution),
    "Hypothesis with `target`": partial(is_refuted_by_peer, run_hypothesis),
    "uniform sampling": partial(is_refuted_by_peer, run_uniform_sampling),
}


def list_misses(method: str, inequalities: list[Inequality]) -> list[str]:
    """An inequality's name, once for each seed on which its false version survives."""
    return [
        case.name
        for case in inequalities
        for seed in SEEDS
        if not METHODS[method](partial(case.compute_excess, case.false_constant), case.domain, seed)
    ]


def measure_misses() -> Iterator[list[str]]:
    sets = {"tuning": TUNING_SET, "held out": HELD_OUT_SET}
    counts = [f"Missed, of {len(cases) * len(SEEDS)} {name}" for name, cases in sets.items()]
    yield ["Method", *counts, "CPU seconds", "Missed on some seed"]
    for method in METHODS:
        start = time.process_time()
        misses = [list_misses(method, cases) for cases in sets.values()]
        names = ", ".join(dict.fromkeys(name for part in misses for name in part))
        yield [method, *(str(len(m)) for m in misses), f"{time.process_time() - start:.0f}", names]


def measure_true_versions() -> Iterator[list[str]]:
    yield ["Verdict on a true version", "Searches"]
    verdicts = [
        judge_by_search(partial(case.compute_excess, case.true_constant), case.domain, seed)
        for case in TUNING_SET + HELD_OUT_SET
        for seed in SEEDS
    ]
    for verdict in ("holds", "inconclusive", "refuted"):
        yield [verdict, str(verdicts.count(verdict))]
