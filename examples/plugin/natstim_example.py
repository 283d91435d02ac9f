"""Adds the model `gaussian` and the manipulation `negative` to natstim."""

import numpy as np

from natstim.models import MODELS, Density, Shuffle
from natstim.stimuli.manipulations import MANIPULATIONS, Manipulation


@MODELS.register("gaussian")
class Gaussian(Density, Shuffle):
    """Independent Gaussian principal components."""

    # Annotated fields are what is saved, loaded and digested.
    axes: np.ndarray
    deviations: np.ndarray

    @classmethod
    def learn(cls, coordinates, job):
        """`coordinates` is (count, size * size - 1): the patches, without their means."""
        variances, axes = np.linalg.eigh(coordinates.T @ coordinates / len(coordinates))
        return cls(axes=axes, deviations=np.sqrt(variances))

    def _log_density(self, coordinates):
        scores = coordinates @ self.axes / self.deviations
        return -(scores**2 / 2 + np.log(np.sqrt(2 * np.pi) * self.deviations)).sum(axis=1)

    def _sample(self, count, rng):
        return (rng.standard_normal((count, self.dimensions)) * self.deviations) @ self.axes.T

    def _shuffle(self, coordinates, rng):
        return rng.permuted(coordinates @ self.axes, axis=0) @ self.axes.T


@MANIPULATIONS.register("negative")
class Negative(Manipulation):
    """Light and dark change places."""

    def finish(self, sets, request, rng):
        return 1 - sets
