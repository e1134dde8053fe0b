"""The peers, none of which the project depends on."""

import importlib
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np

from minimaxlab.numerics.arrays import Array


class Sample(NamedTuple):
    """Treated observations with weights, and the points at which to predict."""

    x: Array
    y: Array
    weights: Array
    points: Array


class MgcvResult(NamedTuple):
    seconds: float
    fitted: Array
    radius: Array


def build_sample(x: Array, y: Array, points: Array, *, bins: int | None = None) -> Sample:
    """The observations, or their means in `bins` equal bins per axis if those are fewer."""
    if bins is None or len(y) <= bins ** x.shape[1]:
        return Sample(x, y, np.ones(len(y)), points)
    bin_indices = np.ravel_multi_index((x.T * bins).astype(int), [bins] * x.shape[1], mode="clip")
    counts = np.bincount(bin_indices)
    means = np.column_stack([np.bincount(bin_indices, column) for column in (*x.T, y)])[counts > 0]
    counts = counts[counts > 0].astype(float)
    return Sample(means[:, :-1] / counts[:, None], means[:, -1] / counts, counts, points)


def import_peer(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise SystemExit(f"This benchmark needs {name}: run `pip install {name}`.") from None


def fit_pygam(data: Sample) -> Array:
    """pyGAM's grid search, on its default spline or tensor product."""
    module = import_peer("pygam")
    model = module.LinearGAM(module.s(0) if data.x.shape[1] == 1 else module.te(0, 1))
    model.gridsearch(data.x, data.y, weights=data.weights, progress=False)
    return model.predict(data.points)


def fit_mgcv(
    jobs: Iterable[tuple[Sample, list[str]]], *, band: bool = False
) -> list[list[MgcvResult]]:
    """For each sample, the result of each R call on the data frame `sample`. R starts only once."""
    if not shutil.which("Rscript"):
        raise SystemExit(
            "This benchmark needs R with mgcv, and Rscript is not on PATH."
            " conda-forge's package is r-mgcv."
        )
    with tempfile.TemporaryDirectory() as name:
        directory, lines, counts = Path(name), ["sample\tdim\tband\tcall"], []
        for index, (data, calls) in enumerate(jobs):
            np.column_stack([data.x, data.y, data.weights]).tofile(directory / f"{index}.sample")
            data.points.tofile(directory / f"{index}.points")
            lines += [f"{index}\t{data.x.shape[1]}\t{int(band)}\t{call}" for call in calls]
            counts.append(len(calls))
        (directory / "jobs.tsv").write_text("\n".join(lines) + "\n")
        subprocess.run(["Rscript", Path(__file__).with_name("mgcv.R"), directory], check=True)
        outputs = (np.fromfile(directory / f"{job}.result") for job in range(sum(counts)))
        results = (MgcvResult(values[0], *values[1:].reshape(2, -1)) for values in outputs)
        return [[next(results) for _ in range(count)] for count in counts]
