"""Estimators of a moment under the target, from values at source points.

A `learner` is any regressor with ``fit`` and ``predict``, and a `classifier` anything with ``fit``
and ``predict_proba``, as in scikit-learn. Copies are fitted. Every split is random, with a seed
that has a default, so the order of the rows does not matter and a call can be repeated.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from minimaxlab.moments.cross_fitting.estimate import PlugInEstimate, estimate_target_moment
from minimaxlab.moments.powers import raise_to_power
from minimaxlab.moments.shifts import Shift
from minimaxlab.moments.stages import (
    MomentEstimate,
    check_threshold,
    clip_weights,
    fit_first_stage,
)
from minimaxlab.nuisance.models import Classifier, Regressor
from minimaxlab.numerics.arrays import Array
from minimaxlab.validation.arrays import (
    check_boolean_array,
    check_column,
    check_cube_points,
    check_finite,
)
from minimaxlab.validation.encoders import TableEncoder
from minimaxlab.validation.samples import (
    check_labels,
    check_observations,
    check_sample,
    check_sample_size,
    check_treatment_sample,
)
from minimaxlab.validation.scalars import check_integer
from minimaxlab.validation.tables import FeatureTable


def two_stage(
    x: ArrayLike,
    y: ArrayLike,
    *,
    learner: Regressor,
    shift: Shift,
    power: int,
    threshold: float = math.inf,
    rng: int | np.random.Generator | None = 0,
) -> MomentEstimate:
    """Theorem 2, for known densities: fit on a random half of the sample, and correct on the rest.

    Parameters
    ----------
    x : array_like of shape (n, d) or (n,)
        Source points, in the unit cube.
    y : array_like of shape (n,)
        The values of f at them.
    learner : regressor
        The first stage.
    shift : Shift
        The two densities. The quadrature under the target is refined until it resolves that
        density, and its error is counted in the variance. A target that it cannot resolve is rejected.
    power : int
        The order q of the moment.
    threshold : float, default inf
        Weights are clipped here. A finite one gives Theorem 3's estimator.
    rng : int, Generator or None, default 0
        Seeds the split.

    Returns
    -------
    MomentEstimate
        Its variance is infinite if no point of the second half lies in the target's support,
        since the fit's error there is then unobserved.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.neighbors import KNeighborsRegressor
    >>> from minimaxlab.moments import two_stage
    >>> from minimaxlab.moments.shifts import BoxShift
    >>> x = np.linspace(0, 1, 1000)  # a uniform source; the target is uniform on [0, 1/2]
    >>> estimate = two_stage(x, 6 * x, learner=KNeighborsRegressor(), shift=BoxShift(2), power=2)
    >>> print(f"{estimate.value:.2f}")
    3.00
    """
    threshold = check_threshold(threshold)
    points, values = _check_cube_sample(x, y, shift, minimum=4)
    rng = np.random.default_rng(rng)
    order = rng.permutation(len(values))
    points, values, half = points.take(order, axis=0), values.take(order), len(order) // 2
    stage = fit_first_stage(
        points[:half], values[:half], learner=learner, target=shift, power=power, rng=rng
    )
    weights = _evaluate_ratio(shift, points[half:])
    estimate = stage.calibrate(points[half:], values[half:], weights, threshold)
    return estimate if weights.any() else replace(estimate, variance=math.inf)


def importance_weighted(x: ArrayLike, y: ArrayLike, *, shift: Shift, power: int) -> float:
    """The mean of w·y^q, which uses no smoothness.

    Parameters
    ----------
    x, y, shift, power
        As in `two_stage`.

    Returns
    -------
    float

    Examples
    --------
    >>> from minimaxlab.moments import importance_weighted
    >>> from minimaxlab.moments.shifts import BoxShift
    >>> importance_weighted([0.2, 0.8], [3, 5], shift=BoxShift(2), power=2)  # weights 2 and 0
    9.0
    """
    points, values = _check_cube_sample(x, y, shift, minimum=1)
    weights = _evaluate_ratio(shift, points)
    check_finite(weights, "the likelihood ratio")
    powers = raise_to_power(values, check_integer(power, "power", minimum=1))
    return float(np.mean(clip_weights(weights, math.inf) * powers))


def plug_in(
    x: ArrayLike,
    y: ArrayLike,
    x_target: ArrayLike,
    *,
    learner: Regressor | None = None,
    classifier: Classifier | None = None,
    power: int = 1,
    threshold: float | None = None,
    folds: int = 5,
    confidence_level: float = 0.95,
    rng: int | np.random.Generator | None = 0,
) -> PlugInEstimate:
    """The mean of y^q over a target population, from an unlabelled sample of it.

    This is Theorem 4's estimator, cross-fitted: each observation is predicted and weighted by models
    that were fitted without it. The classifier's scores become weights by isotonic regression, and
    the clipped weights are scaled to sum to 1.

    Parameters
    ----------
    x : array_like or data frame of shape (n, d) or (n,)
        Source covariates, on any scale. Text and categorical columns are taken as categories.
    y : array_like of shape (n,)
        Their outcomes, which may be noisy.
    x_target : array_like or data frame of shape (m, d) or (m,)
        Target covariates, with the same columns.
    learner : regressor, optional
        Fitted to y, and its predictions raised to the `power`. The default is fitted to y^q
        itself, with selected terms and a Gaussian process. Your model gets numbers, with categories
        as 0/1 columns; a pipeline with a ColumnTransformer gets the pandas frame.
    classifier : classifier, optional
        Separates the target from the source. The default is a logistic regression of the same form
        as the default learner.
    power : int, default 1
        The order q of the moment.
    threshold : float, optional
        Weights are clipped here. The default balances truncation bias against variance.
    folds : int, default 5
        The number of cross-fitting folds.
    confidence_level : float, default 0.95
        Of the interval.
    rng : int, Generator or None, default 0
        Seeds the split.

    Returns
    -------
    PlugInEstimate

    Raises
    ------
    ValueError
        If the default threshold would truncate more than a quarter of the target's mass.

    Examples
    --------
    >>> import numpy as np
    >>> from minimaxlab.moments import plug_in
    >>> rng = np.random.default_rng(1)
    >>> age, target_age = rng.normal(40, 10, 1000), rng.normal(45, 10, 1000)
    >>> pay = 2 * age + rng.normal(0, 5, 1000)
    >>> estimate = plug_in(age, pay, target_age)
    >>> estimate.low < 90 < estimate.high
    True
    """
    check_labels(x=x, y=y)
    encoder = TableEncoder.from_tables(x=x, x_target=x_target)
    points, values = check_sample(encoder.encode(x, "x"), y, minimum=4)
    check_observations(points, values)
    target_points = encoder.encode(x_target, "x_target")
    check_sample_size(len(target_points), "x_target", minimum=2)
    matrix = np.concatenate([points, target_points])
    return estimate_target_moment(
        FeatureTable.from_tables(matrix, encoder.level_counts, x, x_target),
        np.append(values, np.zeros(len(target_points))),
        np.repeat([False, True], [len(points), len(target_points)]),
        has_target_outcomes=False,
        learner=learner,
        classifier=classifier,
        power=check_integer(power, "power", minimum=1),
        threshold=threshold,
        folds=folds,
        confidence_level=confidence_level,
        rng=rng,
    )


def effect_on_treated(
    x: ArrayLike,
    y: ArrayLike,
    treated: ArrayLike,
    *,
    learner: Regressor | None = None,
    classifier: Classifier | None = None,
    threshold: float | None = None,
    folds: int = 5,
    confidence_level: float = 0.95,
    rng: int | np.random.Generator | None = 0,
) -> PlugInEstimate:
    """The treated group's mean outcome, less `plug_in`'s estimate of it without treatment.

    The untreated group is the source and the treated group the target. The difference is the
    average effect on the treated if `x` holds every confounder. The interval allows for the
    treated group being in both terms.

    Parameters
    ----------
    x : array_like or data frame of shape (n, d) or (n,)
        The confounders of both groups.
    y : array_like of shape (n,)
        Their outcomes.
    treated : array_like of shape (n,)
        Booleans, or 0 and 1.
    learner, classifier, threshold, folds, confidence_level, rng
        As in `plug_in`.

    Returns
    -------
    PlugInEstimate

    Examples
    --------
    >>> import numpy as np
    >>> from minimaxlab.moments import effect_on_treated
    >>> rng = np.random.default_rng(1)
    >>> age = rng.uniform(20, 70, 1000)
    >>> treated = rng.random(1000) < age / 100
    >>> effect = effect_on_treated(age, age + 3 * treated + rng.normal(size=1000), treated)
    >>> round(effect.value)
    3
    """
    check_labels(x=x, y=y, treated=treated)
    encoder = TableEncoder.from_tables(x=x)
    points, values = check_sample(encoder.encode(x, "x"), y, minimum=1)
    is_target = check_boolean_array(treated, "treated", len(values))
    check_sample_size(int((~is_target).sum()), "the untreated group", minimum=4)
    check_sample_size(int(is_target.sum()), "the treated group", minimum=2)
    check_treatment_sample(points, [column.name for column in encoder.encoders], values, is_target)
    negative_att = estimate_target_moment(
        FeatureTable.from_tables(points, encoder.level_counts, x),
        values,
        is_target,
        has_target_outcomes=True,
        learner=learner,
        classifier=classifier,
        power=1,
        threshold=threshold,
        folds=folds,
        confidence_level=confidence_level,
        rng=rng,
    )
    return replace(
        negative_att, value=0 - negative_att.value, low=-negative_att.high, high=-negative_att.low
    )


def _check_cube_sample(
    x: ArrayLike, y: ArrayLike, shift: object, *, minimum: int
) -> tuple[Array, Array]:
    if not isinstance(shift, Shift):
        raise TypeError(f"shift must be a Shift; got {type(shift).__name__}")
    check_labels(x=x, y=y)
    points, values = check_sample(x, y, minimum=minimum)
    check_observations(points, values)
    return check_cube_points(points, "x", shift.dim), values


def _evaluate_ratio(shift: Shift, points: Array) -> Array:
    return check_column(shift.ratio(points), "the likelihood ratio", len(points))
