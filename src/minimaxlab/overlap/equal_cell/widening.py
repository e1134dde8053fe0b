"""The search for the widest microcubes that have a certificate (ours, not the paper's).

By a Schur complement, a tangent lies above M at the control point P exactly when QQᵀ ⪰ W, where
Q = (P, 1) and W = [[M, w], [wᵀ, 0]]. At a fixed width that is a semidefinite programme. We make
the width one more variable and maximise it by a primal-dual interior-point method. The search is
in floating point and is not trusted: `Certificate.count_failures` verifies its result.
"""

import itertools
import math
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from numbers import Real

import numpy as np
from flint import fmpq
from threadpoolctl import threadpool_limits

from minimaxlab.numerics.arrays import Array
from minimaxlab.numerics.polynomials import list_multi_indices
from minimaxlab.overlap.equal_cell.certificates import Certificate, compute_control_points
from minimaxlab.overlap.equal_cell.enclosures import (
    Point,
    build_rational_nodes,
    compute_rational_gram,
    enclose_constants,
)

MAX_DEGREES = {1: 4, 2: 3, 3: 2, 4: 1}  # for each dimension
FLOOR_RANGE = (0.01, 0.9)
WIDTH_RESOLUTION = 10_000  # widths are multiples of 1e-4, so that rounding errors do not move them
DUALITY_GAP_TOLERANCE = 1e-6  # bounds the distance from the optimal width
MAX_ITERATIONS = 80
STEP_LENGTHS = [1.1 * 0.8**k for k in range(60)]  # the lengths that a line search tries

Blocks = tuple[Array, Array]  # a matrix for each control point of each orbit, and one for the mean


def find_widest_certificate(dim: int, degree: int, floor: float = 0.5) -> Certificate:
    """A verified certificate for λ_min ≥ floor · λ0, at the widest multiple of 1e-4 found."""
    if degree not in range(1, MAX_DEGREES.get(dim, 0) + 1):
        supported_degrees = ", ".join(f"{m} at dim {d}" for d, m in MAX_DEGREES.items())
        raise ValueError(
            f"no wide template for dim {dim} and degree {degree};"
            f" the highest degree is {supported_degrees}"
        )
    if not isinstance(floor, Real) or not FLOOR_RANGE[0] <= floor <= FLOOR_RANGE[1]:
        raise ValueError(
            f"floor must be a number from {FLOOR_RANGE[0]} to {FLOOR_RANGE[1]}; got {floor!r}"
        )
    return _search_and_verify(int(dim), int(degree), float(floor))


@lru_cache(maxsize=64)
def _search_and_verify(dim: int, degree: int, floor: float) -> Certificate:
    with threadpool_limits(1):
        program = _SemidefiniteProgram(dim, degree, floor)
        solution = _maximise_width(program)
    # The control points of a narrower cube lie in the hull of a wider one's, so the proof holds.
    eta = math.floor(solution[-1] * WIDTH_RESOLUTION) / WIDTH_RESOLUTION
    certificate = Certificate(dim, degree, eta, floor, *program.extract_certificate(solution))
    if certificate.count_failures():
        raise ArithmeticError(
            f"the certificate for dim = {dim}, degree = {degree}, floor = {floor} failed its exact"
            f" check at eta = {eta}"
        )
    return certificate


