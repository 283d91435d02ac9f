"""The paper's view of a data set: by patch size, model, condition and observer."""

import pandas as pd

from natstim.analysis import accuracy, contrasts, ranks
from natstim.analysis.accuracy import COMPARISON
from natstim.analysis.datasets import MODEL
from natstim.analysis.figures import models as figures
from natstim.analysis.naming import factor_name, in_prose, listing
from natstim.analysis.paper import FOURIER_MODELS
from natstim.analysis.report.section import INTERVALS, MAX_PANELS, Section

_BAR = [*COMPARISON, "model"]


def add_cells(section: Section) -> None:
    data = section.data
    cells = accuracy.cells(data)
    if data.factors:
        section.heading("Every cell")
        caption = f"Every cell. {section.test_caption(cells)}"
        section.table(cells, caption, folded=len(cells) > 40, against_chance=True)
        return
    section.heading("By model and patch size")
    if section.drawable and cells["patch_size"].any():
        section.figure(
            figures.by_size(data, cells, accuracy.published(data)),
            f"Percent correct, over all observers (after Figures 5, 10A and 10B). {INTERVALS}",
            "by size",
        )
    section.table(
        cells, f"Every cell (after Table 2). {section.test_caption(cells)}", against_chance=True
    )


def add_yes_no_total(section: Section) -> None:
    """A table's labels may put all the "yes" pictures in one cell, which then has no d′."""
    data = section.data
    if data.facts["judgement"] == "yes-no":
        table = accuracy.score(data.trials, ["condition"], data)
        section.table(table, "All cells together, with d′ and the criterion.")


def add_models(section: Section) -> None:
    data, table = section.data, section.models
    if table.empty:
        return
    section.heading("By model, in order of likelihood")
    if data.factors:
        section.page.text(f"Added up over {in_prose(map(factor_name, data.factors))}.")
    pairs = contrasts.contrasts(data)
    ranked = ranks.ranks(data, table, pairs)
    drawable = section.drawable and table.groupby(COMPARISON).ngroups <= MAX_PANELS
    bars = table[~table["model"].isin(FOURIER_MODELS)]
    if drawable and not bars.empty:
        bars = bars.merge(ranked[[*_BAR, "likelihood_rank"]], "left")
        section.figure(
            figures.by_model(data, bars, section.observers_models),
            "Percent correct at the patch sizes that the models of a panel share (after Figures 6A "
            f"and 6B). {_order(ranked, bars)} {INTERVALS}",
            "by model",
        )
    both = table.drop(columns="correct").merge(contrasts.observer_intervals(data), "left")
    section.table(
        both,
        "Each model, over the sizes named. The first interval is binomial. The one over observers "
        "needs at least two who differ.",
    )
    if drawable:
        _add_likelihood(section, table, ranked)
    if section.observers > 1 and section.drawable:
        section.table(pairs, "Model against model, in percentage points, over observers", True)


def _order(ranked: pd.DataFrame, bars: pd.DataFrame) -> str:
    if ranked.empty:
        return "No model has a likelihood."
    words = f"Likelihood rises to the right, by {' or '.join(ranked['ranked_by'].unique())}."
    if bars["likelihood_rank"].isna().any():
        words += " Any model past a dotted line has no place in that order."
    return words


def _add_likelihood(section: Section, table: pd.DataFrame, ranked: pd.DataFrame) -> None:
    data = section.data
    if (ranked["ranked_by"] == ranks.TABLE_1).any():
        section.page.text(
            "Some or all of these trials have no measured likelihood, as in data from natstim 0.1. "
            "Their models are ranked as in the paper's Table 1, which these fits need not follow."
        )
    several = ranked[ranked.groupby(COMPARISON)["model"].transform("size") > 2]
    if not several.empty:
        section.figure(
            figures.ranks(data, several),
            "Rank of discriminability, from the hardest, against rank of likelihood, from the "
            "lowest (after Figure 6C). On the diagonal, the likelier of two models is the harder. "
            "Upright lines are 95% intervals over observers.",
            "ranks",
        )
    measured = table.assign(bits_over_gaussian=ranks.likelihoods(data, table))
    measured = measured.dropna(subset="bits_over_gaussian")
    if not measured.empty:
        section.figure(
            figures.by_likelihood(data, measured),
            "Percent correct against the likelihood measured for each fit on held-out patches, in "
            f"bits per component and averaged over the sizes. {INTERVALS}",
            "likelihood",
        )
    if len(ranked) > 1:
        columns = [*_BAR, "percent_correct", "discriminability_rank", "rank_low", "rank_high"]
        columns += ["likelihood_rank", "bits_over_gaussian"]
        source = " or ".join(ranked["ranked_by"].unique())
        section.table(
            ranked[columns], f"Ranks, from 1 for the lowest; the second by {source}", True
        )


