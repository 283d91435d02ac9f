"""Noise masks."""

import numpy as np
from numpy.typing import NDArray

MEAN, DEVIATION = 0.5, 0.2


def noise_mask(shape: tuple[int, ...], seed: int) -> NDArray[np.float32]:
    """Noise with the 1/f spectrum of photographs. It knows nothing of what it masks."""
    height, width = shape
    white = np.fft.rfft2(np.random.default_rng((seed, height, width)).normal(size=shape))
    frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width))
    frequency[0, 0] = np.inf
    noise = np.fft.irfft2(white / frequency, (height, width))
    mask: NDArray[np.float32] = np.clip(MEAN + DEVIATION * noise / (noise.std() or 1), 0, 1).astype(
        np.float32
    )
    return mask
