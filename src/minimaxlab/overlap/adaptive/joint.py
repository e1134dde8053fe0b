"""One estimator for unknown smoothness and unknown overlap (ours; it makes Remark 1 definite).

The counts determine the finest feasible mesh. At each point, the Goldenshluger–Lepski rule selects
among the equal-cell fits on that mesh and on all the coarser ones.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from minimaxlab.numerics.arrays import Array, Integers
from minimaxlab.numerics.lepski import select_level
from minimaxlab.numerics.partitions import locate_points
from minimaxlab.numerics.polynomials import evaluate_monomials
from minimaxlab.overlap.equal_cell.fitting import (
    check_query_points,
    check_settings,
    compute_cell_means,
    select_treated,
)
from minimaxlab.overlap.equal_cell.local_systems import CellMeans, clip_in_place
from minimaxlab.overlap.equal_cell.selection import CHUNK_SIZE, count_microcell_points, select_mesh
from minimaxlab.overlap.equal_cell.template import Template
from minimaxlab.validation.arrays import check_cube_points, get_column_names
from minimaxlab.validation.samples import check_labels
from minimaxlab.validation.scalars import check_finite_scalar, check_positive


def compute_proved_threshold(n: float) -> float:
    """τ = √(8 log n), the proof's bound on each fit's noise, in standard errors."""
    return math.sqrt(8 * math.log(n))


def select_fit(fits: Array, noise_bounds: Array) -> Array:
    """The fit that the rule selects at each point. The first axis runs from coarse to fine."""
    return np.asarray(
        np.take_along_axis(fits, select_level(fits, noise_bounds).level[None], axis=0)[0]
    )


@dataclass(frozen=True)
class MeshFit:
    """The equal-cell polynomials of one mesh, which are NaN in a cube with an empty microcell.

    The last axis of each array indexes cubes; the preceding axes may index replications.
    """

    level: int
    degree: int
    coefficients: Array
    covariance: Array

    @classmethod
    def from_cell_means(cls, level: int, means: CellMeans, counts: Array) -> MeshFit:
        return cls(
            level, means.degree, means.solve_coefficients(), means.compute_covariance(counts)
        )

    def evaluate(self, points: Array) -> tuple[Array, Array]:
        """The fit, and its standard deviation for unit noise: infinite where there is no fit."""
        cube_indices, z = locate_points(points, 2**self.level)
        basis = evaluate_monomials(z, self.degree).T
        values = np.einsum("i...n,in->...n", self.coefficients.take(cube_indices, axis=-1), basis)
        covariance = self.covariance.take(cube_indices, axis=-1)
        variance = np.einsum("ij...n,ijn->...n", covariance, basis[:, None] * basis)
        return values, np.where(variance > 0, np.sqrt(np.abs(variance)), np.inf)


@dataclass(frozen=True, eq=False)
class AdaptiveFit:
    """The fits on every candidate mesh, and the choice among them, as `fit_adaptive` returns it.

    Attributes
    ----------
    template : Template
        The microcells of each cube.
    noise, threshold, bound : float
        σ, τ and B. The bound is infinite if none was given.
    meshes : tuple
        One fit for each level, from 0 to the finest feasible level.
    columns : tuple
        The covariates' names, if they came as a data frame.

    Examples
    --------
    A kink gets small cubes, and a linear segment large ones.

    >>> x = np.linspace(0, 1, 100_000)
    >>> y, template = abs(x - 0.1), Template.wide(1, 1)
    >>> fit = fit_adaptive(x, x >= 0, y, noise=0.001, least_beta=1.1, template=template)
    >>> fit.level([0.02, 0.5]), fit.predict([0.02, 0.5]).round(3)
    (array([4, 0]), array([0.08, 0.4 ]))
    """

    template: Template
    noise: float
    threshold: float
    bound: float
    meshes: tuple[MeshFit, ...] = field(repr=False)
    columns: tuple[Hashable, ...] = ()

    def predict(self, points: ArrayLike) -> Array:
        """The estimate at points of the cube, of shape (n, d) or (n,); clipped to ±B."""
        estimates = [
            select_fit(*self._evaluate_with_noise_bounds(chunk))
            for chunk in self._split_points(points)
        ]
        return clip_in_place(np.concatenate(estimates), self.bound)

    def level(self, points: ArrayLike) -> Integers:
        """The chosen level at each point: the estimate comes from a cube of side 2^−level."""
        return np.concatenate(
            [
                select_level(*self._evaluate_with_noise_bounds(chunk)).level
                for chunk in self._split_points(points)
            ]
        )

    def candidates(self, points: ArrayLike) -> tuple[Array, Array]:
        """Every level's fit, and its standard deviation for unit noise: shapes (levels, n)."""
        return self._evaluate_candidates(check_query_points(points, self.columns, self.template))

    def _evaluate_candidates(self, x: Array) -> tuple[Array, Array]:
        values, unit_sds = zip(*(mesh.evaluate(x) for mesh in self.meshes), strict=True)
        return np.array(values), np.array(unit_sds)

    def _evaluate_with_noise_bounds(self, x: Array) -> tuple[Array, Array]:
        values, unit_sds = self._evaluate_candidates(x)
        return values, self.threshold * self.noise * unit_sds

    def _split_points(self, points: ArrayLike) -> list[Array]:
        x = check_query_points(points, self.columns, self.template)
        return np.array_split(x, 1 + x.size * len(self.template.nodes) // CHUNK_SIZE)


def fit_adaptive(
    x: ArrayLike,
    treated: ArrayLike,
    y: ArrayLike,
    *,
    noise: float,
    least_beta: float,
    template: Template,
    bound: float | None = None,
    threshold: float | None = None,
) -> AdaptiveFit:
    """Estimate μ1(x) = E[Y | A = 1, X = x] on the unit cube, for unknown smoothness and overlap.

    For every smoothness β from `least_beta` to the template's degree plus one, the expected
    sup-norm error is of order (log n / n)^(β/(2β + D)). The estimator is tuned for that guarantee,
    and usually selects the coarsest mesh in small samples.

    Parameters
    ----------
    x, treated, y : array_like
        As for `fit_equal_cell`.
    noise : float
        σ, an upper bound on the noise's standard deviation; the guarantee needs σ-sub-Gaussian
        noise. For outcomes within an interval, half of its length is valid.
    least_beta : float
        The minimum smoothness: above 1, and at most the template's degree plus one.
    template : Template
        Of dimension d. Its degree m is that of every fit.
    bound : float, optional
        B, as for `fit_equal_cell`. The guarantee needs the clipping only on an event of small probability.
    threshold : float, optional
        τ, the bound on each fit's noise, in standard errors. The default, √(8 log n), is the
        proof's. A value near 1 usually has lower error, and has no guarantee.

    Returns
    -------
    AdaptiveFit

    Raises
    ------
    NoFeasibleMesh
        If there are too few treated observations for any mesh.
    ValueError
        For invalid input, and for a `bound` that the data contradict.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x = rng.random(200_000)
    >>> treated, y = rng.random(len(x)) < x, np.sin(6 * x) + rng.normal(0, 0.1, len(x))
    >>> fit = fit_adaptive(x, treated, y, noise=0.1, least_beta=1.5, template=Template.wide(1, 2))
    >>> bool(abs(fit.predict(x) - np.sin(6 * x)).mean() < 0.05)
    True
    """
    check_labels(x=x, treated=treated, y=y)
    points = check_cube_points(x, "x")
    least_beta, bound = check_settings(
        points.shape[1], least_beta, bound, template, is_lower_bound=True
    )
    noise = check_finite_scalar(noise, "noise")
    check_positive(noise=noise)
    if threshold is not None:
        threshold = check_finite_scalar(threshold, "threshold")
        check_positive(threshold=threshold)
    _, treated_points, outcomes = select_treated(points, treated, y, bound)
    finest_level = select_mesh(treated_points, template, least_beta)[0]
    meshes = tuple(
        _fit_mesh(treated_points, outcomes, template, level) for level in range(finest_level + 1)
    )
    threshold = threshold or compute_proved_threshold(len(points))
    return AdaptiveFit(template, noise, threshold, bound, meshes, get_column_names(x))


def _fit_mesh(points: Array, outcomes: Array, template: Template, level: int) -> MeshFit:
    row_indices, cell_indices, counts = count_microcell_points(points, template, level)
    z = locate_points(points.take(row_indices, axis=0), 2**level)[1]
    with np.errstate(invalid="ignore"):  # an empty microcell has no mean
        means = compute_cell_means(z, outcomes[row_indices], cell_indices, counts, template.degree)
        return MeshFit.from_cell_means(level, means, counts.T.astype(float))
