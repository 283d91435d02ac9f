"""A guess at area V2: ICA on the outputs of complex cells in several frequency bands."""

from functools import cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from natstim.common.arrays import Array, check_whole
from natstim.models.base import Job, Model
from natstim.models.blocks import join_blocks
from natstim.models.catalogue import MODELS
from natstim.models.coordinates import MAX_PATCH_SIZE, to_coordinates
from natstim.models.ica import log_cosh
from natstim.models.neural.gabor import Gabors
from natstim.models.orthogonal import MAX_ITERATIONS, minimise
from natstim.models.whitening import whiten

BANDS = np.array([0.1, 0.2, 0.4])
ORIENTATIONS = np.arange(4) * np.pi / 4
SPACING = 4
MIN_SIZE = 8


@MODELS.register("v2")
class ContourUnits(Model):
    """Units that are linear in the outputs of fixed complex cells, and not in the pixels."""

    means: Array
    spreads: Array
    unmixing: Array
    """(units, cells), for outputs less their `means` and divided by their `spreads`."""

    @classmethod
    def learn(
        cls,
        coordinates: Array,
        job: Job,
        *,
        components: int | None = None,
        max_iterations: int = MAX_ITERATIONS,
    ) -> Self:
        size = check_whole("The patch size of v2", job.patch_size, MIN_SIZE, MAX_PATCH_SIZE)
        outputs = complex_outputs(coordinates, size)
        means, spreads = outputs.mean(axis=0), outputs.std(axis=0) + 1e-30
        # Neighbouring cells overlap, so most directions hold little but noise.
        components = len(means) // 3 if components is None else components
        whitener, whitened = whiten((outputs - means) / spreads, components)
        found = minimise(
            log_cosh, whitened, job.rng, max_iterations=max_iterations, progress=job.progress
        )
        unmixing = found.rotation @ whitener
        # ICA leaves signs open. These make each unit stand for more output, not less.
        unmixing *= np.where(np.sum((whitened @ found.rotation.T) ** 3, axis=0) < 0, -1, 1)[:, None]
        return cls(means=means, spreads=spreads, unmixing=unmixing, converged=found.converged)

    @property
    def patterns(self) -> Array:
        """(units, bands, orientations, rows, columns): the outputs that each unit stands for."""
        side = self.patch_size // SPACING
        return np.linalg.pinv(self.unmixing).T.reshape(
            -1, len(BANDS), len(ORIENTATIONS), side, side
        )

    @property
    def filters(self) -> Array:
        self._lacks("linear filters; see its `patterns`")

    @property
    def basis(self) -> Array:
        self._lacks("linear basis; see its `patterns`")

    def responses(self, patches: ArrayLike) -> Array:
        outputs = complex_outputs(self._coordinates(patches), self.patch_size)
        return np.asarray((outputs - self.means) / self.spreads @ self.unmixing.T)


def complex_cells(size: int) -> Gabors:
    """Fields of shape (bands, orientations, rows, columns)."""
    places = SPACING * (np.arange(size // SPACING) - (size // SPACING - 1) / 2)
    frequency, orientation, y, x = np.meshgrid(BANDS, ORIENTATIONS, -places, places, indexing="ij")
    return Gabors(x, y, orientation, frequency, 0.4 / frequency, np.maximum(0.4 / frequency, 2))


def complex_outputs(coordinates: Array, size: int) -> Array:
    """(patches, cells): the root of each cell's energy."""
    even, odd = _quadrature_filters(size)
    return join_blocks(lambda block: np.hypot(block @ even.T, block @ odd.T), coordinates)


@cache
def _quadrature_filters(size: int) -> tuple[Array, Array]:
    pairs = complex_cells(size).pairs(size).reshape(-1, size, size)
    return to_coordinates(pairs.real), to_coordinates(pairs.imag)
