"""The ordered maximal inequality of Lemma 5: the largest of variables whose scales decay."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.optimize import brentq
from scipy.special import erfc, ndtri, xlog1py

from minimaxlab.numerics.arrays import Array
from minimaxlab.numerics.quadrature import (
    build_composite_rule,
    build_gauss_rule,
    build_graded_gauss_rule,
)
from minimaxlab.validation.scalars import check_positive

Coupling = Literal["independent", "disjoint", "chernoff"]


@dataclass(frozen=True)
class Envelope:
    """Z_1, …, Z_N, where Z_k has the sub-Gaussian scale min{a, b k^(−α/2)}.

    `count` is N, which may be infinite if α is at least 1/40.
    """

    a: float
    b: float
    alpha: float
    count: float = math.inf

    def __post_init__(self) -> None:
        if not (0 < self.a < math.inf and 0 < self.b < math.inf):
            raise ValueError(f"a and b must be positive and finite; got {self.a} and {self.b}")
        if not 0 <= self.alpha < math.inf:
            raise ValueError(f"alpha must be finite and at least 0; got {self.alpha}")
        if not self.count >= 1 or (self.count < math.inf and self.count % 1):
            raise ValueError(f"count must be an integer of at least 1; got {self.count}")
        if self.count == math.inf and self.alpha < 1 / 40:
            raise ValueError(f"alpha must be at least 1/40 if count is inf; got {self.alpha}")

    def compute_scales(self, rank: Array) -> Array:
        return np.minimum(self.a, self.b * rank ** (-self.alpha / 2))

    def compute_bound_shape(self) -> float:
        """a sqrt(1 + log₊((b/a)^(2/α))): the lemma's bound, without its constant."""
        if self.alpha == 0:
            raise ValueError(f"alpha must be above 0 for the lemma's bound; got {self.alpha}")
        return self.a * math.sqrt(1 + max(0, 2 / self.alpha * math.log(self.b / self.a)))

    def compute_expected_maximum(self, coupling: Coupling, *, refinement: int = 1) -> float:
        """``E max|Z_k|``, as the integral over u of the probability that it exceeds u.

        - ``independent``: independent Gaussians.
        - ``disjoint``: Gaussians whose large values never coincide. The union bound is then an
          equality, so no other dependence gives more.
        - ``chernoff``: the union of the tail bounds 2 exp(−u²/2v_k). No variables with this
          envelope give more, Gaussian or not.

        The change on doubling `refinement` estimates the error.
        """
        if coupling not in ("independent", "disjoint", "chernoff"):
            raise ValueError(f"coupling must be independent, disjoint or chernoff; got {coupling}")
        scales, multiplicities = self._group_ranks(refinement)
        union_level = _solve_union_level(scales, multiplicities, coupling)
        breakpoints = np.array(
            [0, union_level, union_level + scales[0], union_level + 10 * scales[0]]
        )
        u, weights = build_composite_rule(build_graded_gauss_rule(32 * refinement), breakpoints)
        tail_probabilities = _compute_tails(u[:, None] / scales, coupling)
        if coupling == "independent":
            exceedance_probability = -np.expm1(
                xlog1py(multiplicities, -tail_probabilities).sum(axis=1)
            )
        else:
            exceedance_probability = np.minimum(1, tail_probabilities @ multiplicities)
        return float(exceedance_probability @ weights)

    def sample_disjoint(self, rng: np.random.Generator, size: int) -> Array:
        """Gaussians with these scales, of which exactly one is large: shape (size, N).

        All are functions of one uniform point on a circle, and their tails are disjoint arcs.
        """
        if self.count > 1e6:
            raise ValueError(f"count must be at most 1,000,000 for sampling; got {self.count}")
        scales = self.compute_scales(np.arange(1.0, self.count + 1))
        arc_lengths = _compute_tails(
            _solve_union_level(scales, np.ones_like(scales), "disjoint") / scales, "disjoint"
        )
        arc_position = (rng.random((size, 1)) - (np.cumsum(arc_lengths) - arc_lengths)) % 1
        return np.asarray(
            scales * ndtri(arc_position / 2) * rng.choice([-1, 1], arc_position.shape)
        )

    def _group_ranks(self, refinement: int) -> tuple[Array, Array]:
        """Decreasing scales, and the number of variables with each.

        Those at the cap are one group, and the next few are separate. The sum over the rest is an
        integral over log k, which stops when the variance has fallen by a further e^(−12).
        """
        if self.compute_scales(np.array(self.count, dtype=float)) == self.compute_scales(
            np.array(1.0)
        ):
            return self.compute_scales(np.ones(1)), np.array([self.count], dtype=float)
        capped_count = max(1.0, float(np.floor((self.b / self.a) ** (2 / self.alpha))))
        individual_ranks = capped_count + np.arange(
            1, min(64 * refinement, self.count - capped_count) + 1
        )
        log_start = math.log(capped_count + len(individual_ranks) + 0.5)
        log_length = min(12 / self.alpha, math.log(self.count + 0.5) - log_start)
        nodes, weights = build_gauss_rule(8, 24 * refinement)
        tail_ranks = np.exp(log_start + log_length * nodes**2)
        multiplicities = [
            np.array([capped_count]),
            np.ones_like(individual_ranks),
            2 * log_length * nodes * weights * tail_ranks,
        ]
        return self.compute_scales(
            np.concatenate([[1.0], individual_ranks, tail_ranks])
        ), np.concatenate(multiplicities)


def compute_maximal_constant(alpha: float) -> float:
    """The proof's K_α = sqrt(2) e⁴ (2 + (1 − q)^(−2)), where q = 2^(−α/2)."""
    check_positive(alpha=alpha)
    return float(math.sqrt(2) * math.exp(4) * (2 + (1 - 2 ** (-alpha / 2)) ** -2))


def _compute_tails(z: Array, coupling: Coupling) -> Array:
    """``P(|Z| > z)`` at unit scale, or Chernoff's bound on it."""
    return np.asarray(2 * np.exp(-(z**2) / 2) if coupling == "chernoff" else erfc(z / math.sqrt(2)))


def _solve_union_level(scales: Array, multiplicities: Array, coupling: Coupling) -> float:
    """The smallest level at which the tails sum to at most 1. For a single Gaussian it is 0."""

    def compute_log_tail_sum(z: float) -> float:
        return math.log(_compute_tails(z * scales[0] / scales, coupling) @ multiplicities + 1e-300)

    return (
        float(scales[0] * brentq(compute_log_tail_sum, 0, 40))
        if compute_log_tail_sum(0) > 0
        else 0.0
    )
