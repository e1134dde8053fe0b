"""The treated response as a function of one or two covariates."""

__lazy_modules__ = ["matplotlib.axes"]

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from minimaxlab.estimators import plotting
from minimaxlab.estimators.pickling import VersionedPickleMixin
from minimaxlab.estimators.results import Band
from minimaxlab.numerics.arrays import Array, Mask
from minimaxlab.smoothing.band import SingularDesignError, compute_band
from minimaxlab.smoothing.curvature import compute_curvature_ratio, estimate_curvature
from minimaxlab.smoothing.fitting import ClippedSmoother, fit_clipped_smoother
from minimaxlab.smoothing.windows import iterate_windows
from minimaxlab.validation import features
from minimaxlab.validation.arrays import check_column, check_finite, check_numeric_array
from minimaxlab.validation.duplicates import check_no_duplicates
from minimaxlab.validation.samples import check_labels
from minimaxlab.validation.scalars import check_finite_scalar, check_probability
from minimaxlab.validation.strata import Covariates, format_column_label
from minimaxlab.validation.tables import Columns, Table, count_rows

MIN_TREATED = 10
MIN_RANGE_FRACTION = 1e-3  # a singular design is attributed to a treated range narrower than this
SLICE_HALF_WIDTH = 0.125  # of a slice's histogram, as a fraction of the fixed covariate's range


