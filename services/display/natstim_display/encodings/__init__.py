"""How a drive level, from 0 to 1 after gamma correction, becomes a pixel."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from natstim.common.registry import Registry
from natstim_display.settings import RigSettings

Guns = NDArray[np.uint16]
"""Pixels as the framebuffer holds them; the last axis is red, green, blue."""
Levels = NDArray[np.float64]


class Encoding(ABC):
    gun_bits: ClassVar[int] = 8
    high_bit: ClassVar[bool] = True
    """Whether the rig must be calibrated, and each pixel reach the cable unchanged."""
    top: float
    """The code of full drive. The shader rounds drive × top to a whole code."""
    slack: ClassVar[float] = 0.5
    """By how many codes `decode` may miss the drive that was asked for."""
    glsl: str
    """The body of `vec3 guns(int code)`, which gives the three guns' whole values."""

    def __init__(self, settings: RigSettings) -> None:
        self.settings = settings

    @abstractmethod
    def decode(self, pixels: Guns) -> Levels:
        """The drive that a monitor behind the matching device would get."""


ENCODINGS: Registry[type[Encoding]] = Registry("encoding", __name__, "natstim.encodings")
