"""Writing rows with their checksums, and reading single ones back as messages."""

import hashlib
import sqlite3
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from natstim.errors import NotFoundError, StateError
from natstim.sessions.fingerprints import compute_fingerprint
from natstim.sessions.textures import texture_digest
from natstim.v1.session_pb2 import Answer, Setup, Texture, Trial

Value = int | str | bytes


def checksum(*values: Value) -> bytes:
    """Finds damage and slips of the hand. It has no key, so it does not stop a forger."""
    digest = hashlib.blake2b(digest_size=8)
    for value in values:
        encoded = value if isinstance(value, bytes) else str(value).encode()
        digest.update(b"%d:%b" % (len(encoded), encoded))
    return digest.digest()


def is_intact(row: Sequence[Any]) -> bool:
    """Whether a row, with all its columns in order, matches the checksum that is its first."""
    return bool(row[0] == checksum(*row[1:]))


def insert(
    connection: sqlite3.Connection, table: str, *values: Value, replace: bool = False
) -> None:
    """`values` are the table's columns after `checksum`."""
    connection.execute(
        f"{'REPLACE' if replace else 'INSERT'} INTO {table} VALUES (?{', ?' * len(values)})",
        (checksum(*values), *values),
    )


def now(precision: str = "seconds") -> str:
    return datetime.now(UTC).isoformat(timespec=precision).replace("+00:00", "Z")


def session_key(connection: sqlite3.Connection, session_id: str) -> int:
    row = connection.execute("SELECT key FROM sessions WHERE id = ?", (session_id,)).fetchone()
    if not row:
        raise NotFoundError(
            f"There is no session {session_id!r:.80}. `natstim sessions` lists all."
        )
    return int(row[0])


def is_erased(connection: sqlite3.Connection, session_id: str) -> bool:
    query = "SELECT 1 FROM erasures WHERE fingerprint = ?"
    return bool(connection.execute(query, (compute_fingerprint(session_id),)).fetchone())


def insert_trial(connection: sqlite3.Connection, key: int, trial: Trial) -> None:
    message, changes = trial.SerializeToString(), trial.level_changes
    sent = checksum(message)
    if changes:
        rest = Trial.FromString(message)
        rest.ClearField("level_changes")
        message = rest.SerializeToString()
    insert(connection, "trials", key, trial.number, sent, message, changes)


def replace_trial(connection: sqlite3.Connection, key: int, shown: Trial) -> None:
    """Put a track's trial as it is shown in the place of the one that was planned."""
    where = "WHERE session = ? AND number = ?"
    (sent,) = connection.execute(f"SELECT sent FROM trials {where}", (key, shown.number)).fetchone()
    message = shown.SerializeToString()
    connection.execute(
        f"UPDATE trials SET checksum = ?, message = ?, level_changes = x'' {where}",
        (checksum(key, shown.number, sent, message, b""), message, key, shown.number),
    )


def load_trial(connection: sqlite3.Connection, key: int, number: int) -> Trial:
    """A trial that is sure to be the one that was stored."""
    query = "SELECT * FROM trials WHERE session = ? AND number = ?"
    row = connection.execute(query, (key, number)).fetchone()
    if not row or not is_intact(row):
        raise StateError(f"Trial {number} is damaged. Run `natstim verify`.")
    trial = Trial.FromString(row[-2])
    trial.level_changes = row[-1]
    return trial


def split_answer(answer: Answer) -> tuple[bytes, bytes]:
    """The columns `message` and `flips`. Joined, they encode the whole answer."""
    rest = Answer()
    rest.CopyFrom(answer)
    rest.ClearField("flip_intervals_us")
    flips = Answer()
    flips.flip_intervals_us.MergeFrom(answer.flip_intervals_us)
    return rest.SerializeToString(), flips.SerializeToString()


def insert_texture(connection: sqlite3.Connection, texture: Texture) -> None:
    connection.execute(
        "INSERT OR IGNORE INTO textures VALUES (?, ?, ?, ?)",
        (texture_digest(texture), texture.height, texture.width, texture.pixels),
    )


def has_texture(connection: sqlite3.Connection, digest: str) -> bool:
    return bool(connection.execute("SELECT 1 FROM textures WHERE digest = ?", (digest,)).fetchone())


def load_texture(connection: sqlite3.Connection, digest: str) -> Texture:
    """A texture that is sure to be the one that was stored."""
    query = "SELECT height, width, pixels FROM textures WHERE digest = ?"
    row = connection.execute(query, (digest,)).fetchone()
    if not row:
        raise NotFoundError(f"There is no texture {digest:.64}.")
    texture = Texture(height=row[0], width=row[1], pixels=row[2])
    if texture_digest(texture) != digest:
        raise StateError(f"Texture {digest} is damaged: it does not match its digest.")
    return texture


def setup_digest(rig_json: str, calibration_json: str) -> str:
    return hashlib.sha256(f"{rig_json}\0{calibration_json}".encode()).hexdigest()


def is_setup_intact(connection: sqlite3.Connection, digest: str) -> bool:
    query = "SELECT rig_json, calibration_json FROM setups WHERE digest = ?"
    row = connection.execute(query, (digest,)).fetchone()
    return bool(row) and setup_digest(*row) == digest


def load_setup(connection: sqlite3.Connection, digest: str) -> Setup:
    query = "SELECT rig_json, calibration_json FROM setups WHERE digest = ?"
    rig_json, calibration_json = connection.execute(query, (digest,)).fetchone()
    return Setup(rig_json=rig_json, calibration_json=calibration_json)
