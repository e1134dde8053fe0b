"""The confidence ball that is exact at every sample size, by sample splitting."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from minimaxlab.estimators.doubly_robust.nuisances import NuisanceModels, compute_arm_scores
from minimaxlab.estimators.doubly_robust.positivity import compute_default_clip
from minimaxlab.estimators.doubly_robust.sample import ScoredSample
from minimaxlab.estimators.doubly_robust.selection import select_basis
from minimaxlab.estimators.pickling import VersionedPickleMixin
from minimaxlab.estimators.results import Band
from minimaxlab.nuisance.splits import draw_stratified_splits
from minimaxlab.numerics.arrays import Array
from minimaxlab.projection.gram_free import ProjectionBall, build_bernstein_ball
from minimaxlab.projection.least_squares import compute_inverse_gram
from minimaxlab.validation.causal import CausalData, check_arm_sizes, check_outcome_range
from minimaxlab.validation.scalars import check_finite_scalar
from minimaxlab.validation.tables import Table

TRAINING_FRACTION = 1 / 3
TRAINING_FOLD_COUNT = 5
CLIPPING_ALPHA_FRACTION = 0.1  # allocated to clipping, when a known propensity varies


@dataclass(frozen=True, repr=False, eq=False)
class EffectBall(VersionedPickleMixin):
    """A confidence ball of functions that covers the effect's projection, at every sample size.

    Attributes
    ----------
    radius : float
        In the outcome's units, and in a norm that is close to the root mean square over X.
    basis_size : int
        K, chosen by cross-validation on the training set, unless the estimator fixes it.
    rows : int
        The number of observations not used in training.
    confidence_level : float

    Examples
    --------
    >>> import numpy as np
    >>> from minimaxlab.estimators import EffectProjection
    >>> rng = np.random.default_rng(0)
    >>> age, treated = rng.uniform(20, 70, (3000, 1)), rng.random(3000) < 0.5
    >>> cured = rng.random(3000) < 0.3 + 0.4 * treated
    >>> effect = EffectProjection().fit(age, cured, treated=treated, propensity=0.5)
    >>> band = effect.ball(outcome_range=(0, 1)).band(age)
    >>> bool(0.2 < band.low[0] < 0.4 < band.high[0])
    True
    """

    radius: float
    basis_size: int
    rows: int
    confidence_level: float
    _ball: ProjectionBall
    _encode_modifiers: Callable[[Table], Array]

    def band(self, X: Table) -> Band:
        """The centre, and the minimum and maximum over the ball, at the rows of X."""
        x = self._encode_modifiers(X)
        description = f"exact, for the effect's projection with K = {self.basis_size}"
        return Band(
            self._ball.centre(x), *self._ball.compute_band(x), self.confidence_level, description
        )

    def __repr__(self) -> str:
        return (
            f"exact {100 * self.confidence_level:g}% ball of radius {self.radius:.3g}, for the"
            f" effect's projection with K = {self.basis_size}, from {self.rows:,} rows"
        )


def check_ball_assumptions(
    data: CausalData, outcome_range: ArrayLike | None, remainder_bound: float | None
) -> tuple[tuple[float, float], float]:
    """The validated `outcome_range` and `remainder_bound`. One error lists all that are missing."""
    if data.groups is not None:
        raise ValueError(
            f"ball needs independent observations, but fit got groups with {data.groups.max() + 1:,}"
            " clusters: use the asymptotic `band`"
        )
    missing = []
    if outcome_range is None:
        missing.append("bounds on every possible outcome, as outcome_range=(low, high)")
    if data.known_propensity is None and remainder_bound is None:
        missing.append(
            "either the true propensity, as fit(..., propensity=...), or a bound on the scores' bias,"
            " as remainder_bound=..."
        )
    if missing or outcome_range is None:
        raise ValueError(
            f"ball needs {'; and '.join(missing)}. Got outcome_range={outcome_range!r} and"
            f" remainder_bound={remainder_bound!r}. The asymptotic `band` needs neither"
        )
    bounds = check_outcome_range(outcome_range, data.y)
    if remainder_bound is None:
        return bounds, 0.0
    if check_finite_scalar(remainder_bound, "remainder_bound") < 0:
        raise ValueError(f"remainder_bound must be at least 0; got {remainder_bound}")
    return bounds, float(remainder_bound)


def fit_ball(
    data: CausalData,
    models: NuisanceModels,
    *,
    outcome_range: tuple[float, float],
    remainder_bound: float,
    clip: float | None,
    basis_size: int | None,
    alpha: float,
) -> tuple[ProjectionBall, int]:
    """The ball and its test set's size. The training set fixes the models, basis, metric and clip."""
    order = np.random.default_rng(models.seed).permutation(len(data.y))
    train, test = np.split(order, [int(TRAINING_FRACTION * len(order))])
    check_arm_sizes(data.treated[train], "the ball's training set")
    training_splits = draw_stratified_splits(data.treated, train, TRAINING_FOLD_COUNT, models.seed)
    splits = [*training_splits, (train, test)]
    propensity = models.estimate_propensity(data, splits)
    range_width = outcome_range[1] - outcome_range[0]
    if data.known_propensity is not None:
        clip = float(np.minimum(propensity, 1 - propensity)[train].min())
        if data.known_propensity.ndim:
            # A new observation is clipped with probability at most log(1/δ)/n, and then has
            # |R| ≤ 2·range_width.
            delta = CLIPPING_ALPHA_FRACTION * alpha
            remainder_bound += 2 * range_width * math.log(1 / delta) / len(train)
            alpha *= 1 - CLIPPING_ALPHA_FRACTION
    elif clip is None:
        clip = compute_default_clip(data.treated[train])
    propensity = propensity.clip(clip, 1 - clip)
    arm_means = models.estimate_arm_means(data, splits).clip(*outcome_range)
    scores = compute_arm_scores(data, propensity, arm_means)
    training_sample = ScoredSample.from_data(data, scores, propensity, train)
    basis = select_basis(training_sample, basis_size, models.seed)
    ball = build_bernstein_ball(
        basis,
        data.modifiers[test],
        scores[test],
        metric=compute_inverse_gram(basis, training_sample.x),
        score_bound=range_width / clip,
        miss_level=alpha,
        remainder_bound=remainder_bound,
    )
    if math.isinf(ball.radius):
        raise ValueError(
            f"{len(test):,} test observations are too few for an exact ball with basis_size="
            f"{basis.size}: pass a smaller basis_size, or use the asymptotic `band`"
        )
    return ball, len(test)
