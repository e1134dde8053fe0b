"""The bias and variance of truncated weights, in closed form, when w = (1 − γ) x^(−γ)."""

import math
from dataclasses import dataclass

from scipy.optimize import minimize_scalar
from scipy.special import exprel


@dataclass(frozen=True)
class Truncation:
    """The law of min(w, T) under a uniform source, for the ratio of `PowerShift`."""

    gamma: float
    threshold: float

    def __post_init__(self) -> None:
        if not 0 < self.gamma < 1:
            raise ValueError(f"gamma must lie strictly between 0 and 1; got {self.gamma}")
        if not 1 - self.gamma <= self.threshold < math.inf:
            raise ValueError(
                f"threshold must be finite and at least 1 - gamma = {1 - self.gamma:g};"
                f" got {self.threshold}"
            )

    @property
    def source_tail(self) -> float:
        """P0(w > T) = ((1 − γ)/T)^(1/γ), which is also the point at which w = T."""
        return float(((1 - self.gamma) / self.threshold) ** (1 / self.gamma))

    @property
    def target_tail(self) -> float:
        """``P*(w > T)``, of order T^(−α) with α = (1 − γ)/γ."""
        return float(self.source_tail ** (1 - self.gamma))

    @property
    def truncated_mass(self) -> float:
        """E0(w − T)₊, the target mass that truncation removes."""
        return self.gamma * self.target_tail

    @property
    def second_moment(self) -> float:
        """E0 min(w, T)²."""
        log_inverse_tail = -math.log(self.source_tail)
        # The integral of x^(−2γ) from `source_tail` to 1, in a form that is valid at γ = 1/2 too.
        integral = log_inverse_tail * float(exprel((2 * self.gamma - 1) * log_inverse_tail))
        return self.threshold**2 * self.source_tail + (1 - self.gamma) ** 2 * integral

    @property
    def variance(self) -> float:
        """Var0 min(w, T)."""
        return self.second_moment - (1 - self.truncated_mass) ** 2

    def compute_rmse(self, n: float) -> float:
        """The root mean squared error at sample size n, when the residual is g = 1 everywhere."""
        return math.sqrt(self.truncated_mass**2 + 2 * self.variance / n)


def find_best_threshold(gamma: float, n: float) -> float:
    """The T between 1 and n that minimises `Truncation.compute_rmse`."""
    result = minimize_scalar(
        lambda log_t: math.log(Truncation(gamma, math.exp(log_t)).compute_rmse(n)),
        bounds=(0, math.log(n)),
        options={"xatol": 1e-8},
    )
    return math.exp(result.x)
