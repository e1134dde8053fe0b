"""The RMSE of EconML's causal forest on the effect designs, as a Markdown table.

EconML needs an older scikit-learn than minimaxlab, so run `python -m benchmarks.effect_forest` in a
separate environment. `TRIALS` and `SEED` select the same samples as in the other benchmarks.
"""

from collections.abc import Iterator

import numpy as np
from econml.dml import CausalForestDML
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

from benchmarks.command import print_tables
from benchmarks.effect_designs import DESIGNS, TEST_SIZE, TRIALS, create_generator, draw_population


def measure_forest() -> Iterator[list[str]]:
    """The forest splits on the columns `on`, with the rest as controls, or on every column."""
    yield ["Design", "RMSE, on the modifiers", "RMSE, on every column"]
    for name, design in DESIGNS.items():
        points, squared_errors = draw_population(name)[:TEST_SIZE], np.empty((TRIALS, 2))
        for trial in range(TRIALS):
            x, y, treated = design.draw_sample(create_generator(name, trial), design.sample_size)
            for index, columns in enumerate([design.on, list(x)]):
                forest = CausalForestDML(
                    model_y=GradientBoostingRegressor(n_estimators=50),
                    model_t=GradientBoostingClassifier(n_estimators=30, max_depth=2),
                    discrete_treatment=True,
                    n_jobs=1,
                    random_state=trial,
                ).fit(y, treated, X=x[columns], W=None if index else x.drop(columns=columns))
                errors = forest.effect(points[columns]) - design.effect(points)
                squared_errors[trial, index] = np.mean(errors**2)
        yield [name, *(f"{rmse:.3f}" for rmse in np.sqrt(squared_errors.mean(axis=0)))]


if __name__ == "__main__":
    print_tables("benchmarks.effect_forest", __doc__, {"forest": measure_forest})
