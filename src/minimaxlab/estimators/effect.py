"""The average effect of a treatment, and the effect's projection on a few columns."""

__lazy_modules__ = ["matplotlib.axes"]

from collections.abc import Hashable, Iterable
from functools import partial
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from minimaxlab.estimators import plotting
from minimaxlab.estimators.doubly_robust.average import estimate_average
from minimaxlab.estimators.doubly_robust.averaging import (
    AveragedProjection,
    fit_averaged_projection,
)
from minimaxlab.estimators.doubly_robust.ball import EffectBall, check_ball_assumptions, fit_ball
from minimaxlab.estimators.doubly_robust.drawing import draw_effect, draw_overlap
from minimaxlab.estimators.doubly_robust.nuisances import NuisanceModels
from minimaxlab.estimators.doubly_robust.report import MAX_INFLUENTIAL_ROWS, FitReport
from minimaxlab.estimators.doubly_robust.sample import ScoredSample
from minimaxlab.estimators.doubly_robust.scoring import CrossFit, cross_fit_scores
from minimaxlab.estimators.doubly_robust.selection import (
    FixedProjection,
    check_modifiers,
    select_basis,
)
from minimaxlab.estimators.pickling import VersionedPickleMixin
from minimaxlab.estimators.results import Band
from minimaxlab.numerics.arrays import Array
from minimaxlab.projection.knots import MAX_COLUMNS
from minimaxlab.validation import features
from minimaxlab.validation.causal import (
    CausalData,
    stack_modifiers,
    validate_causal_data,
)
from minimaxlab.validation.encoders import ColumnEncoder
from minimaxlab.validation.indexes import check_same_index
from minimaxlab.validation.scalars import check_finite_scalar, check_integer, check_probability
from minimaxlab.validation.strata import format_column_label
from minimaxlab.validation.tables import Table, count_rows

DEFAULT_FOLD_COUNT = 5
_PRIVATE_RESULTS = ("_projection", "_report")


