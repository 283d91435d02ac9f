"""The control for every claim: the same images, with their Fourier phases scrambled."""

from collections.abc import Sequence
from functools import partial
from hashlib import sha256

import numpy as np
from scipy import fft
from scipy.special import ndtri

from natstim.common.arrays import Array, Seed, random_generator
from natstim.cortex.statistics import kurtosis
from natstim.images import Corpus
from natstim.models.neural.sequences import clips

# Part of the scrambled corpus's digest. Raise it when the same images start to scramble otherwise.
VERSION = 1
# Of the differences between neighbouring pixels: 0 in Gaussian noise, and far more in photographs.
MAX_NOISE_KURTOSIS = 1.0
SAMPLED_ROWS = 256


def scrambled(corpus: Corpus, frames: bool = False) -> Corpus:
    """Make a corpus of the same images, with their phases scrambled.

    Parameters
    ----------
    corpus : Corpus
        Its images are read and scrambled only as they are needed.
    frames : bool
        Whether the images are a video's frames. The frames of a clip then get the same shifts of
        phase, which keeps the motion between them.

    Returns
    -------
    Corpus
        Each image keeps the power spectrum of its log luminance, and loses its edges.

    Examples
    --------
    >>> scrambled(Corpus.builtin()).patches(8, 100).shape
    (100, 8, 8)
    """
    seeds, tag = list(range(len(corpus))), f"phases scrambled {VERSION}"
    if frames:
        for clip in clips(corpus):
            for number in clip:
                seeds[number] = clip[0]
        # The corpus's own digest does not say which folder a frame is in.
        tag += f", by clips {sha256(str(seeds).encode()).hexdigest()[:12]}"
    return corpus.transformed(partial(_scramble_numbered, seeds), tag)


def _scramble_numbered(seeds: Sequence[int], image: Array, number: int) -> Array:
    # A plain seed could be the very one from which a user's noise image was made.
    return scramble(image, np.random.default_rng([seeds[number], 0x5C4A]))


def scramble(image: Array, seed: Seed = 0) -> Array:
    """An image (rows, columns) with the same power spectrum and random phases.

    Noise that was Gaussian in a file's grey levels is not so in log luminance, and scrambling
    would remove that difference as if it were structure. Such an image is scrambled on the scale
    where it is Gaussian, and gets its histogram back (Theiler's amplitude-adjusted surrogate).
    A photograph does not, since the steps in its histogram would draw new edges.
    """
    rng = random_generator(seed)
    if not _is_bent_noise(image):
        return _shift_phases(image, rng)
    shifted = _shift_phases(_gaussianised(image), rng)
    return _with_histogram(shifted, np.sort(image, axis=None))


def _is_bent_noise(image: Array) -> bool:
    """Whether an image is about Gaussian once its histogram is, and more so than before."""
    rows = image[:: len(image) // SAMPLED_ROWS + 1]
    if not np.diff(rows).any():
        return False
    with np.errstate(invalid="ignore", divide="ignore"):
        before, after = (
            abs(float(kurtosis(np.diff(each).ravel()))) for each in (rows, _gaussianised(rows))
        )
    return after < min(before, MAX_NOISE_KURTOSIS)


def _gaussianised(image: Array) -> Array:
    return _with_histogram(image, ndtri((np.arange(image.size) + 0.5) / image.size))


def _with_histogram(image: Array, rising_values: Array) -> Array:
    result = np.empty(image.size)
    result[np.argsort(image, axis=None)] = rising_values
    return result.reshape(image.shape)


def _shift_phases(image: Array, rng: np.random.Generator) -> Array:
    # The phases of real white noise are uniform, and have the symmetry that a real image needs.
    turns = fft.rfft2(rng.standard_normal(image.shape, np.float32))
    turns /= np.abs(turns) + 1e-30
    turns[0, 0] = 1
    smooth = _smooth_part(image)
    periodic = fft.rfft2(image.astype(np.float32)) - smooth
    return np.asarray(fft.irfft2(periodic * turns + smooth, image.shape))


def _smooth_part(image: Array) -> Array:
    """The spectrum of the slope that makes opposite borders differ (Moisan's decomposition).

    The transform takes those differences for long edges, and would spread them as streaks.
    """
    jumps = np.zeros(image.shape, np.float32)
    jumps[0] += image[-1] - image[0]
    jumps[-1] -= image[-1] - image[0]
    jumps[:, 0] += image[:, -1] - image[:, 0]
    jumps[:, -1] -= image[:, -1] - image[:, 0]
    down, across = fft.fftfreq(image.shape[0]), fft.rfftfreq(image.shape[1])
    laplacian = -4 * (np.sin(np.pi * down)[:, None] ** 2 + np.sin(np.pi * across) ** 2)
    laplacian[0, 0] = np.inf
    return np.asarray(fft.rfft2(jumps) / laplacian.astype(np.float32))
