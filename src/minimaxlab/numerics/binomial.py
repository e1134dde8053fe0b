"""A confidence limit for the probability of an event with zero occurrences."""

from minimaxlab.numerics.arrays import Array


def compute_zero_event_limit[Count: (float, Array)](trial_count: Count, alpha: float) -> Count:
    """The Clopper-Pearson upper limit for a probability, at 0 events in `trial_count` trials.

    `alpha` is the miscoverage of the two-sided interval, so this limit uses `alpha / 2`.
    """
    upper_limit: Count = 1 - (alpha / 2) ** (1 / trial_count)
    return upper_limit
