"""A lab's own table of trials: picture files, the right answer, and any other columns."""

import hashlib
import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

from natstim.common.files import file_digest
from natstim.common.spreadsheets import column_name, read_table
from natstim.errors import InputError, describe_choices
from natstim.experiment.design import NUMERIC_SETTINGS, Factors
from natstim.experiment.phases import PHASES, TEST

ANSWER_COLUMNS = ("answer", "right_answer", "correct_answer", "correct", "natural", "target")
MAX_ROWS = 100_000
MAX_FACTORS = 50
_PLACE_WORDS = (("top", "bottom"), ("left", "middle", "right"), ("first", "second", "third"))
_YES_NO = {"yes": 0, "no": 1}


@dataclass(frozen=True)
class Row:
    line: int
    pictures: tuple[str, ...]
    """As the table names them."""
    answer: int | None
    """From 0."""
    phase: str
    factors: Factors

    @property
    def levels(self) -> tuple[tuple[str, float], ...]:
        """The columns that set the trial's timing or layout. Any other only describes it."""
        return tuple(
            (name, value)
            for name, value in self.factors.items()
            if NUMERIC_SETTINGS.get(name) and not isinstance(value, str)
        )


@dataclass(frozen=True)
class PictureTable:
    path: Path
    rows: tuple[Row, ...]

    @cached_property
    def digest(self) -> str:
        """Of what it says, however it was saved, and of its pictures."""
        content = [(row.pictures, row.answer, row.phase, row.factors) for row in self.rows]
        digest = hashlib.sha256(json.dumps(content, sort_keys=True).encode())
        for picture in sorted({picture for row in self.rows for picture in row.pictures}):
            digest.update(bytes.fromhex(file_digest(self.file(picture))))
        return digest.hexdigest()

    def file(self, picture: str) -> Path:
        return self.path.parent / picture


def read_picture_table(path: Path) -> PictureTable:
    table = read_table(path, others=True, is_data=_is_picture)
    if len(table) > MAX_ROWS:
        raise InputError(f"{path} has {len(table):,} rows; the limit is {MAX_ROWS:,}.")
    table.columns = names = [column_name(heading) for heading in table.columns]
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()][0]
        raise InputError(f"{path} has two columns called {twice}. Remove or rename one.")
    answers = [name for name in ANSWER_COLUMNS if name in table][:1]
    others = [name for name in names if name not in answers]
    pictures = _in_order_shown([name for name in others if table[name].map(_is_picture).any()])
    factors = [name for name in others if name not in (*pictures, "phase")]
    if len(factors) > MAX_FACTORS:
        raise InputError(f"{path} has {len(factors)} other columns; the limit is {MAX_FACTORS}.")
    if not answers:
        raise InputError(
            f"{path} has no column for the right answer. Head one with any of: "
            f"{', '.join(ANSWER_COLUMNS)}. Its cells may be empty where no answer is right."
        )
    rows = []
    for line, cells in zip(table.index, table.to_dict("records"), strict=True):
        try:
            files = tuple(_existing(path.parent, name, cells[name]) for name in pictures)
            answer = _answer(cells[answers[0]], pictures, files)
            values = {name: "" if _is_empty(cells[name]) else cells[name] for name in factors}
            _check_settings(values)
            rows.append(Row(line, files, answer, _phase(cells.get("phase", "")), values))
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
    return PictureTable(path, tuple(rows))


def _in_order_shown(columns: list[str]) -> list[str]:
    """As their headings say, if those name places or numbers. Otherwise as they stand."""
    words = [set(name.split("_")) for name in columns]
    places = [
        tuple(next((at for at, word in enumerate(axis) if word in its), 0) for axis in _PLACE_WORDS)
        for its in words
    ]
    numbers = [tuple(map(int, re.findall(r"[0-9]{1,3}", name))) for name in columns]
    for keys in (places, numbers):
        if len(set(keys)) == len(columns):
            return [name for _, name in sorted(zip(keys, columns, strict=True))]
    return columns


def _check_settings(factors: Factors) -> None:
    """A duration that is taken for a label would leave the trial with the wrong one."""
    for name, value in factors.items():
        if NUMERIC_SETTINGS.get(name) and name != "background" and isinstance(value, str):
            raise InputError(
                f"The column {name} sets that for each trial, so all its cells must be plain "
                f"numbers. This one is {value!r:.60}."
            )


def _is_picture(cell: object) -> bool:
    from natstim.images.formats import READERS

    return isinstance(cell, str) and cell.lower().endswith(tuple(READERS))


def _is_empty(cell: Any) -> bool:
    return bool(cell == "" or (isinstance(cell, float) and math.isnan(cell)))


def _existing(folder: Path, column: str, cell: Any) -> str:
    if _is_empty(cell):
        raise InputError(f"{column} names no picture.")
    name = PureWindowsPath(str(cell)).as_posix()
    if not (folder / name).is_file():
        raise InputError(f"There is no file {folder / name}.")
    return name


def _answer(cell: Any, columns: Sequence[str], files: Sequence[str]) -> int | None:
    if _is_empty(cell):
        return None
    text = str(cell).strip().removesuffix(".0")
    named = _YES_NO if len(files) == 1 else {name: at for at, name in enumerate(columns)}
    if column_name(text) in named:
        return named[column_name(text)]
    if (file := PureWindowsPath(text).as_posix()) in files[1:] or (file,) == files[:1] != files:
        return files.index(file)
    # With one picture, 1 could mean the first answer or true.
    if len(files) > 1 and text.isdecimal() and int(text) >= 1:
        return int(text) - 1
    ways = "" if len(files) == 1 else "a picture's number from 1, its file, or "
    raise InputError(f"The right answer must be {ways}one of {', '.join(named)}, not {text!r:.60}.")


def _phase(cell: Any) -> str:
    phase = TEST if _is_empty(cell) else str(cell).lower()
    if phase not in PHASES:
        raise InputError(f"Unknown phase {phase!r:.60}. {describe_choices(phase, PHASES)}")
    return phase
