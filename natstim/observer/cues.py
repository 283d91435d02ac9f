"""What the observer sees in a texture: a few named properties of its tiles, averaged."""

import numpy as np

from natstim.common.arrays import Array
from natstim.stimuli.stimulus import TILES

CONTRAST_CUES = ("contrast", "contrast fluctuation")
PATTERN_CUES = (
    "peaked histogram",
    "smoothness",
    "smoothness fluctuation",
    "oriented edges",
)
CUES = CONTRAST_CUES + PATTERN_CUES

VISIBLE_CONTRAST = 0.005
"""The RMS luminance at which a tile's pattern counts half: 1% of mid-grey."""

_TINY = 1e-12
# Standard deviations over the tiles of a trial, with 5×5 patches of the built-in photographs.
_USUAL_CONTRAST_SPREAD = np.array([2.0, 1.1])
_USUAL_PATTERN_SPREAD = np.array([0.05, 0.4, 0.24, 0.08])


def measure_cues(textures: Array) -> Array:
    """(..., alternatives, height, width) of luminance to (..., alternatives, cues).

    A cue is relative to the trial's other textures, in standard deviations over all their tiles.
    A texture that is alone has none to be compared with, so its cues are on a fixed scale.
    """
    tiles = _cut(np.asarray(textures, dtype=np.float64))
    tiles = tiles - tiles.mean(axis=(-2, -1), keepdims=True)
    power = _mean(tiles**2)
    contrast = np.log(power + VISIBLE_CONTRAST**2)
    contrasts = np.stack([contrast, _fluctuation(contrast)], axis=-1)
    patterns = _patterns(tiles / np.sqrt(power + _TINY)[..., None, None])
    visibility = power / (power + VISIBLE_CONTRAST**2) + _TINY
    if tiles.shape[-4] == 1:
        seen = (visibility[..., None] * patterns).sum(axis=-2) / visibility.sum(axis=-1)[..., None]
        pooled = [contrasts.mean(axis=-2) / _USUAL_CONTRAST_SPREAD, seen / _USUAL_PATTERN_SPREAD]
    else:
        pooled = [_pool(contrasts, np.ones_like(power)), _pool(patterns, visibility)]
    return np.concatenate(pooled, axis=-1)


def _patterns(tiles: Array) -> Array:
    """Of tiles with mean 0 and variance 1."""
    across, down = np.diff(tiles, axis=-1), np.diff(tiles, axis=-2)
    roughness = _mean(across**2) + _mean(down**2) + _TINY
    smoothness = -np.log(roughness)
    # At a given power, the mean magnitude is least where a few values carry it all.
    peaked = -_mean(np.abs(tiles))
    # Likewise for the steps: highest where they are few, and all across or all down.
    edges = -(_mean(np.abs(across)) + _mean(np.abs(down))) / np.sqrt(roughness)
    return np.stack([peaked, smoothness, _fluctuation(smoothness), edges], axis=-1)


def _pool(values: Array, weights: Array) -> Array:
    """(..., alternatives, tiles, cues) to (..., alternatives, cues)."""
    weights = weights[..., None] / weights.sum(axis=(-2, -1))[..., None, None, None]
    values = values - (weights * values).sum(axis=(-3, -2), keepdims=True)
    spread = np.sqrt((weights * values**2).sum(axis=(-3, -2)) + _TINY)
    pooled: Array = (weights * values).sum(axis=-2) / weights.sum(axis=-2) / spread[..., None, :]
    return pooled


def _cut(textures: Array) -> Array:
    """Up to 8 by 8 tiles of at least 2 by 2 pixels. Rows and columns left over are dropped."""
    for axis in (-2, -1):
        if textures.shape[axis] == 1:
            textures = textures.repeat(2, axis)
    *lead, height, width = textures.shape
    rows, columns = min(TILES, height // 2), min(TILES, width // 2)
    high, wide = height // rows, width // columns
    grid = textures[..., : rows * high, : columns * wide].reshape(*lead, rows, high, columns, wide)
    return grid.swapaxes(-3, -2).reshape(*lead, rows * columns, high, wide)


def _fluctuation(values: Array) -> Array:
    distances: Array = np.abs(values - values.mean(axis=-1, keepdims=True))
    return distances


def _mean(tiles: Array) -> Array:
    # Several times faster than `mean` over two short axes.
    means: Array = np.einsum("...ij->...", tiles) / (tiles.shape[-2] * tiles.shape[-1])
    return means
