"""Destroying all that is stored about a subject, and keeping it out of restored backups."""

import shutil
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Set
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from google.protobuf.message import DecodeError

from natstim.common.identifiers import as_seen, find_similar_id
from natstim.errors import NotFoundError, StateError, StorageError
from natstim.sessions.fingerprints import compute_fingerprint
from natstim.v1.session_pb2 import Session, Trial
from natstim_logger import enrolments, formats
from natstim_logger.actions import ActionLog
from natstim_logger.database import Database

_ADOPT_ACTION = "adopt erasures"


class _Record(NamedTuple):
    """A session or an enrolment."""

    fingerprint: str
    subject: str
    session_id: str
    """Empty for an enrolment."""
    enrolment_key: tuple[str, bool, str]
    """Study, simulated and subject, as stored. The study is empty for a session outside one."""


def erase_subject(database: Database, subject: str, actions: ActionLog) -> int:
    """Return how many sessions the subject had, in the database or in those that are kept."""
    folder, subject = database.folder, as_seen(subject)
    with database.upkeep:
        with database.exclusive() as connection:
            live_records = _list_records(connection)
        records = [record for record in live_records if record.subject == subject]
        for path in folder.kept_databases():
            with _catch_damage(path, []), closing(_open_kept(path)) as connection:
                records += _match_records(_list_records(connection), subject, live_records)
        if erased := {record.fingerprint for record in records}:
            # Rewriting a file takes space for two more copies of it.
            sizes = (path.stat().st_size for path in folder.kept_databases() if path.exists())
            folder.check_room(2 * max([folder.size(), *sizes]), "erasing")
            actions.record("erase", fingerprints=sorted(erased))
            shutil.rmtree(folder.transfers, ignore_errors=True)
        with database.exclusive() as connection:
            database.progress.clear()
            _insert_erasures(connection, erased)
            _delete_erased(connection, erased)
        unreadable = purge_kept_databases(database, erased)
    if unreadable:
        raise StateError(
            "The database holds nothing of this subject now, but these kept files cannot be read "
            f"and may. Delete them on the rig, with their -wal: {', '.join(map(str, unreadable))}"
        )
    if not erased:
        similar = find_similar_id(subject, (record.subject for record in live_records))
        hint = f"Did you mean {similar!r}?" if similar else "`natstim sessions` lists all."
        raise NotFoundError(f"No subject is called {subject!r:.80}. {hint}")
    return len({record.session_id for record in records} - {""})


def purge_kept_databases(database: Database, erased: Set[str]) -> list[Path]:
    """Delete the records with these fingerprints. Returns the files that cannot be read."""
    unreadable: list[Path] = []
    for path in database.folder.kept_databases():
        with _catch_damage(path, unreadable), closing(_open_kept(path)) as connection:
            _delete_erased(connection, erased)
    return unreadable


def adopt_format1_erasures(connection: sqlite3.Connection, actions: ActionLog) -> None:
    """Make the erasures of release 0.2.0 permanent, except those that a restore has undone."""
    entries = actions.read_entries()
    fingerprints = {
        fingerprint
        for entry in entries
        if entry.get("format") == 1
        for fingerprint in entry.get("fingerprints", ())
    }
    if fingerprints and all(entry.get("action") != _ADOPT_ACTION for entry in entries):
        fingerprints -= {record.fingerprint for record in _list_records(connection)}
        actions.record(_ADOPT_ACTION, fingerprints=sorted(fingerprints))


def apply_erasures(connection: sqlite3.Connection, actions: ActionLog) -> list[str]:
    """Delete the records that the log or the file lists as erased, and return their subjects.

    Afterwards, both the log and the file list every erasure.
    """
    logged, stored = read_logged_erasures(actions), set(list_erasures(connection))
    if stored - logged:
        actions.record("import erasures", fingerprints=sorted(stored - logged))
    _insert_erasures(connection, logged - stored)
    return sorted({record.subject for record in _delete_erased(connection, logged | stored)})


def read_logged_erasures(actions: ActionLog) -> set[str]:
    return {
        fingerprint
        for entry in actions.read_entries()
        if entry.get("format") != 1
        for fingerprint in entry.get("fingerprints", ())
    }


def list_erasures(connection: sqlite3.Connection) -> list[str]:
    query = "SELECT fingerprint FROM erasures ORDER BY fingerprint"
    return [fingerprint for (fingerprint,) in connection.execute(query)]


