"""Sending out trials and textures. No read stays open while the caller takes a reply."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial

from natstim.rpc.logger import make_damage_error
from natstim.v1.logger_pb2 import EncodedTrials, ListTrialsRequest
from natstim.v1.session_pb2 import Texture
from natstim_logger import rows
from natstim_logger.database import Database

CUT_OFF = "cut off"
BATCH_TRIALS = 2000
BATCH_BYTES = 2 * 2**20


def list_trials(database: Database, request: ListTrialsRequest) -> Iterator[EncodedTrials]:
    setups_sent: set[str] = set()
    after: int | None = request.after
    while after is not None:
        with database.snapshot() as connection:
            connection.execute("BEGIN")
            batch, after = _read_batch(connection, request, after, setups_sent)
        if batch.records:
            yield batch


def list_textures(database: Database, digests: Sequence[str]) -> Iterator[Texture]:
    sent = 0
    while sent < len(digests):
        batch: list[Texture] = []
        size = 0
        with database.snapshot() as connection:
            while sent < len(digests) and size < BATCH_BYTES:
                batch.append(rows.load_texture(connection, digests[sent]))
                size, sent = size + len(batch[-1].pixels), sent + 1
        yield from batch


def _read_batch(
    connection: sqlite3.Connection, request: ListTrialsRequest, after: int, setups_sent: set[str]
) -> tuple[EncodedTrials, int | None]:
    """Also returns the last trial's number, if there may be more."""
    key = rows.session_key(connection, request.session_id)
    interruptions = _interruptions(connection, key, after)
    batch, size = EncodedTrials(), 0
    add = batch.records.add
    found = connection.execute(
        "SELECT t.*, a.*, s.*, m.*"
        f" FROM trials t {'' if request.answered_only else 'LEFT'} JOIN answers a"
        "  ON (a.session, a.trial) = (t.session, t.number)"
        " LEFT JOIN attempts s ON (s.session, s.trial, s.number) = (a.session, a.trial, attempt)"
        " LEFT JOIN markers m ON (m.session, m.trial) = (a.session, a.trial)"
        " WHERE t.session = ? AND t.number > ? AND t.number <= ? ORDER BY t.number",
        (key, after, after + BATCH_TRIALS),
    )
    is_setup_intact = cache(partial(rows.is_setup_intact, connection))
    for row in found:
        trial_row, answer_row, attempt_row, marker_row = row[:6], row[6:12], row[12:19], row[19:]
        number, trial, setup = trial_row[2], trial_row[4], attempt_row[-1]
        is_answered, has_markers = answer_row[0] is not None, marker_row[0] is not None
        is_intact = rows.is_intact(trial_row) and None not in interruptions.get(number, ())
        if is_intact and is_answered:
            is_intact = (
                rows.is_intact(answer_row)
                and rows.is_intact(attempt_row)
                and (not has_markers or rows.is_intact(marker_row))
                and is_setup_intact(setup)
            )
        if not is_intact:
            if request.skip_damaged:
                continue
            raise make_damage_error(
                f"Trial {number} of session {request.session_id}, or its answer, is damaged."
            )
        if is_answered:
            attempt_count, answer, flips = answer_row[3:]
            # Two encoded messages in a row are one message with the fields of both.
            answer += (flips if request.with_flips else b"") + (marker_row[-1] or b"")
            size += len(answer)
            record = add(trial=trial, answer=answer, attempts=attempt_count, setup_digest=setup)
            if setup not in setups_sent:
                setups_sent.add(setup)
                record.setup.CopyFrom(rows.load_setup(connection, setup))
        else:
            record = add(trial=trial, attempts=len(interruptions.get(number, ())))
        record.interruptions.extend(filter(None, interruptions.get(number, ())))
        if (size := size + len(trial)) > BATCH_BYTES:
            found.close()
            return batch, number
    query = "SELECT 1 FROM trials WHERE session = ? AND number > ? LIMIT 1"
    has_more = connection.execute(query, (key, after + BATCH_TRIALS)).fetchone()
    return batch, after + BATCH_TRIALS if has_more else None


def _interruptions(
    connection: sqlite3.Connection, key: int, after: int
) -> dict[int, list[str | None]]:
    """For the trials of a batch, why each unanswered attempt ended. None is a damaged row."""
    reasons = defaultdict(list)
    for trial, *row in connection.execute(
        "SELECT s.trial, i.* FROM attempts s LEFT JOIN interruptions i"
        "  ON (i.session, i.trial, i.attempt) = (s.session, s.trial, s.number)"
        " WHERE s.session = :key AND s.trial > :after AND s.trial <= :last AND NOT EXISTS ("
        "  SELECT 1 FROM answers WHERE (session, trial, attempt) = (s.session, s.trial, s.number))"
        " ORDER BY s.trial, s.number",
        {"key": key, "after": after, "last": after + BATCH_TRIALS},
    ):
        reason = row[-1] if rows.is_intact(row) else None
        reasons[trial].append(CUT_OFF if row[0] is None else reason)
    return reasons
