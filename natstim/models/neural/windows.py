"""Every square window of images (..., rows, columns), and the way back."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from natstim.common.arrays import Array


def windows(images: Array, size: int) -> Array:
    """(windows, size²), in reading order."""
    return sliding_window_view(images, (size, size), axis=(-2, -1)).reshape(-1, size * size)


def add_windows(rows: Array, size: int, shape: tuple[int, ...]) -> Array:
    """The transpose of `windows`: images of `shape`, with each window added in its place."""
    *leading, height, width = shape
    down, across = height - size + 1, width - size + 1
    layers = rows.T.reshape(size, size, *leading, down, across)
    images = np.zeros(shape, rows.dtype)
    for row, column in np.ndindex(size, size):
        images[..., row : row + down, column : column + across] += layers[row, column]
    return images
