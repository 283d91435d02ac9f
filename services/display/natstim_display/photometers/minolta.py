"""Konica Minolta's LS-100 and LS-110."""

import re
import time

import serial

from natstim.errors import DeviceError
from natstim_display.devices.serial_line import SerialLine, required_port
from natstim_display.photometers import PHOTOMETERS, Photometer
from natstim_display.settings import RigSettings

_ERRORS = {
    "ER00": "it did not understand the command",
    "ER01": "a setting is wrong",
    "ER10": "the light is beyond its measuring range",
    "ER11": "a value in its memory is wrong",
    "ER19": "the light is beyond its display range",
    "ER20": "its EEPROM is faulty",
    "ER30": "its battery is flat",
}


@PHOTOMETERS.register("ls-100")
@PHOTOMETERS.register("ls-110")
class Minolta(Photometer):
    name = "Minolta LS-100/110"

    def __init__(self, settings: RigSettings) -> None:
        port = required_port("photometer_port", settings.photometer_port)
        framing = {"bytesize": 7, "parity": serial.PARITY_EVEN, "stopbits": 2}
        self._line = SerialLine(
            f"{self.name} (hold F while switching it on)", port, 4800, 0, **framing
        )
        with self._line.closed_on_failure():
            self._ask("MDS,04")  # Absolute luminance, not a percentage.

    def measure(self) -> float:
        reply = self._ask("MES")
        number = re.fullmatch(r"(?:.*[\s,])?([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)", reply[4:])
        # A CS-100A would end on a chromaticity, which looks like a dim luminance.
        if not number or reply.count(",") > 1:
            raise DeviceError(f"The {self.name} sent {reply[:60]!r}, which is no luminance.")
        return float(number[1])

    def close(self) -> None:
        self._line.close()

    def _ask(self, command: str) -> str:
        time.sleep(0.1)
        reply = self._line.ask(f"{command}\r\n", "\r\n", seconds=10)
        if not reply.startswith("OK"):
            meaning = _ERRORS.get(reply[:4], "that is no reply of this model")
            raise DeviceError(f"The {self.name} says {reply[:60]!r}: {meaning}.")
        return reply
