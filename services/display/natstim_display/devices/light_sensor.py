"""A light sensor on a Cedrus StimTracker Duo or Quad."""

import re
from contextlib import closing, suppress

from natstim.errors import DeviceError
from natstim_display.devices.clock import Clock
from natstim_display.devices.xid_port import STIMTRACKER, open_xid
from natstim_display.settings import RigSettings


class LightSensor:
    def __init__(self, settings: RigSettings, number: int, clock: Clock) -> None:
        self._clock = clock
        self._input = b"ABCD"[number - 1 : number]
        # A report is `o`, the input, a key, 1 for light, the timer in ms, and a zero.
        self._light = re.compile(b"o%s.1(....)\0" % self._input, re.DOTALL)
        # The StimTracker may be the one that sends markers.
        taken = (settings.response_port, settings.processor_port, settings.photometer_port)
        self._port = port = open_xid(
            "StimTracker", (STIMTRACKER,), settings.light_sensor_port, [*filter(None, taken)]
        )
        with port.line.closed_on_failure():
            if port.generation == 1:
                raise DeviceError("The first StimTracker cannot report its light sensor over USB.")
            port.send(b"iu%s1" % self._input)

    def arm(self) -> None:
        """Forget all light so far, and tie the timer to the host's clock."""
        self._port.line.drain()
        self._zeroed = self._port.zero_timer(self._clock)

    def first_light(self) -> float | None:
        """When light first came since `arm`, on the host's clock. Waits for it for a second."""
        found = self._light.search(self._port.line.listen(self._light.search, 1))
        # The timer counts whole milliseconds, so the middle of one is the best guess.
        return found and self._zeroed + (int.from_bytes(found[1], "little") + 0.5) / 1000

    def close(self) -> None:
        with closing(self._port), suppress(DeviceError):
            self._port.send(b"iu%s0" % self._input)
