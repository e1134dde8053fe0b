"""CPU time to fit to the treated and predict at every observation."""

import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from benchmarks.curve import peers
from minimaxlab.estimators import ResponseCurve
from minimaxlab.numerics.arrays import Array, Mask
from minimaxlab.overlap.comparison.datasets import BenchmarkDGP

DGP = BenchmarkDGP("sine", zero=0.5, power=1)
CURVATURE = 20
BAM_CALLS = {
    "mgcv's `bam`": "bam(y ~ s(x), data = sample)",
    "`bam`, discrete": "bam(y ~ s(x), data = sample, discrete = TRUE)",
}


def measure_cpu_seconds(task: Callable[[], object]) -> float:
    """The minimum of several calls: up to 20, and no more than fit in a second."""
    times: list[float] = []
    while sum(times) < 1 and len(times) < 20:
        start = time.process_time()
        task()
        times.append(time.process_time() - start)
    return min(times)


def fit_and_predict(x: Array, treated: Mask, y: Array) -> Array:
    return ResponseCurve().fit(x, y, treated).predict(x)


def compare_speed() -> Iterator[list[str]]:
    yield ["n", "Ours, ms", "Our band, ms", "pyGAM, grid search", *BAM_CALLS]
    for n in (10**3, 10**6):
        x, treated, y = DGP.draw_sample(np.random.default_rng(0), n)
        our_seconds = measure_cpu_seconds(partial(fit_and_predict, x, treated, y))
        band = measure_cpu_seconds(
            partial(ResponseCurve().fit(x, y, treated).band, x, curvature=CURVATURE)
        )
        data = peers.build_sample(x[treated], y[treated], x)
        calls = list(BAM_CALLS.values())
        warm_up = peers.build_sample(x[:200], y[:200], x[:200])  # R is slower the first time
        _, results = peers.fit_mgcv([(warm_up, 2 * calls), (data, calls)])
        peer_seconds = [measure_cpu_seconds(partial(peers.fit_pygam, data))]
        peer_seconds += [result.seconds for result in results]
        ratios = (
            f"{1000 * seconds:,.0f} ms, {seconds / our_seconds:.1f}×" for seconds in peer_seconds
        )
        yield [f"{n:,}", f"{1000 * our_seconds:.0f}", f"{1000 * band:.0f}", *ratios]


def measure_scaling() -> Iterator[list[str]]:
    sample_sizes = (10**5, 10**6, 10**7)
    yield ["Covariates", *(f"n = {n:,}" for n in sample_sizes)]
    for dim in (1, 2):
        cells = []
        for n in sample_sizes:
            rng = np.random.default_rng(0)
            x, treated, y = DGP.draw_sample(rng, n)
            x = np.hstack([x, rng.random((n, dim - 1))])
            tracemalloc.start()
            curve = ResponseCurve().fit(x, y, treated)
            curve.predict(x)
            peak_bytes = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            seconds = measure_cpu_seconds(partial(fit_and_predict, x, treated, y))
            band = measure_cpu_seconds(partial(curve.band, x[:1000], curvature=CURVATURE))
            cells.append(f"{seconds:.2f} s, {peak_bytes / 1e6:,.0f} MB; band {band:.2f} s")
        yield [str(dim), *cells]
