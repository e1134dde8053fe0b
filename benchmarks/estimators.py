"""Timings of the estimators against other libraries, and of the simulator against full samples."""

import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.interpolate import BSpline, make_lsq_spline
from scipy.stats import binned_statistic_dd
from sklearn.neighbors import KNeighborsRegressor

from minimaxlab.histogram import fit_histogram
from minimaxlab.moments import two_stage
from minimaxlab.moments.learners import LocalPolynomial
from minimaxlab.moments.shifts import PolynomialShift
from minimaxlab.numerics.arrays import Array, Mask
from minimaxlab.numerics.holder import compute_holder_degree
from minimaxlab.overlap import Template, fit_equal_cell
from minimaxlab.overlap.equal_cell.widening import MAX_DEGREES
from minimaxlab.overlap.propensities import Radial
from minimaxlab.overlap.responses import Cusp, Gaussian, draw_rows
from minimaxlab.overlap.simulator import Simulator

Task = Callable[[], object]
RNG = np.random.default_rng()  # fresh inputs each time, so that nothing is tuned to them


def measure_seconds(task: Task) -> float:
    """The minimum duration of `task` over at most 50 calls, stopping after one second in total."""
    durations: list[float] = []
    while sum(durations) < 1 and len(durations) < 50:
        start = time.perf_counter()
        task()
        durations.append(time.perf_counter() - start)
    return min(durations)


def compare_with_peers() -> Iterator[list[str]]:
    yield ["Task", "Sample size", "Ours, ms", "Peer, ms", "Times as fast"]
    for sample_size in (3_000, 1_000_000):
        for label, our_task, peer_task in _list_comparisons(sample_size):
            our_seconds, peer_seconds = measure_seconds(our_task), measure_seconds(peer_task)
            yield [
                label,
                f"{sample_size:,}",
                _format_milliseconds(our_seconds),
                _format_milliseconds(peer_seconds),
                f"{peer_seconds / our_seconds:.1f}",
            ]


def measure_scaling() -> Iterator[list[str]]:
    sample_sizes = (10**5, 10**6, 10**7)
    yield [
        "Task: ns and bytes per observation",
        *(f"n = {sample_size:,}" for sample_size in sample_sizes),
    ]
    for label, build_task in [
        ("`fit_equal_cell`, d = 1", partial(_build_equal_cell_task, dim=1)),
        ("`fit_equal_cell`, d = 2", partial(_build_equal_cell_task, dim=2)),
        ("`fit_histogram`, d = 2", _build_histogram_task),
        (
            "`two_stage`, local polynomial",
            partial(_build_two_stage_task, learner=LocalPolynomial(1)),
        ),
        (
            "`two_stage`, scikit-learn neighbours",
            partial(_build_two_stage_task, learner=KNeighborsRegressor()),
        ),
    ]:
        table_cells = []
        for sample_size in sample_sizes:
            task = build_task(sample_size)
            tracemalloc.start()
            task()
            peak_bytes = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            table_cells.append(
                f"{1e9 * measure_seconds(task) / sample_size:.0f} ns, {peak_bytes / sample_size:.1f} B"
            )
        yield [label, *table_cells]


def time_wide_templates() -> Iterator[list[str]]:
    yield ["`Template.wide`, first call", "Seconds"]
    for dim, degree in MAX_DEGREES.items():
        start = time.perf_counter()
        Template.wide(dim, degree, floor=RNG.uniform(0.1, 0.9))  # a floor that is not cached
        yield [f"dim {dim}, degree {degree}", f"{time.perf_counter() - start:.2f}"]


def time_simulator() -> Iterator[list[str]]:
    def time_replication(method_name: str, n: float) -> float:
        def run_replication() -> None:  # a new simulator each time, so that its set-up is counted
            instance = Simulator(
                Radial([0.5], 2), Gaussian(Cusp(2), 0.05), Template.paper(1, 1), beta=2
            )
            getattr(instance, method_name)(RNG, 1, n)

        return measure_seconds(run_replication)

    yield ["One replication", "Simulated, ms", "Full sample, ms", "Times as fast"]
    for label, n, sample_size in [
        ("n = 10⁸", 1e8, 1e8),
        ("n = 10²⁴ against a full sample of 10⁶", 1e24, 1e6),
    ]:
        simulated_seconds, explicit_seconds = (
            time_replication("simulate", n),
            time_replication("row_by_row", sample_size),
        )
        yield [
            label,
            _format_milliseconds(simulated_seconds),
            _format_milliseconds(explicit_seconds),
            f"{explicit_seconds / simulated_seconds:,.1f}",
        ]


def _list_comparisons(sample_size: int) -> Iterator[tuple[str, Task, Task]]:
    x, treated, y = _draw_sample(sample_size, 1)
    for beta, constructor_name in [(2.0, "paper"), (2.0, "wide"), (3.0, "wide")]:
        template = getattr(Template, constructor_name)(1, compute_holder_degree(beta))
        our_task = partial(fit_equal_cell, x, treated, y, beta=beta, template=template)
        fit = our_task()
        peer_task = partial(_fit_spline, x[:, 0], treated, y, fit.mesh, template.degree)
        yield f"`fit_equal_cell`, β = {beta:g}, {constructor_name} template", our_task, peer_task
    yield "its `predict`, β = 3", partial(fit.predict, x), partial(peer_task(), x[:, 0])
    for dim, bins in [(1, 37), (2, 53), (4, 9)]:
        x, y = RNG.random((sample_size, dim)), RNG.random(sample_size)
        our_task = partial(fit_histogram, x, y, bins=bins)
        peer_task = partial(binned_statistic_dd, x, y, bins=bins, range=[(0, 1)] * dim)
        yield f"`fit_histogram`, {bins} bins, d = {dim}", our_task, peer_task
    means, edges, _ = peer_task()

    def look_up_means() -> Array:
        return means[tuple(np.digitize(c, e[1:-1]) for c, e in zip(x.T, edges, strict=True))]

    yield "its `predict`, d = 4", partial(our_task().predict, x), look_up_means


def _fit_spline(x: Array, treated: Mask, y: Array, mesh: float, degree: int) -> BSpline:
    """Sort the treated observations, and fit by the faster of SciPy's two methods."""
    treated_indices = np.flatnonzero(treated)
    x, y = x[treated_indices], y[treated_indices]
    order = np.argsort(x)
    knots = np.pad(np.linspace(0, 1, round(1 / mesh) + 1), degree, "edge")
    return make_lsq_spline(x[order], y[order], knots, degree, method="norm-eq")


def _draw_sample(sample_size: int, dim: int) -> tuple[Array, Mask, Array]:
    return draw_rows(RNG, sample_size, Radial([0.1] * dim, 2.5), Gaussian(Cusp(2), 0.3))


def _build_equal_cell_task(sample_size: int, dim: int) -> Task:
    template = Template.wide(dim, 1)
    return partial(fit_equal_cell, *_draw_sample(sample_size, dim), beta=2, template=template)


def _build_histogram_task(sample_size: int) -> Task:
    return partial(fit_histogram, RNG.random((sample_size, 2)), RNG.random(sample_size), bins=53)


def _build_two_stage_task(sample_size: int, learner: object) -> Task:
    shift = PolynomialShift(1)
    x = shift.sample_source(RNG, sample_size)
    return partial(two_stage, x, np.exp(x[:, 0]), learner=learner, shift=shift, power=2)


def _format_milliseconds(seconds: float) -> str:
    return f"{float(f'{1000 * seconds:.3g}'):,g}"
