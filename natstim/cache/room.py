"""Keeping the cache within its limit, and off the disk space that the logger needs."""

import logging
import math
import os
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from natstim.cache import seal
from natstim.common.scratch import clear_abandoned
from natstim.errors import InputError, StorageError

DEFAULT_LIMIT_GB = 10
SPARE_BYTES = 2 * 10**9
"""Left free on the cache's disk. On a disk of under 8 GB, a quarter is."""

_log = logging.getLogger(__name__)


@dataclass
class _Stored:
    files: list[Path] = field(default_factory=list)
    size: int = 0
    used: int = 0

    @property
    def is_fit(self) -> bool:
        return any(path.suffix == ".json" for path in self.files)


def limit_bytes() -> int:
    text = os.environ.get("NATSTIM_CACHE_GB") or str(DEFAULT_LIMIT_GB)
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return int(float(text) * 10**9)
    raise InputError(f"NATSTIM_CACHE_GB must be a number above 0, such as 2.5, not {text!r}.")


@contextmanager
def room_for(path: Path, size: int) -> Iterator[None]:
    """Drop other entries until `size` more bytes fit. Other writers wait for the block to end."""
    cache = path.parent.parent
    with FileLock(cache / "room.lock"):
        stored = _stored(cache)
        over = sum(each.size for each in stored.values()) + size - limit_bytes()
        disk = shutil.disk_usage(cache)
        spare = min(SPARE_BYTES, disk.total // 4)
        excess = max(over, spare + size - disk.free)
        own = stored.pop(path.with_suffix(""), _Stored())
        if excess > (droppable := sum(each.size for each in stored.values())):
            needed = f"{(own.size + size) / 1e6:,.1f} MB"
            raise StorageError(
                f"The cache's limit is {limit_bytes() / 1e6:,.1f} MB, and {path.name} needs "
                f"{needed}. Raise NATSTIM_CACHE_GB."
                if over > droppable
                else f"The cache's disk is too full for {path.name}, which needs {needed}: "
                f"{disk.free / 1e6:,.0f} MB are free, and {spare / 1e6:,.0f} MB are kept for "
                "sessions. Free some space."
            )
        # Fits go last: they are small and slow to make, and a new one can differ in rounding.
        for each in sorted(stored.values(), key=lambda each: (each.is_fit, each.used)):
            if excess <= 0:
                break
            _log.info("Dropping %s from the cache, to make room", each.files[0].stem)
            for file in sorted(each.files, key=lambda file: file.suffix != seal.SUFFIX):
                file.unlink(missing_ok=True)
            excess -= each.size
        yield


def _stored(cache: Path) -> dict[Path, _Stored]:
    """The entries, by their path without a suffix. Nothing else in the folder is touched."""
    stored: dict[Path, _Stored] = defaultdict(_Stored)
    for folder in cache.glob("[0-9a-f]" * 32):
        clear_abandoned(folder)
        for path in folder.glob(f"*-{'[0-9a-f]' * 16}.*"):
            with suppress(FileNotFoundError):
                if path.suffix != ".lock":
                    about, entry = path.stat(), stored[path.with_suffix("")]
                    entry.files.append(path)
                    entry.size += about.st_size
                    entry.used = max(entry.used, about.st_mtime_ns)
    return stored
