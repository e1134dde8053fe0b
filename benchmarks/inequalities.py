"""Published inequalities under their usual names, each with its true constant and a slightly false one.

Each function returns an excess, which is positive only where the inequality fails at `constant`.
It returns OUTSIDE_HYPOTHESES where the inequality says nothing.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import special

from minimaxlab import evidence as ev
from minimaxlab.evidence.parameters import Range

OUTSIDE_HYPOTHESES = -1.0
PROBABILITY = ev.real(1e-6, 1 - 1e-6)
UNIT = ev.real(0, 1)
SAMPLE_SIZE = ev.whole(1, 10_000)
SIGNS = list(product((-1, 1), repeat=4))


@dataclass(frozen=True)
class Inequality:
    compute_excess: Callable[..., float]
    true_constant: float
    false_constant: float
    domain: dict[str, Range]

    @property
    def name(self) -> str:
        return self.compute_excess.__name__.removeprefix("compute_").removesuffix("_excess")


TUNING_SET: list[Inequality] = []
HELD_OUT_SET: list[Inequality] = []


def register(
    collection: list[Inequality], true_constant: float, false_constant: float, **domain: Range
) -> Callable[[Callable[..., float]], None]:
    return lambda function: collection.append(
        Inequality(function, true_constant, false_constant, domain)
    )


def compute_binomial_tail(k: int, n: int, p: float) -> float:
    """P(X ≥ k)."""
    return 1.0 if k <= 0 else 0.0 if k > n else float(special.betainc(k, n - k + 1, p))


def compute_divergence(p: float, q: float) -> float:
    """The Kullback–Leibler divergence between two Bernoulli laws."""
    return float(special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q))


def compute_log_binomial(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def list_signed_sums(*weights: float) -> list[float]:
    return [sum(s * w for s, w in zip(signs, weights, strict=True)) for signs in SIGNS]


@register(TUNING_SET, 2, 2.1, n=SAMPLE_SIZE, p=PROBABILITY, t=UNIT)
def compute_hoeffding_excess(constant: float, n: int, p: float, t: float) -> float:
    """P(X/n − p ≥ t) ≤ exp(−2nt²), for a binomial X."""
    tail = compute_binomial_tail(math.ceil(n * (p + t)), n, p)
    return tail * math.exp(min(constant * n * t * t, 690)) - 1


@register(TUNING_SET, 2, 2.01, p=PROBABILITY, q=PROBABILITY)
def compute_pinsker_excess(constant: float, p: float, q: float) -> float:
    """2 (p − q)² ≤ KL(p, q)."""
    return constant * (p - q) ** 2 - compute_divergence(p, q)


@register(TUNING_SET, 0.409733, 0.405, n=SAMPLE_SIZE, p=PROBABILITY, x=ev.real(-5, 5))
def compute_berry_esseen_excess(constant: float, n: int, p: float, x: float) -> float:
    """|F(x) − Φ(x)| ≤ 0.4097… (p² + q²) / √(npq), for a standardised binomial (Schulz)."""
    deviation = math.sqrt(n * p * (1 - p))
    lower_tail = 1 - compute_binomial_tail(math.floor(n * p + x * deviation) + 1, n, p)
    return abs(lower_tail - special.ndtr(x)) * deviation / (p * p + (1 - p) ** 2) - constant


@register(TUNING_SET, 0.25, 0.255, n=SAMPLE_SIZE, p=PROBABILITY)
def compute_greenberg_mohri_excess(constant: float, n: int, p: float) -> float:
    """P(X ≥ np) > 1/4, if p > 1/n."""
    if n * p <= 1:
        return OUTSIDE_HYPOTHESES
    return constant - compute_binomial_tail(math.ceil(n * p), n, p)


@register(TUNING_SET, math.log(2), 0.69, n=SAMPLE_SIZE, p=PROBABILITY)
def compute_hamza_excess(constant: float, n: int, p: float) -> float:
    """A binomial median is within log 2 of the mean."""
    k = math.floor(n * p)
    return abs(k + (compute_binomial_tail(k + 1, n, p) > 0.5) - n * p) - constant


@register(TUNING_SET, 1 / 3, 0.3333, rate=ev.real(0.001, 1000))
def compute_choi_excess(constant: float, rate: float) -> float:
    """A Poisson median exceeds the mean by less than 1/3."""
    k = math.floor(rate)
    return k + (special.pdtr(k, rate) < 0.5) - rate - constant


@register(TUNING_SET, 1, 0.999, x=ev.real(0, 100))
def compute_polya_excess(constant: float, x: float) -> float:
    """P(|Z| ≤ x)² ≤ 1 − exp(−2x²/π)."""
    return math.erf(x / math.sqrt(2)) ** 2 + math.expm1(-constant * 2 * x * x / math.pi)


@register(TUNING_SET, 1, 0.99, n=ev.whole(1, 300), p=PROBABILITY)
def compute_barbour_hall_excess(constant: float, n: int, p: float) -> float:
    """The total variation between binomial and Poisson is at most (1 − exp(−np)) p."""
    k = np.arange(n + 1)
    gaps = np.diff(special.bdtr(k, n, p) - special.pdtr(k, n * p), prepend=0)
    return gaps[gaps > 0].sum() + constant * math.expm1(-n * p) * p


@register(TUNING_SET, 4, 4.004, p=ev.real(1e-6, 0.499), t=ev.real(-100, 100))
def compute_kearns_saul_excess(constant: float, p: float, t: float) -> float:
    """log E exp(t(X − p)) ≤ (1 − 2p) t² / (4 log(q/p)), for a Bernoulli X."""
    bound = (1 - 2 * p) * t * t / (constant * math.log((1 - p) / p))
    return math.log1p(p * math.expm1(t)) - t * p - bound


@register(TUNING_SET, 1, 0.99, p=PROBABILITY, gap=ev.real(0.01, 100), t=ev.real(0.001, 100))
def compute_cantelli_excess(constant: float, p: float, gap: float, t: float) -> float:
    """P(X − EX ≥ t) ≤ σ² / (σ² + t²), for a law on two points."""
    variance = p * (1 - p) * gap * gap
    return p * (gap * (1 - p) >= t) * (variance + t * t) / variance - constant


@register(TUNING_SET, 1, 1.01, n=SAMPLE_SIZE, p=ev.real(1e-6, 0.5), theta=ev.real(0.1, 1))
def compute_paley_zygmund_excess(constant: float, n: int, p: float, theta: float) -> float:
    """P(X > θ EX) ≥ (1 − θ)² (EX)² / (Var X + (1 − θ)² (EX)²), for a binomial X."""
    square = ((1 - theta) * n * p) ** 2
    tail = compute_binomial_tail(math.floor(theta * n * p) + 1, n, p)
    return constant * square / (n * p * (1 - p) + square) - tail


@register(TUNING_SET, 2, 2.1, p=ev.whole(3, 100), norm=ev.real(0, 30))
def compute_james_stein_excess(constant: float, p: int, norm: float) -> float:
    """The James–Stein risk is at most p − (p − 2)² / (p − 2 + ‖θ‖²)."""
    inverse_moment = special.hyp1f1(1, p / 2, -norm * norm / 2) / (p - 2)
    return (p - 2) ** 2 * (1 / (p - constant + norm * norm) - inverse_moment)


@register(TUNING_SET, math.sqrt(0.5), 0.71, a=ev.real(0.01, 10), b=UNIT, c=UNIT, d=UNIT)
def compute_khintchine_excess(constant: float, a: float, b: float, c: float, d: float) -> float:
    """E|Σ aᵢεᵢ| ≥ ‖a‖ / √2 (Szarek)."""
    return constant - sum(map(abs, list_signed_sums(a, b, c, d))) / 16 / math.hypot(a, b, c, d)


@register(TUNING_SET, 3.1787, 3.1, a=ev.real(0.01, 1), b=UNIT, c=UNIT, x=ev.real(0, 5))
def compute_bentkus_dzindzalieva_excess(
    constant: float, a: float, b: float, c: float, x: float
) -> float:
    """P(Σ aᵢεᵢ ≥ x‖a‖) ≤ 3.178… P(Z ≥ x)."""
    threshold = x * math.hypot(a, b, c)
    tail = sum(total >= threshold for total in list_signed_sums(a, b, c, 0)) / 16
    return tail / special.ndtr(-x) - constant


@register(TUNING_SET, 8, 7.9, n=SAMPLE_SIZE, k=SAMPLE_SIZE)
def compute_ash_excess(constant: float, n: int, k: int) -> float:
    """C(n, k) ≥ exp(n H(k/n)) / √(8k(n − k)/n), for 0 < k < n."""
    if k >= n:
        return OUTSIDE_HYPOTHESES
    entropy = special.entr(k / n) + special.entr(1 - k / n)
    return n * entropy - math.log(constant * k * (n - k) / n) / 2 - compute_log_binomial(n, k)


@register(TUNING_SET, 1, 0.99, p=PROBABILITY, q=PROBABILITY)
def compute_bretagnolle_huber_excess(constant: float, p: float, q: float) -> float:
    """TV² ≤ 1 − exp(−KL)."""
    return (p - q) ** 2 + constant * math.expm1(-compute_divergence(p, q))


# The search must not be tuned on the rest.


@register(HELD_OUT_SET, 2, 2.05, n=SAMPLE_SIZE, p=PROBABILITY, fraction=UNIT)
def compute_zubkov_serov_excess(constant: float, n: int, p: float, fraction: float) -> float:
    """P(X ≤ k) ≥ Φ(sign(k − np) √(2n KL(k/n, p)))."""
    k = math.floor(fraction * n)
    root = math.sqrt(constant * n * max(0, compute_divergence(k / n, p)))
    return compute_binomial_tail(k + 1, n, p) - special.ndtr(-math.copysign(root, k - n * p))


@register(HELD_OUT_SET, 1 / math.e, 0.37, n=SAMPLE_SIZE, p=PROBABILITY)
def compute_feige_excess(constant: float, n: int, p: float) -> float:
    """P(S < n + 1) ≥ 1/e, for a sum of n independent copies of Bernoulli(p) / p."""
    return constant - 1 + compute_binomial_tail(math.ceil((n + 1) * p), n, p)


@register(HELD_OUT_SET, math.log(4 / 3), 0.28, n=SAMPLE_SIZE, p=PROBABILITY)
def compute_pinelis_excess(constant: float, n: int, p: float) -> float:
    """P(X > np) ≥ 1/4, if np ≥ log(4/3)."""
    if n * p < constant:
        return OUTSIDE_HYPOTHESES
    return 0.25 - compute_binomial_tail(math.floor(n * p) + 1, n, p)


@register(HELD_OUT_SET, 4 / 9, 0.44, weight=PROBABILITY, multiple=ev.real(1.64, 100))
def compute_vysochanskij_petunin_excess(constant: float, weight: float, multiple: float) -> float:
    """P(|X| ≥ λσ) ≤ 4 / (9λ²), for an atom at 0 mixed with a uniform law around it."""
    return weight * max(0, 1 - multiple * math.sqrt(weight / 3)) * multiple**2 - constant


@register(HELD_OUT_SET, 0.5, 0.501, x=ev.real(0.001, 1000), s=UNIT)
def compute_kershaw_excess(constant: float, x: float, s: float) -> float:
    """Γ(x + 1) / Γ(x + s) ≥ (x + s/2)^(1 − s)."""
    return (1 - s) * math.log(x + constant * s) - math.lgamma(x + 1) + math.lgamma(x + s)


@register(HELD_OUT_SET, 1 / 3, 0.333, shape=ev.real(0.01, 1000))
def compute_chen_rubin_excess(constant: float, shape: float) -> float:
    """A gamma law's median exceeds its shape less 1/3."""
    return shape - constant - special.gammaincinv(shape, 0.5)


