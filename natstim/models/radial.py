"""Lp-spherical densities with a gamma-distributed radius.

As written, such a density is infinite at the origin, and one flat patch would make a likelihood
meaningless. So the mass within a tiny core is spread evenly over it, and the total is still 1.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import digamma, gammainc, gammaln, polygamma

from natstim.common.arrays import Array
from natstim.models.marginals import sample_marginals

CORE = 1e-4
"""The core's radius, as a share of the mean radius."""
# Radii that are all equal would give an infinite shape.
MAX_SHAPE = 1e4


def fit_gamma(radii: Array) -> tuple[float, float]:
    """The most likely shape and scale of the radii outside the core."""
    radii = radii[radii > CORE * radii.mean()].astype(np.float64)
    mean = radii.mean()
    shape = gamma_shape(np.log(mean) - np.log(radii).mean())
    return float(shape), float(mean / shape)


def gamma_shape(spread: Array) -> Array:
    """The most likely shape, from the log of the mean less the mean of the logs."""
    spread = np.maximum(spread, 0.5 / MAX_SHAPE)
    shape: Array = 0.5 / spread
    # Newton's method rises to the root from here without overshooting.
    for _ in range(12):
        shape = shape - (np.log(shape) - digamma(shape) - spread) / (
            1 / shape - polygamma(1, shape)
        )
    return shape


@dataclass(frozen=True)
class GammaRadial:
    """One density, or several: `shape`, `scale` and `dimensions` broadcast against the radii."""

    shape: Array | float
    scale: Array | float
    dimensions: Array | int
    p: float = 2.0

    def log_density(self, radii: Array) -> Array:
        """Of points whose p-norms are `radii`."""
        core, inside, outside = self._constants
        logs = (self.shape - self.dimensions) * np.log(np.maximum(radii, core)) - radii / self.scale
        return np.where(radii < core, inside, logs + outside)

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """(count, dimensions), from one density."""
        core = self._constants[0]
        radii = self.scale * rng.standard_gamma(self.shape, count)
        core_radii = core * rng.random(count) ** (1 / self.dimensions)
        radii = np.where(radii < core, core_radii, radii)
        directions = sample_marginals(np.full(self.dimensions, self.p), count, rng)
        points: Array = directions * (radii / np.linalg.norm(directions, self.p, axis=1))[:, None]
        return points

    @cached_property
    def _constants(self) -> tuple[Array, Array, Array]:
        """The core's radius, the log density within it, and the log normaliser beyond it."""
        n, p = self.dimensions, self.p
        log_unit_ball = n * (np.log(2) + gammaln(1 + 1 / p)) - gammaln(1 + n / p)
        core = CORE * np.multiply(self.shape, self.scale)
        mass = np.maximum(gammainc(self.shape, core / self.scale), np.finfo(float).tiny)
        inside = np.log(mass) - log_unit_ball - n * np.log(core)
        gamma = gammaln(self.shape) + self.shape * np.log(self.scale)
        outside = np.asarray(-gamma - np.log(n) - log_unit_ball)
        return core, inside, outside
