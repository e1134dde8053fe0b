"""The constants in the proof of Lemma 5, and a sharper bound on its failure probability."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import kl_div

from minimaxlab.numerics.arrays import Array
from minimaxlab.overlap.equal_cell.selection import (
    compute_count_threshold,
    compute_finest_candidate,
)
from minimaxlab.overlap.equal_cell.template import Template
from minimaxlab.overlap.lemmas.maximal_inequality import compute_maximal_constant
from minimaxlab.overlap.rates import (
    compute_effective_dimension,
    compute_oracle_mesh,
    compute_setwise_mass_bound,
)

SAMPLE_SIZES = np.logspace(0, 60, 1201).tolist()  # twenty per decade


@dataclass(frozen=True)
class MeshGuarantee:
    """Lemma 5 for the exponents from `gamma_min` to `gamma_max`, with B, C and c_f fixed.

    Wherever the proof has a choice, the smallest constant that it allows is taken. Equal
    endpoints give the limit of ever shorter intervals. The search for n0 stops at 1e60, and
    an upper bound on n0 that is not found by then is infinite.
    """

    template: Template
    beta: float
    gamma_min: float
    gamma_max: float
    bound: float = 1.0
    tail_constant: float = 1.0
    density_floor: float = 1.0

    def __post_init__(self) -> None:
        if not 1 < self.gamma_min <= self.gamma_max < math.inf:
            raise ValueError(
                "gamma_min and gamma_max must satisfy 1 < gamma_min <= gamma_max < inf;"
                f" got {self.gamma_min} and {self.gamma_max}"
            )
        if not (self.beta > 1 and self.bound > 0):
            raise ValueError(
                f"beta must be above 1 and bound above 0; got {self.beta} and {self.bound}"
            )
        if not (self.tail_constant >= 1 and 0 < self.density_floor <= 1):
            raise ValueError(
                "tail_constant must be at least 1 and density_floor in (0, 1];"
                f" got {self.tail_constant} and {self.density_floor}"
            )

    @property
    def kappa(self) -> float:
        """The minimum of Lemma 3's κ(γ). Each of its factors increases with γ."""
        return self._compute_kappa(self.gamma_min)

    @property
    def mesh_constant(self) -> float:
        """2A, where ``κ·A^(2β + D) = 4`` at `gamma_max`. The proof shows that ĥ ≤ 2A·h_n."""
        return float(2 * (4 / self.kappa) ** (1 / self._compute_exponent(self.gamma_max)))

    @property
    def variance_constant(self) -> float:
        """4B²p/λ0². A coefficient's variance proxy is at most this over its cube's minimum count."""
        return 4 * self.bound**2 * self._basis_size / self.template.lambda0**2

    @property
    def constant(self) -> float:
        """K, one constant for the mesh, the variances and their maximum."""
        count_constant = max(self.mesh_constant, 5 * self.variance_constant / self.kappa) + 1
        min_alpha, max_alpha = 1 / (self.gamma_max - 1), 1 / (self.gamma_min - 1)
        maximal_factor = compute_maximal_constant(min_alpha) * math.sqrt(max_alpha / min_alpha)
        log_factor = self._compute_exponent(self.gamma_max) / min_alpha
        return (
            max(
                count_constant,
                self._basis_size * maximal_factor * math.sqrt(count_constant * log_factor),
            )
            + 1
        )

    @property
    def rate_constant(self) -> float:
        """K′ = K^(1 + β), the multiple of r_n that bounds the largest coefficient error."""
        return float(self.constant ** (1 + self.beta))

    def find_proof_n0(self) -> float:
        """The proof's n0, rounded up to a grid of 20 sizes per decade."""
        return _find_first_valid_size(self._meets_proof_conditions)

    def find_sufficient_n0(self, gamma: float) -> float:
        """The size, on the same grid, from which the failure bound is at most n⁻² (ours).

        n² times the bound has narrow peaks, which the grid could miss, so they are tested too:
        where the mesh under 2A·h_n halves, and where a minimum expected count is 5 thresholds.
        """
        meshes, thresholds, masses = self._list_candidates(SAMPLE_SIZES[-1], gamma)
        with np.errstate(over="ignore", divide="ignore"):  # such sizes are dropped
            halving_sizes = (self.mesh_constant / meshes) ** self._compute_exponent(gamma)
            peak_sizes = np.append((1 + 1e-9) * halving_sizes, 5 * thresholds / masses)
        return _find_first_valid_size(
            lambda n: self.compute_log_failure_bound(n, gamma) <= -2 * math.log(n),
            peak_sizes[peak_sizes < SAMPLE_SIZES[-1]].tolist(),
        )

    def find_necessary_n0(self, gamma: float) -> float:
        """A size below which no n0 can lie, whatever K is: the last with (1 − κ)^n > n⁻² (ours).

        It needs a law whose microcells are nested around a zero of e, the outermost having mass κ(γ).
        The radial law at 1/3 is one, for d = m = C = c_f = 1. If that microcell is empty, no mesh
        is feasible.
        """
        settings = (self.template.dim, self.template.degree, self.tail_constant, self.density_floor)
        if settings != (1, 1, 1, 1):
            raise ValueError(
                "dim, degree, tail_constant and density_floor must all be 1, where a nested law is"
                f" known; got {settings}"
            )
        decay_rate = -math.log1p(-self._compute_kappa(gamma))
        return _find_last_failure(lambda n: n * decay_rate >= 2 * math.log(n))

    def compute_log_failure_bound(self, n: float, gamma: float) -> float:
        """The log of a bound on P{not (0 < ĥ ≤ 2A·h_n and every N ≥ nq/5)}, for the whole class.

        By Lemma 3 every count has mean μ ≥ nκh^D, and by Chernoff it falls to k < μ with
        probability at most exp(−I), where I = k log(k/μ) − k + μ. Either the coarsest mesh under
        2A·h_n is infeasible, or some feasible mesh has a count under μ/5. That count is at least
        h^(−2β), so its mean exceeds 5h^(−2β). We sum these over all microcells (ours).
        """
        dim = self.template.dim
        meshes, thresholds, masses = self._list_candidates(n, gamma)
        max_mesh = self.mesh_constant * compute_oracle_mesh(n, dim=dim, beta=self.beta, gamma=gamma)
        target_level = np.argmax(meshes <= max_mesh)  # there is one, since A > 1 and D > d
        expected_counts, log_cell_counts = (
            n * masses,
            np.log(len(self.template.nodes) / meshes**dim),
        )
        log_infeasible = log_cell_counts[target_level] - kl_div(
            thresholds[target_level] - 1, expected_counts[target_level]
        )
        log_low_counts = log_cell_counts - kl_div(1 / 5, 1) * np.maximum(
            expected_counts, 5 * thresholds
        )
        return min(0.0, float(np.logaddexp.reduce([log_infeasible, *log_low_counts])))

    def _list_candidates(self, n: float, gamma: float) -> tuple[Array, Array, Array]:
        """The candidate meshes at sample size n, their count thresholds and their minimum masses."""
        dim = self.template.dim
        levels = np.arange(compute_finest_candidate(n, dim=dim, beta=self.beta) + 1)
        meshes = np.exp2(-levels)
        thresholds = np.ceil(
            [compute_count_threshold(level, self.beta) for level in levels.tolist()]
        )
        return (
            meshes,
            thresholds,
            self._compute_kappa(gamma) * meshes ** compute_effective_dimension(dim, gamma),
        )

    def _meets_proof_conditions(self, n: float) -> bool:
        """Whether the oracle mesh is a candidate, with a threshold of at least 48(d + 3) log n.

        The proof's two other conditions, A·h_n ≤ 1 and one on the constant term, then follow.
        """
        dim, half_mesh_constant = self.template.dim, self.mesh_constant / 2
        max_oracle_mesh, min_oracle_mesh = (
            n ** (-1 / self._compute_exponent(g)) for g in (self.gamma_min, self.gamma_max)
        )
        finest_mesh = 2.0 ** -compute_finest_candidate(n, dim=dim, beta=self.beta)
        required_count = 24 * (dim + 3) * math.log(n)
        threshold = (self.mesh_constant * max_oracle_mesh) ** (-2 * self.beta)
        return bool(
            finest_mesh <= half_mesh_constant * min_oracle_mesh and required_count <= threshold / 2
        )

    @property
    def _basis_size(self) -> int:
        return math.comb(self.template.dim + self.template.degree, self.template.dim)

    def _compute_exponent(self, gamma: float) -> float:
        return 2 * self.beta + compute_effective_dimension(self.template.dim, gamma)

    def _compute_kappa(self, gamma: float) -> float:
        if not self.gamma_min <= gamma <= self.gamma_max:
            raise ValueError(
                f"gamma must be from {self.gamma_min} to {self.gamma_max}; got {gamma}"
            )
        mass = self.density_floor * self.template.eta**self.template.dim
        return compute_setwise_mass_bound(mass, gamma=gamma, tail_constant=self.tail_constant)


def _find_last_failure(
    condition: Callable[[float], bool], extra_sizes: Sequence[float] = ()
) -> float:
    """The largest size, on the grid or in `extra_sizes`, at which `condition` fails (as at 2)."""
    return float(
        next(n for n in sorted([*SAMPLE_SIZES, *extra_sizes], reverse=True) if not condition(n))
    )


def _find_first_valid_size(
    condition: Callable[[float], bool], extra_sizes: Sequence[float] = ()
) -> float:
    """The first size on the grid beyond the last failure."""
    last_failure = _find_last_failure(condition, extra_sizes)
    return float(min((n for n in SAMPLE_SIZES if n > last_failure), default=math.inf))
