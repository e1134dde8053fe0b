"""How often a 95% band covers the whole of a least favourable response, and how wide it is."""

import warnings
from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import ndtri

from benchmarks.curve import peers
from minimaxlab.estimators import ResponseCurve
from minimaxlab.numerics.arrays import Array, Mask, build_product_grid
from minimaxlab.overlap.comparison.datasets import LeastFavorableDGP

POINTS = build_product_grid([np.linspace(0, 1, 201)] * 1)
NPROBUST_STRIDE = 20  # its intervals are pointwise, so it gets 11 points at Bonferroni's level
REPLICATIONS, PEER_REPLICATIONS = 300, 40
LEAST_FAVORABLE_CASES = {
    "line, x², skewed": (LeastFavorableDGP(0, None, 0, 2, skewed=True), 500),
    "parabola, x⁶, skewed": (LeastFavorableDGP(5, None, 0, 6, skewed=True), 500),
    "parabola, middle, normal": (LeastFavorableDGP(20, None, 0.5, 1, skewed=False), 500),
    "bump, middle², skewed": (LeastFavorableDGP(50, 0.2, 0.5, 2, skewed=True), 500),
    "bump, x², skewed": (LeastFavorableDGP(50, 0.17, 0, 2, skewed=True), 5000),
}


def compute_our_band(x: Array, treated: Mask, y: Array, points: Array, curvature: float) -> Array:
    """The band's endpoints; NaN if it raises, which counts as non-coverage."""
    try:
        band = ResponseCurve().fit(x, y, treated).band(points, curvature=curvature)
    except ValueError:
        return np.full((2, len(points)), np.nan)
    return np.array([band.low, band.high])


def compute_nprobust_band(x: Array, y: Array) -> Array:
    points = POINTS[::NPROBUST_STRIDE, 0]
    with warnings.catch_warnings(action="ignore"):
        table = (
            peers.import_peer("nprobust")
            .lprobust(y, x[:, 0], eval=points, bwselect="mse-dpi")
            .Estimate
        )
    corrected_estimate, error = table[:, 5], table[:, 7]
    return corrected_estimate + np.outer([1, -1], ndtri(0.025 / len(points)) * error)


def compare_coverage() -> Iterator[list[str]]:
    yield ["Response, propensity, noise", "Curvature", "n", "Ours", "mgcv", "nprobust"]
    call = "gam(y ~ s(x, k = 20), data = sample, method = 'REML')"
    for index, (name, (dgp, n)) in enumerate(LEAST_FAVORABLE_CASES.items()):
        draws = [
            dgp.draw_sample(np.random.default_rng([index, run]), n) for run in range(REPLICATIONS)
        ]
        treated_samples = [(x[treated], y[treated]) for x, treated, y in draws[:PEER_REPLICATIONS]]
        results = peers.fit_mgcv(
            [(peers.build_sample(x, y, POINTS), [call]) for x, y in treated_samples], band=True
        )
        truth = dgp.evaluate_response(POINTS[:, 0])
        yield [
            name,
            f"{dgp.curvature:g}",
            f"{n:,}",
            _format_coverage(
                [compute_our_band(*draw, POINTS, dgp.curvature) for draw in draws], truth
            ),
            _format_coverage(
                [[r.fitted - r.radius, r.fitted + r.radius] for (r,) in results], truth
            ),
            _format_coverage(
                [compute_nprobust_band(x, y) for x, y in treated_samples], truth[::NPROBUST_STRIDE]
            ),
        ]


def measure_coverage_by_noise() -> Iterator[list[str]]:
    """Our band alone, at n = 500, with the propensity x and a response of known curvature."""
    ErrorSampler = Callable[[np.random.Generator, Array], Array]
    cases: dict[str, tuple[int, float, ErrorSampler]] = {
        "lognormal noise": (1, 0, lambda rng, x: rng.lognormal(size=len(x)) - np.exp(0.5)),
        "t with 3 degrees of freedom": (1, 0, lambda rng, x: rng.standard_t(3, len(x))),
        "binary outcome of mean 0.1": (1, 0, lambda rng, x: (rng.random(len(x)) < 0.1) - 0.1),
        "two covariates, skewed and heteroscedastic": (
            2,
            1,
            lambda rng, x: (rng.standard_exponential(len(x)) - 1) * (1 - 0.75 * x),
        ),
        "normal": (1, 0, lambda rng, x: rng.standard_normal(len(x))),
        "normal, ten times as large for x < 0.15": (
            1,
            0,
            lambda rng, x: rng.normal(0, np.where(x < 0.15, 1, 0.1)),
        ),
    }
    yield ["Noise", "Curvature", "Ours"]
    for index, (name, (dim, curvature, draw_errors)) in enumerate(cases.items()):
        points, bands = build_product_grid([np.linspace(0, 1, 201 if dim == 1 else 31)] * dim), []
        for run in range(REPLICATIONS // dim**2):
            rng = np.random.default_rng([len(LEAST_FAVORABLE_CASES) + index, run])
            x = rng.random((500, dim))
            y = curvature * (x**2).sum(axis=1) / 2 + draw_errors(rng, x[:, 0])
            bands.append(compute_our_band(x, rng.random(500) < x[:, 0], y, points, curvature))
        yield [
            name,
            f"{curvature:g}",
            _format_coverage(bands, curvature * (points**2).sum(axis=1) / 2),
        ]


def _format_coverage(bands: list, truth: Array) -> str:
    """The proportion of runs that cover at every point, and the median width."""
    low, high = np.swapaxes(bands, 0, 1)
    is_covered = ((low <= truth) & (truth <= high)).all(axis=1)
    return f"{is_covered.mean():.1%} ({np.nanmedian(high - low):.2f})"
