"""Average effects in disjoint subgroups, with intervals, p-values and a test of their equality."""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc, stdtrit

from minimaxlab.estimators.doubly_robust.information import LocalInformation
from minimaxlab.estimators.doubly_robust.sample import ScoredSample
from minimaxlab.numerics.arrays import Array, Integers, Mask
from minimaxlab.projection.knots import build_sparse_matrix

MIN_LOG_P_VALUE = -700.0


@dataclass(frozen=True)
class SubgroupEffects:
    values: Array
    covariance: Array
    row_counts: Integers  # of the target population
    information: LocalInformation
    cluster_count: int | None

    @classmethod
    def from_codes(cls, sample: ScoredSample, codes: Integers) -> SubgroupEffects:
        """`codes` numbers the subgroups from 0. One with no member of the target has no information."""
        design = build_sparse_matrix(codes[:, None], np.ones((len(codes), 1)), int(codes.max()) + 1)
        totals = (sample.target_weights @ design).clip(1)
        values = sample.scores @ design / totals
        residuals = sample.scores - sample.target_weights * values[codes]
        return cls(
            values,
            sample.compute_moment_covariance(design, residuals) / np.outer(totals, totals),
            np.bincount(codes[sample.in_target], minlength=len(values)),
            LocalInformation.from_design(sample, design),
            None if sample.groups is None else int(sample.groups.max()) + 1,
        )

    @property
    def standard_errors(self) -> Array:
        return np.sqrt(self.covariance.diagonal())

    def compute_limits(self, alpha: float | Array) -> tuple[Array, Array]:
        """Student's intervals, with margins for rare events."""
        quantiles = -stdtrit(self.information.degrees_of_freedom, alpha / 2)
        lower_margin, upper_margin = (
            quantiles * self.standard_errors + self.information.compute_margins(alpha)
        )
        return self.values - lower_margin, self.values + upper_margin

    def compute_p_values(self) -> Array:
        """The largest alpha at which each interval contains 0, by bisection."""
        lower, upper = np.full(len(self.values), MIN_LOG_P_VALUE), np.zeros(len(self.values))
        for _ in range(50):
            middle = (lower + upper) / 2
            low, high = self.compute_limits(np.exp(middle))
            excludes_zero = (low > 0) | (high < 0)
            lower, upper = np.where(excludes_zero, [lower, middle], [middle, upper])
        return np.exp(upper)

    def compute_equality_p_value(self, is_tested: Mask) -> float:
        """Welch's test of equal effects. With clusters, the larger of its p-value and Hotelling's."""
        count = int(is_tested.sum())
        # A margin for rare events enters as the variance that would widen the interval as much.
        margins = self.information.compute_margins(0.05).max(axis=0)
        variances = (self.standard_errors + margins / 1.96)[is_tested] ** 2
        if count < 2 or (self.cluster_count or np.inf) <= count or not variances.all():
            return np.nan
        covariance = self.covariance[np.ix_(is_tested, is_tested)]
        np.fill_diagonal(covariance, variances)
        contrasts = np.diff(np.eye(count), axis=0)
        differences = contrasts @ self.values[is_tested]
        inverse = np.linalg.pinv(contrasts @ covariance @ contrasts.T, hermitian=True)
        statistic = differences @ inverse @ differences / (count - 1)
        weight_fractions = 1 / variances / np.sum(1 / variances)
        subgroup_degrees = self.information.degrees_of_freedom[is_tested]
        correction = np.sum((1 - weight_fractions) ** 2 / subgroup_degrees) / (count**2 - 1)
        p_value = fdtrc(
            count - 1, 1 / (3 * correction), statistic / (1 + 2 * (count - 2) * correction)
        )
        if self.cluster_count is None:
            return float(p_value)
        degrees_of_freedom = self.cluster_count - count + 1
        statistic *= degrees_of_freedom / (self.cluster_count - 1)
        return float(max(p_value, fdtrc(count - 1, degrees_of_freedom, statistic)))
