"""Textures between arrays and messages, and the digests that name them."""

import hashlib
import struct

import numpy as np
from numpy.typing import ArrayLike, NDArray

from natstim.errors import InputError, check_range
from natstim.v1.session_pb2 import Texture

MAX_TEXTURE_SIDE = 2048


def pack_texture(pixels: ArrayLike) -> Texture:
    try:
        array = np.asarray(pixels, dtype="<f4")
    except ValueError, TypeError:
        raise InputError("A texture must hold numbers, in rows of equal length.") from None
    if array.ndim != 2:
        raise InputError(f"A texture has two dimensions, height and width, not {array.shape}.")
    texture = Texture(height=array.shape[0], width=array.shape[1], pixels=array.tobytes())
    check_texture(texture)
    return texture


def unpack_texture(texture: Texture) -> NDArray[np.float32]:
    return np.frombuffer(texture.pixels, "<f4").reshape(texture.height, texture.width)


def texture_digest(texture: Texture) -> str:
    return hashlib.sha256(
        struct.pack("<II", texture.height, texture.width) + texture.pixels
    ).hexdigest()


def check_texture(texture: Texture) -> None:
    check_range("A texture's height", texture.height, 1, MAX_TEXTURE_SIDE)
    check_range("A texture's width", texture.width, 1, MAX_TEXTURE_SIDE)
    if len(texture.pixels) != 4 * texture.height * texture.width:
        raise InputError(
            f"A {texture.height}×{texture.width} texture has {4 * texture.height * texture.width:,}"
            f" bytes of float32, not {len(texture.pixels):,}."
        )
    pixels = unpack_texture(texture)
    if not (pixels.min() >= 0 and pixels.max() <= 1):
        raise InputError(
            "A texture holds linear luminance from 0 to 1, "
            f"but this one runs from {pixels.min():g} to {pixels.max():g}."
        )
