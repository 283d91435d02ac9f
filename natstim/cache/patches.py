"""Samples of patches in the cache."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from natstim.cache.entry import CacheEntry
from natstim.cache.room import room_for
from natstim.common.arrays import MAX_SEED, Array
from natstim.common.files import writing
from natstim.common.progress import Progress

HELD_OUT_SEED = MAX_SEED


@dataclass(frozen=True)
class CachedPatches(CacheEntry[Array]):
    """Patches of a corpus. Every model of one size shares them, so the images are read once."""

    @property
    def path(self) -> Path:
        return self._named("patches", ".npy")

    def _read(self) -> Array:
        """Into memory: a mapped file could change, or be cut short, after it was checked."""
        values: Array = np.load(self.path)
        values.flags.writeable = False
        return values

    def _write(self, progress: Progress) -> None:
        values = self._compute(progress)
        with room_for(self.path, values.nbytes), writing(self.path, private=False) as scratch:
            np.save(scratch, values)

    def _compute(self, progress: Progress) -> Array:
        return self.corpus.patches(self.patch_size, self.count, self.seed, progress)

    def __str__(self) -> str:
        return f"the sample of {self.patch_size}×{self.patch_size} patches"
