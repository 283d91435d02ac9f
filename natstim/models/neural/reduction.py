"""What is done to patches before the models of the cortex learn from them."""

from math import isqrt

import numpy as np

from natstim.common.arrays import Array
from natstim.models.whitening import whiten

MIN_REDUCED_SIZE = 6
# Patches with less than this share of the mean variance are mostly noise, and stay faint.
FAINT = 0.02


def usual_components(size: int) -> int:
    """144 for 16×16. The finest detail is mostly noise and aliasing, which speckle the features."""
    return (3 * size // 4) ** 2 if size >= MIN_REDUCED_SIZE else size**2 - 1


def reduce_and_whiten(coordinates: Array, components: int | None) -> tuple[Array, Array]:
    size = isqrt(coordinates.shape[-1] + 1)
    return whiten(coordinates, usual_components(size) if components is None else components)


def level_contrast(whitened: Array) -> Array:
    """Give all but the faintest patches about the same length, keeping unit variance overall."""
    levelled = whitened / np.sqrt(FAINT + np.mean(whitened**2, axis=1, keepdims=True))
    return np.asarray(levelled / np.sqrt(np.mean(levelled**2)))


def unit_rows(matrix: Array) -> Array:
    return np.asarray(matrix / np.linalg.norm(matrix, axis=1, keepdims=True))


def across_rows(slopes: Array, directions: Array) -> Array:
    """The part of a gradient that turns rows of length 1, without the part that stretches them.

    Adam scales each element by itself, so it would make a turn of the stretching part, and settle
    away from the minimum.
    """
    return np.asarray(slopes - np.vecdot(slopes, directions)[:, None] * directions)
