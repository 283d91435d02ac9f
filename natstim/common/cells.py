"""Numbers and truth values, as people and spreadsheets write them in a table's cells."""

import math
import re
from pathlib import Path
from typing import TYPE_CHECKING

from natstim.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_NO_NUMBER = {"", "n/a", "na", "nan", "#n/a"}
MISSING = _NO_NUMBER | {"null", "none", "-"}
_TRUE = {"1", "true", "yes", "wahr", "vrai", "verdadero", "vero", "waar", "verdadeiro"}
_FALSE = {"0", "false", "no", "falsch", "faux", "falso", "onwaar"}
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{groups}'’\s]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][+-]?\d+)?"
    )
    for mark, groups in (".,", ",.")
}
"""A number, by its decimal mark. The other mark may group thousands."""


def holds_numbers(cells: pd.Series[str]) -> bool:
    """Labels such as 007 stay text, since 7 may be another label."""
    filled = [cell.replace("−", "-") for cell in cells.unique() if cell.lower() not in _NO_NUMBER]
    return bool(filled) and all(
        any(form.fullmatch(cell) for form in _NUMBER.values()) and not re.match(r"0\d", cell)
        for cell in filled
    )


def decimal_mark(path: Path, numbers: pd.DataFrame, separator: str) -> str:
    """The mark that the file's own numbers prove. `1.234` alone proves nothing."""
    proofs: dict[str, str] = {}
    doubts: dict[str, str] = {}
    for name in numbers:
        for line, cell in numbers[name].drop_duplicates().items():
            if written := [mark for mark in _NUMBER if mark in cell]:
                fitting = [mark for mark, form in _NUMBER.items() if form.fullmatch(cell)]
                if len(fitting) == 1:
                    proofs.setdefault(fitting[0], f"line {line}: {cell}")
                elif fitting:
                    doubts.setdefault(written[0], f"line {line}: {cell}")
    if len(proofs) > 1:
        raise InputError(
            f"{path} mixes decimal points ({proofs['.']}) and decimal commas ({proofs[',']}). "
            "Use one of them throughout."
        )
    if proofs:
        return next(iter(proofs))
    usual = "," if separator == ";" else "."
    for mark, where in doubts.items():
        if mark != usual:
            raise InputError(
                f"{path}, {where} is ambiguous: {mark!r} may mark decimals or thousands. "
                "Save the file with commas between cells, decimal points and no thousands marks."
            )
    return usual


def to_number(cell: str, mark: str) -> float:
    cell = cell.replace("−", "-")
    if _NUMBER[mark].fullmatch(cell):
        number = float(re.sub(rf"[^\deE+\-{mark}]", "", cell).replace(mark, "."))
        if math.isfinite(number):
            return number
    raise ValueError("must be a number")


def to_flag(cell: str) -> bool:
    word = re.sub(r"[.,]0+$", "", cell.lower())
    if word not in _TRUE | _FALSE:
        raise ValueError("must be 1, 0, TRUE or FALSE")
    return word in _TRUE
