"""The time and memory of `EffectProjection` with its default models, by the table's shape."""

import time
import tracemalloc
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

from minimaxlab.estimators import EffectProjection

# Rows, numeric columns, and categories of 200 levels.
SHAPES = [(10**exponent, 5, 0) for exponent in (3, 4, 5, 6)]
SHAPES += [(2000, column_count, 0) for column_count in (10, 100, 1000, 2000)] + [(10**6, 2, 3)]


def measure_scaling() -> Iterator[list[str]]:
    """Memory is the peak allocated during the fit, without the input. Tracing it adds some time."""
    yield ["Rows", "Numeric columns", "Categories of 200 levels", "CPU s", "Peak MB", "Error / SE"]
    rng = np.random.default_rng(0)
    for row_count, numeric_count, category_count in SHAPES:
        x = pd.DataFrame(rng.normal(size=(row_count, numeric_count))).add_prefix("x")
        for index in range(category_count):
            x[f"category{index}"] = pd.Categorical(rng.integers(200, size=row_count))
        treated = rng.random(row_count) < expit(0.5 * x.x0 * x.x1)
        y = np.sin(x.x0) + x.x0 * x.x1 + treated + rng.normal(size=row_count)
        tracemalloc.start()
        with threadpool_limits(1):
            start = time.process_time()
            average = EffectProjection().fit(x, y, treated=treated).average_
            seconds = time.process_time() - start
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield [
            f"{row_count:,}",
            f"{numeric_count:,}",
            f"{category_count}",
            f"{seconds:.1f}",
            f"{peak_bytes / 1e6:,.0f}",
            f"{(average.value - 1) / average.standard_error:.1f}",
        ]
