"""VPixx's pixel mode: the top left pixel of each frame sets the unit's digital outputs."""

from contextlib import suppress
from typing import Any, Literal

from natstim.common.settings import Settings
from natstim.errors import DeviceError, InputError
from natstim_display.devices.vpixx import open_unit, set_pixel_mode, talking
from natstim_display.markers import MARKER_OUTPUTS, MarkerOutput
from natstim_display.screen.surface import pixel_changes

_GUNS = ("red", "green", "blue")


class PixelTable(Settings):
    gun: Literal["red", "green", "blue"] = "red"
    switch_on: bool = True
    """False for a monitor that is always in pixel mode, and so needs no USB call."""


@MARKER_OUTPUTS.register("pixel")
class PixelMode(MarkerOutput[PixelTable]):
    name = "VPixx pixel mode"
    table_type = PixelTable
    _unit: Any = None

    def check_rig(self) -> None:
        if self.screen.encoding.gun_bits != 8:
            raise InputError(f"Pixel mode needs 8 bits a gun, and not {self.settings.encoding}.")
        if not self.settings.keep_open:
            raise InputError(
                "Pixel mode needs keep_open = true in the rig file. Otherwise the desktop's own "
                "corner would go out as a marker between sessions."
            )
        # From the first frame on, or the background's own bytes would be a marker.
        self.draw(0)

    def connect(self) -> None:
        if self.screen.is_open and (faults := pixel_changes(self.screen.surface.found, 8)):
            raise DeviceError(f"Pixel mode's codes would be corrupted. {' '.join(faults)}")
        if self._unit:
            with suppress(DeviceError), talking():
                self._unit.updateRegisterCache()
                return
        if self.table.switch_on:
            self._unit = None
            set_pixel_mode(self.settings.processor, "RGB", on=True)
            self._unit = open_unit(self.settings.processor)

    def draw(self, code: int) -> None:
        red, green, blue = (code * (gun == self.table.gun) for gun in _GUNS)
        self.screen.raw_pixel = red, green, blue

    def close(self) -> None:
        if self._unit:
            self._unit = None
            set_pixel_mode(self.settings.processor, "RGB", on=False)
