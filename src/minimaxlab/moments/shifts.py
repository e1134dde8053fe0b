"""Pairs of source and target densities on the unit cube."""

import math
from abc import ABC, abstractmethod

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri, spherical_jn

from minimaxlab.numerics.arrays import Array
from minimaxlab.numerics.lacunary import LacunarySeries
from minimaxlab.numerics.quadrature import (
    Rule,
    build_composite_rule,
    build_gauss_rule,
    build_tensor_rule,
)
from minimaxlab.validation.arrays import check_column
from minimaxlab.validation.scalars import check_integer


class Shift(ABC):
    """A source density p0 on the unit cube, which the data follow, and a target density p*.

    Subclass it, and set `dim` if it is not 1. Both densities must integrate to 1.

    Examples
    --------
    >>> import numpy as np
    >>> from minimaxlab.moments import Shift
    >>> class LinearShift(Shift):
    ...     def source(self, x):
    ...         return np.ones(x.shape[:-1])
    ...     def target(self, x):
    ...         return 2 * x[..., 0]
    ...     def sample_source(self, rng, *shape):
    ...         return rng.random((*shape, 1))
    >>> LinearShift().ratio(np.array([[0.25], [1.0]]))
    array([0.5, 2. ])
    """

    dim: int = 1

    @abstractmethod
    def source(self, x: Array) -> Array:
        """p0(x): shape (..., d) to (...)."""

    @abstractmethod
    def target(self, x: Array) -> Array:
        """p*(x): shape (..., d) to (...)."""

    @abstractmethod
    def sample_source(self, rng: np.random.Generator, *shape: int) -> Array:
        """Independent draws from p0, of shape ``(*shape, d)``."""

    def ratio(self, x: Array) -> Array:
        """The likelihood ratio w = p*/p0."""
        return self.target(x) / self.source(x)

    def target_rule(self, order: int, breaks: Array) -> Rule:
        """Nodes and weights for E*[g], by a Gauss rule on each box between the `breaks`."""
        nodes, weights = build_tensor_rule(
            build_composite_rule(build_gauss_rule(order), breaks), self.dim
        )
        return nodes, weights * check_column(self.target(nodes), "the target density", len(nodes))

    def exact_order(self, degree: int) -> int | None:
        """The order at which `target_rule` is exact for pieces of this degree, if any is known."""
        return None


class PolynomialShift(Shift):
    """Independent coordinates with p0 = 3/2 − x and p* = 12x²(1 − x), so that B = 2.25^d."""

    def __init__(self, dim: int) -> None:
        self.dim = check_integer(dim, "dim", minimum=1)

    def source(self, x: Array) -> Array:
        return np.asarray((1.5 - x).prod(axis=-1))

    def target(self, x: Array) -> Array:
        return np.asarray((12 * x**2 * (1 - x)).prod(axis=-1))

    def sample_source(self, rng: np.random.Generator, *shape: int) -> Array:
        return 1.5 - np.sqrt(2.25 - 2 * rng.random((*shape, self.dim)))

    def exact_order(self, degree: int) -> int:
        return (degree + 3) // 2 + 1

    def compute_second_moment(self, series: LacunarySeries) -> float:
        """E*[f²] for f = 2 + the mean of W(x_j), in closed form, with no quadrature."""
        coefficients = np.append(series.coefficients, series.coefficients.conj()) / 2
        omega = np.append(series.frequencies, -series.frequencies)
        first_moment = (coefficients @ self._compute_characteristic_function(omega)).real
        second_moment = (
            coefficients
            @ self._compute_characteristic_function(omega[:, None] + omega)
            @ coefficients
        ).real
        return float((2 + first_moment) ** 2 + (second_moment - first_moment**2) / self.dim)

    @staticmethod
    def _compute_characteristic_function(omega: Array) -> np.typing.NDArray[np.complex128]:
        """E* exp(iωX), from the Legendre expansion p* = P0 + 0.6 P1 − P2 − 0.6 P3."""
        legendre_terms = enumerate([1, 0.6, -1, -0.6])
        expansion_sum = sum(c * 1j**k * spherical_jn(k, omega / 2) for k, c in legendre_terms)
        return np.asarray(np.exp(0.5j * omega) * expansion_sum)


