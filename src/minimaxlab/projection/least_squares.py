"""Least squares of scores on a basis, and the choice of the basis by cross-validation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import splu

from minimaxlab.numerics.arrays import Array, Integers
from minimaxlab.projection.knots import KnotBasis, build_sparse_matrix
from minimaxlab.validation.arrays import check_column, check_finite, check_matrix
from minimaxlab.validation.scalars import check_integer

# A function is not identified if the others explain all but this fraction of its sum of squares.
MIN_PIVOT = 1e-9


class UnidentifiedBasisError(ValueError):
    """The sample does not determine every coefficient."""


@dataclass(frozen=True)
class WeightedScores:
    """Validated covariates and scores, in which row i has the frequency ``counts[i]``."""

    x: Array
    scores: Array
    counts: Array

    @classmethod
    def from_arrays(
        cls, x: ArrayLike, scores: ArrayLike, counts: ArrayLike | None
    ) -> WeightedScores:
        covariates = check_matrix(x, "x")
        values = check_column(scores, "scores", len(covariates))
        check_finite(values, "scores")
        frequencies = (
            np.ones(len(covariates))
            if counts is None
            else check_column(counts, "counts", len(covariates))
        )
        check_finite(frequencies, "counts")
        invalid_counts = frequencies[(frequencies < 0) | (frequencies != np.floor(frequencies))]
        if invalid_counts.size:
            raise ValueError(f"counts must be nonnegative integers; got {invalid_counts[0]:g}")
        if not frequencies.any():
            raise ValueError(
                f"x and counts must give at least one observation; got {len(covariates)} rows"
                " with a total count of 0"
            )
        return cls(covariates, values, frequencies)

    @property
    def n(self) -> float:
        return float(self.counts.sum())

    @property
    def weights(self) -> Array:
        return self.counts / self.n

    def check_score_bound(self, score_bound: float) -> None:
        max_score = np.abs(self.scores[self.counts > 0]).max()
        if max_score > score_bound * (1 + 1e-12):
            raise ValueError(f"score_bound is {score_bound:g}, but max |scores| is {max_score:g}")


@dataclass(frozen=True)
class KnotFunction:
    """The function b(x)′ coefficients."""

    basis: KnotBasis
    coefficients: Array

    def __call__(self, x: ArrayLike) -> Array:
        index, values = self.basis.evaluate_nonzero(x)
        return np.asarray((self.coefficients[index] * values).sum(axis=1))


@dataclass(frozen=True)
class ProjectionFit(KnotFunction):
    """β̂, the sample's Gram matrix Ĝ, and the sandwich estimate (HC0) of β̂'s covariance."""

    gram: Array
    covariance: Array

    def standard_error(self, x: ArrayLike) -> Array:
        """The asymptotic standard error at each row of x, for the projection and not for τ."""
        return np.sqrt(np.maximum(self.basis.evaluate_quadratic_form(x, self.covariance), 0))


@dataclass(frozen=True)
class BasisChoice:
    """The basis that cross-validation selected."""

    average: KnotFunction  # of its fits on the training folds
    losses: Array  # each candidate's held-out mean squared error; infinite if not identified

    @property
    def basis(self) -> KnotBasis:
        return self.average.basis


def compute_weighted_gram(design: csr_array, weights: Array) -> csr_array:
    """Σ w_i b_i b_i′."""
    return design.T @ (diags_array(weights) @ design)


def fit_projection(
    basis: KnotBasis, x: ArrayLike, scores: ArrayLike, *, counts: ArrayLike | None = None
) -> ProjectionFit:
    """Regress the scores on the basis. Raises `UnidentifiedBasisError` if Ĝ is singular."""
    sample = WeightedScores.from_arrays(x, scores, counts)
    design = basis.build_design(sample.x)
    gram = compute_weighted_gram(design, sample.weights)
    inverse_gram = _solve_normal_equations(gram, np.eye(basis.size))
    mean_score = sample.weights @ sample.scores  # the basis sums to 1, so centring is exact
    coefficients = mean_score + inverse_gram @ (
        sample.weights * (sample.scores - mean_score) @ design
    )
    weighted_squares = sample.weights * (sample.scores - design @ coefficients) ** 2
    covariance = (
        inverse_gram @ (compute_weighted_gram(design, weighted_squares) @ inverse_gram) / sample.n
    )
    return ProjectionFit(basis, coefficients, gram.toarray(), covariance)


def compute_inverse_gram(basis: KnotBasis, x: ArrayLike) -> Array:
    """Ĝ⁻¹ for the sample x. From a training sample, it is a good `metric` for a ball."""
    design = basis.build_design(x)
    sample_size = design.shape[0]
    return _solve_normal_equations(
        compute_weighted_gram(design, np.ones(sample_size)), sample_size * np.eye(basis.size)
    )


def choose_basis(
    candidates: Sequence[KnotBasis],
    x: ArrayLike,
    scores: ArrayLike,
    *,
    folds: int | ArrayLike = 5,
    rng: np.random.Generator | int = 0,
    counts: ArrayLike | None = None,
) -> BasisChoice:
    """The candidate whose least-squares fit best predicts held-out scores; the first, in a tie.

    `folds` is a number of random folds, or each row's fold. A candidate is skipped if some
    training set does not identify it. The data are scanned once for all candidates.
    """
    sample = WeightedScores.from_arrays(x, scores, counts)
    if counts is not None and np.ndim(folds) == 0:
        raise ValueError(f"with counts, folds must give each row's fold; got folds={folds!r}")
    fold_indices = _assign_folds(folds, len(sample.x), rng)
    fold_count = int(fold_indices.max()) + 1
    # Every candidate lies in the span of `common_basis`, whose sums therefore determine its own.
    common_basis = _build_common_refinement(candidates)
    mean_score = sample.weights @ sample.scores
    centred_scores = sample.scores - mean_score
    block_design = _build_block_design(
        *common_basis.evaluate_nonzero(sample.x), fold_indices, common_basis.size, fold_count
    )
    test_gram, test_moment = (
        compute_weighted_gram(block_design, sample.weights),
        sample.weights * centred_scores @ block_design,
    )
    train_gram, train_moment = _sum_training_folds(test_gram, test_moment, fold_count)

    knots, block_indices = (
        np.tile(common_basis.points, (fold_count, 1)),
        np.repeat(np.arange(fold_count), common_basis.size),
    )
    losses, fits = np.full(len(candidates), np.inf), {}
    for index, basis in enumerate(candidates):
        refinement_matrix = _build_block_design(
            *basis.evaluate_nonzero(knots), block_indices, basis.size, fold_count
        )
        try:
            fits[index] = _solve_normal_equations(
                refinement_matrix.T @ train_gram @ refinement_matrix,
                train_moment @ refinement_matrix,
            )
        except UnidentifiedBasisError:
            continue
        refined_fit = refinement_matrix @ fits[index]
        losses[index] = refined_fit @ (test_gram @ refined_fit - 2 * test_moment)
    if not fits:
        raise UnidentifiedBasisError(
            f"no basis in candidates (sizes {[basis.size for basis in candidates]}) is identified"
            f" by {sample.n:g} observations; include the constant basis"
        )
    best_index = int(losses.argmin())
    average = KnotFunction(
        candidates[best_index], mean_score + fits[best_index].reshape(fold_count, -1).mean(axis=0)
    )
    return BasisChoice(average, losses + sample.weights @ centred_scores**2)


def _assign_folds(
    folds: int | ArrayLike, row_count: int, rng: np.random.Generator | int
) -> Integers:
    if np.ndim(folds) == 0:
        fold_indices = np.random.default_rng(rng).permutation(row_count) % check_integer(
            folds, "folds", minimum=2
        )
    else:
        fold_labels = check_column(folds, "folds", row_count)
        check_finite(fold_labels, "folds")
        fold_indices = np.searchsorted(np.unique(fold_labels), fold_labels)
    if not fold_indices.any():
        raise ValueError(f"folds must define at least two folds; got 1 for {row_count} rows")
    return fold_indices


def _build_common_refinement(candidates: Sequence[KnotBasis]) -> KnotBasis:
    signatures = {(basis.degree, len(basis.knots)) for basis in candidates}
    if len(signatures) != 1:
        raise ValueError(
            "candidates must be one or more bases with the same degree and column count;"
            f" got (degree, column count) in {sorted(signatures)}"
        )
    axes = zip(*(basis.knots for basis in candidates), strict=True)
    return KnotBasis([np.unique(np.concatenate(a)) for a in axes], degree=candidates[0].degree)


def _build_block_design(
    index: Integers, values: Array, block_indices: Integers, basis_size: int, fold_count: int
) -> csr_array:
    """A design matrix with a separate copy of the basis for each fold."""
    return build_sparse_matrix(
        index + basis_size * block_indices[:, None], values, basis_size * fold_count
    )


def _sum_training_folds(gram: csr_array, moment: Array, fold_count: int) -> tuple[csr_array, Array]:
    """Each fold's block becomes the sum of the others. Subtracting it from the total instead would
    leave rounding error where a function has no observations, which would then pass as identified."""
    basis_size, gram_entries = len(moment) // fold_count, gram.tocoo()
    fold_offsets = basis_size * np.arange(1, fold_count)[:, None]
    coordinates = tuple(
        ((axis + fold_offsets) % len(moment)).ravel() for axis in gram_entries.coords
    )
    train_gram = csr_array(
        (np.tile(gram_entries.data, fold_count - 1), coordinates), shape=gram.shape
    )
    return train_gram, moment[(np.arange(len(moment)) + fold_offsets) % len(moment)].sum(axis=0)


def _solve_normal_equations(gram: csr_array, right_hand_side: Array) -> Array:
    diagonal, min_pivot = gram.diagonal(), -math.inf
    if diagonal.min() > 0:
        try:
            lu_factors = splu(gram.tocsc(), permc_spec="NATURAL", diag_pivot_thresh=0)
            min_pivot = (lu_factors.U.diagonal()[lu_factors.perm_c] / diagonal).min()
        except RuntimeError:  # a pivot is exactly zero
            pass
    if min_pivot < MIN_PIVOT:
        raise UnidentifiedBasisError(
            f"basis is not identified by x: the minimum relative pivot of its Gram matrix is"
            f" {max(min_pivot, 0):.3g}, below {MIN_PIVOT:g}; use fewer knots or columns"
        )
    return np.asarray(lu_factors.solve(right_hand_side))
