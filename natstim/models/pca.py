"""`pca`: the Gaussian, against which the other models' likelihoods are measured."""

from functools import cached_property
from typing import Self

import numpy as np

from natstim.common.arrays import Array
from natstim.models.base import Density, Features, Job, Shuffle
from natstim.models.catalogue import MODELS
from natstim.models.whitening import RANK_TOLERANCE, second_moments, whitening_matrix


@MODELS.register("pca")
class Gaussian(Features, Density, Shuffle):
    """A Gaussian, whose features are its principal components at unit variance.

    With fewer components, the other directions share one variance (probabilistic PCA).
    """

    exact_shuffle = True

    axes: Array
    """(D-1, D-1): all the principal axes as rows, strongest first."""
    variances: Array

    @classmethod
    def learn(cls, coordinates: Array, job: Job, *, components: int | None = None) -> Self:
        # This refuses more components than the patches span.
        kept = len(whitening_matrix(coordinates, components))
        values, vectors = np.linalg.eigh(second_moments(coordinates))
        variances, axes = values[::-1].copy(), vectors.T[::-1]
        # LAPACK builds differ in the signs that they give to eigenvectors.
        axes = axes * np.copysign(1, axes @ np.sqrt(np.arange(1, len(axes) + 1)))[:, None]
        if kept < len(axes):
            variances[kept:] = max(variances[kept:].mean(), RANK_TOLERANCE * variances[0])
        unmixing = axes[:kept] / np.sqrt(variances[:kept, None])
        return cls(unmixing=unmixing, axes=axes, variances=variances)

    @property
    def reduced(self) -> bool:
        """Never: the density covers every dimension, however few the features."""
        return False

    @cached_property
    def _log_constant(self) -> float:
        return -float(np.log(2 * np.pi * self.variances).sum()) / 2

    def _log_density(self, coordinates: Array) -> Array:
        logs: Array = self._log_constant - (coordinates @ self.axes.T) ** 2 @ (0.5 / self.variances)
        return logs

    def _sample(self, count: int, rng: np.random.Generator) -> Array:
        points: Array = rng.normal(0, np.sqrt(self.variances), (count, len(self.axes))) @ self.axes
        return points

    def _shuffle(self, coordinates: Array, rng: np.random.Generator) -> Array:
        """Random orthogonal blends of the patches. The set's second moments stay as they are."""
        root = np.linalg.qr(coordinates, mode="r")
        blends, scales = np.linalg.qr(rng.standard_normal((len(coordinates), len(root))))
        blended: Array = blends * np.sign(np.diag(scales)) @ root
        return blended
