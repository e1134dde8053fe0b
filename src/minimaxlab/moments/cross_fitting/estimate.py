"""The cross-fitted plug-in estimator, and its interval."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from minimaxlab.moments.cross_fitting.rare_events import compute_rare_event_margins
from minimaxlab.moments.cross_fitting.weights import calibrate_weights
from minimaxlab.moments.powers import raise_to_power
from minimaxlab.moments.stages import MomentEstimate, check_threshold
from minimaxlab.nuisance.cross_fitting import cross_fit
from minimaxlab.nuisance.default_models import DefaultClassifier, DefaultRegressor
from minimaxlab.nuisance.models import Classifier, Regressor, seed_model
from minimaxlab.nuisance.splits import draw_shuffled_splits
from minimaxlab.numerics.arrays import Array, Mask
from minimaxlab.numerics.binomial import compute_zero_event_limit
from minimaxlab.validation.scalars import check_integer, check_probability
from minimaxlab.validation.tables import FeatureTable

MAX_TRUNCATED_MASS = 0.25  # unless the caller chose the threshold
TOLERATED_TRUNCATED_COUNT = 10  # observations; in a small sample, so few may be sampling noise


@dataclass(frozen=True, repr=False)
class PlugInEstimate(MomentEstimate):
    """An estimate with its interval, and how well the source covers the target.

    Attributes
    ----------
    value, variance, standard_error : float
        As in `MomentEstimate`.
    low, high : float
        Student's interval, widened on each side by `weight_cut` times the outcome's standard
        deviation, or times the distance that the learner extrapolates if that is greater. Outcomes
        that are all 0, or all 1, get the binomial limit at the effective sample size. So does a
        treated group in which fewer than ten outcomes differ from the most frequent one.
    confidence_level : float
        The nominal coverage. It needs at least one good model, and overlap.
    effective_sample_size : float
        (Σw)²/Σw² over the clipped weights: the size of an unweighted sample of equal precision.
    weight_cut : float
        The truncated mass: the fraction of the target that depends on the learner alone, because its
        weight was clipped or because no source observation is similar to it.
    threshold : float
        The level at which the weights were clipped.

    Examples
    --------
    >>> import numpy as np
    >>> from minimaxlab.moments import plug_in
    >>> x = np.random.default_rng(1).normal(size=500)
    >>> estimate = plug_in(x, 3 * x, x + 0.5)
    >>> estimate.low < 1.5 < estimate.high, estimate.weight_cut < 0.05
    (True, True)
    """

    low: float
    high: float
    confidence_level: float
    effective_sample_size: float
    weight_cut: float
    threshold: float

    def __repr__(self) -> str:
        low, high = self._format_number(self.low), self._format_number(self.high)
        return (
            f"{super().__repr__()}\n"
            f"{100 * self.confidence_level:g}% interval: {low} to {high}\n"
            f"effective sample size: {self.effective_sample_size:,.0f}\n"
            f"weight cut: {self.weight_cut:.1%}, at threshold {self.threshold:.3g}"
        )


def estimate_target_moment(
    features: FeatureTable,
    y: Array,
    is_target: Mask,
    *,
    has_target_outcomes: bool,
    learner: Regressor | None,
    classifier: Classifier | None,
    power: int,
    threshold: float | None,
    folds: int,
    confidence_level: float,
    rng: int | np.random.Generator | None,
) -> PlugInEstimate:
    """Estimate E*[Y^q] − E*[y], where y is 0 in the target unless `has_target_outcomes`."""
    confidence_level = check_probability(confidence_level, "confidence_level")
    user_threshold = None if threshold is None else check_threshold(threshold)
    is_source = ~is_target
    n, m = int(is_source.sum()), int(is_target.sum())
    fold_count = min(check_integer(folds, "folds", minimum=2), n, m)
    outcomes = raise_to_power(y[is_source], power)
    if learner is None:
        # With noise, the mean of Y^q is not the power of a mean: so regress Y^q itself.
        learner, y, power = DefaultRegressor(features.level_counts), y.copy(), 1
        y[is_source] = outcomes
    if classifier is None:
        classifier = DefaultClassifier(features.level_counts)
    generator = np.random.default_rng(rng)
    splits = draw_shuffled_splits(is_target, fold_count, generator)
    model_seed = int(generator.integers(2**31))
    learner, classifier = seed_model(learner, model_seed), seed_model(classifier, model_seed)
    means = cross_fit(learner, features, y, splits, task="regression", train_mask=is_source)
    scores = cross_fit(classifier, features, is_target, splits, task="classification")
    predictions = raise_to_power(means, power)

    calibrated_weights = calibrate_weights(scores[is_source], scores[is_target])
    threshold = calibrated_weights.select_threshold() if user_threshold is None else user_threshold
    truncated_masses = calibrated_weights.compute_truncated_mass(threshold)
    weight_cut = float(truncated_masses.mean())
    max_weight_cut = max(MAX_TRUNCATED_MASS, TOLERATED_TRUNCATED_COUNT / min(n, m))
    if calibrated_weights.unmatched_fraction == 1 or (
        user_threshold is None and weight_cut > max_weight_cut
    ):
        raise ValueError(
            f"overlap fails: {weight_cut:.0%} of the target ({weight_cut * m:,.0f} observations) has"
            f" too few similar source observations in x, with threshold={user_threshold}. Restrict"
            " the target to the source's support, or drop the column that separates them. If they"
            " partly overlap, pass a threshold to accept the extrapolation"
        )
    weights = np.minimum(calibrated_weights.source_weights, threshold)
    weights /= weights.sum()
    residuals = outcomes - predictions[is_source]
    correction = weights @ residuals
    residuals -= correction
    target_terms = predictions[is_target] - y[is_target]
    value = float(target_terms.mean() + correction)

    # The target also determines the weights, so its influence includes each stratum's mean residual.
    stratum_sizes = np.bincount(calibrated_weights.source_strata, minlength=len(y))
    stratum_means = np.bincount(
        calibrated_weights.source_strata, residuals, len(y)
    ) / stratum_sizes.clip(1)
    influence = target_terms + stratum_means[calibrated_weights.target_strata]
    variance, degrees_of_freedom = _estimate_variance(
        weights * residuals, (influence - influence.mean()) / m
    )

    # The learner's error on the truncated mass is unobserved. Allow the largest of the outcomes'
    # standard deviation, the residuals', and the predictions' distance from the outcomes' mean.
    bias_scale = max(outcomes.std(), math.sqrt(weights @ residuals**2))
    if weight_cut:
        deviations = predictions[is_target] - weights @ outcomes
        bias_scale = max(bias_scale, math.sqrt(np.average(deviations**2, weights=truncated_masses)))
    critical_value = stdtrit(degrees_of_freedom, (1 + confidence_level) / 2)
    margin = float(critical_value * math.sqrt(variance) + weight_cut * bias_scale)
    effective_size = float(1 / (weights @ weights))
    low, high = value - margin, value + margin
    if not np.ptp(outcomes) and outcomes[0] in (0, 1):
        # A constant binary outcome has zero sample variance, so add the Clopper-Pearson limit.
        limit = compute_zero_event_limit(effective_size, 1 - confidence_level)
        widening = weight_cut + (1 - weight_cut) * limit
        low, high = (low - widening, high) if outcomes[0] else (low, high + widening)
    if has_target_outcomes:
        # The target's outcomes are subtracted, so their upper margin extends the lower limit.
        upper_margin, lower_margin = compute_rare_event_margins(
            y[is_target], outcomes, 1 - confidence_level
        )
        source_margin = ndtri((1 + confidence_level) / 2) * np.linalg.norm(weights * residuals)
        low = min(low, value - math.hypot(lower_margin, source_margin)) if lower_margin else low
        high = max(high, value + math.hypot(upper_margin, source_margin)) if upper_margin else high
    return PlugInEstimate(
        value, variance, low, high, confidence_level, effective_size, weight_cut, threshold
    )


def _estimate_variance(*samples: Array) -> tuple[float, float]:
    """The variance of a sum of centred terms, and Satterthwaite's degrees of freedom for it.

    The degrees of freedom are few when a few terms dominate, as with heavy-tailed weights.
    """
    squared_samples = [terms**2 * len(terms) / (len(terms) - 1) for terms in samples]
    variance = float(sum(squares.sum() for squares in squared_samples))
    if not variance:
        return 0.0, 1.0
    relative_variance = sum(
        max(
            len(squares) * (squares / variance).var(),
            2 * (squares.sum() / variance) ** 2 / (len(squares) - 1),
        )
        for squares in squared_samples
    )
    return variance, float(2 / relative_variance)
