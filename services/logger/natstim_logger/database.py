"""The SQLite database: durable transactions, on the file that the next start will find."""

import logging
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from natstim.common.files import make_private
from natstim.errors import NatstimError, StorageError
from natstim_logger import formats
from natstim_logger.file_systems import check_local_file_system
from natstim_logger.folder import DataFolder, sync_folder
from natstim_logger.migrations import migrate
from natstim_logger.open_files import OpenFiles
from natstim_logger.progress import ProgressCache
from natstim_logger.schemas import FORMAT_VERSION, read_schema

_log = logging.getLogger(__name__)


class Database:
    def __init__(self, folder: Path) -> None:
        """Open the folder's database, making or migrating it if need be."""
        self.folder = DataFolder(folder)
        self.path = self.folder.database
        self.progress = ProgressCache()
        """Only for use within `exclusive`."""
        self.upkeep = threading.Lock()
        """Held while the database is copied, replaced or has a subject erased."""
        self._write_lock = threading.Lock()
        self._files: OpenFiles | None = None
        self._is_overwritten = False
        check_local_file_system(folder)
        self.folder.claim()
        try:
            self._prepare()
            self._open()
        except BaseException:
            self.folder.release()
            raise

    def close(self) -> None:
        try:
            self.check_files()
        except (NatstimError, OSError) as error:
            _log.error("%s", error)
        with self._write_lock:
            self._close(checkpoint=not self._is_overwritten)
        self.folder.release()

    @contextmanager
    def exclusive(self) -> Iterator[sqlite3.Connection]:
        """The one connection that writes, outside a transaction.

        If the block ends with no error, then the next start will find what it wrote.
        """
        with self._write_lock, formats.explained(str(self.path)):
            files = self._files_in_place()
            if files.were_written_by_others():
                self._recheck(files)
            try:
                yield files.writer
            finally:
                self._files_in_place().note_own_write()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All or nothing, and on the disk when the block ends."""
        with self.exclusive() as connection:
            try:
                with connection:
                    connection.execute("BEGIN IMMEDIATE")
                    yield connection
            except BaseException:
                self.progress.clear()
                raise

    @contextmanager
    def snapshot(self) -> Iterator[sqlite3.Connection]:
        """A connection for long reads, which holds up no write.

        It does hold up an erasure, so it must not wait for a caller to read a reply.
        """
        with self.exclusive():
            connection = formats.connect(self.path, "ro")
        with formats.explained(str(self.path)), closing(connection):
            yield connection

    def check_files(self) -> None:
        """Put the database back now, if it has been removed or swapped."""
        with self.exclusive():
            pass

    def replace(self, replacement: Path) -> str:
        """Make a file of today's format the database. Returns where the old one is kept."""
        with self._write_lock, formats.explained(str(self.path)):
            with suppress(StorageError, sqlite3.DatabaseError):
                self._files_in_place()
            self._close(checkpoint=not self._is_overwritten)
            kept = self.folder.stage(replacement, "before-restore")
            self._is_overwritten = False
            self._open()
        return kept

    def _prepare(self) -> None:
        folder, name = self.folder, str(self.path)
        folder.clear_scratch()
        folder.install_staged()
        if not self.path.exists() and not (folder.log.exists() and folder.log.stat().st_size):
            with folder.scratch_file() as new:
                with formats.explained(name), closing(formats.connect(new)) as connection:
                    formats.upgrade(connection, read_schema(FORMAT_VERSION))
                new.replace(self.path)
            sync_folder(folder.path)
        try:
            formats.check_pair(self.path, name)
            with formats.explained(name), closing(formats.connect(self.path)) as connection:
                version = formats.format_of(connection, name)
        except StorageError as error:
            raise StorageError(
                f"{error} Nothing was changed. To go on from a backup instead, move the files "
                f"{self.path.name}* to another folder and keep them, start again, and run "
                "`natstim restore FILE`."
            ) from None
        if version < FORMAT_VERSION:
            folder.check_room(2 * folder.size(), "migrating the database")
            _log.info("Migrating %s from format %d", name, version)
            with folder.scratch_file() as new:
                migrate(self.path, new, name)
                kept = folder.stage(new, f"format-{version}")
            _log.info("Migrated. The file as it was is kept as %s", folder.path / kept)

    def _open(self) -> OpenFiles:
        self.folder.install_staged()
        # SQLite gives the files that it makes beside the database the same mode.
        for path in (*self.folder.path.glob(f"{self.path.name}*"), self.folder.kept):
            if path.exists():
                make_private(path)
        with formats.explained(str(self.path)):
            self._files = OpenFiles(self.folder)
        return self._files

    def _close(self, checkpoint: bool) -> None:
        files, self._files = self._files, None
        self.progress.clear()
        if files:
            files.close(checkpoint)

    def _files_in_place(self) -> OpenFiles:
        if self._is_overwritten or (files := self._files or self._open()).are_overwritten():
            raise self._give_up()
        return self._put_back(files) if files.are_displaced() else files

    def _put_back(self, files: OpenFiles) -> OpenFiles:
        """The open files hold every acknowledged write, so they are the database."""
        folder = self.folder
        folder.claim()
        with folder.scratch_file() as copy:
            with closing(formats.connect(copy)) as target:
                files.writer.backup(target)
            kept = folder.path / folder.stage(copy, "found-in-place")
        own = files.in_place()
        self._close(checkpoint=False)
        folder.install_staged(discard=own)
        _log.warning(
            "The files of %s were removed or swapped while the logger ran. It has put them back, "
            "with no answer lost.%s To go back to a backup, use `natstim restore FILE`.",
            self.path,
            f" What it found there is now {kept}." * kept.exists(),
        )
        return self._open()

    def _recheck(self, files: OpenFiles) -> None:
        """Another program has written to the files, perhaps properly through SQLite."""
        try:
            with closing(formats.connect(self.path, "ro")) as fresh:
                is_sound = fresh.execute("PRAGMA quick_check(1)").fetchall() == [("ok",)]
        except sqlite3.DatabaseError:
            is_sound = False
        if not is_sound:
            raise self._give_up()
        formats.format_of(files.writer, str(self.path))
        _log.warning("Another program has written to %s.", self.path)
        files.writer.execute("PRAGMA shrink_memory")
        self.progress.clear()

    def _give_up(self) -> StorageError:
        error = StorageError(
            f"{self.path} was overwritten while the logger ran, so the logger stores nothing "
            "more in it. Put a backup in place with `natstim restore FILE`."
        )
        if not self._is_overwritten:
            _log.error("%s", error)
        self._is_overwritten = True
        return error
