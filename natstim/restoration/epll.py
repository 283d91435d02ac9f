"""Restoring an image so that all its patches are likely under a mixture.

This is the expected patch log likelihood (EPLL) of Zoran and Weiss (2011), by half-quadratic
splitting: estimate every patch, average the estimates, and lean back towards the data.
"""

from collections.abc import Callable

import numpy as np
from scipy.fft import dctn, idctn
from scipy.ndimage import distance_transform_edt, gaussian_filter, maximum_filter

from natstim.common.arrays import Array
from natstim.models.blocks import MAX_THREADS, spread
from natstim.restoration.scale_mixture import ImagePrior, PatchEstimator, Shapes, sample_patches

# Each step's variance of the noise that is left, and the share of the data that is then put back.
STEPS = ((1.0, 0.2), (0.12, 0.03))
# A step takes every third patch of a row, in diagonal lines.
SPACING = 3
BAND_PATCHES = 4096
# The image is also denoised at half and a quarter of its size, where a patch sees further.
SCALES = 3
# The smaller image gives all frequencies below the first, as shares of the highest, and none above
# the second, which is its own limit.
CROSSOVER = 0.15, 0.5
# While filling in, the noise that is assumed falls between these shares of the image's contrast.
FILL_NOISE = 0.7, 0.07
FILL_STEPS = 16
# Going past each estimate of the missing pixels gets there in fewer steps.
FILL_OVERSHOOT = 1.8

Report = Callable[[float], None]


def denoise(image: Array, shapes: Shapes, progress: Report, scales: int = SCALES) -> Array:
    """Estimate an image whose noise has variance 1."""
    prior = ImagePrior.fitted(shapes, image, 1)
    estimate = image
    for step, (noise, share) in enumerate(STEPS):

        def report(done: float, step: int = step) -> None:
            progress(0.75 * (step + done) / len(STEPS))

        estimate = _average_patches(estimate, PatchEstimator(prior, noise), step, report)
        estimate += share * (image - estimate)
    rows, columns = (side // 2 for side in image.shape)
    if scales == 1 or min(rows, columns) < 2 * shapes.size:
        return estimate
    # Dropping cosines keeps the noise white, and at variance 1.
    small = idctn(dctn(image, norm="ortho")[:rows, :columns], norm="ortho")
    coarse = denoise(small, shapes, lambda done: progress(0.75 + done / 4), scales - 1)
    frequency = np.hypot(np.arange(rows)[:, None] / len(image), np.arange(columns) / image.shape[1])
    spectrum = dctn(estimate, norm="ortho")
    low = spectrum[:rows, :columns]
    low += np.interp(frequency, CROSSOVER, (1, 0)) * (dctn(coarse, norm="ortho") - low)
    return np.asarray(idctn(spectrum, norm="ortho"))


def fill(image: Array, missing: Array, noise: float, shapes: Shapes, progress: Report) -> Array:
    """The image with its missing pixels estimated, and the others as they were."""
    nearest = distance_transform_edt(missing, return_distances=False, return_indices=True)
    start = np.where(missing, gaussian_filter(image[tuple(nearest)], 1), image)
    contrast = np.sqrt(sample_patches(start, shapes.size).var(axis=1).mean()) or start.std()
    if contrast <= 1e-12 * np.abs(start).max():
        return start
    estimate = ((start - start.mean()) / contrast).astype(np.float32)
    variances = np.geomspace(*FILL_NOISE, FILL_STEPS) ** 2 + (noise / contrast) ** 2
    prior = ImagePrior.fitted(shapes, estimate, variances[-1])
    for step, variance in enumerate(variances):
        progress(step / FILL_STEPS)
        estimator = PatchEstimator(prior, variance)
        smooth = _average_patches(estimate, estimator, step, lambda done: None, missing)
        estimate[missing] += FILL_OVERSHOOT * (smooth - estimate)[missing]
    return np.where(missing, start.mean() + contrast * smooth.astype(np.float64), image)


def _average_patches(
    image: Array,
    estimator: PatchEstimator,
    step: int,
    progress: Report,
    wanted: Array | None = None,
) -> Array:
    """The mean of the estimates of each pixel, weighted by their precision.

    With `wanted`, only the patches that hold one of those pixels are estimated.
    """
    shapes = estimator.prior.shapes
    size, rim = shapes.size, shapes.size - 1
    padded = np.pad(image, rim, mode="symmetric")
    pixels, width = padded.ravel(), padded.shape[1]
    # A corner here is that of the patch whose last pixel has the same place in the image.
    down, across = (np.arange(side - rim) for side in padded.shape)
    chosen = (down % SPACING)[:, None] == (across + step) % SPACING
    if wanted is not None:
        chosen &= maximum_filter(np.pad(wanted, (0, rim)), size, mode="constant", origin=rim // 2)
    corners = np.flatnonzero(np.pad(chosen, ((0, 0), (0, rim))))
    offsets = (width * np.arange(size)[:, None] + np.arange(size)).ravel()
    taper = np.outer(np.kaiser(size, 2), np.kaiser(size, 2)).ravel().astype(np.float32)

    def sums_of(band: Array) -> tuple[int, Array]:
        poses, numbers = estimator.choose(pixels.take(band[:, None] + offsets))
        places = (band - band[0])[:, None] + offsets[shapes.pixel_orders][poses]
        means, weights = estimator.estimate(pixels[band[0] :].take(places), numbers)
        weights *= taper
        totals = [np.bincount(places.ravel(), each.ravel()) for each in (weights * means, weights)]
        return int(band[0]), np.array(totals)

    sums = np.zeros((2, len(pixels)), np.float32)
    bands = np.array_split(corners, len(corners) // BAND_PATCHES + 1)
    for done in range(0, len(bands), MAX_THREADS):
        progress(done / len(bands))
        for first, totals in spread(sums_of, bands[done : done + MAX_THREADS]):
            sums[:, first : first + len(totals[0])] += totals
    total, weight = sums.reshape(2, -1, width)[:, rim:-rim, rim:-rim]
    return np.asarray(np.divide(total, weight, out=image.copy(), where=weight > 0))
