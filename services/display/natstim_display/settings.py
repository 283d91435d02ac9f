"""What a rig file says: one screen, and the devices around it."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from natstim.common.settings import Settings
from natstim.errors import InputError

Pixels = Annotated[int, Field(ge=64, le=16384)]
Corner = Literal["top-left", "top-right", "bottom-left", "bottom-right"]
IdentityTable = Literal["full", "halfway", "i/256", "i/n", "(i+1)/n"]

USUAL_REFRESH_HZ = 60.0
"""For a screen that has no rate of its own: a simulated one, or one timed by the clock."""


class RigSettings(Settings):
    """The defaults describe a laptop. docs/rig.md explains each key."""

    screen: int | None = Field(None, ge=0)
    """The monitor's number, from 0. By default the primary one."""
    width_cm: float = Field(30, ge=1, le=2000)
    """The width of the whole picture."""
    distance_cm: float = Field(50, ge=1, le=5000)
    """From the eye to the screen."""
    resolution: tuple[Pixels, Pixels] | None = None
    """[width, height] in pixels. If given, the screen must match."""
    refresh_hz: float | None = Field(None, ge=20, le=500)
    """If given, the screen must match to 2%."""
    vsync: bool = True
    """With false, the clock keeps time, and onsets may be a frame or more off."""
    fullscreen: bool = True
    """With false, a window of size resolution opens."""
    keep_open: bool = False
    """Keep the screen black between sessions."""
    font: Path | None = None
    """A TrueType or OpenType file, tried before DejaVu Sans and the system's fonts."""

    encoding: str = "8-bit"
    """8-bit, 10-bit, bit-stealing, mono++, m16 or videoswitcher."""
    dither: bool = False
    """Noisy-bit dither, for 8-bit."""
    blue_to_red: float = Field(128, ge=16, le=255)
    """The ratio measured for a VideoSwitcher."""
    gamma: float = Field(2.2, ge=1, le=4)
    """What an 8-bit screen with no calibration is taken to have."""
    gamma_table: IdentityTable | None = None
    """The ramp that leaves pixels unchanged on this card. By default it is chosen for you."""
    calibration_days: int = Field(90, ge=1)
    """The age at which a calibration fails `natstim check`."""
    processor: str | None = None
    """bits#, datapixx, viewpixx or propixx."""
    processor_port: str | None = None
    """The serial port of a Bits#."""

    response: str = "keyboard"
    """keyboard, cedrus or responsepixx."""
    response_port: str | None = None
    """The serial port of a Cedrus pad. By default it is looked for."""
    buttons: dict[int, tuple[str, ...]] = Field(default_factory=dict)
    """For a number of options, their buttons in reading order."""
    square_buttons: tuple[str, str, str, str] | None = None
    """For four options that lie in a square. By default buttons.4."""

    photometer: str | None = None
    """ls-100, ls-110, colorcal, pr-655 or pr-670."""
    photometer_port: str | None = None
    """The photometer's serial port."""

    markers: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """A table for each marker output: serial, cedrus, pixel or lsl."""
    gaze: dict[str, Any] = Field(default_factory=dict)
    """Where gaze comes from, for fixation control."""

    tones: bool = True
    """With false, feedback is a word on the screen."""
    photodiode: Corner | None = None
    """The corner for a square that is white while a stimulus is up."""
    photodiode_cm: float = Field(1.5, gt=0, le=20)
    """The width of that square."""
    light_sensor: int | None = Field(None, ge=1, le=4)
    """The StimTracker's input whose light sensor sits on that square."""
    light_sensor_port: str | None = None
    """The StimTracker's serial port. By default it is looked for."""
    journal: Path | None = None
    """A file that gets a line of JSON for each event."""
    simulation_speed: float | None = Field(None, ge=0.01)
    """The most simulated seconds to a real one. By default there is no limit."""

    @field_validator("encoding", "processor", "response", "photometer")
    @classmethod
    def _any_case(cls, name: str | None) -> str | None:
        return name and name.lower()

    @field_validator("buttons")
    @classmethod
    def _one_button_each(cls, table: dict[int, tuple[str, ...]]) -> dict[int, tuple[str, ...]]:
        return {count: _different(count, names) for count, names in table.items()}

    @field_validator("square_buttons")
    @classmethod
    def _four_buttons(cls, names: tuple[str, ...] | None) -> tuple[str, ...] | None:
        return names and _different(4, names)

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.dither and self.encoding != "8-bit":
            raise InputError(f'dither goes with encoding = "8-bit", not {self.encoding!r}.')
        if self.light_sensor and not self.photodiode:
            raise InputError('light_sensor needs a square to look at: photodiode = "top-left".')
        if not self.fullscreen and not self.resolution:
            raise InputError("fullscreen = false needs the window's size: resolution = [W, H].")
        return self

    def ports(self) -> list[str]:
        """Every serial port that the file gives to a device."""
        own = (
            self.response_port,
            self.processor_port,
            self.photometer_port,
            self.light_sensor_port,
        )
        markers = (table.get("port") for table in self.markers.values())
        return [str(port) for port in (*own, *markers) if port]


def _different(count: int, names: tuple[str, ...]) -> tuple[str, ...]:
    lowered = tuple(map(str.lower, names))
    if not len(set(lowered)) == len(names) == count:
        raise InputError(f"{count} alternatives need {count} different buttons: {lowered}.")
    return lowered
