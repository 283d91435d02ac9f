"""Cedrus RB-x30, RB-x40 and Riponda pads, timed by their own clocks."""

from collections.abc import Sequence
from typing import NamedTuple

from natstim.errors import DeviceError
from natstim_display.devices.clock import Clock
from natstim_display.devices.xid_packets import PacketReader
from natstim_display.devices.xid_port import PAD, RIPONDA, XidPort, open_xid
from natstim_display.responses import RESPONSE_DEVICES, Press, ResponseDevice, numbered
from natstim_display.settings import RigSettings


class Pad(NamedTuple):
    names: tuple[str, str, str]
    """With the first generation of firmware, with the second, and as a Riponda."""
    keys: dict[int, str]
    rows: dict[int, Sequence[str]]
    square: Sequence[str]


_LEFT = ("left outer", "left centre", "left inner", "left lower")
_RIGHT = ("right lower", "right inner", "right centre", "right outer")

PADS = {
    "1": Pad(
        ("RB-530", "RB-540", "Riponda Model C"),
        {1: "top", 3: "left", 4: "middle", 5: "right", 6: "bottom"},
        {
            2: ("left", "right"),
            3: ("left", "middle", "right"),
            4: ("left", "top", "bottom", "right"),
            5: ("left", "top", "middle", "bottom", "right"),
        },
        # Turned 45° anticlockwise, the diamond lies as the 2×2 grid does.
        ("top", "right", "left", "bottom"),
    ),
    "2": Pad(
        ("RB-730", "RB-740", "Riponda Model L"),
        {key: str(key) for key in range(1, 8)},
        numbered(7) | {2: ("3", "5"), 3: ("3", "4", "5"), 4: ("2", "3", "5", "6")},
        ("2", "3", "5", "6"),
    ),
    "3": Pad(
        ("RB-830", "RB-840", "Riponda Model E"),
        dict(zip((7, 3, 4, 1, 2, 5, 6, 0), _LEFT + _RIGHT, strict=True)),
        {
            2: ("left inner", "right inner"),
            3: ("left centre", "left inner", "right inner"),
            4: _LEFT[1:3] + _RIGHT[1:3],
            5: _LEFT[:3] + _RIGHT[1:3],
            6: _LEFT[:3] + _RIGHT[1:],
            7: _LEFT + _RIGHT[1:],
            8: _LEFT + _RIGHT,
        },
        ("left inner", "right inner", "left lower", "right lower"),
    ),
    # Where these buttons lie is not confirmed, so they go by Cedrus's numbers.
    "4": Pad(
        ("RB-834", "RB-844", "Riponda Model S"),
        {key % 8: str(key) for key in range(1, 9)},
        numbered(8),
        ("1", "2", "3", "4"),
    ),
}
"""By the pad's reply to `_d3`."""


@RESPONSE_DEVICES.register("cedrus")
class Cedrus(ResponseDevice):
    name = "Cedrus pad"

    def __init__(self, settings: RigSettings, clock: Clock) -> None:
        super().__init__(settings, clock)
        self._port: XidPort | None = None
        self._reader = PacketReader()

    @property
    def port(self) -> XidPort:
        """The pad's own port, which markers may share. Each `connect` opens a new one."""
        if not self._port:
            raise DeviceError(f"The {self.name} is unplugged.")
        return self._port

    def connect(self) -> None:
        self.close()
        settings = self.settings
        port = open_xid("Cedrus pad", (PAD, RIPONDA), settings.response_port, settings.ports())
        with port.line.closed_on_failure():
            if not (pad := PADS.get(port.model)):
                raise DeviceError(f"This Cedrus pad is of an unknown model, {port.model!r}.")
            self._keys, self.rows, self.square = pad.keys, pad.rows, pad.square
            self.all_buttons = list(pad.keys.values())
            self.name = f"Cedrus {pad.names[2 if port.product == RIPONDA else port.generation - 1]}"
            self._zeroed = port.zero_timer(self.clock)
        self._port = port

    def arm(self) -> None:
        # Zeroed for each trial, the timer has only seconds in which to drift.
        self.poll(())
        self._zeroed = self.port.zero_timer(self.clock)

    def poll(self, keys: Sequence[str]) -> list[Press]:
        data = self.port.line.take()
        now = self.clock.now()
        events = self._reader.feed(data, latest_ms=1010 * (now - self._zeroed) + 50)
        self.discarded_bytes = self._reader.discarded
        return [
            Press(self._keys[event.key], now, self._zeroed + event.ms / 1000)
            for event in events
            if event.pressed and event.port == 0 and event.key in self._keys
        ]

    def close(self) -> None:
        if self._port:
            self._port.close()
        self._port = None
