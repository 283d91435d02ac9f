"""A screen's luminance as a function of its drive, and the inverse."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator

from natstim.errors import InputError

POINTS = 1025


class Curve(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    luminances: tuple[float, ...] = Field(min_length=2, max_length=65_536)
    """At evenly spaced drive levels from 0 to 1; straight between them."""

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if min(np.diff(self.luminances)) < 0 or self.white <= self.black:
            raise InputError("A calibration's luminance must rise with the drive level.")
        return self

    @classmethod
    def power(cls, gamma: float) -> Curve:
        """What an unmeasured screen is taken to do. With a gamma of 1, nothing is corrected."""
        return cls(luminances=tuple(np.linspace(0, 1, POINTS) ** gamma))

    @property
    def black(self) -> float:
        return self.luminances[0]

    @property
    def white(self) -> float:
        return self.luminances[-1]

    def luminance(self, drive: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(np.interp(np.asarray(drive, float), self._levels(), self.luminances))

    def drive(self, share: ArrayLike) -> NDArray[np.float64]:
        """The level that gives this share of the range from black to white."""
        luminance = self.black + np.asarray(share, float) * (self.white - self.black)
        level = np.interp(luminance, self.luminances, self._levels())
        # Below a CRT's cut-off many levels give black. Black itself gets the lowest.
        return np.asarray(np.where(luminance > self.black, level, 0), np.float64)

    def _levels(self) -> NDArray[np.float64]:
        return np.linspace(0, 1, len(self.luminances))
