"""Margins for a grid of panels, worked out from the lengths of their labels.

matplotlib's constrained layout measures every tick several times over, which took most of the
time of a report.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator

from natstim.common.pages import drawing

LETTER, LINE, PAD = 0.07, 0.14, 0.06
"""Inches, for text of 8 pt."""
LEGEND_BELOW = "legend-below"
"""The id of a legend that stands under the panels, and not to their right."""
_TICK = 0.11
_USUAL_NUMBER = "−0.5"


@contextmanager
def grid_of_panels(
    count: int, across: int, width: float, height: float, share_y: bool = True
) -> Iterator[tuple[Figure, list[Axes]]]:
    """A figure of this size in inches. A legend adds to its height if it is below."""
    rows = -(-count // across)
    with drawing(width, height) as figure:
        figure.set_layout_engine(None)
        cells = figure.add_gridspec(rows, across)
        grid: list[Axes] = []
        for place in range(count):
            grid.append(
                figure.add_subplot(cells[place], sharey=grid[0] if grid and share_y else None)
            )
            if share_y and place % across:
                grid[-1].tick_params(labelleft=False)
        yield figure, grid
        _arrange(figure, grid, rows, across, share_y)


def _lines(texts: Iterable[str]) -> int:
    return max(len(text.splitlines()) for text in texts)


def _widest(texts: Iterable[str]) -> float:
    lines = (line for text in texts for line in text.splitlines())
    # Letters of Chinese, Japanese and Korean are as wide as two others.
    return LETTER * max(
        (sum(1 + (letter >= "\u2e80") for letter in line) for line in lines), default=0
    )


def _tick_labels(axis: Axis) -> list[str]:
    if isinstance(locator := axis.get_major_locator(), FixedLocator):
        return axis.get_major_formatter().format_ticks(list(locator()))
    return [_USUAL_NUMBER]


def _below(axes: Axes) -> float:
    """The height of the x axis's ticks and their labels."""
    labels = _tick_labels(axes.xaxis)
    upright = axes.xaxis.get_major_ticks(1)[0].label1.get_rotation()
    return _TICK + (_widest(labels) if upright else LINE * _lines(labels))


def _arrange(figure: Figure, grid: list[Axes], rows: int, across: int, share_y: bool) -> None:
    width, height = figure.get_size_inches()
    ticks_below = max(map(_below, grid))
    ticks_left = _TICK + max(_widest(_tick_labels(axes.yaxis)) for axes in grid)
    below = ticks_below + LINE * _lines(axes.get_xlabel() for axes in grid) + PAD
    above = LINE * _lines(axes.get_title() for axes in grid) + 2 * PAD
    left = ticks_left + LINE * _lines(axes.get_ylabel() for axes in grid) + PAD
    top, bottom, right = (LINE + PAD if figure.get_suptitle() else 0), 0.0, 2 * PAD
    for legend in figure.legends:
        box = legend.get_window_extent().transformed(figure.dpi_scale_trans.inverted())
        if legend.get_gid() == LEGEND_BELOW:
            bottom += box.height + PAD
        else:
            right += box.width + PAD
    # Long labels make the figure taller, not its panels flatter.
    panel_height = max(0.9, (height - top) / rows - above - below)
    height = top + bottom + rows * (above + panel_height + below)
    between = 3 * PAD if share_y else left + PAD
    panel_width = (width - left - right - between * (across - 1)) / across
    figure.set_size_inches(width, height)
    figure.subplots_adjust(
        left=left / width,
        right=1 - right / width,
        bottom=(bottom + below) / height,
        top=1 - (top + above) / height,
        wspace=between / panel_width,
        hspace=(above + below) / panel_height,
    )
    for axes in grid:
        # Placed by hand, or each would measure its ticks again.
        axes.set_title(axes.get_title(), y=1)
        axes.xaxis.set_label_coords(0.5, -(ticks_below + PAD / 2) / panel_height)
        axes.yaxis.set_label_coords(-ticks_left / panel_width, 0.5)
