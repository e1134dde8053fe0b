"""The conditions of Dorn (2026), as Definition 9 and Proposition 2 restate them.

Dorn's covariates and the two regression curves are defined on [−1, 1]^d. A `Propensity` is defined
on the unit cube, and is evaluated through z = 2x − 1.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import hyp1f1

from minimaxlab.numerics.arrays import Array, Mask, build_product_grid
from minimaxlab.numerics.holder import compute_top_seminorm
from minimaxlab.numerics.partitions import build_midpoints
from minimaxlab.overlap.masses import compute_mass_below
from minimaxlab.overlap.propensities import Propensity
from minimaxlab.validation.arrays import check_cube_points
from minimaxlab.validation.scalars import check_positive

Curve = Callable[[Array], Array]  # on [−1, 1]^d: shape (..., d) to (...)


def evaluate_zero_curve(z: Array) -> Array:
    return np.zeros(z.shape[:-1])


@dataclass(frozen=True)
class GaussianLaw:
    """Z uniform on [−1, 1]^d, A Bernoulli(e), and Y normal with its arm's mean and sd `sigma`."""

    propensity: Propensity
    treated_mean: Curve = evaluate_zero_curve
    control_mean: Curve = evaluate_zero_curve
    sigma: float = 1.0

    def __post_init__(self) -> None:
        check_positive(sigma=self.sigma)
        self.propensity.check_uniform()

    def draw_sample(self, rng: np.random.Generator, *shape: int) -> tuple[Array, Mask, Array]:
        """Observations (Z, A, Y). Z has shape (*shape, d), and A and Y have shape `shape`."""
        x = rng.random((*shape, self.propensity.dim))
        z, treated = 2 * x - 1, rng.random(shape) < self.propensity(x)
        mean = np.where(treated, self.treated_mean(z), self.control_mean(z))
        return z, treated, mean + self.sigma * rng.standard_normal(shape)


@dataclass(frozen=True)
class DornConstants:
    """A family's common constants: β, γ, q (`order`), M (`moment`), L0 (`seminorm`) and C."""

    beta: float
    gamma: float
    order: float
    moment: float
    seminorm: float
    tail_constant: float

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            lower_bound = {"gamma": 1, "order": 3}.get(name, 0)
            if not lower_bound < value < math.inf:
                raise ValueError(f"{name} must be finite and exceed {lower_bound}; got {value}")


def compute_gaussian_moment(mean: float, sigma: float, order: float) -> float:
    """``E|Y|^q`` for Y normal, by Kummer's function. It increases with ``|mean|``."""
    central_moment = (
        (2 * sigma**2) ** (order / 2) * math.gamma((order + 1) / 2) / math.sqrt(math.pi)
    )
    return float(central_moment * hyp1f1(-order / 2, 0.5, -((mean / sigma) ** 2) / 2))


def compute_condition_ratios(
    law: GaussianLaw, constants: DornConstants, *, bins: int
) -> dict[str, float]:
    """The ratio of the two sides of each global condition; a value of at most 1 satisfies it.

    - ``moment``: ``sup E[|Y|^q | Z, A = 1]`` over M^q.
    - ``variance``: Var μ(Z) over M.
    - ``smoothness``: the larger top seminorm of the two curves, over L0.
    - ``tail``: the largest P{e ≤ t} over C t^(γ − 1), for t^(γ − 1) from 1/16 to 1.

    All come from a grid of `bins` cells per axis. Doubling `bins` estimates the error.
    Keep bins^β well below 1e16, or the seminorm's differences are rounding noise.
    The seminorm uses the sup distance, which is exact for d = 1 and otherwise overstates Dorn's
    Euclidean one by at most d^((β − m)/2).
    """
    dim = law.propensity.dim
    centres = 2 * build_midpoints(bins, dim) - 1
    grid = build_product_grid([np.linspace(-1, 1, bins + 1)] * dim)
    mean_values = [f(grid).reshape((bins + 1,) * dim) for f in (law.treated_mean, law.control_mean)]
    moment = compute_gaussian_moment(
        float(np.abs(mean_values[0]).max()), law.sigma, constants.order
    )
    seminorm = max(compute_top_seminorm(values, 2 / bins, constants.beta) for values in mean_values)
    tail_constant = compute_min_tail_constant(law.propensity, constants.gamma, bins=bins)
    return {
        "moment": moment / constants.moment**constants.order,
        "variance": float(law.treated_mean(centres).var()) / constants.moment,
        "smoothness": seminorm / constants.seminorm,
        "tail": tail_constant / constants.tail_constant,
    }


def compute_min_tail_constant(law: Propensity, gamma: float, *, bins: int) -> float:
    """The largest P{e ≤ t} / t^(γ − 1), for t^(γ − 1) = 2/32, 3/32, …, 1, by the midpoint rule.

    The thresholds include the maximum propensity on the grid, to detect the atom at a cap.
    """
    x = build_midpoints(bins, law.dim)
    thresholds = np.append(np.linspace(1 / 16, 1, 31) ** (1 / (gamma - 1)), law(x).max())
    return float(np.max(compute_mass_below(law, thresholds, x) / thresholds ** (gamma - 1)))


def compute_degenerate_mass(law: Propensity, *, bins: int) -> float:
    """P{e(X) is 0 or 1}, by the midpoint rule. Dorn requires it to be zero.

    An even number of `bins` keeps the nodes off the cube's centre, where a radial law vanishes.
    """
    x = build_midpoints(bins, law.dim)
    propensity = law(x)
    return float(np.mean(law.evaluate_density(x) * ((propensity <= 0) | (propensity >= 1))))


def compute_anti_concentration(
    law: Propensity, centre: Sequence[float], radius: float, *, rho: float, bins: int
) -> float:
    """Definition 9's ratio: P{e(X) ≥ ρ sup e, given that X is in the Euclidean ball}.

    The ball is in the unit cube's coordinates and is truncated by its faces; on Dorn's cube it has
    twice the radius. The supremum is pointwise, over a grid that includes the centre and the boundary.
    Each half of a chord has `bins` cells. They are graded towards the axes through `centre`, to
    resolve a thin strip there. Doubling `bins` estimates the error.
    """
    ball_centre = check_cube_points([centre], "centre", law.dim)[0]
    check_positive(radius=radius, rho=rho)
    edges = np.linspace(0, 1, bins + 1) ** 3
    x, weights = _build_ball_rule(ball_centre, radius, (edges[1:] + edges[:-1]) / 2, np.diff(edges))
    corners, _ = _build_ball_rule(ball_centre, radius, edges, np.ones_like(edges))
    return float(
        np.average(law(x) >= rho * law(corners).max(), weights=weights * law.evaluate_density(x))
    )


def _build_ball_rule(
    centre: Array, radius: float, nodes: Array, weights: Array
) -> tuple[Array, Array]:
    """A quadrature rule on the ball within the unit cube, iterated over coordinate chords."""
    offsets, quadrature_weights = np.zeros((1, 0)), np.ones(1)
    for c in centre:
        half_chord = np.sqrt(np.maximum(radius**2 - (offsets**2).sum(axis=1), 0))[:, None]
        left, right = np.minimum(half_chord, c), np.minimum(half_chord, 1 - c)
        axis_offsets = np.hstack([-left * nodes, right * nodes])
        quadrature_weights = (
            quadrature_weights[:, None] * np.hstack([left * weights, right * weights])
        ).ravel()
        offsets = np.column_stack(
            [np.repeat(offsets, axis_offsets.shape[1], axis=0), axis_offsets.ravel()]
        )
    return centre + offsets, quadrature_weights
