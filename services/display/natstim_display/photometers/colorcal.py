"""Cambridge Research Systems' ColorCAL MKII."""

from natstim.errors import DeviceError
from natstim_display.devices.serial_line import SerialLine, required_port
from natstim_display.photometers import PHOTOMETERS, Photometer
from natstim_display.settings import RigSettings

_FIRST_BUILD_TO_KEEP_ITS_ZERO = 877


@PHOTOMETERS.register("colorcal")
class ColorCal(Photometer):
    name = "ColorCAL MKII"

    def __init__(self, settings: RigSettings) -> None:
        port = required_port("photometer_port", settings.photometer_port)
        self._line = SerialLine(self.name, port, 115200)
        with self._line.closed_on_failure():
            self._ending = self._find_ending()
            (build,) = self._numbers("IDR", 1)
            self.needs_zeroing = build < _FIRST_BUILD_TO_KEEP_ITS_ZERO
            # The second row of the correction matrix gives Y. 50000 is its minus sign.
            row = self._numbers("r02", 3)
            self._weights = [(n if n < 50_000 else 50_000 - n) / 10_000 for n in row]

    def zero(self) -> None:
        self._ask("UZC")

    def measure(self) -> float:
        return sum(w * x for w, x in zip(self._weights, self._numbers("MES", 3), strict=True))

    def close(self) -> None:
        self._line.close()

    def _find_ending(self) -> str:
        """Some published clients end a command in LF and others in CR, so both are tried."""
        self._line.drain()
        self._line.send(b"IDR\n")
        if b">" in self._line.listen(lambda heard: b">" in heard, 2):
            return "\n"
        self._line.send(b"\r")
        self._line.drain(0.2)
        return "\r"

    def _ask(self, command: str) -> str:
        reply = self._line.ask(command + self._ending, ">", seconds=10)
        if "OK00" not in reply:
            advice = " Cover its sensor fully." if "ER11" in reply else ""
            raise DeviceError(f"The {self.name} answers {command} with {reply[:60]!r}.{advice}")
        return reply

    def _numbers(self, command: str, count: int) -> list[float]:
        """The last fields of the reply."""
        reply = self._ask(command)
        try:
            return [float(field) for field in reply.split(",")[-count:]]
        except ValueError:
            raise DeviceError(f"The {self.name} answers {command} with {reply[:60]!r}.") from None
