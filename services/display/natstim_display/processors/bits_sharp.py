"""Cambridge Research Systems' Bits#."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import numpy as np

from natstim.errors import DeviceError
from natstim_display.devices.serial_line import SerialLine, required_port
from natstim_display.encodings import Guns
from natstim_display.processors import PROCESSORS, Processor

_TRIES, _LINE_SECONDS = 12, 2
_LINE = re.compile(rb"#GetVideoLine;((?: *\d{1,3};)*)\s*\r")


@PROCESSORS.register("bits#")
class BitsSharp(Processor):
    encoding = "mono++"

    def switch_mode(self) -> None:
        with self._open() as line:
            line.send(b"$monoPlusPlus\r")

    def read_line(self, count: int) -> Guns:
        with self._open() as line:
            # The command takes the device to its status screen, and fails until it is there.
            for _ in range(_TRIES):
                line.drain()
                # Whether rows count from 0 or 1, this one is near the top.
                line.send(b"$GetVideoLine=[1,%d]\r" % count)
                reply = line.listen(_LINE.search, _LINE_SECONDS)
                if (found := _LINE.search(reply)) and len(guns := found[1].split(b";")) > 3 * count:
                    return np.array([*map(int, guns[: 3 * count])], np.uint16).reshape(count, 3)
        raise DeviceError(f"The Bits# sent {reply[:60]!r} for a line of {count} pixels.")

    def close(self) -> None:
        with suppress(DeviceError), self._open() as line:
            line.send(b"$BitsPlusPlus\r")

    @contextmanager
    def _open(self) -> Iterator[SerialLine]:
        """Anew each time, since the port goes away whenever the device is switched off."""
        port = required_port("processor_port", self.settings.processor_port)
        with closing(SerialLine("Bits#", port, 19200)) as line:
            line.send(b"$Stop\r")
            line.drain(0.05)
            if "#ProductType" not in (reply := line.ask("$ProductType\r", "\r", seconds=3)):
                raise DeviceError(f"What is on {port} is no Bits#: it says {reply[:60]!r}.")
            yield line
