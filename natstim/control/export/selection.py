"""The sessions to export, and their trials as rows of the trial table."""

import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import natstim
from natstim.analysis.columns import COLUMNS, FORMAT_VERSION, Column
from natstim.analysis.filters import Filters
from natstim.common.progress import Progress, silent
from natstim.control.export import rows
from natstim.control.export.anonymization import Anonymizer
from natstim.control.export.code_book import CodeBook
from natstim.control.export.own_values import OWN_COLUMNS, Columns, own_columns
from natstim.control.export.rows import Row
from natstim.errors import StateError
from natstim.rpc.logger import LoggerClient, make_damage_error
from natstim.v1.logger_pb2 import TrialRecord
from natstim.v1.session_pb2 import Session, SessionSummary, Setup

_log = logging.getLogger(__name__)

MAX_CELLS_KEPT = 2000
MANY_SESSIONS = 50
"""From about here, listing every session is quicker than asking for each."""


def select_sessions(logger: LoggerClient, filters: Filters | None = None) -> list[SessionSummary]:
    stored = logger.sessions()
    if not stored:
        raise StateError("The rig has no sessions yet.")
    if filters is None or filters == Filters():
        return stored
    import pandas as pd

    names = [(each.session.id, each.session.subject, each.session.protocol) for each in stored]
    table = pd.DataFrame(names, columns=["session", "subject", "protocol"])
    return [stored[place] for place in filters.apply(table).index]


