"""The average effect, with its confidence interval."""

from dataclasses import dataclass

import numpy as np

from minimaxlab.estimators.doubly_robust.sample import ScoredSample
from minimaxlab.estimators.doubly_robust.subgroups import SubgroupEffects


@dataclass(frozen=True, repr=False)
class AverageEffect:
    """The mean of the doubly robust scores, with its interval.

    Attributes
    ----------
    value, standard_error : float
    low, high : float
        Student's interval, with degrees of freedom from the smaller arm's effective sample size. If an
        arm has few events, or few nonzero outcomes, a binomial margin is added on that side.
    confidence_level : float
    rows : int
        The number of observations in the average.
    unmatched : int
        The number of them with no counterpart in the other arm, which depend on the outcome model.

    Examples
    --------
    >>> from minimaxlab.estimators import AverageEffect
    >>> AverageEffect(3.3607, 0.5367, 2.305, 4.417, 0.95, rows=1566, unmatched=3)
    average effect: 3.36, with standard error 0.54
    95% interval: 2.31 to 4.42
    rows: 1,566, including 3 with no counterpart in the other arm
    """

    value: float
    standard_error: float
    low: float
    high: float
    confidence_level: float
    rows: int
    unmatched: int

    def __repr__(self) -> str:
        decimals = 1 - int(np.floor(np.log10(self.standard_error or 1)))
        format_spec = f",.{max(decimals, 0)}f" if decimals <= 8 else ".4g"
        return (
            f"average effect: {self.value:{format_spec}}, with standard error"
            f" {self.standard_error:{format_spec}}\n"
            f"{100 * self.confidence_level:g}% interval:"
            f" {self.low:{format_spec}} to {self.high:{format_spec}}\n"
            f"rows: {self.rows:,}, including {self.unmatched:,} with no counterpart in the other arm"
        )


def estimate_average(
    sample: ScoredSample, confidence_level: float, unmatched_count: int
) -> AverageEffect:
    effects = SubgroupEffects.from_codes(sample, np.zeros(len(sample.y), dtype=np.int64))
    value, standard_error, low, high = np.ravel(
        [effects.values, effects.standard_errors, *effects.compute_limits(1 - confidence_level)]
    ).tolist()
    row_count = int(effects.row_counts[0])
    return AverageEffect(
        value, standard_error, low, high, confidence_level, row_count, unmatched_count
    )
