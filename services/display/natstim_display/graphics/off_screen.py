"""The simulated rig's surface."""

import math
from dataclasses import replace

import pyglet

from natstim.errors import DeviceError
from natstim_display.devices.clock import Clock
from natstim_display.encodings import Encoding
from natstim_display.graphics.renderer import Renderer
from natstim_display.graphics.window import new_window
from natstim_display.screen.surface import Surface, SurfaceInfo
from natstim_display.settings import USUAL_REFRESH_HZ, RigSettings


class OffScreen(Surface):
    """A hidden window lends its OpenGL context, and the clock stands in for the vertical blank."""

    off_screen = True

    def __init__(self, settings: RigSettings, clock: Clock) -> None:
        self._clock = clock
        self._period = 1 / (settings.refresh_hz or USUAL_REFRESH_HZ)
        self._vsync = settings.vsync
        size = settings.resolution or (1280, 1024)
        self.found = SurfaceInfo(size, size, "simulated")

    def open(self, encoding: Encoding) -> None:
        try:
            screen = pyglet.display.get_display().get_default_screen()
        except ImportError as error:
            raise DeviceError(f"{error} On Debian: apt install libegl1 libgl1-mesa-dri") from None
        self._window = new_window(screen, 8, width=16, height=16, visible=False)
        renderer = self._window.context.get_info().get_renderer()
        self.found = replace(self.found, renderer=renderer, gun_bits=(encoding.gun_bits,) * 3)

    def new_canvas(self, encoding: Encoding) -> Renderer:
        return Renderer(encoding, *self.found.size, off_screen=True)

    def swap(self) -> None:
        if self._vsync:
            now = self._clock.now()
            self._clock.sleep((math.floor(now / self._period + 1e-3) + 1) * self._period - now)

    def close(self) -> None:
        self._window.close()
