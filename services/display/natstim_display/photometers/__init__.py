"""Instruments that measure the screen."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from natstim.common.registry import Registry
from natstim_display.settings import RigSettings


class Photometer(ABC):
    """Making one connects to it. Any failure is a `DeviceError`."""

    name: str
    needs_zeroing = False

    def zero(self) -> None:
        """Take the dark reading, while the sensor is covered."""

    @abstractmethod
    def measure(self) -> float:
        """Luminance in cd/m²."""

    def close(self) -> None:
        pass


PHOTOMETERS: Registry[Callable[[RigSettings], Photometer]] = Registry(
    "photometer", __name__, "natstim.photometers"
)