@register(HELD_OUT_SET, 2, 1.85, k=SAMPLE_SIZE, x=ev.real(0, 500))
def compute_laurent_massart_excess(constant: float, k: int, x: float) -> float:
    """P(χ²ₖ ≥ k + 2√(kx) + 2x) ≤ exp(−x)."""
    return special.chdtrc(k, k + 2 * math.sqrt(k * x) + constant * x) * math.exp(x) - 1


@register(HELD_OUT_SET, 1 / math.log(4), 0.722, p=UNIT)
def compute_topsoe_excess(constant: float, p: float) -> float:
    """H(p) ≤ log 2 · (4pq)^(1 / log 4)."""
    return special.entr(p) + special.entr(1 - p) - math.log(2) * (4 * p * (1 - p)) ** constant


@register(HELD_OUT_SET, 4, 3.99, a=UNIT, b=UNIT, c=UNIT, d=UNIT)
def compute_le_cam_excess(constant: float, a: float, b: float, c: float, d: float) -> float:
    """TV² ≤ H² (1 − H²/4), for two laws on three points."""
    pairs = [(a, c), ((1 - a) * b, (1 - c) * d), ((1 - a) * (1 - b), (1 - c) * (1 - d))]
    square = sum((math.sqrt(p) - math.sqrt(q)) ** 2 for p, q in pairs)
    return (sum(abs(p - q) for p, q in pairs) / 2) ** 2 - square * (1 - square / constant)