class UniformSource(Shift):
    """A shift on the unit interval with p0 = 1, so that the ratio is the target density."""

    def source(self, x: Array) -> Array:
        return np.ones(x.shape[:-1])

    def sample_source(self, rng: np.random.Generator, *shape: int) -> Array:
        return 1 - rng.random((*shape, 1))  # never 0, where a ratio may be infinite


class ExponentialShift(UniformSource):
    """p* proportional to exp(tilt · x), so that the log-odds of the target are linear in x."""

    def __init__(self, tilt: float) -> None:
        if not 0 < abs(tilt) < 700:
            raise ValueError(f"tilt must satisfy 0 < |tilt| < 700; got {tilt}")
        self.tilt = tilt

    def target(self, x: Array) -> Array:
        return np.asarray(self.tilt * np.exp(self.tilt * x[..., 0]) / math.expm1(self.tilt))

    def sample_target(self, rng: np.random.Generator, *shape: int) -> Array:
        """Independent draws from p*, of shape ``(*shape, 1)``."""
        return np.asarray(np.log1p(rng.random((*shape, 1)) * math.expm1(self.tilt)) / self.tilt)


class PowerShift(UniformSource):
    """p* = (1 − γ) x^(−γ), an unbounded ratio. Its variance is infinite from γ = 1/2."""

    def __init__(self, gamma: float) -> None:
        if not 0 < gamma < 1:
            raise ValueError(f"gamma must lie strictly between 0 and 1; got {gamma}")
        self.gamma = gamma

    def target(self, x: Array) -> Array:
        with np.errstate(divide="ignore"):
            return np.asarray((1 - self.gamma) * x[..., 0] ** -self.gamma)

    def target_rule(self, order: int, breaks: Array) -> Rule:
        """A Gauss rule in the target's quantiles, which is exact for step functions."""
        quantile_levels, weights = build_composite_rule(
            build_gauss_rule(order), breaks ** (1 - self.gamma)
        )
        return quantile_levels[:, None] ** (1 / (1 - self.gamma)), weights

    def exact_order(self, degree: int) -> int | None:
        return None if degree else 1


class CappedPowerShift(UniformSource):
    """p* proportional to max(x, cap_point)^(−γ): `PowerShift` capped so that w ≤ `bound`."""

    def __init__(self, gamma: float, bound: float) -> None:
        if not 0 < gamma < 1:
            raise ValueError(f"gamma must lie strictly between 0 and 1; got {gamma}")
        if not 1 < bound < math.inf:
            raise ValueError(f"bound must be finite and greater than 1; got {bound}")
        self.gamma, self.bound = gamma, bound

        def compute_mass_residual(log_cap_point: float) -> float:
            cap_point = math.exp(log_cap_point)
            return bound * (math.pow(cap_point, gamma) - gamma * cap_point) / (1 - gamma) - 1

        self.cap_point = math.exp(brentq(compute_mass_residual, -700, 0))

    def target(self, x: Array) -> Array:
        return np.asarray(self.bound * np.maximum(x[..., 0] / self.cap_point, 1) ** -self.gamma)

    def compute_moment(self, power: float, end: Array | float = 1.0) -> Array:
        """E*[X^power; X < end], for power > γ − 1."""
        scaled_x, exponent = np.divide(end, self.cap_point), power + 1 - self.gamma
        capped_part = np.minimum(scaled_x, 1) ** (power + 1) / (power + 1)
        tail_part = (np.maximum(scaled_x, 1) ** exponent - 1) / exponent
        return np.asarray(self.bound * self.cap_point ** (power + 1) * (capped_part + tail_part))

    def target_rule(self, order: int, breaks: Array) -> Rule:
        """A Gauss rule in the target's quantiles, which is exact for step functions."""
        quantile_levels, weights = build_composite_rule(
            build_gauss_rule(order), self.compute_moment(0, breaks)
        )
        mass, exponent = quantile_levels / (self.bound * self.cap_point), 1 - self.gamma
        scaled_x = np.where(mass < 1, mass, (exponent * mass + self.gamma) ** (1 / exponent))
        return np.minimum(self.cap_point * scaled_x, 1)[:, None], weights

    def exact_order(self, degree: int) -> int | None:
        return None if degree else 1


