"""The two laws of Lemma 6, which no test distinguishes reliably, and the divergence between them."""

import itertools
import math
from dataclasses import dataclass
from functools import cache, reduce

import numpy as np
from scipy.integrate import solve_ivp

from minimaxlab.numerics.arrays import Array
from minimaxlab.numerics.bumps import compute_bump_peak, evaluate_bump
from minimaxlab.numerics.divergences import compute_bernoulli_kl
from minimaxlab.numerics.holder import compute_holder_degree
from minimaxlab.numerics.quadrature import build_composite_rule, build_graded_gauss_rule
from minimaxlab.overlap.propensities import Radial
from minimaxlab.overlap.rates import compute_effective_dimension


@dataclass(frozen=True)
class BumpPair:
    """Y(1)/B is Bernoulli(θ0) under P0, and Bernoulli(θ0 + a h^β ψ((x − x0)/h)) under P1.

    Both share the radial propensity `law`, whose centre is x0 (Definition 11).
    """

    law: Radial
    beta: float
    baseline: float
    amplitude: float
    mesh: float

    @property
    def height(self) -> float:
        return float(self.amplitude * self.mesh**self.beta)

    def compute_perturbation(self, x: Array) -> Array:
        """The success probability under P1 minus that under P0: shape (..., d) to (...)."""
        return np.asarray(
            self.height * evaluate_bump((x - self.law.centre) / self.mesh).prod(axis=-1)
        )

    def compute_kl(self, *, order: int = 64) -> float:
        """KL(P0 ‖ P1) = ∫ e(x) KL(θ0 ‖ θ0 + perturbation(x)) dx, by quadrature over shells at x0."""
        extents, rule = self._compute_extents(), build_graded_gauss_rule(order)
        radius, weights = build_composite_rule(rule, self._compute_breakpoints())
        kl_integral = 0.0
        for axis, face_counts in enumerate((radius < extents[..., None]).sum(axis=1)):
            # On a face of the shell one coordinate equals the radius, and the others lie within.
            bump_values, quadrature_weights = (
                evaluate_bump(radius)[:, None],
                np.ones((len(radius), 1)),
            )
            for left, right in np.delete(extents, axis, axis=0):
                breakpoints = [
                    -np.minimum(radius, left),
                    np.zeros_like(radius),
                    np.minimum(radius, right),
                ]
                z, dz = build_composite_rule(rule, np.stack(breakpoints, axis=-1))
                bump_values = (bump_values[:, :, None] * evaluate_bump(z)[:, None]).reshape(
                    len(radius), -1
                )
                quadrature_weights = (quadrature_weights[:, :, None] * dz[:, None]).reshape(
                    len(radius), -1
                )
            face_integral = (
                compute_bernoulli_kl(self.baseline, self.height * bump_values) * quadrature_weights
            ).sum(axis=1)
            kl_integral += (
                face_counts * face_integral * self.law.evaluate_at_radius(self.mesh * radius)
            ) @ weights
        return float(kl_integral * self.mesh**self.law.dim)

    def compute_kl_by_series(self) -> float:
        """KL(P0 ‖ P1) by an independent method: a power series in the bump's height.

        Its terms contain the moments ∫ e ψ^k, which an adaptive ODE solver accumulates outwards.
        """
        theta, extents = self.baseline, self._compute_extents()
        decay_ratio = self.height / min(theta, 1 - theta)
        if decay_ratio > 0.75:
            raise ValueError(
                f"height={self.height:g} is too tall for the series: the maximum is"
                f" 0.75 min(baseline, 1 − baseline), with baseline={theta:g}"
            )
        k = np.arange(2, 3 + math.ceil(-32 / math.log(decay_ratio)))
        scale = float(self.law.evaluate_at_radius(np.array(self.mesh)))

        def compute_derivative(radius: float, state: Array, face_counts: Array) -> Array:
            axis_integrals = state.reshape(-1, len(k))[1:]  # ∫ ψ^k along each axis, up to `radius`
            rates = face_counts[:, None] * evaluate_bump(np.array(radius)) ** k
            shell_integrand = sum(
                r * np.delete(axis_integrals, i, axis=0).prod(axis=0) for i, r in enumerate(rates)
            )
            return np.append(
                self.law.evaluate_at_radius(np.array(self.mesh * radius)) / scale * shell_integrand,
                rates,
            )

        state = np.zeros((self.law.dim + 1) * len(k))
        for interval in itertools.pairwise(self._compute_breakpoints()):
            face_counts = (extents > interval[0]).sum(axis=1)
            solution = solve_ivp(
                compute_derivative,
                interval,
                state,
                "DOP853",
                args=(face_counts,),
                rtol=1e-13,
                atol=1e-18,
            )
            state = solution.y[:, -1]
        series_terms = (
            theta * (-self.height / theta) ** k + (1 - theta) * (self.height / (1 - theta)) ** k
        )
        return float(series_terms / k @ state[: len(k)] * scale * self.mesh**self.law.dim)

    def _compute_extents(self) -> Array:
        """How far the bump extends inside the cube, in units of h: shape (d, 2), left and right."""
        boundary_distances: Array = np.stack([self.law.centre, 1 - self.law.centre], axis=1)
        return np.minimum(1, boundary_distances / self.mesh)

    def _compute_breakpoints(self) -> Array:
        return np.unique(np.append(self._compute_extents(), 0))


