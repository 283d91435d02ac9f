"""Carrying what a person wrote into a BIDS export, such as its authors, over to the next export."""

import csv
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from natstim.common.files import file_digest, read_text
from natstim.control.export.output import write_json
from natstim.errors import StateError

DIGESTS = ".natstim-digests.json"
"""Of each file as natstim made it, before any edit."""
MAX_EDITED_BYTES = 100_000_000
_ANONYMIZED = "/anonymized"
"""A key of `DIGESTS` that no file can have."""
_ALWAYS_NEW = ("BIDSVersion", "GeneratedBy", "NatstimSession")


def keep_edits(old: Path, new: Path, is_anonymized: bool, field_columns: Sequence[str]) -> None:
    """Raises if an edit cannot be kept. `old` need not exist."""
    names = [file.relative_to(new).as_posix() for file in new.rglob("*") if file.is_file()]
    made = {name: file_digest(new / name) for name in names}
    recorded = (old / DIGESTS).is_file()
    before = _read_json(old / DIGESTS) if recorded else {}
    for name in names:
        unedited = before.get(name), made[name]
        if not (old / name).is_file() or file_digest(old / name) in unedited:
            continue
        if is_anonymized and not before.get(_ANONYMIZED):
            raise StateError(
                f"{old / name} was edited in an export that names its subjects, so the edit cannot "
                "go into an anonymized one. Export to another folder."
            )
        if name.endswith(".json"):
            ours = _read_json(new / name)
            fresh = {key: ours[key] for key in _ALWAYS_NEW if key in ours}
            write_json(new / name, ours | _read_json(old / name) | fresh)
        elif name == "participants.tsv":
            _keep_columns(old / name, new / name, field_columns)
        elif name == "README":
            (new / name).write_bytes((old / name).read_bytes())
        elif recorded:
            raise StateError(
                f"{old / name} was edited, and exporting again would undo that. Move the file "
                "away, or export to another folder."
            )
    write_json(new / DIGESTS, made | {_ANONYMIZED: is_anonymized})


def _keep_columns(old: Path, new: Path, field_columns: Sequence[str]) -> None:
    """The columns that someone added. natstim's own are written anew."""
    theirs, ours = (
        list(csv.DictReader(read_text(path, MAX_EDITED_BYTES).splitlines(), delimiter="\t"))
        for path in (old, new)
    )
    if theirs and "participant_id" not in theirs[0]:
        raise StateError(f"{old} has lost its column participant_id. Repair it, or move it away.")
    added = [
        name
        for name in (theirs[0] if theirs else ())
        if name and name not in (*ours[0], *field_columns)
    ]
    by_id = {row["participant_id"]: row for row in theirs}
    with new.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, [*ours[0], *added], delimiter="\t", lineterminator="\n")
        writer.writeheader()
        for row in ours:
            known = by_id.get(row["participant_id"], {})
            writer.writerow(row | {name: known.get(name) or "n/a" for name in added})


def _read_json(path: Path) -> dict[str, Any]:
    text = read_text(path, MAX_EDITED_BYTES)
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError, RecursionError) as error:
        raise StateError(
            f"{path} is not valid JSON ({error}). Repair it, or move it away."
        ) from None
