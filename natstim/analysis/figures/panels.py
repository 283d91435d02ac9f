"""What the report's figures share: panels, colours, legends and labels."""

import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from natstim.analysis.datasets import Dataset
from natstim.analysis.figures.layout import LEGEND_BELOW, grid_of_panels
from natstim.common.pages import COLOURS, PAGE_WIDTH

Look = dict[str, Any]
"""How matplotlib is to draw one series."""

GREY = "#666666"
NULL_LEVEL = "null level"
NULL_LOOK: Look = {"color": GREY, "marker": "_", "markersize": 7, "linestyle": ""}

_PAPERS_MODELS = {
    "rnd": ("#E69F00", "o"),
    "ica": ("#D55E00", "s"),
    "l2": ("#56B4E9", "^"),
    "lp": ("#0072B2", "v"),
    "mec2": ("#7FCDA8", "D"),
    "mec4": ("#35B083", "p"),
    "mec8": ("#00825E", "h"),
    "mec16": ("#004D38", "P"),
    "ips": ("#CC79A7", "<"),
    "gps": ("#7B3F8C", ">"),
}
_OTHER_COLOURS = ("#222222", "#8C564B", "#8A8A00", "#7F7F7F")
_MARKERS = "os^Dv<>X"
_LINES = ("-", ":", "--", "-.")


def label(text: str, width: int = 30) -> str:
    """Users' names may be long. Past two lines the middle goes, since names differ at the ends."""
    if len(text) > 2 * width:
        text = f"{text[: width - 1]}…{text[-width:]}"
    lines = textwrap.wrap(text, width)
    return "\n".join(lines if len(lines) <= 2 else [text[:width], text[width:]])


def model_looks(models: Sequence[str]) -> dict[str, Look]:
    """The paper's models look the same in every figure."""
    others = [model for model in models if model not in _PAPERS_MODELS]
    looks = _PAPERS_MODELS | {
        model: (_OTHER_COLOURS[place % len(_OTHER_COLOURS)], _MARKERS[(place + place // 8) % 8])
        for place, model in enumerate(others)
    }
    return {model: {"color": looks[model][0], "marker": looks[model][1]} for model in models}


def series_looks(names: Sequence[str], lines: bool = True) -> dict[str, Look]:
    return {
        name: {
            "color": COLOURS[at % len(COLOURS)],
            "marker": _MARKERS[at % len(_MARKERS)],
            "linestyle": _LINES[at % len(_LINES)] if lines else "",
        }
        for at, name in enumerate(names)
    }


def cell_looks(names: Sequence[str], models: Iterable[str]) -> dict[str, Look]:
    """Cells that differ only in their model take its colour, as in the other figures."""
    looks = series_looks(names)
    if set(names) != set(models):
        return looks
    return {name: looks[name] | look for name, look in model_looks(names).items()}


@contextmanager
def panels(
    data: Dataset, titles: Sequence[str], y_label: str, across: int = 3, height: float = 2.6
) -> Iterator[tuple[Figure, list[Axes]]]:
    """Panels with one y axis. `height` is that of a row, in inches."""
    rows = math.ceil(len(titles) / across)
    across = math.ceil(len(titles) / rows)
    size = min(PAGE_WIDTH, 1.8 + 3 * across), height * rows + 0.2
    with grid_of_panels(len(titles), across, *size) as (figure, grid):
        for place, (axes, title) in enumerate(zip(grid, titles, strict=True)):
            axes.set_title(label(title, 80 // across))
            if place % across == 0:
                axes.set_ylabel(y_label)
        mark_simulated(figure, data)
        yield figure, grid


@contextmanager
def percent_panels(
    data: Dataset, titles: Sequence[str], across: int = 3, height: float = 2.6
) -> Iterator[tuple[Figure, list[Axes]]]:
    with panels(data, titles, "Percent correct", across, height) as (figure, grid):
        chance = 100 * data.chance
        for axes in grid:
            axes.axhline(chance, color=GREY, linewidth=0.6, linestyle=(0, (4, 3)))
        yield figure, grid
        lowest = min(chance - 5, *(axes.dataLim.y0 for axes in grid))
        bottom = max(0, 10 * math.floor(lowest / 10))
        # Room for a whole marker at 100%, and at 0%.
        margin = 0.05 * (100 - bottom) * max(1, 2 / height)
        grid[0].set_yticks(range(100, bottom - 1, -10 if bottom >= 40 and height > 2 else -20))
        grid[0].set_ylim(bottom - margin, 100 + margin)


def mark_simulated(figure: Figure, data: Dataset, remark: str = "") -> None:
    """In the figure itself, since it may be printed without its page."""
    if data.simulated:
        figure.suptitle(
            f"Simulated observer{remark}", x=0.01, y=0.995, ha="left", color=GREY, style="italic"
        )


def estimates(axes: Axes, x: Any, rows: pd.DataFrame, data: Dataset, **look: Any) -> None:
    """Scores with their intervals, and the level of the procedure alone where that beats chance."""
    x = np.asarray(x, float)
    # One broken line for all the intervals is much quicker to draw than `errorbar`.
    ends = np.column_stack([rows["ci_low"], rows["ci_high"], np.full(len(x), np.nan)])
    axes.plot(np.repeat(x, 3), ends.ravel(), color=look["color"], linewidth=0.7)
    axes.plot(x, rows["percent_correct"].to_numpy(), **look)
    if (raised := raised_null(rows, data)).any():
        null = rows["null_percent"].to_numpy()[raised]
        axes.plot(x[raised], null, **(NULL_LOOK | {"color": look["color"]}))


def raised_null(rows: pd.DataFrame, data: Dataset) -> NDArray[np.bool_]:
    null = rows["null_percent"].to_numpy() if "null_percent" in rows else np.zeros(len(rows))
    return np.asarray(null > 100 * data.chance + 1e-6)


def null_key(table: pd.DataFrame, data: Dataset) -> dict[str, Look]:
    return {NULL_LEVEL: NULL_LOOK} if raised_null(table, data).any() else {}


def legend(figure: Figure, looks: dict[str, Look], below: bool = False) -> None:
    # Handles and labels are given apart: matplotlib hides a label that starts with "_".
    handles = [Line2D([], [], **look) for look in looks.values()]
    names = [label(name, 30 if below else 22) for name in looks]
    widest = max(len(line) for name in names for line in name.split("\n"))
    columns = max(1, int(figure.get_figwidth() / (0.6 + 0.065 * widest))) if below else 1
    box = figure.legend(
        handles, names, loc="lower center" if below else "center right", ncols=columns
    )
    box.set_gid(LEGEND_BELOW if below else "legend")


def dodge(place: int, count: int, width: float) -> float:
    return (place - (count - 1) / 2) * width / count


def name_ticks(axes: Axes, names: Sequence[str], across: int) -> None:
    """A tick for each name, at 0, 1, 2 and so on. They stand upright where they would collide."""
    names = [label(name, 14) for name in names]
    widest = max(len(line) for name in names for line in name.split("\n"))
    upright = len(names) * (widest + 1) > (56 if across == 1 else 76 / across)
    axes.set_xticks(range(len(names)), names, rotation=90 if upright else 0)
    axes.set_xlim(-0.6, len(names) - 0.4)
