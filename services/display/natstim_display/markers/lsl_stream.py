"""A marker stream on Lab Streaming Layer. It carries codes, and nothing about the subject."""

from typing import Any

from pydantic import Field

from natstim.common.settings import Settings
from natstim.errors import DeviceError
from natstim_display.devices.lsl import load_lsl, lsl_clock_lead
from natstim_display.markers import MARKER_OUTPUTS, MarkerOutput


class StreamTable(Settings):
    name: str = Field("natstim", pattern=r"^[\w .-]{1,100}$")
    needs_recorder: bool = True
    """Markers that nobody is receiving are lost."""


@MARKER_OUTPUTS.register("lsl")
class MarkerStream(MarkerOutput[StreamTable]):
    name = "LSL marker stream"
    table_type = StreamTable
    _outlet: Any = None

    @property
    def highest_code(self) -> int:
        return 2**32 - 1

    def connect(self) -> None:
        if self._outlet is None:
            lsl, name = load_lsl(), self.table.name
            # With a fixed source id, a recorder finds a restarted display by itself.
            info = lsl.StreamInfo(name, "Markers", 1, lsl.IRREGULAR_RATE, "string", name)
            self._outlet = lsl.StreamOutlet(info)
        self._lead = lsl_clock_lead(self.clock)
        self._check_recorder()

    def send(self, code: int, time: float) -> None:
        self._outlet.push_sample([str(code)], time + self._lead)
        self._check_recorder()

    def close(self) -> None:
        self._outlet = None

    def _check_recorder(self) -> None:
        if self.table.needs_recorder and not self._outlet.have_consumers():
            raise DeviceError(
                f"Nothing is recording the LSL stream {self.table.name!r}. Start the recorder, or "
                "put needs_recorder = false under [markers.lsl] in the rig file."
            )
