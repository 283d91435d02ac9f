"""Opening database files, making new ones, and telling their format."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from natstim.common.identifiers import as_seen
from natstim.errors import StorageError
from natstim.rpc.logger import log_of
from natstim_logger.schemas import FORMAT_VERSION, check_schema

APPLICATION_ID = int.from_bytes(b"nstm")
HEADER_BYTES = 20


def connect(path: Path, mode: str = "rw") -> sqlite3.Connection:
    """A connection to a file that exists. With `mode` "ro", it never writes to the file."""
    connection = sqlite3.connect(
        f"{path.absolute().as_uri()}?mode={mode}",
        timeout=30,
        isolation_level=None,
        check_same_thread=False,
        uri=True,
    )
    # Release 0.1.0 stored ids with their invisible characters.
    connection.create_function("as_seen", 1, as_seen, deterministic=True)
    try:
        # fullfsync is for macOS, whose plain fsync leaves data in the drive's cache.
        for pragma in ("synchronous = FULL", "fullfsync = ON", "foreign_keys = ON"):
            connection.execute(f"PRAGMA {pragma}")
        # SQLite opens the write-ahead log at the first read.
        connection.execute("SELECT count(*) FROM sqlite_master").fetchall()
    except BaseException:
        connection.close()
        raise
    return connection


def upgrade(connection: sqlite3.Connection, script: str) -> None:
    """Run `script` and mark the file as being in the current format, in one transaction."""
    connection.executescript(
        f"BEGIN; {script}; PRAGMA application_id = {APPLICATION_ID}; "
        f"PRAGMA user_version = {FORMAT_VERSION}; COMMIT"
    )


def format_of(connection: sqlite3.Connection, name: str) -> int:
    """The version of a database that this natstim can read. `name` is for messages."""
    version = int(connection.execute("PRAGMA user_version").fetchone()[0])
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID or version < 1:
        raise StorageError(f"{name} is not a natstim database.")
    if version > FORMAT_VERSION:
        raise StorageError(
            f"{name} has format {version}, and this natstim reads up to {FORMAT_VERSION}. "
            "Upgrade natstim."
        )
    check_schema(connection, version, name)
    return version


def uses_log(header: bytes) -> bool:
    """Whether a file that starts thus is SQLite in write-ahead mode. A backup is not."""
    return header.startswith(b"SQLite format 3\0") and header[18:20] == b"\2\2"


def check_pair(path: Path, name: str) -> None:
    """Refuse, before SQLite opens it, a file whose write-ahead log SQLite would drop or misuse."""
    has_log = log_of(path).exists() and log_of(path).stat().st_size > 0
    if not path.exists():
        raise StorageError(f"{name} is missing, but its write-ahead log is there.")
    with path.open("rb") as file:
        header = file.read(HEADER_BYTES)
    if not header:
        beside = ", but its write-ahead log is not" * has_log
        raise StorageError(f"{name} is empty{beside}.")
    if has_log and not uses_log(header):
        raise StorageError(f"{name} does not belong with the write-ahead log beside it.")


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turn what SQLite says about a file into a `StorageError`."""
    try:
        yield
    except sqlite3.IntegrityError, sqlite3.ProgrammingError:
        raise
    except sqlite3.DatabaseError as error:
        raise StorageError(f"The logger cannot use {name}: {error}.") from error