class _SemidefiniteProgram:
    """The constraints, in coordinates where G0 = I. The variables are each W, and then the width.

    Permuting the axes permutes the microcubes, so one microcube from each orbit is enough.
    """

    def __init__(self, dim: int, degree: int, floor: float) -> None:
        nodes, basis_size = build_rational_nodes(dim, degree), len(list_multi_indices(dim, degree))
        values, eigenvectors = np.linalg.eigh(
            np.array(compute_rational_gram(nodes, degree).tolist(), float)
        )
        self.gram_sqrt = eigenvectors * np.sqrt(values) @ eigenvectors.T
        whitening_matrix = np.linalg.inv(self.gram_sqrt)
        self.target = (
            floor
            * float(enclose_constants(dim, degree).lambda0)
            * whitening_matrix
            @ whitening_matrix
        )

        orbits = [node for node in nodes if list(node) == sorted(node)]
        self.permutations, self.orbit_weights = _build_symmetries(nodes, orbits, degree)

        row_indices, column_indices = (
            index[:-1] for index in np.triu_indices(basis_size + 1)
        )  # the corner stays 0
        self.basis = np.zeros((len(row_indices), basis_size + 1, basis_size + 1))
        self.basis[range(len(row_indices)), row_indices, column_indices] = 1
        self.basis[range(len(row_indices)), column_indices, row_indices] = 1
        permuted_basis = self.permutations[:, None] @ self.basis @ self.permutations[:, None].mT
        self.mean_operator = np.tensordot(
            self.orbit_weights.mean(axis=0), permuted_basis[..., :-1, :-1], 1
        )
        self.mean_operator = self.mean_operator.reshape(-1, basis_size, basis_size)

        self.polynomial = _expand_in_width(orbits, degree)
        self.polynomial[..., :-1] = self.polynomial[..., :-1] @ whitening_matrix
        # At width zero, QQᵀ minus a small multiple of I is a strictly feasible W, once its corner is 0.
        centres = self.polynomial[0, :, 0]
        initial_matrices = _compute_outer(centres, centres) - (1 - floor) / 2 * np.eye(
            basis_size + 1
        )
        self.start = np.append(initial_matrices[:, row_indices, column_indices], 0.0)

    def build_matrices(self, y: Array) -> Array:
        return np.tensordot(y[:-1].reshape(-1, len(self.basis)), self.basis, 1)

    def evaluate_points(self, y: Array, derivative: int = 0) -> Array:
        coefficients = np.polynomial.polynomial.polyder(self.polynomial, derivative)
        return np.asarray(np.polynomial.polynomial.polyval(y[-1], coefficients))

    def compute_slacks(self, y: Array) -> Blocks:
        """The matrices that must stay positive definite."""
        points = self.evaluate_points(y)
        mean_block = np.tensordot(y[:-1], self.mean_operator, 1)
        return _compute_outer(points, points) - self.build_matrices(y)[
            :, None
        ], mean_block - self.target

    def extract_certificate(self, y: Array) -> tuple[Array, Array]:
        """Every microcube's w and M, back in the basis of monomials."""
        permuted_basis = self.permutations @ self.build_matrices(y)[:, None] @ self.permutations.mT
        node_matrices = np.tensordot(self.orbit_weights, permuted_basis, 2)
        tangents = node_matrices[:, -1, :-1] @ self.gram_sqrt
        minorants = _symmetrise(self.gram_sqrt @ node_matrices[:, :-1, :-1] @ self.gram_sqrt)
        tangents.flags.writeable = minorants.flags.writeable = False  # they are cached
        return tangents, minorants


class _NewtonSystem:
    """The Newton equations at one iterate, for the direction of Helmberg, Kojima and Monteiro."""

    def __init__(
        self, program: _SemidefiniteProgram, y: Array, slacks: Blocks, duals: Blocks
    ) -> None:
        self.program, self.duals = program, duals
        self.inverses = _invert_blocks(slacks)
        self.width_derivative = 2 * _symmetrise(
            _compute_outer(program.evaluate_points(y), program.evaluate_points(y, 1))
        )
        basis, mean_operator = (
            _flatten_matrices(program.basis),
            _flatten_matrices(program.mean_operator),
        )
        kronecker_products = _flatten_matrices(duals[0]).mT @ _flatten_matrices(self.inverses[0])
        kronecker_products = (
            kronecker_products.reshape(-1, *[duals[0].shape[-1]] * 4)
            .swapaxes(2, 3)
            .reshape(kronecker_products.shape)
        )
        self.matrix = np.zeros((len(y), len(y)))
        self.matrix[:-1, :-1] = (
            mean_operator @ np.kron(duals[1], self.inverses[1]) @ mean_operator.T
        )
        for orbit, block in enumerate(basis @ kronecker_products @ basis.T):
            orbit_slice = slice(orbit * len(block), (orbit + 1) * len(block))
            self.matrix[orbit_slice, orbit_slice] += block
        border_blocks = duals[0] @ self.width_derivative @ self.inverses[0], np.zeros_like(duals[1])
        self.matrix[-1] = self.matrix[:, -1] = self._apply_adjoint(border_blocks)

    def _apply_adjoint(self, blocks: Blocks) -> Array:
        cell_blocks = (
            _flatten_matrices(blocks[0].sum(axis=1)) @ _flatten_matrices(self.program.basis).T
        )
        mean_block = _flatten_matrices(self.program.mean_operator) @ blocks[1].ravel()
        return np.append(
            mean_block - cell_blocks.ravel(), np.vdot(self.width_derivative, blocks[0])
        )

    def solve_direction(self, target: Blocks) -> tuple[Array, Blocks, Blocks]:
        """The changes in the variables, slacks and duals that bring dual × slack towards `target`."""
        right_hand_side = self._apply_adjoint(
            (target[0] @ self.inverses[0], target[1] @ self.inverses[1])
        )
        right_hand_side[-1] += 1
        dy = np.asarray(np.linalg.solve(self.matrix, right_hand_side), dtype=float)
        dx = (
            self.width_derivative * dy[-1] - self.program.build_matrices(dy)[:, None],
            np.tensordot(dy[:-1], self.program.mean_operator, 1),
        )
        cell_blocks, mean_block = (
            _symmetrise((target_block - dual @ block_increment) @ inverse) - dual
            for target_block, dual, block_increment, inverse in zip(
                target, self.duals, dx, self.inverses, strict=True
            )
        )
        return dy, dx, (cell_blocks, mean_block)


