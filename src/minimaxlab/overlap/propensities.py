"""Laws of (X, A) on the unit cube with P{e(X) ≤ t} ≤ C t^(γ − 1), and their treated masses."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from minimaxlab.numerics.arrays import Array, Mask
from minimaxlab.numerics.quadrature import (
    Rule,
    build_composite_rule,
    build_gauss_rule,
    build_graded_gauss_rule,
    build_tensor_rule,
)
from minimaxlab.validation.arrays import check_cube_points, check_numeric_array
from minimaxlab.validation.scalars import check_finite_scalar, check_integer, check_positive

POINT_BATCH_SIZE = 2**18
BOX_BATCH_SIZE = 2**9
MAX_POINTS_PER_BOX = 2**23


class Propensity(ABC):
    """A propensity e, with the constants γ, C and c_f of its model class."""

    tail_constant: float = 1.0
    density_floor: float = 1.0

    def __init__(self, dim: int, gamma: float) -> None:
        self.dim, self.gamma = (
            check_integer(dim, "dim", minimum=1),
            check_finite_scalar(gamma, "gamma"),
        )
        if self.gamma <= 1:
            raise ValueError(f"gamma must be finite and exceed 1; got {gamma}")

    @abstractmethod
    def __call__(self, x: Array) -> Array:
        """e(x): shape (..., d) to (...)."""

    def evaluate_density(self, x: Array) -> Array:
        """The covariate density f(x); uniform unless a subclass overrides it."""
        return np.ones(x.shape[:-1])

    def check_uniform(self) -> None:
        if self.density_floor != 1:
            raise ValueError(
                f"sampling requires uniform covariates, so density_floor must be 1;"
                f" got {self.density_floor}"
            )

    def ceiling(self, low: Array, high: Array) -> Array:
        """An upper bound on e in each box. A tighter bound makes rejection sampling faster."""
        return np.ones(low.shape[:-1])

    def treated_mass(self, low: Array, high: Array, *, refinement: int = 1) -> Array:
        """P(A = 1, X in box) for boxes with corners of shape (..., d).

        The change on doubling `refinement` estimates the error.
        """
        rule = build_graded_gauss_rule(24 * refinement)
        return integrate_boxes(lambda x: self(x) * self.evaluate_density(x), low, high, rule)

    def _check_points(self, x: ArrayLike) -> Array:
        points = check_numeric_array(x, "x")
        if points.shape[-1:] != (self.dim,):
            raise ValueError(f"x must have shape (..., {self.dim}); got {points.shape}")
        return points


class Constant(Propensity):
    """Strict overlap: e ≡ `level`, which meets the tail bound for every γ.

    Parameters
    ----------
    dim : int
        The number of covariates.
    gamma : float, default 2
        The tail exponent, above 1, of the class that the law is placed in.
    level : float, default 0.5
        The probability of treatment: above 0, and at most 1.

    Examples
    --------
    >>> Constant(1, level=0.25)([[0.1], [0.9]])
    array([0.25, 0.25])
    """

    def __init__(self, dim: int, gamma: float = 2.0, level: float = 0.5) -> None:
        super().__init__(dim, gamma)
        self.level = check_finite_scalar(level, "level")
        if not 0 < self.level <= 1:
            raise ValueError(f"level must be a probability, above 0 and at most 1; got {level}")
        self.tail_constant = self.level ** (1 - self.gamma)

    def __call__(self, x: Array) -> Array:
        return np.full(self._check_points(x).shape[:-1], self.level)

    def ceiling(self, low: Array, high: Array) -> Array:
        return self(low)

    def treated_mass(self, low: Array, high: Array, *, refinement: int = 1) -> Array:
        return np.asarray(self.level * (high - low).prod(axis=-1))


class Radial(Propensity):
    """e = F(R)^(1/(γ − 1)), where R = ‖x − centre‖_∞ and F is its law (Definition 11).

    The tail bound holds with equality and C = 1, wherever the centre is.

    Parameters
    ----------
    centre : sequence of float
        The point of the unit cube at which e is zero.
    gamma : float
        The tail exponent, above 1. The nearer it is to 1, the weaker the overlap.

    Examples
    --------
    >>> Radial([0.5], gamma=2)([[0.5], [0.75], [1.0]])
    array([0. , 0.5, 1. ])
    """

    def __init__(self, centre: Sequence[float], gamma: float) -> None:
        self.centre = check_cube_points(centre, "centre", 1).flatten()
        super().__init__(len(self.centre), gamma)

    def evaluate_at_radius(self, radius: Array) -> Array:
        side_lengths = (np.minimum(radius, c) + np.minimum(radius, 1 - c) for c in self.centre)
        return np.asarray(reduce(np.multiply, side_lengths) ** (1 / (self.gamma - 1)))

    def __call__(self, x: Array) -> Array:
        x = self._check_points(x)
        distances = (np.abs(x[..., axis] - c) for axis, c in enumerate(self.centre))
        return self.evaluate_at_radius(reduce(np.maximum, distances))

    def ceiling(self, low: Array, high: Array) -> Array:
        return self.evaluate_at_radius(
            np.maximum(high - self.centre, self.centre - low).max(axis=-1)
        )

    def treated_mass(self, low: Array, high: Array, *, refinement: int = 1) -> Array:
        min_distances = np.maximum(np.maximum(low - self.centre, self.centre - high), 0)
        max_distances = np.maximum(high - self.centre, self.centre - low)
        min_radius, max_radius = (
            min_distances.max(axis=-1, keepdims=True),
            max_distances.max(axis=-1, keepdims=True),
        )
        kink_radii = np.concatenate([self.centre, 1 - self.centre])
        is_nonsmooth = (
            ((max_distances > min_radius).sum(axis=-1) > 1)  # on a ridge of the sup norm
            | ((min_radius < kink_radii) & (kink_radii < max_radius)).any(axis=-1)
            | (min_radius < 20 * (high - low)).any(axis=-1)  # near the zero of e
        )
        mass = np.empty(is_nonsmooth.shape)
        mass[~is_nonsmooth] = integrate_boxes(
            self, low[~is_nonsmooth], high[~is_nonsmooth], build_gauss_rule(4 * refinement)
        )
        low, high, shell_masses = (
            low[is_nonsmooth],
            high[is_nonsmooth],
            np.empty(np.count_nonzero(is_nonsmooth)),
        )
        for start in range(0, len(low), BOX_BATCH_SIZE):
            batch = slice(start, start + BOX_BATCH_SIZE)
            shell_masses[batch] = self._integrate_shells(low[batch], high[batch], refinement)
        mass[is_nonsmooth] = shell_masses
        return mass

    def _integrate_shells(self, low: Array, high: Array, refinement: int) -> Array:
        """∫ e(t) dV(t), where V(t) is the volume of the part of a box within radius t."""
        low, high = low - self.centre, high - self.centre
        kink_radii = np.tile(np.concatenate([[0], self.centre, 1 - self.centre]), (len(low), 1))
        breaks = np.sort(np.hstack([np.abs(low), np.abs(high), kink_radii]))
        radius, weights = build_composite_rule(build_graded_gauss_rule(24 * refinement), breaks)
        t, low, high = radius[..., None], low[:, None], high[:, None]
        lengths = np.maximum(np.minimum(high, t) - np.maximum(low, -t), 0)
        face_counts = 1.0 * ((low < t) & (t < high)) + ((low < -t) & (-t < high))
        area = sum(
            face_counts[..., axis] * np.delete(lengths, axis, axis=-1).prod(axis=-1)
            for axis in range(self.dim)
        )
        return np.asarray((self.evaluate_at_radius(radius) * area * weights).sum(axis=-1))


class ThinStrip(Propensity):
    """The radial law at the centre, plus 1/4 where ``|x₂ − ½| ≤ |x₁ − ½|^a`` (Definition 10).

    Parameters
    ----------
    dim : int
        The number of covariates, at least 2.
    gamma : float
        The tail exponent, above 1.
    exponent : float
        a, which is positive. The paper takes it between 1 and 1 + d/(γ − 1).

    Examples
    --------
    >>> ThinStrip(2, gamma=2, exponent=1.5)([[0.75, 0.5], [0.5, 0.75]])
    array([0.5 , 0.25])
    """

    def __init__(self, dim: int, gamma: float, exponent: float) -> None:
        super().__init__(dim, gamma)
        if self.dim < 2:
            raise ValueError(f"dim must be at least 2 for a thin strip; got {dim}")
        self.exponent = check_finite_scalar(exponent, "exponent")
        check_positive(exponent=self.exponent)
        self.radial = Radial([0.5] * self.dim, gamma)

    def compute_half_width(self, x: Array) -> Array:
        return np.asarray(np.abs(x[..., 0] - 0.5) ** self.exponent)

    def __call__(self, x: Array) -> Array:
        x = self._check_points(x)
        is_in_strip = np.abs(x[..., 1] - 0.5) <= self.compute_half_width(x)
        return np.minimum(1, self.radial(x) + is_in_strip / 4)

    def intersects_strip(self, low: Array, high: Array) -> Mask:
        max_half_width = np.maximum(self.compute_half_width(low), self.compute_half_width(high))
        return np.asarray(np.maximum(low[..., 1] - 0.5, 0.5 - high[..., 1]) < max_half_width)

    def ceiling(self, low: Array, high: Array) -> Array:
        return self.radial.ceiling(low, high) + self.intersects_strip(low, high) / 4

    def treated_mass(self, low: Array, high: Array, *, refinement: int = 1) -> Array:
        mass = self.radial.treated_mass(low, high, refinement=refinement)
        intersection_mask = self.intersects_strip(low, high)

        def evaluate_strip_integrand(unit_nodes: Array, low: Array, high: Array) -> Array:
            x = low + (high - low) * unit_nodes
            # The second coordinate runs over the strip alone, so that no node straddles its edge.
            lower_edge = np.maximum(low[..., 1], 0.5 - self.compute_half_width(x))
            height = np.maximum(
                np.minimum(high[..., 1], 0.5 + self.compute_half_width(x)) - lower_edge, 0
            )
            x[..., 1] = lower_edge + height * unit_nodes[:, 1]
            return np.asarray(np.minimum(0.25, 1 - self.radial(x)) * height)

        low, high = low[intersection_mask], high[intersection_mask]
        base_volume = np.delete(high - low, 1, axis=-1).prod(axis=-1)
        mass[intersection_mask] += base_volume * _compute_box_means(
            evaluate_strip_integrand, low, high, build_gauss_rule(6 * refinement)
        )
        return mass


def integrate_boxes(
    function: Callable[[Array], Array], low: Array, high: Array, rule: Rule
) -> Array:
    """The integral over each box, by the product of a rule on [0, 1]."""
    means = _compute_box_means(
        lambda unit_nodes, a, b: function(a + (b - a) * unit_nodes), low, high, rule
    )
    return np.asarray(means * (high - low).prod(axis=-1))


def _compute_box_means(
    function: Callable[[Array, Array, Array], Array], low: Array, high: Array, rule: Rule
) -> Array:
    """The mean of ``function(unit, low, high)`` over the unit cube, in batches of boxes."""
    dim, means = low.shape[-1], np.empty(low.shape[:-1])
    if not means.size:
        return means
    if len(rule[0]) ** dim > MAX_POINTS_PER_BOX:
        raise ValueError(
            f"dim={dim} is too large: the quadrature rule needs {len(rule[0])}^{dim} points per box,"
            f" and the limit is {MAX_POINTS_PER_BOX}"
        )
    nodes, weights = build_tensor_rule(rule, dim)
    low, high = low.reshape(-1, 1, dim), high.reshape(-1, 1, dim)
    batch_size = max(1, POINT_BATCH_SIZE // len(weights))
    for start in range(0, len(low), batch_size):
        batch = slice(start, start + batch_size)
        means.reshape(-1)[batch] = function(nodes, low[batch], high[batch]) @ weights
    return means
