"""The output lines of a Cedrus c-pod or StimTracker, or of the response pad itself."""

from time import sleep
from typing import Literal

from pydantic import Field

from natstim.common.settings import Settings
from natstim.errors import DeviceError, InputError
from natstim_display.devices.xid_port import C_POD, PAD, RIPONDA, STIMTRACKER, XidPort, open_xid
from natstim_display.markers import LOW_MS, MARKER_OUTPUTS, MarkerOutput
from natstim_display.responses.cedrus import Cedrus


class CedrusTable(Settings):
    port: str | None = None
    through_pad: bool = False
    """Use the response pad's own port, as an m-pod on the pad needs."""
    pulse_ms: int = Field(5, ge=1, le=1000)
    lines: Literal[8, 16] = 8


@MARKER_OUTPUTS.register("cedrus")
class CedrusLines(MarkerOutput[CedrusTable]):
    name = "Cedrus marker device"
    table_type = CedrusTable
    _port: XidPort | None = None

    def check_rig(self) -> None:
        if self.table.through_pad and (self.table.port or self.settings.response != "cedrus"):
            raise InputError('through_pad = true goes with response = "cedrus", and with no port.')

    @property
    def highest_code(self) -> int:
        return int(2**self.table.lines) - 1

    @property
    def spacing_ms(self) -> float:
        return self.table.pulse_ms + LOW_MS

    def connect(self) -> None:
        if self.table.through_pad:
            assert isinstance(self.responses, Cedrus)
            if (port := self.responses.port) is not self._port:
                self._prepare(port)
            return
        if self._port:
            try:
                self._port.line.drain()
                return
            except DeviceError:
                self.close()
        # A pad is taken only if it is named: the one that is found may be the observer's.
        products = (C_POD, STIMTRACKER, *((PAD, RIPONDA) if self.table.port else ()))
        port = open_xid("c-pod or StimTracker", products, self.table.port, self.settings.ports())
        with port.line.closed_on_failure():
            self._prepare(port)

    def send(self, code: int, time: float) -> None:
        assert self._port
        self._port.raise_lines(code)
        sleep(self.spacing_ms / 1000)

    def close(self) -> None:
        if self._port and not self.table.through_pad:
            self._port.close()
        self._port = None

    def _prepare(self, port: XidPort) -> None:
        if port.generation == 1 and self.table.lines == 16:
            raise DeviceError("This Cedrus device has 8 lines. Take lines = 16 from the rig file.")
        port.set_pulse(self.table.pulse_ms)
        self._port = port
