"""Contrasts between the data sets of one study, such as its first protocol and its second."""

from collections.abc import Iterator
from itertools import combinations

import pandas as pd

from natstim.analysis import contrasts, thresholds
from natstim.analysis.datasets import CELL, Dataset
from natstim.analysis.statistics import holm
from natstim.analysis.trials import SETTINGS


def differing_settings(one: Dataset, other: Dataset) -> list[str]:
    first, second = (pd.Series(data.facts).reindex(SETTINGS) for data in (one, other))
    return list(first.index[(first != second) & (first.notna() | second.notna())])


def differ_unseen(one: Dataset, other: Dataset) -> list[str]:
    """The settings in which two simulated data sets differ, if their observer can see none."""
    names = differing_settings(one, other)
    blind = all(
        one.is_blind_to(name) and other.is_blind_to(name) for name in names if name != "wording"
    )
    return [name for name in names if name != "wording"] if blind else []


def comparable_pairs(datasets: list[Dataset]) -> Iterator[tuple[Dataset, Dataset]]:
    """Those of one study whose scores mean the same, and that differ in more than chance."""
    enrolled = [data for data in datasets if (data.shown["study"] != "").all()]
    for pair in combinations(sorted(enrolled, key=lambda data: data.protocols), 2):
        one, other = (
            (
                set(data.shown["study"]),
                data.simulated,
                data.alternatives,
                data.factors,
                data.tracked,
            )
            for data in pair
        )
        if one == other and not differ_unseen(*pair) and not pair[0].is_blind_to(pair[0].tracked):
            yield pair


def compare(one: Dataset, other: Dataset) -> pd.DataFrame:
    """For each cell of both, the threshold if they are adaptive, and otherwise percent correct."""
    if not one.tracked:
        trials = pd.concat([one.trials.assign(pool=0), other.trials.assign(pool=1)])
        table = contrasts.pairs_of_levels(trials, CELL, "pool").drop(columns=["pool", "against"])
    else:
        fits = [thresholds.thresholds(data).assign(pool=at) for at, data in enumerate((one, other))]
        cell = [name for name in one.cell if all(name in each for each in fits)]
        groups = pd.concat(fits, ignore_index=True).groupby(cell, sort=False)
        parts = [
            pd.DataFrame([key], columns=cell).join(
                thresholds.contrasts(own, own["pool"]), how="inner"
            )
            for key, own in groups
        ]
        table = pd.concat(parts or [pd.DataFrame(columns=["p_value"])], ignore_index=True)
        table = table.drop(columns=["cell", "against"], errors="ignore")
    return table.assign(p_holm=holm(table["p_value"]))
