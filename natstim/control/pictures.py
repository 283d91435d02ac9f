"""A table's picture files as textures."""

import math
from functools import lru_cache

import numpy as np
from PIL import Image

from natstim.experiment.picture_table import PictureTable
from natstim.images import read_luminance
from natstim.sessions.textures import MAX_TEXTURE_SIDE, pack_texture
from natstim.v1.session_pb2 import Texture

KEPT_IN_MEMORY = 1000


class Pictures:
    """Reads each file as linear luminance, with no more pixels than the screen will show."""

    def __init__(self, table: PictureTable, pixels_per_degree: float) -> None:
        self._table = table
        self._distance = pixels_per_degree / _extent(1)
        self.texture = lru_cache(KEPT_IN_MEMORY)(self._read)

    def _read(self, picture: str, size_deg: float) -> Texture:
        luminance = read_luminance(self._table.file(picture)).astype(np.float32)
        # Only a file of floating-point numbers can be brighter than white.
        luminance /= max(1, float(luminance.max()))
        height, width = luminance.shape
        shown = math.floor(self._distance * _extent(size_deg) + 0.5)
        scale = min(shown / width, MAX_TEXTURE_SIDE / max(height, width))
        if scale < 1:
            size = max(1, round(scale * width)), max(1, round(scale * height))
            luminance = np.asarray(
                Image.fromarray(luminance).resize(size, Image.Resampling.LANCZOS)
            )
        return pack_texture(luminance.clip(0, 1))


def _extent(degrees: float) -> float:
    return 2 * math.tan(math.radians(degrees / 2))
