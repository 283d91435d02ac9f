"""The trial table as a MATLAB file."""

import json
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from natstim.common.arrays import Array
from natstim.common.files import writing
from natstim.common.mat_files import write_mat_file
from natstim.control.export.selection import Selection, provenance
from natstim.control.export.table import as_frame
from natstim.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

MAX_MAT_TRIALS = 250_000
"""The file is built in memory, and its format holds at most 2 GB in one variable."""


def write_mat(selection: Selection, path: Path, overwrite: bool) -> None:
    if selection.answered > MAX_MAT_TRIALS:
        raise InputError(
            f"These sessions have {selection.answered:,} trials, and a .mat file takes "
            f"{MAX_MAT_TRIALS:,}. Choose fewer sessions, or export CSV."
        )
    with writing(path, overwrite) as scratch:
        table = as_frame(selection)
        fields = _field_names(selection.columns)
        trials = {field: _vector(table[name]) for name, field in fields.items()}
        dictionary = {
            field: ("" if field == name else f"{name}: ") + selection.columns[name].description
            for name, field in fields.items()
        }
        sessions = [json.dumps(selection.describe(summary)) for summary in selection.sessions]
        variables = provenance() | {
            "trials": trials,
            "dictionary": dictionary,
            "column_names": {field: name for name, field in fields.items()},
            "sessions": np.array(sessions, object).reshape(-1, 1),
        }
        write_mat_file(scratch, variables, compress=True)


def _field_names(columns: Iterable[str]) -> dict[str, str]:
    """MATLAB allows only letters, digits and _ in them, and a lab's factors may have any name."""
    names = list(columns)
    fields = {name: name for name in names if re.fullmatch(r"[A-Za-z]\w{0,62}", name, re.ASCII)}
    for name in names:
        field = "x_" + _transliterate(name)[:40]
        while name not in fields:
            if field not in fields.values():
                fields[name] = field
            field += "_"
    return {name: fields[name] for name in names}


def _transliterate(name: str) -> str:
    """Drop accents, and give other letters beyond ASCII by their code points."""
    decomposed = unicodedata.normalize("NFKD", name.replace("ß", "ss"))
    letters = "".join(
        letter if letter.isascii() or not letter.isalnum() else f"u{ord(letter):04x}"
        for letter in decomposed
        if not unicodedata.combining(letter)
    )
    return re.sub(r"\W+", "_", letters, flags=re.ASCII)


def _vector(column: pd.Series[Any]) -> Array:
    if column.dtype.kind in "biuf":
        return column.to_numpy(float).reshape(-1, 1)
    return column.fillna("").to_numpy(object).reshape(-1, 1)
