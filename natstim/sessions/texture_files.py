"""Textures in an exported folder."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from natstim.errors import InputError
from natstim.sessions.textures import pack_texture, texture_digest


def texture_file(digest: str, suffix: str) -> str:
    return f"textures/{digest}.{suffix}"


def read_textures(folder: Path, digests: Iterable[str]) -> Iterator[NDArray[np.float32]]:
    """Textures from an exported folder, each checked against its digest."""
    for digest in digests:
        file = folder / texture_file(digest, "npy")
        try:
            texture = np.load(file) if digest.isalnum() else None
        except OSError, ValueError, EOFError, MemoryError:
            texture = None
        if texture is None or texture_digest(pack_texture(texture)) != digest:
            raise InputError(
                f"{file} is missing or damaged. Export the same sessions again, with "
                "--format stimuli."
            )
        yield texture
