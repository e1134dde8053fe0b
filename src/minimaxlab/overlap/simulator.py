"""The estimator's sampling distribution at any n, at a cost that depends only on the mesh.

Three things are approximated, and nothing else.

- Counts are exactly multinomial up to n = 1e9. Beyond, they are Poisson (normal, where the mean
  exceeds 1e6), corrected to the multinomial's covariance. A mesh whose probability of being
  feasible, or infeasible, is under 1e-12 is treated as deterministic.
- In a microcell with a treated count below `switch`, observations are drawn explicitly. Any other
  uses the Gaussian limit of its means, with its treated law replaced by a Gauss rule of (m + 1)^d
  nodes weighted by the propensity. By Berry and Esseen, the distribution function of each mean then
  has error at most 0.4748·ρ/√switch, where ρ is a summand's standardised third absolute moment.
  Where the propensity jumps inside a microcell, the rule shifts covariates by up to a third of its
  side. The rule also understates the variance due to the random design, by a fraction of order η².
- Given its count, a microcell's observations are drawn independently of the counts of the
  microcells of other meshes that overlap it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from minimaxlab.numerics.arrays import Array, Integers, build_product_grid
from minimaxlab.numerics.partitions import build_corners
from minimaxlab.numerics.polynomials import evaluate_monomials
from minimaxlab.numerics.quadrature import build_gauss_rule, build_tensor_rule
from minimaxlab.overlap.equal_cell.count_law import CountLaw
from minimaxlab.overlap.equal_cell.fitting import check_settings, fit_equal_cell
from minimaxlab.overlap.equal_cell.local_systems import CellMeans, average_by_cell, clip_in_place
from minimaxlab.overlap.equal_cell.selection import CHUNK_SIZE, NoFeasibleMesh
from minimaxlab.overlap.equal_cell.template import Template
from minimaxlab.overlap.propensities import Propensity
from minimaxlab.overlap.responses import Outcomes, draw_rows, response_at
from minimaxlab.validation.scalars import check_finite_scalar, check_integer

Replications = NDArray[np.void]
NO_MESH = -1  # the level reported when no mesh is feasible
REPLICATION_DTYPE = np.dtype([("level", np.int64), ("loss", np.float64)])
MAX_BATCH_MICROCELLS = 2**14
MAX_CHUNK_VALUES = 2**16  # so that the errors stay in the processor's cache
MAX_SAMPLE_VALUES = 10**8
MAX_DIM = 5
MAX_VALUES = 2**25  # in any one array
MAX_CACHED_RESPONSES = 2**22


@dataclass(frozen=True)
class SimulatedFits:
    """The replications that selected one level: their indices, counts and coefficients.

    `counts` has shape (replications, cubes, J), and `coefficients` (p, replications, cubes).
    """

    level: int
    replications: Integers
    counts: Array
    coefficients: Array


@dataclass(frozen=True)
class _QuadratureRule:
    """Each microcell's treated law on its quadrature nodes: shapes (J, nodes, 1, cubes)."""

    weights: Array
    sqrt_weights: Array
    means: Array
    noise_scales: Array