class BoxShift(Shift):
    """A target uniform on [0, V], where p0 = `density` and w = `bound`; so V = 1/(bound · density).

    The source is uniform on (V, 1] too, with the remaining mass.
    """

    def __init__(self, bound: float, density: float = 1.0) -> None:
        if not (bound >= 1 and (bound * density > 1 or bound == density == 1)):
            raise ValueError(
                f"bound must be at least 1, and density above 1/bound; got {bound=}, {density=}"
            )
        self.bound, self.density, self.volume = bound, density, 1 / (bound * density)

    def source(self, x: Array) -> Array:
        outer_density = (1 - 1 / self.bound) / (1 - self.volume) if self.volume < 1 else 0.0
        return np.where(x[..., 0] <= self.volume, self.density, outer_density)

    def target(self, x: Array) -> Array:
        return np.asarray((x[..., 0] <= self.volume) / self.volume)

    def sample_source(self, rng: np.random.Generator, *shape: int) -> Array:
        quantile_levels = rng.random((*shape, 1))
        return np.asarray(np.interp(quantile_levels, [0, 1 / self.bound, 1], [0, self.volume, 1]))

    def target_rule(self, order: int, breaks: Array) -> Rule:
        return super().target_rule(order, np.append(breaks[breaks < self.volume], self.volume))

    def exact_order(self, degree: int) -> int:
        return degree // 2 + 1


class NormalShift(Shift):
    """Two normal laws truncated to [0, 1], each given as (mean, standard deviation) untruncated."""

    def __init__(self, source: tuple[float, float], target: tuple[float, float]) -> None:
        for name, (mean, standard_deviation) in {"source": source, "target": target}.items():
            if not (0 <= mean <= 1 and standard_deviation > 0):
                raise ValueError(
                    f"{name} must have a mean in [0, 1] and a positive standard deviation;"
                    f" got ({mean}, {standard_deviation})"
                )
        self.source_parameters, self.target_parameters = source, target

    def source(self, x: Array) -> Array:
        return self._compute_truncated_density(x[..., 0], *self.source_parameters)

    def target(self, x: Array) -> Array:
        return self._compute_truncated_density(x[..., 0], *self.target_parameters)

    def sample_source(self, rng: np.random.Generator, *shape: int) -> Array:
        mean, standard_deviation = self.source_parameters
        quantile_levels = rng.uniform(
            ndtr(-mean / standard_deviation), ndtr((1 - mean) / standard_deviation), (*shape, 1)
        )
        return np.asarray(np.clip(mean + standard_deviation * ndtri(quantile_levels), 0, 1))

    @property
    def bound(self) -> float:
        """B = sup w. The log-ratio is quadratic, so its maximum is at 0, at 1 or at its vertex."""
        (m0, s0), (m1, s1) = self.source_parameters, self.target_parameters
        vertex = (m1 * s0**2 - m0 * s1**2) / (s0**2 - s1**2) if s0 != s1 else 0.0
        return float(self.ratio(np.array([[0], [np.clip(vertex, 0, 1)], [1]])).max())

    @staticmethod
    def _compute_truncated_density(x: Array, mean: float, standard_deviation: float) -> Array:
        mass = ndtr((1 - mean) / standard_deviation) - ndtr(-mean / standard_deviation)
        kernel = np.exp(-(((x - mean) / standard_deviation) ** 2) / 2)
        return np.asarray(kernel / (math.sqrt(2 * math.pi) * standard_deviation * mass))
