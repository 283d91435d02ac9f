"""Where the observer looks: the sources of gaze, and whether it stays in its window."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

from natstim.common.registry import Registry
from natstim.common.settings import Settings
from natstim_display.devices.clock import Clock
from natstim_display.screen.screen import Screen


class GazeSample(NamedTuple):
    time: float
    """On the host's clock."""
    eccentricity_deg: float
    """From the centre of the screen. NaN if the tracker has lost the eye."""


class GazeSource[Table: Settings](ABC):
    """The `[gaze]` table of the rig file. Making one touches no device."""

    name: ClassVar[str]
    """What the data call it."""
    table_type: type[Table]

    def __init__(self, table: Table, screen: Screen, clock: Clock) -> None:
        self.table, self.screen, self.clock = table, screen, clock

    def connect(self) -> None:
        """Raise `DeviceError` unless samples are coming. Called before each trial that needs it."""

    @abstractmethod
    def poll(self) -> list[GazeSample]:
        """The samples since the last call, without waiting. A lost tracker gives none."""

    def close(self) -> None:
        pass


GAZE_SOURCES: Registry[type[GazeSource[Any]]] = Registry(
    "gaze source", __name__, "natstim.gaze_sources"
)
