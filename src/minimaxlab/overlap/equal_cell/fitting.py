"""The count-selected equal-cell estimator of the treated response (Algorithms 1 and 2)."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from minimaxlab.numerics.arrays import Array, Integers, Mask
from minimaxlab.numerics.holder import compute_holder_degree
from minimaxlab.numerics.partitions import locate_points
from minimaxlab.numerics.polynomials import evaluate_horner, evaluate_monomials
from minimaxlab.overlap.equal_cell.bound_check import check_bound_consistency
from minimaxlab.overlap.equal_cell.local_systems import CellMeans, average_by_cell, clip_in_place
from minimaxlab.overlap.equal_cell.selection import CHUNK_SIZE, select_mesh
from minimaxlab.overlap.equal_cell.template import Template, check_template
from minimaxlab.validation.arrays import (
    check_boolean_array,
    check_column,
    check_column_order,
    check_cube_points,
    get_column_names,
)
from minimaxlab.validation.duplicates import check_no_duplicates
from minimaxlab.validation.samples import check_labels
from minimaxlab.validation.scalars import check_finite_scalar
from minimaxlab.validation.stray_values import check_no_missing_code


@dataclass(frozen=True, eq=False)
class EqualCellFit:
    """A polynomial in each cube of the selected mesh, as `fit_equal_cell` returns it.

    Attributes
    ----------
    template : Template
        The microcells of each cube.
    bound : float
        B, to which predictions are clipped; infinite if none was given.
    level : int
        The selected mesh is 2^−level.
    counts : ndarray of shape (cubes, J)
        The number of treated observations in each microcell.
    coefficients, gram : ndarray of shapes (cubes, p) and (cubes, p, p)
        Each cube's polynomial and Gram matrix, in its own coordinates.
    rows, cells, z, y : ndarray
        For each observation used: its row index, its microcell index (cube·J + l), its coordinates
        in its cube, and its outcome.
    columns : tuple
        The covariates' names, if they came as a data frame.

    Examples
    --------
    >>> from minimaxlab.overlap import Template, fit_equal_cell
    >>> x, y = [0.3, 0.35, 0.65, 0.7], [1.0, 1.2, 2.0, 1.8]
    >>> fit = fit_equal_cell(x, [1, 1, 1, 1], y, beta=2, template=Template.wide(1, 1))
    >>> fit.mesh, fit.counts.tolist()
    (1.0, [[2, 2]])
    >>> fit.predict([0.5]).round(2), fit.standard_error([0.5]).round(2)
    (array([1.5]), array([0.12]))
    """

    template: Template
    bound: float
    level: int
    counts: Integers = field(repr=False)
    coefficients: Array = field(repr=False)
    gram: Array = field(repr=False)
    rows: Integers = field(repr=False)
    cells: Integers = field(repr=False)
    z: Array = field(repr=False)
    y: Array = field(repr=False)
    columns: tuple[Hashable, ...] = ()

    @property
    def mesh(self) -> float:
        """ĥ = 2^−level, the side of the selected cubes."""
        return 2.0**-self.level

    def predict(self, points: ArrayLike) -> Array:
        """The fitted response at points of the cube, of shape (n, d) or (n,); clipped to ±B."""
        x = check_query_points(points, self.columns, self.template)
        values = np.empty(len(x))
        for start in range(0, len(x), CHUNK_SIZE):
            chunk = slice(start, start + CHUNK_SIZE)
            cube_indices, z = locate_points(x[chunk], 2**self.level)
            cube_coefficients = (
                column.take(cube_indices, mode="clip") for column in self.coefficients.T[::-1]
            )
            values[chunk] = clip_in_place(
                evaluate_horner(cube_coefficients, z, self.template.degree), self.bound
            )
        return values

    def standard_error(self, points: ArrayLike) -> Array:
        """The sandwich (HC3) standard error of the unclipped fit, given the design and the mesh.

        It excludes bias. It is infinite in a cube where an observation has leverage 1, since that
        observation's noise variance cannot be estimated.
        """
        cube_indices, z = locate_points(
            check_query_points(points, self.columns, self.template), 2**self.level
        )
        basis = evaluate_monomials(z, self.template.degree)
        covariance, is_undefined = self._covariance
        variance = np.einsum("ni,nij,nj->n", basis, covariance[cube_indices], basis)
        standard_errors: Array = np.where(
            is_undefined[cube_indices], np.inf, np.sqrt(np.maximum(variance, 0))
        )
        return standard_errors

    @cached_property
    def influence(self) -> Array:
        """The weight of each used outcome in its cube's coefficients: shape (observations, p)."""
        node_count = self.counts.shape[1]
        inverse_gram = np.linalg.inv(self.gram)[self.cells // node_count]
        directions = np.einsum(
            "nij,nj->ni", inverse_gram, evaluate_monomials(self.z, self.template.degree)
        )
        return np.asarray(directions / (node_count * self.counts.ravel()[self.cells, None]))

    @cached_property
    def _covariance(self) -> tuple[Array, Mask]:
        cube_indices = self.cells // self.counts.shape[1]
        basis = evaluate_monomials(self.z, self.template.degree)
        one_minus_leverage = 1 - (self.influence * basis).sum(axis=1)
        is_interpolated = one_minus_leverage < 1e-8
        residuals = self.y - (self.coefficients[cube_indices] * basis).sum(axis=1)
        score_terms = (
            self.influence * (residuals / np.where(is_interpolated, 1, one_minus_leverage))[:, None]
        )
        covariance = np.zeros_like(self.gram)
        np.add.at(covariance, cube_indices, score_terms[:, :, None] * score_terms[:, None])
        return covariance, np.bincount(cube_indices, is_interpolated) > 0


def fit_equal_cell(
    x: ArrayLike,
    treated: ArrayLike,
    y: ArrayLike,
    *,
    beta: float,
    bound: float | None = None,
    template: Template,
) -> EqualCellFit:
    """Estimate μ1(x) = E[Y | A = 1, X = x] on the unit cube, whatever the overlap.

    Parameters
    ----------
    x : array_like of shape (n, d) or (n,)
        Covariates in [0, 1]. Arrays, lists and columns of frames are matched by position,
        and pandas indexes must agree.
    treated : array_like of shape (n,)
        0 or 1, or booleans.
    y : array_like of shape (n,)
        Outcomes, which may be missing for untreated observations.
    beta : float
        The response's smoothness, more than 1.
    bound : float, optional
        B, a bound on the response's absolute value, to which the paper clips the fit. By default
        nothing is clipped. Theorem 1 needs the clipping only on a low-probability event.
    template : Template
        Of dimension d and degree ⌈β⌉ − 1.

    Returns
    -------
    EqualCellFit

    Raises
    ------
    NoFeasibleMesh
        Where the paper would return the zero function.
    ValueError
        For invalid input, and if the mean outcome in some region significantly exceeds `bound`.
        With normal noise, a valid bound is rejected with probability below 10⁻⁶.

    Examples
    --------
    >>> import numpy as np
    >>> from minimaxlab.overlap import Template, fit_equal_cell
    >>> x = np.linspace(0, 1, 1000)
    >>> fit = fit_equal_cell(x, x > 0.1, 100 + x, beta=2, template=Template.wide(1, 1))
    >>> fit.predict([0, 0.5, 1]).round(6)
    array([100. , 100.5, 101. ])
    """
    check_labels(x=x, treated=treated, y=y)
    points = check_cube_points(x, "x")
    beta, bound = check_settings(points.shape[1], beta, bound, template)
    treated_indices, points, outcomes = select_treated(points, treated, y, bound)
    level, used_indices, cell_indices, counts = select_mesh(points, template, beta)
    z, outcomes = (
        locate_points(points.take(used_indices, axis=0), 2**level)[1],
        outcomes[used_indices],
    )
    means = compute_cell_means(z, outcomes, cell_indices, counts, template.degree)
    coefficients, gram = means.solve_coefficients().T, means.compute_gram().transpose(2, 0, 1)
    used_data = treated_indices[used_indices], cell_indices, z, outcomes
    return EqualCellFit(
        template, bound, level, counts, coefficients, gram, *used_data, get_column_names(x)
    )


def select_treated(
    points: Array, treated: ArrayLike, y: ArrayLike, bound: float
) -> tuple[Integers, Array, Array]:
    """The treated row indices, covariates and outcomes, after checking them against `bound`."""
    treated_indices = np.flatnonzero(check_boolean_array(treated, "treated", len(points)))
    outcomes = check_column(y, "y", len(points))[treated_indices]
    if not np.isfinite(outcomes).all():
        row_index = treated_indices[~np.isfinite(outcomes)][0]
        value = outcomes[~np.isfinite(outcomes)][0]
        raise ValueError(f"y must be finite in treated rows; row {row_index} is {value}")
    points = points.take(treated_indices, axis=0)
    check_no_missing_code(outcomes, "y", treated_indices)
    check_no_duplicates(points, outcomes)
    check_bound_consistency(points, outcomes, bound)
    return treated_indices, points, outcomes


def compute_cell_means(
    z: Array, y: Array, cell_indices: Integers, counts: Integers, degree: int
) -> CellMeans:
    """The statistics of one mesh, whose `counts` have shape (cubes, J)."""
    powers, responses = (
        means.reshape(-1, *counts.shape).transpose(2, 0, 1)
        for means in average_by_cell(z, y, cell_indices, counts.ravel(), degree)
    )
    return CellMeans(z.shape[1], degree, powers, responses)


def check_query_points(
    points: ArrayLike, columns: tuple[Hashable, ...], template: Template
) -> Array:
    """Validate the query `points` against the fitted `columns` and the template's dimension."""
    check_column_order(points, "points", columns)
    return check_cube_points(points, "points", template.dim)


def check_settings(
    dim: int, beta: float, bound: float | None, template: Template, *, is_lower_bound: bool = False
) -> tuple[float, float]:
    """Validate `beta` and `bound` against `template`. A `bound` of None is returned as infinity.

    With `is_lower_bound`, `beta` is a lower bound on the smoothness, and the degree may be higher.
    """
    name = "least_beta" if is_lower_bound else "beta"
    beta = check_finite_scalar(beta, name)
    if beta <= 1:
        raise ValueError(f"{name} must be above 1; got {beta:g}")
    is_unbounded = bound is None or (np.isscalar(bound) and bound == math.inf)
    checked_bound = math.inf if is_unbounded else check_finite_scalar(bound, "bound")
    if checked_bound <= 0:
        raise ValueError(f"bound must be positive; got {checked_bound:g}")
    check_template(template)
    if template.dim != dim:
        raise ValueError(f"template has dimension {template.dim}, but x has dimension {dim}")
    if template.degree < compute_holder_degree(beta) or (
        template.degree > compute_holder_degree(beta) and not is_lower_bound
    ):
        raise ValueError(
            f"template has degree {template.degree}, but {name} = {beta:g} needs degree"
            f" {compute_holder_degree(beta)}"
        )
    return beta, checked_bound
