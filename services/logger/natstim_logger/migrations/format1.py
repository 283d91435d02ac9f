"""Converting a database from format 1 to format 2."""

import sqlite3

from natstim.v1.format1_pb2 import Format1Trial
from natstim.v1.session_pb2 import Answer, Session
from natstim_logger import rows
from natstim_logger.migrations.format1_trials import convert_trial
from natstim_logger.progress import SessionProgress

_COPIED = {
    "set_aside": "SELECT session, recorded, reason FROM set_aside ORDER BY key",
    "attempts": "SELECT session, trial, number, id, started, setup FROM attempts",
    "interruptions": "SELECT session, trial, number, reason"
    " FROM interruptions JOIN attempts ON id = attempt",
}
"""The tables whose rows only gain a checksum."""


def copy_as_format2(old: sqlite3.Connection, new: sqlite3.Connection) -> None:
    new.executemany(
        "INSERT INTO textures VALUES (?, ?, ?, ?)", old.execute("SELECT * FROM textures")
    )
    new.executemany("INSERT INTO setups VALUES (?, ?, ?)", old.execute("SELECT * FROM setups"))
    sessions = old.execute("SELECT key, id, subject, protocol, created, message FROM sessions")
    for key, *names, message in sessions.fetchall():
        session = Session.FromString(message)
        # Only a script made a session with no protocol.
        session.open_ended = not session.protocol_json
        rows.insert(new, "sessions", key, *names, session.SerializeToString())
        query = "SELECT natural_place, message FROM trials WHERE session = ? ORDER BY number"
        for natural, message in old.execute(query, (key,)):
            trial = convert_trial(Format1Trial.FromString(message), session.protocol_json)
            _check_copy(trial.natural, natural, trial.number, session.id)
            rows.insert_trial(new, key, trial)
    for table, query in _COPIED.items():
        for values in old.execute(query):
            rows.insert(new, table, *values)
    for session_id, key, number, attempt, response, message in old.execute(
        "SELECT id, session, trial, attempt, response, answers.message"
        " FROM answers JOIN sessions ON key = session ORDER BY session, trial"
    ):
        answer = Answer.FromString(message)
        _check_copy(answer.response, response, number, session_id)
        # Format 1 left a response of 0 out of the message, which now means no response.
        answer.response = response
        rows.insert(new, "answers", key, number, attempt, *rows.split_answer(answer))
    for (key,) in new.execute("SELECT key FROM sessions").fetchall():
        SessionProgress(new, key).save(new)


def _check_copy(in_message: int, in_column: int, trial: int, session_id: str) -> None:
    """Format 1's one guard against damage. A new checksum must not vouch for what fails it."""
    if in_message != in_column:
        raise ValueError(f"Trial {trial} of session {session_id} has been altered.")
