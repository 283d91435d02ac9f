"""What the trial critic measures: each texture alone, and each pair of a trial's textures."""

from itertools import combinations

import numpy as np

from natstim.common.arrays import Array
from natstim.stimuli.stimulus import SET_SIZE, TILES

_RANKS = [0, 1, 4, 16, 32, 47, 59, 62, 63]
"""Of the 64 tiles. A cut in contrast shows at the ends."""
NOISE = 1 / 255
"""Added to each pixel: one grey level of an ordinary screen.

Without it, nearly flat tiles would show which mean patch was subtracted from them.
"""
_FLOOR = 1e-12


def measure_trials(textures: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """From (trials, textures, side, side): (trials, textures, F) and (trials, pairs, G).

    Pairs are in the order of `itertools.combinations`.
    """
    trials, count, side, _ = textures.shape
    size = side // TILES
    textures = textures + NOISE * rng.standard_normal(textures.shape, np.float32)
    grid = textures.reshape(trials, count, TILES, size, TILES, size)
    # With a tile's pixels first, each sum over them adds whole rows.
    tiles = grid.transpose(3, 5, 0, 1, 2, 4).reshape(size, size, trials, count, SET_SIZE)
    tiles = tiles - _mean(tiles)
    measures = _tile_measures(tiles)
    return _alone(measures, textures), _in_pairs(measures, tiles)


def _tile_measures(tiles: Array) -> Array:
    """(trials, textures, measures, 64). The first two are log power and log step power."""
    squares = tiles * tiles
    power = _mean(squares) + _FLOOR
    across, down = np.diff(tiles, axis=1), np.diff(tiles, axis=0)
    across_power, down_power = _mean(across**2) + _FLOOR, _mean(down**2) + _FLOOR
    steps = across_power + down_power
    measures = [
        np.log(power),
        np.log(steps),
        np.log(steps / power),
        np.log((_mean(np.diff(across, axis=0) ** 2) + _FLOOR) / steps),
        np.abs(across_power - down_power) / steps,
        _mean(squares * tiles) / power**1.5,
        _mean(np.abs(tiles)) / np.sqrt(power),
        (_mean(np.abs(across)) + _mean(np.abs(down))) / np.sqrt(steps),
    ]
    return np.stack(measures, axis=-2)


def _alone(measures: Array, textures: Array) -> Array:
    means = measures.mean(axis=-1)
    centred = measures - means[..., None]
    with_contrast = (centred[..., 1:, :] * centred[..., :1, :]).mean(axis=-1)
    ranked = np.sort(measures[..., :2, :], axis=-1)[..., _RANKS]
    pixels = textures.reshape(*textures.shape[:2], -1)
    total_power = np.log(np.exp(measures[..., :2, :]).mean(axis=-1))
    return np.concatenate(
        [
            means,
            centred.std(axis=-1),
            with_contrast,
            ranked.reshape(*means.shape[:2], -1),
            total_power,
            np.stack([pixels.min(axis=-1), pixels.mean(axis=-1), pixels.max(axis=-1)], axis=-1),
        ],
        axis=-1,
    )


def _in_pairs(measures: Array, tiles: Array) -> Array:
    """How far apart two textures are: place by place, rank by rank, and tile to nearest tile."""
    trials, count = measures.shape[:2]
    if count < 3:
        # It takes a third texture for a distance to single one out.
        return np.zeros((trials, count - 1, 0), np.float32)
    ranked = np.sort(measures, axis=-1)
    distances = []
    for a, b in combinations(range(count), 2):
        first, second = measures[:, a, :2], measures[:, b, :2]
        gaps = np.abs(first[..., :, None] - second[..., None, :]).sum(axis=1)
        nearest = gaps.min(axis=1).mean(axis=1) + gaps.min(axis=2).mean(axis=1)
        pixels = _mean(np.abs(tiles[..., a, :] - tiles[..., b, :])).mean(axis=-1)
        by_place = np.abs(first - second).mean(axis=-1)
        by_rank = np.abs(ranked[:, a] - ranked[:, b]).mean(axis=-1)
        distances.append(np.column_stack([by_place, by_rank, nearest, pixels]))
    return np.stack(distances, axis=1)


def _mean(tiles: Array) -> Array:
    means: Array = tiles.mean(axis=(0, 1))
    return means
