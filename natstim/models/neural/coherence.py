"""Temporal coherence: features whose strength of response lasts."""

from typing import Self

import numpy as np

from natstim.common.arrays import Array
from natstim.models.base import Features, Job
from natstim.models.catalogue import MODELS
from natstim.models.neural.reduction import reduce_and_whiten
from natstim.models.neural.sequences import OfSequences
from natstim.models.orthogonal import MAX_ITERATIONS, minimise

EFFORT = 3


@MODELS.register("coherence")
class Coherence(Features, OfSequences):
    steps = 2

    @classmethod
    def learn(
        cls,
        coordinates: Array,
        job: Job,
        *,
        components: int | None = None,
        max_iterations: int = MAX_ITERATIONS,
    ) -> Self:
        whitener, whitened = reduce_and_whiten(coordinates, components)
        # Covariances are taken block by block, so each block must be a fair sample.
        found = minimise(
            incoherence,
            job.rng.permutation(whitened),
            job.rng,
            max_iterations=max_iterations,
            effort=EFFORT,
            progress=job.progress,
        )
        return cls(unmixing=found.rotation @ whitener, converged=found.converged)


def incoherence(responses: Array) -> tuple[float, Array]:
    """Minus the summed covariance of log cosh s(t) and log cosh s(t−1)."""
    slopes = np.tanh(responses)
    strengths = np.abs(responses) - np.log1p(np.abs(slopes))
    strengths -= strengths.mean(axis=0)
    partners = np.zeros_like(strengths)
    partners[:, 1:] -= strengths[:, :-1]
    partners[:, :-1] -= strengths[:, 1:]
    return float(np.vdot(strengths, partners)) / 2, slopes * partners