def add_conditions(section: Section) -> None:
    data = section.data
    if data.comparable["condition"].nunique() < 2:
        return
    by_size, summed = accuracy.conditions(data, per_size=True), accuracy.conditions(data)
    pairs = contrasts.contrasts(data, "condition")
    for number, rows in by_size.groupby("comparison"):
        baseline = rows["baseline"].iloc[0]
        section.heading(f"Against {baseline}, in the same observers")
        shared = summed[summed["comparison"] == number].drop(columns=["comparison", "baseline"])
        bars = shared[~shared["model"].isin(FOURIER_MODELS)]
        if section.drawable and rows["patch_size"].any():
            section.figure(
                figures.conditions_by_size(data, rows),
                f"Each model by patch size and condition (after Figure 8A). {INTERVALS}",
                f"against {baseline} by size",
            )
        if section.drawable and not bars.empty:
            section.figure(
                figures.side_by_side(data, bars, "condition"),
                f"Over the shared patch sizes, {bars['patch_sizes'].iloc[0]} (after Figures 8B, "
                f"10C and 12). {INTERVALS}",
                f"against {baseline} by model",
            )
        section.table(shared, "Condition beside condition, at the sizes that all rows share.")
        own = pairs[pairs["comparison"] == number].drop(columns="comparison")
        section.table(own, "Condition against condition, in percentage points, over observers.")


def add_observers(section: Section) -> None:
    data, each = section.data, section.observers_models
    if section.observers < 2 or each.empty:
        return
    section.heading("Each observer")
    whole = each.merge(section.models[_BAR])
    for (condition, sizes), rows in whole.groupby(COMPARISON, sort=False):
        if rows["subject"].nunique() < 2:
            continue
        for ending, subjects in section.groups_of_observers(rows["subject"]):
            own = rows[rows["subject"].isin(subjects)]
            at_sizes = f", where they saw all of the patch sizes {sizes}" if sizes != "0" else ""
            section.figure(
                figures.side_by_side(data, own, "condition", "subject", across=4),
                f"Each observer in condition {condition}{at_sizes}. {INTERVALS}",
                f"observers {condition}{ending}",
            )
    section.table(each, "Each observer, by model", folded=True)
    section.table(accuracy.cells(data, per_observer=True), "Each observer, by cell", folded=True)


def add_learning(section: Section) -> None:
    table = accuracy.learning(section.data)
    if table.empty:
        return
    section.heading("Learning")
    changes = [
        f"{model}, {condition}, from {halves.iloc[0]:.1f} to {halves.iloc[1]:.1f}%"
        for (condition, model), halves in table[table["flagged"]].groupby(MODEL)["percent_correct"]
    ]
    if changes:
        section.page.note(
            f"The intervals of the two halves do not overlap for {listing(changes, 50)}."
        )
    else:
        section.page.text("For every model and condition, the intervals of the two halves overlap.")
    if section.drawable:
        halves = table.assign(half=table["half"] + " half")
        section.figure(
            figures.side_by_side(section.data, halves, "half", "condition"),
            f"The halves of each observer's trials in each cell, over all cells. {INTERVALS}",
            "learning",
        )
    section.table(
        table.drop(columns=["p_value", "stars", "null_percent", "p_chance"]),
        "Both halves",
        folded=True,
    )
