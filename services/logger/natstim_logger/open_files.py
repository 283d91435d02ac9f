"""The open database, and noticing when another program removes, swaps or overwrites its files."""

import os
from contextlib import ExitStack, closing
from pathlib import Path

from natstim.errors import StorageError
from natstim_logger.folder import DataFolder
from natstim_logger.formats import HEADER_BYTES, connect, uses_log


class OpenFiles:
    def __init__(self, folder: DataFolder) -> None:
        self._folder = folder
        with ExitStack() as stack:
            # Closed last: closing any handle on a file drops the process's locks on it.
            self._file = stack.enter_context(folder.database.open("rb", buffering=0))
            self.writer = stack.enter_context(closing(connect(folder.database)))
            (journal_mode,) = self.writer.execute("PRAGMA journal_mode = WAL").fetchone()
            if journal_mode != "wal":
                raise StorageError(
                    f"SQLite cannot use a write-ahead log in {folder.path} (journal_mode stays "
                    f"{journal_mode!r}). Give --data a directory on a local disk."
                )
            self.writer.execute(f"PRAGMA journal_size_limit = {16 * 2**20}")
            self.writer.execute("PRAGMA user_version").fetchall()
            # The last connection to close copies the log into the file, unless it is read-only.
            self._reader = stack.enter_context(closing(connect(folder.database, "ro")))
            paths = folder.database, folder.log, folder.log_index
            self._opened = {path: path.stat() for path in paths}
            self.note_own_write()
            stack.pop_all()

    def close(self, checkpoint: bool) -> None:
        """Without `checkpoint`, nothing more is written to the files."""
        first, last = (self._reader, self.writer) if checkpoint else (self.writer, self._reader)
        first.close()
        last.close()
        self._file.close()

    def in_place(self) -> list[Path]:
        """The paths that still lead to the files that are open."""
        return [path for path, opened in self._opened.items() if _leads_to(path, opened)]

    def are_displaced(self) -> bool:
        return len(self.in_place()) < len(self._opened)

    def are_overwritten(self) -> bool:
        self._file.seek(0)
        return not uses_log(self._file.read(HEADER_BYTES))

    def were_written_by_others(self) -> bool:
        return self._stamps != self._read_stamps()

    def note_own_write(self) -> None:
        self._stamps = self._read_stamps()

    def _read_stamps(self) -> list[tuple[int, int]]:
        found = (path.stat() for path in (self._folder.database, self._folder.log))
        return [(each.st_size, each.st_mtime_ns) for each in found]


def _leads_to(path: Path, opened: os.stat_result) -> bool:
    try:
        return os.path.samestat(path.stat(), opened)
    except FileNotFoundError, NotADirectoryError:
        return False
