"""The RESPONSEPixx, read from the log that a VPixx unit keeps of its digital inputs."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from natstim.errors import DeviceError
from natstim_display.devices import vpixx
from natstim_display.responses import RESPONSE_DEVICES, Press, ResponseDevice

_LOG_ADDRESS, _LOG_LENGTH = 12_000_000, 1000


@RESPONSE_DEVICES.register("responsepixx")
class ResponsePixx(ResponseDevice):
    name = "RESPONSEPixx"
    # In the order of their bits. They lie right, up, left, down and in the middle.
    all_buttons = ("red", "yellow", "green", "blue", "white")
    rows = {  # noqa: RUF012
        2: ("green", "red"),
        3: ("green", "white", "red"),
        4: ("green", "yellow", "blue", "red"),
        5: ("green", "yellow", "white", "blue", "red"),
    }
    square = ("yellow", "red", "green", "blue")
    _unit: Any = None

    def connect(self) -> None:
        self.close()
        unit = vpixx.open_unit(self.settings.processor)
        with vpixx.talking():
            unit.din.setDebounce(True)
            unit.updateRegisterCache()
            # Whether a press sets or clears its bit differs from rig to rig.
            self._idle = unit.din.getValue()
        self._unit = unit
        self.arm()

    def arm(self) -> None:
        """Start the log anew, since it has room for only so many entries, and tie the clocks."""
        with vpixx.talking():
            unit = self._unit
            unit.din.stopDinLog()
            unit.updateRegisterCache()
            self._log = unit.din.setDinLog(_LOG_ADDRESS, _LOG_LENGTH)
            unit.din.startDinLog()
            before = self.clock.now()
            unit.updateRegisterCache()
            self._offset = (before + self.clock.now()) / 2 - unit.getTime()
            self._down, self._entries = self._buttons_in(unit.din.getValue()), 0

    def poll(self, keys: Sequence[str]) -> list[Press]:
        with vpixx.talking():
            self._unit.updateRegisterCache()
            self._unit.din.getDinLogStatus(self._log)
            count = self._log["newLogFrames"]
            entries = self._unit.din.readDinLog(self._log, count) if count else []
        now, presses = self.clock.now(), []
        for unit_time, word in entries:
            down = self._buttons_in(word)
            fresh, self._down = down & ~self._down, down
            presses += [
                Press(button, now, unit_time + self._offset)
                for bit, button in enumerate(self.all_buttons)
                if fresh >> bit & 1
            ]
        self._entries += count
        # An observer may drum on the buttons all through a break.
        if self._entries > _LOG_LENGTH // 2:
            self.arm()
        return presses

    def close(self) -> None:
        unit, self._unit = self._unit, None
        if unit:
            with suppress(DeviceError), vpixx.talking():
                unit.din.stopDinLog()
                unit.updateRegisterCache()
                unit.close()

    def _buttons_in(self, word: int) -> int:
        """The inputs have 24 bits and a log entry 16. Only the lowest five are buttons."""
        return int(int(word) ^ self._idle) & 0b11111
