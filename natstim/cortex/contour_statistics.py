"""How the energies of two Gabors go together, by their offset and relative orientation."""

from typing import NamedTuple

import numpy as np

from natstim.common.arrays import Array
from natstim.cortex.statistics import correlation
from natstim.errors import check_range
from natstim.models.neural.gabor import Gabors

ANGLES = np.arange(8) * np.pi / 8
FREQUENCY, WIDTH = 0.25, 1.5
MARGIN = 10
MIN_PATCH_SIZE = 16


class Contours(NamedTuple):
    """Energy correlations (distance, direction, turn), averaged over the first Gabor's orientation.

    The second Gabor lies `distances` pixels from the first, in a direction, and with a turn, that
    take the values `angles`. Both are measured from the first one's stripes.
    """

    distances: Array
    angles: Array
    correlations: Array

    @property
    def collinear(self) -> Array:
        return self.correlations[:, 0, 0]

    @property
    def parallel(self) -> Array:
        """Side by side, with the same orientation."""
        return self.correlations[:, len(self.angles) // 2, 0]

    @property
    def orthogonal(self) -> Array:
        """At right angles, averaged over directions."""
        return np.asarray(self.correlations[:, :, len(self.angles) // 2].mean(axis=1))


def contours(patches: Array) -> Contours:
    """Correlate the energies of two Gabors, by their offset and relative orientation.

    Parameters
    ----------
    patches : (count, size, size) array
        Of size 16 to 64. Pairs lie about the centre, from 6 pixels apart to as far as they fit.

    Returns
    -------
    Contours
        `collinear`, `parallel` and `orthogonal` have a value for each of `distances`, in pixels.

    Examples
    --------
    >>> patches = natstim.Corpus.builtin().patches(size=20, count=3000)
    >>> collinear = contours(patches).collinear
    """
    size = patches.shape[-1]
    check_range("The patch size for contours", size, MIN_PATCH_SIZE, 64)
    distances = np.arange(6.0, size - MARGIN + 1, 3)
    flat = patches.reshape(len(patches), -1).astype(np.float32)

    def energies(reach: float, direction: float) -> Array:
        x, y = reach * np.cos(direction), reach * np.sin(direction)
        pairs = Gabors(x, y, ANGLES, FREQUENCY, WIDTH, WIDTH).pairs(size).reshape(len(ANGLES), -1)
        parts = flat @ np.concatenate([pairs.real, pairs.imag]).T.astype(np.float32)
        return np.asarray((parts**2).reshape(len(flat), 2, -1).sum(axis=1), np.float64)

    steps = np.arange(len(ANGLES))
    correlations = np.zeros((len(distances), len(ANGLES), len(ANGLES)))
    for at, distance in enumerate(distances):
        for heading in steps:
            first = energies(-distance / 2, ANGLES[heading])
            second = energies(distance / 2, ANGLES[heading])
            for turn in steps:
                by_orientation = correlation(first, np.roll(second, -turn, axis=1))
                correlations[at, (heading - steps) % len(steps), turn] += by_orientation
    return Contours(distances, ANGLES, correlations / len(ANGLES))
