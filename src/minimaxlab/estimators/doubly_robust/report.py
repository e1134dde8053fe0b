"""The tables and histograms that describe a fit. They are aggregates, which a pickle may keep."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from minimaxlab.estimators.doubly_robust.drawing import ColumnHistogram, PropensityHistogram
from minimaxlab.estimators.doubly_robust.scoring import CrossFit
from minimaxlab.estimators.doubly_robust.subgroups import SubgroupEffects
from minimaxlab.numerics.arrays import Array, Integers, Mask
from minimaxlab.validation.encoders import ColumnEncoder
from minimaxlab.validation.strata import format_column_label

MAX_INFLUENTIAL_ROWS = 100
SUBGROUP_COUNT = 4  # of a continuous column
MIN_SUBGROUP_EFFECTIVE_SIZE = 2  # of each arm, for a subgroup to get an estimate


class FitReport:
    """Computes each aggregate on first use. Pickling computes them all, and omits `training`."""

    def __init__(self, training: CrossFit, confidence_level: float) -> None:
        self.training = training
        self.confidence_level = confidence_level

    def __getstate__(self) -> dict[str, Any]:
        members = vars(FitReport).items()
        names = [name for name, member in members if isinstance(member, cached_property)]
        return {name: getattr(self, name) for name in names}

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self  # it is immutable, and a copy in memory must keep `training`

    @cached_property
    def summary(self) -> pd.DataFrame:
        sample, alpha = self.training.sample, 1 - self.confidence_level
        overall = SubgroupEffects.from_codes(sample, np.zeros(len(sample.y), dtype=np.int64))
        name = "average on the treated" if sample.targets_treated else "average"
        tables = [_tabulate_effects(overall, [name], alpha)]
        for column, encoder in zip(sample.x.T, sample.encoders, strict=False):
            codes, labels = _assign_subgroups(column, encoder, sample.in_target)
            effects = SubgroupEffects.from_codes(sample, codes)
            table = _tabulate_effects(effects, labels, alpha)
            is_supported = effects.information.effective_sizes >= MIN_SUBGROUP_EFFECTIVE_SIZE
            table.loc[~is_supported, table.columns != "rows"] = np.nan
            test = {
                "p_value": effects.compute_equality_p_value(is_supported),
                "rows": effects.row_counts[is_supported].sum(),
            }
            test_label = f"heterogeneity in {format_column_label(encoder.name)}"
            tables += [table, pd.DataFrame(test, index=[test_label])]
        return pd.concat(tables)

    @cached_property
    def balance(self) -> pd.DataFrame:
        sample, labels, differences = self.training.sample, [], []
        weights = np.array([np.ones(len(sample.y)), sample.inverse_weights])
        arm_weights = np.array([weights * ~sample.treated, weights * sample.treated])
        arm_weights /= arm_weights.sum(axis=2, keepdims=True)
        for label, means, variances in _iterate_moments(self.training, arm_weights):
            labels.append(label)
            with np.errstate(divide="ignore", invalid="ignore"):
                ratios = (means[1] - means[0]) / np.sqrt(variances.mean())
            differences.append(np.where(means[1] == means[0], 0, ratios))
        return pd.DataFrame(differences, index=labels, columns=["before", "after"])

    @cached_property
    def model_fit(self) -> pd.DataFrame:
        sample, is_retained = self.training.sample, self.training.is_retained
        control_means, treated_means = self.training.arm_means[:, is_retained]
        propensity, records = self.training.propensity[is_retained], {}
        for name, actual, predictions in [
            ("untreated outcome", sample.y[~sample.treated], control_means[~sample.treated]),
            ("treated outcome", sample.y[sample.treated], treated_means[sample.treated]),
            ("propensity", 1.0 * sample.treated, propensity),
        ]:
            squared_error, is_binary = np.mean((actual - predictions) ** 2), _is_binary(actual)
            records[name] = {
                "rmse": np.sqrt(squared_error),
                "r_squared": 1 - squared_error / actual.var() if np.ptp(actual) else np.nan,
                "auc": roc_auc_score(actual == actual.max(), predictions) if is_binary else np.nan,
                "rows": len(actual),
            }
        return pd.DataFrame.from_dict(records, orient="index")

    @cached_property
    def influence(self) -> pd.DataFrame:
        sample = self.training.sample
        changes = -sample.centred_scores / (len(sample.y) - sample.target_weights)
        indices = np.argsort(-np.abs(changes), kind="stable")[:MAX_INFLUENTIAL_ROWS]
        positions = np.flatnonzero(self.training.is_retained)[indices]
        columns = {
            "treated": sample.treated[indices],
            "propensity": self.training.propensity[positions],
            "weight": sample.inverse_weights[indices],
            "change": changes[indices],
        }
        return pd.DataFrame(columns, index=pd.Index(positions, name="position"))

    @cached_property
    def column_histograms(self) -> list[ColumnHistogram]:
        sample = self.training.sample
        return [
            ColumnHistogram.from_column(column, encoder, sample.treated, sample.in_target)
            for column, encoder in zip(sample.x.T, sample.encoders, strict=False)
        ]

    @cached_property
    def propensity_histogram(self) -> PropensityHistogram:
        return PropensityHistogram.from_arms(self.training.propensity, self.training.data.treated)


def _tabulate_effects(effects: SubgroupEffects, labels: list[str], alpha: float) -> pd.DataFrame:
    low, high = effects.compute_limits(alpha)
    columns = {
        "estimate": effects.values,
        "standard_error": effects.standard_errors,
        "low": low,
        "high": high,
        "p_value": effects.compute_p_values(),
        "rows": effects.row_counts,
    }
    return pd.DataFrame(columns, index=labels)


def _assign_subgroups(
    column: Array, encoder: ColumnEncoder, in_target: Mask
) -> tuple[Integers, list[str]]:
    """Each observation's subgroup, and the subgroups' labels: a category's levels, or quartiles."""
    name = format_column_label(encoder.name)
    if encoder.levels:
        levels, codes = np.unique(column.astype(np.int64), return_inverse=True)
        return codes, [f"{name} = {encoder.levels[level]}" for level in levels]
    values, fractions = column[in_target], np.arange(1, SUBGROUP_COUNT) / SUBGROUP_COUNT
    cuts = np.unique(np.quantile(values, fractions, method="lower"))
    below_maximum = values[values < values.max()]
    if not len(below_maximum):
        return np.zeros(len(column), dtype=np.int64), [f"any {name}"]
    cuts = np.unique(cuts.clip(max=below_maximum.max()))
    digits = next(d for d in range(4, 18) if len({f"{cut:.{d}g}" for cut in cuts}) == len(cuts))
    texts = [f"{float(f'{cut:.{digits}g}'):.15g}" for cut in cuts]
    inner_labels = [f"{low} < {name} ≤ {high}" for low, high in pairwise(texts)]
    labels = [f"{name} ≤ {texts[0]}", *inner_labels, f"{name} > {texts[-1]}"]
    return np.searchsorted(cuts, column), labels


