"""The D-1 orthonormal coordinates in which a patch of D pixels lives once its mean is gone."""

from functools import cache
from math import isqrt

import numpy as np
from numpy.typing import ArrayLike

from natstim.common.arrays import Array, check_whole
from natstim.errors import InputError

MAX_PATCH_SIZE = 32
# Squares of larger values overflow the single precision in which models work.
MAX_MAGNITUDE = 1e12


@cache
def non_dc_basis(size: int) -> Array:
    """(D, D-1). A permutation looks different in each basis, so this one must never change."""
    columns = np.eye(size * size)
    columns[:, 0] = 1
    q, r = np.linalg.qr(columns)
    basis: Array = np.ascontiguousarray((q * np.sign(np.diag(r)))[:, 1:])
    basis.flags.writeable = False
    return basis


def to_coordinates(patches: Array) -> Array:
    """(..., size, size) to (..., D-1). Each patch's mean is dropped."""
    size = patches.shape[-1]
    flat: Array = patches.reshape(-1, size * size) @ non_dc_basis(size)
    return flat.reshape(*patches.shape[:-2], size * size - 1)


def to_patches(coordinates: Array) -> Array:
    """(..., D-1) to (..., size, size), each of mean 0."""
    size = isqrt(coordinates.shape[-1] + 1)
    pixels: Array = coordinates @ non_dc_basis(size).T
    return pixels.reshape(*coordinates.shape[:-1], size, size)


def check_patch_size(size: object) -> int:
    return check_whole("The patch size", size, 2, MAX_PATCH_SIZE)


def check_patches(
    patches: ArrayLike, size: int | None = None, leading: tuple[str, ...] = ("count",)
) -> Array:
    """An array of square, finite patches; `leading` names the axes before the last two."""
    side = str(size or "size")
    expected = f"Patches must be real numbers of shape ({', '.join([*leading, side, side])})"
    try:
        array = np.asarray(patches)
    except ValueError:
        raise InputError(f"{expected}; these differ in shape.") from None
    if array.dtype.kind not in "fiub":
        raise InputError(f"{expected}, not of type {array.dtype}.")
    if array.ndim != len(leading) + 2 or array.shape[-2:] != (size or array.shape[-1],) * 2:
        raise InputError(f"{expected}, not {array.shape}.")
    check_patch_size(array.shape[-1])
    if array.size and not -MAX_MAGNITUDE < float(array.min()) <= float(array.max()) < MAX_MAGNITUDE:
        first = np.argwhere(~(np.abs(array) < np.float64(MAX_MAGNITUDE)))[0]
        raise InputError(
            f"Patch {first[0]} holds {array[tuple(first)]}. Values must be finite and within "
            f"±{MAX_MAGNITUDE:g}. (The log of a black pixel is -inf.)"
        )
    return array
