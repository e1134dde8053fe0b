"""The regression histogram on a mesh of equal cubes."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from minimaxlab.numerics.arrays import Array, Integers
from minimaxlab.numerics.partitions import find_bin_index, flatten_index
from minimaxlab.validation.arrays import (
    check_column,
    check_column_order,
    check_cube_points,
    check_finite,
    get_column_names,
    get_float_dtype,
)
from minimaxlab.validation.samples import check_labels
from minimaxlab.validation.scalars import check_boolean, check_finite_scalar, check_integer
from minimaxlab.validation.stray_values import check_no_missing_code

MAX_CELLS = 2**24  # a fit stores 16 bytes per cell
_CHUNK_SIZE = 50_000  # coordinates handled at a time, so that the temporaries stay in the cache

_FloatDtypes = list[type[np.floating[Any]]]


@dataclass(frozen=True, eq=False)
class HistogramFit:
    """A fitted histogram, as `fit_histogram` returns it.

    Attributes
    ----------
    bins, dim : int
        The number of bins on each axis, and of axes.
    values, counts : ndarray of shape (bins**dim,)
        Each cell's estimate and its number of observations. They are in lexicographic order, so
        ``values.reshape([bins] * dim)`` has one axis per covariate.
    clipped : int
        The number of cells whose average was clipped to [0, 1].
    columns : tuple
        The names of the covariates, if they came as a table.

    Examples
    --------
    >>> fit = fit_histogram([[0.1, 0.9], [0.2, 0.6]], [0, 0.5], bins=2)
    >>> fit.counts.reshape(2, 2).tolist()
    [[0, 2], [0, 0]]
    """

    bins: int
    dim: int
    values: Array
    counts: Integers
    clipped: int
    columns: tuple[Hashable, ...] = ()

    def predict(self, points: ArrayLike) -> Array:
        """The estimate at points of the unit cube.

        Parameters
        ----------
        points : array_like of shape (n, d), or (n,) if d = 1
            A table must have its columns in the order in which they were fitted.

        Returns
        -------
        ndarray of shape (n,)

        Examples
        --------
        >>> fit_histogram([0.1, 0.9], [0.25, 1], bins=2).predict([0, 0.5]).tolist()
        [0.25, 1.0]
        """
        check_column_order(points, "points", self.columns)
        cube_points = check_cube_points(points, "points", self.dim)
        estimates = np.empty(len(cube_points))
        for row_slice, cell_indices in _iterate_cell_indices(
            cube_points, self.bins, _get_float_dtypes(points)
        ):
            estimates[row_slice] = self.values.take(cell_indices)
        return estimates


def fit_histogram(
    x: ArrayLike, y: ArrayLike, *, bins: int, default: float | None = None, clip: bool | None = None
) -> HistogramFit:
    """Average `y` within each of the ``bins**d`` equal cubes of the unit cube.

    Parameters
    ----------
    x : array_like of shape (m, d) or (m,)
        Points of the unit cube; m may be 0. A coordinate equal to ``j / bins``, in its own
        precision, goes to bin j, counting from 0. The coordinate 1 goes to the last bin.
    y : array_like of shape (m,)
        One finite number per observation.
    bins : int
        The number of bins on each axis. `optimal_bins` and `bins_for_bandwidth` give the source's
        choices.
    default : float, optional
        The estimate in an empty cell. It is 0.5 if omitted, and must lie in [0, 1]. With
        ``clip=False`` it may be any number, and is the mean of `y` if omitted.
    clip : bool, optional
        The source's responses lie in [0, 1], and an average outside raises an error. Pass True
        to clip it, as the source does, or False for responses on any scale.

    Returns
    -------
    HistogramFit

    Raises
    ------
    ValueError
        For invalid input, and for more than ``MAX_CELLS = 2**24`` cells (268 MB), before any of
        them is allocated.

    Notes
    -----
    Time is linear in the size of `x` plus the number of cells. Float64 arrays are not copied.

    Examples
    --------
    >>> x = [0.1, 0.2, 0.9]
    >>> fit_histogram(x, [0, 0.5, 1], bins=3).values.tolist()
    [0.25, 0.5, 1.0]
    >>> fit_histogram(x, [20_000, 30_000, 70_000], bins=3, clip=False).values.tolist()
    [25000.0, 40000.0, 70000.0]
    """
    bins = check_integer(bins, "bins", minimum=1)
    is_unbounded = clip is not None and not check_boolean(clip, "clip")
    if default is not None:
        default = check_finite_scalar(default, "default")
        if not (is_unbounded or 0 <= default <= 1):
            raise ValueError(f"default must lie in [0, 1], unless clip=False; got {default}")
    check_labels(x=x, y=y)
    points = check_cube_points(x, "x")
    dim = points.shape[1]
    if dim * math.log2(bins) > math.log2(MAX_CELLS):
        raise ValueError(
            f"bins = {bins} in dimension {dim} makes {bins}^{dim} cells, and the limit is"
            f" {MAX_CELLS:,}; use fewer bins or fewer covariates"
        )
    responses = check_column(y, "y", len(points))
    check_no_missing_code(responses, "y")
    values, counts = _compute_cell_totals(points, responses, bins, _get_float_dtypes(x))
    if default is None:
        default = _compute_overall_mean(values, len(points)) if is_unbounded else 0.5
    clipped_count = 0
    for start in range(0, len(values), _CHUNK_SIZE):
        block, block_counts = (
            values[start : start + _CHUNK_SIZE],
            counts[start : start + _CHUNK_SIZE],
        )
        block += default * (block_counts == 0)  # an empty cell's sum is 0; masks would be slower
        block /= np.maximum(block_counts, 1)
        if not is_unbounded:
            clipped_count += int(np.count_nonzero((block < 0) | (block > 1)))
            block.clip(0, 1, out=block)
    if clipped_count and clip is None:
        raise ValueError(
            f"the average of y is outside [0, 1] in {clipped_count:,} of the cells; pass clip=True to"
            " clip it, as the source does, or clip=False to keep it"
        )
    return HistogramFit(bins, dim, values, counts, clipped_count, get_column_names(x))


def _compute_overall_mean(sums: Array, sample_size: int) -> float:
    if not sample_size:
        raise ValueError("default is required when clip=False and y is empty; got default=None")
    chunks = (sums[start : start + _CHUNK_SIZE] for start in range(0, len(sums), _CHUNK_SIZE))
    # Dividing before summing avoids overflow.
    return float(sum(np.sum(chunk / sample_size) for chunk in chunks))


def _compute_cell_totals(
    points: Array, responses: Array, bins: int, dtypes: _FloatDtypes
) -> tuple[Array, Integers]:
    """Each cell's sum of responses, and its count."""
    sums = np.zeros(bins ** points.shape[1])
    counts = np.zeros(len(sums), dtype=np.int64)
    with np.errstate(over="ignore", invalid="ignore"):
        for row_slice, cell_indices in _iterate_cell_indices(points, bins, dtypes):
            # Unlike bincount, this costs nothing for the cells that a chunk does not touch.
            np.add.at(sums, cell_indices, responses[row_slice])
            np.add.at(counts, cell_indices, 1)
    if not np.isfinite(sums).all():
        check_finite(responses, "y")
        raise ValueError(
            f"the sum of y over a cell overflows float64; got max |y| = {np.abs(responses).max():g}"
        )
    return sums, counts


def _iterate_cell_indices(
    points: Array, bins: int, dtypes: _FloatDtypes
) -> Iterator[tuple[slice, Integers]]:
    chunk_length = max(_CHUNK_SIZE // points.shape[1], 256)
    for start in range(0, len(points), chunk_length):
        row_slice = slice(start, start + chunk_length)
        if len(set(dtypes)) == 1:
            index = find_bin_index(points[row_slice], bins, dtypes[0])
        else:
            axes = zip(points[row_slice].T, dtypes, strict=True)
            index = np.column_stack([find_bin_index(axis, bins, dtype) for axis, dtype in axes])
        yield row_slice, flatten_index(index, bins)


def _get_float_dtypes(table: Any) -> _FloatDtypes:  # noqa: ANN401 (any library's table)
    """The float dtype of each column of a table, or the single dtype of an array."""
    return [get_float_dtype(table[name]) for name in get_column_names(table)] or [
        get_float_dtype(table)
    ]
