"""The database's copy of the display's files, by which a backup restores a working rig."""

import sqlite3
from collections.abc import Iterable, Sequence

from natstim.sessions.display_files import check_file_name, is_calibration
from natstim.v1.session_pb2 import DisplayFile
from natstim_logger import rows


def sync_display_files(
    connection: sqlite3.Connection, files: Sequence[DisplayFile]
) -> list[DisplayFile]:
    """Store `files`, or return a restored backup's if the display has no calibration.

    A display with a calibration of its own keeps it, since the backup may be of another screen.
    """
    for file in files:
        check_file_name(file.name)
    stored = [
        row for row in connection.execute("SELECT * FROM display_files") if rows.is_intact(row)
    ]
    names = {file.name for file in files}
    if not any(map(is_calibration, names)) and (
        restored := [
            DisplayFile(name=name, content=content)
            for _, name, content, is_restored in stored
            if is_restored
        ]
    ):
        if not any(is_calibration(file.name) for file in restored):
            # With no calibration to show that they have arrived, they are sent once.
            _replace_files(connection, files, is_restored=False)
        return restored
    if {row[1:] for row in stored} != {(file.name, file.content, 0) for file in files}:
        _replace_files(connection, files, is_restored=False)
    return []


def mark_restored(connection: sqlite3.Connection) -> None:
    query = "SELECT name, content FROM display_files"
    files = [DisplayFile(name=name, content=content) for name, content in connection.execute(query)]
    _replace_files(connection, files, is_restored=True)


def _replace_files(
    connection: sqlite3.Connection, files: Iterable[DisplayFile], is_restored: bool
) -> None:
    connection.execute("DELETE FROM display_files")
    for file in files:
        rows.insert(connection, "display_files", file.name, file.content, int(is_restored))
