"""An image's stored numbers, to be changed and saved again with the same meaning."""

import io
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from PIL.PngImagePlugin import putchunk

from natstim.common.arrays import Array
from natstim.common.files import writing
from natstim.errors import InputError
from natstim.images.curves import usual_curve
from natstim.images.formats import read_stored

# The signature and the header chunk, which a profile must follow.
_PNG_HEAD_BYTES = 33


class ImageFile:
    def __init__(self, path: Path) -> None:
        stored = read_stored(path)
        values, curve, self._white = stored.values, stored.curve, stored.white
        self._values = np.atleast_3d(values.astype(np.float32) if values.dtype == bool else values)
        self._channels = 3 if self._values.shape[2] >= 3 else 1
        self.colours = self._values[..., : self._channels]
        """(rows, columns, 1 or 3), without transparency."""
        try:
            self._profile = curve.profile(self._channels == 3) if curve else None
        except ValueError as error:
            raise InputError(f"Cannot save a copy of {path}: {error}.") from None
        fits_png = self._values.dtype in (np.uint8, np.uint16)
        needs_no_profile = curve is None or curve.reads_as(usual_curve(values))
        self.suffixes = (".png",) * fits_png + (".tif", ".tiff") + (".npy",) * needs_no_profile

    def check_output(self, path: Path) -> None:
        if path.suffix.lower() not in self.suffixes:
            raise InputError(
                f"{path} cannot hold this image and its tone curve without loss. "
                f"Allowed: {', '.join(self.suffixes)}."
            )

    def save(self, colours: Array, path: Path, overwrite: bool) -> None:
        self.check_output(path)
        values = np.dstack([colours, self._values[..., self._channels :]])
        if self._values.dtype.kind != "f":
            limits = np.iinfo(self._values.dtype.name)
            # A depth such as 12 bits is widened to fill 16.
            values *= limits.max / (self._white or limits.max)
            values = np.rint(values).clip(limits.min, limits.max)
        alpha = ["unassalpha"] * (values.shape[2] - self._channels)
        values = (values[..., 0] if values.shape[2] == 1 else values).astype(self._values.dtype)
        with writing(path, overwrite, private=False) as scratch, scratch.open("wb") as file:
            if path.suffix.lower() == ".png":
                file.write(_png(values, self._profile))
            elif path.suffix.lower() == ".npy":
                np.save(file, values)
            else:
                kind = "rgb" if self._channels == 3 else "minisblack"
                tifffile.imwrite(
                    file, values, photometric=kind, extrasamples=alpha, iccprofile=self._profile
                )


def read_mask(path: Path, shape: tuple[int, ...]) -> Array:
    """(rows, columns): True where a picture is nearer its brightest value than black."""
    values = np.atleast_3d(read_stored(path).values)
    if values.shape[:2] != shape:
        raise InputError(f"The mask {path} is {values.shape[:2]} pixels, and the image {shape}.")
    brightness = values[..., : 3 if values.shape[2] >= 3 else 1].max(axis=2).astype(np.float32)
    if values.shape[2] in (2, 4):
        brightness *= values[..., -1]
    mask: Array = brightness > brightness.max() / 2
    if not mask.any():
        raise InputError(f"The mask {path} is all black. Paint the missing pixels white.")
    return mask


def _png(values: Array, profile: bytes | None) -> bytes:
    """Pillow cannot write 16-bit colour, and imagecodecs cannot write a profile."""
    plain, chunk = bytes(imagecodecs.png_encode(np.ascontiguousarray(values))), io.BytesIO()
    if profile:
        putchunk(chunk, b"iCCP", b"ICC profile\0\0" + zlib.compress(profile))
    return plain[:_PNG_HEAD_BYTES] + chunk.getvalue() + plain[_PNG_HEAD_BYTES:]
