"""Short sequences of patches, (count, steps, size, size), from video frames or from stills."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from natstim.common.arrays import Array, Seed, check_whole, random_generator
from natstim.common.progress import Progress, silent
from natstim.errors import InputError, check_range
from natstim.images import MAX_VALUES, Corpus
from natstim.models.base import Model
from natstim.models.coordinates import check_patch_size

STEPS = 3
MAX_STEPS = 1000


class OfSequences(Model):
    """A model that learns from how patches change."""

    fitted_to = "sequences"
    steps: ClassVar[int] = STEPS

    @classmethod
    def training_data(cls, corpus: Corpus, size: int, count: int, seed: int) -> Array:
        return from_eye_movements(corpus, size, count, seed, steps=cls.steps)

    @classmethod
    def prepare(cls, data: Any) -> tuple[Array, int]:
        coordinates, size = super().prepare(data)
        if not np.diff(coordinates, axis=1).any():
            raise InputError("Nothing changes in these sequences. Each needs two or more steps.")
        return coordinates, size


def from_eye_movements(
    corpus: Corpus, size: int, count: int, seed: Seed = 0, steps: int = STEPS, stride: float = 1.0
) -> Array:
    """Simulate the eye's drift over still images.

    Parameters
    ----------
    corpus : Corpus
    size, count, steps : int
        The side of a patch in pixels, the number of sequences, and the patches in each.
    seed : int or Generator
    stride : float
        Each step goes this many pixels, rounded, in a random direction.

    Returns
    -------
    (count, steps, size, size) array
        Log luminance, each patch of mean 0.

    Examples
    --------
    >>> from_eye_movements(Corpus.builtin(), size=5, count=100, steps=2).shape
    (100, 2, 5, 5)
    """
    _check_shape(size, count, steps)
    check_range("stride", stride, 1, 32)
    rng = random_generator(seed)
    paths = eye_paths(count, steps, rng, stride)
    return along_paths(corpus.patches(size + int(paths.max()), count, rng), paths, size)


def eye_paths(count: int, steps: int, rng: np.random.Generator, stride: float = 1.0) -> Array:
    """(2, count, steps): rows and columns, each path's least being 0."""
    headings = rng.uniform(0, 2 * np.pi, (count, steps))
    paths = np.rint(stride * np.array([np.sin(headings), np.cos(headings)])).astype(int).cumsum(-1)
    return np.asarray(paths - paths.min(axis=-1, keepdims=True))


def along_paths(scenes: Array, paths: Array, size: int) -> Array:
    """The patches that each of `eye_paths` passes over in its own scene."""
    windows = sliding_window_view(scenes, (size, size), axis=(1, 2))
    return _without_means(windows[np.arange(len(scenes))[:, None], *paths])


def from_frames(
    corpus: Corpus,
    size: int,
    count: int,
    seed: Seed = 0,
    steps: int = STEPS,
    progress: Progress = silent,
) -> Array:
    """Take the same place from consecutive frames of a video.

    Parameters
    ----------
    corpus : Corpus
        Each folder is a clip, in the order of the numbers in its files' names. A corpus of arrays
        is one clip.
    size, count, steps : int
        The side of a patch in pixels, the number of sequences, and the patches in each.
    seed : int or Generator

    Returns
    -------
    (count, steps, size, size) array
        Log luminance, each patch of mean 0.
    """
    _check_shape(size, count, steps)
    runs = frame_runs(corpus, steps)
    return from_runs(corpus, runs, size, count, random_generator(seed), progress)


def clips(corpus: Corpus) -> list[list[int]]:
    """The numbers of each clip's frames in the corpus, in the order of showing."""
    if not corpus.files:
        return [list(range(len(corpus)))]
    by_folder = defaultdict(list)
    for number, file in sorted(enumerate(corpus.files), key=lambda each: _frame_order(each[1])):
        by_folder[file.parent].append(number)
    return list(by_folder.values())


def frame_runs(corpus: Corpus, steps: int) -> list[list[int]]:
    """Every run of `steps` consecutive frames."""
    runs = [clip[at : at + steps] for clip in clips(corpus) for at in range(len(clip) - steps + 1)]
    if not runs:
        raise InputError(
            f"No folder in {corpus.path} holds {steps} frames, which a sequence needs."
        )
    return runs


def from_runs(
    corpus: Corpus,
    runs: list[list[int]],
    size: int,
    count: int,
    rng: np.random.Generator,
    progress: Progress = silent,
) -> Array:
    """Sequences from random places in random ones of `runs`."""
    chosen = rng.integers(len(runs), size=count)
    sequences = np.empty((count, len(runs[0]), size, size))
    held: dict[int, Array] = {}
    for number in np.unique(chosen):
        progress("Reading frames", number / len(runs))
        run, members = runs[number], np.flatnonzero(chosen == number)
        held = {at: held[at] if at in held else _read(corpus, at, rng) for at in run}
        shape = held[run[0]].shape
        if any(frame.shape != shape for frame in held.values()) or min(shape) < size:
            sizes = ", ".join(f"{_name(corpus, at)} {frame.shape}" for at, frame in held.items())
            raise InputError(
                f"A clip's frames must have one size, at least {size}×{size}; these are {sizes}."
            )
        places = [rng.integers(side - size + 1, size=len(members)) for side in shape]
        for step, frame in enumerate(held.values()):
            sequences[members, step] = sliding_window_view(frame, (size, size))[*places]
    return _without_means(sequences)


def _read(corpus: Corpus, number: int, rng: np.random.Generator) -> Array:
    return corpus.picture(number).log_luminance(rng if corpus.dequantise else None)


def _name(corpus: Corpus, number: int) -> str:
    return corpus.files[number].name if corpus.files else f"image {number}"


def _frame_order(file: Path) -> list[str | int]:
    """frame2 comes before frame10."""
    parts = re.split(r"([0-9]+)", file.stem.casefold())
    return [int(part) if at % 2 else part for at, part in enumerate(parts)]


def _check_shape(size: int, count: int, steps: int) -> None:
    values = check_patch_size(size) ** 2 * check_whole("steps", steps, 2, MAX_STEPS)
    check_whole("The count of sequences", count, 1, MAX_VALUES // values)


def _without_means(sequences: Array) -> Array:
    sequences -= sequences.mean(axis=(2, 3), keepdims=True)
    return sequences
