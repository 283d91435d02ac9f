"""The logger's folder: who may read it, and putting another database file in place."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from natstim.errors import StateError, StorageError
from natstim.rpc.logger import DATABASE_NAME, LOCK_NAME, log_of

RESERVE_BYTES = 32 * 2**20
"""With less free, no trial starts and no session is stored."""
BALLAST_BYTES = 4 * 2**20
_INCOMING = "incoming-"


class DataFolder:
    """Held by one logger at a time, from `claim` until `release`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.database = path / DATABASE_NAME
        self.log = log_of(self.database)
        self.log_index = path / f"{DATABASE_NAME}-shm"
        self.actions = path / "actions.jsonl"
        self.kept = path / "kept"
        self.scratch = path / "scratch"
        self.transfers = self.scratch / "transfers"
        self.ballast = path / "ballast"
        self._owner = FileLock(path / LOCK_NAME, thread_local=False, mode=0o600)

    def claim(self) -> None:
        """Also makes anew whatever has been deleted since the last claim."""
        self.release()
        self.path.mkdir(0o700, parents=True, exist_ok=True)
        try:
            self._owner.acquire(blocking=False)
        except Timeout:
            raise StateError(f"Another logger is using {self.path}.") from None
        self.scratch.mkdir(0o700, exist_ok=True)

    def release(self) -> None:
        self._owner.release()

    def clear_scratch(self) -> None:
        """What a killed logger left there may name a subject who is later erased."""
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir(0o700, exist_ok=True)

    @contextmanager
    def scratch_file(self, parent: Path | None = None) -> Iterator[Path]:
        """A new, empty, private file. It goes when the block ends, with SQLite's files for it."""
        (parent := parent or self.scratch).mkdir(0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True) as folder:
            (path := Path(folder) / "copy.sqlite").touch(0o600)
            yield path

    def stage(self, replacement: Path, why: str) -> str:
        """Decide that this file is the database. Returns the name that the old one will have.

        From here on, `install_staged` ends with the same files however often it is cut off.
        """
        name = f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{why}.sqlite"
        with replacement.open("rb+") as file:
            os.fsync(file.fileno())
        replacement.replace(self.path / f"{_INCOMING}{name}")
        sync_folder(self.path)
        return f"{self.kept.name}/{name}"

    def install_staged(self, discard: Iterable[Path] = ()) -> None:
        """Move the database to `kept`, but for the files in `discard`, and the staged one in."""
        for path in discard:
            path.unlink(missing_ok=True)
        for staged in sorted(self.path.glob(f"{_INCOMING}*.sqlite")):
            kept = self.kept / staged.name.removeprefix(_INCOMING)
            self.log_index.unlink(missing_ok=True)
            for old, new in ((self.log, log_of(kept)), (self.database, kept)):
                if old.exists():
                    self.kept.mkdir(0o700, exist_ok=True)
                    old.replace(new)
                    sync_folder(self.kept)
            sync_folder(self.path)
            staged.replace(self.database)
            sync_folder(self.path)

    def kept_databases(self) -> list[Path]:
        """Oldest first. A write-ahead log that is there alone stands for its database."""
        paths = self.kept.glob("*.sqlite*")
        return sorted({path.with_suffix(".sqlite") for path in paths})

    def size(self) -> int:
        """Bytes in the database and its write-ahead log."""
        return sum(path.stat().st_size for path in self.path.glob(f"{DATABASE_NAME}*"))

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.path).free

    def check_room(self, needed: int = 0, what: str = "it") -> None:
        if (free := self.free_bytes()) < RESERVE_BYTES + needed:
            # Rounded apart, so that the two are never the same number.
            wanted = -(-(RESERVE_BYTES + needed) // 2**20)
            raise StorageError(
                f"The logger's disk is full: {free // 2**20:,} MiB are free, and {what} needs "
                f"at least {wanted:,}. Free some space, then try again."
            )

    def keep_ballast(self) -> None:
        """Hold space to give up if the disk fills while an observer is deciding."""
        if not self.ballast.exists():
            try:
                self.ballast.touch(0o600)
                self.ballast.write_bytes(bytes(BALLAST_BYTES))
            except OSError:
                self.drop_ballast()

    def drop_ballast(self) -> None:
        self.ballast.unlink(missing_ok=True)


def sync_folder(folder: Path) -> None:
    """Put the folder's list of names on the disk. Windows has no such call."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
