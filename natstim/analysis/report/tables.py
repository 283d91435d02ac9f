"""The results' tables as a reader sees them."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from natstim.analysis.naming import factor_heading
from natstim.common.pages import Page

SIMULATED = "Simulated observer, not people"
_MISSING = "–"

_whole = "{:,.0f}".format
_tenths = "{:z.1f}".format
_signed = "{:+.1f}".format
_hundredths = "{:z.2f}".format


def _significant(value: float | str) -> str:
    """Three digits, or the words that stand in for a number."""
    return value if isinstance(value, str) else f"{float(f'{value:.3g}'):,g}"


def _p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def _yes(flag: bool) -> str:
    return "yes" if flag else "no"


_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "session": ("Session", lambda name: name[:9] if len(name) > 32 else name),
    "model_digest": ("Fit", lambda digest: digest[:12]),
    "patch_size": ("Size", str),
    "patch_sizes": ("Sizes", str),
    "percent_correct": ("% correct", _tenths),
    "paper_percent": ("Paper", _tenths),
    "percent_chosen": ("% chosen", _tenths),
    "percent_natural": ("% due", _tenths),
    "difference": ("Difference", _signed),
    "null_percent": ("Null level", _tenths),
    "criterion": ("Criterion", _hundredths),
    "bits_over_gaussian": ("Likelihood (bits)", "{:z.3f}".format),
    "likelihood_rank": ("Rank of likelihood", "{:g}".format),
    "discriminability_rank": ("Rank of discriminability", "{:g}".format),
    "threshold": ("Threshold", _significant),
    "median_threshold": ("Median threshold", _significant),
    "threshold_ratio": ("Ratio", _significant),
    "threshold_difference": ("Difference", _significant),
    "width": ("Width", _significant),
    "lapse_rate": ("Lapse rate", _hundredths),
    "attention_percent": ("Attention, % correct", _tenths),
    "unanswered_percent": ("% unanswered", _tenths),
    "broken_percent": ("% broken fixation", _tenths),
    "started": ("Started (UTC)", "{:%Y-%m-%d %H:%M}".format),
    "p_value": ("p", _p_value),
    "p_chance": ("p, chance", _p_value),
    "p_holm": ("p, Holm", _p_value),
    "d_prime": ("d′", _hundredths),
    "flagged": ("Flagged", _yes),
    "simulated": ("Simulated", _yes),
    "median_ms": ("Median (ms)", _whole),
    "lower_quartile_ms": ("25%", _whole),
    "upper_quartile_ms": ("75%", _whole),
    "correct_ms": ("If correct", _whole),
    "error_ms": ("If wrong", _whole),
    "after_window_ms": ("Since answers counted", _whole),
}


_INTERVALS: dict[str, tuple[str, str, Callable[[Any], str] | None]] = {
    "ci_low": ("ci_high", "95% interval", None),
    "observer_ci_low": ("observer_ci_high", "Over observers", _tenths),
    "rank_low": ("rank_high", "95% interval", _whole),
    "width_ci_low": ("width_ci_high", "95% interval", _significant),
    "lapse_ci_low": ("lapse_ci_high", "95% interval", _hundredths),
}
"""By the column of the lower end: that of the upper end, the heading, and the form of both."""


def _plain(value: object) -> str:
    return f"{value:,.10g}" if isinstance(value, int | float) else str(value)


def add_table(
    page: Page, table: pd.DataFrame, caption: str, simulated: bool | str, folded: bool = False
) -> None:
    """Nothing is added for an empty table, and a column with no values is left out.

    `simulated` says whether all rows are, or is the words for a table in which some are.
    """
    if table.empty:
        return
    values: dict[str, list[Any]] = {str(name): own.tolist() for name, own in table.items()}
    joined = {"stars", *(high for high, _, _ in _INTERVALS.values())}
    columns = [_column(name, values) for name in values if name not in joined]
    columns = [(heading, cells) for heading, cells in columns if set(cells) - {_MISSING, ""}]
    mark = SIMULATED if simulated is True else simulated or ""
    rows = zip(*(cells for _, cells in columns), strict=True)
    page.table([heading for heading, _ in columns], rows, caption, folded, mark)


def _column(name: str, values: dict[str, list[Any]]) -> tuple[str, list[str]]:
    """A heading and its cells. An interval's ends share a cell, as do a p-value and its stars."""
    if name in _INTERVALS:
        upper, heading, form = _INTERVALS[name]
        in_percent = values.keys() & {"percent_correct", "difference"}
        form = form or (_tenths if in_percent else _significant)
        return heading, [
            _MISSING if pd.isna(low) or pd.isna(high) else f"{form(low)} to {form(high)}"
            for low, high in zip(values[name], values[upper], strict=True)
        ]
    heading, form = _COLUMNS.get(name, (factor_heading(name), _plain))
    cells = [_MISSING if pd.isna(value) else form(value) for value in values[name]]
    if name == "p_value" and "stars" in values:
        cells = ["".join(pair) for pair in zip(cells, values["stars"], strict=True)]
    return heading, cells


def mark_for(simulated: pd.Series[bool]) -> bool | str:
    """For a table whose rows may be people's or simulated."""
    if simulated.any() and not simulated.all():
        return "People and simulated observers: see the column Simulated"
    return bool(simulated.any())
