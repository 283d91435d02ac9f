"""Copying the database out, and putting a copy back."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from natstim.errors import InputError, StateError, StorageError
from natstim.rpc.logger import CHUNK_BYTES, log_of
from natstim.v1.logger_pb2 import BackupResponse, RestoreRequest, RestoreResponse
from natstim_logger import formats
from natstim_logger.actions import ActionLog
from natstim_logger.database import Database
from natstim_logger.display_files import mark_restored
from natstim_logger.erasure import apply_erasures, purge_kept_databases, read_logged_erasures
from natstim_logger.migrations import migrate
from natstim_logger.schemas import FORMAT_VERSION
from natstim_logger.verification import file_faults, verify

_NAME = "the backup"
_CANCELLED = "A subject was erased meanwhile, so the copy was destroyed. Try again."


def back_up(database: Database, actions: ActionLog) -> Iterator[BackupResponse]:
    folder = database.folder
    database.check_files()
    folder.check_room(folder.size(), "a backup")
    with folder.scratch_file(folder.transfers) as copy:
        with database.upkeep, database.snapshot() as connection:
            if not copy.exists():
                raise StateError(_CANCELLED)
            actions.record("backup")
            connection.execute("VACUUM INTO ?", (str(copy),))
            total = copy.stat().st_size
        for offset in range(0, total, CHUNK_BYTES):
            # Opened for each chunk, so that an erasure can destroy it while the caller stalls.
            try:
                with copy.open("rb") as file:
                    file.seek(offset)
                    chunk = file.read(CHUNK_BYTES)
            except FileNotFoundError:
                raise StateError(_CANCELLED) from None
            yield BackupResponse(chunk=chunk, total_bytes=total)


def restore(
    database: Database, parts: Iterable[RestoreRequest], actions: ActionLog
) -> RestoreResponse:
    folder = database.folder
    with folder.scratch_file(folder.transfers) as received:
        _receive(database, iter(parts), received)
        with database.upkeep, folder.scratch_file() as migrated:
            if not received.exists():
                raise StateError(_CANCELLED)
            try:
                ready = _checked(received, migrated)
            except StorageError as error:
                raise InputError(f"Nothing was restored. {error}") from None
            known_erasures = read_logged_erasures(actions)
            with formats.explained(_NAME), closing(formats.connect(ready)) as connection:
                erased_subjects = apply_erasures(connection, actions)
                mark_restored(connection)
                (session_count,) = connection.execute("SELECT count(*) FROM sessions").fetchone()
            actions.record("restore", sessions=session_count)
            kept = database.replace(ready)
            if new_erasures := read_logged_erasures(actions) - known_erasures:
                purge_kept_databases(database, new_erasures)
            return RestoreResponse(
                sessions=session_count, kept=kept, erased_subjects=erased_subjects
            )


def _receive(database: Database, parts: Iterator[RestoreRequest], path: Path) -> None:
    missing = next(parts, RestoreRequest()).total_bytes
    # For the file, and for its migration.
    database.folder.check_room(3 * missing, "restoring this file")
    for part in parts:
        missing -= len(chunk := part.chunk or part.log_chunk)
        if missing < 0:
            break
        try:
            with (path if part.chunk else log_of(path)).open("ab") as file:
                file.write(chunk)
        except FileNotFoundError:
            raise StateError(_CANCELLED) from None
    if missing:
        raise InputError("The backup did not arrive whole, so nothing was restored.")


def _checked(received: Path, migrated: Path) -> Path:
    """Whichever of the two then holds the backup, sound and in today's format."""
    formats.check_pair(received, _NAME.capitalize())
    with formats.explained(_NAME), closing(formats.connect(received)) as connection:
        version = formats.format_of(connection, _NAME.capitalize())
        _refuse_damage(file_faults(connection))
    if version < FORMAT_VERSION:
        migrate(received, migrated, _NAME)
        received = migrated
    with closing(formats.connect(received)) as connection:
        _refuse_damage(verify(connection).faults)
    return received


def _refuse_damage(faults: Iterable[str]) -> None:
    for fault in faults:
        raise StorageError(f"The backup is damaged. {fault}")
