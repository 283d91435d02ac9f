"""Outputs that tell a recorder, such as an EEG amplifier, when each event of a trial happened."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from natstim.common.registry import Registry
from natstim.common.settings import Settings
from natstim_display.responses import ResponseDevice
from natstim_display.screen.screen import Screen

LOW_MS = 2
"""The time between two pulses, so that a recorder at 500 Hz sees the lines fall."""


class MarkerOutput[Table: Settings](ABC):
    """One `[markers.NAME]` of the rig file. Any method raises `DeviceError` if the device is gone.

    Making one touches no device.
    """

    name: ClassVar[str]
    table_type: type[Table]

    def __init__(self, table: Table, screen: Screen, responses: ResponseDevice) -> None:
        self.table, self.screen, self.responses = table, screen, responses
        self.settings, self.clock = responses.settings, responses.clock

    @property
    def highest_code(self) -> int:
        return 255

    @property
    def spacing_ms(self) -> float:
        """The shortest time from one code to the next."""
        return 0

    def check_rig(self) -> None:
        """Called at start-up. Raise `InputError` if the rest of the rig file rules this out."""

    @abstractmethod
    def connect(self) -> None:
        """Make sure that the device is there. Called before each trial, so be quick if it is."""

    def draw(self, code: int) -> None:
        """Called before each frame, with the code that is due in it or 0. It must not wait."""

    def send(self, code: int, time: float) -> None:
        """Called on the output's own thread, so it may wait. `time` is the event's, just past."""

    @abstractmethod
    def close(self) -> None:
        """Let go of the device, if it is connected."""


MARKER_OUTPUTS: Registry[type[MarkerOutput[Any]]] = Registry(
    "marker output", __name__, "natstim.marker_outputs"
)
