"""The two stages: a fit with its target moment, and the importance-weighted correction."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from minimaxlab.moments.learners import Piecewise
from minimaxlab.moments.powers import raise_to_power
from minimaxlab.moments.shifts import Shift
from minimaxlab.nuisance.models import Regressor, fit_regressor, predict_finite
from minimaxlab.numerics.arrays import Array
from minimaxlab.numerics.quadrature import Rule, draw_sobol_nodes
from minimaxlab.validation.arrays import check_column, check_cube_points, check_points
from minimaxlab.validation.samples import check_sample, check_sample_size
from minimaxlab.validation.scalars import check_finite_scalar, check_integer

GAUSS_NODE_COUNT = 2**14  # for a learner that is not `Piecewise`
GAUSS_ORDERS = (2, 3)  # the difference between the two rules estimates the error
MAX_GAUSS_DIM = 4  # above it, a tensor rule has too few nodes per axis
SCRAMBLING_COUNT = 8
MAX_SOBOL_NODES = 2**19  # per scrambling


@dataclass(frozen=True, repr=False)
class MomentEstimate:
    """An estimate, and an estimate of its variance with f̂ and the weight function held fixed.

    Attributes
    ----------
    value : float
        The estimate.
    variance, standard_error : float
        They exclude the bias from truncation or from a misspecified ratio. They are often too
        small when the error of f̂ is confined to small regions with no second-stage observation.

    Examples
    --------
    >>> from minimaxlab.moments import MomentEstimate
    >>> MomentEstimate(value=4 / 3, variance=0.0004)
    estimate: 1.333 (standard error 0.020)
    """

    value: Array | float
    variance: Array | float

    @property
    def standard_error(self) -> Array | float:
        return self.variance**0.5

    def __repr__(self) -> str:
        value, error = self._format_number(self.value), self._format_number(self.standard_error)
        return f"estimate: {value} (standard error {error})"

    def _format_number(self, number: Array | float) -> str:
        """Round `number` to the second significant digit of the standard error."""
        if np.ndim(number) or not 0 < self.standard_error < math.inf:
            return str(number)
        return f"{number:,.{max(0, 1 - math.floor(math.log10(self.standard_error)))}f}"


@dataclass(frozen=True)
class FirstStage:
    """A fitted f̂ and its target moment E*[f̂^q], which alone is the one-stage estimator.

    `variance` is that of `moment`, from sampling the target or from quadrature.
    """

    model: Regressor
    power: int
    moment: Array | float
    variance: float = 0.0

    def calibrate(
        self, x: Array, y: Array, weights: Array, threshold: float = math.inf
    ) -> MomentEstimate:
        """Add the mean of min(w, T)·(y^q − f̂^q) over held-out data, with T the `threshold`.

        Leading axes are separate samples, or separate weights for one sample.
        """
        clipped_weights = clip_weights(weights, check_threshold(threshold))
        predictions = predict_finite(self.model, x.reshape(-1, x.shape[-1])).reshape(y.shape)
        correction_terms = clipped_weights * (
            raise_to_power(y, self.power) - raise_to_power(predictions, self.power)
        )
        variance = self.variance + correction_terms.var(axis=-1, ddof=1) / y.shape[-1]
        return MomentEstimate(self.moment + correction_terms.mean(axis=-1), variance)


def fit_first_stage(
    x: ArrayLike,
    y: ArrayLike,
    *,
    learner: Regressor,
    target: Shift | Rule,
    power: int,
    rng: int | np.random.Generator | None = 0,
) -> FirstStage:
    """Fit f̂ on all of `x`, and integrate f̂^q under the target.

    `target` is a `Shift`, or nodes and weights; weights of shape (k, nodes) give k moments at once.
    """
    points, values = check_sample(x, y, minimum=1)
    power = check_integer(power, "power", minimum=1)
    model = fit_regressor(learner, points, values)
    if isinstance(target, Shift):
        check_cube_points(points, "x", target.dim)
        integral = _integrate_gauss(model, target, power) or _integrate_sobol(
            model, target, power, rng
        )
        return FirstStage(model, power, *integral)
    nodes, weights = target
    return FirstStage(model, power, weights @ _predict_powers(model, nodes, power))


def fit_sampled_first_stage(
    x: ArrayLike, y: ArrayLike, x_target: ArrayLike, *, learner: Regressor, power: int
) -> FirstStage:
    """Fit f̂ on all of `x`, and average f̂^q over unlabelled target points."""
    points, values = check_sample(x, y, minimum=1)
    target_points = check_points(x_target, "x_target", points.shape[1])
    check_sample_size(len(target_points), "x_target", minimum=2)
    model = fit_regressor(learner, points, values)
    powers = _predict_powers(model, target_points, power)
    return FirstStage(model, power, powers.mean(), float(powers.var(ddof=1)) / len(powers))


def check_threshold(threshold: object) -> float:
    if isinstance(threshold, float | np.floating) and threshold == math.inf:
        return math.inf
    if not (number := check_finite_scalar(threshold, "threshold")) > 0:
        raise ValueError(f"threshold must be a positive number, or math.inf; got {threshold!r}")
    return number


def clip_weights(weights: Array, threshold: float) -> Array:
    clipped_weights = np.minimum(weights, threshold)
    if not clipped_weights.min() >= 0:
        raise ValueError(
            f"weights must not be negative or NaN; got {clipped_weights.min()}."
            " The source density must be positive"
        )
    if clipped_weights.max() == math.inf:
        raise ValueError(f"weights contains inf and {threshold=}: pass a finite threshold")
    return clipped_weights


def _predict_powers(model: Regressor, x: Array, power: int) -> Array:
    return raise_to_power(predict_finite(model, x), power)


def _integrate_gauss(model: Regressor, shift: Shift, power: int) -> tuple[float, float] | None:
    """The moment and its squared error, if a Gauss rule is exact or two of them agree.

    A `Piecewise` fit is integrated piece by piece: ignoring its jumps would limit the rate.
    """
    if isinstance(model, Piecewise):
        degree = power * model.degree
        if exact_order := shift.exact_order(degree):
            nodes, weights = shift.target_rule(exact_order, model.breaks)
            return float(weights @ _predict_powers(model, nodes, power)), 0.0
        rules = [
            shift.target_rule(degree // 2 + extra_order, model.breaks)
            for extra_order in GAUSS_ORDERS
        ]
    elif shift.dim <= MAX_GAUSS_DIM:
        panel_counts = [
            round(GAUSS_NODE_COUNT ** (1 / shift.dim) / order) for order in GAUSS_ORDERS
        ]
        rules = [
            shift.target_rule(order, np.linspace(0, 1, panel_count + 1))
            for order, panel_count in zip(GAUSS_ORDERS, panel_counts, strict=True)
        ]
    else:
        return None
    if not all(abs(weights.sum() - 1) < 1e-6 for _, weights in rules):
        return None  # the rules do not resolve the density
    values = [_predict_powers(model, nodes, power) for nodes, _ in rules]
    coarse_integral, fine_integral = (
        np.average(v, weights=w) for v, (_, w) in zip(values, rules, strict=True)
    )
    standard_deviation = math.sqrt(
        np.average((values[1] - fine_integral) ** 2, weights=rules[1][1])
    )
    has_converged = abs(fine_integral - coarse_integral) <= 1e-3 * standard_deviation + 1e-12 * abs(
        fine_integral
    )
    return (
        (float(fine_integral), float(fine_integral - coarse_integral) ** 2)
        if has_converged
        else None
    )


def _integrate_sobol(
    model: Regressor, shift: Shift, power: int, rng: int | np.random.Generator | None
) -> tuple[float, float]:
    """The moment and its variance by scrambled Sobol' nodes.

    The node count grows until each scrambling integrates the density to 1 within 1%, and their
    total effective sample size is at least `GAUSS_NODE_COUNT`.
    """
    rng, node_count = np.random.default_rng(rng), GAUSS_NODE_COUNT // 4
    while True:
        rules = []
        for _ in range(SCRAMBLING_COUNT):
            nodes = draw_sobol_nodes(shift.dim, node_count, rng)
            weights = (
                check_column(shift.target(nodes), "the target density", node_count) / node_count
            )
            if not (weights.min() >= 0 and weights.max() < math.inf):
                raise ValueError(
                    "shift.target must be finite and not negative; got values from"
                    f" {node_count * weights.min():g} to {node_count * weights.max():g}"
                )
            is_positive = weights > 1e-9 / node_count
            rules.append((nodes[is_positive], weights[is_positive]))
        masses = np.array([weights.sum() for _, weights in rules])
        max_mass_error = abs(masses - 1).max()
        has_enough_nodes = (
            max(weights @ weights for _, weights in rules) < SCRAMBLING_COUNT / GAUSS_NODE_COUNT
        )
        if (has_enough_nodes and max_mass_error < 0.01) or node_count == MAX_SOBOL_NODES:
            break
        node_count = min(4 * node_count, MAX_SOBOL_NODES)
    if not (abs(masses.mean() - 1) < 0.01 and max_mass_error < 0.1):
        raise ValueError(
            f"shift.target integrates to {masses.mean():.3g}, not 1, on"
            f" {SCRAMBLING_COUNT * node_count:,} nodes. Normalise it; or, if it is too concentrated for"
            " quadrature, use plug_in with target points"
        )
    moments = [np.average(_predict_powers(model, nodes, power), weights=w) for nodes, w in rules]
    return float(np.mean(moments)), float(np.var(moments, ddof=1)) / SCRAMBLING_COUNT
