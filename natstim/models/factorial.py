"""`rnd` and `ica`: independent coefficients, in a random basis or a learnt one."""

from functools import cached_property
from typing import Self

import numpy as np

from natstim.common.arrays import Array
from natstim.models.base import Density, Features, Job, Shuffle
from natstim.models.catalogue import MODELS
from natstim.models.ica import log_cosh, most_likely_rotation
from natstim.models.marginals import fit_marginals, log_normalisers, sample_marginals
from natstim.models.orthogonal import MAX_ITERATIONS, minimise, random_rotation
from natstim.models.whitening import whiten


class Factorial(Features, Density, Shuffle):
    exact_shuffle = True

    exponents: Array
    scales: Array

    @classmethod
    def in_basis(
        cls, whitener: Array, whitened: Array, rotation: Array, converged: bool = True
    ) -> Self:
        exponents, scales = fit_marginals(whitened, rotation)
        return cls(
            unmixing=rotation @ whitener, exponents=exponents, scales=scales, converged=converged
        )

    @cached_property
    def _log_constant(self) -> float:
        return self.log_jacobian - float(log_normalisers(self.exponents, self.scales).sum())

    def _log_density(self, coordinates: Array) -> Array:
        costs = np.abs(self._analyse(coordinates) / self.scales) ** self.exponents
        logs: Array = self._log_constant - costs.sum(axis=1)
        return logs

    def _sample(self, count: int, rng: np.random.Generator) -> Array:
        return self._synthesise(self.scales * sample_marginals(self.exponents, count, rng))

    def _shuffle(self, coordinates: Array, rng: np.random.Generator) -> Array:
        return self._synthesise(rng.permuted(self._analyse(coordinates), axis=0))


@MODELS.register("rnd")
class RandomBasis(Factorial):
    """Independent coefficients in a random whitening basis."""

    @classmethod
    def learn(cls, coordinates: Array, job: Job, *, components: int | None = None) -> Self:
        whitener, whitened = whiten(coordinates, components)
        return cls.in_basis(whitener, whitened, random_rotation(len(whitener), job.rng))


@MODELS.register("ica")
class IndependentComponents(Factorial):
    """Independent coefficients in the basis where they are most likely."""

    @classmethod
    def learn(
        cls,
        coordinates: Array,
        job: Job,
        *,
        components: int | None = None,
        max_iterations: int = MAX_ITERATIONS,
    ) -> Self:
        whitener, whitened = whiten(coordinates, components)
        if len(whitener) == coordinates.shape[1]:
            solution = most_likely_rotation(whitened, job, max_iterations)
        else:
            # Reduced by PCA, the model has no likelihood to maximise.
            solution = minimise(
                log_cosh, whitened, job.rng, max_iterations=max_iterations, progress=job.progress
            )
        return cls.in_basis(whitener, whitened, solution.rotation, solution.converged)
