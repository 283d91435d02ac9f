"""A data set by what its protocol varied, with thresholds, tracks and confidence."""

import pandas as pd

from natstim.analysis import accuracy, contrasts, ranks, thresholds
from natstim.analysis.datasets import CELL, Dataset, is_catch
from natstim.analysis.figures import factors as figures
from natstim.analysis.figures.panels import cell_looks
from natstim.analysis.naming import cell_names, factor_name, in_prose, listing
from natstim.analysis.report.section import INTERVALS, MAX_PANELS, Section

MAX_NUMERIC_LEVELS = 100


def add_factors(section: Section) -> None:
    data = section.data
    if data.tracked:
        # A track keeps percent correct about constant, so the other factors show in its threshold.
        return
    plotted = plotted_factors(data)
    for factor in plotted:
        name = factor_name(factor)
        section.heading(f"By {name}")
        _note_blindness(section, factor)
        panel = _panel_columns(data.trials, factor, plotted)
        table = accuracy.score(data.trials, [*panel, "model", factor], data)
        summed = [
            each for each in data.cell if each not in table and data.trials[each].nunique() > 1
        ]
        over = in_prose(["all observers", *map(factor_name, summed)])
        if section.drawable:
            section.figure(
                figures.by_factor(data, table, factor, cell_names(table, panel)),
                f"Percent correct against {name}, added up over {over}. {INTERVALS}",
                f"by {factor}",
            )
        if summed:
            section.table(
                table, f"By {name}, over {over}. {section.test_caption(table)}", against_chance=True
            )
        if section.observers > 1:
            pairs = contrasts.contrasts(data, factor)
            caption = f"One {name} against another, in percentage points, over observers"
            section.table(pairs, caption, folded=len(pairs) > 12)
    if unplotted := [name for name in data.factors if name not in plotted]:
        section.page.text(
            "No figure is drawn for a factor with one level, a level for each trial, or too many "
            f"levels: {listing(unplotted, 20, ', ')}."
        )


def _panel_columns(trials: pd.DataFrame, factor: str, factors: list[str]) -> list[str]:
    """The other factors get panels if there is room, and if a panel then has several levels."""
    others = [name for name in factors if name != factor]
    for columns in (["condition", "patch_size", *others], ["condition", "patch_size"]):
        levels = trials.groupby(columns)[factor].nunique()
        if len(levels) <= MAX_PANELS and levels.max() > 1:
            return columns
    return ["condition"]


def plotted_factors(data: Dataset) -> list[str]:
    def has_room(factor: str) -> bool:
        most = MAX_NUMERIC_LEVELS if data.is_numeric(factor) else contrasts.MAX_LEVELS
        return 1 < data.trials[factor].nunique() <= most

    varied = [factor for factor in data.factors if factor != data.tracked]
    return [factor for factor in varied if has_room(factor) and not data.names_trials(factor)]


def _note_blindness(section: Section, factor: str) -> None:
    if section.data.is_blind_to(factor):
        section.page.note(
            f"The simulated observer sees only pixels, and knows nothing of {factor_name(factor)}. "
            "Any difference between these levels is chance, so it gets no thresholds or contrasts."
        )


def add_thresholds(section: Section) -> None:
    data = section.data
    for factor, curves in section.curves.items():
        blind, name = data.is_blind_to(factor), factor_name(factor)
        if blind and factor != data.tracked:
            continue
        section.heading(f"Tracks of {name}" if blind else f"Thresholds of {name}")
        _note_blindness(section, factor)
        if not blind:
            _add_fits(section, factor, curves)
        if factor == data.tracked:
            _add_tracks(section)


def _named(table: pd.DataFrame, cell: list[str]) -> pd.Series[str]:
    """A name for each row's cell, which is never empty."""
    names = cell_names(table, cell)
    return names.mask(names == "", table["model"])


