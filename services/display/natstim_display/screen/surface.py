"""What a picture is drawn on: a window on a monitor, or its stand-in off screen."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from natstim.calibration.curve import Curve
from natstim.errors import DeviceError
from natstim_display.encodings import Encoding, Guns
from natstim_display.screen.geometry import Box
from natstim_display.screen.scenes import Scene
from natstim_display.settings import IdentityTable


class NoScreenError(DeviceError):
    """There is no window system, as when the PC is still booting."""


@dataclass(frozen=True)
class SurfaceInfo:
    """What a surface turned out to be. Sizes are device pixels."""

    size: tuple[int, int]
    screen_size: tuple[int, int]
    screen: str
    renderer: str = ""
    gun_bits: tuple[int, ...] = (8, 8, 8)
    scaled: bool = False
    """Whether anything stretches, turns or smooths the pixels on their way out."""
    identity_gamma_table: bool = True
    gamma_table: IdentityTable | None = None
    """Which ramp was loaded as the identity."""
    mirrored: bool = False
    mode_hz: float | None = None
    """The refresh rate of the video mode, where the system gives it."""
    flip_obstacles: tuple[str, ...] = ()
    """Why the window cannot be page-flipped, each with its remedy."""


class Retrace(NamedTuple):
    """The graphics driver's own account of a flip."""

    time: float
    number: int | None
    """Counts every retrace, whether or not it brought a new picture. None if it is not kept."""


class Canvas(Protocol):
    """Turns scenes into the pixels of an open surface."""

    def set_curve(self, curve: Curve) -> None: ...

    def upload(self, slot: int, luminance: NDArray[np.float32]) -> None: ...

    def draw(self, scene: Scene, raw_pixel: tuple[int, int, int] | None) -> None: ...

    def read(self, box: Box) -> Guns: ...


class Surface(ABC):
    off_screen: ClassVar[bool] = False
    flip_method = "simulated"
    """How `swap` knows that a picture is up."""
    page_flips: bool | None = None
    """Whether the last swap was a page flip; None if the driver does not say."""
    found = SurfaceInfo((0, 0), (0, 0), screen="")

    def survey(self) -> None:
        """While closed: look for the screen, and put its name and the sizes in `found`."""

    @abstractmethod
    def open(self, encoding: Encoding) -> None:
        """Make an OpenGL context current, and fill in `found`."""

    @abstractmethod
    def new_canvas(self, encoding: Encoding) -> Canvas:
        """After `open`."""

    @abstractmethod
    def swap(self) -> Retrace | None:
        """Show what was drawn, and return once it is up. None if the driver has no counters."""

    def mouse(self) -> tuple[float, float]:
        """The mouse, in device pixels from the top left, as of the last `take_keys`."""
        return self.found.size[0] / 2, self.found.size[1] / 2

    def show_mouse(self, visible: bool) -> None:
        pass

    def try_gamma_table(self, name: IdentityTable) -> None:
        """Load another ramp as the identity, until the surface closes."""

    def keep_gamma_table(self) -> None:
        """From now on, load the present ramp whenever this card is in use."""

    def take_keys(self) -> list[str]:
        """The names of the keys pressed since the last call, in lower case."""
        return []

    @abstractmethod
    def close(self) -> None: ...


def corruptions(found: SurfaceInfo, encoding: Encoding) -> list[str]:
    """Why this surface would spoil a high-bit encoding, each with its remedy."""
    return pixel_changes(found, encoding.gun_bits) if encoding.high_bit else []


def pixel_changes(found: SurfaceInfo, gun_bits: int) -> list[str]:
    """Why pixels would not reach the cable as they were drawn, each with its remedy."""
    faults = []
    if set(found.gun_bits) != {gun_bits}:
        faults.append(
            f"The framebuffer has {'/'.join(map(str, found.gun_bits))} bits per gun, not "
            f"{gun_bits}: set the X screen's depth to {3 * gun_bits}."
        )
    if found.scaled:
        faults.append("The picture is scaled: turn off HiDPI, scaling, rotation and antialiasing.")
    if found.size != found.screen_size:
        faults.append("The window does not cover its screen: set fullscreen = true.")
    if not found.identity_gamma_table:
        faults.append(
            "Two monitors mirror the picture: give the observer's as screen in the rig file."
            if found.mirrored
            else "The card's gamma table cannot be set to identity: use Xorg on Linux."
        )
    return faults
