"""Sup-norm errors on the same samples. The peers' are cached by seed, since they take minutes."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from joblib import Memory
from scipy.special import stdtrit

from benchmarks.curve import peers
from benchmarks.curve.second_suite import CONDITIONS, SECOND_SUITE_DGPS
from benchmarks.curve.third_suite import OUTCOME_SAMPLERS, THIRD_SUITE_DGPS
from minimaxlab.estimators import ResponseCurve
from minimaxlab.numerics.arrays import Array, Mask, build_product_grid
from minimaxlab.overlap.comparison.baseline import fit_baseline_spline
from minimaxlab.overlap.comparison.datasets import BENCHMARK_DGPS

memory = Memory(Path(tempfile.gettempdir()) / "minimaxlab-curve-peers", verbose=0)
POINTS = {
    1: build_product_grid([np.linspace(0, 1, 513)] * 1),
    2: build_product_grid([np.linspace(0, 1, 41)] * 2),
}
BIN_COUNTS = {1: 600, 2: 40}  # larger samples reach mgcv and pyGAM as weighted bin means
MGCV_CALLS = {
    1: {
        "mgcv, default": "gam(y ~ s(x), data = sample, weights = w)",
        "mgcv, k = 40": "gam(y ~ s(x, k = 40), data = sample, weights = w, method = 'REML')",
        "mgcv, adaptive": "gam(y ~ s(x, bs = 'ad'), data = sample, weights = w, method = 'REML')",
    },
    2: {
        "mgcv, default": "gam(y ~ s(x, z), data = sample, weights = w)",
        "mgcv, tensor": "gam(y ~ te(x, z, k = 8), data = sample, weights = w, method = 'REML')",
    },
}


class DGP(Protocol):
    def evaluate_response(self, x: Array) -> Array: ...

    def draw_sample(self, rng: np.random.Generator, n: int) -> tuple[Array, Mask, Array]: ...


Cell = tuple[DGP, int]


def draw_samples(
    cells: Sequence[Cell], seed: int
) -> Iterator[tuple[Array, Mask, Array, Array, Array]]:
    """Each cell's covariates, treatment and outcomes, then the points and the truth there."""
    for index, (dgp, n) in enumerate(cells):
        x, treated, y = dgp.draw_sample(np.random.default_rng([seed, index]), n)
        points = POINTS[x.shape[1]]
        yield x, treated, y, points, dgp.evaluate_response(points.squeeze())


@memory.cache
def compute_peer_errors(cells: Sequence[Cell], seed: int) -> list[dict[str, float]]:
    fits, truths, jobs = [], [], []
    for x, treated, y, points, truth in draw_samples(cells, seed):
        dim = x.shape[1]
        data = peers.build_sample(x[treated], y[treated], points, bins=BIN_COUNTS[dim])
        fits.append({"pyGAM, grid search": peers.fit_pygam(data)})
        if dim == 1:
            spline = fit_baseline_spline(x[treated], y[treated])
            fits[-1]["cross-validated spline"] = spline(points[:, 0])
        truths.append(truth)
        jobs.append((data, list(MGCV_CALLS[dim].values())))
    for fit, (data, _), results in zip(fits, jobs, peers.fit_mgcv(jobs), strict=True):
        fit |= {
            name: r.fitted for name, r in zip(MGCV_CALLS[data.x.shape[1]], results, strict=True)
        }
    return [
        {name: float(np.abs(values - truth).max()) for name, values in fit.items()}
        for fit, truth in zip(fits, truths, strict=True)
    ]


def compute_log_ratios(cells: Sequence[Cell], seed_count: int) -> dict[str, Array]:
    """For each peer, the log of our sup-norm error over its, by seed and cell; NaN where it is absent."""
    ratios: dict[str, Array] = {}
    for seed in range(seed_count):
        pairs = zip(draw_samples(cells, seed), compute_peer_errors(cells, seed), strict=True)
        for cell, ((x, treated, y, points, truth), peer_errors) in enumerate(pairs):
            our_error = np.abs(ResponseCurve().fit(x, y, treated).predict(points) - truth).max()
            for name, error in peer_errors.items():
                ratios.setdefault(name, np.full((seed_count, len(cells)), np.nan))
                ratios[name][seed, cell] = np.log(our_error / error)
    return dict(sorted(ratios.items()))


def compare_first_suite() -> Iterator[list[str]]:
    cells = [(dgp, 10**power) for dgp in BENCHMARK_DGPS for power in (3, 4, 5, 6)]
    groups = {
        "smooth": [dgp.response in ("exponential", "sine") for dgp, _ in cells],
        "cusp, kink": [dgp.response in ("cusp", "kink") for dgp, _ in cells],
        "bump, step": [dgp.response in ("bump", "step") for dgp, _ in cells],
        "n = 10³": [n == 10**3 for _, n in cells],
        "n = 10⁶": [n == 10**6 for _, n in cells],
    }
    yield ["Our error over that of", "All, 95% interval", *groups, "Worst cell"]
    for name, log_ratios in compute_log_ratios(cells, seed_count=5).items():
        yield [name, *_summarize_ratios(log_ratios, cells, groups)]


def compare_second_suite() -> Iterator[list[str]]:
    cells = [(dgp, n) for dgp in SECOND_SUITE_DGPS for n in (10**3, 10**5)]
    yield ["Covariates", "Our error over that of", "All, 95% interval", *CONDITIONS, "Worst cell"]
    ratios = compute_log_ratios(cells, seed_count=3)
    for dim in (1, 2):
        indices = [index for index, (dgp, _) in enumerate(cells) if dgp.dim == dim]
        subset = [cells[index] for index in indices]
        groups = {name: [dgp.condition == name for dgp, _ in subset] for name in CONDITIONS}
        for name, log_ratios in ratios.items():
            if not np.isnan(log_ratios[:, indices]).any():
                yield [str(dim), name, *_summarize_ratios(log_ratios[:, indices], subset, groups)]


def compare_third_suite() -> Iterator[list[str]]:
    cells = [(dgp, n) for dgp in THIRD_SUITE_DGPS for n in (1000, 20_000)]
    groups = {name: [dgp.noise == name for dgp, _ in cells] for name in OUTCOME_SAMPLERS}
    yield ["Our error over that of", "All, 95% interval", *groups, "Worst cell"]
    for name, log_ratios in compute_log_ratios(cells, seed_count=4).items():
        yield [name, *_summarize_ratios(log_ratios, cells, groups)]


def _summarize_ratios(
    log_ratios: Array, cells: Sequence[Cell], groups: dict[str, list[bool]]
) -> list[str]:
    """Geometric means. Cells are fixed, so the interval comes from the variance within them."""
    seed_count, cell_count = log_ratios.shape
    error = np.sqrt(log_ratios.var(axis=0, ddof=1).mean() / log_ratios.size)
    low, mean, high = np.exp(
        log_ratios.mean() + np.r_[-1, 0, 1] * stdtrit(cell_count * (seed_count - 1), 0.975) * error
    )
    cell_means = log_ratios.mean(axis=0)
    dgp, n = cells[cell_means.argmax()]
    return [
        f"{mean:.2f} ({low:.2f} to {high:.2f})",
        *(f"{np.exp(cell_means[group].mean()):.2f}" for group in groups.values()),
        f"{np.exp(cell_means.max()):.2f}: {', '.join(map(str, vars(dgp).values()))}, n = {n:,}",
    ]
