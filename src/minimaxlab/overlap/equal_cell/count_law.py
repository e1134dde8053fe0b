"""The joint law of the microcell counts, and so of the selected mesh, at any sample size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import kl_div

from minimaxlab.numerics.arrays import Array, Integers, build_product_grid
from minimaxlab.numerics.partitions import build_corners, flatten_index
from minimaxlab.overlap.equal_cell.selection import (
    compute_count_threshold,
    compute_finest_candidate,
)
from minimaxlab.overlap.equal_cell.template import Template
from minimaxlab.overlap.propensities import Propensity
from minimaxlab.validation.scalars import check_finite_scalar, check_integer, check_positive

NEGLIGIBLE_PROBABILITY = (
    1e-12  # a mesh is treated as (in)feasible if the alternative is this improbable
)
MAX_MULTINOMIAL_SIZE = 1e9  # the largest n for NumPy's multinomial sampler
MAX_POISSON_MEAN = 1e6  # the largest mean for its Poisson sampler
MAX_MICROCELLS = 2**21
MAX_SCREENING_LEVEL = 40  # the masses of finer microcells are below rounding error


@dataclass(frozen=True)
class _CandidateLevels:
    """The levels that may be selected, finest first, partitioned into their common atoms."""

    levels: list[int]
    atom_masses: Array
    membership: list[sparse.csr_array]  # for each level, microcells by atoms


class CountLaw:
    """The treated counts of a template's microcells under a law, and Algorithm 1's choice."""

    def __init__(self, law: Propensity, template: Template, beta: float) -> None:
        self.law, self.template, self.beta = law, template, beta
        self._masses: dict[int, Array] = {}
        self._min_mass_bounds: list[float] = []
        self._frontier = np.zeros((1, law.dim))
        self._candidates: dict[float, _CandidateLevels] = {}

    def compute_masses(self, level: int) -> Array:
        """P(A = 1, X in microcell) at mesh 2^−level: shape (cubes, J)."""
        level = check_integer(level, "level", minimum=0)
        if level not in self._masses:
            if len(self.template.nodes) * 2 ** (level * self.law.dim) > MAX_MICROCELLS:
                raise ValueError(
                    f"n is too large: level = {level} has more than {MAX_MICROCELLS:,} microcells"
                )
            self._masses[level] = self.law.treated_mass(*self.template.microcells(level))
        return self._masses[level]

    def compute_matched_size(self, level: int, count_ratio: float = 2.0) -> float:
        """The n at which the smallest expected count is `count_ratio` times the threshold.

        Sizes with equal `count_ratio` are at the same phase of the dyadic sawtooth. They are
        rounded to six digits, so that they do not depend on the platform.
        """
        level = check_integer(level, "level", minimum=0)
        count_ratio = check_finite_scalar(count_ratio, "count_ratio")
        check_positive(count_ratio=count_ratio)
        n = (
            count_ratio
            * compute_count_threshold(level, self.beta)
            / self.compute_masses(level).min()
        )
        return float(f"{n:.6g}")

    def find_candidate_levels(self, n: float) -> list[int]:
        """The levels that may be selected, finest first."""
        return self._get_candidates(check_finite_scalar(n, "n")).levels

    def find_finest_level(self, n: float) -> int:
        """An upper bound on the selected level. It enumerates no cubes, so is fast at any n."""
        return next(self._iterate_possible_levels(check_finite_scalar(n, "n")), 0)

    def draw(
        self, rng: np.random.Generator, size: int, n: float
    ) -> Iterator[tuple[int, Integers, Array]]:
        """Each selected level, the replications that select it, and their counts (·, cubes, J)."""
        n = check_finite_scalar(n, "n")
        candidates = self._get_candidates(n)
        atom_counts = draw_multinomial(rng, size, n, candidates.atom_masses)
        pending_indices = np.arange(size)
        for level, membership in zip(candidates.levels, candidates.membership, strict=True):
            counts = (
                atom_counts
                if len(candidates.levels) == 1
                else atom_counts[pending_indices] @ membership.T
            )
            is_feasible = counts.min(axis=1) >= compute_count_threshold(level, self.beta)
            if is_feasible.any():
                shape = self.compute_masses(level).shape
                yield level, pending_indices[is_feasible], counts[is_feasible].reshape(-1, *shape)
            pending_indices = pending_indices[~is_feasible]

    def _get_candidates(self, n: float) -> _CandidateLevels:
        if n not in self._candidates:
            self._candidates[n] = self._build_candidates(list(self._iterate_possible_levels(n)))
        return self._candidates[n]

    def _iterate_possible_levels(self, n: float) -> Iterator[int]:
        if not 1 <= n <= 1e100:
            raise ValueError(f"n must be from 1 to 1e100; got {n}")
        for level in range(compute_finest_candidate(n, dim=self.law.dim, beta=self.beta), -1, -1):
            threshold = compute_count_threshold(level, self.beta)
            # Chernoff: a count deviates to k with probability at most exp(−kl_div(k, mean)).
            if level <= MAX_SCREENING_LEVEL:
                mean = n * self._bound_min_mass(level)
                if mean < threshold and kl_div(threshold, mean) > -np.log(NEGLIGIBLE_PROBABILITY):
                    continue
            yield level
            means = n * self.compute_masses(level)
            if (
                means.min() > threshold
                and np.exp(-kl_div(threshold, means)).sum() < NEGLIGIBLE_PROBABILITY
            ):
                return

    def _bound_min_mass(self, level: int) -> float:
        """An upper bound on the smallest microcell mass, by a beam search over the levels.

        It excludes fine meshes without enumerating their cubes. A loose bound affects only speed.
        """
        (low, high), dim = self.template.microcells(0), self.law.dim
        while len(self._min_mass_bounds) <= level:
            mesh, cubes = 2.0 ** -len(self._min_mass_bounds), self._frontier[:, None]
            masses = self.law.treated_mass(cubes + mesh * low, cubes + mesh * high)
            min_mass_indices = np.argsort(masses.min(axis=1), kind="stable")[: 2**dim]
            self._min_mass_bounds.append(float(masses.min()))
            self._frontier = (cubes[min_mass_indices] + mesh * build_corners(2, dim)).reshape(
                -1, dim
            )
        return self._min_mass_bounds[level]

    def _build_candidates(self, levels: list[int]) -> _CandidateLevels:
        """Microcells of different meshes overlap, so their counts are sums over common atoms."""
        if len(levels) < 2:
            masses = self.compute_masses(levels[0]).ravel() if levels else np.zeros(0)
            return _CandidateLevels(levels, masses, [sparse.eye_array(len(masses)) for _ in levels])
        low, high, membership = overlay_meshes(self.template, levels)
        return _CandidateLevels(levels, self.law.treated_mass(low, high), membership)


def overlay_meshes(
    template: Template, levels: Sequence[int], *, origin_cube_only: bool = False
) -> tuple[Array, Array, list[sparse.csr_array]]:
    """The boxes (atoms) into which the microcells of several meshes partition one another.

    Returns their lower and upper corners, and for each level a matrix of microcells by atoms. With
    `origin_cube_only`, each mesh has only its cube at the origin.
    """
    dim, nodes_per_axis = template.dim, template.degree + 1
    bin_counts = [1 if origin_cube_only else 2**level for level in levels]
    endpoints = template.nodes[:nodes_per_axis, -1:] + np.array([-0.5, 0.5]) * template.eta
    edges = [
        (np.arange(bin_count)[:, None] + endpoints.ravel()).ravel() / 2**level
        for level, bin_count in zip(levels, bin_counts, strict=True)
    ]
    breakpoints = np.unique(np.concatenate(edges))
    # Between two breaks a coordinate is in a level's interval if an odd number of edges is below.
    edge_counts = np.array(
        [np.searchsorted(level_edges, breakpoints[:-1], side="right") for level_edges in edges]
    )
    interval_indices = build_product_grid(
        [np.flatnonzero((edge_counts % 2).any(axis=0))] * dim
    ).astype(np.int64)
    interval_indices = interval_indices[
        (edge_counts[:, interval_indices] % 2).all(axis=2).any(axis=0)
    ]
    membership = []
    for bin_count, atom_edge_counts in zip(
        bin_counts, edge_counts[:, interval_indices], strict=True
    ):
        atom_indices = np.flatnonzero((atom_edge_counts % 2).all(axis=1))
        cube_indices, node_indices = np.divmod(atom_edge_counts[atom_indices] // 2, nodes_per_axis)
        cell_indices = flatten_index(cube_indices, bin_count) * nodes_per_axis**dim + flatten_index(
            node_indices, nodes_per_axis
        )
        shape = ((bin_count * nodes_per_axis) ** dim, len(interval_indices))
        membership.append(
            sparse.csr_array(
                (np.ones(len(atom_indices)), (cell_indices, atom_indices)), shape=shape
            )
        )
    return breakpoints[interval_indices], breakpoints[interval_indices + 1], membership


def draw_multinomial(rng: np.random.Generator, size: int, n: float, masses: Array) -> Array:
    """The counts of n observations in disjoint sets with these `masses`: shape (size, sets)."""
    remaining_mass = 1 - masses.sum()
    if n <= MAX_MULTINOMIAL_SIZE:
        return rng.multinomial(round(n), np.append(masses, remaining_mass), size)[:, :-1].astype(
            float
        )
    means = n * masses
    deviations = np.sqrt(means) * rng.standard_normal((size, len(means)))
    poisson_indices = np.flatnonzero(means < MAX_POISSON_MEAN)
    deviations[:, poisson_indices] = (
        rng.poisson(means[poisson_indices], (size, len(poisson_indices))) - means[poisson_indices]
    )
    # Independent counts have a random total. Subtracting its deviation gives multinomial covariance.
    total_deviation = deviations.sum(axis=1) + np.sqrt(n * remaining_mass) * rng.standard_normal(
        size
    )
    return np.asarray(np.rint(means + deviations - total_deviation[:, None] * masses))
