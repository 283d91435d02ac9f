"""Which files are images, and which reader each needs."""

from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from PIL import Image, UnidentifiedImageError

from natstim.errors import InputError, check_choice
from natstim.images import readers
from natstim.images.curves import TRANSFERS, Curve
from natstim.images.stored import Stored, check_layout

_SUFFIXES: dict[Callable[[Path], Stored], str] = {
    readers.van_hateren: "iml imc",
    readers.numpy_array: "npy",
    readers.tiff: "tif tiff",
    readers.everyday: "png jpg jpeg jpe jfif mpo bmp webp gif tga pgm pbm",
    readers.netpbm: "ppm pnm pam pfm",
    readers.radiance: "hdr",
    readers.heif: "heic heif hif",
    readers.openexr: "exr",
    readers.camera_raw: "dng cr2 cr3 crw nef nrw arw srf sr2 raf orf rw2 rwl raw pef srw mrw dcr "
    "kdc erf mef mos 3fr fff iiq",
}
READERS = {f".{suffix}": read for read, names in _SUFFIXES.items() for suffix in names.split()}
# What the extra `photos` installs.
_MODULES: dict[Callable[[Path], Stored], str] = {
    readers.heif: "pillow_heif",
    readers.openexr: "OpenEXR",
    readers.camera_raw: "rawpy",
}
# Photographs that no library here reads with their full depth and curve.
UNREADABLE = {
    f".{suffix}"
    for suffix in "avif jxl jp2 j2k jpx jpf jxr psd psb xcf x3f gpr pcd pcx ras sgi dpx".split()  # noqa: SIM905
}


def check_transfer(name: str) -> str:
    return check_choice("transfer", name.lower(), ("auto", *TRANSFERS))


def check_readable(path: Path) -> None:
    """Refuse, by its name alone, a file that this installation cannot read."""
    suffix = path.suffix.lower()
    if suffix in UNREADABLE:
        raise InputError(
            f"{path} is a picture in a format that natstim cannot read. "
            f"Convert the {suffix} files to TIFF or PNG, or move them away."
        )
    if suffix not in READERS:
        raise InputError(f"{path} is not of a known image type. Allowed: {', '.join(READERS)}.")
    if (module := _MODULES.get(READERS[suffix])) and not find_spec(module):
        raise InputError(
            f'Reading {path} needs the extra `photos`. In the clone: pip install ".[photos]"'
        )


def read_stored(path: Path) -> Stored:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    check_readable(path)
    try:
        stored = READERS[path.suffix.lower()](path)
        check_layout(stored.values)
    except Exception as error:  # Each decoder has its own errors for a damaged file.
        unknown = isinstance(error, UnidentifiedImageError)
        reason = "it is not an image" if unknown else " ".join(str(error).split()).rstrip(".")
        raise InputError(f"Cannot read the image {path}: {reason}. Repair or remove it.") from None
    return stored


def reads_differently(path: Path, transfer: str) -> bool:
    """Whether natstim 0.1 took other luminances from this file. Only its tags are read."""
    curve: Curve | None = None
    # A damaged file is reported when its pixels are read.
    with suppress(Exception):
        if READERS[path.suffix.lower()] is readers.everyday:
            with Image.open(path) as image:
                curve = readers.stated_curve(image)
        elif READERS[path.suffix.lower()] is readers.tiff:
            import tifffile

            with tifffile.TiffFile(path) as file:
                page, bits, curve = readers.describe_tiff(file)
                inverted_alpha = page.photometric == 0 and page.samplesperpixel > 1
                if page.offset != file.pages.first.offset or 8 < bits < 16 or inverted_alpha:
                    return True
    return transfer == "auto" and bool(curve and not any(map(curve.reads_as, TRANSFERS.values())))
