"""The noise model, against dense kernel matrices."""

import itertools

import numpy as np
import pytest

from minimaxlab.numerics.arrays import build_product_grid
from minimaxlab.numerics.partitions import flatten_index
from minimaxlab.smoothing.grid import Bins, Grid
from minimaxlab.smoothing.noise import Noise, estimate_variance


def test_noise_estimates_match_dense_kernels():
    rng = np.random.default_rng(0)
    grid, x = Grid((np.linspace(0, 1, 54), np.linspace(0, 1, 5))), rng.random((500, 2))
    bins, indices = Bins.from_samples(grid, x, x[:, 0]), grid.locate_cells(x)
    cells = flatten_index(indices, grid.shape)
    lags = np.abs(indices - build_product_grid([range(53), range(4)])[:, None])
    scaled_lags = (lags * divisor / grid.shape for divisor in (4, 10, 25))
    in_cell = cells == np.arange(53 * 4)[:, None]
    kernels = np.array([(np.exp(-(t**2) / 2) * (t <= 3)).prod(axis=-1) for t in scaled_lags])
    kernels = np.stack([kernels, kernels * ~in_cell], axis=1)
    kernel_counts = kernels.sum(axis=-1)
    base_errors = [rng.uniform(-1, 1, 500), rng.exponential(size=500) - 1]
    base_errors.append(base_errors[0] * np.exp(np.sin(25 * x[:, 0])))  # for the narrowest kernel
    for errors, slope in itertools.product(base_errors, np.geomspace(0.1, 5, 30)):
        r = errors * np.exp(slope * x[:, 0])
        pooled_variance = np.mean(r**2)
        models = [
            np.full((2, len(in_cell)), pooled_variance),
            *(kernels @ r**2 + 2 * pooled_variance) / (kernel_counts + 2),
        ]
        deviances = [np.sum(r**2 / v[cells] + np.log(v[cells])) for _, v in models]
        deviances[0] -= 2 * max(np.var(r**2 / pooled_variance), 2)
        variance, held_out = models[np.argmin(deviances)]
        actual = Noise.from_residuals(bins, cells, r)
        assert estimate_variance(bins, cells, r**2)[1] == pytest.approx(held_out)
        assert actual.variance == pytest.approx(variance)
        assert actual.raw_variance == pytest.approx(in_cell @ r**2 / in_cell.sum(axis=1).clip(1))
        assert actual.skewness == pytest.approx(np.mean((r / np.sqrt(variance[cells])) ** 3))
