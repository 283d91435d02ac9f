"""Video processors: boxes between card and monitor that unpack a high-bit encoding."""

from abc import ABC, abstractmethod
from typing import ClassVar

from natstim.common.registry import Registry
from natstim_display.encodings import Guns
from natstim_display.settings import RigSettings


class Processor(ABC):
    """Any failure is a `DeviceError`."""

    encoding: ClassVar[str]

    def __init__(self, settings: RigSettings) -> None:
        self.settings = settings

    @abstractmethod
    def switch_mode(self) -> None:
        """Connect if need be, and put the device in the mode that unpacks `encoding`."""

    def read_line(self, count: int) -> Guns | None:
        """The first pixels of a row near the top as they arrive; None if the device cannot say.

        It may leave the device in another mode, until the next `switch_mode`.
        """
        return None

    @abstractmethod
    def close(self) -> None:
        """Go back to plain video, in which a desktop is legible."""


PROCESSORS: Registry[type[Processor]] = Registry("processor", __name__, "natstim.processors")
