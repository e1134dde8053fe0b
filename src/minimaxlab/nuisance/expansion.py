"""A regression on selected terms, on every column with shrinkage, and on a kernel.

The terms are selected first, alone. They show which columns matter, and the kernel is built on
those. All three parts are then fitted together, and each term must be significant beside the rest.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import logit

from minimaxlab.nuisance.basis import MAX_INDICATORS, Basis, Factor, Term, list_batches
from minimaxlab.nuisance.kernel import MAX_TUNING_ROWS, KernelFeatures
from minimaxlab.nuisance.ridge import (
    FIXED_GROUP_COUNT,
    MIN_NOISE_VARIANCE,
    MIN_PENALTY,
    RidgeFit,
    compute_gram,
    compute_working_residuals,
    factorize_penalized,
    fit_ridge,
    solve_ridge,
)
from minimaxlab.nuisance.screening import TermSearch
from minimaxlab.nuisance.stepwise import select_stepwise
from minimaxlab.numerics.arrays import Array, Integers

MAX_SEARCH_ROUNDS = 6
MAX_JOINT_ROUNDS = 2
MAX_KERNEL_COLUMNS = 8  # not counting the treatment
LOGISTIC_TERM_PENALTY = 0.3


@dataclass(frozen=True)
class Expansion:
    """A fitted regression function, on the scale of the link."""

    basis: Basis
    terms: list[Term]
    term_coefficients: Array
    slopes: Array  # of the numeric columns
    level_effects: list[Array]  # of each category
    kernel: KernelFeatures | None
    kernel_coefficients: Array

    def predict(self, x: Array) -> Array:
        return np.concatenate([self._predict_batch(x[batch]) for batch in list_batches(len(x))])

    def _predict_batch(self, x: Array) -> Array:
        z, level_counts = self.basis.standardize(x), self.basis.level_counts
        predictions = self.basis.evaluate_terms(z, self.terms) @ self.term_coefficients
        predictions += z[:, level_counts == 0] @ self.slopes
        for column, effects in zip(np.flatnonzero(level_counts), self.level_effects, strict=True):
            predictions += effects[z[:, column].astype(np.int64)]
        if self.kernel is not None:
            predictions += self.kernel.predict(z, self.kernel_coefficients)
        return np.asarray(predictions)


def fit_expansion(
    x: Array,
    y: Array,
    level_counts: Integers,
    *,
    is_logistic: bool = False,
    treatment_column: int | None = None,
) -> Expansion:
    """Fit to rows in random order. `y` is standardised, or holds both 0 and 1 if `is_logistic`."""
    basis = Basis(x, level_counts)
    z, n = basis.standardize(x), len(y)
    regression = _Regression(basis, z, y, is_logistic, treatment_column)
    proposed_terms: list[Term] = []
    for _ in range(MAX_SEARCH_ROUNDS):
        proposed_terms = regression.propose_terms(all_pairs=True)
        if not regression.select_terms(proposed_terms):
            break
        regression.refit()
        regression.refine_steps()
    initial_terms = regression.terms

    kernel, kernel_features, kernel_penalty = _fit_kernel(regression, proposed_terms)
    regression.add_group(z[:, level_counts == 0], n)
    for column in np.flatnonzero(level_counts):
        count = level_counts[column]
        regression.add_group((z[:, [column]] == np.arange(count)).astype(float), n / count)
    regression.add_group(kernel_features, kernel_penalty)
    del kernel_features  # which add_group copied
    regression.select_terms([], keep_linear=True)
    regression.refit()
    for _ in range(MAX_JOINT_ROUNDS):
        proposed_terms = initial_terms + regression.propose_terms(all_pairs=False)
        if not regression.select_terms(proposed_terms, keep_linear=True):
            break
        regression.refit()
    if not is_logistic:
        regression.undersmooth()

    fixed, selected, slopes, *level_effects, kernel_coefficients = regression.split_coefficients()
    terms, coefficients = regression.fixed_terms + regression.terms, np.append(fixed, selected)
    return Expansion(basis, terms, coefficients, slopes, level_effects, kernel, kernel_coefficients)


class _Regression:
    """The state of a fit. Group 0 is the intercept and the treatment, and group 1 the terms."""

    def __init__(
        self, basis: Basis, z: Array, y: Array, is_logistic: bool, treatment_column: int | None
    ) -> None:
        self.basis, self.z, self.y = basis, z, y
        self.is_logistic, self.treatment_column = is_logistic, treatment_column
        self.search = TermSearch(basis, z, treatment_column)
        self.fixed_terms: list[Term] = [()]
        if treatment_column is not None:
            self.fixed_terms.append((Factor(treatment_column, "linear"),))
        self.terms: list[Term] = []
        self.background = basis.evaluate_terms(z, self.fixed_terms)  # all features but the terms
        self.groups = np.zeros(len(self.fixed_terms), dtype=np.int64)  # of the background
        penalty = MIN_PENALTY * len(y)
        penalties = np.array([penalty, LOGISTIC_TERM_PENALTY if is_logistic else penalty])
        fitted = np.full(len(y), logit(y.mean()) if is_logistic else 0.0)
        self.fit = RidgeFit(np.empty(0), penalties, fitted)
        self.refit()

    def add_group(self, features: Array, penalty: float) -> None:
        self.background = np.hstack([self.background, features])
        self.groups = np.append(self.groups, np.full(features.shape[1], len(self.fit.penalties)))
        self.fit = replace(self.fit, penalties=np.append(self.fit.penalties, penalty))

    def refit(self) -> None:
        features, groups = self._build_features(), self._get_all_groups()
        self.fit = fit_ridge(features, self.y, groups, self.fit, is_logistic=self.is_logistic)

    def undersmooth(self) -> None:
        """Refit a linear model with less shrinkage than predicts best, since it biases an effect.

        The kernel's penalty, which is last, is halved. Each other group's is multiplied by the
        shrinkage that it causes, so a group with no signal keeps its penalty.
        """
        features, groups = self._build_features(), self._get_all_groups()
        penalties, squared_norms = (
            self.fit.penalties.copy(),
            np.einsum("ij,ij->j", features, features),
        )
        for group in range(FIXED_GROUP_COUNT, len(penalties) - 1):
            is_member = groups == group
            information = squared_norms[is_member].sum() / max(int(is_member.sum()), 1)
            penalties[group] *= penalties[group] / (penalties[group] + information)
        penalties[-1] /= 2
        self.fit = solve_ridge(features, self.y, groups, penalties.clip(MIN_PENALTY * len(self.y)))

    def split_coefficients(self) -> list[Array]:
        groups = self._get_all_groups()
        return [self.fit.coefficients[groups == group] for group in range(len(self.fit.penalties))]

    def propose_terms(self, *, all_pairs: bool) -> list[Term]:
        weights, residuals = self._compute_residuals()
        terms = self.fixed_terms[1:] + self.terms
        return self.search.propose_terms(terms, weights * residuals, all_pairs=all_pairs)

    def select_terms(self, proposed_terms: Sequence[Term], *, keep_linear: bool = False) -> bool:
        """Choose among the present terms and those `proposed_terms`. Return whether anything changed."""
        pool = list(dict.fromkeys([*self.terms, *proposed_terms]))
        weights, residuals = self._compute_residuals()
        values = self.basis.evaluate_terms(self.z, [*pool, ()])
        values[:, -1] = self.fit.fitted + residuals
        joint, width = compute_gram(self.background, values, weights=weights), len(self.groups)
        cholesky = factorize_penalized(joint[:width, :width], self.fit.penalties[self.groups])
        explained_part = solve_triangular(cholesky, joint[:width, width:], lower=True)
        gram = joint[width:, width:] - explained_part.T @ explained_part
        gram[np.diag_indices(len(pool))] += self.fit.penalties[1]

        # A term costs more where the residuals are large, or it would fit outliers.
        noise = 1.0 if self.is_logistic else max(np.mean(residuals**2), MIN_NOISE_VARIANCE)
        robust_variances = (weights * residuals) ** 2 @ np.square(values, out=values)
        inflation = (robust_variances / (noise * joint.diagonal()[width:] + 1e-300))[:-1]
        costs = np.maximum(inflation, 1) * [self.search.compute_cost(term) for term in pool]
        is_present = np.arange(len(pool)) < len(self.terms)
        if keep_linear:  # their large slopes would weaken the penalty on every other column
            costs[is_present & np.array([_is_linear(term) for term in pool], dtype=bool)] = 0
        selected = select_stepwise(
            gram, costs, is_present, len(self.y), is_logistic=self.is_logistic
        )
        self.terms = [pool[index] for index in np.flatnonzero(selected)]
        return bool((selected != is_present).any())

    def refine_steps(self) -> None:
        """Move each step's threshold to where it fits best, with the coefficients held fixed."""
        steps = sorted({factor for term in self.terms for factor in term if factor.kind == "step"})
        weights, residuals = self._compute_residuals()
        coefficients = self.split_coefficients()[1]
        for step in steps:
            indices = [index for index, term in enumerate(self.terms) if step in term]
            cofactors = [tuple(f for f in self.terms[index] if f != step) for index in indices]
            jumps = self.basis.evaluate_terms(self.z, cofactors) @ coefficients[indices]
            values = self.z[:, step.column]
            order = np.argsort(values, kind="stable")
            sorted_values = values[order]
            residuals = residuals + jumps * (values > step.knot)
            losses = np.cumsum((weights * jumps * (2 * residuals - jumps))[order])[:-1]
            best_index = np.argmin(np.where(np.diff(sorted_values) > 1e-9, losses, np.inf))
            moved_step = step._replace(
                knot=float(sorted_values[best_index] + sorted_values[best_index + 1]) / 2
            )
            residuals -= jumps * (values > moved_step.knot)
            self.terms = [
                tuple(moved_step if f == step else f for f in term) for term in self.terms
            ]
        if steps:
            self.terms = list(dict.fromkeys(self.terms))
            self.refit()

    def _build_features(self) -> Array:
        return np.hstack([self.background, self.basis.evaluate_terms(self.z, self.terms)])

    def _get_all_groups(self) -> Integers:
        return np.append(self.groups, np.ones(len(self.terms), dtype=np.int64))

    def _compute_residuals(self) -> tuple[Array, Array]:
        return compute_working_residuals(self.y, self.fit.fitted, is_logistic=self.is_logistic)


