"""The models that were sent to this server as samples, kept in a folder of its own."""

import re
import threading
from pathlib import Path

import numpy as np

from natstim.errors import InputError, StateError, check_range
from natstim.models import Model
from natstim.stimuli.generator import Generator
from natstim.stimuli.importing import import_samples
from natstim.stimuli.request import PATCH_SIZES
from natstim.stimuli.saved import SavedModels, file_name, read_folder
from natstim.v1.stimgen_pb2 import ImportSamplesRequest

MAX_BYTES = 2**31
"""Of all the imported models, which are held in memory."""


class Imports:
    def __init__(self, folder: Path, given: SavedModels) -> None:
        """`given` are the models of `--models`, which an import never replaces."""
        self._folder, self._given = folder, given
        self._lock = threading.Lock()

    def saved_models(self) -> SavedModels:
        """Those that were given, and those imported before this start."""
        return (read_folder(self._folder) if self._folder.is_dir() else {}) | self._given

    def add(self, request: ImportSamplesRequest, generator: Generator) -> Model:
        model = _unpack(request)
        key, size = (model.name, model.patch_size), model.patch_size
        path = self._folder / file_name(*key)
        with self._lock:
            old = generator.saved.get(key)
            if old and old.digest == model.digest:
                return old
            if key in self._given:
                raise StateError(f"{model.name} comes from this rig's --models. Use another name.")
            if old and not request.overwrite:
                raise StateError(
                    f"This rig has other samples called {model.name} at {size}×{size}. "
                    "Use another name, or pass --overwrite to replace them."
                )
            others = (each for each in self._folder.glob("*.npz") if each != path)
            if sum(each.stat().st_size for each in others) + len(request.values) > MAX_BYTES:
                raise StateError(
                    f"Imported models may take {MAX_BYTES:,} bytes in all. "
                    f"Remove some from {self._folder} on the rig, and restart it."
                )
            model.save(path, overwrite=True)
            generator.offer(model)
        return model


def _unpack(request: ImportSamplesRequest) -> Model:
    size, values = request.patch_size, request.values
    check_range("patch_size", size, *PATCH_SIZES)
    if len(values) % (4 * size**2):
        raise InputError(f"{len(values):,} bytes are not whole {size}×{size} patches of float32.")
    if not re.fullmatch("([0-9a-f]{64})?", request.corpus_digest):
        raise InputError("corpus_digest must be a corpus's digest, or empty.")
    patches = np.frombuffer(values, "<f4").reshape(-1, size, size)
    return import_samples(patches, request.name, "log", request.corpus_digest)
