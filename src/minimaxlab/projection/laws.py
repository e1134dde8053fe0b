"""Laws of (X, W, Y) with finitely many covariate values and outcomes ±1.

The arrays hold floats, or `fractions.Fraction` objects, in which case the arithmetic is exact.
"""

from numbers import Rational
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from minimaxlab.numerics.arrays import Integers
from minimaxlab.validation.arrays import check_numeric_array
from minimaxlab.validation.scalars import check_integer

Numbers = NDArray[Any]  # floats or fractions

# The four values of (W, Y). A score or a count has one column for each.
TREATED = np.array([1, 1, 0, 0])
OUTCOME = np.array([1, -1, 1, -1])


def check_exact_or_float(values: ArrayLike, name: str) -> Numbers:
    """Fractions and integers as they are, and anything else as floats."""
    float_values, array = check_numeric_array(values, name), np.asarray(values)
    if np.isnan(float_values).any():
        return float_values
    if array.dtype.kind in "biu":
        return array.astype(np.int64)
    is_exact = array.dtype == object and all(isinstance(value, Rational) for value in array.flat)
    return array if is_exact else float_values


class FiniteLaw:
    """X takes its i-th value with probability ``mass[i]``, and there has e, m0 and m1 as given.

    A scalar denotes a constant function. Leading axes make a batch of laws.
    """

    def __init__(
        self,
        mass: ArrayLike,
        *,
        propensity: ArrayLike,
        control_mean: ArrayLike = 0,
        treated_mean: ArrayLike = 0,
    ) -> None:
        self.mass = check_exact_or_float(mass, "mass")
        if self.mass.ndim != 1 or not (all(self.mass >= 0) and abs(self.mass.sum() - 1) < 1e-9):
            raise ValueError(
                f"mass must be a vector of probabilities that sum to 1; got {self.mass}"
            )
        self.propensity = self._check_values(propensity, "propensity", 0)
        self.control_mean = self._check_values(control_mean, "control_mean", -1)
        self.treated_mean = self._check_values(treated_mean, "treated_mean", -1)

    @property
    def effect(self) -> Numbers:
        """τ = m1 − m0."""
        return np.asarray(self.treated_mean - self.control_mean)

    @property
    def conditional_probabilities(self) -> Numbers:
        """P(W, Y | X): shape (values of X, 4)."""
        e = self.propensity[..., None]
        mean = np.where(TREATED, self.treated_mean[..., None], self.control_mean[..., None])
        return np.asarray(np.where(TREATED, e, 1 - e) * (1 + mean * OUTCOME) / 2)

    @property
    def probabilities(self) -> Numbers:
        """P(X, W, Y): shape (values of X, 4)."""
        return self.mass[:, None] * self.conditional_probabilities

    def compute_conditional_mean(self, score: Numbers) -> Numbers:
        """E[score | X], by summing over the four values of (W, Y)."""
        return np.asarray((self.conditional_probabilities * score).sum(axis=-1))

    def compute_norm(self, values: Numbers, power: float = 2) -> Numbers:
        """The norm in L^power(P_X) of functions of X, along the last axis."""
        return np.asarray((np.abs(values) ** power @ self.mass) ** (1 / power))

    def draw_counts(self, rng: np.random.Generator, size: int, *, n: int) -> Integers:
        """The counts of each (X, W, Y) in `size` samples of size n. The cost does not depend on n."""
        # The sampler branches at probability 1/2, where rounding error would change the draw.
        probabilities = np.round(self.probabilities.astype(float), 13)
        counts = rng.multinomial(
            check_integer(n, "n", minimum=1), probabilities.ravel() / probabilities.sum(), size
        )
        return counts.reshape(size, *probabilities.shape)

    def _check_values(self, values: ArrayLike, name: str, minimum: int) -> Numbers:
        array = check_exact_or_float(values, name)
        if array.shape[-1:] not in ((), self.mass.shape):
            raise ValueError(f"{name} needs {len(self.mass)} values; got shape {array.shape}")
        invalid_values = array[~((array >= minimum) & (array <= 1))]
        if invalid_values.size:
            raise ValueError(f"{name} must lie in [{minimum}, 1]; got {invalid_values[0]}")
        return np.broadcast_to(array, array.shape or self.mass.shape)