def _add_fits(section: Section, factor: str, curves: list[thresholds.Curve]) -> None:
    data, name = section.data, factor_name(factor)
    cell, axis = thresholds.cell_columns(data, factor), thresholds.default_axis(data, factor)
    table = thresholds.as_table(factor, curves)
    names = _named(table, cell)
    section.page.text(
        f"A threshold is the {name} at which the fitted curve is halfway from chance to its "
        f"ceiling. The curve is a cumulative Gaussian on a {axis} axis."
    )
    if section.observers > 1:
        section.table(
            thresholds.medians(table, cell)
            .astype({"median_threshold": object})
            .fillna("not bounded"),
            "Each cell's median over observers. A threshold that is bounded on one side only "
            "counts as beyond all others, and there is no median if most are not bounded.",
        )
    if names.nunique() <= MAX_PANELS:
        looks = cell_looks(list(names.unique()), table["model"])
        for ending, subjects in section.groups_of_observers(table["subject"]):
            own = [each for each in zip(names, curves, strict=True) if each[1].subject in subjects]
            section.figure(
                figures.psychometric(data, factor, own, looks, axis),
                "Each observer's data, with larger marks for more trials. A curve, with its "
                "threshold's 95% interval, is drawn only where the data bound the threshold.",
                f"psychometric {factor}{ending}",
            )
    section.table(
        table.assign(
            threshold=table["threshold"].astype(object).where(table["bounded"], table["note"])
        ).drop(columns=["setting", "bounded", "note", "axis", "falling"]),
        f"Each observer's fit. The width is the span of {name} over which the curve goes from 5% "
        f"to 95% of its height{', in log10 units' if axis == 'log' else ''}.",
        folded=len(table) > 24,
    )
    blind = any(map(data.is_blind_to, cell))
    if section.observers > 1 and names.nunique() <= MAX_PANELS and not blind:
        section.table(
            thresholds.contrasts(table, names),
            "Threshold against threshold, by a paired t-test on the observers for whom both are "
            "bounded.",
        )
    if factor == data.tracked and section.drawable:
        _plot_thresholds(section, table, cell, axis)


def _plot_thresholds(section: Section, table: pd.DataFrame, cell: list[str], axis: str) -> None:
    data = section.data
    table = table.assign(bits_over_gaussian=ranks.likelihoods(data, table, "patch_size"))
    against = {name: factor_name(name) for name in plotted_factors(data) if name in cell}
    for column, name in (against | {"bits_over_gaussian": "likelihood"}).items():
        rows = table.dropna(subset=[column, "threshold"])
        titles = cell_names(rows, [each for each in cell if each not in ("model", column)])
        if 0 < titles.nunique() <= MAX_PANELS:
            section.figure(
                figures.thresholds_against(data, rows, column, titles, axis),
                f"Each observer's threshold, where it is bounded, against {name}.",
                f"threshold by {name}",
            )


def _add_tracks(section: Section) -> None:
    data = section.data
    trials = data.shown[~is_catch(data.shown, data.facts["reference"])]
    cell = [*CELL, *(factor for factor in data.factors if factor != data.tracked)]
    names = _named(trials, cell)
    if names.nunique() > MAX_PANELS:
        return
    cells = accuracy.in_order(trials[cell].drop_duplicates(), cell)
    looks = cell_looks(list(_named(cells, cell).unique()), cells["model"])
    axis = thresholds.default_axis(data, data.tracked)
    for ending, subjects in section.groups_of_observers(trials["subject"]):
        own = trials["subject"].isin(subjects)
        section.figure(
            figures.tracks(data, trials[own], names[own], looks, axis),
            "The course of each adaptive track.",
            f"tracks{ending}",
        )


def add_confidence(section: Section) -> None:
    if section.data.trials["confidence"].isna().all():
        return
    table = accuracy.confidence(section.data)
    section.heading("By confidence")
    if section.drawable:
        section.figure(
            figures.by_factor(section.data, table, "confidence", cell_names(table, ["condition"])),
            f"Percent correct at each rating, from 1 for the least sure. {INTERVALS}",
            "by confidence",
        )
    section.table(table, "Each rating, over all observers and cells.")