class EffectProjection(VersionedPickleMixin, BaseEstimator):  # type: ignore[misc]
    """The average effect of a treatment, and how the effect changes along a few columns.

    Each observation gets a cross-fitted doubly robust score. The scores' mean is the average effect,
    if X holds every confounder. Their regression on the columns `on` is the effect's projection. By
    default it is a Bayesian average of a constant, lines and smooth curves, on K linear splines.

    Parameters
    ----------
    on : list of column names or positions, optional
        Up to four columns of X. With none, the projection is the average.
    estimand : {"all", "treated"}, default "all"
        The population over which effects are averaged. "treated" needs a counterpart only for each
        treated observation.
    outcome_model : scikit-learn regressor, optional
        Fitted to each arm. A classifier serves for a y of zeros and ones. The default fits both arms
        at once, with selected terms and a Gaussian process. Your model gets numbers, with categories
        as 0/1 columns; a pipeline with a ColumnTransformer gets the pandas frame.
    propensity_model : scikit-learn classifier, optional
        The default is a logistic regression of the same form as the default outcome model.
    cv : int, splitter or list of (train, test) pairs, default 5
        The folds for cross-fitting. A number gives random folds, stratified by arm, that keep each
        cluster whole.
    basis_size : int, optional
        Fits by least squares instead, with the largest K, up to this, that the data support. On one
        column, 2 is a line. The band then covers only the projection on that basis.
    categorical : list of column names or positions, optional
        Numeric columns to treat as categories. Text, categories and columns with two values always are.
    trim : float, default 0
        Estimate the effect only where the propensity lies in [trim, 1 − trim].
    clip : float, optional
        Fitted propensities are clipped to [clip, 1 − clip]. The default is the minimum of 0.01,
        100/n and a tenth of the fraction in the smaller arm. The default model's are then also
        clipped to the treated fractions observed in their two tails.
    confidence_level : float, default 0.95
        Of `average_`, and by default of the band and the ball.
    random_state : int, RandomState or None, default 0
        Seeds every split, and every model that has no seed of its own.

    Attributes
    ----------
    average_ : AverageEffect
    basis_size_ : int
        The number K of basis functions. By default it is the resolution of the fit, and does not
        measure heterogeneity: see `summary`.
    basis_ : KnotBasis
        Its `knots` has an array for each column of `on`, with a category's levels numbered from 0.
    propensity_ : ndarray of shape (n,)
        Each observation's propensity, before clipping.
    scores_ : ndarray of shape (n,)
        Each observation's score; NaN where it was trimmed. Their mean is the average.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Present if X had names.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from minimaxlab.estimators import EffectProjection
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame({"age": rng.uniform(20, 70, 2000), "pay": rng.normal(30, 5, 2000)})
    >>> treated = rng.random(2000) < X.pay / 60
    >>> y = X.pay + treated * X.age / 10 + rng.normal(size=2000)
    >>> effect = EffectProjection(on=["age"]).fit(X, y, treated=treated)
    >>> effect.average_.low < 4.5 < effect.average_.high
    True
    >>> effect.predict(pd.DataFrame({"age": [30, 60]})).round()
    array([3., 6.])
    """

    def __init__(
        self,
        on: Iterable[Hashable] | None = None,
        *,
        estimand: Literal["all", "treated"] = "all",
        outcome_model: BaseEstimator | None = None,
        propensity_model: BaseEstimator | None = None,
        cv: Any = 5,  # noqa: ANN401 (any splitter)
        basis_size: int | None = None,
        categorical: Iterable[Hashable] | None = None,
        trim: float = 0.0,
        clip: float | None = None,
        confidence_level: float = 0.95,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.on = on
        self.estimand = estimand
        self.outcome_model = outcome_model
        self.propensity_model = propensity_model
        self.cv = cv
        self.basis_size = basis_size
        self.categorical = categorical
        self.trim = trim
        self.clip = clip
        self.confidence_level = confidence_level
        self.random_state = random_state

    def fit(
        self,
        X: Table,
        y: ArrayLike,
        treated: ArrayLike | None = None,
        propensity: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Compute the scores, and fit the average and the projection.

        Parameters
        ----------
        X : frame or array of shape (n, n_columns)
            The confounders, on any scales, with the columns `on` among them.
        y : array-like of shape (n,)
            The outcomes.
        treated : array-like of shape (n,)
            Booleans, or zeros and ones.
        propensity : float or array-like of shape (n,), optional
            The true probability of treatment, as in a trial. No propensity model is then fitted.
        groups : array-like of shape (n,), optional
            Cluster labels, such as villages. Folds keep each cluster whole, and every interval and
            test is cluster-robust.

        Raises
        ------
        OverlapError
            If too many observations have no counterpart in the other arm.
        """
        for name in [name for name in vars(self) if name.endswith("_") or name in _PRIVATE_RESULTS]:
            delattr(self, name)  # a failed fit must not leave the previous results
        confidence_level = check_probability(self.confidence_level, "confidence_level")
        basis_size = self._validate_settings()[2]
        seed = int(check_random_state(self.random_state).randint(2**31))
        models = NuisanceModels(self.outcome_model, self.propensity_model, seed)
        data = self._validate_inputs(X, y, treated, propensity, groups, reset=True)
        training = self._cross_fit(data, models, self.cv, checks_overlap=True)
        sample = training.sample

        self._projection = _fit_projection(sample, basis_size, seed)
        self.average_ = estimate_average(sample, confidence_level, training.unmatched_count)
        self.basis_ = self._projection.fit.basis
        self.basis_size_, self.propensity_ = self.basis_.size, training.propensity
        self.scores_ = np.full(len(data.y), np.nan)
        self.scores_[training.is_retained] = sample.scores
        self._outcome_name = str(getattr(y, "name", None) or "the outcome")
        self._encoders, self._models = data.modifier_encoders, models
        self._report = FitReport(training, confidence_level)
        return self

    def predict(self, X: Table) -> Array:
        """The projection at the rows of X, which needs only the columns `on`.

        It is constant beyond the outer knots.
        """
        x = self._validate_points(X)
        return self._projection.fit(x)

    def score(
        self,
        X: Table,
        y: ArrayLike,
        treated: ArrayLike | None = None,
        propensity: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> float:
        """How much better `predict` estimates the effects in new data than their own average does.

        The arguments are those of `fit`. The new data get their own cross-fitted scores.

        Returns
        -------
        float
            The reduction in mean squared error, in the outcome's squared units. Higher is better.
            The scores' noise cancels, so estimators with different models or columns `on` can be
            compared, if they have the same `estimand` and `trim`.
        """
        check_is_fitted(self)
        data = self._validate_inputs(X, y, treated, propensity, groups, reset=False)
        # Explicit folds index the training data, so only a number of folds carries over.
        fold_count = self.cv if isinstance(self.cv, int | np.integer) else DEFAULT_FOLD_COUNT
        scored_sample = self._cross_fit(data, self._models, fold_count, checks_overlap=False)
        sample = scored_sample.sample
        deviations = self.predict(X)[scored_sample.is_retained] - sample.scores.mean()
        gains = deviations * (2 * sample.centred_scores - sample.target_weights * deviations)
        return float(gains.mean())

    def summary(self) -> pd.DataFrame:
        """The average, the effects in subgroups of each column of `on`, and tests of heterogeneity.

        Subgroups are a category's levels, or a continuous column's quartiles. Their effects are means
        of the scores, without smoothing. Each test is of equal effects in one column's subgroups.

        Returns
        -------
        DataFrame
            With columns estimate, standard_error, low, high, p_value and rows. Intervals and p-values
            are not adjusted for multiplicity. A subgroup that lacks an arm has NaN.
        """
        check_is_fitted(self)
        return self._report.summary.copy()

    def compute_balance(self) -> pd.DataFrame:
        """Standardised mean differences between the arms, for each numeric column and each level.

        Returns
        -------
        DataFrame
            With columns before and after weighting by the propensity. Both are in units of the root
            mean of the arms' unweighted variances. Values within ±0.1 are conventionally balanced.
        """
        check_is_fitted(self)
        return self._report.balance.copy()

    def evaluate_models(self) -> pd.DataFrame:
        """The held-out fit of each arm's outcome model, and of the propensity.

        Returns
        -------
        DataFrame
            With columns rmse, r_squared, auc (for a binary target) and rows. A negative r_squared is
            worse than a constant. A propensity's auc near 1 indicates weak overlap.
        """
        check_is_fitted(self)
        return self._report.model_fit.copy()

    def find_influential_rows(self, count: int = 5) -> pd.DataFrame:
        """The `count` observations, at most 100, whose removal would change the average most.

        Returns
        -------
        DataFrame
            Indexed by position in X, with columns treated, propensity, weight and change. The last is
            the change in the average without that observation, with the models held fixed.
        """
        check_is_fitted(self)
        if check_integer(count, "count", minimum=1) > MAX_INFLUENTIAL_ROWS:
            raise ValueError(f"count must be at most {MAX_INFLUENTIAL_ROWS}; got {count}")
        return self._report.influence.head(count).copy()

    def band(self, X: Table, *, confidence_level: float | None = None) -> Band:
        """An asymptotic confidence band that covers the whole effect curve, and its projection.

        It assumes a smooth effect, with no jump or narrow peak that the sample is too small to detect.
        With `basis_size`, it covers only the projection on that basis.

        Parameters
        ----------
        X : frame or array
            Where to report the band. It needs only the columns `on`.
        confidence_level : float, optional
            By default, the estimator's.

        Returns
        -------
        Band
        """
        return self._compute_band(self._validate_points(X), confidence_level)

    def ball(
        self,
        *,
        outcome_range: ArrayLike | None = None,
        remainder_bound: float | None = None,
        confidence_level: float | None = None,
    ) -> EffectBall:
        """A confidence ball for the projection that is exact at every sample size.

        The models are fitted again, and K chosen by cross-validation, on a random third of the sample.
        The ball is computed from the rest. An unpickled estimator has no data, and so no ball.

        Parameters
        ----------
        outcome_range : (float, float)
            Bounds on every outcome that could occur, and not just on those that did.
        remainder_bound : float, optional
            A bound on the mean absolute bias, given X, of those models' scores. It is needed unless
            `fit` was given the true propensity.
        confidence_level : float, optional
            By default, the estimator's.

        Returns
        -------
        EffectBall

        Raises
        ------
        ValueError
            If a hypothesis is missing or contradicted, or the sample is too small.
        """
        check_is_fitted(self)
        confidence_level = self._resolve_confidence_level(confidence_level)
        trim, clip, basis_size = self._validate_settings()
        if not hasattr(self._report, "training"):
            raise ValueError(
                "ball needs X and y, which a pickled EffectProjection omits: call fit again, or"
                " pickle the ball itself"
            )
        if self._report.training.sample.targets_treated:
            raise ValueError("ball needs estimand='all'; got 'treated': use the asymptotic `band`")
        data = self._report.training.data
        bounds, bias_bound = check_ball_assumptions(data, outcome_range, remainder_bound)
        if trimmed_count := np.isnan(self.scores_).sum():
            raise ValueError(
                f"ball needs a population fixed in advance, but trim={trim:g} removed"
                f" {trimmed_count:,} observations: filter X by a fixed rule, and fit with trim=0"
            )
        ball, test_size = fit_ball(
            data,
            self._models,
            outcome_range=bounds,
            remainder_bound=bias_bound,
            clip=clip,
            basis_size=basis_size,
            alpha=1 - confidence_level,
        )
        encode = partial(_encode_modifiers, self._column_names, self._encoders)
        return EffectBall(
            ball.radius, ball.centre.basis.size, test_size, confidence_level, ball, encode
        )

    def plot(
        self,
        *,
        along: Hashable | None = None,
        confidence_level: float | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw the projection with its band, above a histogram of the locally smaller arm.

        Parameters
        ----------
        along : column name or position, optional
            The horizontal axis; by default the first continuous column of `on`. Each level of the
            other categories gets a curve, and other continuous columns are fixed at their medians.
        confidence_level : float, optional
            By default, the estimator's.
        ax : matplotlib Axes, optional

        Returns
        -------
        matplotlib Axes
        """
        check_is_fitted(self)
        confidence_level = self._resolve_confidence_level(confidence_level)
        encoders = self._encoders
        names = [encoder.name for encoder in encoders]
        if not names:
            raise ValueError(f"plot needs at least one column in `on`; got on={self.on!r}")
        if along is None:
            along = min(encoders, key=lambda encoder: bool(encoder.levels)).name
        along = features.resolve_column_names([along], "along", self._column_names)[0]
        if along not in names:
            raise ValueError(f"along must be one of {names}; got {along!r}")
        ax = plotting.get_or_create_axes(ax)
        fixed_labels = draw_effect(
            ax,
            partial(self._compute_band, confidence_level=confidence_level),
            self._report.column_histograms,
            names.index(along),
        )
        title = f"{100 * confidence_level:g}% band for the effect"
        if isinstance(self._projection, FixedProjection):
            title = f"{100 * confidence_level:g}% band for the projection, K = {self.basis_size_}"
        ax.set(
            xlabel=format_column_label(along),
            ylabel=f"effect on {self._outcome_name}",
            title="; ".join([title, *fixed_labels]),
        )
        return ax

    def plot_overlap(self, *, ax: Axes | None = None) -> Axes:
        """Draw each arm's histogram of propensities, before clipping and trimming.

        Parameters
        ----------
        ax : matplotlib Axes, optional

        Returns
        -------
        matplotlib Axes
        """
        check_is_fitted(self)
        ax = plotting.get_or_create_axes(ax)
        draw_overlap(ax, self._report.propensity_histogram)
        return ax

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_report")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.string = tags.input_tags.categorical = True
        tags.non_deterministic = self.random_state is None
        return tags

    def _validate_settings(self) -> tuple[float, float | None, int | None]:
        if self.estimand not in ("all", "treated"):
            raise ValueError(f"estimand must be 'all' or 'treated'; got {self.estimand!r}")
        trim = check_finite_scalar(self.trim, "trim")
        if not 0 <= trim < 0.5:
            raise ValueError(f"trim must be at least 0 and below 0.5; got {self.trim}")
        clip = None if self.clip is None else check_finite_scalar(self.clip, "clip")
        if clip is not None and not 1e-15 <= clip < 0.5:
            raise ValueError(f"clip must be at least 1e-15 and below 0.5; got {self.clip}")
        if self.basis_size is None:
            return trim, clip, None
        return trim, clip, check_integer(self.basis_size, "basis_size", minimum=1)

    def _resolve_confidence_level(self, confidence_level: float | None) -> float:
        if confidence_level is None:
            return self.average_.confidence_level
        return check_probability(confidence_level, "confidence_level")

    def _validate_inputs(
        self,
        X: Table,
        y: ArrayLike,
        treated: ArrayLike | None,
        propensity: ArrayLike | None,
        groups: ArrayLike | None,
        *,
        reset: bool,
    ) -> CausalData:
        if treated is None:
            raise ValueError(
                "treated is required; got None. Call fit(X, y, treated=...), or in a Pipeline"
                " fit(X, y, effectprojection__treated=...), with the name of this step. A search"
                " needs metadata routing, with set_fit_request(treated=True) and"
                " set_score_request(treated=True)"
            )
        check_same_index(X=X, y=y, treated=treated, propensity=propensity, groups=groups)
        columns = features.validate_columns(self, X, reset=reset)
        on = features.resolve_column_names(self.on, "on", columns)
        if len(on) > MAX_COLUMNS:
            raise ValueError(
                f"on takes at most {MAX_COLUMNS} columns; got {on}. The rest of X is adjusted for"
                " without being listed"
            )
        categorical = features.resolve_column_names(self.categorical, "categorical", columns)
        return validate_causal_data(
            X,
            y,
            treated,
            propensity,
            columns=columns,
            on=on,
            categorical=categorical,
            groups=groups,
        )

    def _cross_fit(
        self, data: CausalData, models: NuisanceModels, cv: object, *, checks_overlap: bool
    ) -> CrossFit:
        trim, clip, _ = self._validate_settings()
        return cross_fit_scores(
            data,
            models,
            cv,
            trim=trim,
            clip=clip,
            targets_treated=self.estimand == "treated",
            checks_overlap=checks_overlap,
        )

    def _validate_points(self, X: Table) -> Array:
        check_is_fitted(self)
        return _encode_modifiers(self._column_names, self._encoders, X)

    def _compute_band(self, x: Array, confidence_level: float | None) -> Band:
        confidence_level = self._resolve_confidence_level(confidence_level)
        encoders = self._encoders
        names = ", ".join(format_column_label(encoder.name) for encoder in encoders)
        description = f"for the effect as a smooth function of {names}"
        if self.basis_size_ == 1:
            description = "for the average effect (K = 1), and not for the effect at each point"
        elif isinstance(self._projection, FixedProjection):
            description = f"for the effect's projection on {names} with K = {self.basis_size_}"
        estimate, low, high = self._projection.compute_band(x, confidence_level)
        return Band(estimate, low, high, confidence_level, description)


def _fit_projection(
    sample: ScoredSample, basis_size: int | None, seed: int
) -> AveragedProjection | FixedProjection:
    if basis_size is None and sample.has_modifiers:
        check_modifiers(sample, None)
        return fit_averaged_projection(sample)
    return FixedProjection.from_sample(sample, select_basis(sample, basis_size, seed))


def _encode_modifiers(
    fitted_names: tuple[Hashable, ...], encoders: tuple[ColumnEncoder, ...], X: Table
) -> Array:
    """The columns `on` as a matrix, from a table that has all the fitted columns or only those."""
    on = [encoder.name for encoder in encoders]
    columns = features.validate_column_subset(X, on, fitted_names, "EffectProjection")
    encoded_columns = [encoder.encode(columns[encoder.name]) for encoder in encoders]
    return stack_modifiers(encoded_columns, count_rows(columns))
