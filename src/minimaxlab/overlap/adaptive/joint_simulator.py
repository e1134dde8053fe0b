"""The joint law of the equal-cell fits at all levels, at any sample size.

Microcells of different meshes overlap, so the fits share observations. The microcells' common
refinement consists of atoms, and each atom's treated observations are rounded to the (m + 1)^d
nodes of a Gauss rule. A sample is then a count and a sum of residuals at each node, and every level
is fitted from the same sample.

Besides that rounding of the covariates, counts are approximated as in `overlap.simulator`, and a
sum of Bernoulli residuals is taken to be normal.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from minimaxlab.numerics.arrays import Array
from minimaxlab.numerics.partitions import locate_points
from minimaxlab.numerics.polynomials import evaluate_monomials, list_multi_indices
from minimaxlab.numerics.quadrature import build_gauss_rule, build_tensor_rule
from minimaxlab.overlap.adaptive.joint import MeshFit
from minimaxlab.overlap.equal_cell.count_law import CountLaw, draw_multinomial, overlay_meshes
from minimaxlab.overlap.equal_cell.fitting import check_settings
from minimaxlab.overlap.equal_cell.local_systems import CellMeans
from minimaxlab.overlap.equal_cell.selection import NoFeasibleMesh, compute_count_threshold
from minimaxlab.overlap.equal_cell.template import Template
from minimaxlab.overlap.propensities import Propensity, Radial
from minimaxlab.overlap.responses import Outcomes, response_at
from minimaxlab.overlap.simulator import check_array_size, check_model
from minimaxlab.validation.arrays import check_cube_points
from minimaxlab.validation.scalars import check_finite_scalar, check_integer


@dataclass(frozen=True)
class LevelErrors:
    """The error of each level's fit, in two parts: shapes (levels, replications, points).

    `bias` is the error given the design, and `noise` the remainder. `unit_sd` is the standard
    deviation for unit noise. Where a level is not a candidate they are NaN, NaN and infinite.
    """

    bias: Array
    noise: Array
    unit_sd: Array


class JointSimulator:
    """Simulates the candidate fits of `fit_adaptive` at given points, for one law and size.

    Parameters
    ----------
    law, outcomes
        As for `Simulator`.
    template, least_beta
        As for `fit_adaptive`.
    n : float
        The sample size, up to 1e100.
    points : array_like of shape (k, d) or (k,)
        The evaluation points. The cost grows with the number of cubes, and an array of more than
        2²⁵ elements raises an error. The exception is the origin alone, under a radial law centred
        there. Only the cubes that touch it are then drawn. They have the lowest counts, so they
        determine whether a mesh is feasible.

    Examples
    --------
    >>> from minimaxlab.overlap.responses import Flat, Gaussian
    >>> model = Radial([0], gamma=2), Gaussian(Flat(), sd=1), Template.wide(1, 2)
    >>> simulator = JointSimulator(*model, least_beta=1.5, n=1e30, points=[0])
    >>> simulator.draw(np.random.default_rng(0), 5).noise.shape
    (19, 5, 1)
    """

    def __init__(
        self,
        law: Propensity,
        outcomes: Outcomes,
        template: Template,
        *,
        least_beta: float,
        n: float,
        points: ArrayLike,
    ) -> None:
        check_model(law, outcomes)
        self.least_beta = check_settings(law.dim, least_beta, None, template, is_lower_bound=True)[
            0
        ]
        self.template, self.n = template, check_finite_scalar(n, "n")
        self.points = check_cube_points(points, "points", law.dim)
        finest_level = CountLaw(law, template, self.least_beta).find_finest_level(self.n)
        corner_only = isinstance(law, Radial) and not law.centre.any() and not self.points.any()
        cube_count = 1 if corner_only else 2 ** (finest_level * law.dim)
        term_count = len(list_multi_indices(law.dim, 2 * template.degree))
        # Intersecting with the coarser meshes can multiply the microcells along an axis by up to six.
        check_array_size(
            cube_count * len(template.nodes) ** 2 * term_count * 6**law.dim,
            f"n is too large (got {self.n:g})",
        )

        low, high, membership = overlay_meshes(
            template, range(finest_level + 1), origin_cube_only=corner_only
        )
        offsets, weights = build_tensor_rule(build_gauss_rule(template.degree + 1), law.dim)
        x = low[:, None] + (high - low)[:, None] * offsets
        weights = law(x) * weights
        total_weights = np.maximum(weights.sum(axis=1), np.finfo(float).tiny)
        self._masses = (weights * (law.treated_mass(low, high) / total_weights)[:, None]).ravel()
        self._means = response_at(outcomes, x).ravel()
        self._residual_sds = outcomes.spread(self._means)
        self._true_response = response_at(outcomes, self.points)
        self._sum_operators = [
            [_build_sum_operator(level_membership, x, level, k * template.degree) for k in (2, 1)]
            for level, level_membership in enumerate(membership)
        ]

    def draw(self, rng: np.random.Generator, size: int) -> LevelErrors:
        """Draw `size` samples. Raise `NoFeasibleMesh` if any has no feasible mesh."""
        size = check_integer(size, "size", minimum=1)
        elements_per_sample = max(len(self._masses), len(self.points) * len(self._sum_operators))
        check_array_size(size * elements_per_sample, f"size is too large (got {size})")
        counts = draw_multinomial(rng, size, self.n, self._masses)
        residuals = self._residual_sds * np.sqrt(counts) * rng.standard_normal(counts.shape)
        outcomes = np.concatenate([counts * self._means, residuals]).T.copy()
        counts = counts.T.copy()

        values = np.empty((len(self._sum_operators), 2, size, len(self.points)))
        unit_sds, finest_level = np.empty(values[:, 0].shape), np.full(size, -1)
        for level, (power_operator, basis_operator) in enumerate(self._sum_operators):
            node_count, dim, degree = (
                len(self.template.nodes),
                self.template.dim,
                self.template.degree,
            )
            term_count = len(list_multi_indices(dim, 2 * degree))
            powers = (power_operator @ counts).reshape(term_count, -1, node_count, 1, size)
            responses = (basis_operator @ outcomes).reshape(
                -1, powers.shape[1], node_count, 2, size
            )
            powers, responses = (
                np.moveaxis(a, (2, 1), (0, -1)).copy() for a in (powers, responses)
            )
            cell_counts = powers[:, :1]  # the first monomial is 1
            min_counts = cell_counts.min(axis=(0, 1, 2, 4))
            finest_level[min_counts >= compute_count_threshold(level, self.least_beta)] = level
            with np.errstate(invalid="ignore"):  # an empty microcell has no mean
                means = CellMeans(dim, degree, powers / cell_counts, responses / cell_counts)
                values[level], unit_sds[level] = MeshFit.from_cell_means(
                    level, means, cell_counts[:, 0]
                ).evaluate(self.points)
        if finest_level.min() < 0:
            raise NoFeasibleMesh(
                f"n={self.n:g} is too small: no mesh is feasible in {np.sum(finest_level < 0):,} of"
                f" {finest_level.size:,} samples"
            )
        infeasible_mask = np.arange(len(values))[:, None] > finest_level
        signal, noise = values.swapaxes(0, 1)
        signal[infeasible_mask], noise[infeasible_mask], unit_sds[infeasible_mask] = (
            np.nan,
            np.nan,
            np.inf,
        )
        return LevelErrors(signal - self._true_response, noise, unit_sds)


def _build_sum_operator(
    membership: sparse.csr_array, x: Array, level: int, degree: int
) -> sparse.csr_array:
    """The map from weights at the nodes `x` to each monomial's weighted sum in each microcell."""
    cell_indices, atom_indices = membership.nonzero()
    monomials = evaluate_monomials(locate_points(x[atom_indices], 2**level)[1], degree)
    row_indices = cell_indices[:, None, None] + membership.shape[0] * np.arange(monomials.shape[-1])
    column_indices = (atom_indices[:, None] * x.shape[1] + np.arange(x.shape[1]))[..., None]
    coordinates = tuple(index.ravel() for index in np.broadcast_arrays(row_indices, column_indices))
    shape = (membership.shape[0] * monomials.shape[-1], x[..., 0].size)
    return sparse.csr_array((monomials.ravel(), coordinates), shape=shape)
