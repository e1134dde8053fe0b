import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator

from minimaxlab.numerics.partitions import flatten_index
from minimaxlab.smoothing.grid import Bins, Grid


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_grid_matches_numpy_and_scipy(rng):
    x = rng.random((70_000, 2)) ** [1, 6]
    grid = Grid.from_points(x)
    x[:30, 1] = grid.edges[1][:30]
    for edges, cells, column in zip(grid.edges, grid.locate_cells(x).T, x.T, strict=True):
        assert np.array_equal(cells, np.digitize(column, edges[1:-1]))
    mixture_cdf = (grid.edges[1] + grid.edges[1] ** (1 / 6)) / 2
    assert mixture_cdf == pytest.approx(np.linspace(0, 1, 42), abs=0.015)  # 41³ is about 70,000
    values = rng.random(np.add(grid.shape, 1))
    expected = RegularGridInterpolator(grid.edges, values)(x[:500])
    assert grid.interpolate_values(values.ravel(), x[:500]) == pytest.approx(expected)


def test_lookup_table_matches_digitize_with_extreme_edges(rng):
    edges, x = np.array([-2e15, -1e15, 0, 0.3, 1]), rng.uniform(-1, 1, (70_000, 1))
    assert np.array_equal(Grid((edges,)).locate_cells(x), np.digitize(x, edges[1:-1]))


def test_mean_of_ties_at_an_edge_stays_in_their_cell():
    grid = Grid((np.linspace(0, 1, 51),))
    for values in (grid.edges[0][:-1], np.nextafter(grid.edges[0][1:], 0)):
        bins = Bins.from_samples(grid, np.c_[values.repeat(37)], values.repeat(37))
        assert grid.locate_cells(bins.x)[:, 0].tolist() == list(range(50))


def test_merged_bins_have_the_moments_of_their_observations(rng):
    x, y = rng.random((3000, 2)), rng.random(3000)
    bins = Bins.from_samples(Grid.from_points(x), x, y)
    coarse_bins, mean = bins.merge_cells(3, bins.y)
    row_mask = flatten_index(coarse_bins.grid.locate_cells(x), 3) == 5
    expected = [row_mask.sum(), y[row_mask].mean(), y[row_mask].mean()]
    assert [coarse_bins.count[5], coarse_bins.y[5], mean[5]] == pytest.approx(expected)
    assert coarse_bins.covariance[5] == pytest.approx(np.cov(x[row_mask].T, bias=True))
