"""Treated responses of known smoothness, outcome distributions, and full samples."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from minimaxlab.numerics.arrays import Array, Mask
from minimaxlab.overlap.propensities import Propensity
from minimaxlab.validation.arrays import check_numeric_array
from minimaxlab.validation.scalars import check_finite_scalar, check_integer, check_positive

Response = Callable[[Array], Array]  # μ1: shape (..., d) to (...)


@dataclass(frozen=True)
class Flat:
    """A constant response, which the estimator fits without bias.

    Examples
    --------
    >>> Flat(0.4)([[0.1], [0.9]])
    array([0.4, 0.4])
    """

    level: float = 0.5

    def __post_init__(self) -> None:
        _check_finite_fields(self, "level")

    def __call__(self, x: Array) -> Array:
        return np.full(check_numeric_array(x, "x").shape[:-1], self.level)


@dataclass(frozen=True)
class Cusp:
    """``0.3 + 0.2·x₁ + height·|x₁ − ½|^β``, whose smoothness is exactly β.

    An even power would be a polynomial, so it takes the sign of x₁ − ½. Like every response,
    it takes points along the last axis: n points in d = 1 have shape (n, 1).

    Examples
    --------
    >>> Cusp(beta=2)([[0.0], [0.5], [1.0]])
    array([0.05, 0.4 , 0.75])
    """

    beta: float
    height: float = 1.0

    def __post_init__(self) -> None:
        _check_finite_fields(self, "beta", "height")
        check_positive(beta=self.beta)

    def __call__(self, x: Array) -> Array:
        x = check_numeric_array(x, "x")
        offset = x[..., 0] - 0.5
        sign = np.sign(offset) if self.beta % 2 == 0 else 1
        return np.asarray(0.3 + 0.2 * x[..., 0] + self.height * sign * np.abs(offset) ** self.beta)


@dataclass(frozen=True)
class Gaussian:
    """Y = μ1(X) + N(0, sd²).

    Examples
    --------
    >>> Gaussian(Cusp(2), sd=0.1).spread(np.array([0.2, 0.5]))
    array([0.1, 0.1])
    """

    response: Response
    sd: float

    def __post_init__(self) -> None:
        _check_callable(self.response)
        _check_finite_fields(self, "sd")
        if self.sd < 0:
            raise ValueError(f"sd must be at least 0; got {self.sd:g}")

    def spread(self, mean: Array) -> Array:
        """The standard deviation of Y where its mean is `mean`."""
        return np.full(mean.shape, self.sd)

    def draw(self, rng: np.random.Generator, mean: Array) -> Array:
        return mean + self.sd * rng.standard_normal(mean.shape)


@dataclass(frozen=True)
class Bernoulli:
    """Y is `scale` with probability μ1(X)/scale, and 0 otherwise.

    Examples
    --------
    >>> Bernoulli(Cusp(2)).spread(np.array([0.2, 0.5]))
    array([0.4, 0.5])
    """

    response: Response
    scale: float = 1.0

    def __post_init__(self) -> None:
        _check_callable(self.response)
        _check_finite_fields(self, "scale")
        check_positive(scale=self.scale)

    def spread(self, mean: Array) -> Array:
        """The standard deviation of Y where its mean is `mean`."""
        self._check_mean(mean)
        return np.sqrt(mean * (self.scale - mean))

    def draw(self, rng: np.random.Generator, mean: Array) -> Array:
        self._check_mean(mean)
        return np.where(self.scale * rng.random(mean.shape) < mean, self.scale, 0.0)

    def _check_mean(self, mean: Array) -> None:
        is_invalid = (mean < 0) | (mean > self.scale)
        if is_invalid.any():
            raise ValueError(
                f"response must lie between 0 and scale = {self.scale:g}; got {mean[is_invalid][0]:g}"
            )


Outcomes = Gaussian | Bernoulli


def draw_rows(
    rng: np.random.Generator, n: int, law: Propensity, outcomes: Outcomes
) -> tuple[Array, Mask, Array]:
    """A sample (X, A, Y) with uniform covariates. Y is NaN where A = 0.

    Examples
    --------
    >>> from minimaxlab.overlap.propensities import Constant
    >>> law, outcomes = Constant(1, level=1), Gaussian(Flat(0.4), sd=0)
    >>> x, treated, y = draw_rows(np.random.default_rng(0), 3, law, outcomes)
    >>> x.shape, y
    ((3, 1), array([0.4, 0.4, 0.4]))
    """
    n = check_integer(n, "n", minimum=0)
    law.check_uniform()
    x = rng.random((n, law.dim))
    treated = rng.random(n) < law(x)
    treated_indices = np.flatnonzero(treated)
    y = np.full(n, np.nan)
    y[treated_indices] = outcomes.draw(rng, response_at(outcomes, x.take(treated_indices, axis=0)))
    return x, treated, y


def response_at(outcomes: Outcomes, x: Array) -> Array:
    """μ1 at points of shape (..., d). It may be the user's own function, so it is checked."""
    values = check_numeric_array(outcomes.response(x), "response")
    if values.shape != x.shape[:-1]:
        raise ValueError(
            "response must map points of shape (..., d) to values of shape (...); it mapped"
            f" {x.shape} to {values.shape}"
        )
    if not np.isfinite(values).all():
        point = x[~np.isfinite(values)][0].tolist()
        value = values[~np.isfinite(values)][0]
        raise ValueError(f"response must be finite; got {value} at x = {point}")
    return values


def _check_finite_fields(instance: object, *names: str) -> None:
    for name in names:
        object.__setattr__(instance, name, check_finite_scalar(getattr(instance, name), name))


def _check_callable(response: object) -> None:
    if not callable(response):
        raise ValueError(f"response must be a function of x, such as Flat(0.5); got {response!r}")
