"""What the observer answers with."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from natstim.common.registry import Registry
from natstim.errors import DeviceError, InputError, check_choice
from natstim_display.devices.clock import Clock
from natstim_display.settings import RigSettings


class Press(NamedTuple):
    button: str
    host_time: float
    """When the host learnt of it."""
    box_time: float | None = None
    """When the device's own timer says it was, on the host's clock."""

    @property
    def time(self) -> float:
        return self.host_time if self.box_time is None else self.box_time


class ResponseDevice(ABC):
    """Any method raises `DeviceError` when the device is gone; `connect` finds it again."""

    name: str
    all_buttons: Sequence[str] = ()
    rows: Mapping[int, Sequence[str]]
    """For each number of options, their buttons from left to right."""
    square: Sequence[str]
    """Four buttons that lie as a 2×2 grid, in reading order."""
    discarded_bytes = 0
    """All the bytes so far that belonged to no packet."""

    def __init__(self, settings: RigSettings, clock: Clock) -> None:
        self.settings, self.clock = settings, clock

    def connect(self) -> None:
        """Make sure that the device is there, and learn its name and buttons."""

    def arm(self) -> None:
        """Called before a trial's first frame: tie the device's timer to the host's clock."""

    @abstractmethod
    def poll(self, keys: Sequence[str]) -> list[Press]:
        """The presses since the last poll, without waiting. `keys` are the window's."""

    def close(self) -> None:
        pass

    def label(self, button: str) -> str:
        """What the instructions call a button."""
        return f"button {button}" if button.isdigit() else f"the {button} button"

    def buttons(self, count: int, square: bool = False) -> Sequence[str]:
        """A button for each option, in reading order. `square`: four options lie as a 2×2 grid."""
        if not self.all_buttons:
            raise DeviceError(f"The {self.name} is not connected.")
        settings = self.settings
        if square and count == 4:
            names = settings.square_buttons or settings.buttons.get(4) or self.square
        else:
            names = settings.buttons.get(count) or self.rows.get(count, ())
        if not names:
            raise InputError(
                f"The {self.name} has {len(self.all_buttons)} buttons, and no set of {count} for "
                f"a question with {count} options. Use the keyboard, or fewer options."
            )
        return [check_choice(f"{self.name} button", name, self.all_buttons) for name in names]


def numbered(most: int) -> dict[int, Sequence[str]]:
    """Rows of buttons that are called 1, 2, 3 and so on."""
    return {count: tuple("123456789"[:count]) for count in range(2, most + 1)}


RESPONSE_DEVICES: Registry[type[ResponseDevice]] = Registry(
    "response device", __name__, "natstim.response_devices"
)
