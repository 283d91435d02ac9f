"""Data sets: the trials that differ only in their factors, and so may be analysed together."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from natstim.analysis.columns import COLUMNS
from natstim.analysis.shared_sizes import label_shared_sizes
from natstim.analysis.trials import (
    APPARATUS,
    BROKEN_FIXATION,
    SESSION,
    SETTINGS,
    UNANSWERED,
    listed,
    manipulations,
)

MODEL = ["condition", "model"]
CELL = [*MODEL, "patch_size"]
SECOND_LOOK, NO_RIGHT_ANSWER = "second look", "no right answer"
REASONS = (UNANSWERED, BROKEN_FIXATION, SECOND_LOOK, NO_RIGHT_ANSWER)
"""Why a test trial is not scored."""

_ALWAYS_EQUAL = [
    *("simulated", "corpus", "corpus_digest", "alternatives", "design_digest"),
    *("apparatus_digest", "factors", "tracked"),
]
_SAME_DURATION = 1.003
"""Each start measures the refresh rate anew, so equally many frames differ a little in ms."""
_RESULT_COLUMNS = {
    *("pool", "observers", "trials", "percent_correct", "ci_low", "ci_high", "p_value", "stars"),
    *("d_prime", "criterion", "against", "difference", "half", "baseline", "comparison", "shared"),
    *("patch_sizes", "unscored", "setting", "threshold", "width", "axis", "note", "shown"),
    *("p_chance", "null_percent", "bounded", "falling", "scored", "percent_chosen"),
}


@dataclass(frozen=True, eq=False)
class Dataset:
    """The test trials of one design, apparatus and corpus. In tables, its number is `pool`."""

    number: int
    facts: dict[str, Any]
    """What all its trials share, by column name."""
    factors: list[str]
    """The columns that were varied, other than condition, model and patch size."""
    shown: pd.DataFrame
    """All its trials. `unscored` is one of `REASONS`, or empty."""

    @cached_property
    def scored(self) -> pd.DataFrame:
        return self.shown[self.shown["unscored"] == ""].astype({"correct": bool})

    @cached_property
    def trials(self) -> pd.DataFrame:
        """The scored trials that test a model, as catch trials do not."""
        return self.scored[~is_catch(self.scored, self.facts["reference"])]

    @cached_property
    def comparable(self) -> pd.DataFrame:
        """`trials` as `label_shared_sizes` marks them.

        None if they are adaptive, since a track holds every model near one score.
        """
        return label_shared_sizes(self.trials.iloc[:0] if self.tracked else self.trials)

    @cached_property
    def at_shared_sizes(self) -> pd.DataFrame:
        return self.comparable[self.comparable["shared"]]

    @cached_property
    def protocols(self) -> str:
        return ", ".join(sorted(self.shown["protocol"].unique()))

    @property
    def cell(self) -> list[str]:
        """The columns that name a cell."""
        return [*CELL, *self.factors]

    @property
    def fields(self) -> list[str]:
        """The columns that describe the participants."""
        return [
            name for name in listed(self.shown["participant_fields"].unique()) if name in self.shown
        ]

    @property
    def groupable(self) -> list[str]:
        """The columns by which its trials may be grouped."""
        return [*self.cell, *self.fields, "session", "study_place"]

    @property
    def simulated(self) -> bool:
        return bool(self.facts["simulated"])

    @property
    def corpus(self) -> str:
        return str(self.facts["corpus"])

    @property
    def alternatives(self) -> int:
        return int(self.facts["alternatives"])

    @property
    def chance(self) -> float:
        return 1 / self.alternatives

    @property
    def tracked(self) -> str:
        """The factor whose levels adaptive tracks chose, if any."""
        return str(self.facts["tracked"]) if self.facts["tracked"] in self.factors else ""

    def is_numeric(self, factor: str) -> bool:
        return pd.api.types.is_numeric_dtype(self.shown[factor])

    def names_trials(self, factor: str) -> bool:
        """Whether a lab's own column only tells trials apart, as a running number does."""
        measured = self.is_numeric(factor) and (self.shown[factor] % 1 > 0).any()
        repeated = self.shown.duplicated([*SESSION, factor]).any()
        return not (factor in COLUMNS or measured or repeated)

    def is_blind_to(self, factor: str) -> bool:
        """The simulated observer sees a texture's pixels, and not when, where or how large."""
        of_the_screen = factor in (*SETTINGS, "size_deg") and factor.endswith(
            ("_ms", "_deg", "_pixel")
        )
        return self.simulated and (of_the_screen or factor == "background")


