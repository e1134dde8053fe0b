"""Least squares on one basis: that of a given `basis_size`, or the cross-validated one for the ball."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import fdtri

from minimaxlab.estimators.doubly_robust.grid import MAX_BASIS_SIZE
from minimaxlab.estimators.doubly_robust.information import LocalInformation
from minimaxlab.estimators.doubly_robust.sample import ScoredSample, compute_gram
from minimaxlab.numerics.arrays import Array
from minimaxlab.projection.knots import KnotBasis, build_candidate_bases
from minimaxlab.projection.least_squares import MIN_PIVOT, KnotFunction, choose_basis
from minimaxlab.validation.causal import MIN_ARM_SIZE
from minimaxlab.validation.strata import format_column_label

MIN_EFFECTIVE_SIZE = 3  # of each arm, at each knot


@dataclass(frozen=True)
class FixedProjection:
    """The least-squares fit on one basis, whose band covers the projection on that basis."""

    fit: KnotFunction
    covariance: Array
    information: LocalInformation
    is_discrete: tuple[bool, ...]  # for each column

    @classmethod
    def from_sample(cls, sample: ScoredSample, basis: KnotBasis) -> FixedProjection:
        design = basis.build_design(sample.x)
        inverse = np.linalg.inv(compute_gram(design, sample.target_weights))
        deviations = inverse @ (sample.centred_scores @ design)
        residuals = sample.centred_scores - sample.target_weights * (design @ deviations)
        return cls(
            KnotFunction(basis, sample.scores.mean() + deviations),
            inverse @ sample.compute_moment_covariance(design, residuals) @ inverse,
            LocalInformation.from_design(sample, design),
            tuple(bool(encoder.levels) for encoder in sample.encoders) or (True,),
        )

    def compute_band(self, x: Array, confidence_level: float) -> tuple[Array, Array, Array]:
        """The estimate and both limits, by Scheffé's method in each cell of the grid of knots.

        A cell's values depend only on its corners. The cells divide the miscoverage equally.
        """
        basis = self.fit.basis
        has_slope = [
            not is_discrete and knot_count > 1
            for is_discrete, knot_count in zip(self.is_discrete, basis.shape, strict=True)
        ]
        corner_count = 2 ** sum(has_slope)
        alpha = (1 - confidence_level) / math.prod(np.subtract(basis.shape, has_slope).tolist())
        quantiles = fdtri(corner_count, self.information.degrees_of_freedom, 1 - alpha)
        standard_errors = np.sqrt(basis.evaluate_quadratic_form(x, self.covariance).clip(0))
        half_width = KnotFunction(basis, np.sqrt(corner_count * quantiles))(x) * standard_errors
        lower_margin, upper_margin = (
            half_width + KnotFunction(basis, margins)(x)
            for margins in self.information.compute_margins(alpha / corner_count)
        )
        estimate = self.fit(x)
        return estimate, estimate - lower_margin, estimate + upper_margin


def select_basis(sample: ScoredSample, basis_size: int | None, seed: int) -> KnotBasis:
    """The largest feasible basis up to `basis_size`, or else the best by cross-validation."""
    if basis_size == 1 or not sample.has_modifiers:
        return KnotBasis([[0]] * sample.x.shape[1], degree=1)
    check_modifiers(sample, basis_size)
    points = sample.x[sample.in_target].clip(*_find_common_support(sample))
    categorical = [j for j, encoder in enumerate(sample.encoders) if encoder.levels]
    bases = build_candidate_bases(
        points, largest=min(basis_size or MAX_BASIS_SIZE, MAX_BASIS_SIZE), categorical=categorical
    )
    ranking = list(range(len(bases)))[::-1]
    if basis_size is None:
        losses = choose_basis(bases, sample.x, sample.scores, rng=seed).losses
        ranking = np.argsort(losses, kind="stable").tolist()
    return next(
        bases[index] for index in ranking if not index or _is_feasible(sample, bases[index])
    )


def check_modifiers(sample: ScoredSample, basis_size: int | None) -> None:
    """Raise unless the sample supports the smallest basis that varies along every column of `on`."""
    on = [encoder.name for encoder in sample.encoders]
    knots = [
        np.arange(len(encoder.levels)) if encoder.levels else [low, high]
        for encoder, low, high in zip(sample.encoders, *_find_common_support(sample), strict=True)
    ]
    basis = KnotBasis(knots, degree=1)
    if basis.size > MAX_BASIS_SIZE:
        raise ValueError(
            f"on={on} needs more than {MAX_BASIS_SIZE} basis functions: group the columns' levels,"
            " or project on fewer columns"
        )
    if basis_size is not None and basis_size < basis.size:
        raise ValueError(
            f"basis_size must be 1, or at least {basis.size} for on={on}; got {basis_size}"
        )
    design = basis.build_design(sample.x)
    effective_sizes = LocalInformation.from_design(sample, design).effective_sizes
    if effective_sizes.min() < MIN_EFFECTIVE_SIZE:
        knot = basis.points[effective_sizes.argmin()]
        location = ", ".join(
            f"{format_column_label(encoder.name)} = "
            + (repr(encoder.levels[int(value)]) if encoder.levels else f"{value:.4g}")
            for encoder, value in zip(sample.encoders, knot, strict=True)
        )
        unit = "" if sample.groups is None else " clusters"
        raise ValueError(
            f"on={on} needs an effective sample size of {MIN_EFFECTIVE_SIZE}{unit} in each arm; got"
            f" {effective_sizes.min():.2g} around {location}: merge that level with another, drop"
            " those rows, or project on fewer columns"
        )
    if not _is_identified(sample, design):
        raise ValueError(f"the columns on={on} are collinear: remove one from `on`")


def _find_common_support(sample: ScoredSample) -> Array:
    """Each column's range in both arms, as two rows. It excludes each arm's most extreme values."""
    limits = []
    for column, encoder in zip(sample.x.T, sample.encoders, strict=True):
        if encoder.levels:
            counts = np.bincount(column.astype(int), minlength=len(encoder.levels))
            if not counts.all():
                raise ValueError(
                    f"X has no observation with {format_column_label(encoder.name)} ="
                    f" {encoder.levels[counts.argmin()]!r} after trimming or splitting: merge that"
                    " level with another, or drop those rows"
                )
            limits.append((0, len(encoder.levels) - 1))
            continue
        ranks = [MIN_ARM_SIZE - 1, -MIN_ARM_SIZE]
        lows, highs = np.transpose(
            [np.sort(column[in_arm])[ranks] for in_arm in (sample.treated, ~sample.treated)]
        )
        if lows.max() >= highs.min():
            raise ValueError(
                f"X's column {encoder.name!r} has no interval with {MIN_ARM_SIZE} observations of"
                f" each arm at or beyond both ends; got [{lows.max():g}, {highs.min():g}]: remove it"
                " from `on`"
            )
        limits.append((lows.max(), highs.min()))
    return np.array(limits, dtype=float).T


def _is_feasible(sample: ScoredSample, basis: KnotBasis) -> bool:
    design = basis.build_design(sample.x)
    effective_sizes = LocalInformation.from_design(sample, design).effective_sizes
    return bool(effective_sizes.min() >= MIN_EFFECTIVE_SIZE) and _is_identified(sample, design)


def _is_identified(sample: ScoredSample, design: csr_array) -> bool:
    gram = compute_gram(design, sample.target_weights)
    norms = np.sqrt(gram.diagonal())
    return bool(np.linalg.eigvalsh(gram / np.outer(norms, norms))[0] >= MIN_PIVOT)
