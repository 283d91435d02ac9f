"""Tables of percent correct, each for one data set."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from natstim.analysis import sensitivity, statistics
from natstim.analysis.datasets import CELL, MODEL, Dataset
from natstim.analysis.paper import human_results, model_order
from natstim.analysis.shared_sizes import spell_sizes
from natstim.analysis.trials import manipulations
from natstim.stimuli.request import NATURAL, UNPERTURBED

COMPARISON = ["condition", "patch_sizes"]
"""Models are compared within each combination of these."""


def condition_order(condition: str) -> tuple[int, str]:
    return len(manipulations(condition)), condition


def _sizes_order(sizes: str) -> tuple[int, list[int]]:
    return -len(sizes.split()), list(map(int, sizes.split()))


_ORDERS: dict[str, Callable[[Any], Any]] = {
    "model": model_order,
    "condition": condition_order,
    "patch_sizes": _sizes_order,
}


def levels_of(column: pd.Series) -> list[Any]:
    """The distinct values: models in the paper's order, and the plainest condition first."""
    return sorted(column.unique().tolist(), key=_ORDERS.get(str(column.name)))


def in_order(table: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    places = [pd.Index(levels_of(table[name])).get_indexer(pd.Index(table[name])) for name in by]
    return table.take(np.lexsort(places[::-1])).reset_index(drop=True)


def score(trials: pd.DataFrame, by: list[str], data: Dataset) -> pd.DataFrame:
    """Percent correct in each group, with its binomial interval, its test and d′."""
    groups = trials.groupby(by)
    count = groups.size()
    correct, total = groups["correct"].sum().to_numpy(int), count.to_numpy()
    null = groups["null_level"].mean().where(groups["null_level"].count() == count).to_numpy()
    raised = null > data.chance + 1e-9
    null = np.where(raised | np.isnan(null), null, data.chance)
    low, high = statistics.binomial_interval(correct, total)
    counts = zip(correct.tolist(), total.tolist(), strict=True)
    p_chance = np.array([statistics.p_against_chance(*each, data.chance) for each in counts])
    # To do worse than the procedure alone allows says nothing against the model.
    p_values = np.where(null == data.chance, p_chance, statistics.p_above(correct, total, null))
    columns = {
        "observers": groups["subject"].nunique().to_numpy(),
        "trials": total,
        "correct": correct,
        "percent_correct": 100 * correct / total,
        "ci_low": 100 * low,
        "ci_high": 100 * high,
        "p_value": p_values,
        "stars": list(map(statistics.stars, p_values)),
        "d_prime": sensitivity.d_prime(correct, total, data.alternatives, data.facts["judgement"]),
        "null_percent": 100 * null,
        "p_chance": p_chance,
    }
    if data.facts["judgement"] == "yes-no":
        columns["d_prime"], columns["criterion"] = _yes_no(trials, by)
    return in_order(pd.DataFrame(columns, count.index).reset_index(), by)


def _yes_no(trials: pd.DataFrame, by: list[str]) -> tuple[statistics.Floats, statistics.Floats]:
    signal, noise, yes = trials["natural"] == 0, trials["natural"] == 1, trials["response"] == 0
    kinds = pd.concat([signal & yes, signal, noise & yes, noise], axis="columns", ignore_index=True)
    return sensitivity.yes_no(*kinds.groupby([trials[name] for name in by]).sum().to_numpy().T)


def is_like_the_paper(data: Dataset) -> bool:
    """Whether the paper's results may stand beside these. It printed none for four choices."""
    paper = {"task": "choice", "alternatives": 2, "reference": NATURAL, "morph": 1, "contrast": 1}
    paper |= {"eccentricity_deg": 0, "mask_ms": 0, "places_deg": ""}
    return not data.factors and all(
        data.facts[name] == value or pd.isna(data.facts[name]) for name, value in paper.items()
    )


def published(data: Dataset) -> pd.DataFrame:
    """The paper's cells for the unperturbed models."""
    ours = data.trials["model"][data.trials["condition"] == UNPERTURBED].unique()
    paper = human_results().assign(condition=UNPERTURBED)
    paper = paper[paper["model"].isin(ours) & is_like_the_paper(data)]
    correct = (paper["percent_correct"] * paper["trials"] / 100).round()
    low, high = statistics.binomial_interval(correct, paper["trials"])
    return paper.assign(ci_low=100 * low, ci_high=100 * high)


def _with_the_paper(table: pd.DataFrame, sizes: Iterable[object], data: Dataset) -> pd.DataFrame:
    # A model has equally many trials at each size in the paper, so their mean is their total.
    paper = human_results().itertuples(index=False) if is_like_the_paper(data) else ()
    percents = {(UNPERTURBED, model, str(size)): percent for model, size, percent, _ in paper}
    means = [
        np.mean([percents.get((condition, model, size), np.nan) for size in str(own).split()])
        for condition, model, own in zip(table["condition"], table["model"], sizes, strict=True)
    ]
    return table.assign(paper_percent=np.array(means, float))


def cells(data: Dataset, per_observer: bool = False) -> pd.DataFrame:
    table = score(data.trials, ["subject"] * per_observer + data.cell, data)
    return _with_the_paper(table, table["patch_size"], data)


def models(data: Dataset, per_observer: bool = False) -> pd.DataFrame:
    trials, by = data.at_shared_sizes, ["subject"] * per_observer + [*MODEL, "patch_sizes"]
    table = score(trials, by, data)
    if per_observer and not table.empty:
        # One observer may have seen only some of the group's sizes.
        seen = trials[[*by, "patch_size"]].drop_duplicates().groupby(by)["patch_size"]
        sizes = seen.agg(spell_sizes).reindex(pd.MultiIndex.from_frame(table[by]))
        table = table.assign(patch_sizes=sizes.to_numpy())
    return _with_the_paper(table, table["patch_sizes"], data)


def beside_baselines(data: Dataset) -> pd.DataFrame:
    """The trials of each condition and of its baseline, numbered by `comparison`.

    A condition's baseline has the most of its manipulations and no others. Only observers who
    saw both count, and only the models of the manipulated condition. `shared` marks the sizes
    that all of these have.
    """
    trials = data.comparable
    seen = {str(name): frozenset(own) for name, own in trials.groupby("condition")["subject"]}
    conditions = sorted(seen, key=condition_order)
    found: dict[tuple[str, frozenset[str], frozenset[int]], pd.Series] = {}
    for condition in conditions:
        plainer = [
            other
            for other in conditions
            if manipulations(other) < manipulations(condition) and seen[other] & seen[condition]
        ]
        if not plainer:
            continue
        baseline, observers = plainer[-1], seen[plainer[-1]] & seen[condition]
        theirs = trials["subject"].isin(observers)
        own = theirs & (trials["condition"] == condition)
        for label in levels_of(trials["patch_sizes"][own]):
            varied = own & (trials["patch_sizes"] == label)
            plain = theirs & (trials["condition"] == baseline)
            plain &= trials["model"].isin(trials["model"][varied])
            if not plain.any():
                continue
            both = varied | plain
            sizes = frozenset.intersection(
                *(frozenset(each) for _, each in trials[both].groupby(MODEL)["patch_size"])
            )
            key = baseline, observers, sizes
            found[key] = both | found.get(key, False)
    parts = [
        trials[rows].assign(
            comparison=number,
            baseline=baseline,
            patch_sizes=spell_sizes(sizes),
            shared=trials["patch_size"][rows].isin(sizes),
        )
        for number, ((baseline, _, sizes), rows) in enumerate(found.items(), 1)
    ]
    return pd.concat(parts or [trials.iloc[:0].assign(comparison=0, baseline="")])


def conditions(data: Dataset, per_size: bool = False) -> pd.DataFrame:
    trials = beside_baselines(data)
    by = ["comparison", "baseline", "model", "condition"]
    if per_size:
        return score(trials, [*by, "patch_size"], data)
    return score(trials[trials["shared"]], [*by, "patch_sizes"], data)


def confidence(data: Dataset, per_observer: bool = False) -> pd.DataFrame:
    rated = data.trials.dropna(subset="confidence").astype({"confidence": int})
    table = score(rated, ["subject"] * per_observer + [*MODEL, "confidence"], data)
    # Trials chosen by their rating follow no signal-detection model of the whole task.
    return table.drop(columns=["d_prime", "criterion"], errors="ignore")


def learning(data: Dataset) -> pd.DataFrame:
    # Halved within each cell: runs go from easy sizes to hard, which would pass for forgetting.
    groups = data.comparable.groupby(["subject", *CELL, *data.factors])
    place, count = groups.cumcount(), groups["trial"].transform("size")
    half = np.sign(2 * place + 1 - count)
    trials = data.comparable.assign(half=np.where(half < 0, "first", "second"))[half != 0]
    table = score(trials, [*MODEL, "half"], data)
    bounds = table.groupby(MODEL)
    return table.assign(
        flagged=bounds["ci_low"].transform("max") > bounds["ci_high"].transform("min")
    )
