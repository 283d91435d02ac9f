"""Topographic ICA, and its extension over time: features laid out on a torus."""

from functools import cached_property
from math import isqrt
from typing import Self

import numpy as np

from natstim.common.arrays import Array, check_whole
from natstim.errors import InputError
from natstim.models.base import Job
from natstim.models.catalogue import MODELS
from natstim.models.neural.pooling import Pooled, arranged_start, pooled_energy
from natstim.models.neural.reduction import reduce_and_whiten
from natstim.models.neural.sequences import OfSequences
from natstim.models.orthogonal import MAX_ITERATIONS, minimise

BUBBLE_STEPS = 3
# A short search leaves the sheet as a patchwork of small maps.
EFFORT = 7


@MODELS.register("tica")
class Topographic(Pooled):
    """Features are in reading order on a sheet of shape `grid`, whose opposite edges meet."""

    neighbourhood: int

    @classmethod
    def learn(
        cls,
        coordinates: Array,
        job: Job,
        *,
        components: int | None = None,
        neighbourhood: int = 3,
        max_iterations: int = MAX_ITERATIONS,
    ) -> Self:
        if check_whole("neighbourhood", neighbourhood, 3, 9) % 2 == 0:
            raise InputError(f"neighbourhood must be odd, such as 3 or 5, not {neighbourhood}.")
        whitener, whitened = reduce_and_whiten(coordinates, components)
        rows, columns = grid_shape(len(whitener))
        if rows < neighbourhood or columns == neighbourhood or columns > 3 * rows:
            raise InputError(
                f"{len(whitener)} components make a {rows}×{columns} sheet, which is too small or "
                f"narrow for {neighbourhood}×{neighbourhood} neighbourhoods. Give a square "
                f"number of components, {(neighbourhood + 1) ** 2} or more, or larger patches."
            )
        pooling = torus(len(whitener), neighbourhood)
        objective = pooled_energy(pooling, cls._windows(coordinates))
        found = minimise(
            objective,
            whitened,
            job.rng,
            start=arranged_start(whitened, pooling, job),
            effort=EFFORT,
            max_iterations=max_iterations,
            progress=job.progress,
        )
        return cls(
            unmixing=found.rotation @ whitener,
            neighbourhood=neighbourhood,
            converged=found.converged,
        )

    @staticmethod
    def _windows(coordinates: Array) -> Array | None:
        return None

    @property
    def grid(self) -> tuple[int, int]:
        return grid_shape(len(self.unmixing))

    @cached_property
    def pooling(self) -> Array:
        return torus(len(self.unmixing), self.neighbourhood)


@MODELS.register("bubbles")
class Bubbles(Topographic, OfSequences):
    """Squares are pooled over each three consecutive steps too."""

    steps = BUBBLE_STEPS

    @staticmethod
    def _windows(coordinates: Array) -> Array:
        steps = coordinates.shape[1]
        span = min(BUBBLE_STEPS, steps)
        lags = np.arange(steps) - np.arange(steps - span + 1)[:, None]
        return np.asarray((lags >= 0) & (lags < span))


def grid_shape(features: int) -> tuple[int, int]:
    """The sheet nearest to a square."""
    rows = max(rows for rows in range(1, isqrt(features) + 1) if features % rows == 0)
    return rows, features // rows


def torus(features: int, neighbourhood: int) -> Array:
    """(features, features): 1 where two places lie in a square neighbourhood of each other."""
    rings = []
    for side in grid_shape(features):
        apart = np.abs(np.arange(side) - np.arange(side)[:, None])
        rings.append(np.minimum(apart, side - apart) <= neighbourhood // 2)
    return np.kron(*rings).astype(np.float64)