class ResponseCurve(VersionedPickleMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """The mean outcome of the treated, as a smooth function of one or two covariates.

    If the covariates include every confounder, this is the mean outcome under treatment. The fit is
    a Bayesian average of splines, clipped into an interval that Lepski's rule selects at each point.
    The clip gives any smoother the adaptive rate, however rare treatment becomes.

    Parameters
    ----------
    smoother : scikit-learn regressor, optional
        Replaces the splines. In each stratum, a clone is fitted to an array of the treated
        rows' continuous columns.
    strata : list of column names or positions, optional
        Numeric columns to treat as categories. Text, categories and columns with two values always
        are. Each combination of categories has a separate curve.

    Attributes
    ----------
    curvature_ : float, or ndarray of shape (2,)
        The fitted curve's largest second derivative at the scales that the data resolve, in the form
        that `band` takes. `band` accepts it, but the true curvature is often larger.
    covariates_ : tuple
        The names or positions of the continuous columns.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Present if X had names.

    Examples
    --------
    >>> import numpy as np
    >>> from minimaxlab.estimators import ResponseCurve
    >>> rng = np.random.default_rng(0)
    >>> age = rng.uniform(20, 70, (5000, 1))
    >>> treated = rng.random(5000) < (age[:, 0] - 20) / 50  # rare at low ages
    >>> y = np.sin(age[:, 0] / 10) + rng.normal(0, 0.5, 5000)
    >>> curve = ResponseCurve().fit(age, y, treated=treated)
    >>> curve.predict([30, 60]).round(1)
    array([ 0.1, -0.3])
    >>> band = curve.band(age, curvature=0.01)
    >>> bool(np.all((band.low < np.sin(age[:, 0] / 10)) & (np.sin(age[:, 0] / 10) < band.high)))
    True
    """

    # Metadata routing passes `treated` to both methods, with no call of `set_*_request`.
    __metadata_request__fit: ClassVar = {"treated": True}
    __metadata_request__score: ClassVar = {"treated": True}

    def __init__(
        self, smoother: BaseEstimator | None = None, *, strata: Iterable[Hashable] | None = None
    ) -> None:
        self.smoother = smoother
        self.strata = strata

    def fit(self, X: Table, y: ArrayLike, treated: ArrayLike | None = None) -> Self:
        """Fit the curve.

        Parameters
        ----------
        X : frame or array of shape (n, n_columns)
            One or two continuous columns, on any scale, and any number of categorical ones.
        y : array-like of shape (n,)
            The outcomes. Those of untreated rows are not read, and may be missing.
        treated : array-like of shape (n,), optional
            Booleans, or zeros and ones; by default all rows. The others only widen the curve's range.
        """
        self.__dict__.pop("_curves", None)  # a failed fit must not leave the previous one in use
        if self.smoother is not None and not hasattr(self.smoother, "predict"):
            raise ValueError(f"smoother must be a scikit-learn regressor; got {self.smoother!r}")
        check_labels(X=X, y=y, treated=treated)
        columns = features.validate_columns(self, X, reset=True)
        is_treated = features.validate_treated(treated, count_rows(columns))
        outcomes = features.validate_outcome(y, is_treated)
        if is_treated.sum() < MIN_TREATED:
            raise ValueError(
                f"X must have at least {MIN_TREATED} treated rows; got {is_treated.sum()} sample(s)"
            )
        self._covariates = Covariates.from_columns(
            columns, () if self.strata is None else self.strata
        )
        self.covariates_ = self._covariates.continuous
        self._check_dimension()
        self._covariates.check_smoother(self.smoother, columns)
        self._outcome_name = str(getattr(y, "name", None) or "outcome")
        self._has_untreated_outcomes = bool(np.any(np.isfinite(outcomes) & ~is_treated))
        self._is_binary = bool(np.all((outcomes == 0) | (outcomes == 1) | ~is_treated))
        self._curves = [
            self._fit_stratum(stratum, x, outcomes[row_mask], is_treated[row_mask])
            for stratum, row_mask, x in self._split_strata(columns)
        ]
        return self

    @property
    def curvature_(self) -> float | Array:
        check_is_fitted(self)
        curvature: Array = np.max([curve.curvature for curve in self._curves], axis=0)
        return curvature if len(curvature) > 1 else float(curvature[0])

    def predict(self, X: Table) -> Array:
        """The curve at the rows of X. Outside the range of the training data it is constant."""
        check_is_fitted(self)
        columns = features.validate_columns(self, X, reset=False)
        values = np.empty(count_rows(columns))
        for stratum, row_mask, x in self._split_strata(columns):
            values[row_mask] = self._predict_stratum(stratum, x)
        return values

    def score(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        treated: ArrayLike | None = None,
    ) -> float:
        """The coefficient of determination, R², on the treated rows.

        Parameters
        ----------
        X, y
            As in `fit`.
        sample_weight : array-like of shape (n,), optional
        treated : array-like of shape (n,), optional
            As in `fit`; by default the rows whose `y` is not missing. It is required if `fit` was
            given outcomes of untreated rows. A search passes it on under metadata routing.
        """
        check_is_fitted(self)
        if treated is None and self._has_untreated_outcomes:
            raise ValueError(
                "treated is required, since y in fit had outcomes of untreated rows; got None. In a"
                " search or a Pipeline, call sklearn.set_config(enable_metadata_routing=True), or"
                " set y to NaN in the untreated rows"
            )
        check_labels(X=X, y=y, sample_weight=sample_weight, treated=treated)
        predictions = self.predict(X)
        row_count = len(predictions)
        if treated is None:
            treated = ~np.isnan(check_column(y, "y", row_count))
        is_treated = features.validate_treated(treated, row_count)
        if is_treated.sum() < 2:
            raise ValueError(f"treated must select at least 2 rows; got {is_treated.sum()}")
        outcomes = features.validate_outcome(y, is_treated)[is_treated]
        if sample_weight is not None:
            sample_weight = check_column(sample_weight, "sample_weight", row_count)[is_treated]
        return float(r2_score(outcomes, predictions[is_treated], sample_weight=sample_weight))

    def band(self, X: Table, *, curvature: ArrayLike, confidence_level: float = 0.95) -> Band:
        """A simultaneous confidence band, over all strata, for every response within `curvature`.

        Parameters
        ----------
        X : frame or array of shape (n_points, n_columns)
            The points at which to evaluate the band.
        curvature : float, or one float for each continuous column
            A bound on the absolute second derivative, in units of y over the column's units
            squared. With two columns, the second derivative along a vector v must be at most
            ``curvature[0] * v[0]**2 + curvature[1] * v[1]**2``. Data can refute a bound but never
            confirm one, so there is no default.
        confidence_level : float, default 0.95

        Returns
        -------
        Band
            Its `estimate` is the prediction, clipped into the band. For a 0/1 outcome it is in [0, 1].

        Raises
        ------
        ValueError
            If the data contradict `curvature`, or the treated rows have a constant outcome or
            collinear covariates.
        """
        check_is_fitted(self)
        columns = features.validate_columns(self, X, reset=False)
        bound = self._check_curvature(curvature)
        level = check_probability(confidence_level, "confidence_level")
        values = np.empty((3, count_rows(columns)))
        for stratum, row_mask, x in self._split_strata(columns):
            values[:, row_mask] = self._compute_band(stratum, x, bound, level)
        estimate, low, high = values
        assumption = f"if the curvature is at most {_format_numbers(bound)}"
        return Band(estimate, low, high, level, assumption)

    def plot(
        self,
        *,
        curvature: ArrayLike | None = None,
        confidence_level: float = 0.95,
        along: Hashable | None = None,
        at: float | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw each stratum's curve, above a histogram of the treated observations.

        Parameters
        ----------
        curvature, confidence_level
            As in `band`. If `curvature` is None, no band is drawn.
        along : column name or position, optional
            The horizontal axis; by default the first continuous column.
        at : float, optional
            The value of the other continuous column; by default its mean among the treated.
        ax : matplotlib Axes, optional

        Returns
        -------
        matplotlib Axes
        """
        check_is_fitted(self)
        names, curves = self.covariates_, self._curves
        if along is not None and along not in names:
            raise ValueError(f"along must be one of {list(names)}; got {along!r}")
        if at is not None and len(names) == 1:
            raise ValueError(f"at must be None if X has one continuous column; got {at!r}")
        axis = 0 if along is None else names.index(along)
        fixed_axis = len(names) - 1 - axis
        level = check_probability(confidence_level, "confidence_level")
        bound = None if curvature is None else self._check_curvature(curvature)
        cell_means = np.vstack([curve.low + curve.span * curve.fit.bins.x for curve in curves])
        count = np.concatenate([curve.fit.bins.count for curve in curves])
        fixed_value = (
            np.average(cell_means[:, fixed_axis], weights=count)
            if at is None
            else check_finite_scalar(at, "at")
        )
        ax = plotting.get_or_create_axes(ax)
        for stratum, curve in enumerate(curves):
            x = np.full((300, len(names)), fixed_value)
            x[:, axis] = curve.low[axis] + curve.span[axis] * np.linspace(0, 1, len(x))
            values: Array | Band = self._predict_stratum(stratum, x)
            if bound is not None:
                estimate, low, high = self._compute_band(stratum, x, bound, level)
                values = Band(estimate, low, high, level, "")
            label = self._covariates.format_stratum(self._covariates.strata[stratum])
            plotting.draw_curve(ax, x[:, axis], values, label or "estimate")
        titles = []
        if bound is not None:
            titles.append(f"{100 * level:g}% band for curvature {_format_numbers(bound)}")
        if len(names) == 2:
            half_width = SLICE_HALF_WIDTH * max(curve.span[fixed_axis] for curve in curves)
            count = count * (np.abs(cell_means[:, fixed_axis] - fixed_value) <= half_width)
            titles.append(f"{format_column_label(names[fixed_axis])} = {fixed_value:.4g}")
        xlabel = format_column_label(names[axis])
        ax.set(xlabel=xlabel, ylabel=self._outcome_name, title="; ".join(titles))
        limits = min(c.low[axis] for c in curves), max((c.low + c.span)[axis] for c in curves)
        plotting.draw_histogram(
            ax, cell_means[count > 0, axis], limits, count=count[count > 0], label="treated"
        )
        return ax

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_curves")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.categorical = True
        tags.non_deterministic = any(
            name.endswith("random_state") and value is None
            for name, value in self.get_params().items()
        )
        return tags

    def _predict_stratum(self, stratum: int, x: Array) -> Array:
        return self._clip_probabilities(self._curves[stratum].predict(x))

    def _clip_probabilities(self, values: Array) -> Array:
        """`values`, clipped to [0, 1] if every treated outcome is 0 or 1."""
        return values.clip(0, 1) if self._is_binary else values

    def _split_strata(self, columns: Columns) -> Iterator[tuple[int, Mask | slice, Array]]:
        """For each non-empty stratum: its index, its row mask and its continuous columns."""
        x, strata = self._covariates.encode(columns)
        for stratum in np.flatnonzero(np.bincount(strata)):
            row_mask = strata == stratum if self._covariates.categorical else slice(None)
            yield int(stratum), row_mask, x[row_mask]

    def _check_dimension(self) -> None:
        if not self.covariates_:
            names = [encoder.name for encoder in self._covariates.categorical]
            raise ValueError(
                f"X has no continuous column: each of {names} is text, a"
                " category or has at most two values. Convert one to numbers, or take group means"
            )
        if len(self.covariates_) > 2:
            raise ValueError(
                f"X has {len(self.covariates_)} continuous columns, {list(self.covariates_)}, and the"
                " maximum is 2. Drop some, list the categorical ones in `strata`, or use"
                " EffectProjection, which adjusts for any number"
            )

    def _format_stratum(self, stratum: int) -> str:
        label = self._covariates.format_stratum(self._covariates.strata[stratum])
        return f" where {label}" if label else ""

    def _fit_stratum(self, stratum: int, x: Array, y: Array, treated: Mask) -> _ScaledCurve:
        row_indices = np.flatnonzero(treated)
        if len(row_indices) < MIN_TREATED:
            raise ValueError(
                f"each stratum of X must have at least {MIN_TREATED} treated rows; got"
                f" {len(row_indices)}{self._format_stratum(stratum)}. Merge that category with"
                " another or drop its rows; if the column holds numbers as text, convert it"
            )
        low, span, x, y = x.min(axis=0), np.ptp(x, axis=0), x[row_indices], y[row_indices]
        for name, column in zip(self.covariates_, x.T, strict=True):
            if not np.ptp(column):
                raise ValueError(
                    f"column {name!r} of X must vary among the treated rows"
                    f"{self._format_stratum(stratum)}; got the constant {column[0]:g}. Drop the"
                    " column, or those rows"
                )
        check_no_duplicates(x, y)
        centre, scale = y.mean(), y.std() or 1.0
        fit = fit_clipped_smoother((x - low) / span, (y - centre) / scale)
        learner = None if self.smoother is None else clone(self.smoother).fit(x, y)
        return _ScaledCurve(fit, low, span, centre, scale, learner)

    def _check_curvature(self, curvature: ArrayLike) -> Array:
        """One bound for each continuous column, which no stratum contradicts."""
        bound, dim = check_numeric_array(curvature, "curvature"), len(self.covariates_)
        if bound.shape not in [(), (dim,)] or not np.all((bound >= 0) & (bound < np.inf)):
            raise ValueError(
                f"curvature must be a finite number, at least 0, or one for each of"
                f" {list(self.covariates_)}; got {curvature!r}"
            )
        bound = np.broadcast_to(bound, dim)
        for stratum, curve in enumerate(self._curves):
            ratio, location = curve.compute_curvature_ratio(bound)
            if ratio > 1:
                coordinates = ", ".join(
                    f"{format_column_label(name)} = {value:.4g}"
                    for name, value in zip(self.covariates_, location, strict=True)
                )
                minimum = (
                    f"at least {_format_numbers(ratio * bound)}" if ratio < 1e50 else "above 0"
                )
                raise ValueError(
                    f"the data contradict a curvature of {_format_numbers(bound)}: near {coordinates}"
                    f"{self._format_stratum(stratum)}, it is {minimum}. Increase curvature; the"
                    f" fitted curvature_ is {_format_numbers(self.curvature_)}"
                )
        return bound

    def _compute_band(self, stratum: int, x: Array, curvature: Array, level: float) -> Array:
        """The estimate and both endpoints. Strata are independent, so their levels multiply."""
        curve = self._curves[stratum]
        if not np.ptp(curve.fit.outcome_range):
            raise ValueError(
                f"{self._outcome_name} is {curve.centre:g} in every treated row"
                f"{self._format_stratum(stratum)}, so the variance of y cannot be estimated. Pool"
                " those rows with others or, for zero events, use a binomial confidence limit"
            )
        try:
            low, high = curve.compute_band(x, curvature, 1 - level ** (1 / len(self._curves)))
        except SingularDesignError:
            raise ValueError(self._describe_singular_design(stratum, x)) from None
        return self._clip_probabilities(np.array([curve.predict(x).clip(low, high), low, high]))

    def _describe_singular_design(self, stratum: int, x: Array) -> str:
        curve, subject = self._curves[stratum], f"the treated rows{self._format_stratum(stratum)}"
        bins = curve.fit.bins
        observed_points = curve.low + curve.span * bins.x[bins.count > 0]
        query_points = np.vstack([x, curve.low, curve.low + curve.span])
        fractions = np.ptp(observed_points, axis=0) / np.ptp(query_points, axis=0)
        axis, names = fractions.argmin(), [format_column_label(name) for name in self.covariates_]
        if len(names) == 2 and fractions[axis] > MIN_RANGE_FRACTION:
            return (
                f"{names[0]} and {names[1]} in X are collinear, or nearly so, among {subject}, so"
                " the band's design matrix is singular. Drop one of the two columns"
            )
        return (
            f"{names[axis]} in X ranges from {query_points[:, axis].min():.4g} to"
            f" {query_points[:, axis].max():.4g}, but {subject} lie between about"
            f" {observed_points[:, axis].min():.4g} and {observed_points[:, axis].max():.4g},"
            " so the band's design matrix is singular. Drop the outlying rows, or take logarithms"
        )


@dataclass(frozen=True)
class _ScaledCurve:
    """One stratum's fit on the unit cube, and the affine maps to the data's units."""

    fit: ClippedSmoother
    low: Array
    span: Array
    centre: float
    scale: float
    learner: Any

    @cached_property
    def curvature(self) -> Array:
        return np.asarray(estimate_curvature(self.fit) * self.scale / self.span**2)

    def predict(self, x: Array) -> Array:
        points, predictions = ((x - self.low) / self.span).clip(0, 1), None
        if self.learner is not None:
            predictions = check_column(
                self.learner.predict(self.low + self.span * points), "prediction", len(x)
            )
            check_finite(predictions, "the smoother's prediction")
            predictions = (predictions - self.centre) / self.scale
        return self.centre + self.scale * self.fit.predict(points, predictions)

    def compute_band(self, x: Array, curvature: Array, alpha: float) -> Array:
        points, bound = (x - self.low) / self.span, self._scale_curvature(curvature)
        endpoints = compute_band(self.fit.bins, self.fit.noise, points, bound, alpha)
        return self.centre + self.scale * endpoints

    def compute_curvature_ratio(self, curvature: Array) -> tuple[float, Array]:
        levels = iterate_windows(self.fit.bins, self.fit.noise.variances)
        bound = self._scale_curvature(curvature)
        ratio, location = compute_curvature_ratio(levels, self.fit.noise, bound)
        return ratio, self.low + self.span * location

    def _scale_curvature(self, curvature: Array) -> Array:
        return np.asarray(curvature * self.span**2 / self.scale)


def _format_numbers(numbers: ArrayLike) -> str:
    return " and ".join(f"{number:.3g}" for number in np.atleast_1d(numbers))
