"""Cutting textures back into patches, without the product's own tiling."""

import numpy as np


def patches_of(texture):
    size = len(texture) // 8
    corners = [(row * size, column * size) for row in range(8) for column in range(8)]
    return np.array([texture[top : top + size, left : left + size] for top, left in corners], float)


def centred(texture):
    patches = patches_of(texture)
    return patches - patches.mean(axis=(1, 2), keepdims=True)


def lengths(patches):
    return np.linalg.norm(patches, axis=(1, 2))


def indices_in(pool, texture):
    """Where in the pool each tile is, up to brightness and contrast; -1 if it is not there."""
    tiles, known = (
        (each / lengths(each)[:, None, None]).reshape(len(each), -1)
        for each in (centred(texture), pool)
    )
    cosines = tiles @ known.T
    return np.where(cosines.max(axis=1) > 1 - 1e-6, cosines.argmax(axis=1), -1)