class Simulator:
    """The equal-cell estimator under one law, simulated from its statistics or from full samples.

    The loss is the sup-norm error on a grid in every cube, its faces included. Where no mesh is
    feasible, the level is −1 and the loss is that of the paper's zero function. A setting that needs
    an array of more than 2²⁵ elements raises `ValueError`.

    Parameters
    ----------
    law : Propensity
        With uniform covariates, in at most five dimensions.
    outcomes : Gaussian or Bernoulli
        The response, and the noise distribution.
    template : Template
        Of the law's dimension, and degree ⌈β⌉ − 1.
    beta : float
        The smoothness that the estimator assumes, which may differ from the response's.
    bound : float, optional
        B, to which the paper clips the fit. By default nothing is clipped. A bound that the
        response exceeds raises `ValueError`.
    switch : int, default 200
        In a microcell with a smaller treated count, observations are drawn explicitly.
    grid : int, default 9
        The number of points along each side of a cube at which the error is evaluated; at least 2.

    Examples
    --------
    >>> from minimaxlab.overlap.propensities import Radial
    >>> from minimaxlab.overlap.responses import Cusp, Gaussian
    >>> law, outcomes = Radial([0.5], gamma=2), Gaussian(Cusp(beta=2), sd=0.05)
    >>> simulator = Simulator(law, outcomes, Template.paper(dim=1, degree=1), beta=2)
    >>> runs = simulator.simulate(np.random.default_rng(0), 3, n=1e20)
    >>> runs["level"], runs["loss"] < 1e-5
    (array([9, 9, 9]), array([ True,  True,  True]))
    """

    def __init__(
        self,
        law: Propensity,
        outcomes: Outcomes,
        template: Template,
        *,
        beta: float,
        bound: float | None = None,
        switch: int = 200,
        grid: int = 9,
    ) -> None:
        check_model(law, outcomes)
        self.beta, self.bound = check_settings(law.dim, beta, bound, template)
        self.switch = check_integer(switch, "switch", minimum=0)
        grid = check_integer(grid, "grid", minimum=2)
        basis_size, monomial_count = (
            math.comb(law.dim + k * template.degree, law.dim) for k in (1, 2)
        )
        check_array_size(grid**law.dim * basis_size, f"grid = {grid} is too large")
        check_array_size(
            len(template.nodes) ** 2 * monomial_count,
            f"template.degree = {template.degree} is too large",
        )
        self.law, self.outcomes, self.template = law, outcomes, template
        self.counts = CountLaw(law, template, self.beta)
        self._grid = build_product_grid([np.linspace(0, 1, grid)] * law.dim)
        self._grid_basis = evaluate_monomials(self._grid, template.degree)
        offsets, self._gauss_weights = build_tensor_rule(
            build_gauss_rule(template.degree + 1), law.dim
        )
        self._nodes = template.nodes[:, None] + template.eta * (offsets - 0.5)
        self._node_basis = evaluate_monomials(self._nodes, template.degree).swapaxes(1, 2)
        self._node_powers = evaluate_monomials(self._nodes, 2 * template.degree).swapaxes(1, 2)
        self._rules: dict[int, _QuadratureRule] = {}
        self._response_cache: dict[int, Array] = {}
        self._get_grid_response(
            0, slice(None)
        )  # validates the response and `bound` at construction

    def simulate(self, rng: np.random.Generator, size: int, n: float) -> Replications:
        """`size` replications at sample size n, each with a ``["level"]`` and a ``["loss"]``."""
        results = _allocate_results(size)
        for fits in self.fits(rng, size, n):
            results["level"][fits.replications] = fits.level
            results["loss"][fits.replications] = self.sup_loss(fits.level, fits.coefficients)
        return self._fill_infeasible_losses(results)

    def losses(self, rng: np.random.Generator, size: int, n: float) -> Array:
        """The loss of each of `size` replications at sample size n, whose mean is the risk."""
        return np.asarray(self.simulate(rng, size, n)["loss"])

    def row_by_row(self, rng: np.random.Generator, size: int, n: float) -> Replications:
        """As `simulate`, by drawing a full sample and calling `fit_equal_cell`."""
        n = check_finite_scalar(n, "n")
        if not 1 <= n <= MAX_SAMPLE_VALUES / self.law.dim:
            raise ValueError(
                f"n must be from 1 to {MAX_SAMPLE_VALUES / self.law.dim:.3g} in row_by_row; got {n:g}"
            )
        results = _allocate_results(size)
        for index in range(len(results)):
            sample = draw_rows(rng, round(n), self.law, self.outcomes)
            try:
                fit = fit_equal_cell(*sample, beta=self.beta, template=self.template)
            except NoFeasibleMesh:
                continue
            results[index] = fit.level, self.sup_loss(fit.level, fit.coefficients.T[:, None])[0]
        return self._fill_infeasible_losses(results)

    def fits(self, rng: np.random.Generator, size: int, n: float) -> Iterator[SimulatedFits]:
        """The simulated fits, in groups. A replication with no feasible mesh is in none."""
        size = check_integer(size, "size", minimum=0)
        expected_counts = [
            n * self.counts.compute_masses(level) for level in self.counts.find_candidate_levels(n)
        ]
        cell_count = max((mean.size for mean in expected_counts), default=1)
        explicit_count = max(
            (mean[mean < self.switch].sum() for mean in expected_counts), default=0
        )
        check_array_size(
            cell_count * max(self._node_powers.shape[1:]), f"n is too large (got {n:g})"
        )
        chunk_size = max(
            1, min(MAX_BATCH_MICROCELLS // cell_count, int(CHUNK_SIZE // (explicit_count + 1)))
        )
        for start in range(0, size, chunk_size):
            for level, replication_indices, counts in self.counts.draw(
                rng, min(chunk_size, size - start), n
            ):
                coefficients = self._draw_cell_means(rng, level, counts).solve_coefficients()
                cube_coefficients = coefficients.reshape(-1, *counts.shape[:2])
                yield SimulatedFits(level, start + replication_indices, counts, cube_coefficients)

    def sup_loss(self, level: int, coefficients: Array) -> Array:
        """Each replication's loss, from coefficients of shape (p, replications, cubes)."""
        flat_coefficients, losses = (
            coefficients.reshape(len(coefficients), -1),
            np.zeros(coefficients.shape[1:]),
        )
        for grid_slice in self._iterate_grid_chunks(losses.size):
            errors = (self._grid_basis[grid_slice] @ flat_coefficients).reshape(-1, *losses.shape)
            if self.bound < math.inf:
                clip_in_place(errors, self.bound)
            errors -= self._get_grid_response(level, grid_slice)
            np.maximum(losses, np.abs(errors, out=errors).max(axis=0), out=losses)
        return np.asarray(losses.max(axis=1))

    def _fill_infeasible_losses(self, results: Replications) -> Replications:
        is_infeasible = results["level"] == NO_MESH
        if is_infeasible.any():
            results["loss"][is_infeasible] = self._zero_function_loss
        return results

    @cached_property
    def _zero_function_loss(self) -> float:
        level = 2 if self.law.dim <= 3 else 0
        zero_coefficients = np.zeros((self._grid_basis.shape[1], 1, 2 ** (level * self.law.dim)))
        return float(self.sup_loss(level, zero_coefficients)[0])

    def _iterate_grid_chunks(self, values_per_point: int) -> Iterator[slice]:
        chunk_size = max(1, MAX_CHUNK_VALUES // values_per_point)
        return (slice(start, start + chunk_size) for start in range(0, len(self._grid), chunk_size))

    def _get_grid_response(self, level: int, grid_slice: slice) -> Array:
        """The response at `grid_slice` of the grid in every cube: shape (points, 1, cubes)."""
        cube_count = 2 ** (level * self.law.dim)
        if len(self._grid) * cube_count > MAX_CACHED_RESPONSES:
            return self._evaluate_grid_response(level, grid_slice)
        if level not in self._response_cache:
            chunks = [
                self._evaluate_grid_response(level, chunk)
                for chunk in self._iterate_grid_chunks(cube_count)
            ]
            self._response_cache[level] = np.concatenate(chunks)
        return self._response_cache[level][grid_slice]

    def _evaluate_grid_response(self, level: int, grid_slice: slice) -> Array:
        x = build_corners(2**level, self.law.dim) + 2.0**-level * self._grid[grid_slice, None, None]
        response = response_at(self.outcomes, x)
        max_response = np.abs(response).max()
        if max_response > self.bound and not math.isclose(max_response, self.bound):
            raise ValueError(
                f"bound = {self.bound:g} would clip the response, whose absolute value reaches"
                f" {max_response:.6g}. Increase `bound`, or omit it"
            )
        return response

    def _get_rule(self, level: int) -> _QuadratureRule:
        if level not in self._rules:
            x = build_corners(2**level, self.law.dim) + 2.0**-level * self._nodes[:, :, None, None]
            weights = self.law(x) * self._gauss_weights[:, None, None]
            weights /= weights.sum(axis=1, keepdims=True)
            means, sqrt_weights = response_at(self.outcomes, x), np.sqrt(weights)
            self._rules[level] = _QuadratureRule(
                weights, sqrt_weights, means, sqrt_weights * self.outcomes.spread(means)
            )
        return self._rules[level]

    def _draw_cell_means(self, rng: np.random.Generator, level: int, counts: Array) -> CellMeans:
        rule, degree = self._get_rule(level), self.template.degree
        counts = np.ascontiguousarray(counts.transpose(2, 0, 1))
        scale = 1 / np.sqrt(counts[:, None])
        fractions, sums = rng.standard_normal((2, *self._nodes.shape[:2], *counts.shape[1:]))
        # The fraction of observations at each node, with multinomial covariance (diag w − wwᵀ)/N.
        fractions *= rule.sqrt_weights
        fractions -= rule.weights * fractions.sum(axis=1, keepdims=True)
        fractions *= scale
        fractions += rule.weights
        sums *= rule.noise_scales
        sums *= scale
        sums += fractions * rule.means
        flat_shape = (*self._nodes.shape[:2], -1)
        powers = self._node_powers @ fractions.reshape(flat_shape)
        responses = self._node_basis @ sums.reshape(flat_shape)

        counts = counts.reshape(len(counts), -1)
        if counts.min() < self.switch:
            node_indices, cube_indices = np.nonzero(counts < self.switch)
            explicit_means = self._draw_explicit_means(
                rng,
                level,
                node_indices,
                cube_indices,
                counts[node_indices, cube_indices].astype(int),
            )
            powers[node_indices, :, cube_indices], responses[node_indices, :, cube_indices] = (
                explicit_means[0].T,
                explicit_means[1].T,
            )
        return CellMeans(self.law.dim, degree, powers, responses)

    def _draw_explicit_means(
        self,
        rng: np.random.Generator,
        level: int,
        node_indices: Integers,
        cube_indices: Integers,
        counts: Integers,
    ) -> tuple[Array, Array]:
        """Draw the observations of low-count microcells from their treated law, by rejection."""
        check_array_size(int(counts.sum()), f"switch = {self.switch} is too large")
        mesh, eta = 2.0**-level, self.template.eta
        cube_corners = build_corners(2**level, self.law.dim)
        corner, start = (
            cube_corners[cube_indices % len(cube_corners)],
            self.template.nodes[node_indices] - eta / 2,
        )
        max_propensity = self.law.ceiling(corner + mesh * start, corner + mesh * (start + eta))
        cell_indices = np.repeat(np.arange(len(counts)), counts)
        z = np.empty((len(cell_indices), self.law.dim))
        pending_indices = np.arange(len(cell_indices))
        while len(pending_indices):
            pending_cells = cell_indices[pending_indices]
            z[pending_indices] = proposed_points = start[pending_cells] + eta * rng.random(
                (len(pending_cells), self.law.dim)
            )
            propensity = self.law(corner[pending_cells] + mesh * proposed_points)
            pending_indices = pending_indices[
                max_propensity[pending_cells] * rng.random(len(pending_cells)) >= propensity
            ]
        y = self.outcomes.draw(rng, response_at(self.outcomes, corner[cell_indices] + mesh * z))
        return average_by_cell(z, y, cell_indices, counts, self.template.degree)


def _allocate_results(size: int) -> Replications:
    return np.full(
        check_integer(size, "size", minimum=0), np.array((NO_MESH, 0), dtype=REPLICATION_DTYPE)
    )


def check_model(law: Propensity, outcomes: Outcomes) -> None:
    if not isinstance(law, Propensity):
        raise ValueError(f"law must be a propensity, such as Radial([0.5], 2); got {law!r}")
    if not isinstance(outcomes, Outcomes):
        raise ValueError(f"outcomes must be Gaussian(...) or Bernoulli(...); got {outcomes!r}")
    law.check_uniform()
    if law.dim > MAX_DIM:
        raise ValueError(f"law.dim must be at most {MAX_DIM}; got {law.dim}")


def check_array_size(element_count: int, context: str) -> None:
    if element_count > MAX_VALUES:
        raise ValueError(
            f"{context}: it needs {element_count:.2g} array elements; the limit is {MAX_VALUES:,}"
        )
