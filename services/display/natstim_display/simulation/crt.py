"""An emulated CRT, and a photometer aimed at it."""

from collections.abc import Callable

import numpy as np

from natstim_display.encodings import Levels
from natstim_display.photometers import Photometer

GAMMA = 2.4
BLACK, WHITE = 0.6, 423.0
"""cd/m²"""
METER_NOISE = 0.005


def luminance(drive: Levels) -> Levels:
    return BLACK + (WHITE - BLACK) * drive**GAMMA


class SimulatedPhotometer(Photometer):
    name = "simulated photometer"

    def __init__(self, drive_in_view: Callable[[], Levels]) -> None:
        self._drive_in_view = drive_in_view
        self._noise = np.random.default_rng(0)

    def measure(self) -> float:
        return float(luminance(self._drive_in_view()).mean()) * self._noise.normal(1, METER_NOISE)
