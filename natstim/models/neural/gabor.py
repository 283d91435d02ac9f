"""Gabor functions, as stimuli and as fixed receptive fields."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from natstim.common.arrays import Array


class Gabors(NamedTuple):
    """Describe one Gabor function or many. The fields broadcast against each other.

    Parameters
    ----------
    x, y : array_like
        Pixels right of and above the patch's centre.
    orientation : array_like
        Of the stripes, in radians anticlockwise from horizontal.
    frequency : array_like
        In cycles per pixel.
    width, length : array_like
        The envelope's standard deviations across and along the stripes, in pixels.

    Examples
    --------
    >>> Gabors(0, 0, [0, np.pi / 2], 0.25, 2, 3).patches(size=16).shape
    (2, 16, 16)
    """

    x: ArrayLike
    y: ArrayLike
    orientation: ArrayLike
    frequency: ArrayLike
    width: ArrayLike
    length: ArrayLike

    def axes(self, size: int) -> tuple[Array, Array]:
        """Each pixel's distance from the centre, across and along the stripes."""
        x, y, angle = (_per_pixel(field) for field in (self.x, self.y, self.orientation))
        places = np.arange(size) - (size - 1) / 2
        right, up = places - x, -places[:, None] - y
        cosine, sine = np.cos(angle), np.sin(angle)
        return up * cosine - right * sine, right * cosine + up * sine

    def pairs(self, size: int) -> Array:
        """(..., size, size): even part real, odd part imaginary; of mean 0 and joint length 1."""
        return unit_length(self.waves(size))

    def waves(self, size: int) -> Array:
        """As `pairs`, but with an envelope of height 1, however little of it lies in the patch."""
        across, along = self.axes(size)
        spread = (across / _per_pixel(self.width)) ** 2 + (along / _per_pixel(self.length)) ** 2
        envelope = np.exp(-spread / 2)
        # The carrier is a row times a column, which spares most of the complex exponentials.
        turn = 2j * np.pi * _per_pixel(self.frequency)
        row, column = across[..., :1, :], across[..., :1] - across[..., :1, :1]
        waves = envelope * np.exp(turn * row) * np.exp(turn * column)
        # Taking the mean out under the envelope keeps the function local.
        total = envelope.sum(axis=(-2, -1), keepdims=True) + 1e-300
        waves -= envelope * (waves.sum(axis=(-2, -1), keepdims=True) / total)
        return np.asarray(waves)

    def gratings(self, size: int, phase: float = 0.0) -> Array:
        """(..., size, size): the stripes with no envelope, of amplitude 1."""
        across, _ = self.axes(size)
        return np.asarray(np.cos(2 * np.pi * _per_pixel(self.frequency) * across + phase))

    def patches(self, size: int, phase: ArrayLike = 0.0) -> Array:
        """Draw the functions.

        Parameters
        ----------
        size : int
            The side of a patch, in pixels.
        phase : array_like
            In radians. 0 is a bright bar.

        Returns
        -------
        ndarray, (..., size, size)
            Each of mean 0 and length 1.
        """
        return unit_length((self.pairs(size) * np.exp(1j * _per_pixel(phase))).real)


def unit_length(patches: Array) -> Array:
    lengths = np.sqrt(np.vecdot(patches, patches).real.sum(axis=-1))
    return np.asarray(patches * _per_pixel(1 / (lengths + 1e-30)))


def _per_pixel(values: ArrayLike) -> Array:
    return np.asarray(values, np.float64)[..., None, None]
