"""A data set's part of the page."""

from collections.abc import Iterator
from functools import cached_property

import pandas as pd
from matplotlib.figure import Figure

from natstim.analysis import accuracy, thresholds
from natstim.analysis.datasets import MODEL, Dataset
from natstim.analysis.figures.panels import raised_null
from natstim.analysis.report.tables import add_table
from natstim.common.pages import Page

MAX_MODELS = 24
MAX_PANELS = 12
MAX_OBSERVER_PANELS = 32
"""Past these a figure cannot be read, and the tables stand alone."""
MAX_ROWS = 5000
_OBSERVERS_PER_FIGURE = 16
"""As many panels as a printed page holds."""

INTERVALS = "Lines are 95% binomial intervals, and the dashed level is chance."


class Section:
    """Adds tables and figures to the page, and keeps the results that several of them need."""

    def __init__(self, page: Page, data: Dataset) -> None:
        self.page, self.data = page, data

    @cached_property
    def models(self) -> pd.DataFrame:
        return accuracy.models(self.data)

    @cached_property
    def observers_models(self) -> pd.DataFrame:
        return accuracy.models(self.data, per_observer=True)

    @cached_property
    def curves(self) -> dict[str, list[thresholds.Curve]]:
        """By factor."""
        factors = thresholds.fitted_factors(self.data) if not self.data.trials.empty else []
        return {factor: list(thresholds.curves(self.data, factor)) for factor in factors}

    @cached_property
    def observers(self) -> int:
        return self.data.trials["subject"].nunique()

    @cached_property
    def drawable(self) -> bool:
        conditions, models = (self.data.trials[name].nunique() for name in MODEL)
        return models <= MAX_MODELS and conditions <= MAX_PANELS

    def heading(self, text: str) -> None:
        self.page.heading(text, 3)

    def figure(self, figure: Figure, caption: str, name: str) -> None:
        self.page.figure(figure, caption, f"pool {self.data.number} {name}")

    def table(
        self, table: pd.DataFrame, caption: str, folded: bool = False, against_chance: bool = False
    ) -> None:
        """Without the columns that say nothing here.

        With `against_chance`, the plain test stands beside any against a null level.
        """
        if len(table) > MAX_ROWS:
            self.page.text(
                f"{caption.split('. ')[0].rstrip('.')}: left out, since it has {len(table):,} rows "
                f"and a page takes {MAX_ROWS:,}. natstim.analysis.Results gives them all."
            )
            return
        idle = [name for name in ("patch_size", "patch_sizes") if name in table]
        idle = [name for name in idle if (table[name].astype(str) == "0").all()]
        if "null_percent" in table and not raised_null(table, self.data).any():
            idle.append("null_percent")
        if "p_chance" in table and ("null_percent" in idle or not against_chance):
            idle.append("p_chance")
        if "subject" in table:
            idle += [name for name in ("observers", "paper_percent") if name in table]
        if "condition" in table and len(self._conditions) == 1:
            idle.append("condition")
        add_table(self.page, table.drop(columns=idle), caption, self.data.simulated, folded)

    def test_caption(self, table: pd.DataFrame) -> str:
        """What the p-values and d′ of a table of scores are."""
        words = (
            f"p is from a two-sided binomial test against {100 * self.data.chance:.3g}%: "
            "* below 0.05, ** below 0.01, *** below 0.001."
        )
        if raised_null(table, self.data).any():
            words += (
                " Where the null level is higher, p tests whether the score exceeds that level "
                "instead, and the test against chance stands beside it."
            )
        if table["null_percent"].isna().any():
            words += " There is no test where the procedure beats chance by an unknown amount."
        return words

    def groups_of_observers(self, subjects: pd.Series[str]) -> Iterator[tuple[str, list[str]]]:
        """The observers of each figure with a panel for each, and an ending for its name."""
        names = sorted(subjects.unique())
        if self.drawable and len(names) <= MAX_OBSERVER_PANELS:
            for start in range(0, len(names), _OBSERVERS_PER_FIGURE):
                yield " continued" if start else "", names[start : start + _OBSERVERS_PER_FIGURE]

    @cached_property
    def _conditions(self) -> list[str]:
        return list(self.data.shown["condition"].unique())
