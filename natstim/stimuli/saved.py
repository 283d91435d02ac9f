"""Model files that are used as they are, so that a study's fits can be frozen and handed on."""

import json
from dataclasses import dataclass
from pathlib import Path

from natstim import models
from natstim.cache.entry import CacheEntry
from natstim.cache.fits import FitSummary
from natstim.cache.patches import HELD_OUT_SEED, CachedPatches
from natstim.common.files import writing
from natstim.common.progress import Progress
from natstim.errors import InputError, NotFoundError
from natstim.models.whitening import gain_in_bits
from natstim.stimuli.request import NATURAL

SavedModels = dict[tuple[str, int], models.Model]
"""By name and patch size."""


def file_name(name: str, patch_size: int) -> str:
    return f"{name}-{patch_size}x{patch_size}.npz"


def load_saved_models(folder: Path) -> SavedModels:
    """`ica-5x5.npz` becomes "ica" at size 5, and `pilot.npz` "pilot" at the size that it holds.

    Names are lower-cased, as protocols' are.
    """
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}.")
    if not (saved := read_folder(folder)):
        raise InputError(
            f"There are no .npz model files in {folder}. `natstim fit --out` and "
            "`natstim import-samples --out` make them."
        )
    return saved


def read_folder(folder: Path) -> SavedModels:
    saved: SavedModels = {}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() != ".npz" or path.name.startswith("."):
            continue
        model = models.load(path)
        name = path.stem.lower().removesuffix(Path(file_name("", model.patch_size)).stem)
        if (model.imported or name != model.name) and is_taken(name):
            raise InputError(
                f"{path} holds a {model.name} model, and trials would be recorded as {name}. "
                "Rename the file."
            )
        if saved.setdefault((name, model.patch_size), model) is not model:
            raise InputError(
                f"{folder} has two models called {name!r} of size {model.patch_size}. "
                f"Rename or remove {path.name}."
            )
    return saved


def is_taken(name: str) -> bool:
    """Whether the name already means something: a registered model, or natural patches."""
    try:
        models.model_class(name)
    except NotFoundError:
        return name == NATURAL
    return True


@dataclass(frozen=True, kw_only=True)
class CachedSavedSummary(CacheEntry[list[float]]):
    """A saved model's likelihood on the corpus that it is shown against, in nats and in bits."""

    name: str
    model: models.Model

    @property
    def path(self) -> Path:
        return self._named("likelihood", ".txt", self.model.digest)

    def summary(self) -> FitSummary:
        """Without the likelihood, if it has not been measured."""
        model = self.model
        nats, bits = self.get() if self.is_done else (None, None)
        return FitSummary(
            self.name, self.patch_size, model.digest, model.converged, nats, bits, True
        )

    def _read(self) -> list[float]:
        return list(json.loads(self.path.read_bytes()))

    def _write(self, progress: Progress) -> None:
        training, held_out = (
            CachedPatches(self.cache, self.corpus, self.patch_size, seed).get(progress)
            for seed in (0, HELD_OUT_SEED)
        )
        nats = float(self.model.log_density(held_out).mean())
        with writing(self.path, private=False) as scratch:
            scratch.write_text(json.dumps([nats, gain_in_bits(nats, training, held_out)]))

    def __str__(self) -> str:
        return f"the likelihood of {self.name} at {self.patch_size}×{self.patch_size}"
