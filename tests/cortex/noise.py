"""Gaussian images with the power spectrum of photographs, and nothing else of theirs."""

import numpy as np


def pink_noise(rng, side=128, slope=1.0, stretch=1.0):
    """Of unit variance, and cut from a larger image so that it does not wrap around."""
    down, across = np.fft.fftfreq(2 * side)[:, None], np.fft.rfftfreq(2 * side)
    frequency = np.hypot(stretch * down, across)
    frequency[0, 0] = np.inf
    white = np.fft.rfft2(rng.standard_normal((2 * side, 2 * side)))
    image = np.fft.irfft2(white / frequency**slope)[:side, :side]
    return (image - image.mean()) / image.std()


def log_gaussian(rng, side):
    return np.exp(0.5 * pink_noise(rng, side))


def varied(rng, side):
    """Each has its own contrast and spectrum, as photographs do."""
    contrast, slope, stretch = rng.uniform((0.1, 0.8, 0.5), (0.8, 1.3, 2))
    return np.exp(contrast * pink_noise(rng, side, slope, stretch))


def eight_bit(rng, side):
    """Gaussian in grey levels, clipped and rounded, then shown with a gamma of 2.2."""
    return (np.rint(128 + 40 * pink_noise(rng, side)).clip(0, 255) / 255) ** 2.2


KINDS = {"log-gaussian": log_gaussian, "varied": varied, "eight-bit": eight_bit}
