"""`ips` and `gps`: Fourier amplitudes are kept, and phases are not."""

from abc import abstractmethod
from functools import cache
from typing import Self

import numpy as np

from natstim.common.arrays import Array
from natstim.models.base import Job, Shuffle
from natstim.models.catalogue import MODELS
from natstim.models.coordinates import to_coordinates


@cache
def real_fourier_basis(size: int) -> tuple[Array, int]:
    """Orthonormal waves as rows over non-DC coordinates, and the number of (cosine, sine) pairs.

    The pairs come first, one for each frequency and its opposite; then the cosines of the
    frequencies that are their own opposite. In this basis Hermitian symmetry cannot be broken.
    """
    rows, columns = np.divmod(np.arange(size * size), size)
    index, opposite = rows * size + columns, -rows % size * size + -columns % size
    angles = 2 * np.pi / size * (np.outer(rows, rows) + np.outer(columns, columns))
    paired, single = angles[index < opposite], angles[index == opposite][1:]
    waves = np.concatenate([np.cos(paired), np.sin(paired), np.cos(single)])
    waves /= np.linalg.norm(waves, axis=1, keepdims=True)
    return to_coordinates(waves.reshape(-1, size, size)), len(paired)


class PhaseShuffle(Shuffle):
    exact_shuffle = True

    @classmethod
    def learn(cls, coordinates: Array, job: Job) -> Self:
        return cls()

    @abstractmethod
    def _new_phases(
        self, phasors: Array, signs: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """New unit phasors for the paired frequencies, and new signs for the others."""

    def _shuffle(self, coordinates: Array, rng: np.random.Generator) -> Array:
        waves, pairs = real_fourier_basis(self.patch_size)
        spectra = coordinates @ waves.T
        paired, single = (
            spectra[:, :pairs] + 1j * spectra[:, pairs : 2 * pairs],
            spectra[:, 2 * pairs :],
        )
        amplitudes = np.abs(paired)
        phasors = np.divide(paired, amplitudes, out=np.ones_like(paired), where=amplitudes > 0)
        phasors, signs = self._new_phases(phasors, np.copysign(1, single), rng)
        parts = [amplitudes * phasors.real, amplitudes * phasors.imag, np.abs(single) * signs]
        shuffled: Array = np.concatenate(parts, axis=1) @ waves
        return shuffled


@MODELS.register("ips")
class IndependentPhases(PhaseShuffle):
    """Each patch keeps its amplitudes and gets random phases."""

    shuffles_each_alone = True

    def _new_phases(
        self, phasors: Array, signs: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        angles = rng.uniform(-np.pi, np.pi, phasors.shape)
        return np.exp(1j * angles), 2 * rng.integers(2, size=signs.shape) - 1


@MODELS.register("gps")
class GlobalPhases(PhaseShuffle):
    """Each patch keeps its amplitudes, and whole phase spectra are dealt out again."""

    def _new_phases(
        self, phasors: Array, signs: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        donors = rng.permutation(len(phasors))
        return phasors[donors], signs[donors]
