"""Log densities of cached patches under cached fits."""

from dataclasses import dataclass
from pathlib import Path

from natstim.cache.fits import CachedFit
from natstim.cache.patches import CachedPatches
from natstim.common.arrays import Array
from natstim.common.progress import Progress
from natstim.models import Model
from natstim.models.blocks import all_cores
from natstim.models.mec import EllipticalMixture


@dataclass(frozen=True, kw_only=True)
class CachedScores(CachedPatches):
    """A model's log density of each patch of a sample, which no stimulus then has to compute."""

    fit: CachedFit

    @property
    def path(self) -> Path:
        return self._named("scores", ".npy", self.fit.path.name)

    @property
    def made_from(self) -> str:
        return self.fit.made_digest

    def _compute(self, progress: Progress) -> Array:
        model = self.fit.get(progress)
        patches = CachedPatches(self.cache, self.corpus, self.patch_size, self.seed).get(progress)
        progress(f"Scoring patches with {model.name}", 0.0)
        with all_cores():
            return self._of_each(model, patches)

    def _of_each(self, model: Model, patches: Array) -> Array:
        return model.log_density(patches)

    def __str__(self) -> str:
        return f"the scores from {self.fit}"


@dataclass(frozen=True, kw_only=True)
class CachedClusters(CachedScores):
    """Likewise each patch's likeliest cluster, under a MEC model."""

    @property
    def path(self) -> Path:
        return self._named("clusters", ".npy", self.fit.path.name)

    def _of_each(self, model: Model, patches: Array) -> Array:
        assert isinstance(model, EllipticalMixture)
        return model.clusters(patches)

    def __str__(self) -> str:
        return f"the clusters from {self.fit}"
