"""The spline's priors, on its values at the Greville sites: kernels, and a dictionary of features."""

import itertools
from collections.abc import Iterable, Iterator
from functools import reduce

import numpy as np

from minimaxlab.numerics.arrays import Array, build_product_grid

LENGTH_SCALES = (1.5, 0.4)  # of the Gaussian kernels, as fractions of the range
FEATURE_WIDTHS = (0.6, 1.2, 2, 3.2, 5, 8)  # in knot intervals


def compute_kronecker_product(factors: Iterable[Array]) -> Array:
    """Combine one matrix for each axis into a matrix on the product grid."""
    return reduce(lambda first, second: np.asarray(np.kron(first, second)), factors)


def build_kernels(axes: list[Array]) -> Iterator[Array]:
    """Covariance matrices at the sites: analytic or twice differentiable, by value or by rank."""

    def build_gaussian(axis: Array, length: float) -> Array:
        return np.exp(-(((axis[:, None] - axis) / length) ** 2) / 2)

    def build_matern(axis: Array, length: float) -> Array:
        distance = np.abs(axis[:, None] - axis) / length
        return np.asarray((1 + distance) * np.exp(-distance))

    ranks = [np.linspace(0, 1, len(axis)) for axis in axes]
    for lengths in itertools.product(LENGTH_SCALES, repeat=len(axes)):
        yield compute_kronecker_product(map(build_gaussian, axes, lengths, strict=True))
    for coordinates, length in [(axes, 0.5), (ranks, 0.2)]:
        yield compute_kronecker_product([build_matern(axis, length) for axis in coordinates])
    if len(axes) == 2:  # additive models
        for build_kernel, length in [(build_gaussian, 0.25), (build_matern, 0.5)]:
            first, second = (build_kernel(axis, length) for axis in axes)
            yield np.kron(first, np.ones_like(second)) + np.kron(np.ones_like(first), second)


def build_features(axes: list[Array]) -> tuple[Array, Array]:
    """Bumps, steps and hinges at the sites, in columns, and their log prior probabilities."""
    sites, dim = build_product_grid(axes), len(axes)
    projections = list(zip(sites.T, axes, strict=True))
    if dim == 2:
        diagonals = (sites[:, 0] + sign * sites[:, 1] for sign in (1, -1))
        projections += [(s, np.linspace(s.min(), s.max(), len(axes[0]))) for s in diagonals]
    families = []
    for width in FEATURE_WIDTHS[: len(FEATURE_WIDTHS) // dim]:
        for coordinates, axis in projections:
            t, scale = _compute_offsets(coordinates, axis, width)
            hinge = (np.abs(t) + np.log1p(np.exp(-2 * np.abs(t)))) * scale / (2 * axis.std())
            families += [np.exp(-(t**2)), np.tanh(t) / 2, hinge]
        if dim == 2:
            bumps = (np.exp(-(_compute_offsets(axis, axis, width)[0] ** 2)) for axis in axes)
            families.append(compute_kronecker_product(bumps))
    family_sizes = np.array([family.shape[1] for family in families])
    return np.hstack(families), -np.log(family_sizes * len(families)).repeat(family_sizes)


def build_tangent_basis(feature: Array, axes: list[Array]) -> Array:
    """`feature` and its derivatives in location and scale, which interpolate the dictionary."""
    table, columns = feature.reshape([len(axis) for axis in axes]), [feature]
    for index, coordinates in enumerate(build_product_grid(axes).T):
        slope = np.gradient(table, axes[index], axis=index).ravel()
        columns += [slope, slope * coordinates]
    norms = np.abs(columns).max(axis=1)
    return np.asarray(np.transpose(columns)[:, norms > 0] / norms[norms > 0])


def _compute_offsets(coordinates: Array, axis: Array, width: float) -> tuple[Array, Array]:
    """Offsets from centres along `axis`, in units of `width` local knot intervals; those units."""
    indices = np.arange(len(axis))
    centre_indices = np.arange(0, len(axis) - 1, max(0.5, width / 2.5))
    left, centre, right = (np.interp(centre_indices + lag, indices, axis) for lag in (-3, 0, 3))
    scale = width * (right - left) / 6
    return ((coordinates[:, None] - centre) / scale).clip(-1e12, 1e12), scale
