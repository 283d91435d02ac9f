"""The paper's figures: percent correct by model, patch size and condition."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from natstim.analysis.accuracy import COMPARISON, levels_of
from natstim.analysis.datasets import Dataset
from natstim.analysis.figures.layout import grid_of_panels
from natstim.analysis.figures.panels import (
    GREY,
    Look,
    dodge,
    estimates,
    label,
    legend,
    mark_simulated,
    model_looks,
    name_ticks,
    null_key,
    percent_panels,
    series_looks,
)
from natstim.common.pages import PAGE_WIDTH

PAPER = "Gerhard et al. (2013), people"


def _size_axis(axes: Axes, sizes: Sequence[int], title: str) -> None:
    axes.set_xticks(sizes, [str(size) for size in sizes])
    axes.set(xlabel=title, xlim=(min(sizes) - 0.5, max(sizes) + 0.5))


def likelihood_axis(axes: Axes, panels: int) -> None:
    axes.set_xlabel("Likelihood" + (" " if panels == 1 else "\n") + "(bits over a Gaussian)")
    axes.locator_params("x", nbins=5)


def _title(condition: str, sizes: str) -> str:
    if sizes == "0":
        return condition
    return f"{condition}, {'sizes' if ' ' in sizes else 'size'} {sizes}"


def _comparisons(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The rows of each condition and set of patch sizes, by a title."""
    return {
        _title(str(condition), str(sizes)): rows
        for (condition, sizes), rows in table.groupby(COMPARISON, sort=False)
    }


def by_size(data: Dataset, cells: pd.DataFrame, paper: pd.DataFrame) -> Figure:
    """Figures 5, 10A and 10B: a panel for each condition, and one for the paper's results."""
    tables = [(name, cells[cells["condition"] == name]) for name in levels_of(cells["condition"])]
    if not paper.empty:
        tables.insert(1, (PAPER, paper))
    looks = model_looks(levels_of(cells["model"]))
    sizes = sorted({size for _, rows in tables for size in rows["patch_size"]})
    across = 2 if len(tables) == 4 else 3
    height = max(2.8 if len(tables) <= 6 else 2, 0.2 * len(looks) / math.ceil(len(tables) / across))
    with percent_panels(data, [title for title, _ in tables], across, height) as (figure, grid):
        for axes, (_, table) in zip(grid, tables, strict=True):
            for place, (model, look) in enumerate(looks.items()):
                rows = table[table["model"] == model]
                x = rows["patch_size"].to_numpy() + dodge(place, len(looks), 0.4)
                estimates(axes, x, rows, data, **look)
            _size_axis(axes, sizes, "Patch size (pixels a side)")
        legend(figure, looks | null_key(cells, data))
    return figure


def by_model(data: Dataset, table: pd.DataFrame, observers: pd.DataFrame) -> Figure:
    """Figures 6A and 6B. `table` has the columns of the models, and `likelihood_rank`."""
    looks, comparisons = model_looks(levels_of(table["model"])), _comparisons(table)
    published: Look = {"color": "black", "marker": "D", "markerfacecolor": "white", "linestyle": ""}
    each: Look = {"color": GREY, "marker": ".", "markersize": 2.5, "linestyle": ""}
    keys = null_key(table, data)
    height = 2.6 if len(comparisons) <= 6 else 2
    with percent_panels(data, list(comparisons), height=height) as (figure, grid):
        for axes, rows in zip(grid, comparisons.values(), strict=True):
            rows = rows.sort_values("likelihood_rank", kind="stable")
            models, x = list(rows["model"]), np.arange(len(rows))
            colours = [looks[model]["color"] for model in models]
            # From chance, which is this scale's zero.
            chance = 100 * data.chance
            axes.bar(x, rows["percent_correct"] - chance, 0.72, chance, color=colours, alpha=0.55)
            estimates(axes, x, rows, data, color="black", linestyle="")
            own = observers.merge(rows[[*COMPARISON, "model"]])
            if own["subject"].nunique() > 1:
                axes.plot(own["model"].map(models.index) - 0.22, own["percent_correct"], **each)
                keys["one observer"] = each
            if rows["paper_percent"].notna().any():
                axes.plot(x + 0.22, rows["paper_percent"], **published)
                keys[PAPER] = published
            name_ticks(axes, models, min(3, len(grid)))
            if 0 < (ranked := rows["likelihood_rank"].count()) < len(models):
                axes.axvline(ranked - 0.5, color=GREY, linewidth=0.6, linestyle=":")
        if keys:
            legend(figure, keys, below=True)
    return figure


