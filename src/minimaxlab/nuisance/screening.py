"""Screening of candidate terms against the residuals."""

import math
from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from minimaxlab.nuisance.basis import Basis, Factor, Term
from minimaxlab.numerics.arrays import Array

MAX_DEGREE = 3  # factors in a term, not counting the treatment
MAX_CANDIDATES = 80  # from one screening
MAX_CHEBYSHEV_COLUMNS = 120  # whose Chebyshev factors are screened in all pairs
MAX_TRIPLE_COLUMNS = 6  # whose pairs are screened against every third factor
BASE_COST = 2.0
# Twice the logarithm of about how many distinct factors of each kind a column has.
KIND_COSTS = {
    "linear": 0.0,
    "power": 2.0,
    "warp": 0.5,
    "chebyshev": 3.0,
    "hinge": 4.0,
    "step": 6.0,
    "level": 4.0,
}

Block = NDArray[np.float32]  # factors' values; screening needs no more precision


class TermSearch:
    """Proposes terms for the training rows `z`, and gives the χ² statistic that each must exceed."""

    def __init__(self, basis: Basis, z: Array, treatment_column: int | None) -> None:
        self.basis, self.z, self.treatment_column = basis, z, treatment_column
        self.column_costs = np.full(z.shape[1], 2 * math.log(z.shape[1]))
        self.factors: list[Factor] = []
        self.blocks: list[Block] = []
        self.active: set[int] = set()
        self._add_factors(range(z.shape[1]), is_active=False)
        self.indices = {factor: index for index, factor in enumerate(self.factors)}
        self.linear = [factor for factor in self.factors if factor.kind == "linear"]
        self.pair_factors = [f for f in self.factors if f.kind in ("linear", "chebyshev", "level")]

    def compute_cost(self, term: Term) -> float:
        """About twice the logarithm of the number of similar terms that could have been chosen."""
        return BASE_COST + sum(self.column_costs[f.column] + KIND_COSTS[f.kind] for f in term)

    def propose_terms(
        self, terms: Sequence[Term], residuals: Array, *, all_pairs: bool
    ) -> list[Term]:
        """The new terms that correlate most with `residuals`, relative to their cost.

        Each is a factor times a parent: one of `terms`, or one with a factor removed. With
        `all_pairs`, products of any two columns compete too, and some of three. That finds an
        interaction whose columns have no main effects.
        """
        active = sorted({factor.column for term in terms for factor in term})
        self._activate_columns(active)
        parents = {(), *terms, *(t[:i] + t[i + 1 :] for t in terms for i in range(len(t)))}
        parents |= {(factor,) for factor in self.linear if factor.column in active}
        ranked_columns = self._rank_by_heteroscedasticity(residuals) if all_pairs else []
        linear = [
            Factor(column, "linear") for column in sorted(ranked_columns[:MAX_TRIPLE_COLUMNS])
        ]
        extendable = sorted(parents.union(combinations(linear, 2)))
        residuals = residuals / max(np.abs(residuals).max(), 1e-300)
        values = self.basis.evaluate_terms(self.z, extendable).astype(np.float32)
        scored_terms = self._score_products(
            extendable, values, self.factors, self.blocks, residuals
        )
        if all_pairs:
            leading = set(ranked_columns[:MAX_CHEBYSHEV_COLUMNS])
            factors = [f for f in self.pair_factors if f.kind != "chebyshev" or f.column in leading]
            block, singles = self._get_block(factors), [(factor,) for factor in factors]
            scored_terms += self._score_products(singles, block, factors, [block], residuals)
        known_terms = set(terms)
        proposed_terms: dict[object, Term] = {}
        for _, parent, factor in sorted(scored_terms, reverse=True):
            term = tuple(sorted((*parent, factor)))
            degree = sum(each.column != self.treatment_column for each in term)
            if term not in known_terms and degree <= MAX_DEGREE:
                # Neighbouring knots score alike, and would crowd out other candidates.
                proposed_terms.setdefault(
                    (parent, factor if factor.kind == "level" else factor[:2]), term
                )
                known_terms.add(term)
            if len(proposed_terms) == MAX_CANDIDATES:
                break
        return list(proposed_terms.values())

    def _activate_columns(self, active: list[int]) -> None:
        """Give the columns of the selected terms all their factors, and a lower cost."""
        self._add_factors(
            [column for column in active if column not in self.active], is_active=True
        )
        self.active.update(active)
        self.column_costs[:] = 2 * math.log(self.z.shape[1])
        self.column_costs[active] = 2 * math.log(max(len(active), 1))
        if self.treatment_column is not None:
            self.column_costs[self.treatment_column] = 0

    def _rank_by_heteroscedasticity(self, residuals: Array) -> list[int]:
        """Numeric columns, by how much the residuals' size varies with them, as in an interaction."""
        factors = [factor for factor in self.pair_factors if factor[1:] == ("chebyshev", 2)]
        scores = np.abs(np.abs(residuals) @ self._get_block(factors))
        return [factors[index].column for index in np.argsort(-scores, kind="stable")]

    def _get_block(self, factors: Sequence[Factor]) -> Block:
        """The values of `factors`, all of which must belong to the first block."""
        return self.blocks[0][:, [self.indices[factor] for factor in factors]]

    def _add_factors(self, columns: Collection[int], *, is_active: bool) -> None:
        known_terms = set(self.factors)
        factors = [
            factor
            for column in columns
            for factor in self.basis.list_factors(self.z, column, is_active=is_active)
            if factor not in known_terms
        ]
        if factors:
            block = np.empty((len(factors), len(self.z)), dtype=np.float32)
            for values, factor in zip(block, factors, strict=True):
                values[:] = self.basis.evaluate_factor(self.z, factor)
            self.factors += factors
            self.blocks.append(block.T)

    def _score_products(
        self,
        parents: Sequence[Term],
        parent_values: Block,
        factors: Sequence[Factor],
        blocks: Sequence[Block],
        residuals: Array,
    ) -> list[tuple[float, Term, Factor]]:
        """The best products by (Σ r·t)² / Σ (r·t)² over cost. One outlier cannot raise this above 1."""
        left = parent_values.T * residuals.astype(np.float32)
        squares = left**2
        scores = np.hstack([(left @ block) ** 2 / (squares @ block**2 + 1e-20) for block in blocks])
        columns = np.array([factor.column for factor in factors])
        factor_costs = self.column_costs[columns] + [KIND_COSTS[factor.kind] for factor in factors]
        for row, parent in zip(scores, parents, strict=True):
            row /= self.compute_cost(parent) + factor_costs
            for factor in parent:
                row[columns == factor.column] = 0
        count = min(8 * MAX_CANDIDATES, scores.size)
        best_indices = np.argpartition(scores.ravel(), -count)[-count:]
        return [
            (float(scores[i, j]), parents[i], factors[j])
            for i, j in zip(*np.unravel_index(best_indices, scores.shape), strict=True)
            if scores[i, j] > 0
        ]
