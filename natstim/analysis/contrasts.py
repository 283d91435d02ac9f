"""Intervals and contrasts that treat the observers, not the trials, as the sample."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from natstim.analysis.accuracy import COMPARISON, beside_baselines, in_order
from natstim.analysis.datasets import CELL, MODEL, Dataset
from natstim.analysis.statistics import Floats, holm, influences, observer_test

MAX_LEVELS = 24
"""Pairs grow with the square of the levels, so a factor with more is not contrasted."""


class _Estimate(NamedTuple):
    level: Any
    percent: float
    influence: Floats
    """Of each observer in the group, in percentage points."""
    observers: int


def _estimates(
    trials: pd.DataFrame, within: list[str], factor: str
) -> Iterator[tuple[tuple[Any, ...], list[_Estimate]]]:
    """For each combination of the columns `within`, an estimate for each level of the factor."""
    groups = trials.groupby([*within, factor, "subject"])["correct"]
    counts = in_order(groups.agg(["sum", "size"]).reset_index(), [*within, factor])
    for key, own in counts.groupby(within, sort=False):
        (rows, subjects), (columns, levels) = own["subject"].factorize(), own[factor].factorize()
        correct, total = np.zeros((2, len(subjects), len(levels)))
        correct[rows, columns], total[rows, columns] = own["sum"], own["size"]
        percents, observers = 100 * correct.sum(axis=0) / total.sum(axis=0), (total > 0).sum(axis=0)
        influence = 100 * influences(correct, total).T
        columns_by_level = zip(levels, percents, influence, observers.tolist(), strict=True)
        yield key, [_Estimate(*values) for values in columns_by_level]


def observer_intervals(data: Dataset) -> pd.DataFrame:
    rows = []
    for (condition, sizes), estimates in _estimates(data.at_shared_sizes, COMPARISON, "model"):
        for model, percent, influence, observers in estimates:
            margin, _ = observer_test(percent, influence, observers)
            bounds = np.clip([percent - margin, percent + margin], 0, 100)
            rows.append((condition, model, *bounds, sizes))
    columns = [*MODEL, "observer_ci_low", "observer_ci_high", "patch_sizes"]
    return pd.DataFrame(rows, columns=columns)


def contrasts(data: Dataset, factor: str = "model") -> pd.DataFrame:
    """Each level of a factor against each later one. Holm's correction is within each group."""
    if factor == "model":
        return pairs_of_levels(data.at_shared_sizes, COMPARISON, factor)
    if factor == "condition":
        trials = beside_baselines(data)
        return pairs_of_levels(
            trials[trials["shared"]], ["comparison", "model", "patch_sizes"], factor
        )
    trials = data.comparable.dropna(subset=factor)
    within = [name for name in CELL if name != factor]
    return pairs_of_levels(trials.iloc[:0] if data.is_blind_to(factor) else trials, within, factor)


def pairs_of_levels(trials: pd.DataFrame, within: list[str], factor: str) -> pd.DataFrame:
    rows = []
    for key, estimates in _estimates(trials, within, factor):
        pairs = []
        for one, other in combinations(estimates if len(estimates) <= MAX_LEVELS else [], 2):
            difference = one.percent - other.percent
            observers = min(one.observers, other.observers)
            margin, p = observer_test(difference, one.influence - other.influence, observers)
            bounds = np.clip([difference - margin, difference + margin], -100, 100)
            pairs.append((*key, one.level, other.level, observers, difference, *bounds, p))
        corrected = holm([pair[-1] for pair in pairs])
        rows += [(*pair, p) for pair, p in zip(pairs, corrected, strict=True)]
    columns = ["against", "observers", "difference", "ci_low", "ci_high", "p_value", "p_holm"]
    return pd.DataFrame(rows, columns=[*within, factor, *columns])
