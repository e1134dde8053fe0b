"""The polynomial template: tensor nodes, and the microcubes around them (Definitions 4 to 6)."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from minimaxlab.numerics.arrays import Array, build_product_grid
from minimaxlab.numerics.partitions import build_corners
from minimaxlab.numerics.polynomials import evaluate_monomials, list_multi_indices
from minimaxlab.validation.scalars import check_finite_scalar, check_integer

MAX_NODES = 1024
MAX_DEGREE = 6  # above it λ0 is smaller than the rounding error of a Gram matrix


@dataclass(frozen=True)
class Template:
    """J = (m + 1)^d nodes v = (l + 1)/(m + 2), each at the centre of a microcube of side `eta`.

    `Template.paper` has the paper's width, and `Template.wide` a far larger one with the same
    guarantee. `Template(dim, degree, eta)` takes any width that keeps the microcubes disjoint, and
    guarantees nothing about conditioning.

    Parameters
    ----------
    dim : int
        d, the number of covariates.
    degree : int
        m, from 1 to 6, with (m + 1)^d at most 1,024.
    eta : float
        The side of a microcube, strictly between 0 and 1/(m + 2).

    Examples
    --------
    >>> from minimaxlab.overlap import Template
    >>> round(Template.paper(dim=1, degree=1).eta, 4), Template.wide(dim=1, degree=1).eta
    (0.0065, 0.0978)
    """

    dim: int
    degree: int
    eta: float

    def __post_init__(self) -> None:
        validated_fields = (
            *_check_size(self.dim, self.degree),
            check_finite_scalar(self.eta, "eta"),
        )
        for name, value in zip(("dim", "degree", "eta"), validated_fields, strict=True):
            object.__setattr__(self, name, value)  # NumPy's narrow types would overflow
        if not 0 < self.eta < 1 / (self.degree + 2):
            raise ValueError(
                f"eta must lie strictly between 0 and 1/{self.degree + 2}, so that the microcubes"
                f" are disjoint; got {self.eta}"
            )

    @classmethod
    def paper(cls, dim: int, degree: int) -> Template:
        """The paper's width, η = min{1/(2(m + 2)), λ0/(1 + L_U)}."""
        dim, degree = _check_size(dim, degree)
        widest_template = cls(dim, degree, 1 / (2 * (degree + 2)))
        return cls(
            dim,
            degree,
            min(widest_template.eta, widest_template.lambda0 / (1 + widest_template.lipschitz)),
        )

    @classmethod
    def wide(cls, dim: int, degree: int, *, floor: float = 0.5) -> Template:
        """Wide microcubes in which every occupied design has λ_min ≥ floor · λ0 (ours).

        The default `floor` is Lemma 4's. A lower one, down to 0.01, gives wider microcubes and a
        worse constant in Theorem 1. The width is a multiple of 1e-4, and its proof is checked in
        exact arithmetic before it is returned. The degree may be up to 4, 3, 2 and 1 in
        dimensions 1, 2, 3 and 4; anything larger raises `ValueError`.
        """
        # Deferred, because it imports python-flint.
        from minimaxlab.overlap.equal_cell.widening import find_widest_certificate

        certificate = find_widest_certificate(
            *_check_size(dim, degree), check_finite_scalar(floor, "floor")
        )
        return cls(dim, degree, certificate.eta)

    @cached_property
    def nodes(self) -> Array:
        """The nodes, in lexicographic order: shape (J, d)."""
        return build_product_grid([np.arange(1, self.degree + 2) / (self.degree + 2)] * self.dim)

    @cached_property
    def lambda0(self) -> float:
        """λ0, the smallest eigenvalue of G0, the mean of U(v)U(v)ᵀ over the nodes."""
        # The singular value keeps twice as many digits as the eigenvalue would.
        min_singular_value = np.linalg.svd(
            evaluate_monomials(self.nodes, self.degree), compute_uv=False
        )[-1]
        return float(min_singular_value**2 / len(self.nodes))

    @cached_property
    def lipschitz(self) -> float:
        """L_U = Σ|α| + sqrt(p Σ|α|²), the Lipschitz constant of z ↦ U(z)U(z)ᵀ on the cube."""
        total_degrees = [sum(alpha) for alpha in list_multi_indices(self.dim, self.degree)]
        square_sum = sum(total_degree**2 for total_degree in total_degrees)
        return sum(total_degrees) + math.sqrt(len(total_degrees) * square_sum)

    def microcells(self, level: int) -> tuple[Array, Array]:
        """The lower and upper corners of each microcell at mesh 2^−level: shapes (cubes, J, d)."""
        level = check_integer(level, "level", minimum=0)
        mesh = 2.0**-level
        cube_corners = build_corners(2**level, self.dim)[:, None]
        low, high = self.nodes - self.eta / 2, self.nodes + self.eta / 2
        return cube_corners + mesh * low, cube_corners + mesh * high


def check_template(template: object) -> None:
    if not isinstance(template, Template):
        raise ValueError(f"template must be a Template; got {template!r}")


def _check_size(dim: int, degree: int) -> tuple[int, int]:
    dim, degree = check_integer(dim, "dim", minimum=1), check_integer(degree, "degree", minimum=1)
    if degree > MAX_DEGREE:
        raise ValueError(f"degree must be from 1 to {MAX_DEGREE}; got {degree}")
    if dim * math.log2(degree + 1) > math.log2(MAX_NODES):
        raise ValueError(f"(degree + 1)^dim must be at most {MAX_NODES}; got {degree + 1}^{dim}")
    return dim, degree