@register(HELD_OUT_SET, 1, 0.99, a=PROBABILITY, b=PROBABILITY, x=ev.real(1, 100))
def compute_hotelling_solomons_excess(constant: float, a: float, b: float, x: float) -> float:
    """|mean − median| ≤ σ, for a law on 0, 1 and x."""
    law = [(a, 0), ((1 - a) * b, 1), ((1 - a) * (1 - b), x)]
    mean = sum(mass * point for mass, point in law)
    median = 0 if a >= 0.5 else 1 if law[2][0] <= 0.5 else x
    variance = sum(mass * (point - mean) ** 2 for mass, point in law)
    return abs(mean - median) / math.sqrt(variance) - constant


@register(HELD_OUT_SET, math.sqrt(0.5), 0.733, n=ev.whole(2, 10_000), p=PROBABILITY)
def compute_berend_kontorovich_excess(constant: float, n: int, p: float) -> float:
    """E|X − np| ≥ √(npq/2), if 1/n ≤ p ≤ 1 − 1/n."""
    if not 1 <= n * p <= n - 1:
        return OUTSIDE_HYPOTHESES
    k = math.floor(n * p) + 1
    log_mass = compute_log_binomial(n, k) + k * math.log(p) + (n - k) * math.log1p(-p)
    return constant - 2 * k * (1 - p) * math.exp(log_mass) / math.sqrt(n * p * (1 - p))