def scrub(connection: sqlite3.Connection) -> None:
    """Rewrite the file and empty its log, if they may still hold traces of deleted rows."""
    if connection.execute("SELECT 1 FROM scrub_owed").fetchall():
        connection.execute("VACUUM")
        if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            raise StateError(
                "The rows are deleted, but something that is reading the database keeps "
                "traces of them in its files. Erase the subject again when it has finished."
            )
        connection.execute("DELETE FROM scrub_owed")


def _open_kept(path: Path) -> sqlite3.Connection:
    formats.check_pair(path, path.name)
    return formats.connect(path)


@contextmanager
def _catch_damage(path: Path, unreadable: list[Path]) -> Iterator[None]:
    try:
        yield
    except StorageError, sqlite3.DatabaseError:
        unreadable.append(path)


def _list_records(connection: sqlite3.Connection) -> list[_Record]:
    """The file may be of any format."""
    has_enrolments = formats.format_of(connection, "The database") > 1
    records = []
    query = "SELECT id, subject, message FROM sessions"
    for session_id, subject, message in connection.execute(query).fetchall():
        session = Session()
        with suppress(DecodeError, TypeError):
            session.MergeFromString(message)
        key = session.study, session.simulated, subject
        records.append(_Record(compute_fingerprint(session_id), as_seen(subject), session_id, key))
    for enrolment in enrolments.find_enrolments(connection) if has_enrolments else ():
        fingerprint = compute_fingerprint(enrolments.get_enrolment_id(enrolment))
        key = enrolment.study, enrolment.simulated, enrolment.subject
        records.append(_Record(fingerprint, as_seen(enrolment.subject), "", key))
    return records


def _match_records(records: list[_Record], subject: str, live: list[_Record]) -> list[_Record]:
    """Select the subject's records in a kept file that the live database lacks.

    The file may date from before a rename, so its ids are translated by the records in both.
    """
    live_ids = {record.fingerprint: record.subject for record in live}
    current_ids = defaultdict(set)
    for record in records:
        if record.fingerprint in live_ids:
            current_ids[record.subject].add(live_ids[record.fingerprint])

    def get_current_id(stored_id: str) -> str:
        candidates = current_ids[stored_id]
        return min(candidates) if len(candidates) == 1 else stored_id

    return [
        record
        for record in records
        if record.fingerprint not in live_ids and get_current_id(record.subject) == subject
    ]


def _select_erased(records: list[_Record], erased: Set[str]) -> list[_Record]:
    """An enrolment and its sessions go together, and a subject's id alone proves nothing.

    Release 0.2.0 logged only sessions, so an enrolment also goes with its subject's last session.
    """
    sessions = [record for record in records if record.session_id]
    emptied = {record.subject for record in sessions} - {
        record.subject for record in sessions if record.fingerprint not in erased
    }
    erased_enrolments = {
        record.enrolment_key
        for record in records
        if not record.session_id and (record.fingerprint in erased or record.subject in emptied)
    }
    return [
        record
        for record in records
        if record.fingerprint in erased or record.enrolment_key in erased_enrolments
    ]


def _insert_erasures(connection: sqlite3.Connection, fingerprints: Set[str]) -> None:
    if fingerprints:
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            connection.executemany("INSERT OR IGNORE INTO erasures VALUES (?)", zip(fingerprints))


def _delete_erased(connection: sqlite3.Connection, erased: Set[str]) -> list[_Record]:
    """Return the records that were deleted. No trace of them stays in the file."""
    if records := _select_erased(_list_records(connection), erased):
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            for record in records:
                if record.session_id:
                    connection.execute("DELETE FROM sessions WHERE id = ?", (record.session_id,))
                else:
                    connection.execute(
                        "DELETE FROM enrolments WHERE (study, simulated, subject) = (?, ?, ?)",
                        record.enrolment_key,
                    )
            _delete_unused_rows(connection)
    scrub(connection)
    return records


def _delete_unused_rows(connection: sqlite3.Connection) -> None:
    version = formats.format_of(connection, "The database")
    used: set[str] = set()
    for (message,) in connection.execute("SELECT message FROM trials"):
        # Another subject's damaged trial must not prevent an erasure.
        with suppress(DecodeError, TypeError):
            trial = Trial.FromString(message)
            used.update(trial.texture_digests)
            used.update((trial.origin.model_digest, trial.origin.reference_digest))
    for table in ("textures", "fits") if version > 2 else ("textures",):
        unused = {digest for (digest,) in connection.execute(f"SELECT digest FROM {table}")} - used
        connection.executemany(f"DELETE FROM {table} WHERE digest = ?", zip(unused))
    connection.execute("DELETE FROM setups WHERE digest NOT IN (SELECT setup FROM attempts)")
    connection.execute("INSERT INTO scrub_owed DEFAULT VALUES")
