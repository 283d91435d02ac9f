"""Storing a session whole, or adding trials to one."""

import sqlite3
import tempfile
from collections.abc import Iterable
from typing import Any

from google.protobuf.proto import parse_length_prefixed, serialize_length_prefixed

from natstim.errors import InputError, StateError
from natstim.sessions.textures import check_texture
from natstim.sessions.validation import MAX_TRIALS, check_session, check_track, check_trial
from natstim.v1.logger_pb2 import StoreSessionRequest
from natstim.v1.session_pb2 import Session, SessionSummary, Track, Trial
from natstim_logger import rows
from natstim_logger.actions import ActionLog
from natstim_logger.database import Database
from natstim_logger.enrolments import enrol_subject
from natstim_logger.fits import insert_fit
from natstim_logger.sessions import summarise


def store_session(
    database: Database, parts: Iterable[StoreSessionRequest], actions: ActionLog
) -> SessionSummary:
    database.check_files()
    # Spooled first, so that a slow sender never keeps the display from committing an answer.
    spool: Any
    with tempfile.TemporaryFile(dir=database.folder.path) as spool:
        session = _receive(database, parts, spool)
        spool.seek(0)
        with database.transaction() as connection:
            key = _insert_session(connection, session)
            progress, must_reread = database.progress.of(connection, key), False
            while part := parse_length_prefixed(StoreSessionRequest, spool):
                if part.HasField("texture"):
                    rows.insert_texture(connection, part.texture)
                elif part.HasField("fit"):
                    insert_fit(connection, part.fit)
                elif part.HasField("enrol"):
                    enrol_subject(connection, part.enrol, actions)
                elif part.HasField("track"):
                    must_reread |= _insert_track(connection, key, part.track)
                elif _insert_trial(connection, key, part.trial, progress.stored):
                    progress.add(part.trial)
                    # An earlier broken fixation may call for it.
                    must_reread |= part.trial.spare
            if must_reread:
                database.progress.clear()
            database.progress.of(connection, key).save(connection)
            return summarise(connection, key)


def _receive(database: Database, parts: Iterable[StoreSessionRequest], spool: Any) -> Session:
    parts = iter(parts)
    session = next(parts, StoreSessionRequest()).session
    check_session(session)
    trials = checked_at = 0
    for part in parts:
        is_whole = part.HasField("trials_sent") and part.trials_sent == trials
        if is_whole or spool.tell() > checked_at + 2**20:
            # Once for the write-ahead log, and once for the file.
            database.folder.check_room(2 * (checked_at := spool.tell()), "this session")
        if is_whole:
            return session
        match part.WhichOneof("part"):
            case "texture":
                check_texture(part.texture)
            case "track":
                check_track(part.track)
            case "trial":
                check_trial(part.trial)
                trials += 1
            case "fit" | "enrol":
                pass
            case _:
                break
        if trials > MAX_TRIALS:
            raise InputError(f"A session may have {MAX_TRIALS:,} trials.")
        serialize_length_prefixed(part, spool)
    raise InputError("The session did not arrive whole, so none of it was stored.")


def _insert_session(connection: sqlite3.Connection, session: Session) -> int:
    query = "SELECT key, message FROM sessions WHERE id = ?"
    if row := connection.execute(query, (session.id,)).fetchone():
        if Session.FromString(row[1]) != session:
            raise StateError(f"Another session with the id {session.id} is stored.")
        return int(row[0])
    if rows.is_erased(connection, session.id):
        raise StateError(f"Session {session.id} was erased, and cannot be stored again.")
    key: int = connection.execute("SELECT ifnull(max(key), 0) + 1 FROM sessions").fetchone()[0]
    names = session.id, session.subject, session.protocol
    rows.insert(connection, "sessions", key, *names, rows.now(), session.SerializeToString())
    return key


def _insert_track(connection: sqlite3.Connection, key: int, track: Track) -> bool:
    """Returns whether it is new."""
    stored = _track(connection, key, track.number)
    if stored is None:
        rows.insert(connection, "tracks", key, track.number, track.SerializeToString())
    elif Track.FromString(stored) != track:
        raise StateError(f"The session already has another track {track.number}.")
    return stored is None


def _track(connection: sqlite3.Connection, key: int, number: int) -> bytes | None:
    query = "SELECT message FROM tracks WHERE session = ? AND number = ?"
    row = connection.execute(query, (key, number)).fetchone()
    return row[0] if row else None


def _insert_trial(connection: sqlite3.Connection, key: int, trial: Trial, stored: int) -> bool:
    """Returns whether it is new."""
    if trial.number <= stored:
        query = "SELECT sent FROM trials WHERE session = ? AND number = ?"
        sent = connection.execute(query, (key, trial.number)).fetchone()
        if sent != (rows.checksum(trial.SerializeToString()),):
            raise StateError(f"The session already has another trial {trial.number}.")
        return False
    if trial.number != stored + 1:
        raise InputError(f"The next trial's number is {stored + 1}, not {trial.number}.")
    if not all(rows.has_texture(connection, digest) for digest in trial.texture_digests):
        raise InputError(f"Trial {trial.number} needs its textures, sent before it.")
    if trial.track and _track(connection, key, trial.track) is None:
        raise InputError(f"Trial {trial.number} needs its track {trial.track}, sent before it.")
    rows.insert_trial(connection, key, trial)
    return True
