"""`l2` and `lp`: the density depends only on a norm of the whitened coefficients."""

from functools import cached_property
from typing import Self

import numpy as np

from natstim.common.arrays import Array
from natstim.models.base import Density, Features, Job, Shuffle
from natstim.models.blocks import join_blocks
from natstim.models.catalogue import MODELS
from natstim.models.ica import most_likely_rotation
from natstim.models.orthogonal import MAX_ITERATIONS, random_rotation
from natstim.models.radial import GammaRadial, fit_gamma
from natstim.models.whitening import whiten

P_BOUNDS = (0.3, 4.0)


class Spherical(Features, Density, Shuffle):
    exact_shuffle = shuffles_each_alone = True

    p: float
    gamma_shape: float
    gamma_scale: float

    @cached_property
    def _radial(self) -> GammaRadial:
        return GammaRadial(self.gamma_shape, self.gamma_scale, len(self.unmixing), self.p)

    def _log_density(self, coordinates: Array) -> Array:
        radii = np.linalg.norm(self._analyse(coordinates), self.p, axis=1)
        return self._radial.log_density(radii) + self.log_jacobian

    def _sample(self, count: int, rng: np.random.Generator) -> Array:
        return self._synthesise(self._radial.sample(count, rng))

    def _shuffle(self, coordinates: Array, rng: np.random.Generator) -> Array:
        return self._synthesise(rng.permuted(self._analyse(coordinates), axis=1))


@MODELS.register("l2")
class L2Spherical(Spherical):
    """Spherical after whitening, in the basis of `rnd`."""

    @classmethod
    def learn(cls, coordinates: Array, job: Job) -> Self:
        whitener, whitened = whiten(coordinates)
        shape, scale = fit_gamma(np.linalg.norm(whitened, axis=1))
        unmixing = random_rotation(len(whitener), job.rng) @ whitener
        return cls(unmixing=unmixing, p=2.0, gamma_shape=shape, gamma_scale=scale)


@MODELS.register("lp")
class LpSpherical(Spherical):
    """Spherical under a fitted p-norm, in the basis of `ica`."""

    @classmethod
    def learn(cls, coordinates: Array, job: Job, *, max_iterations: int = MAX_ITERATIONS) -> Self:
        from scipy.optimize import minimize_scalar

        whitener, whitened = whiten(coordinates)
        solution = most_likely_rotation(whitened, job, max_iterations)
        logs = np.log(np.abs(whitened @ solution.rotation.T.astype(np.float32)) + 1e-9)

        def radii(p: float) -> Array:
            sums = join_blocks(lambda block: np.exp(np.float32(p) * block).sum(axis=1), logs)
            return sums.astype(np.float64) ** (1 / p)

        def cost(p: float) -> float:
            norms = radii(p)
            return -float(
                GammaRadial(*fit_gamma(norms), len(whitener), p).log_density(norms).mean()
            )

        p = float(minimize_scalar(cost, bounds=P_BOUNDS, options={"xatol": 1e-3}).x)
        shape, scale = fit_gamma(radii(p))
        return cls(
            unmixing=solution.rotation @ whitener,
            p=p,
            gamma_shape=shape,
            gamma_scale=scale,
            converged=solution.converged,
        )
