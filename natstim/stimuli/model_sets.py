"""The sets of 64 patches that one model puts in the place of a natural set."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from natstim.common.arrays import Array, Patches
from natstim.errors import InputError
from natstim.models import Model
from natstim.models.coordinates import MAX_MAGNITUDE
from natstim.models.mec import EllipticalMixture
from natstim.models.samples import Samples
from natstim.stimuli.manipulations import Manipulation
from natstim.stimuli.request import SampleRange
from natstim.stimuli.stimulus import SET_SIZE


class ModelSets:
    def __init__(self, model: Model, manipulations: Sequence[Manipulation]) -> None:
        self.model, self._manipulations = model, manipulations
        self.method = "shuffle" if model.has_shuffle else "samples"
        self.sample_count = 0
        """Of an imported model: how many of its samples the manipulations let through."""
        if isinstance(model, Samples):
            admitted = np.ones(len(model.patches), dtype=bool)
            for manipulation in manipulations:
                admitted &= manipulation.admits_samples(model.patches)
            self._admitted = admitted
            self.sample_count = int(admitted.sum())

    @property
    def has_cut(self) -> bool:
        return self.sample_count < len(self._admitted)

    def make(
        self,
        natural: Patches,
        count: int,
        rng: np.random.Generator,
        samples: SampleRange | None = None,
        as_in_paper: bool = False,
        clusters: Array | None = None,
    ) -> list[Patches]:
        """`as_in_paper` is for one set alone. Only the MEC models then shuffle in another way.

        That is in the natural patches' `clusters`, which may be known already.
        """
        if isinstance(self.model, Samples):
            sets = list(self.model.patches[self._choose(count, rng, samples)].astype(float))
        elif as_in_paper and clusters is not None and isinstance(self.model, EllipticalMixture):
            sets = [self.model.shuffle_in(clusters, natural, rng)]
        elif as_in_paper:
            sets = [self.model.shuffle(natural, rng)]
        else:
            sets = self.model.shuffles(natural, count, rng)
        for step in self._manipulations:
            sets = [checked(step, step.adjust(each, natural, rng), each.shape) for each in sets]
        return sets

    def check_enough(self, needed: int, seed: int = 0, reserved: int = 0) -> None:
        """Refuse a session that would have to show an imported sample twice.

        The first `reserved` samples in the order of `seed` are for trials that have no cut.
        """
        assert isinstance(self.model, Samples)
        name, size, total = self.model.name, self.model.patch_size, len(self.model.patches)
        if not self.has_cut:
            lack = f"{needed:,} are needed" if needed > total else ""
        elif needed > self._admitted[_order(total, seed)[reserved:]].sum():
            about = reserved + needed * total // max(self.sample_count, 1)
            lack = f"{self.sample_count:,} pass the cut in contrast, so about {about:,} are needed"
        else:
            lack = ""
        if lack:
            raise InputError(
                f"{name} has {total:,} samples of {size}×{size}, and {lack} to show none twice. "
                "Import more samples, or run fewer trials."
            )

    def _choose(self, count: int, rng: np.random.Generator, samples: SampleRange | None) -> Array:
        """(count, 64) indices of samples."""
        first, total = samples.first if samples else 0, len(self._admitted)
        if first + count * SET_SIZE > self.sample_count:
            self.check_enough(first + count * SET_SIZE)
        if samples:
            chosen = _order(total, samples.seed)
            if self.has_cut:
                # From the other end, away from the trials that have no cut.
                chosen = chosen[self._admitted[chosen]][::-1]
        else:
            chosen = rng.choice(self.sample_count, count * SET_SIZE, replace=False)
            if self.has_cut:
                chosen = np.flatnonzero(self._admitted)[chosen]
        return chosen[first : first + count * SET_SIZE].reshape(count, SET_SIZE)


@lru_cache(16)
def _order(count: int, seed: int) -> Array:
    return np.random.default_rng(seed).permutation(count)


def checked(
    by: Manipulation,
    values: Patches,
    shape: tuple[int, ...],
    low: float = -MAX_MAGNITUDE,
    high: float = MAX_MAGNITUDE,
) -> Patches:
    """A plug-in's slip must not reach the screen."""
    if np.shape(values) != shape or not low <= np.min(values) <= np.max(values) <= high:
        raise InputError(
            f"The manipulation {type(by).__name__} must return an array of shape {shape} "
            f"with values from {low:g} to {high:g}, and did not."
        )
    return values
