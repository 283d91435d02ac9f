"""An open surface that shows scenes, one a frame, and says when each appeared."""

import math

import numpy as np
from numpy.typing import NDArray

from natstim.calibration.curve import Curve
from natstim.calibration.store import RATE_TOLERANCE
from natstim.errors import DeviceError
from natstim_display.devices.clock import Clock
from natstim_display.encodings import Encoding, Guns
from natstim_display.screen.geometry import Box, Geometry
from natstim_display.screen.refresh import Flip, Refresh, dropped_frames, measure_refresh
from natstim_display.screen.scenes import Scene
from natstim_display.screen.surface import Retrace, Surface
from natstim_display.screen.text import load_font, typeset
from natstim_display.settings import USUAL_REFRESH_HZ, RigSettings


class Screen:
    def __init__(
        self, settings: RigSettings, surface: Surface, encoding: Encoding, clock: Clock
    ) -> None:
        self.surface, self.encoding = surface, encoding
        self._settings, self._clock = settings, clock
        self._font = load_font(settings.font)
        self._drawn = False
        self._by_clock = False
        self.is_open = False
        self.scene = Scene()
        self.raw_pixel: tuple[int, int, int] | None = None
        """Red, green and blue for the top left pixel of every frame, exactly as given."""
        self._shown_pixel: tuple[int, int, int] | None = None
        self._last: Retrace | None = None
        self.refresh: Refresh | None = None
        """As last measured. None with no vertical blank, when the clock keeps time."""
        self.hz = settings.refresh_hz or USUAL_REFRESH_HZ

    @property
    def geometry(self) -> Geometry:
        found = self.surface.found
        return Geometry(self._settings, *found.size, found.screen_size[0] / self._settings.width_cm)

    @property
    def flip_method(self) -> str:
        """Where flip times come from: docs/rig.md lists the methods."""
        return "clock" if self._by_clock else self.surface.flip_method

    def open(self, curve: Curve) -> None:
        if not self.is_open:
            self.surface.open(self.encoding)
            self.is_open, self._last = True, None
            self._canvas = self.surface.new_canvas(self.encoding)
        self._canvas.set_curve(curve)
        self.show(Scene())

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self.surface.close()

    def measure(self, frames: int = 30) -> None:
        """Find the refresh rate, and from then on keep time by the retrace or else the clock."""

        def flip() -> float:
            self.surface.take_keys()
            return self.show(Scene()).time

        self._by_clock = False
        self.refresh = measure_refresh(flip, self._clock, frames) if self._settings.vsync else None
        self._by_clock = self.refresh is None
        stated = self._settings.refresh_hz
        self.hz = self.refresh.hz if self.refresh else stated or USUAL_REFRESH_HZ
        if stated and abs(self.hz / stated - 1) > RATE_TOLERANCE:
            raise DeviceError(
                f"The rig file says refresh_hz = {stated:g}, but the screen runs at "
                f"{self.hz:.1f} Hz. Set the video mode, or correct the file."
            )

    def check_timing(self) -> None:
        """After `measure`: refuse a screen whose flip times may be a frame off."""
        if self._settings.vsync and (faults := self._timing_faults()):
            raise DeviceError(
                f"Frames cannot be timed on this screen. {' '.join(faults)} Where timing does not "
                "matter, put vsync = false in the rig file to keep time by the clock."
            )

    def typeset(self, text: str) -> NDArray[np.float32]:
        """Ink coverage from 0 to 1, to fit this screen. Refuses text that it cannot draw."""
        return typeset(text, self._font, *self.surface.found.size)

    def upload(self, slot: int, luminance: NDArray[np.float32]) -> None:
        self._canvas.upload(slot, luminance)

    def show(self, scene: Scene) -> Flip:
        """Draw one frame, and return once it is on the screen."""
        self.scene, self._shown_pixel = scene, self.raw_pixel
        self._drawn = False
        # Off screen, a frame is drawn only if someone reads it.
        if not self.surface.off_screen:
            self._canvas.draw(scene, self._shown_pixel)
        if self._by_clock:
            now = self._clock.now()
            self._clock.sleep((math.floor(now * self.hz + 1e-3) + 1) / self.hz - now)
        last, retrace = self._last, self.surface.swap() or Retrace(self._clock.now(), None)
        self._last = retrace
        if last is None:
            return Flip(retrace.time, 0)
        if last.number is None or retrace.number is None:
            return Flip(retrace.time, dropped_frames([retrace.time - last.time], self.hz))
        return Flip(retrace.time, max(0, retrace.number - last.number - 1))

    def read(self, box: Box) -> Guns:
        """The framebuffer's pixels for the scene on show."""
        if not self._drawn:
            self._canvas.draw(self.scene, self._shown_pixel)
            self._drawn = True
        return self._canvas.read(box)

    def _timing_faults(self) -> list[str]:
        found, refresh = self.surface.found, self.refresh
        if found.flip_obstacles:
            return list(found.flip_obstacles)
        if not refresh:
            return [
                "Flips do not keep to a vertical blank: turn sync on, and variable refresh off, in "
                "the graphics driver."
            ]
        faults = []
        if self.surface.page_flips is False:
            faults.append(
                "X copies each frame instead of flipping to it: turn off the compositor, and close "
                "whatever lies over the window."
            )
        if refresh.queued:
            faults.append(
                "The driver queues frames and has no counters for them: turn off its triple "
                "buffering, or use Xorg on Linux."
            )
        if found.mode_hz and abs(refresh.hz / found.mode_hz - 1) > RATE_TOLERANCE:
            faults.append(
                f"Flips come at {refresh.hz:.1f} Hz, but the video mode has {found.mode_hz:.1f} "
                "Hz: turn off power saving and variable refresh."
            )
        return faults
