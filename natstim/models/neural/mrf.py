"""A Markov random field: one set of filters at every place of a whole image."""

from collections.abc import Sequence
from math import isqrt
from typing import Any, NamedTuple, Self

import numpy as np

from natstim.common.arrays import Array, check_whole
from natstim.errors import InputError
from natstim.images import Corpus
from natstim.models.base import Features, Job
from natstim.models.catalogue import MODELS
from natstim.models.coordinates import MAX_MAGNITUDE, non_dc_basis
from natstim.models.neural.descent import MAX_ITERATIONS, descend
from natstim.models.neural.reduction import across_rows, unit_rows
from natstim.models.neural.score_matching import match_score
from natstim.models.neural.windows import add_windows, windows
from natstim.models.whitening import whitening_matrix

EPSILON = 0.1
USUAL_SIZE, MAX_SIZE = 5, 16
TILE_SIDE = 32
TILES = 8000
PIXELS_PER_BATCH = 8192


class Scenes(NamedTuple):
    """Images, with the size of the filters to learn from them."""

    images: Sequence[Array] | Array
    filter_size: int


@MODELS.register("mrf")
class MarkovField(Features):
    """log p(image) = −Σ over places and filters of strength·√(ε + response²) + a constant."""

    fitted_to = "images"
    max_patch_size = MAX_SIZE

    strengths: Array

    @classmethod
    def training_data(cls, corpus: Corpus, size: int, count: int, seed: int) -> Scenes:
        size = check_whole("The size of mrf filters", size, 2, MAX_SIZE)
        return Scenes(corpus.patches(_tile_side(size), min(count, TILES), seed), size)

    @classmethod
    def prepare(cls, data: Any) -> tuple[list[Array], int]:
        images, size = data if isinstance(data, Scenes) else (data, 0)
        images = [np.asarray(image) for image in images] if np.iterable(images) else []
        if not images or not all(map(_is_image, images)):
            raise InputError("mrf is fitted to a list of images: 2-D arrays of finite numbers.")
        return images, size or min(USUAL_SIZE, (_shortest_side(images) + 1) // 2)

    @classmethod
    def learn(
        cls,
        images: list[Array],
        job: Job,
        *,
        patch_size: int | None = None,
        filters: int = 24,
        max_iterations: int = MAX_ITERATIONS,
    ) -> Self:
        size = job.patch_size if patch_size is None else patch_size
        size = check_whole("The size of mrf filters", size, 2, MAX_SIZE)
        count = check_whole("filters", filters, 1, 256)
        tiles = _cut_tiles(images, size, job.rng)
        # Learning in whitened coordinates lets one rate suit coarse and fine filters.
        whitener = whitening_matrix(windows(tiles[:200], size) @ non_dc_basis(size))
        gain = np.linalg.norm(whitener, 2)
        to_pixels = (whitener @ non_dc_basis(size).T / gain).astype(np.float32)

        def gradient(parameters: Sequence[Array], batch: Array) -> tuple[float, list[Array]]:
            directions, strengths = parameters[0], np.exp(parameters[1])
            cost, (by_filters, by_strengths) = field_cost(
                [directions @ to_pixels, strengths], batch
            )
            slopes = across_rows(by_filters @ to_pixels.T, directions)
            return cost, [slopes, by_strengths * strengths]

        (directions, log_strengths), converged = descend(
            gradient,
            [job.rng.standard_normal((count, len(whitener))), np.full(count, np.log(2 / count))],
            (tiles * gain).astype(np.float32),
            project=lambda directions, logs: [unit_rows(directions), logs],
            rate=0.15 / size,
            batch=max(PIXELS_PER_BATCH // tiles[0].size, 8),
            max_iterations=max_iterations,
            rng=job.rng,
            stage="Matching scores",
            progress=job.progress,
        )
        return cls(
            unmixing=directions @ whitener,
            strengths=np.exp(log_strengths),
            patch_size=size,
            converged=converged,
        )

    def energy(self, image: Array) -> tuple[float, Array]:
        """−log p of an image of any size, but for a constant, and its gradient."""
        flat = self.filters.reshape(len(self.strengths), -1).astype(image.dtype)
        weighted = (flat.T * self.strengths).astype(image.dtype)
        responses = flat @ windows(image, self.patch_size).T
        roots = np.sqrt(EPSILON + responses**2)
        slopes = add_windows((weighted @ (responses / roots)).T, self.patch_size, image.shape)
        return float(roots.sum(axis=1, dtype=np.float64) @ self.strengths), slopes


def field_cost(parameters: Sequence[Array], tiles: Array) -> tuple[float, list[Array]]:
    """The score-matching cost per pixel, and its gradients in filters (count, size²) and strengths.

    Only pixels that every filter reaches from every side count: at the others, the score would
    depend on what lies outside the tile.
    """
    filters, strengths = parameters
    size = isqrt(filters.shape[1])
    weighted, lengths = strengths[:, None] * filters, np.vecdot(filters, filters)
    patches = windows(tiles, size)
    inner = np.zeros(tiles.shape[1:], tiles.dtype)
    inner[size - 1 : 1 - size, size - 1 : 1 - size] = 1
    inner *= len(patches) / len(tiles) / inner.sum()
    by_weighted = np.zeros_like(filters)

    def overlap(slopes: Array) -> Array:
        scores = windows(inner * add_windows((weighted.T @ slopes.T).T, size, tiles.shape), size)
        by_weighted[:] = slopes.T @ scores / len(patches)
        return np.asarray(scores @ weighted.T)

    alone = np.eye(len(filters), dtype=filters.dtype)
    match = match_score(patches @ filters.T, alone, EPSILON, strengths * lengths, overlap)
    by_lengths = match.by_squared_lengths
    by_filters = match.by_responses.T @ patches + strengths[:, None] * by_weighted
    by_filters += 2 * by_lengths[:, None] * weighted
    return match.cost, [by_filters, np.vecdot(by_weighted, filters) + by_lengths * lengths]


def _tile_side(size: int) -> int:
    return max(TILE_SIDE, 4 * size)


def _shortest_side(images: list[Array]) -> int:
    return int(min(min(image.shape) for image in images))


def _is_image(array: Array) -> bool:
    real = array.ndim == 2 and array.dtype.kind in "fiub"
    return real and bool(np.all(np.abs(array) < np.float64(MAX_MAGNITUDE)))


def _cut_tiles(images: list[Array], size: int, rng: np.random.Generator) -> Array:
    side = min(_tile_side(size), _shortest_side(images))
    if side < 2 * size - 1:
        raise InputError(
            f"Filters of {size}×{size} need images of {2 * size - 1} pixels a side or more, "
            f"not {side}."
        )
    tiles = np.empty((TILES, side, side))
    for tile, number in zip(tiles, rng.integers(len(images), size=TILES), strict=True):
        row, column = (rng.integers(length - side + 1) for length in images[number].shape)
        tile[:] = images[number][row : row + side, column : column + side]
    return np.asarray(tiles - tiles.mean(axis=(1, 2), keepdims=True))
