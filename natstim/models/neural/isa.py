"""Independent subspace analysis: groups of features that behave as complex cells."""

from functools import cached_property
from typing import Self

import numpy as np

from natstim.common.arrays import Array, check_whole
from natstim.models.base import Density, Job, Shuffle
from natstim.models.catalogue import MODELS
from natstim.models.neural.pooling import Pooled, arranged_start, pooled_energy
from natstim.models.orthogonal import MAX_ITERATIONS, minimise
from natstim.models.radial import GammaRadial, fit_gamma
from natstim.models.whitening import whiten

# Features must find their groups as well as their shapes, which takes a longer search than ICA.
EFFORT = 3


@MODELS.register("isa")
class IndependentSubspaces(Pooled, Density, Shuffle):
    """A product of L2-spherical densities, one for each run of `group_size` features."""

    exact_shuffle = True

    group_size: int
    gamma_shapes: Array
    gamma_scales: Array

    @classmethod
    def learn(
        cls,
        coordinates: Array,
        job: Job,
        *,
        components: int | None = None,
        group_size: int = 4,
        max_iterations: int = MAX_ITERATIONS,
    ) -> Self:
        group_size = check_whole("group_size", group_size, 1, 1024)
        whitener, whitened = whiten(coordinates, components)
        pooling = groups(len(whitener), group_size)
        found = minimise(
            pooled_energy(pooling),
            whitened,
            job.rng,
            start=arranged_start(whitened, pooling, job),
            effort=EFFORT,
            max_iterations=max_iterations,
            progress=job.progress,
        )
        radii = np.sqrt(pooling @ (found.rotation.astype(np.float32) @ whitened.T) ** 2)
        shapes, scales = np.transpose([fit_gamma(of_group) for of_group in radii])
        return cls(
            unmixing=found.rotation @ whitener,
            group_size=group_size,
            gamma_shapes=shapes,
            gamma_scales=scales,
            converged=found.converged,
        )

    @cached_property
    def pooling(self) -> Array:
        return groups(len(self.unmixing), self.group_size)

    @cached_property
    def _radial(self) -> GammaRadial:
        return GammaRadial(self.gamma_shapes, self.gamma_scales, self.pooling.sum(axis=1))

    def _log_density(self, coordinates: Array) -> Array:
        radii = np.sqrt(self._analyse(coordinates) ** 2 @ self.pooling.T)
        return np.asarray(self._radial.log_density(radii).sum(axis=1) + self.log_jacobian)

    def _sample(self, count: int, rng: np.random.Generator) -> Array:
        each = zip(self.gamma_shapes, self.gamma_scales, self.pooling, strict=True)
        parts = [GammaRadial(shape, scale, int(row.sum())) for shape, scale, row in each]
        return self._synthesise(np.hstack([part.sample(count, rng) for part in parts]))

    def _shuffle(self, coordinates: Array, rng: np.random.Generator) -> Array:
        responses = self._analyse(coordinates)
        count, features = responses.shape
        group = np.arange(features) // self.group_size
        donors = rng.permuted(np.tile(np.arange(count)[:, None], group[-1] + 1), axis=0)
        # Each group's keys lie in a range of their own, so sorting permutes only within groups.
        sources = np.argsort(2 * group + rng.random((count, features)), axis=1)
        return self._synthesise(responses[donors[:, group], sources])


def groups(features: int, size: int) -> Array:
    """(groups, features): runs of `size` features; the last run may be shorter."""
    group = np.arange(features) // size
    return np.asarray(group == np.arange(group[-1] + 1)[:, None], np.float64)
