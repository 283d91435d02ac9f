"""`mecK`: a mixture of K elliptically contoured distributions."""

from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from natstim.common.arrays import Array, check_whole
from natstim.errors import InputError
from natstim.models.base import Job, Shuffle
from natstim.models.blocks import join_blocks
from natstim.models.catalogue import MODELS
from natstim.models.clustering import cluster_shapes, side_by_side, squared_radii
from natstim.models.coordinates import check_patches, to_coordinates, to_patches
from natstim.models.mixtures import Grouping, Mixture, draw_components, log_sum_exp
from natstim.models.radial import GammaRadial, fit_gamma
from natstim.models.whitening import symmetric_power, whiten

_BAND = 32


@MODELS.register("mecK")
class EllipticalMixture(Mixture, Shuffle):
    """A mixture of `l2` models, one for each cluster of patches."""

    numbers = range(1, 65)
    usual_numbers = (2, 4, 8, 16)

    whiteners: Array
    """(K, D-1, D-1), each the symmetric inverse square root of its cluster's covariance."""
    weights: Array
    gamma_shapes: Array
    gamma_scales: Array

    @classmethod
    def learn(cls, coordinates: Array, job: Job, *, max_iterations: int = 200) -> Self:
        check_whole("max_iterations", max_iterations, 1, 1_000_000)
        count, size = coordinates.shape
        if count < job.number * size:
            raise InputError(
                f"{job.number} clusters of {job.patch_size}×{job.patch_size} patches need at "
                f"least {job.number * size:,} patches, not {count:,}."
            )
        whitener, whitened = whiten(coordinates)
        shapes, squares, converged = cluster_shapes(whitened, job, max_iterations)
        labels, radii = squares.argmin(axis=1), np.sqrt(squares.min(axis=1))
        gammas = np.tile(fit_gamma(radii), (job.number, 1))
        for label, rows in Grouping(labels):
            if len(rows) > size:
                gammas[label] = fit_gamma(radii[rows])
        colouring = np.linalg.inv(whitener)
        return cls(
            whiteners=symmetric_power(colouring @ shapes @ colouring.T, -0.5),
            weights=(np.bincount(labels, minlength=job.number) + 1) / (count + job.number),
            gamma_shapes=gammas[:, 0],
            gamma_scales=gammas[:, 1],
            converged=converged,
        )

    @cached_property
    def _colourings(self) -> Array:
        return np.linalg.inv(self.whiteners)

    @cached_property
    def _stacked(self) -> Array:
        return side_by_side(self.whiteners)

    @cached_property
    def _radial(self) -> GammaRadial:
        return GammaRadial(self.gamma_shapes, self.gamma_scales, self.whiteners.shape[1])

    @cached_property
    def _log_factors(self) -> Array:
        factors: Array = np.log(self.weights) + np.linalg.slogdet(self.whiteners).logabsdet
        return factors

    @cached_property
    def _triangular(self) -> list[Array]:
        """Whiteners that give the same radii and are half zeros, cut into bands of columns."""
        factors = np.linalg.cholesky(self.whiteners @ self.whiteners)
        edges = range(0, self.dimensions, _BAND)
        return [side_by_side(factors[:, first:, first : first + _BAND]) for first in edges]

    def _log_components(self, coordinates: Array) -> Array:
        points, clusters = coordinates.astype(np.float32), len(self.weights)
        squares = np.zeros((len(points), clusters), np.float32)
        for band in self._triangular:
            squares += squared_radii(points[:, -len(band) :], band, clusters)
        return self._from_squared_radii(squares)

    def _from_squared_radii(self, squares: Array) -> Array:
        joint: Array = self._radial.log_density(np.sqrt(squares, dtype=float)) + self._log_factors
        return joint

    def _likeliest(self, coordinates: Array) -> Array:
        # By the symmetric whiteners: other rounding could tip a tie, and change a seed's pixels.
        squares = squared_radii(coordinates.astype(np.float32), self._stacked, len(self.weights))
        labels: Array = self._from_squared_radii(squares).argmax(axis=1)
        return labels

    def clusters(self, patches: ArrayLike) -> Array:
        """(count,): each patch's likeliest cluster, in which `shuffle` permutes it."""
        # A stimulus's worth at a time, so that the rounding is the same as in `shuffle`.
        return join_blocks(
            lambda block: self._likeliest(to_coordinates(block)).astype(np.uint8),
            check_patches(patches, self.patch_size),
            64,
        )

    def shuffle_in(self, clusters: Array, patches: ArrayLike, rng: np.random.Generator) -> Array:
        """`shuffle`, for patches whose `clusters` are known already."""
        return to_patches(self._permute(clusters, self._coordinates(patches), rng))

    def _permute(self, clusters: Array, coordinates: Array, rng: np.random.Generator) -> Array:
        return Grouping(clusters).permute_within(coordinates, self.whiteners, self._colourings, rng)

    def _log_density(self, coordinates: Array) -> Array:
        return log_sum_exp(self._log_components(coordinates), axis=1)

    def _sample(self, count: int, rng: np.random.Generator) -> Array:
        labels = rng.choice(len(self.weights), count, p=self.weights)
        points = np.empty((count, self.dimensions))
        for label, rows in Grouping(labels):
            radial = GammaRadial(
                self.gamma_shapes[label], self.gamma_scales[label], self.dimensions
            )
            points[rows] = radial.sample(len(rows), rng)
        return Grouping(labels).transform(points, self._colourings)

    def _shuffle(self, coordinates: Array, rng: np.random.Generator) -> Array:
        # The paper's shuffle. Taking the likeliest cluster does not quite preserve the density.
        return self._permute(self._likeliest(coordinates), coordinates, rng)

    def _shuffles(self, coordinates: Array, count: int, rng: np.random.Generator) -> list[Array]:
        uniforms = rng.random(len(coordinates))
        clusters = draw_components(self._log_components(coordinates).T, uniforms)
        return [self._permute(clusters, coordinates, rng) for _ in range(count)]
