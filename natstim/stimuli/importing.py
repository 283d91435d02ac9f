"""A model's samples, as its author saved them, brought to the corpus's preprocessing."""

import re
from math import isqrt

import numpy as np
from numpy.typing import ArrayLike

from natstim.common.arrays import Array
from natstim.errors import InputError, check_choice
from natstim.images.corpus import remove_means
from natstim.images.picture import Picture
from natstim.images.stored import Stored
from natstim.models.blocks import split_rows
from natstim.models.coordinates import check_patches
from natstim.models.samples import Samples
from natstim.stimuli.request import MAX_SAMPLE_VALUES, PATCH_SIZES
from natstim.stimuli.saved import is_taken
from natstim.stimuli.stimulus import SET_SIZE

TRANSFERS = ("log", "linear", "srgb")
MAX_COPIED_SHARE = 0.2
# Values with fewer levels than this were rounded, as a photograph's are.
_MAX_LEVELS = 2**16
_ROUNDING = 1e-6


def import_samples(
    samples: ArrayLike, name: str, transfer: str | None = None, corpus_digest: str = ""
) -> Samples:
    """Make a model from its samples.

    They are treated as a corpus's patches are: rounded values are spread over their bins, the log
    is taken, and the mean patch and each patch's mean are removed.

    Parameters
    ----------
    samples : array_like
        Patches, (count, size, size), or rows of pixels, (count, size * size), row by row from the
        top left. One grey channel, or three of colour, may come before or after a patch's axes.
    name : str
        What protocols call the model: lower-case letters, digits, "-" and "_".
    transfer : {"log", "linear", "srgb"}, optional
        What the values are. The default is natural log luminance, as `natstim patches` writes.
        sRGB runs from 0 to 1, or to 255.
    corpus_digest : str, optional
        `Corpus.digest` of the photographs that the model was trained on.

    Returns
    -------
    Samples
        A model to save, or to send to a rig with `StimgenClient.import_samples`.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=(10_000, 5, 5))
    >>> import_samples(noise, "white-noise")
    <white-noise model of 5×5 patches>
    """
    name = check_name(name)
    values = _as_patches(samples)
    if transfer is None:
        _check_looks_logarithmic(values)
    transfer = check_choice("transfer", (transfer or "log").lower(), TRANSFERS)
    if transfer != "log":
        values = _log_luminance(values, transfer)
    elif values.ndim == 4:
        raise InputError("Colour samples must be linear or srgb. Say which with --transfer.")
    patches = _without_means(check_patches(values))
    _check_distinct(patches)
    return Samples(
        name=name,
        patch_size=patches.shape[-1],
        patches=np.ascontiguousarray(patches),
        corpus_digest=corpus_digest,
    )


def check_name(name: str) -> str:
    name = name.strip().lower()
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name):
        raise InputError(
            f'A model\'s name has 1 to 64 letters, digits, "-" or "_", and starts with a letter or '
            f"digit. {name[:100]!r} does not."
        )
    if is_taken(name):
        raise InputError(f"natstim already has a model called {name!r}. Choose another name.")
    return name


def _as_patches(samples: ArrayLike) -> Array:
    """(count, size, size), with a last axis of three if they are in colour."""
    try:
        values = np.asarray(samples)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"The samples must be one array of numbers: {error}") from None
    if values.dtype.kind not in "fiu":
        raise InputError(f"The samples must be real numbers, not of type {values.dtype}.")
    if values.size > MAX_SAMPLE_VALUES:
        raise InputError(f"There are {values.size:,} values; the limit is {MAX_SAMPLE_VALUES:,}.")
    shape, sizes = values.shape, range(PATCH_SIZES[0], PATCH_SIZES[1] + 1)
    if values.ndim == 2:
        if shape[1] not in np.square(sizes):
            values = values.T
        size = isqrt(values.shape[1])
        if size**2 == values.shape[1]:
            values = values.reshape(len(values), size, size)
    elif values.ndim > 2 and shape[0] in sizes and shape[-1] >= SET_SIZE:
        # MATLAB's habit is to count along the last axis.
        values = np.moveaxis(values, -1, 0)
    if values.ndim == 4:
        if values.shape[1:] == (3, 3, 3):
            raise InputError(
                "In 3×3 colour samples, the axis of colour is unclear. Make them grey."
            )
        if values.shape[1] != values.shape[2]:
            values = np.moveaxis(values, 1, -1)
        if values.shape[-1] == 1:
            values = values[..., 0]
    size = values.shape[1] if values.ndim > 1 else 0
    if size not in sizes or values.shape[1:] not in ((size, size), (size, size, 3)):
        raise InputError(
            f"The samples have the shape {shape}. It must be (count, size, size) or "
            f"(count, size * size), with a size from {sizes[0]} to {sizes[-1]}."
        )
    if len(values) < SET_SIZE:
        raise InputError(f"One texture takes {SET_SIZE} samples, and there are {len(values)}.")
    if not (finite := np.isfinite(values).reshape(len(values), -1).all(axis=1)).all():
        raise InputError(
            f"{np.sum(~finite):,} of the samples hold NaN or infinity, first of all number "
            f"{finite.argmin()}, counting from 0. Leave them out."
        )
    return values


def _check_looks_logarithmic(values: Array) -> None:
    low, high = values.min(), values.max()
    # The log of a 16-bit value ends at 11.1.
    if values.dtype.kind != "f" or (low >= 0 and not 1 < high < 30):
        raise InputError(
            f"The samples run from {low:g} to {high:g}, which does not look like log luminance. "
            f"Say what they are with --transfer: {', '.join(TRANSFERS)}."
        )


def _log_luminance(values: Array, transfer: str) -> Array:
    if transfer == "srgb" and values.dtype not in (np.uint8, np.uint16):
        # A network's output overshoots its range a little.
        white = 1 if values.max() < 2 else 255
        if values.max() > 2 * white:
            raise InputError(f"sRGB ends at 1 or 255, but the samples reach {values.max():g}.")
        values = np.minimum(values / white, 1)
    # One tall image, so that the values are read exactly as a photograph's are.
    picture = Picture(Stored(values.reshape(-1, *values.shape[2:])), "the samples", transfer)
    levels = len(np.unique(values))
    rounded = levels <= min(_MAX_LEVELS, values.size // 2)
    logs = picture.log_luminance(np.random.default_rng(0) if rounded else None)
    return logs.reshape(values.shape[:3])


def _without_means(values: Array) -> Array:
    patches = values.astype(np.float32)
    centred = remove_means(patches.astype(float))
    blocks = zip(split_rows(centred), split_rows(patches), strict=True)
    # Samples that were imported once keep their bits, and so their digest.
    if any(np.abs(after - before).max() > _ROUNDING for after, before in blocks):
        patches[:] = centred
    return patches


def _check_distinct(patches: Array) -> None:
    """Copies would be shown as repeats, and would hide that there are too few samples."""
    rows = np.ascontiguousarray(patches).reshape(len(patches), -1)
    distinct = len(np.unique(rows.view(f"V{rows[0].nbytes}")))
    if distinct < (1 - MAX_COPIED_SHARE) * len(rows):
        raise InputError(
            f"Only {distinct:,} of the {len(rows):,} samples are different. "
            "Was each batch drawn with the same seed?"
        )
