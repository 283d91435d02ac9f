"""Self-contained HTML pages of text, tables and figures, and the one style of those figures."""

import base64
import io
import re
import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import matplotlib.rcsetup
import matplotlib.style
import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import NullFormatter
from numpy.typing import NDArray

import natstim
from natstim.common.files import check_new, writing
from natstim.errors import check_choice

FIGURE_FORMATS = ("pdf", "svg")
PAGE_WIDTH = 7.0
"""Inches: two columns of a journal."""
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's, which readers with any common colour deficiency can tell apart."""

_STYLE: dict[str, Any] = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.prop_cycle": matplotlib.rcsetup.cycler(color=COLOURS),
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "legend.frameon": False,
    "image.cmap": "gray",
    "image.interpolation": "none",
    # Labels hold users' text, in which a dollar sign is a dollar sign.
    "text.parse_math": False,
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
    "svg.hashsalt": "natstim",
    # Text stays text, so the reader's own fonts draw any script.
    "svg.fonttype": "none",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
}
_STYLE_LOCK = threading.RLock()
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("natstim.common"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)


@contextmanager
def _style() -> Iterator[None]:
    # matplotlib's settings are global, and the console draws on several threads.
    with _STYLE_LOCK, matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


@contextmanager
def drawing(width: float = PAGE_WIDTH, height: float = 3.0) -> Iterator[Figure]:
    """A new figure, in inches. What is drawn inside the block takes the common style."""
    with _style():
        figure = Figure((width, height), layout="constrained")
        yield figure
        for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
            # The default labels of a logarithmic axis are mathtext, which is off.
            if axis.get_scale() != "linear" and axis.isDefault_majfmt:
                axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter(NullFormatter())


def render(figure: Figure, format: str) -> bytes:
    """A figure as a file's bytes, with no date in them."""
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
    buffer = io.BytesIO()
    with _style():
        if format != "svg":
            _lend_fonts(figure)
        figure.savefig(buffer, format=format, metadata=undated)
    return buffer.getvalue()


def _lend_fonts(figure: Figure) -> None:
    """matplotlib's own font lacks many scripts, and it tries only the fonts that it is given."""
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            families = {_family_with(letter) for letter in text.get_text()} - {""}
            text.set_fontfamily(["sans-serif", *sorted(families)])


@cache
def _family_with(letter: str) -> str:
    """An installed font that has a letter which the usual one lacks, or else nothing."""
    if letter.isspace() or _has(font_manager.findfont("DejaVu Sans"), letter):
        return ""
    return next((font.name for font in _regular_fonts() if _has(font.fname, letter)), "")


@cache
def _regular_fonts() -> list[font_manager.FontEntry]:
    known = font_manager.fontManager.ttflist
    # matplotlib lists the fonts when it is first used, and misses any installed since.
    for path in sorted(set(font_manager.findSystemFonts()) - {font.fname for font in known}):
        with suppress(OSError, RuntimeError):
            font_manager.fontManager.addfont(path)
    regular = [font for font in known if font.style == "normal" and font.weight == 400]
    # Last Resort has a box for every letter.
    fonts = [font for font in regular if "Last Resort" not in font.name]
    return sorted(fonts, key=lambda font: ("Sans" not in font.name, font.name))


def _has(font_file: str, letter: str) -> bool:
    return (
        Path(font_file).exists()
        and font_manager.get_font(font_file).get_char_index(ord(letter)) > 0
    )


def for_browser(luminance: NDArray[np.floating[Any]]) -> NDArray[np.uint8]:
    """Grey levels that an ordinary screen, with its gamma of 2.2, turns into this luminance."""
    return np.asarray(np.rint(255 * luminance ** (1 / 2.2)), np.uint8)


class Page:
    """Built from top to bottom. All text is escaped, and nothing is loaded from elsewhere."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.figures: dict[str, Figure] = {}
        self._blocks: list[dict[str, Any]] = []

    def heading(self, text: str, level: int = 2) -> None:
        self._add("heading", text=text, level=level)

    def text(self, text: str) -> None:
        self._add("text", text=text)

    def note(self, text: str) -> None:
        """A paragraph that the reader must not miss."""
        self._add("note", text=text)

    def facts(self, facts: Mapping[str, str]) -> None:
        """Short answers, each beside its name."""
        self._add("facts", facts=facts)

    def table(
        self,
        columns: Sequence[str],
        rows: Iterable[Iterable[object]],
        caption: str = "",
        folded: bool = False,
        mark: str = "",
    ) -> None:
        """Cells are shown as `str` gives them. A folded table opens on a click, and always prints.

        `mark`, such as "Simulated", stands in the table's head, and so on each printed page of it.
        """
        cells = [[str(cell) for cell in row] for row in rows]
        numeric = [
            all(re.match(r"[-+−<≥]? ?\d|–?$", row[place]) for row in cells)
            for place in range(len(columns))
        ]
        look = {"numeric": numeric, "folded": folded, "mark": mark}
        self._add("table", columns=columns, rows=cells, caption=caption, **look)

    def figure(self, figure: Figure, caption: str, name: str = "figure") -> None:
        """`name` goes into the file name that `save_figures` gives it."""
        stem = re.sub(r"[^a-z0-9]+", "-", name.lower())[:80].strip("-")
        self.figures[f"{len(self.figures) + 1:02}-{stem}"] = figure
        svg = base64.b64encode(render(figure, "svg")).decode()
        self._add("figure", svg=svg, caption=caption, name=name, inches=figure.get_figwidth())

    def html(self) -> str:
        return _TEMPLATES.get_template("page.html").render(
            title=self.title, blocks=self._blocks, version=natstim.__version__
        )

    def save(self, path: Path, overwrite: bool = False) -> None:
        with writing(Path(path), overwrite) as scratch:
            scratch.write_text(self.html(), encoding="utf-8")

    def save_figures(self, folder: Path, format: str = "pdf", overwrite: bool = False) -> None:
        check_choice("figure format", format, FIGURE_FORMATS)
        files = {Path(folder, f"{name}.{format}"): figure for name, figure in self.figures.items()}
        for path in files:
            check_new(path, overwrite)
        for path, figure in files.items():
            with writing(path) as scratch:
                scratch.write_bytes(render(figure, format))

    def _add(self, kind: str, **fields: Any) -> None:
        self._blocks.append({"kind": kind, **fields})
