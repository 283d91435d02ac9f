"""The keyboard, through the stimulus window."""

import os
import string
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from types import MappingProxyType

from natstim.errors import DeviceError
from natstim_display.responses import RESPONSE_DEVICES, Press, ResponseDevice, numbered
from natstim_display.screen.key_map import read_key_map
from natstim_display.screen.x_server import x_server


@RESPONSE_DEVICES.register("keyboard")
class Keyboard(ResponseDevice):
    name = "keyboard"
    all_buttons = (
        *("left", "right", "up", "down", "space", "enter", "lshift", "rshift", "lctrl", "rctrl"),
        *string.ascii_lowercase,
        *string.digits,
        *(f"num_{digit}" for digit in string.digits),
    )
    rows = numbered(9) | {2: ("left", "right")}
    # R, U, F and J make a square under two hands on QWERTY, QWERTZ and AZERTY alike.
    square = ("r", "u", "f", "j")
    _last_poll: float | None = None
    _other_letters: Mapping[str, str] = MappingProxyType({})

    def connect(self) -> None:
        # With no X server there is no window either, which is reported where that opens.
        if sys.platform == "linux":
            with suppress(DeviceError), x_server(os.environ.get("DISPLAY", "")) as server:
                self._other_letters = read_key_map(server).other_letters

    def label(self, button: str) -> str:
        if letter := self._other_letters.get(button):
            return f"the {button.upper()} ({letter.upper()}) key"
        arrow = button in ("left", "right", "up", "down")
        return f"the {button} arrow key" if arrow else f"the {button.capitalize()} key"

    def poll(self, keys: Sequence[str]) -> list[Press]:
        # A key went down at some time between two polls, which a flip may hold a frame apart.
        now = self.clock.now()
        earliest = now if self._last_poll is None else self._last_poll
        self._last_poll = now
        return [Press(key, (earliest + now) / 2) for key in keys]