class Selection:
    """Reads its sessions from the logger a batch of trials at a time, so memory stays bounded."""

    def __init__(
        self,
        logger: LoggerClient,
        sessions: Sequence[SessionSummary] | None,
        progress: Progress = silent,
        *,
        anonymize: bool = False,
        skip_damaged: bool = False,
    ) -> None:
        self.logger, self._skip_damaged = logger, skip_damaged
        if sessions is None:
            self.sessions = select_sessions(logger)
        else:
            # Asked for anew: the caller's summaries may date from before the session ran.
            ids = dict.fromkeys(summary.session.id for summary in sessions)
            listed = (
                {s.session.id: s for s in logger.sessions()} if len(ids) > MANY_SESSIONS else {}
            )
            self.sessions = [listed.get(each) or logger.session(each) for each in ids]
        self._damaged_counts: dict[str, int] = {}
        self._anonymizer = Anonymizer(logger.sessions()) if anonymize else None
        self.sessions = list(map(self._prepare_summary, self.sessions))
        self.answered = sum(summary.answered for summary in self.sessions)
        self.trials_read = 0
        self.progress = progress
        self._setups: dict[str, Setup] = {}
        self._setups_used: dict[str, list[str]] = {}
        self._code_books: dict[str, CodeBook] = {}

        self._factor_names = {name for each in self.sessions for name in each.factor_names}
        own = sorted(self._factor_names - COLUMNS.keys())
        self.field_columns = [*dict.fromkeys(n for s in self.sessions for n in self.fields(s))]
        self.columns = (
            COLUMNS
            | dict.fromkeys(own, Column(object, "A factor that the experimenter named."))
            | dict.fromkeys(self.field_columns, Column(object, "A field of the participant."))
        )

    def _prepare_summary(self, summary: SessionSummary) -> SessionSummary:
        """A damaged session is reduced to its id, so that the export still records its absence."""
        if summary.damage:
            self._report_damage(summary.damage[0], "The session is left out.")
            self._damaged_counts[summary.session.id] = summary.answered
            return SessionSummary(session=Session(id=summary.session.id), damage=summary.damage)
        return self._anonymizer.anonymize_summary(summary) if self._anonymizer else summary

    @property
    def is_anonymized(self) -> bool:
        return self._anonymizer is not None

    def list_all_sessions(self) -> list[SessionSummary]:
        """Return the whole rig's intact sessions, anonymized if this selection is."""
        sessions = [summary for summary in self.logger.sessions() if not summary.damage]
        return (
            list(map(self._anonymizer.anonymize_summary, sessions))
            if self._anonymizer
            else sessions
        )

    def read_records(self, session_id: str) -> Iterator[TrialRecord]:
        """Yield all of a session's trials, answered or not."""
        for record in self.logger.trials(session_id, skip_damaged=self._skip_damaged):
            if self._anonymizer:
                self._anonymizer.anonymize_record(record)
            yield record

    def _report_damage(self, cause: str, consequence: str) -> None:
        if not self._skip_damaged:
            raise make_damage_error(cause)
        _log.warning("%s %s", cause, consequence)

    def fields(self, summary: SessionSummary) -> Row:
        """The participant's, by their columns."""
        stored = json.loads(summary.enrolment.fields_json or "{}")
        return {rows.field_column(name, self._factor_names): stored[name] for name in stored}

    def batches(self, summary: SessionSummary | None = None) -> Iterator[tuple[list[Row], Columns]]:
        """For a batch of answered trials: the row that each shares with its cell, and the rest."""
        summaries = [one for one in ([summary] if summary else self.sessions) if not one.damage]
        session_ids = (each.session.id for each in summaries)
        streams = self.logger.answered_trials(session_ids, self._skip_damaged)
        for each, stream in zip(summaries, streams, strict=True):
            missing_count = each.answered
            for cells, records in self._with_cells(each, stream):
                self.progress("Reading trials", min(1, self.trials_read / (self.answered or 1)))
                self.trials_read += len(records)
                missing_count -= len(records)
                yield cells, own_columns(records)
            if missing_count > 0:
                self._damaged_counts[each.session.id] = missing_count
                self._report_damage(
                    f"Session {each.session.id} has {missing_count} damaged or missing answer(s).",
                    "They are left out.",
                )

    def _with_cells(
        self, summary: SessionSummary, batches: Iterable[Sequence[TrialRecord]]
    ) -> Iterator[tuple[list[Row], Sequence[TrialRecord]]]:
        session = summary.session
        empty = {name: "" if its.kind is str else None for name, its in self.columns.items()}
        template = empty | rows.session_values(summary, self.fields(summary))
        adaptive = json.loads(session.protocol_json or "{}").get("adaptive", {})
        used = self._setups_used[session.id] = []
        code_book = self._code_books[session.id] = CodeBook()
        cells: dict[object, Row] = {}

        def new_cell(key: object, record: TrialRecord) -> Row:
            if record.HasField("setup"):
                used.append(record.setup_digest)
                self._setups.setdefault(record.setup_digest, Setup()).CopyFrom(record.setup)
            if len(cells) == MAX_CELLS_KEPT:
                cells.clear()
            values = rows.cell_values(record, self._setups[record.setup_digest], adaptive)
            cell = cells[key] = template | {n: values[n] for n in values if n in template}
            code_book.add(record.trial, cell)
            return cell

        for records in batches:
            if session.open_ended:
                # Trials that a script adds meanwhile may have factors that have no column.
                records = [each for each in records if each.trial.number <= summary.trials]
            if self._anonymizer:
                for record in records:
                    self._anonymizer.anonymize_record(record)
            if records:
                shared = [cells.get(key := rows.cell_key(r)) or new_cell(key, r) for r in records]
                yield shared, records

    def rows(self, summary: SessionSummary | None = None) -> Iterator[Row]:
        """The answered trials of one session or of all, with the keys of `columns` in order."""
        for cells, own in self.batches(summary):
            for cell, *values in zip(cells, *own.values(), strict=True):
                yield cell | dict(zip(OWN_COLUMNS, values, strict=True))

    def describe(self, summary: SessionSummary) -> dict[str, Any]:
        """All that is known of a session beyond its rows, once those have been read."""
        session = summary.session
        setups = [self._setups[digest] for digest in self._setups_used.get(session.id, [])]
        return {
            "session": session.id,
            "subject": session.subject,
            "protocol": session.protocol,
            "created": summary.created,
            "trials": summary.trials,
            "answered": summary.answered,
            "damaged_trials": self._damaged_counts.get(session.id, 0),
            "finished": summary.finished,
            "set_aside": summary.set_aside,
            "note": summary.note,
            "study": json.loads(summary.enrolment.study_json or "{}"),
            "participant": self.fields(summary),
            "simulated": session.simulated,
            "seed": session.seed,
            "corpus": session.corpus,
            "corpus_digest": session.corpus_digest,
            "versions": dict(sorted(session.versions.items())),
            "protocol_settings": json.loads(session.protocol_json or "{}"),
            "setups": [
                {
                    "rig": json.loads(each.rig_json or "{}"),
                    "calibration": json.loads(each.calibration_json or "{}"),
                }
                for each in setups
            ],
            "code_book": self._code_books.get(session.id, CodeBook()).entries(),
        }


def provenance() -> dict[str, Any]:
    return {"format_version": FORMAT_VERSION, "natstim_version": natstim.__version__}


def data_dictionary(columns: dict[str, Column]) -> dict[str, dict[str, str]]:
    """In the form of a BIDS sidecar."""
    return {
        name: {"Description": column.description} | ({"Units": column.unit} if column.unit else {})
        for name, column in columns.items()
    }
