"""A calibration as it is stored, and recorded with each session."""

import json
from typing import Annotated

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError

from natstim.calibration.curve import Curve
from natstim.errors import InputError

FORMAT_VERSION = 2
"""Version 1 has no `number`, and a date from the clock of the PC that ran `natstim calibrate`."""
MAX_READINGS = 400_000
"""Room for five readings of each of 65,536 codes."""

Reading = tuple[Annotated[float, Field(ge=0, le=1)], float]
"""A level from 0 to 1, and the luminance that it gave in cd/m²."""


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class ScreenMode(_Record):
    """What was measured. A calibration holds only while all of this stays the same."""

    simulated: bool
    encoding: str
    screen: int | None
    resolution: tuple[int, int]
    refresh_hz: float | None
    blue_to_red: float


class Verification(_Record):
    """Readings at one place, with the correction on."""

    place_deg: tuple[float, float]
    readings: tuple[Reading, ...]
    nonlinearity: float
    """The farthest that a level's mean is from the best straight line, as a share of the range."""
    white: float


class Calibration(_Record):
    version: int = FORMAT_VERSION
    id: str = Field(pattern=r"^[0-9A-Za-z-]{1,64}$")
    date: AwareDatetime
    """When the rig stored it, by the rig's clock."""
    number: int = Field(0, ge=0)
    """Counts the calibrations that the rig has stored. It orders them, since any clock may err."""
    mode: ScreenMode
    measured_hz: float | None = Field(None, gt=0)
    """The screen's refresh rate when the rig stored it, if the mode states none."""
    source: str
    """The photometer, or where else the readings came from."""
    model: str
    """The form of the fitted curve."""
    readings: tuple[Reading, ...] = Field(max_length=MAX_READINGS)
    curve: Curve
    verifications: tuple[Verification, ...] = ()
    """The centre first. Empty if the calibration was not verified."""
    drift: float | None = None
    """How much white changed from the first reading to the last, as a share of it."""

    @classmethod
    def parse(cls, text: str | bytes, what: str) -> Calibration:
        try:
            fields = json.loads(text)
            if (version := fields["version"]) <= FORMAT_VERSION:
                return cls.model_validate(fields)
        except ValidationError as error:
            fault = error.errors()[0]
            where = ".".join(map(str, fault["loc"]))
            raise InputError(f"{what} is not a calibration ({where}: {fault['msg']}).") from None
        except ValueError, KeyError, TypeError, RecursionError:
            raise InputError(f"{what} is not a calibration.") from None
        raise InputError(
            f"{what} has format version {version}, and this natstim reads up to {FORMAT_VERSION}. "
            "Upgrade natstim."
        )
