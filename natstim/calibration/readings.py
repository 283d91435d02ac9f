"""Readings that were taken by other means, from a table."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from natstim.calibration.fitting import TOP_LEVEL
from natstim.calibration.record import MAX_READINGS, Reading
from natstim.common.spreadsheets import column_name, read_table, refuse_rows, write_table
from natstim.errors import InputError

FULL_SCALES = (1, 100, 255, 1023, 4095, 16383, 65535)
"""Levels may be fractions, percentages or whole codes. The highest says which."""
_CANDELAS_PER_FOOT_LAMBERT = 3.426259

_PLAIN = ("level", "luminance")
_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
_LEVEL = re.compile(r"\b(level|intensity|drive|gr[ae]y|rgb|input|dac|code|pixel|gun)")
_LUMINANCE = re.compile(r"\b(lum|cd\b|cdm|nits?\b|fl\b|lv\b|reading|measure)")
_NO_READING = re.compile(r"\b(sd|std|stdev|sem?|err(or)?|var|time|date|min|max|fit(ted)?)\b")
_FOOT_LAMBERTS = re.compile(r"\b(fl|ftl|ft l|foot ?lamberts?)\b")


def read_readings(path: Path) -> list[Reading]:
    """Each column of luminances is a repeat. Cells that are empty or NaN are left out."""
    table, level_column, luminance_columns = _read_columns(path)
    table = table.dropna(how="all", subset=luminance_columns)
    luminances = table[luminance_columns]
    if not 0 < (count := int(luminances.count().sum())) <= MAX_READINGS:
        raise InputError(f"{path} has {count:,} readings; it may have 8 to {MAX_READINGS:,}.")
    # A meter's noise can take black a little below zero.
    floor = -0.01 * abs(luminances.max().max())
    refuse_rows(path, luminances.min(axis=1) < floor, "luminance is negative.")
    levels = _shares_of_full_drive(path, table[level_column]).to_numpy()
    values = luminances.to_numpy()
    if any(_FOOT_LAMBERTS.search(_words(name)) for name in luminance_columns):
        values = values * _CANDELAS_PER_FOOT_LAMBERT
    rows, repeats = np.nonzero(~np.isnan(values))
    return list(zip(levels[rows].tolist(), values[rows, repeats].tolist(), strict=True))


def write_readings(path: Path, readings: Sequence[Reading]) -> None:
    write_table(path, _PLAIN, readings)


def _read_columns(path: Path) -> tuple[pd.DataFrame, str, list[str]]:
    """The table, and the headings of its levels and of its luminances."""
    try:
        table = read_table(path, others=True, is_data=lambda cell: bool(_NUMBER.fullmatch(cell)))
        level, luminances = _find_columns(path, list(table.columns))
    except InputError as doubt:
        # The plain headings are found even below a title with numbers, or beside look-alikes.
        try:
            read_table(path, text=_PLAIN, may_be_empty=_PLAIN)
        except InputError:
            raise doubt from None
        return _as_numbers(path, _PLAIN), "level", ["luminance"]
    columns = [level, *luminances]
    is_numeric = all(table[name].dtype == float for name in columns)
    return table if is_numeric else _as_numbers(path, columns), level, luminances


def _as_numbers(path: Path, headings: Sequence[str]) -> pd.DataFrame:
    """A cell that is no number is refused with its line."""
    names = [column_name(heading) for heading in headings]
    return read_table(path, numbers=names, may_be_empty=names).set_axis(list(headings), axis=1)


def _words(heading: str) -> str:
    """In lower case and with spaces: `grayLevel_2` is `gray level 2`."""
    return re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])|[\W_]+", " ", heading).lower().strip()


def _find_columns(path: Path, headings: list[str]) -> tuple[str, list[str]]:
    usable = [one for one in headings if not _NO_READING.search(_words(one))]
    luminances = [one for one in usable if _LUMINANCE.search(_words(one))]
    # Beside "luminance", a column called "measurement" or "reading" only counts the rows.
    luminances = [one for one in luminances if "lum" in one.lower()] or luminances
    levels = [one for one in usable if _LEVEL.search(_words(one)) and one not in luminances]
    levels = [one for one in levels if "level" in one.lower()] or levels
    # Repeats differ only in a number. Anything else may be another gun or another monitor.
    kinds = {re.sub(r"[\d ]", "", _words(one)) for one in luminances}
    if len(levels) != 1 or len(kinds) != 1:
        raise InputError(
            f"{path} has the columns {', '.join(headings)[:200]}. Call the one with the drive "
            "levels level, and the one with the readings luminance (or luminance1, luminance2 and "
            "so on for repeats), and no other by such a name."
        )
    return levels[0], luminances


def _shares_of_full_drive(path: Path, levels: pd.Series[float]) -> pd.Series[float]:
    refuse_rows(path, levels.isna(), "level is empty.")
    if levels.min() == -1 and levels.max() <= 1:  # As PsychoPy counts.
        levels = (levels + 1) / 2
    refuse_rows(path, levels < 0, "level is negative.")
    top = levels.max()
    for full in FULL_SCALES:
        if TOP_LEVEL * full <= top <= full:
            return levels / full
        # Steps of 16 from 0 end on 256, which the card shows as 255.
        if top == full + 1 > 255:
            return levels.clip(upper=full) / full
    raise InputError(
        f"{path}, line {levels.idxmax()}: the highest level must be white, which is one of "
        f"{', '.join(map(str, FULL_SCALES))} or within 1% below it, not {top:g}."
    )
