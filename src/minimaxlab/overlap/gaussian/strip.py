"""The treated design near the centre of the thin strip (Proposition 1), at any scale.

The *corner cube* is ``[½, ½ + h]^d``, with coordinates ``z = (x − ½)/h``. It belongs to every dyadic
mesh. By symmetry, its even moments are also those of the paper's box ``‖x − ½‖_∞ ≤ h``.
"""

import math
from collections.abc import Sequence

import numpy as np

from minimaxlab.numerics.polynomials import evaluate_monomials, list_multi_indices
from minimaxlab.numerics.quadrature import build_gauss_rule, build_tensor_rule
from minimaxlab.overlap.equal_cell.local_systems import CellMeans
from minimaxlab.overlap.equal_cell.template import Template
from minimaxlab.overlap.propensities import Propensity, ThinStrip

MIN_MESH = 2.0**-40  # near ½, float64 cannot resolve a finer cube's microcells


def compute_treated_moment(law: ThinStrip, mesh: float, alpha: Sequence[int]) -> float:
    """``E[z^α | A = 1, X in the corner cube]``, in closed form. The derivation is ours.

    With δ = d/(γ − 1), the integral of ``z^α e`` over the cube is ``Π 1/(α_i + 1)`` times::

        (2h)^δ (|α| + d)/(|α| + d + δ) + ¼ h^((a − 1)(α₂ + 1)) (α₁ + 1)/(α₁ + 1 + a(α₂ + 1))

    This needs a ≥ 1, and ``(2h)^δ ≤ 3/4`` so that the propensity is not clipped at 1.
    """
    delta, a = law.dim / (law.gamma - 1), law.exponent
    if len(alpha) != law.dim or min(alpha) < 0:
        raise ValueError(f"alpha must be {law.dim} non-negative powers; got {alpha}")
    if not a >= 1:
        raise ValueError(f"law.exponent must be at least 1; got {a}")
    if not (mesh > 0 and (2 * mesh) ** delta <= 0.75):
        raise ValueError(f"mesh must be positive, with (2·mesh)^{delta:g} ≤ 3/4; got {mesh}")

    def integrate_monomial(powers: Sequence[int]) -> float:
        order, z1_order, z2_order = sum(powers) + law.dim, powers[0] + 1, powers[1] + 1
        radial_integral = (2 * mesh) ** delta * order / (order + delta)
        strip_integral = mesh ** ((a - 1) * z2_order) * z1_order / (z1_order + a * z2_order) / 4
        return float((radial_integral + strip_integral) / math.prod(power + 1 for power in powers))

    return integrate_monomial(alpha) / integrate_monomial([0] * law.dim)


def compute_pooled_means(
    law: ThinStrip, mesh: float, degree: int, response: Sequence[int]
) -> CellMeans:
    """The population moments of ordinary least squares in the corner cube, for ``Y = z^response``.

    The whole cube is one cell, so that every treated observation has the same weight.
    """
    powers = [
        compute_treated_moment(law, mesh, alpha)
        for alpha in list_multi_indices(law.dim, 2 * degree)
    ]
    responses = [
        compute_treated_moment(law, mesh, [i + j for i, j in zip(alpha, response, strict=True)])
        for alpha in list_multi_indices(law.dim, degree)
    ]
    return CellMeans(law.dim, degree, *(np.reshape(m, (1, -1, 1)) for m in (powers, responses)))


def compute_microcell_means(
    law: Propensity, mesh: float, template: Template, response: Sequence[int]
) -> CellMeans:
    """The population moments of Algorithm 2 in the corner cube, for ``Y = z^response``."""
    if not MIN_MESH <= mesh <= 0.5:
        raise ValueError(f"mesh must be from 2^-40 to 1/2; got {mesh}")
    if not law.dim == template.dim == len(response):
        raise ValueError(
            "law.dim, template.dim and len(response) must be equal;"
            f" got {law.dim}, {template.dim} and {len(response)}"
        )
    offsets, weights = build_tensor_rule(build_gauss_rule(8), law.dim)
    z = template.nodes[:, None] + template.eta * (offsets - 0.5)
    treated_weights = weights * law(0.5 + mesh * z) * law.evaluate_density(0.5 + mesh * z)
    treated_weights /= treated_weights.sum(axis=1, keepdims=True)
    y = np.prod(z ** np.array(response), axis=-1)
    powers = np.einsum("ln,lnk->lk", treated_weights, evaluate_monomials(z, 2 * template.degree))
    responses = np.einsum("ln,lnk->lk", treated_weights * y, evaluate_monomials(z, template.degree))
    return CellMeans(law.dim, template.degree, powers[..., None], responses[..., None])
