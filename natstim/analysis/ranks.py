"""How hard each model is to tell from photographs, against how likely it finds them."""

import numpy as np
import pandas as pd

from natstim.analysis.accuracy import COMPARISON
from natstim.analysis.datasets import MODEL, Dataset
from natstim.analysis.paper import likelihood_place
from natstim.analysis.statistics import CONFIDENCE, holm

MEASURED, TABLE_1 = "measured likelihood", "the paper's Table 1"
_COLUMNS = [
    *(*MODEL, "percent_correct", "likelihood_rank", "discriminability_rank", "rank_low"),
    *("rank_high", "bits_over_gaussian", "ranked_by", "patch_sizes"),
]


def likelihoods(data: Dataset, table: pd.DataFrame, sizes: str = "patch_sizes") -> list[float]:
    """For each row, the mean measured likelihood of its model at its sizes; NaN if one has none."""
    bits = data.trials.groupby(["model", "patch_size"])["bits_over_gaussian"].mean().to_dict()
    return [
        float(np.mean([bits.get((model, int(size)), np.nan) for size in str(own).split()]))
        for model, own in zip(table["model"], table[sizes], strict=True)
    ]


def ranks(data: Dataset, models: pd.DataFrame, contrasts: pd.DataFrame) -> pd.DataFrame:
    """From the data set's tables of models and of the contrasts between them."""
    models = models.assign(bits_over_gaussian=likelihoods(data, models))
    parts = []
    for (condition, sizes), rows in models.groupby(COMPARISON, sort=False):
        measured, printed = rows["bits_over_gaussian"], rows["model"].map(likelihood_place)
        # Sessions from before likelihoods were stored have only the paper's order.
        by_measure = measured.count() >= printed.count()
        likelihood = (measured if by_measure else printed).dropna().astype(float)
        rows = rows.loc[likelihood.index]
        pairs = contrasts[
            (contrasts["condition"] == condition) & (contrasts["patch_sizes"] == sizes)
        ]
        bounds = [_rank_interval(model, set(rows["model"]), pairs) for model in rows["model"]]
        parts.append(
            rows.assign(
                likelihood_rank=likelihood.rank(),
                discriminability_rank=rows["percent_correct"].rank(),
                rank_low=[low for low, _ in bounds],
                rank_high=[high for _, high in bounds],
                ranked_by=MEASURED if by_measure else TABLE_1,
            )
        )
    return pd.concat(parts or [models], ignore_index=True).reindex(columns=_COLUMNS)


def _rank_interval(model: str, ranked: set[str], pairs: pd.DataFrame) -> tuple[float, float]:
    """A model ranks above all that are surely harder, and below all that are surely easier."""
    columns = (pairs[name].tolist() for name in ("model", "against", "difference", "p_value"))
    own = [
        (difference if one == model else -difference, p)
        for one, other, difference, p in zip(*columns, strict=True)
        if model in (one, other) and {one, other} <= ranked
    ]
    differences, p_values = np.reshape(own, (-1, 2)).T
    if np.isnan(p_values).all():
        return np.nan, np.nan
    sure = differences[holm(p_values) < 1 - CONFIDENCE]
    return 1 + int((sure > 0).sum()), len(ranked) - int((sure < 0).sum())