@register(HELD_OUT_SET, 1, 0.99, size=ev.whole(2, 1000), n=ev.whole(1, 100_000), mass=UNIT)
def compute_missing_mass_excess(constant: float, size: int, n: int, mass: float) -> float:
    """The expected missing mass is at most size / (en); all atoms but one share `mass`."""
    missing = mass * (1 - mass / (size - 1)) ** n + (1 - mass) * mass**n
    return missing * math.e * n / size - constant


@register(HELD_OUT_SET, 1, 0.999, threshold=ev.real(0, 3.5), mean=ev.real(-10, 10))
def compute_soft_threshold_excess(constant: float, threshold: float, mean: float) -> float:
    """Soft thresholding's risk at μ exceeds that at 0 by at most μ² (Donoho and Johnstone)."""

    def compute_risk(mu: float) -> float:
        upper, lower = threshold - mu, -threshold - mu
        inside = special.ndtr(upper) - special.ndtr(lower)
        edges = lower * math.exp(-(upper**2) / 2) - upper * math.exp(-(lower**2) / 2)
        return 1 + threshold**2 + (mu**2 - threshold**2 - 1) * inside + edges / math.sqrt(math.tau)

    return compute_risk(mean) - compute_risk(0) - constant * mean**2


@register(HELD_OUT_SET, 1, 1.01, x=ev.real(0, 25), beta=ev.real(1, 10))
def compute_chang_cosman_milstein_excess(constant: float, x: float, beta: float) -> float:
    """erfc(x) ≥ √(2e/π) √(β − 1) exp(−βx²) / β."""
    bound = math.sqrt(2 * math.e / math.pi * (beta - 1)) / beta * math.exp((1 - beta) * x * x)
    return constant * bound / special.erfcx(x) - 1


@register(HELD_OUT_SET, 1 / math.e, 0.37, rate=ev.real(0.001, 1000))
def compute_teicher_excess(constant: float, rate: float) -> float:
    """A Poisson variable is at most its mean with probability above 1/e."""
    return constant - special.pdtr(math.floor(rate), rate)


@register(HELD_OUT_SET, 2, 2.05, n=ev.whole(1, 300), epsilon=UNIT)
def compute_massart_excess(constant: float, n: int, epsilon: float) -> float:
    """P(sup(Fₙ − F) > ε) ≤ exp(−2nε²), where that is at most 1/2."""
    if 2 * n * epsilon**2 < math.log(2):
        return OUTSIDE_HYPOTHESES
    return special.smirnov(n, epsilon) * math.exp(constant * n * epsilon**2) - 1
