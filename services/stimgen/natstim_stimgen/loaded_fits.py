"""Fits that a client has sent, which serve only the requests that expect their digest."""

import threading
from collections.abc import Iterable

from cachetools import LRUCache

from natstim import models
from natstim.common.scratch import scratch_folder
from natstim.stimuli.generator import Generator
from natstim.stimuli.request import Request
from natstim.stimuli.saved import SavedModels

MAX_BYTES = 2**31


class LoadedFits:
    """They are held in memory only: a client sends them again for each session."""

    def __init__(self, generator: Generator) -> None:
        self._generator = generator
        self._models: LRUCache[str, models.Model] = LRUCache(MAX_BYTES, _count_bytes)
        self._generators: LRUCache[frozenset[object], Generator] = LRUCache(2)
        self._lock = threading.Lock()

    def load_fit(self, file: bytes) -> str:
        """Return the digest of the model in `file`."""
        with scratch_folder() as directory:
            (path := directory / "model.npz").write_bytes(file)
            model = models.load(path)
        with self._lock:
            self._models[model.digest] = model
        return model.digest

    def select_generator(self, requests: Iterable[Request]) -> Generator:
        """Return the service's generator, or one with the loaded fits that `requests` expect."""
        base = self._generator
        expected = {
            (name, request.patch_size): digest
            for request in requests
            for name, digest in request.expected_digests.items()
        }
        with self._lock:
            loaded: SavedModels = {
                (name, size): model
                for (name, size), digest in expected.items()
                if (model := self._models.get(digest)) and model.patch_size == size
            }
            if not loaded:
                return base
            saved = base.saved | loaded
            key = frozenset((name, model.digest) for name, model in saved.items())
            if key not in self._generators:
                self._generators[key] = Generator(base.corpora, base.cache, saved, base.run)
            return self._generators[key]


def _count_bytes(model: models.Model) -> int:
    return sum(array.nbytes for array in model.parameters().values())
