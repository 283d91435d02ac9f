"""The trial table, as CSV with its data dictionary and as a DataFrame."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from pydantic_core import to_json

from natstim.analysis.columns import COLUMNS
from natstim.common.files import check_new, writing
from natstim.common.progress import Progress, silent
from natstim.common.spreadsheets import guard
from natstim.control.export.own_values import OWN_COLUMNS
from natstim.control.export.rows import Row
from natstim.control.export.selection import Selection, data_dictionary, provenance
from natstim.errors import InputError
from natstim.rpc.logger import LoggerClient
from natstim.v1.session_pb2 import SessionSummary

if TYPE_CHECKING:
    import pandas as pd

_USERS_TEXT = ("interruptions", "later_responses", "sources", "step_onsets_ms")
_NEEDS_QUOTES = re.compile(r'[",\r\n]')


def write_csv(selection: Selection, path: Path, overwrite: bool) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    dictionary = path.with_name(f"{path.stem}.dictionary.json")
    check_new(path, overwrite)
    with writing(dictionary, overwrite) as beside:
        with (
            writing(path, overwrite) as scratch,
            scratch.open("w", encoding="utf-8", newline="") as file,
        ):
            _write_lines(selection, file)
        _write_dictionary(selection, beside)


def _write_dictionary(selection: Selection, path: Path) -> None:
    """A line for each column and session. Indenting a thousand sessions would take seconds."""

    def spell(value: object) -> str:
        return json.dumps(value, ensure_ascii=False)

    described = data_dictionary(selection.columns).items()
    columns = ",\n".join(f"  {spell(name)}: {spell(entry)}" for name, entry in described)
    with path.open("w", encoding="utf-8") as file:
        file.write(f'{spell(provenance())[:-1]},\n"columns": {{\n{columns}\n}},\n"sessions": [')
        for at, summary in enumerate(selection.sessions):
            file.write(f"{',' if at else ''}\n  {spell(selection.describe(summary))}")
        file.write("\n]}\n")


def _write_lines(selection: Selection, file: TextIO) -> None:
    """The csv module would spell out every cell's hundred shared values anew for each trial."""
    file.write(",".join(map(_text, selection.columns)) + "\n")
    runs = [
        (is_own, [*run]) for is_own, run in groupby(selection.columns, OWN_COLUMNS.__contains__)
    ]
    for cells, own in selection.batches():
        ids = [*map(id, cells)]
        distinct = dict(zip(ids, cells, strict=True))
        columns: list[Iterable[str]] = []
        for is_own, names in runs:
            if is_own:
                columns += (_own(name, own[name]) for name in names)
            else:
                spelt = {
                    key: ",".join([_shared(cell[name]) for name in names])
                    for key, cell in distinct.items()
                }
                columns.append(map(spelt.__getitem__, ids))
        file.write("\n".join([*map(",".join, zip(*columns, strict=True)), ""]))


def _own(name: str, values: Sequence[Any]) -> Iterable[str]:
    if name in _USERS_TEXT:
        return map({text: _text(text) for text in set(values)}.__getitem__, values)
    if isinstance(values[0], str):
        return values
    # The fastest way at hand to spell numbers.
    return to_json(values).decode()[1:-1].replace("null", "").split(",")


def _shared(value: Any) -> str:
    if isinstance(value, str):
        return _text(value)
    return "" if value is None else str(int(value) if isinstance(value, bool) else value)


def _text(text: str) -> str:
    text = guard(text)
    return '"{}"'.format(text.replace('"', '""')) if _NEEDS_QUOTES.search(text) else text


def trial_table(
    logger: LoggerClient,
    sessions: Sequence[SessionSummary] | None = None,
    progress: Progress = silent,
) -> pd.DataFrame:
    """Read a rig's answered trials.

    Parameters
    ----------
    logger : LoggerClient
        A rig's `logger`.
    sessions : sequence of SessionSummary, optional
        By default, all.
    progress : callable, optional
        Called with what is being done, and the share of it that is complete.

    Returns
    -------
    pandas.DataFrame
        A row for each trial, with the columns of the CSV export.
    """
    return as_frame(Selection(logger, sessions, progress))


def as_frame(selection: Selection) -> pd.DataFrame:
    import pandas as pd

    cells: dict[int, tuple[int, Row]] = {}
    places: list[int] = []
    own_columns: dict[str, list[Any]] = {name: [] for name in OWN_COLUMNS}
    for batch, own in selection.batches():
        places += [cells.setdefault(id(cell), (len(cells), cell))[0] for cell in batch]
        for name, values in own.items():
            own_columns[name] += values
    names = [name for name in selection.columns if name not in OWN_COLUMNS]
    shared = pd.DataFrame([cell for _, cell in cells.values()], columns=names)
    for name in names[len(COLUMNS) - len(OWN_COLUMNS) :]:
        shared[name] = shared[name].mask(shared[name] == "").infer_objects()
    table = shared.iloc[places].reset_index(drop=True)
    table = table.join(pd.DataFrame(own_columns))[list(selection.columns)]
    # A column with nothing in it would otherwise have no type.
    kinds = {
        n: float for n, its in COLUMNS.items() if its.kind is not str and table[n].dtype == "O"
    }
    return table.astype(kinds | ({} if table["correct"].isna().any() else {"correct": bool}))