def is_catch(trials: pd.DataFrame, reference: str | pd.Series[str]) -> pd.Series[bool]:
    """Whether all of a trial's textures were of one kind. In a table, `model` is only a label."""
    return (trials["model"] == reference) & ~trials["sources"].str.startswith("file:")


def split(tested: pd.DataFrame, keep_second_looks: bool = False) -> list[Dataset]:
    """People first, then simulated observers; otherwise in the order in which they were run."""
    reasons = [
        tested["outcome"] == UNANSWERED,
        tested["outcome"] == BROKEN_FIXATION,
        (tested["attempts"] > 1) & (not keep_second_looks),
        tested["correct"].isna(),
    ]
    tested = tested.assign(unscored=np.select(reasons, REASONS, ""), null_level=_null_level(tested))
    parts = [
        part
        for _, alike in tested.groupby(_ALWAYS_EQUAL, sort=False)
        for part in _without_digests(alike)
    ]
    parts.sort(key=lambda part: bool(part["simulated"].iloc[0]))
    return [_dataset(number, part) for number, part in enumerate(parts, 1)]


def _null_level(trials: pd.DataFrame) -> pd.Series:
    """The share correct against a perfect model: NaN if it is above chance but was not measured."""
    conditions, models = trials["condition"], trials["model"]
    cut = [name for name in conditions.unique() if "high-contrast" in manipulations(name)]
    mixtures = [name for name in models.unique() if re.fullmatch(r"(mec|mix)\d+", name)]
    # Before likelihoods were stored, a mixture's shuffles all resembled the natural texture.
    old_mixture = models.isin(mixtures) & trials["bits_over_gaussian"].isna()
    biased = conditions.isin(cut) | (old_mixture & (trials["alternatives"] > 2))
    return trials["null_level"].fillna((1 / trials["alternatives"]).mask(biased))


def _without_digests(trials: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Where a table has no digests, as in format 1, go by the columns that it has."""
    first = trials.iloc[0]
    columns = [] if first["design_digest"] else SETTINGS
    columns = columns + ([] if first["apparatus_digest"] else APPARATUS)
    if not columns:
        yield trials
        return
    keys = trials.assign(refresh_hz=trials["refresh_hz"].round())
    varied = listed([first["factors"]])
    differing = [keys[name] for name in columns if keys[name].nunique(dropna=False) > 1]
    differing = [column for column in differing if column.name not in varied]
    for _, alike in trials.groupby([keys["simulated"], *differing], dropna=False, sort=False):
        yield from [alike] if first["design_digest"] else _without_shared_cells(alike)


def _without_shared_cells(trials: pd.DataFrame) -> list[pd.DataFrame]:
    """Protocols of unknown layout may stand side by side, but no cell takes trials of two."""
    groups: list[tuple[list[object], set[tuple[object, ...]]]] = []
    for protocol, own in (
        trials[["protocol", *CELL]].drop_duplicates().groupby("protocol", sort=False)
    ):
        cells = set(own[CELL].itertuples(index=False, name=None))
        group = next((group for group in groups if not group[1] & cells), None)
        if group is None:
            groups.append(([protocol], cells))
        else:
            group[0].append(protocol)
            group[1].update(cells)
    return [trials[trials["protocol"].isin(protocols)] for protocols, _ in groups]


def _dataset(number: int, trials: pd.DataFrame) -> Dataset:
    first = trials.iloc[0]
    varied = [name for name in listed([first["factors"]]) if name not in [*CELL, "alternatives"]]
    shared = [name for name in [*_ALWAYS_EQUAL, *SETTINGS, *APPARATUS] if name not in varied]
    names = {name: f"{name}_factor" if name in _RESULT_COLUMNS else name for name in varied}
    levels = {names[name]: _levels(trials[name]) for name in varied}
    return Dataset(
        number=number,
        facts={"reference": ""} | {name: first[name] for name in shared},
        factors=list(levels),
        shown=trials.drop(columns=[*shared, *varied]).assign(**levels),
    )


def _levels(factor: pd.Series) -> pd.Series:
    """Numbers if every trial has one, and otherwise text."""
    levels = factor.dropna().unique()
    if factor.isna().any() or any(isinstance(level, str) for level in levels):
        words = {level: level if isinstance(level, str) else f"{level:.12g}" for level in levels}
        return factor.map(words).fillna("").astype(str)
    if factor.name in SETTINGS and str(factor.name).endswith("_ms"):
        rising = pd.Series(np.sort(levels), dtype=float)
        means = rising.groupby((rising > _SAME_DURATION * rising.shift()).cumsum()).transform(
            "mean"
        )
        return factor.map(dict(zip(rising, means.round(2), strict=True)))
    return factor.astype(float)
