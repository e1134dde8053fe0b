"""The paper's exponents and bounds, as the review reports them. `smoothness` is always s/d."""


def compute_rare_exponent(smoothness: float, *, p: float, q: float) -> float:
    """−q(s/d − 1/p) − 1: the exponent for one unobserved spike (Theorem 1, Case I)."""
    return -q * (smoothness - 1 / p) - 1


def compute_regular_exponent(smoothness: float) -> float:
    """−1/2 − s/d: the exponent for many signed bumps between sample points (Theorem 1, Case II)."""
    return -0.5 - smoothness


def compute_oracle_exponent(smoothness: float, *, p: float, r: float) -> float:
    """−s/d + (1/p − 1/r)₊: Assumption 1, for the L^r error on a function in W^{s,p}."""
    return -smoothness + max(1 / p - 1 / r, 0)


def compute_balanced_threshold(rate: float, alpha: float) -> float:
    """Theorem 3's T = r(n)^(−1/(α + 1)), which equates T^(−α) with T · r(n)."""
    return float(rate ** (-1 / (alpha + 1)))


def compute_truncated_bound(rate: float, alpha: float) -> float:
    """Theorem 3's bound r(n)^(α/(α + 1)), with constant 1."""
    return float(rate ** (alpha / (alpha + 1)))


def compute_shift_factor(bound: float, p: float) -> float:
    """Our B^(1/2 + 1/p), with ``‖wg‖₂ ≤ B^(1/2 + 1/p) ‖g‖ₚ`` under the source, for p ≥ 2."""
    if not p >= 2:
        raise ValueError(f"p must be at least 2; got {p}")
    return float(bound ** (0.5 + 1 / p))
