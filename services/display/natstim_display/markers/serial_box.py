"""A trigger box that puts each byte from its serial port on eight lines."""

from time import sleep

from pydantic import Field

from natstim.common.settings import Settings
from natstim.errors import DeviceError
from natstim_display.devices.serial_line import SerialLine
from natstim_display.markers import LOW_MS, MARKER_OUTPUTS, MarkerOutput


class SerialTable(Settings):
    port: str
    baud: int = Field(115200, ge=300, le=4_000_000)
    pulse_ms: float = Field(5, ge=1, le=1000)
    ends_pulse: bool = False
    """Whether the box lowers its lines by itself. Otherwise a 0 follows each code."""
    start_ms: float = Field(0, ge=0, le=5000)
    """The wait for a box that restarts when its port is opened."""


@MARKER_OUTPUTS.register("serial")
class SerialBox(MarkerOutput[SerialTable]):
    name = "trigger box"
    table_type = SerialTable
    _line: SerialLine | None = None

    @property
    def spacing_ms(self) -> float:
        return self.table.pulse_ms + LOW_MS

    def connect(self) -> None:
        if self._line:
            try:
                self._line.drain()
                return
            except DeviceError:
                self.close()
        line = SerialLine(self.name, self.table.port, self.table.baud)
        with line.closed_on_failure():
            sleep(self.table.start_ms / 1000)
            self._lower(line)
        self._line = line

    def send(self, code: int, time: float) -> None:
        assert self._line
        self._line.send(bytes([code]))
        sleep(self.table.pulse_ms / 1000)
        self._lower(self._line)
        sleep(LOW_MS / 1000)

    def close(self) -> None:
        if self._line:
            self._line.close()
        self._line = None

    def _lower(self, line: SerialLine) -> None:
        if not self.table.ends_pulse:
            line.send(b"\0")
