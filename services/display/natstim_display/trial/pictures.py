"""The luminance that a timeline's slots hold."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from natstim.stimuli.stimulus import scale_contrast
from natstim_display.screen.scenes import ink
from natstim_display.trial.timeline import Picture

Luminance = NDArray[np.float32]


def texture_picture(picture: Picture, textures: Sequence[Luminance]) -> Luminance:
    pixels = textures[picture.texture]
    if picture.contrast != 1:
        pixels = scale_contrast(pixels, picture.contrast).astype(np.float32)
    if size := picture.resampled_to:
        # The values are linear light, and in scaling down the filter widens so that none aliases.
        resampled = Image.fromarray(pixels).resize(size[::-1], Image.Resampling.BICUBIC)
        pixels = np.clip(np.asarray(resampled), 0, 1)
    return pixels


def text_picture(coverage: Luminance, background: float) -> Luminance:
    return np.float32(background) + coverage * np.float32(ink(background) - background)