def _iterate_moments(training: CrossFit, arm_weights: Array) -> Iterator[tuple[str, Array, Array]]:
    """For each numeric column or level: its label, weighted means and unweighted variances.

    `arm_weights` has shape (arm, weighting, row), and its first weighting is uniform.
    """
    data = training.data
    for column, encoder in zip(data.confounders.matrix.T, data.encoders, strict=True):
        name, values = format_column_label(encoder.name), column[training.is_retained]
        levels = encoder.levels
        if not levels or (len(levels) == 2 and all(isinstance(level, Real) for level in levels)):
            centred_values = values - values[0]
            means = arm_weights @ centred_values
            yield (
                name,
                means,
                np.sum(arm_weights[:, 0] * (centred_values - means[:, :1]) ** 2, axis=1),
            )
            continue
        codes = values.astype(np.int64)
        fractions = np.array(
            [[np.bincount(codes, weights, len(levels)) for weights in arm] for arm in arm_weights]
        ).round(12)
        for code in range(len(levels) == 2, len(levels)):
            means = fractions[..., code]
            yield f"{name} = {levels[code]}", means, means[:, 0] * (1 - means[:, 0])


def _is_binary(values: Array) -> bool:
    return bool(np.ptp(values)) and bool(np.isin(values, [values.min(), values.max()]).all())
