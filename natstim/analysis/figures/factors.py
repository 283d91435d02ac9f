"""Figures with a factor along the x axis: scores, psychometric functions and tracks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from natstim.analysis.accuracy import levels_of
from natstim.analysis.datasets import Dataset
from natstim.analysis.figures.models import likelihood_axis
from natstim.analysis.figures.panels import (
    Look,
    dodge,
    estimates,
    legend,
    mark_simulated,
    model_looks,
    name_ticks,
    null_key,
    panels,
    percent_panels,
)
from natstim.analysis.naming import factor_heading, factor_name, level_name
from natstim.analysis.statistics import Floats
from natstim.analysis.thresholds import Curve

_OBSERVERS_ACROSS = 4
_ERROR: Look = {
    "color": "black",
    "marker": "x",
    "markersize": 3.5,
    "markeredgewidth": 0.6,
    "linestyle": "",
}


def _admit_blindness(figure: Figure, data: Dataset, factor: str) -> None:
    if data.is_blind_to(factor):
        mark_simulated(figure, data, f", which knows nothing of {factor_name(factor)}")


def _level_ticks(axis: Axis, levels: Sequence[float], logarithmic: bool, most: int) -> None:
    """Ticks at tested levels, without those that would crowd the one before."""
    places = np.log(levels) if logarithmic else np.array(levels)
    kept = [0]
    for at, place in enumerate(places):
        if place - places[kept[-1]] > np.ptp(places) / (most + 0.01):
            kept.append(at)
    axis.set_ticks([levels[at] for at in kept], [f"{levels[at]:.4g}" for at in kept])
    axis.set_ticks([], minor=True)


def _line_only(look: Look) -> Look:
    return look | {"marker": ""}


def _factor_axis(axes: Axes, factor: str, levels: list[Any], numeric: bool, panels: int) -> None:
    if numeric:
        _level_ticks(axes.xaxis, levels, False, 10 if panels == 1 else 5)
    else:
        name_ticks(axes, [level_name(factor, level) for level in levels], min(3, panels))
    axes.set_xlabel(factor_heading(factor))


def by_factor(data: Dataset, table: pd.DataFrame, factor: str, titles: pd.Series[str]) -> Figure:
    """A line for each model. `titles` names each row's panel."""
    looks, levels = model_looks(levels_of(table["model"])), levels_of(table[factor])
    numeric = pd.api.types.is_numeric_dtype(table[factor])
    names = list(titles.unique())
    height = max(2.6 if len(names) <= 6 else 2, 0.17 * len(looks))
    with percent_panels(data, names, height=height) as (figure, grid):
        for axes, title in zip(grid, names, strict=True):
            for place, (model, look) in enumerate(looks.items()):
                rows = table[(titles == title) & (table["model"] == model)].sort_values(factor)
                if numeric:
                    step = min(np.diff(levels), default=1)
                    x = rows[factor] + dodge(
                        place, len(looks), min(0.5 * step, 0.06 * np.ptp(levels))
                    )
                else:
                    x = rows[factor].map(levels.index) + dodge(place, len(looks), 0.6)
                estimates(axes, x, rows, data, linestyle="-" if numeric else "", **look)
            _factor_axis(axes, factor, levels, numeric, len(grid))
        _admit_blindness(figure, data, factor)
        legend(figure, looks | null_key(table, data))
    return figure


def psychometric(
    data: Dataset, factor: str, curves: list[tuple[str, Curve]], looks: dict[str, Look], axis: str
) -> Figure:
    """A panel for each observer. Each curve comes with the name of its cell."""
    subjects = list(dict.fromkeys(curve.subject for _, curve in curves))
    levels, logarithmic = levels_of(data.trials[factor]), axis == "log"
    first, last = levels[0], levels[-1]
    smooth = np.geomspace(first, last, 60) if logarithmic else np.linspace(first, last, 60)
    height = 2.5 if len(subjects) <= _OBSERVERS_ACROSS else 1.8
    with percent_panels(data, subjects, _OBSERVERS_ACROSS, height) as (figure, grid):
        for axes in grid:
            axes.set(xscale=axis, xlabel=factor_heading(factor))
        for name, curve in curves:
            _curve(grid[subjects.index(curve.subject)], curve, smooth, looks[name])
        for axes in grid:
            axes.update_datalim([(levels[0], 100), (levels[-1], 100)])
            axes.margins(x=0.08)
            _level_ticks(axes.xaxis, levels, logarithmic, 8 if len(grid) <= 2 else 3)
        legend(figure, looks, below=True)
    return figure


