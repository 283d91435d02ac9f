"""An image's stored numbers: upright, at full depth, and not yet decoded to light."""

from dataclasses import dataclass

from natstim.common.arrays import Array
from natstim.images.curves import Curve

MAX_PIXELS = 80_000_000


@dataclass(frozen=True)
class Stored:
    values: Array
    """(rows, columns), or with a last axis of grey, grey and alpha, RGB or RGBA."""
    curve: Curve | None = None
    """What the format or the file says that the values are, if anything."""
    white: int | None = None
    """Full scale, such as 4095 at 12 bits. By default that of 8- or 16-bit values, or else 1."""
    darkest: float = 2.0**-20
    """The share of the brightest level below which all is black."""


def check_layout(values: Array) -> None:
    if values.dtype.kind not in "fiub":
        raise ValueError(f"it holds {values.dtype}, not real numbers")
    if not values.size or values.ndim not in (2, 3) or values[0, 0].size > 4:
        raise ValueError(f"its shape is {values.shape}, not that of one grey or colour image")
    check_pixels(values.shape[0] * values.shape[1])


def check_pixels(pixels: int) -> None:
    if pixels > MAX_PIXELS:
        raise ValueError(f"it has {pixels:,} pixels, and the limit is {MAX_PIXELS:,}")


def upright(values: Array, orientation: int) -> Array:
    """Apply an EXIF or TIFF orientation, 1 to 8."""
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        values = values[:, ::-1]
    return values[::-1] if orientation in (3, 4, 7, 8) else values
