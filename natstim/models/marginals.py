"""Exponential-power marginals: p(s) is proportional to exp(-|s / scale| ** exponent)."""

import numpy as np
from scipy.special import gammaln

from natstim.common.arrays import Array
from natstim.models.blocks import sum_blocks

# Exact zeros make the likelihood grow without end as the exponent falls, so it is bounded.
EXPONENTS = np.geomspace(0.2, 8, 750)
# Bins of log |s| for responses of unit variance. They misplace a scale by about 1 part in 10,000.
LOWEST_LOG, HIGHEST_LOG, BINS = -14.0, 10.0, 768


def log_normalisers(exponents: Array, scales: Array) -> Array:
    logs: Array = np.log(2 * scales) + gammaln(1 + 1 / exponents)
    return logs


def fit_marginals(whitened: Array, rotation: Array) -> tuple[Array, Array]:
    """Each response's most likely exponent and scale.

    One pass makes a histogram of log |s|, from which every exponent's likelihood follows.
    """
    size = len(rotation)
    width = (HIGHEST_LOG - LOWEST_LOG) / BINS
    transposed = rotation.T.astype(whitened.dtype)

    def histogram(block: Array) -> Array:
        logs = np.log(np.abs(block @ transposed) + 1e-30)
        bins = np.clip((logs - LOWEST_LOG) / width, 0, BINS - 1).astype(np.intp)
        return np.bincount((bins + BINS * np.arange(size)).ravel(), minlength=BINS * size)

    shares = sum_blocks(histogram, whitened, 2048).reshape(size, BINS) / len(whitened)
    centres = LOWEST_LOG + width * (np.arange(BINS) + 0.5)
    scales = (EXPONENTS * (shares @ np.exp(np.outer(centres, EXPONENTS)))) ** (1 / EXPONENTS)
    best = np.argmin(log_normalisers(EXPONENTS, scales) + 1 / EXPONENTS, axis=1)
    return EXPONENTS[best], scales[np.arange(size), best]


def sample_marginals(exponents: Array, count: int, rng: np.random.Generator) -> Array:
    """(count, len(exponents)), at unit scale."""
    shape = (count, len(exponents))
    signs = 2 * rng.integers(2, size=shape) - 1
    draws: Array = signs * rng.standard_gamma(1 / exponents, shape) ** (1 / exponents)
    return draws
