"""From degrees of visual angle to whole device pixels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from natstim.errors import InputError, check_range
from natstim_display.settings import RigSettings


def nearest(value: float) -> int:
    """Halves go up; `round` would send them to the even side."""
    return math.floor(value + 0.5)


class Box(NamedTuple):
    """In device pixels, from the top left of the screen."""

    left: int
    top: int
    width: int
    height: int

    @property
    def right(self) -> int:
        return self.left + self.width

    @property
    def bottom(self) -> int:
        return self.top + self.height

    def grown(self, by: int) -> Box:
        return Box(self.left - by, self.top - by, self.width + 2 * by, self.height + 2 * by)

    def overlaps(self, other: Box) -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom


@dataclass(frozen=True)
class Geometry:
    """A flat area of square pixels, seen from straight in front of its centre."""

    settings: RigSettings
    width: int
    height: int
    pixels_per_cm: float

    @property
    def whole(self) -> Box:
        return Box(0, 0, self.width, self.height)

    @property
    def photodiode(self) -> Box | None:
        if not (corner := self.settings.photodiode):
            return None
        side = max(1, nearest(self.settings.photodiode_cm * self.pixels_per_cm))
        left = 0 if corner.endswith("left") else self.width - side
        return Box(left, 0 if corner.startswith("top") else self.height - side, side, side)

    def pixels(self, size_deg: float) -> float:
        """The length that subtends this angle about the line of sight."""
        return 2 * self._distance * math.tan(math.radians(size_deg / 2))

    def degrees(self, pixels: float) -> float:
        return 2 * math.degrees(math.atan(pixels / 2 / self._distance))

    def box_at(self, x_deg: float, y_deg: float, width: int, height: int) -> Box:
        check_range("A place's x_deg", x_deg, -80, 80)
        check_range("A place's y_deg", y_deg, -80, 80)
        x, y = (self._distance * math.tan(math.radians(angle)) for angle in (x_deg, y_deg))
        left, top = (self.width - width) / 2 + x, (self.height - height) / 2 - y
        return Box(nearest(left), nearest(top), width, height)

    def centre_of(self, box: Box) -> tuple[float, float]:
        """In degrees, rightward and upward."""
        x, y = (box.left + box.right - self.width) / 2, (self.height - box.top - box.bottom) / 2
        return self.degrees(2 * x) / 2, self.degrees(2 * y) / 2

    def eccentricity(self, x: float, y: float) -> float:
        """Of a point given in device pixels from the top left, in degrees."""
        return self.degrees(2 * math.hypot(x - self.width / 2, y - self.height / 2)) / 2

    def check_fit(self, what: str, boxes: Sequence[Box]) -> None:
        across = max(max(self.width - 2 * box.left, 2 * box.right - self.width) for box in boxes)
        down = max(max(self.height - 2 * box.top, 2 * box.bottom - self.height) for box in boxes)
        if across > self.width or down > self.height:
            raise InputError(
                f"{what} do not fit the screen: they need {self.degrees(across):.1f}° × "
                f"{self.degrees(down):.1f}°, and it has {self.degrees(self.width):.1f}° × "
                f"{self.degrees(self.height):.1f}°. Make them smaller, or check width_cm and "
                "distance_cm in the rig file."
            )
        if (patch := self.photodiode) and any(patch.overlaps(box) for box in boxes):
            raise InputError(f"{what} do not fit beside the photodiode patch. Make either smaller.")

    @property
    def _distance(self) -> float:
        return self.settings.distance_cm * self.pixels_per_cm