def _curve(axes: Axes, curve: Curve, smooth: Floats, look: Look) -> None:
    levels, correct, trials = curve.counts.to_numpy(float).T
    colour, area = look["color"], 4 + 36 * trials / max(trials.max(), 20)
    axes.scatter(
        levels,
        100 * correct / trials,
        s=area,
        c=colour,
        marker=look["marker"],
        alpha=0.7,
        linewidths=0,
    )
    if curve.fit and curve.fit.bounded:
        axes.plot(smooth, 100 * curve.fit.predict(smooth), **_line_only(look))
        halfway = 100 * float(curve.fit.predict(curve.fit.threshold))
        axes.plot(curve.fit.threshold_interval, [halfway] * 2, "|-", color=colour, linewidth=0.7)


def tracks(
    data: Dataset, trials: pd.DataFrame, names: pd.Series[str], looks: dict[str, Look], axis: str
) -> Figure:
    """The level of each trial of each track, with a cross at each error."""
    factor, subjects = data.tracked, levels_of(trials["subject"])
    height = 2.5 if len(subjects) <= _OBSERVERS_ACROSS else 1.8
    with panels(data, subjects, factor_heading(factor), _OBSERVERS_ACROSS, height) as (
        figure,
        grid,
    ):
        grid[0].set_yscale(axis)
        keys = [trials["subject"], trials["session"], trials["track"].fillna(0), names]
        for (subject, _, _, name), own in trials.groupby(keys, sort=False):
            axes, look = grid[subjects.index(subject)], looks[str(name)]
            x, levels, wrong = (
                np.arange(1, len(own) + 1),
                own[factor].to_numpy(),
                own["correct"] == 0,
            )
            axes.plot(x, levels, **_line_only(look), linewidth=0.8, drawstyle="steps-mid")
            axes.plot(x[wrong], levels[wrong], **_ERROR, zorder=3)
        for axes in grid:
            axes.set_xlabel("Trial of the track")
            axes.locator_params("x", integer=True, nbins=4)
        _level_ticks(grid[0].yaxis, levels_of(data.shown[factor]), axis == "log", 8)
        _admit_blindness(figure, data, factor)
        lines = {name: _line_only(look) for name, look in looks.items()}
        legend(
            figure,
            lines | {"error": _ERROR},
            below=True,
        )
    return figure


def thresholds_against(
    data: Dataset, table: pd.DataFrame, column: str, titles: pd.Series[str], axis: str
) -> Figure:
    """Each observer's threshold against a factor or the likelihood. `titles` names the panels."""
    looks = model_looks(levels_of(table["model"]))
    looks = {model: look | {"linestyle": ""} for model, look in looks.items()}
    names, levels = list(titles.unique()), levels_of(table[column])
    numeric = pd.api.types.is_numeric_dtype(table[column])
    y_label = f"Threshold: {factor_heading(data.tracked).lower()}"
    with panels(data, names, y_label, height=2.4 if len(names) <= 6 else 2) as (figure, grid):
        grid[0].set_yscale(axis)
        for axes, title in zip(grid, names, strict=True):
            for model, own in table[titles == title].groupby("model"):
                x = own[column] if numeric else own[column].map(levels.index)
                axes.plot(x, own["threshold"], alpha=0.7, **looks[str(model)])
            axes.margins(x=0.15)
            if column == "bits_over_gaussian":
                likelihood_axis(axes, len(grid))
            else:
                _factor_axis(axes, column, levels, numeric, len(grid))
        _level_ticks(grid[0].yaxis, levels_of(data.trials[data.tracked]), axis == "log", 8)
        _admit_blindness(figure, data, column)
        legend(figure, looks)
    return figure