@dataclass(frozen=True)
class PairConstants:
    """The constants that the proof of Lemma 6 chooses: θ0, a, K_KL and c."""

    baseline: float
    amplitude: float
    kl_constant: float
    mesh_factor: float

    @classmethod
    def from_paper(
        cls, *, dim: int, beta: float, gamma: float, bound: float = 1.0, radius: float = 1.0
    ) -> PairConstants:
        """`bound` is B and `radius` is L."""
        degree = compute_holder_degree(beta)
        norms = [compute_bump_derivative_norm(dim, order) for order in range(degree + 2)]
        bump_radius = max(sum(norms[:-1]), 2 * max(norms[-2:]))
        baseline = min(1 / 4, radius / (4 * bound))
        amplitude = min(baseline / 2, radius / (4 * bound * bump_radius))
        kl_constant = 2 / baseline * 2 ** compute_effective_dimension(dim, gamma)
        return cls(baseline, amplitude, kl_constant, 1 / (8 * (kl_constant * amplitude**2 + 1)))


@cache
def compute_bump_derivative_norm(dim: int, order: int) -> float:
    """M_k: the largest norm of the k-th derivative of ψ, as a multilinear form on the sup norm.

    Beyond one dimension it is maximised on a grid of one orthant, of 400² points for d = 2.
    """
    if dim == 1 or order == 0:
        return compute_bump_peak(order)
    z = np.linspace(0, 1, round(160_000 ** (1 / dim)))

    def evaluate_partial_derivative(axes: tuple[int, ...]) -> Array:
        return np.ravel(
            reduce(np.multiply.outer, (evaluate_bump(z, axes.count(i)) for i in range(dim)))
        )

    partial_derivatives = np.array(
        [evaluate_partial_derivative(axes) for axes in itertools.product(range(dim), repeat=order)]
    )
    # A multilinear form peaks at sign vectors, and flipping a whole vector changes only its sign.
    signs = [
        (1, *remaining_signs) for remaining_signs in itertools.product((1, -1), repeat=dim - 1)
    ]
    direction_tuples = itertools.combinations_with_replacement(np.array(signs), order)
    return float(
        max(
            np.abs(reduce(np.kron, vectors) @ partial_derivatives).max()
            for vectors in direction_tuples
        )
    )


def compute_two_point_bound(separation: float, sample_kl: float) -> float:
    """Le Cam and Pinsker: a lower bound on the maximum E|error| of two laws, given n·KL."""
    return separation / 2 * max(0.0, 1 - math.sqrt(max(sample_kl, 0) / 2))
