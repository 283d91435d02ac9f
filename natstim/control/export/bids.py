"""A BIDS behavioural data set."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import natstim
from natstim.analysis.citation import CITATION
from natstim.analysis.columns import EVENT_COLUMNS, FORMAT_VERSION
from natstim.common.spreadsheets import write_rows
from natstim.control.export.bids_edits import keep_edits
from natstim.control.export.bids_fields import ParticipantFields, Sidecar, cap_fields
from natstim.control.export.output import write_json, writing_folder
from natstim.control.export.rows import Row
from natstim.control.export.selection import Selection, data_dictionary
from natstim.errors import StateError
from natstim.v1.session_pb2 import SessionSummary

BIDS_VERSION = "1.11.1"
MAX_LABEL = 32

_SESSION_COLUMNS = ["session", "protocol", "simulated", "set_aside"]
_README = f"""\
Observers judged textures or pictures, in the task that the column task names. Textures of a model
are tiled from small image patches, and match natural ones under that model. The paradigm follows
{CITATION}.

Each events file has a row for each answered trial, and its sidecar describes every column.
Leave out of an analysis the rows whose phase is not test, and those with a set_aside reason.
Rows whose simulated is 1 come from a simulated observer, not a person.

Exported by natstim, in its format version {FORMAT_VERSION}.
"""


def labels(names: Iterable[str]) -> dict[str, str]:
    """A label of letters and digits for each name, distinct even where letter case is ignored.

    A name that is not its own label gets part of its hash, so `a-b` and `ab` stay apart.
    """
    names = set(names)
    spellings = Counter(name.lower() for name in names)
    found = {}
    for name in names:
        plain = re.sub(r"[^A-Za-z0-9]", "", name)[:MAX_LABEL]
        usable = plain and plain == name and spellings[name.lower()] == 1
        found[name] = plain if usable else _hashed(plain, name)
    while clashes := [
        label for label, count in Counter(map(str.lower, found.values())).items() if count > 1
    ]:
        found |= {
            name: _hashed(label, name) for name, label in found.items() if label.lower() in clashes
        }
    return found


def _hashed(label: str, name: str) -> str:
    return f"{label}x{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def write_bids(selection: Selection, path: Path, overwrite: bool) -> None:
    if not selection.answered:
        raise StateError("These sessions have no answered trial, and BIDS allows no empty data.")
    # Labels follow from all that the rig holds, so that a filter does not change them.
    stored = selection.list_all_sessions()
    subjects = labels(summary.session.subject for summary in stored)
    tasks = labels(summary.session.protocol for summary in stored)
    numbers, counts = {}, Counter[str]()
    for summary in stored:
        counts[summary.session.subject] += 1
        numbers[summary.session.id] = f"ses-{counts[summary.session.subject]:02}"
    by_subject: dict[str, list[SessionSummary]] = defaultdict(list)
    for summary in selection.sessions:
        if summary.answered:
            by_subject[summary.session.subject].append(summary)

    fields = ParticipantFields(selection, by_subject.values())
    known_columns = data_dictionary(selection.columns) | fields.descriptions
    with writing_folder(path, overwrite) as root:
        people: list[list[object]] = []
        for subject, summaries in by_subject.items():
            sub = f"sub-{subjects[subject]}"
            rows = []
            for summary in summaries:
                ses, task = numbers[summary.session.id], tasks[summary.session.protocol]
                stem = root / sub / ses / "beh" / f"{sub}_{ses}_task-{task}_events"
                _write_session(selection, summary, stem, known_columns)
                known = selection.describe(summary)
                own_fields = map(fields.get_values([summary]).get, fields.per_session)
                rows.append([ses, *(known[name] for name in _SESSION_COLUMNS), *own_fields])
            columns = ["session_id", *_SESSION_COLUMNS, *fields.per_session]
            _write_tsv(root / sub / f"{sub}_sessions", columns, rows, known_columns)
            people.append(
                [sub, subject, *map(fields.get_values(summaries).get, fields.per_subject)]
            )
        columns = ["participant_id", "subject", *fields.per_subject]
        people.sort(key=lambda person: str(person[0]))
        _write_tsv(root / "participants", columns, people, known_columns)
        _write_description(root)
        keep_edits(path, root, selection.is_anonymized, selection.field_columns)


def _write_session(
    selection: Selection, summary: SessionSummary, stem: Path, known_columns: Sidecar
) -> None:
    columns = data_dictionary(EVENT_COLUMNS) | known_columns
    _write_tsv(
        stem,
        list(columns),
        _events(selection.rows(summary), "age" in selection.field_columns),
        columns,
    )
    description = selection.describe(summary)
    # BIDS data sets are made to be deposited, so they never hold the experimenter's notes.
    del description["note"]
    description["participant"] = cap_fields(description["participant"])
    software = {
        "SoftwareName": "natstim",
        "SoftwareVersion": summary.session.versions.get("natstim", "n/a"),
    }
    about = {
        "TaskName": summary.session.protocol,
        "StimulusPresentation": software,
        "NatstimSession": description,
    }
    write_json(stem.with_suffix(".json"), columns | about)


def _events(rows: Iterator[Row], has_age: bool) -> Iterator[list[object]]:
    origin, previous_onset, previous_end = None, 0.0, 0.0
    for row in rows:
        origin = row["onset_s"] if origin is None else origin
        if row["onset_s"] - origin < previous_onset:
            # The rig's clock was set back, so the length of the interruption is unknown.
            origin = row["onset_s"] - previous_end
        previous_onset = row["onset_s"] - origin
        previous_end = previous_onset + max(row["measured_ms"], row["rt_ms"] or 0) / 1000
        yield [
            round(previous_onset, 4),
            round(row["measured_ms"] / 1000, 5),
            "/".join(str(row[name]) for name in ("phase", *row["factors"].split("|"))),
            row["rt_ms"] and round(row["rt_ms"] / 1000, 5),
            *(cap_fields(row) if has_age else row).values(),
        ]


def _write_tsv(
    stem: Path, columns: list[str], rows: Iterable[Iterable[object]], known: Sidecar
) -> None:
    """Writes the table, and a sidecar for the columns that the trial table has too."""

    def cell(value: object) -> object:
        if isinstance(value, str):
            return re.sub(r"[\t\r\n]", " ", value) or "n/a"
        return "n/a" if value is None else value

    stem.parent.mkdir(parents=True, exist_ok=True)
    with stem.with_suffix(".tsv").open("w", encoding="utf-8", newline="") as file:
        write_rows(file, columns, (map(cell, row) for row in rows), separator="\t")
    write_json(stem.with_suffix(".json"), {name: known[name] for name in columns if name in known})


def _write_description(root: Path) -> None:
    description = {
        "Name": "Telling natural textures from those of statistical models",
        "BIDSVersion": BIDS_VERSION,
        "DatasetType": "raw",
        "GeneratedBy": [{"Name": "natstim", "Version": natstim.__version__}],
        "ReferencesAndLinks": [CITATION],
    }
    write_json(root / "dataset_description.json", description)
    (root / "README").write_text(_README, encoding="utf-8")
