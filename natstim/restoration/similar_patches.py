"""Denoising with an image's own repetitions, which no model of single patches can know.

This is the second step of non-local Bayes (Lebrun, Buades and Morel 2013): patches that look alike
in a first estimate are taken as draws from one Gaussian, which is then their prior.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from natstim.common.arrays import Array
from natstim.models.blocks import spread

SIZE = 6
GROUP = 48
# A group is gathered around every fifth patch, from a square of this many places a side.
SPACING = 5
SEARCH = 25
GROUPS_AT_ONCE = 32


def denoise(image: Array, first: Array) -> Array:
    """Estimate an image whose noise has variance 1, given a first estimate of it."""
    if min(image.shape) < SEARCH + SIZE - 1:
        return first
    down, across = (
        np.union1d(np.arange(0, side - SIZE, SPACING), side - SIZE) for side in image.shape
    )
    runs = np.array_split(across, len(across) // GROUPS_AT_ONCE + 1)
    sums = np.zeros((2, *image.shape), np.float32)
    for row in down:
        jobs = [(row, columns) for columns in runs]
        for area, part in spread(lambda job: _sums_around(image, first, *job), jobs):
            sums[:, *area] += part
    total, weight = sums
    estimate: Array = first.copy()
    np.divide(total, weight, out=estimate, where=weight > 0)
    return estimate


def _sums_around(
    image: Array, first: Array, row: int, columns: Array
) -> tuple[tuple[slice, slice], Array]:
    """The area that these patches' groups cover, and its pixels' sums and counts of estimates."""
    reach = SEARCH + SIZE - 1
    top = np.clip(row - SEARCH // 2, 0, len(image) - reach)
    lefts = np.clip(columns - SEARCH // 2, 0, image.shape[1] - reach)
    area = slice(top, top + reach), slice(lefts[0], lefts[-1] + reach)
    shape = image[area].shape

    def patches_of(pixels: Array) -> Array:
        return sliding_window_view(pixels, (SIZE, SIZE)).reshape(-1, SIZE * SIZE)

    noisy, clean = (patches_of(each[area].astype(np.float64)) for each in (image, first))
    width, steps = shape[1] - SIZE + 1, np.arange(SEARCH)
    near = (lefts - lefts[0])[:, None] + (width * steps[:, None] + steps).ravel()
    products = clean[(row - top) * width + columns - lefts[0]] @ clean.T
    distances = np.take_along_axis(np.einsum("ij,ij->i", clean, clean) - 2 * products, near, 1)
    members = np.take_along_axis(near, np.argpartition(distances, GROUP)[:, :GROUP], 1)

    means = clean[members].mean(axis=1, keepdims=True)
    deviations = clean[members] - means
    covariances = deviations.mT @ deviations / GROUP + np.eye(SIZE * SIZE)
    estimates = noisy[members] - (noisy[members] - means) @ np.linalg.inv(covariances)
    places = patches_of(np.arange(shape[0] * shape[1]).reshape(shape))[members].ravel()
    sums = [np.bincount(places, each, shape[0] * shape[1]) for each in (estimates.ravel(), None)]
    return area, np.reshape(sums, (2, *shape))
