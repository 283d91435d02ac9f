"""The textures of one trial, and what is needed to make them again."""

import hashlib
from dataclasses import dataclass
from importlib import metadata

import numpy as np
from numpy.typing import NDArray

from natstim import __version__
from natstim.errors import check_range

TILES = 8
"""Patches along each side of a texture."""

SET_SIZE = TILES * TILES

VERSIONS = f"natstim {__version__}, " + ", ".join(
    f"{package} {metadata.version(package)}" for package in ("numpy", "scipy", "pillow")
)
"""The packages that can change a stimulus's pixels."""


@dataclass(frozen=True, eq=False)
class Stimulus:
    """The textures of one trial, and what is needed to make them again.

    `Generator.generate`, `Recipe.make` and `StimgenClient.generate` return one. A texture's side is
    8 times the patch size. `seed` and `set_seed` are as in its `Request`.

    Examples
    --------
    >>> with natstim.StimgenClient() as client:
    ...     stimulus = client.generate("ica", patch_size=5, seed=1)
    >>> natural = stimulus.textures[stimulus.natural]
    """

    textures: NDArray[np.float32]
    """(alternatives, height, width): linear luminance from 0 to 1, rows from the top."""
    natural: int
    """The index of the natural texture: the first reference, or 0 if `kinds` named none."""
    seed: int
    set_seed: int
    log_densities: tuple[float, ...] = ()
    """The model's summed log density of each texture's patches, in nats; empty if it has none."""
    corpus: str = ""
    corpus_digest: str = ""
    model_digest: str = ""
    versions: str = VERSIONS
    """The software that made it."""
    sources: tuple[str, ...] = ()
    """For each texture: "natural", "shuffle:NAME" or "samples:NAME"."""
    model_corpus_digest: str = ""
    """Of the photographs to which the model was fitted; empty if that is not known."""
    reference_digest: str = ""
    """Of the model that made the references; empty if they are natural."""

    @property
    def pixel_hash(self) -> str:
        """SHA-256 of the textures as little-endian float32, row by row."""
        return hashlib.sha256(self.textures.astype("<f4", copy=False).tobytes()).hexdigest()


def scale_contrast(texture: NDArray[np.float32], contrast: float) -> NDArray[np.float32]:
    """Scale one texture about its mean. At a contrast of 1, it is returned as it is."""
    check_range("contrast", contrast, 0, 1)
    if contrast == 1:
        return texture
    mean = texture.mean(dtype=np.float64)
    scaled: NDArray[np.float32] = (mean + contrast * (texture - mean)).astype(np.float32)
    return scaled
