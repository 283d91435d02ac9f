"""An eye tracker's stream on Lab Streaming Layer."""

import math
from typing import Annotated, Any, Literal

from pydantic import Field

from natstim.common.settings import Settings
from natstim.errors import DeviceError
from natstim_display.devices.lsl import load_lsl, lsl_clock_lead
from natstim_display.gaze import GAZE_SOURCES, GazeSample, GazeSource

_PATIENCE = 1.0
"""Seconds to wait for the stream or for a sample, and the most by which one may be late."""
Channel = Annotated[int, Field(ge=1, strict=True)]


class StreamTable(Settings):
    unit: Literal["pixels", "fraction", "degrees"]
    origin: Literal["corner", "centre"]
    channels: tuple[Channel, Channel] = (1, 2)
    """Of x and y, counted from 1."""
    name: str | None = None
    """By default, the one stream of type "Gaze"."""
    missing: float | None = None
    """What the tracker sends for x and y when it has lost the eye, if not NaN."""


@GAZE_SOURCES.register("lsl")
class GazeStream(GazeSource[StreamTable]):
    name = "lsl"
    table_type = StreamTable
    _inlet: Any = None

    def connect(self) -> None:
        lsl = load_lsl()
        self._failures = (lsl.util.LostError, lsl.util.TimeoutError)
        try:
            self._inlet = self._inlet or self._open(lsl)
            self._lead = lsl_clock_lead(self.clock) - self._inlet.time_correction(2 * _PATIENCE)
            self._inlet.flush()
            _, stamp = self._inlet.pull_sample(_PATIENCE)
        except self._failures:
            stamp = None
        if stamp is None:
            self.close()
            raise DeviceError("The LSL gaze stream sends no samples. Start the eye tracker.")
        if abs(late := self.clock.now() - (stamp - self._lead)) > _PATIENCE:
            self.close()
            raise DeviceError(
                f"The LSL gaze stream's time stamps are {abs(late):,.1f} s off. Set the tracker's "
                "program to stamp samples by LSL's clock."
            )

    def poll(self) -> list[GazeSample]:
        try:
            samples, stamps = self._inlet.pull_chunk(0.0)
        except self._failures:
            return []
        return [
            GazeSample(stamp - self._lead, self._eccentricity(sample))
            for sample, stamp in zip(samples, stamps, strict=True)
        ]

    def close(self) -> None:
        self._inlet = None

    def _open(self, lsl: Any) -> Any:
        name = self.table.name
        found = [
            info
            for info in lsl.resolve_streams(_PATIENCE)
            if (info.name() == name if name else info.type().lower() == "gaze")
        ]
        if len(found) != 1:
            which = f"called {name!r}" if name else 'of type "Gaze"'
            names = "".join(f", {info.name()!r} on {info.hostname()}" for info in found)
            raise DeviceError(
                f"There are {len(found)} LSL streams {which}{names}. Start the eye tracker, or "
                "give its stream's name under [gaze] in the rig file."
            )
        (info,) = found
        if (
            max(self.table.channels) > info.channel_count()
            or info.channel_format() == lsl.cf_string
        ):
            raise DeviceError(
                f"The LSL stream {info.name()!r} has no numbers in channels "
                f"{list(self.table.channels)}; it has {info.channel_count()} channels."
            )
        return lsl.StreamInlet(info, max_buflen=10, recover=False)

    def _eccentricity(self, sample: list[float]) -> float:
        table, geometry = self.table, self.screen.geometry
        x, y = (sample[channel - 1] for channel in table.channels)
        if x == y == table.missing or not math.isfinite(x + y):
            return math.nan
        width, height = geometry.width, geometry.height
        whole = {
            "pixels": (width, height),
            "fraction": (1, 1),
            "degrees": (geometry.degrees(width), geometry.degrees(height)),
        }[table.unit]
        if table.origin == "corner":
            x, y = x - whole[0] / 2, y - whole[1] / 2
        if table.unit == "degrees":
            return math.hypot(x, y)
        return geometry.eccentricity((x / whole[0] + 0.5) * width, (y / whole[1] + 0.5) * height)
