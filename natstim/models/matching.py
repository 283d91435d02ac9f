"""For a density with no shuffle: each patch is replaced by a sample of the same log density."""

from collections.abc import Callable

import numpy as np

from natstim.common.arrays import Array
from natstim.errors import InputError
from natstim.models.blocks import join_blocks

BANK_SAMPLES = 200_000
MAX_BANK_VALUES = 2**24
TOLERANCE = 0.05
"""Nats. A sample that is further than this from its patch is scaled until it matches."""
NEAR = 32
"""A sample is one of this many nearest, so that a patch does not always get the same one."""
WIDE_SHARE = 1 / 40
"""Samples that must be scaled come from this share of the bank, or a few would serve them all."""

_OCTAVES = np.linspace(-24, 8, 33)
_MAX_ROUNDS = 8
# No whole number, so that the bank shares no samples with `sample`, whatever its seed.
_BANK_SEED = (1, 2, 3)
_STEPS = np.linspace(0, 1, 9)


class DensityMatcher:
    """A bank of a model's samples, in order of log density. It works on coordinates."""

    def __init__(
        self,
        log_density: Callable[[Array], Array],
        sample: Callable[[int, np.random.Generator], Array],
        dimensions: int,
    ) -> None:
        self._log_density = log_density
        count = min(BANK_SAMPLES, MAX_BANK_VALUES // dimensions)
        samples = np.asarray(sample(count, np.random.default_rng(_BANK_SEED)), np.float32)
        logs = self._score(samples)
        if not (np.isfinite(samples).all() and np.isfinite(logs).all()):
            raise InputError("Some of the model's samples, or their log densities, are not finite.")
        order = logs.argsort(kind="stable")
        self._samples, self._logs = samples[order], logs[order]

    def matches(self, points: Array, count: int, rng: np.random.Generator) -> list[Array]:
        """`count` sets like `points`. No point gets the same sample in two of them."""
        targets = self._score(points)
        ranks = self._logs.searchsorted(targets)
        near = self._around(ranks, NEAR, count, rng)
        wide = self._around(ranks, int(WIDE_SHARE * len(self._logs)), count, rng)
        far = (np.abs(self._logs[near] - targets) > TOLERANCE).any(axis=0)
        sets = self._samples[np.where(far, wide, near)].astype(float)
        if far.any():
            for each in sets:
                scaled, reached = self._scaled(each[far], targets[far])
                # The point itself is the one thing that is sure to have its density.
                each[far] = np.where(reached[:, None], scaled, points[far])
        return list(sets)

    def _around(self, ranks: Array, width: int, count: int, rng: np.random.Generator) -> Array:
        """(count, points): different random places in the bank, in a window about each rank."""
        starts = np.clip(ranks - width // 2, 0, len(self._logs) - width)
        offsets = rng.integers(width, size=len(ranks)) + np.arange(count)[:, None] * width // count
        places: Array = starts + rng.permuted(offsets % width, axis=0)
        return places

    def _scaled(self, samples: Array, targets: Array) -> tuple[Array, Array]:
        """Each sample at the contrast that gives it its target, and whether there is one."""
        rows = np.arange(len(samples))
        octaves = np.tile(_OCTAVES, (len(samples), 1))
        for _ in range(_MAX_ROUNDS):
            tried = samples[:, None] * np.exp2(octaves)[..., None]
            # A contrast far outside a model's range may overflow, and then counts as too low.
            with np.errstate(all="ignore"):
                logs = self._score(tried.reshape(-1, samples.shape[1])).reshape(octaves.shape)
            gaps = np.nan_to_num(logs, nan=-np.inf) - targets[:, None]
            crosses = np.diff(gaps > 0, axis=1)
            if (np.abs(gaps).min(axis=1) < TOLERANCE / 10)[crosses.any(axis=1)].all():
                break
            # Of the crossings, the one that changes the contrast least.
            first = np.where(crosses, np.abs(octaves[:, 1:]), np.inf).argmin(axis=1)
            low, high = octaves[rows, first], octaves[rows, first + 1]
            octaves = low[:, None] + (high - low)[:, None] * _STEPS
        best = np.abs(gaps).argmin(axis=1)
        return tried[rows, best], np.abs(gaps[rows, best]) <= TOLERANCE

    def _score(self, points: Array) -> Array:
        return join_blocks(lambda block: self._log_density(block.astype(float)), points)
