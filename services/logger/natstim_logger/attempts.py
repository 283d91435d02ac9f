"""The trial that is due, and the append-only record of attempts at it."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from natstim.errors import InputError, NotFoundError, StateError, StorageError, check_range
from natstim.sessions.validation import check_label, first_question
from natstim.v1.logger_pb2 import NextTrialRequest, NextTrialResponse, StartAttemptRequest
from natstim.v1.session_pb2 import Answer, Marker, SessionSummary, Texture, Trial
from natstim_logger import rows
from natstim_logger.database import Database
from natstim_logger.progress import SessionProgress
from natstim_logger.sessions import MAX_REMARK, summarise


class _Attempt(NamedTuple):
    session: int
    trial: int
    number: int


def next_trial(database: Database, request: NextTrialRequest) -> NextTrialResponse:
    reply = NextTrialResponse()
    with database.exclusive() as connection:
        key = rows.session_key(connection, request.session_id)
        progress = database.progress.of(connection, key)
        if due := progress.due(connection):
            trial, textures = _resolve(connection, progress, due)
            reply = NextTrialResponse(trial=trial, textures=textures)
        if request.with_last_setup:
            query = "SELECT setup FROM attempts WHERE session = ? ORDER BY trial DESC, number DESC"
            if row := connection.execute(f"{query} LIMIT 1", (key,)).fetchone():
                reply.last_setup.CopyFrom(rows.load_setup(connection, row[0]))
    return reply


def start_attempt(database: Database, request: StartAttemptRequest) -> int:
    """Returns which attempt at the trial this is."""
    check_label("An attempt's id", request.attempt_id)
    with database.transaction() as connection:
        key = rows.session_key(connection, request.session_id)
        if known := _find_attempt(connection, request.attempt_id):
            if (known.session, known.trial) != (key, request.trial):
                raise StateError(f"The attempt id {request.attempt_id} belongs to another trial.")
            return known.number
        database.folder.check_room(what="a trial")
        database.folder.keep_ballast()
        return _begin(connection, database.progress.of(connection, key), request)


def _begin(
    connection: sqlite3.Connection, progress: SessionProgress, request: StartAttemptRequest
) -> int:
    due, key = progress.due(connection), progress.key
    if due is None or due.number != request.trial:
        raise StateError(f"Trial {request.trial} is not the one that is due in this session.")
    if not due.HasField("presentation"):
        shown, textures = _resolve(connection, progress, due)
        for texture in textures:
            rows.insert_texture(connection, texture)
        rows.replace_trial(connection, key, shown)
    setup = request.setup.rig_json, request.setup.calibration_json
    digest = rows.setup_digest(*setup)
    connection.execute("INSERT OR IGNORE INTO setups VALUES (?, ?, ?)", (digest, *setup))
    attempt = _Attempt(key, due.number, _count_attempts(connection, key, due.number) + 1)
    started = rows.now("milliseconds")
    rows.insert(connection, "attempts", *attempt, request.attempt_id, started, digest)
    return attempt.number


def finish_attempt(database: Database, attempt_id: str, outcome: Answer | str) -> SessionSummary:
    """End an attempt with its answer, or with why it has none."""

    def commit() -> SessionSummary:
        with database.transaction() as connection:
            attempt = _started_attempt(connection, attempt_id)
            _end(connection, database.progress.of(connection, attempt.session), attempt, outcome)
            return summarise(connection, attempt.session)

    try:
        return commit()
    except StorageError:
        database.folder.drop_ballast()
        return commit()


def add_markers(connection: sqlite3.Connection, attempt_id: str, markers: Iterable[Marker]) -> None:
    attempt = _started_attempt(connection, attempt_id)
    if not isinstance(_outcome(connection, attempt), tuple):
        raise StateError(f"This attempt at trial {attempt.trial} has no answer to add markers to.")
    message = Answer(markers=markers).SerializeToString()
    query = "SELECT message FROM markers WHERE session = ? AND trial = ?"
    if not (stored := connection.execute(query, attempt[:2]).fetchone()):
        rows.insert(connection, "markers", *attempt[:2], message)
    elif stored != (message,):
        raise StateError(f"Other markers have been added to trial {attempt.trial}.")


def _end(
    connection: sqlite3.Connection,
    progress: SessionProgress,
    attempt: _Attempt,
    outcome: Answer | str,
) -> None:
    columns = outcome[:MAX_REMARK] if isinstance(outcome, str) else rows.split_answer(outcome)
    if (stored := _outcome(connection, attempt)) is not None:
        if stored != columns:
            raise StateError(f"This attempt at trial {attempt.trial} has already ended otherwise.")
    elif isinstance(outcome, str):
        if not outcome:
            raise InputError("An attempt ends with an answer or with the reason for having none.")
        rows.insert(connection, "interruptions", *attempt, outcome[:MAX_REMARK])
    else:
        # A message from a display that has since died must not displace the live one's answer.
        if attempt.number != _count_attempts(connection, attempt.session, attempt.trial):
            raise StateError(f"Trial {attempt.trial} has been started again since this attempt.")
        trial = rows.load_trial(connection, attempt.session, attempt.trial)
        options = first_question(trial.presentation).options
        check_range("The response", outcome.response, 0, len(options) - 1)
        rows.insert(connection, "answers", *attempt, *columns)
        progress.record(trial, outcome)
        progress.save(connection)


def _resolve(
    connection: sqlite3.Connection, progress: SessionProgress, trial: Trial
) -> tuple[Trial, list[Texture]]:
    textures = [rows.load_texture(connection, digest) for digest in trial.texture_digests]
    return progress.sequencer.resolve(trial, textures)


def _find_attempt(connection: sqlite3.Connection, attempt_id: str) -> _Attempt | None:
    query = "SELECT session, trial, number FROM attempts WHERE id = ?"
    row = connection.execute(query, (attempt_id,)).fetchone()
    return _Attempt(*row) if row else None


def _started_attempt(connection: sqlite3.Connection, attempt_id: str) -> _Attempt:
    if attempt := _find_attempt(connection, attempt_id):
        return attempt
    raise NotFoundError(f"No attempt {attempt_id!r:.80} was started.")


def _count_attempts(connection: sqlite3.Connection, key: int, trial: int) -> int:
    query = "SELECT count(*) FROM attempts WHERE session = ? AND trial = ?"
    return int(connection.execute(query, (key, trial)).fetchone()[0])


def _outcome(connection: sqlite3.Connection, attempt: _Attempt) -> tuple[bytes, bytes] | str | None:
    """The answer's columns, or the reason for the interruption."""
    where = "WHERE (session, trial, attempt) = (?, ?, ?)"
    if row := connection.execute(f"SELECT message, flips FROM answers {where}", attempt).fetchone():
        return row[0], row[1]
    row = connection.execute(f"SELECT reason FROM interruptions {where}", attempt).fetchone()
    return row[0] if row else None