def side_by_side(
    data: Dataset, table: pd.DataFrame, hue: str, panel: str = "", across: int = 3
) -> Figure:
    """For each model, one estimate for each value of the column `hue`; a panel for each `panel`."""
    looks = series_looks(levels_of(table[hue]), lines=False)
    titles, models = levels_of(table[panel]) if panel else [""], levels_of(table["model"])
    height = 2.2 if len(titles) <= across else 1.7
    with percent_panels(data, titles, across, height) as (figure, grid):
        for axes, title in zip(grid, titles, strict=True):
            own = table[table[panel] == title] if panel else table
            for place, (name, look) in enumerate(looks.items()):
                rows = own[own[hue] == name]
                x = [models.index(model) + dodge(place, len(looks), 0.6) for model in rows["model"]]
                estimates(axes, x, rows, data, markersize=3.2, **look)
            name_ticks(axes, models, min(across, len(grid)))
        legend(figure, looks | null_key(table, data), below=True)
    return figure


def conditions_by_size(data: Dataset, table: pd.DataFrame) -> Figure:
    """Figure 8A: a panel for each model, and a line for each condition."""
    looks, models = series_looks(levels_of(table["condition"])), levels_of(table["model"])
    with percent_panels(data, models, 4, 1.8) as (figure, grid):
        for axes, model in zip(grid, models, strict=True):
            for place, (name, look) in enumerate(looks.items()):
                rows = table[(table["model"] == model) & (table["condition"] == name)]
                x = rows["patch_size"].to_numpy() + dodge(place, len(looks), 0.35)
                estimates(axes, x, rows, data, markersize=3.2, **look)
            _size_axis(axes, levels_of(table["patch_size"]), "Patch size")
        legend(figure, looks | null_key(table, data), below=True)
    return figure


def ranks(data: Dataset, table: pd.DataFrame) -> Figure:
    """Figure 6C. Were likelihood all that mattered, the points would lie on the line."""
    comparisons, looks = _comparisons(table), model_looks(levels_of(table["model"]))
    across = min(3, len(comparisons))
    down = math.ceil(len(comparisons) / across)
    size = (3.5, 5.8, PAGE_WIDTH)[across - 1], 0.3 + max(2.3 * down, 0.17 * len(looks))
    with grid_of_panels(len(comparisons), across, *size, share_y=False) as (figure, grid):
        for axes, (title, rows) in zip(grid, comparisons.items(), strict=True):
            count = len(rows)
            axes.plot([1, count], [count, 1], color=GREY, linewidth=0.6)
            for row in rows.to_dict("records"):
                x, look = row["likelihood_rank"], looks[row["model"]]
                bounds = [row["rank_low"], row["rank_high"]]
                axes.plot([x, x], bounds, color=look["color"], linewidth=0.7)
                axes.plot(x, row["discriminability_rank"], **look)
            ticks, limits = range(1, count + 1, 1 + count // 11), (0.5, count + 0.5)
            axes.set(xticks=ticks, yticks=ticks, xlim=limits, ylim=limits, title=label(title, 26))
            axes.set(xlabel="Likelihood rank", ylabel="Discriminability rank")
        mark_simulated(figure, data)
        legend(figure, {model: look | {"linestyle": ""} for model, look in looks.items()})
    return figure


def by_likelihood(data: Dataset, table: pd.DataFrame) -> Figure:
    """Percent correct against `bits_over_gaussian`, for rows that have it."""
    comparisons, looks = _comparisons(table), model_looks(levels_of(table["model"]))
    looks = {model: look | {"linestyle": ""} for model, look in looks.items()}
    height = max(2.4 if len(comparisons) <= 6 else 2, 0.17 * len(looks))
    with percent_panels(data, list(comparisons), height=height) as (figure, grid):
        for axes, rows in zip(grid, comparisons.values(), strict=True):
            for model, own in rows.groupby("model", sort=False):
                estimates(axes, own["bits_over_gaussian"], own, data, **looks[str(model)])
            axes.margins(x=0.1)
            likelihood_axis(axes, len(grid))
        legend(figure, looks | null_key(table, data))
    return figure
