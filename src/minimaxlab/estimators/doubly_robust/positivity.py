"""The overlap (positivity) check: every observation must have counterparts in both arms."""

import numpy as np

from minimaxlab.numerics.arrays import Array, Integers, Mask

MAX_UNMATCHED_FRACTION = 0.25
MIN_TRIMMED_ARM_SIZE = 20  # below this, the error does not suggest trimming
ALTERNATIVE_ESTIMANDS = {
    "treated": "the effect on the treated, by estimand='treated'",
    "untreated": "the effect on the untreated, by estimand='treated' with the arms swapped"
    " and the sign reversed",
}


class OverlapError(ValueError):
    """Too many observations have no counterpart in the other arm to estimate the average effect.

    Attributes
    ----------
    affected : ndarray of bool, of shape (n,)
        A mask of those observations.
    propensity : ndarray of shape (n,)
        Each observation's out-of-fold probability of treatment.

    Examples
    --------
    >>> import numpy as np
    >>> from minimaxlab.estimators import EffectProjection, OverlapError
    >>> age = np.linspace(20, 70, 1000)
    >>> treated = (age > 45) & (np.arange(1000) % 2 == 0)  # none of the younger half
    >>> try:
    ...     EffectProjection().fit(age[:, None], np.sin(age), treated=treated)
    ... except OverlapError as error:
    ...     print(age[error.affected].max() < 46)
    True
    """

    affected: Mask
    propensity: Array


def compute_default_clip(treated: Mask) -> float:
    """The conventional 0.01, or less if an arm is rare or the sample is large."""
    treated_fraction = float(treated.mean())
    return min(0.01, min(treated_fraction, 1 - treated_fraction) / 10, 100 / len(treated))


def check_overlap(
    propensity: Array,
    treated: Mask,
    is_retained: Mask,
    clip: float,
    *,
    groups: Integers | None,
    targets_treated: bool,
) -> Mask:
    """A mask of the retained observations that are unmatched. Raises if they are too many.

    An observation is unmatched if its probability of one arm is below `clip`, or below that of every
    member of that arm. If a fraction s is unmatched and the outcome model errs there by the outcome's
    standard deviation σ, the average errs by s·σ. The limit on s bounds this by about two standard
    errors of the arm's mean. With `targets_treated`, only the treated need counterparts.
    """
    is_unmatched, failed_arms = _find_unmatched(
        propensity, treated, is_retained, clip, groups, targets_treated
    )
    if not failed_arms:
        return is_unmatched
    has_alternative = len(failed_arms) == 1 and not targets_treated
    alternatives = [ALTERNATIVE_ESTIMANDS[failed_arms[0]]] if has_alternative else []
    trim = next((trim for trim in (0.1, 0.01) if _is_trim_feasible(propensity, treated, trim)), 0)
    if trim and is_retained.all():
        alternatives.append(
            f"the effect in the {find_retained(propensity, trim).sum():,} observations whose"
            f" propensity is between {trim:g} and {1 - trim:g}, by trim={trim:g}"
        )
    unmatched_count, retained_count = (
        is_unmatched.sum(),
        np.sum(is_retained & (treated | (not targets_treated))),
    )
    population = "treated observations" if targets_treated else "observations"
    error = OverlapError(
        f"overlap fails: {unmatched_count:,} of {retained_count:,} {population} in X"
        f" ({unmatched_count / retained_count:.1%}) have almost no {' or no '.join(failed_arms)}"
        f" counterparts at clip={clip:.2g}, so the average effect cannot be estimated."
        + (f" You can estimate instead {'; or '.join(alternatives)}." if alternatives else "")
        + " If the arms should be similar, look for a column that determines the treatment, or for"
        " an overconfident propensity_model."
    )
    error.affected, error.propensity = is_unmatched, propensity
    raise error


def find_retained(propensity: Array, trim: float) -> Mask:
    """A mask of the observations whose propensity lies in [trim, 1 − trim]."""
    return (propensity >= trim) & (propensity <= 1 - trim)


def _find_unmatched(
    propensity: Array,
    treated: Mask,
    is_retained: Mask,
    clip: float,
    groups: Integers | None = None,
    targets_treated: bool = False,
) -> tuple[Mask, list[str]]:
    """A mask of the unmatched observations, and the names of the arms for which they are too many."""
    is_unmatched, failed_arms = np.zeros(len(treated), dtype=bool), []
    arms = [("treated", treated, propensity), ("untreated", ~treated, 1 - propensity)]
    in_target = is_retained & treated if targets_treated else is_retained

    def count_units(mask: Mask) -> int:
        return int(mask.sum()) if groups is None else len(np.unique(groups[mask]))

    for name, in_arm, probability in arms[targets_treated:]:
        is_member = is_retained & in_arm
        lacks_counterpart = in_target & (probability < max(clip, probability[is_member].min()))
        is_unmatched |= lacks_counterpart
        unit_count = min(count_units(is_member), count_units(in_target))
        max_fraction = min(MAX_UNMATCHED_FRACTION, 2 / np.sqrt(unit_count))
        if lacks_counterpart.sum() > max_fraction * in_target.sum():
            failed_arms.append(name)
    return is_unmatched, failed_arms


def _is_trim_feasible(propensity: Array, treated: Mask, trim: float) -> bool:
    is_retained = find_retained(propensity, trim)
    if np.bincount(treated[is_retained], minlength=2).min() < MIN_TRIMMED_ARM_SIZE:
        return False
    return not _find_unmatched(propensity, treated, is_retained, 0)[1]
