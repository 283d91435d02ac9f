"""Private folders for unfinished files, which do not stay behind however the process ends."""

import atexit
import shutil
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

_PREFIX = "natstim-scratch-"
_LOCK = ".lock"
_in_use: set[Path] = set()


@contextmanager
def scratch_folder(parent: Path | None = None, hidden: bool = True) -> Iterator[Path]:
    """Give an empty folder that only this account can enter, and remove it afterwards.

    It lies in `parent`, or else among the system's temporary files.
    """
    from filelock import FileLock

    parent = (parent or Path(tempfile.gettempdir())).absolute()
    _clear_once(parent)
    folder = parent / f"{'.' if hidden else ''}{_PREFIX}{uuid.uuid4().hex}"
    _in_use.add(folder)
    try:
        folder.mkdir(mode=0o700)
        # The system frees the lock when the process dies, which marks the folder as abandoned.
        with FileLock(folder / _LOCK, thread_local=False):
            (folder / "files").mkdir()
            yield folder / "files"
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        _in_use.discard(folder)


def clear_abandoned(parent: Path | None = None) -> None:
    """Remove the scratch folders that killed processes left in `parent`."""
    from filelock import FileLock

    for folder in (parent or Path(tempfile.gettempdir())).glob(f"*{_PREFIX}{'[0-9a-f]' * 32}"):
        # A lock that is held raises an OSError, as does another account's folder.
        with suppress(OSError):
            # Its maker may be about to take the lock.
            is_new = not (folder / "files").exists() and time.time() < folder.stat().st_mtime + 60
            if not is_new and not folder.is_symlink():
                with FileLock(folder / _LOCK, timeout=0):
                    pass
                shutil.rmtree(folder)


# Listing a large folder for each file written there would take quadratic time.
_clear_once = cache(clear_abandoned)


@atexit.register
def remove_all() -> None:
    """Remove every directory in use. Threads that are killed at exit do not remove theirs."""
    for folder in list(_in_use):
        shutil.rmtree(folder, ignore_errors=True)