def _fit_kernel(
    regression: _Regression, proposed_terms: Sequence[Term]
) -> tuple[KernelFeatures | None, Array, float]:
    """A kernel on the columns that matter most, its training features, and their initial penalty."""
    basis, z, terms = regression.basis, regression.z, regression.terms
    contributions = basis.evaluate_terms(z, terms) * regression.split_coefficients()[1]
    importance: defaultdict[int, float] = defaultdict(float)
    for term, variance in zip(terms, contributions.var(axis=0), strict=True):
        for factor in term:
            importance[factor.column] += variance / 10 if _is_linear(term) else variance
    ranked_columns = sorted(importance, key=lambda column: -importance[column])
    if not regression.is_logistic:  # tuning can discard a column, so try the best rejected ones too
        ranked_columns += [factor.column for term in proposed_terms for factor in term]
    columns = [
        column
        for column in dict.fromkeys(ranked_columns)
        if column != regression.treatment_column and basis.level_counts[column] <= MAX_INDICATORS
    ][:MAX_KERNEL_COLUMNS]
    residuals = regression.y - regression.fit.fitted
    if not columns or residuals.var() < MIN_NOISE_VARIANCE:
        return None, np.empty((len(z), 0)), 1.0
    if regression.treatment_column is not None:
        columns.append(regression.treatment_column)

    kernel = KernelFeatures(basis, z, columns)
    if regression.is_logistic:  # labels say too little to tune length scales
        inverse_scales, ratio = np.full(len(columns), 1.4 / math.sqrt(len(columns))), 4.0
    else:
        # Tune on the nonlinear part of the fit in these columns, which the kernel may take over.
        is_inside = [not _is_linear(t) and all(f.column in columns for f in t) for t in terms]
        target = residuals + contributions @ np.array(is_inside, dtype=float)
        linear = np.column_stack(
            [np.ones(len(z)), z[:, [c for c in columns if not basis.level_counts[c]]]]
        )
        target -= linear @ np.linalg.lstsq(linear, target)[0]
        if target[:MAX_TUNING_ROWS].var() < MIN_NOISE_VARIANCE:
            return None, np.empty((len(z), 0)), 1.0
        initial_scales = np.array([0.5 if column in importance else 0.15 for column in columns])
        inverse_scales, ratio = kernel.tune(
            z, target, initial_scales, residuals.var() / target.var() / 3
        )
    return kernel, kernel.fit_transform(z, inverse_scales, ratio), ratio


def _is_linear(term: Term) -> bool:
    return len(term) == 1 and term[0].kind == "linear"
