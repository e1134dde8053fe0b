"""Seeded replications in fixed-size batches, whose results do not depend on who computes them."""

import hashlib
import os
import reprlib
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from numbers import Real
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike, NDArray
from threadpoolctl import ThreadpoolController

from minimaxlab.evidence.display.progress import track_progress
from minimaxlab.validation.arrays import check_numeric_array

JOBS_VARIABLE = "MINIMAXLAB_JOBS"  # `minimaxlab run --jobs` sets it in its kernel
Draw = Callable[..., ArrayLike | Mapping[str, ArrayLike]]


def create_stream(seed: int, key: Sequence[object]) -> np.random.Generator:
    """The random stream that a seed and a key of numbers and strings name."""
    for part in key:
        if not isinstance(part, str | Real):
            raise TypeError(f"key must hold only numbers and strings; got {reprlib.repr(part)}")
    digest = hashlib.sha256(repr([format_seed_key(part) for part in key]).encode()).digest()
    return np.random.default_rng(np.random.SeedSequence([seed, int.from_bytes(digest[:16])]))


def replicate(
    draw: Draw,
    replications: int,
    arguments: Sequence[object] = (),
    *,
    seed: int,
    key: Sequence[object],
    batch: int,
    show_progress: bool = False,
) -> NDArray[Any]:
    """Stack ``draw(rng, size, *arguments)`` over batches; the first axis counts replications.

    Batches go through joblib, on one worker unless `joblib.parallel_config` says otherwise.
    `show_progress` shows progress if the run turns out long.
    """
    batch_sizes = [min(batch, replications - start) for start in range(0, replications, batch)]
    batches = Parallel(int(os.getenv(JOBS_VARIABLE) or 0) or None, return_as="generator")(
        delayed(_run_batch)(draw, create_stream(seed, [*key, index]), size, arguments)
        for index, size in enumerate(batch_sizes)
    )
    if show_progress:
        batches = track_progress(batches, len(batch_sizes), str(key[0]))
    return np.concatenate(list(batches))


def draw_sequentially(
    draw_one: Draw, rng: np.random.Generator, size: int, *arguments: object
) -> Any:  # noqa: ANN401
    """A batch made of `size` single replications."""
    results: list[Any] = [draw_one(rng, *arguments) for _ in range(size)]
    if isinstance(results[0], Mapping):
        return {name: [result[name] for result in results] for name in results[0]}
    return results


def format_seed_key(part: object) -> str:
    """How an argument enters a stream's name. Anything but a number or a string gives its type."""
    if isinstance(part, Real):
        return f"{float(part):.10g}"  # the last bits of a computed n differ between machines
    return str(part) if isinstance(part, str) else type(part).__name__


def _run_batch(
    draw: Draw, rng: np.random.Generator, size: int, arguments: Sequence[object]
) -> NDArray[Any]:
    with _get_thread_pools().limit(limits=1):  # BLAS sums in another order on more threads
        result = draw(rng, size, *arguments)
    if not isinstance(result, Mapping):
        return _check_batch(result, size)
    fields = {name: _check_batch(values, size) for name, values in result.items()}
    batch = np.empty(size, [(name, f.dtype, f.shape[1:]) for name, f in fields.items()])
    for name, values in fields.items():
        batch[name] = values
    return batch


def _check_batch(values: ArrayLike, size: int) -> NDArray[Any]:
    # A masked replication has no value, and what lies under the mask must not pass for one.
    result = (
        check_numeric_array(values, "a batch") if np.ma.is_masked(values) else np.asarray(values)
    )
    if result.shape[:1] != (size,):
        raise ValueError(
            f"draw must return {size} replications for size={size}; got shape {result.shape}"
        )
    return result


@cache
def _get_thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
