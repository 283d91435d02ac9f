"""Summaries of sessions, and what the experimenter adds to them: notes and reasons."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from google.protobuf.message import DecodeError, Message

from natstim.errors import InputError, RemedyError, StateError
from natstim.sessions.validation import check_label
from natstim.v1.logger_pb2 import SetNoteRequest
from natstim.v1.session_pb2 import SessionSummary
from natstim_logger import rows

MAX_REMARK = 1000
MAX_NOTES = 10_000
"""Characters in all of a session's notes."""
NOTE_SEPARATOR = " | "

_SUMMARIES = """
SELECT sessions.*, progress.*, notes.*, set_aside.*,
    (SELECT NOT EXISTS (SELECT 1 FROM answers WHERE (session, trial) = (a.session, a.trial))
        AND NOT EXISTS (
            SELECT 1 FROM interruptions
            WHERE (session, trial, attempt) = (a.session, a.trial, a.number))
    FROM attempts a WHERE a.session = key ORDER BY a.trial DESC, a.number DESC LIMIT 1)
FROM sessions
LEFT JOIN progress ON progress.session = key
LEFT JOIN notes ON notes.session = key
LEFT JOIN set_aside ON set_aside.rowid = (SELECT max(rowid) FROM set_aside s WHERE s.session = key)
"""


def summarise(connection: sqlite3.Connection, key: int) -> SessionSummary:
    return _read_summaries(connection, "key = ?", key)[0]


def find_sessions(
    connection: sqlite3.Connection, subject: str, protocol: str
) -> list[SessionSummary]:
    condition = "? IN ('', subject) AND ? IN ('', protocol)"
    return _read_summaries(connection, condition, subject, protocol)


def _read_summaries(
    connection: sqlite3.Connection, condition: str, *values: int | str
) -> list[SessionSummary]:
    query = f"{_SUMMARIES} WHERE {condition} ORDER BY key"
    return [_build_summary(connection, row) for row in connection.execute(query, values)]


def _build_summary(connection: sqlite3.Connection, row: Sequence[Any]) -> SessionSummary:
    """A damaged row is named in `damage`, so that it does not prevent listing the others."""
    session_row, progress_row, note_row, reason_row = row[:7], row[7:10], row[10:13], row[13:17]
    _, _, session_id, subject, _, created, message = session_row
    summary = SessionSummary(
        created=created, note=note_row[-1], set_aside=reason_row[-1], cut_off=bool(row[-1])
    )
    _merge_message(summary, progress_row[-1])
    _merge_message(session := summary.session, message)
    session.id = session_id
    checked = {"record": session_row, "progress": progress_row}
    for name, optional_row in (("note", note_row), ("reason to set it aside", reason_row)):
        if optional_row[0] is not None:
            checked[name] = optional_row
    if session.study:
        query = "SELECT * FROM enrolments WHERE (study, simulated, subject) = (?, ?, ?)"
        key = session.study, session.simulated, subject
        checked["enrolment"] = connection.execute(query, key).fetchone() or (None,)
        _merge_message(summary.enrolment, checked["enrolment"][-1])
    summary.damage.extend(
        f"Session {session_id} has a damaged or missing {name}."
        for name, checked_row in checked.items()
        if not rows.is_intact(checked_row)
    )
    return summary


def _merge_message(message: Message, encoded: Any) -> None:
    with suppress(DecodeError, TypeError):
        message.MergeFromString(encoded)


def set_aside(connection: sqlite3.Connection, session_id: str, reason: str) -> None:
    if reason:
        check_label("The reason", reason, MAX_REMARK)
    key = rows.session_key(connection, session_id)
    rows.insert(connection, "set_aside", key, rows.now(), reason)


def set_note(connection: sqlite3.Connection, request: SetNoteRequest) -> None:
    key, note = rows.session_key(connection, request.session_id), request.note
    row = connection.execute("SELECT * FROM notes WHERE session = ?", (key,)).fetchone()
    stored = row[-1] if row else ""
    if not request.HasField("expected_note"):
        if row and not rows.is_intact(row):
            raise StateError("This session's note is damaged, so it can only be replaced.")
        check_label("A note", note, MAX_REMARK)
        if f"{NOTE_SEPARATOR}{stored}".endswith(f"{NOTE_SEPARATOR}{note}"):
            return
        note = NOTE_SEPARATOR.join(filter(None, (stored, note)))
    elif stored not in (request.expected_note, note):
        raise RemedyError(
            f"Someone has changed this session's note, so yours was not saved. It is now: "
            f"{stored or '(empty)'}",
            "note-conflict",
        )
    if len(note) > MAX_NOTES:
        raise InputError(f"A session's notes may have {MAX_NOTES:,} characters, not {len(note):,}.")
    if note:
        check_label("A note", note, MAX_NOTES)
    rows.insert(connection, "notes", key, note, replace=True)
