"""Checking that what is stored is still what was stored."""

import sqlite3
from collections.abc import Iterator
from itertools import islice

from google.protobuf.message import DecodeError

from natstim.errors import NatstimError, StorageError
from natstim.v1.logger_pb2 import VerifyResponse
from natstim.v1.session_pb2 import SessionSummary, Trial
from natstim_logger import rows
from natstim_logger.progress import SessionProgress
from natstim_logger.schemas import FORMAT_VERSION, check_schema
from natstim_logger.sessions import summarise

MAX_FAULTS = 100

_ROW_NAMES = {
    "sessions": "Session {session}",
    "progress": "The progress of session {session}",
    "set_aside": "The reason for setting session {session} aside",
    "notes": "The note on session {session}",
    "tracks": "Track {1} of session {session}",
    "trials": "Trial {1} of session {session}",
    "attempts": "Attempt {2} at trial {1} of session {session}",
    "interruptions": "The interruption of trial {1} of session {session}",
    "answers": "The answer to trial {1} of session {session}",
    "markers": "A marker of trial {1} of session {session}",
    "enrolments": "Enrolment {3} in the study {0}",
    "fits": "The stored fit {0}",
    "display_files": "The copy of the display's file {0}",
}
"""For each table with checksums. The numbers count the columns after the checksum."""


def verify(connection: sqlite3.Connection) -> VerifyResponse:
    connection.execute("BEGIN")
    report = VerifyResponse()
    try:
        check_schema(connection, FORMAT_VERSION, "The database")
    except StorageError as error:
        report.faults.append(str(error))
    try:
        for table in ("sessions", "trials", "textures"):
            count = connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
            setattr(report, table, count)
        for fault in islice(_faults(connection), MAX_FAULTS):
            report.faults.append(fault)
    except sqlite3.DatabaseError as error:
        report.faults.append(f"The file is damaged: {error}.")
    return report


def file_faults(connection: sqlite3.Connection) -> Iterator[str]:
    """Those that SQLite finds by itself, in a file of any format."""
    for (fault,) in connection.execute("PRAGMA integrity_check").fetchall():
        if fault != "ok":
            yield f"SQLite reports: {fault}"
    for table, _, parent, _ in connection.execute("PRAGMA foreign_key_check").fetchall():
        yield f"A row of {table} refers to a missing row of {parent}."


def _faults(connection: sqlite3.Connection) -> Iterator[str]:
    yield from file_faults(connection)
    sessions = dict(connection.execute("SELECT key, id FROM sessions"))
    altered = set()
    for table, name in _ROW_NAMES.items():
        for checksum, *values in connection.execute(f"SELECT * FROM {table}"):
            if checksum != rows.checksum(*values):
                altered.add(values[0])
                yield f"{name.format(*values, session=sessions.get(values[0]))} has been altered."
    for (digest,) in connection.execute("SELECT digest FROM textures"):
        try:
            rows.load_texture(connection, digest)
        except NatstimError as error:
            yield str(error)
        except TypeError, ValueError:
            yield f"Texture {digest} is damaged: its columns have the wrong types."
    for digest, *setup in connection.execute("SELECT * FROM setups"):
        if digest != rows.setup_digest(*setup):
            yield f"The rig's recorded state {digest} has been altered."
    for key, session in sessions.items():
        if key not in altered:
            yield from summarise(connection, key).damage
            try:
                yield from _missing_rows(connection, key, session)
            except DecodeError, LookupError:
                yield f"Session {session} has lost one of its tracks."


def _missing_rows(connection: sqlite3.Connection, key: int, session: str) -> Iterator[str]:
    query = "SELECT number, message FROM trials WHERE session = ?"
    for number, message in connection.execute(query, (key,)):
        for digest in Trial.FromString(message).texture_digests:
            if not rows.has_texture(connection, digest):
                yield f"Trial {number} of session {session} has lost its texture {digest}."
    row = connection.execute("SELECT message FROM progress WHERE session = ?", (key,)).fetchone()
    noted = SessionSummary.FromString(row[0] if row else b"")
    found = SessionProgress(connection, key).counts
    if found.answered != noted.answered:
        yield f"Session {session} has {found.answered} answers, but {noted.answered} were given."
    elif found.trials != noted.trials:
        yield f"Session {session} has {found.trials} trials, but {noted.trials} were stored."
