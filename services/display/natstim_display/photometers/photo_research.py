"""Photo Research's PR-655 and PR-670."""

from contextlib import closing, suppress

from natstim.errors import DeviceError
from natstim_display.devices.serial_line import SerialLine, required_port
from natstim_display.photometers import PHOTOMETERS, Photometer
from natstim_display.settings import RigSettings

_CANDELAS_PER_UNIT = {"0": 3.426259, "1": 1.0}
"""By the meter's code for its units: foot-lamberts, or cd/m²."""
_LUMINANCE = (0, 111)
"""The codes with which meters say that a reading is a luminance."""
_MAY_BE_SYNC = (-1, -3, -8, -9, -10, -12)
_ERRORS = {
    -1: "the light is unsteady",
    -2: "the light is too bright",
    -3: "it cannot sync to the light",
    -4: "its adaptive mode failed",
    -9: "its sync failed",
    -10: "its automatic sync failed",
    -12: "its adaptive mode timed out",
}


@PHOTOMETERS.register("pr-670")
class PR670(Photometer):
    name = "Photo Research PR-670"
    _GOOD: tuple[int, ...] = (0,)
    _TOO_DARK: tuple[int, ...] = (-8,)

    def __init__(self, settings: RigSettings) -> None:
        port = required_port("photometer_port", settings.photometer_port)
        self._line = line = SerialLine(self.name, port, 9600, gap=0.1)
        with line.closed_on_failure():
            # A meter that is in remote mode already would not answer.
            line.send(b"Q")
            line.drain(0.2)
            line.ask("PHOTO", "REMOTE", seconds=10)
            line.drain(0.2)
            # A reading does not say whether it is in foot-lamberts.
            units = "".join(self._ask("D601")[1][6:7]).strip()
            if units not in _CANDELAS_PER_UNIT:
                raise DeviceError(f"The {self.name} names its units {units!r}. Set it to metric.")
            self._factor = _CANDELAS_PER_UNIT[units]
        self._synced = False

    def measure(self) -> float:
        # Unless it measures over whole frames, a meter's readings of a CRT scatter.
        if not self._synced:
            self._synced = self._ask("SS1")[0] == 0
        status, fields = self._ask("M1")
        if status in _MAY_BE_SYNC:
            # A dim patch, or a steady one, has no flicker to sync to.
            self._ask("SS0")
            self._synced = False
            status, fields = self._ask("M1")
        if status in self._TOO_DARK:
            return 0.0
        if status not in self._GOOD:
            raise DeviceError(
                f"The {self.name} says {status}: {_ERRORS.get(status, 'see its manual')}."
            )
        with suppress(ValueError, IndexError):
            if int(fields[1]) in _LUMINANCE:
                return self._factor * float(fields[2])
        raise DeviceError(f"The {self.name} sent {','.join(fields)[:60]!r}, which is no luminance.")

    def close(self) -> None:
        with closing(self._line), suppress(DeviceError):
            self._line.send(b"Q")

    def _ask(self, command: str) -> tuple[int, list[str]]:
        # A dim patch can take minutes.
        reply = self._line.ask(f"{command}\r", "\r\n", seconds=300 if command == "M1" else 10)
        fields = reply.split(",")
        try:
            return int(fields[0]), fields
        except ValueError:
            raise DeviceError(f"The {self.name} answers {command} with {reply[:60]!r}.") from None


@PHOTOMETERS.register("pr-655")
class PR655(PR670):
    """Psychtoolbox gives this meter the older PR-650's codes, and other clients the PR-670's.

    So -8 may be darkness or a failed sync, and a second reading with sync off settles it.
    """

    name = "Photo Research PR-655"
    _GOOD = (0, 18)
    _TOO_DARK = (-1, -8, 10)