def _maximise_width(program: _SemidefiniteProgram) -> Array:
    """Mehrotra's predictor and corrector, from width zero. Every iterate is strictly feasible."""
    y, slacks = program.start, program.compute_slacks(program.start)
    total_order = sum(block[..., 0].size for block in slacks)
    duals = _invert_blocks((total_order * slacks[0], total_order * slacks[1]))
    for _ in range(MAX_ITERATIONS):
        gap = float(sum(map(np.vdot, slacks, duals, strict=False)))
        if gap < DUALITY_GAP_TOLERANCE:
            break
        newton_system = _NewtonSystem(program, y, slacks, duals)
        _, dx, dz = newton_system.solve_direction(
            (np.zeros_like(duals[0]), np.zeros_like(duals[1]))
        )
        predictor_step = min(
            _find_feasible_step(_apply_step(slacks, dx, step) for step in STEP_LENGTHS),
            _find_feasible_step(_apply_step(duals, dz, step) for step in STEP_LENGTHS),
        )
        barrier_parameter = max(0.1, (1 - predictor_step) ** 2) * gap / total_order
        cell_blocks, mean_block = (
            barrier_parameter * np.eye(a.shape[-1]) - a @ b for a, b in zip(dz, dx, strict=True)
        )
        dy, _, dz = newton_system.solve_direction((cell_blocks, mean_block))
        primal_step = _find_feasible_step(
            program.compute_slacks(y + step * dy) for step in STEP_LENGTHS
        )
        dual_step = _find_feasible_step(_apply_step(duals, dz, step) for step in STEP_LENGTHS)
        y, duals = y + primal_step * dy, _apply_step(duals, dz, dual_step)
        slacks = program.compute_slacks(y)
    return y


def _find_feasible_step(candidates: Iterable[Blocks]) -> float:
    """Four fifths of the first of `STEP_LENGTHS` whose candidate blocks are all positive definite."""
    for step, (cell_blocks, mean_block) in zip(STEP_LENGTHS, candidates, strict=True):
        with suppress(np.linalg.LinAlgError):
            np.linalg.cholesky(mean_block)
            np.linalg.cholesky(cell_blocks)
            return 0.8 * step
    return 0.0


def _build_symmetries(nodes: list[Point], orbits: list[Point], degree: int) -> tuple[Array, Array]:
    """The matrix by which each permutation of the axes acts on Q, and its action on each orbit.

    The second has shape (J, orbits, d!), and averages over the permutations that map to each node.
    """
    dim = len(nodes[0])
    indices = list_multi_indices(dim, degree)
    orbit_weights = np.zeros((len(nodes), len(orbits), math.factorial(dim)), dtype=bool)
    permutations = []
    for permutation_index, axes in enumerate(itertools.permutations(range(dim))):
        permuted_indices = [
            indices.index(tuple(alpha[i] for i in np.argsort(axes))) for alpha in indices
        ]
        permutations.append(np.eye(len(indices) + 1)[[*permuted_indices, -1]])
        for orbit, node in enumerate(orbits):
            orbit_weights[nodes.index(tuple(node[i] for i in axes)), orbit, permutation_index] = (
                True
            )
    return np.array(permutations), orbit_weights / orbit_weights.sum(axis=(1, 2), keepdims=True)


def _expand_in_width(nodes: list[Point], degree: int) -> Array:
    """Q = (P, 1) as a polynomial of degree m in the width: shape (m + 1, nodes, J, p + 1)."""
    widths = range(degree + 1)
    samples = np.array(
        [
            [[[*p, 1] for p in compute_control_points(v, fmpq(s), degree)] for v in nodes]
            for s in widths
        ],
        dtype=float,
    )
    return np.tensordot(np.linalg.inv(np.vander(widths, increasing=True)), samples, 1)


def _apply_step(blocks: Blocks, block_increment: Blocks, step: float) -> Blocks:
    return blocks[0] + step * block_increment[0], blocks[1] + step * block_increment[1]


def _invert_blocks(blocks: Blocks) -> Blocks:
    cell_blocks, mean_block = (
        _symmetrise(np.asarray(np.linalg.inv(block), dtype=float)) for block in blocks
    )
    return cell_blocks, mean_block


def _compute_outer(left: Array, right_hand_side: Array) -> Array:
    return left[..., :, None] * right_hand_side[..., None, :]


def _symmetrise(matrices: Array) -> Array:
    return (matrices + matrices.mT) / 2


def _flatten_matrices(matrices: Array) -> Array:
    return matrices.reshape(*matrices.shape[:-2], -1)
