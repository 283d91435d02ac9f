"""The slow steps, sampling and fitting, whose results are kept in a folder that processes share.

A result's name holds all that decides it, so nothing in the cache is ever out of date.
Its seal holds the digests against which it is checked whenever it is read.
"""

import hashlib
import json
import logging
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from natstim.cache import seal
from natstim.cache.room import room_for
from natstim.cache.seal import Seal
from natstim.common.progress import Progress, silent
from natstim.errors import StateError, StorageError
from natstim.images import Corpus
from natstim.models.fitting import TRAINING_COUNT

CACHE_VERSION = 1
_READS = 3
"""An entry can be dropped to make room between its making and its reading."""

Runner = Callable[["CacheEntry[Any]", Progress], None]
"""Sees to it that an entry is made, in this process or another."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CacheEntry[Result](ABC):
    cache: Path
    corpus: Corpus
    patch_size: int
    seed: int = 0
    count: int = TRAINING_COUNT

    @property
    @abstractmethod
    def path(self) -> Path:
        """The file that holds the entry."""

    @abstractmethod
    def _write(self, progress: Progress) -> None: ...

    @abstractmethod
    def _read(self) -> Result: ...

    @property
    def made_from(self) -> str:
        """The digest of a source that the name does not pin. The entry is remade if it changes."""
        return ""

    @property
    def files(self) -> list[Path]:
        """All that `_write` writes: `path`, and any others that differ from it in suffix."""
        return [self.path]

    def inputs(self) -> list[Path]:
        """Files outside the cache that `_write` has read. The entry is remade if they change."""
        return []

    @property
    def is_done(self) -> bool:
        """Quick, since the contents are checked only by `get`."""
        return self._seal() is not None

    def ensure(self, progress: Progress = silent) -> None:
        """Make the entry, unless it is there or another process or thread is making it."""
        while not self.is_done:
            try:
                lock = self._lock().acquire(timeout=0.2)
            except Timeout:
                progress(f"Waiting for {self}, under way elsewhere", 0.0)
                continue
            with lock:
                if not self.is_done:
                    self._make(progress)
                return

    def get(self, progress: Progress = silent, run: Runner = ensure) -> Result:
        """The result, checked against its digest. It is made first if missing or damaged."""
        for _ in range(_READS):
            if not self.is_done:
                run(self, progress)
            if not (sealed := self._seal()):
                continue
            # Checked after the read, so that damage during it is seen too.
            try:
                result = self._read()
            except Exception:
                if all(map(sealed.covers, self.files)):
                    raise
            else:
                if all(map(sealed.covers, self.files)):
                    self._note_use()
                    return result
            _log.warning("Making %s anew, because its file is damaged.", self)
            with suppress(Timeout), self._lock().acquire(timeout=0):
                if self._seal() == sealed:
                    self._discard()
        raise StateError(
            f"The cache does not keep {self} as it was made. If a plug-in or its data have "
            "changed, restart stimgen. Otherwise check the disk, or raise NATSTIM_CACHE_GB."
        )

    @property
    def _seal_path(self) -> Path:
        return self.path.with_suffix(seal.SUFFIX)

    def _seal(self) -> Seal | None:
        """None unless the entry is there and up to date."""
        sealed = Seal.read(self._seal_path)
        if not sealed or not self.path.is_file() or sealed.made_from != self.made_from:
            return None
        return sealed if sealed.inputs_are_unchanged() else None

    def _lock(self) -> BaseFileLock:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(self.path.with_suffix(".lock"))

    def _make(self, progress: Progress) -> None:
        if self._seal_path.exists():
            self._discard()
        is_new = not self.path.exists()
        try:
            self._write(progress)
            sealed = Seal.of(self.files, self.made_from, self.inputs())
            with room_for(self.path, 0):
                sealed.write(self._seal_path)
        except StorageError:
            if is_new:
                self._discard()
            raise
        self._note_use()

    def _discard(self) -> None:
        # The seal goes last, since a fit that has none is taken over as it is.
        for path in (*self.files, self._seal_path):
            path.unlink(missing_ok=True)

    def _note_use(self) -> None:
        # The file system's own clock is too coarse to order uses, and a cache may be read-only.
        with suppress(OSError):
            os.utime(self._seal_path, ns=(now := time.time_ns(), now))

    def _named(self, kind: str, suffix: str, *settings: object) -> Path:
        key = json.dumps([CACHE_VERSION, self.seed, self.count, *settings], sort_keys=True)
        size, tag = self.patch_size, hashlib.sha256(key.encode()).hexdigest()[:16]
        return self.cache / self.corpus.digest[:32] / f"{kind}-{size}x{size}-{tag}{suffix}"
