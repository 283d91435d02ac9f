"""How long after a flip's time the light comes: measured with a sensor."""

import math

from natstim.errors import DeviceError
from natstim_display.devices.light_sensor import LightSensor
from natstim_display.screen.geometry import Box
from natstim_display.screen.scenes import Quad, Scene
from natstim_display.screen.screen import Screen

FLASHES = 20
_DARK_SECONDS, _LIT_SECONDS = 0.15, 0.1


def measure_offsets(screen: Screen, patch: Box, sensor: LightSensor) -> list[float]:
    """Flash the patch. Gives the milliseconds from each flip's time to its light."""
    dark, lit = Scene(), Scene(0.0, (Quad(patch, 1.0),))

    def hold(scene: Scene, seconds: float) -> float:
        screen.surface.take_keys()
        flips = [screen.show(scene) for _ in range(math.ceil(seconds * screen.hz))]
        return flips[0].time

    offsets = []
    for _ in range(FLASHES):
        hold(dark, _DARK_SECONDS)
        sensor.arm()
        hold(dark, 2 / screen.hz)
        onset = hold(lit, _LIT_SECONDS)
        if (light := sensor.first_light()) is None:
            raise DeviceError(
                "The light sensor did not see the square light up. Put it on the square, and set "
                "its threshold on the StimTracker between the screen's black and white."
            )
        offsets.append(1000 * (light - onset))
    return offsets
