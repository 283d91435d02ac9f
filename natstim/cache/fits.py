"""Fitted models in the cache."""

import json
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from natstim import models
from natstim.cache.entry import CacheEntry
from natstim.cache.patches import HELD_OUT_SEED, CachedPatches
from natstim.cache.plugins import algorithm_version, data_files, is_plugin, watching_files
from natstim.cache.seal import Seal
from natstim.common.arrays import Patches, check_whole
from natstim.common.files import writing
from natstim.common.progress import Progress
from natstim.errors import InputError
from natstim.models.blocks import all_cores
from natstim.models.fitting import check_options
from natstim.models.neural.sequences import OfSequences, from_frames
from natstim.models.whitening import gain_in_bits


@dataclass(frozen=True)
class FitSummary:
    model: str
    patch_size: int
    digest: str
    converged: bool
    log_likelihood: float | None = None
    """Of held-out patches, in nats per patch."""
    bits_over_gaussian: float | None = None
    """The same as a gain, in bits per component."""
    saved: bool = False
    """Whether the fit was handed in as a file."""


@dataclass(frozen=True, kw_only=True)
class CachedFit(CacheEntry[models.Model]):
    """A model file, and beside it a summary that can be listed without loading the model."""

    model: str
    options: Mapping[str, Any] = field(default_factory=dict)
    frames: bool = False
    """The corpus holds the consecutive frames of a video."""

    @property
    def path(self) -> Path:
        version = algorithm_version(models.model_class(self.model))
        return self._named(quote(self.model, safe=""), ".npz", version, self.options, self.frames)

    @property
    def files(self) -> list[Path]:
        return [self.path, self.path.with_suffix(".json")]

    @property
    def made_digest(self) -> str:
        """The model's digest, or "" while the cache lacks the fit."""
        summary = self.summary()
        return summary.digest if summary else ""

    def inputs(self) -> list[Path]:
        # The name has the corpus's digest, and entries have seals of their own.
        files = data_files(models.model_class(self.model))
        ours = self.cache.absolute()
        return [
            path
            for path in files
            if not path.is_relative_to(ours) and path not in self.corpus.files
        ]

    def check(self) -> None:
        """Refuse now what can be refused without the images."""
        kind = models.model_class(self.model)
        check_whole(f"The patch size for {self.model}", self.patch_size, 2, kind.max_patch_size)
        check_options(self.model, self.options)
        check_whole("The seed", self.seed, 0, HELD_OUT_SEED - 1)
        if self.frames and not issubclass(kind, OfSequences):
            raise InputError(
                f"{self.model} is fitted to {kind.fitted_to}, not to a video's frames."
            )

    def summary(self) -> FitSummary | None:
        """None while the cache lacks the fit."""
        return read_summary(self.path.with_suffix(".json")) if self.is_done else None

    def _seal(self) -> Seal | None:
        sealed = super()._seal()
        return sealed if sealed and sealed.covers(self.path.with_suffix(".json")) else None

    def _read(self) -> models.Model:
        return replace(models.load(self.path), corpus_digest=self.corpus.digest)

    def _write(self, progress: Progress) -> None:
        model = self._unsealed() or self._fit(progress)
        likelihoods: tuple[float, float] | tuple[None, None] = None, None
        if model.has_density:
            held_out = CachedPatches(self.cache, self.corpus, self.patch_size, HELD_OUT_SEED).get(
                progress
            )
            progress(f"Scoring {self.model} on held-out patches", 0.0)
            with all_cores():
                nats = float(model.log_density(held_out).mean())
                likelihoods = nats, gain_in_bits(nats, self._patches(progress), held_out)
        summary = FitSummary(
            self.model, self.patch_size, model.digest, model.converged, *likelihoods
        )
        model.save(self.path, overwrite=True)
        with writing(self.path.with_suffix(".json"), private=False) as scratch:
            scratch.write_text(json.dumps(asdict(summary)), encoding="utf-8")

    def _unsealed(self) -> models.Model | None:
        """A fit from before seals is kept, since a study may rest on it. It has its own digest."""
        if not is_plugin(models.model_class(self.model)):
            with suppress(InputError):
                return self._read()
        return None

    def _fit(self, progress: Progress) -> models.Model:
        with watching_files(models.model_class(self.model)), warnings.catch_warnings():
            # The summary says so, to every later user of the fit as well.
            warnings.simplefilter("ignore", models.ConvergenceWarning)
            data = self._training_data(progress)
            return models.fit(self.model, data, self.seed, progress, **self.options)

    def _training_data(self, progress: Progress) -> Any:
        kind = models.model_class(self.model)
        if self.frames and issubclass(kind, OfSequences):
            size, count = self.patch_size, self.count
            return from_frames(self.corpus, size, count, self.seed, kind.steps, progress)
        if _wants_plain_patches(kind):
            return self._patches(progress)
        progress(f"Drawing {kind.fitted_to}", 0.0)
        return kind.training_data(self.corpus, self.patch_size, self.count, self.seed)

    def _patches(self, progress: Progress) -> Patches:
        return CachedPatches(self.cache, self.corpus, self.patch_size, self.seed, self.count).get(
            progress
        )

    def __str__(self) -> str:
        return f"the fit of {self.model} at {self.patch_size}×{self.patch_size}"


def read_summary(path: Path) -> FitSummary | None:
    """None if it is missing or damaged, either of which the job's next run repairs."""
    try:
        return FitSummary(**json.loads(path.read_bytes()))
    except FileNotFoundError, ValueError, TypeError:
        return None


def _wants_plain_patches(kind: type[models.Model]) -> bool:
    return next(base for base in kind.__mro__ if "training_data" in vars(base)) is models.Model
