"""A reader for each kind of image file. Each imports its library only when it is needed."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import ExifTags, Image

from natstim.images import curves
from natstim.images.curves import LINEAR, SRGB, Curve
from natstim.images.stored import Stored, check_layout, check_pixels, upright

if TYPE_CHECKING:
    import tifffile

VAN_HATEREN_SHAPE = (1024, 1536)
# The camera filled the outer columns with a constant.
VAN_HATEREN_BORDER = 2
# The sun may be 10⁹ times as bright as the shadows in the same picture.
HDR_DARKEST = 2.0**-40
_JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


def van_hateren(path: Path) -> Stored:
    expected = 2 * VAN_HATEREN_SHAPE[0] * VAN_HATEREN_SHAPE[1]
    if (size := path.stat().st_size) != expected:
        raise ValueError(f"it has {size:,} bytes, and a van Hateren image has {expected:,}")
    inside = slice(VAN_HATEREN_BORDER, -VAN_HATEREN_BORDER)
    values = np.fromfile(path, ">u2").reshape(VAN_HATEREN_SHAPE)
    return Stored(values[inside, inside].astype(np.uint16), LINEAR)


def numpy_array(path: Path) -> Stored:
    mapped = np.load(path, mmap_mode="r", allow_pickle=False)
    check_layout(mapped)
    return Stored(mapped.astype(mapped.dtype.newbyteorder("="), subok=False))


def tiff(path: Path) -> Stored:
    import tifffile

    kinds = tifffile.PHOTOMETRIC
    with tifffile.TiffFile(path) as file:
        page, bits, curve = describe_tiff(file)
        check_pixels(page.imagelength * page.imagewidth)
        plain = page.photometric in (kinds.MINISBLACK, kinds.MINISWHITE, kinds.RGB)
        if page.offset == file.pages.first.offset and (bits == 1 or (bits <= 8 and not plain)):
            return everyday(path)
        if not plain and (page.photometric, page.compression) != (kinds.YCBCR, 7):
            raise ValueError("at more than 8 bits, or behind a preview, it must be grey or RGB")
        values = page.asarray()
        if page.axes.startswith("S"):
            values = np.moveaxis(values, 0, -1)
        if page.photometric == kinds.MINISWHITE:
            grey = np.atleast_3d(values)[..., 0]
            grey[:] = (1 if values.dtype.kind == "f" else 2**bits - 1) - grey
        # Wider integers are counts in any unit, unless a curve needs their full scale.
        scaled = values.dtype.kind == "u" and (bits <= 16 or (curve and not curve.is_linear))
        first = file.pages.first.tags.valueof("Orientation", 1)
        orientation = page.tags.valueof("Orientation", first)
        return Stored(upright(values, orientation), curve, 2**bits - 1 if scaled else None)


def describe_tiff(file: tifffile.TiffFile) -> tuple[tifffile.TiffPage, int, Curve | None]:
    """The largest page, since the first may be a preview; its bit depth; and its curve."""
    series = max(file.series, key=lambda each: each.keyframe.imagelength * each.keyframe.imagewidth)
    if len(series.pages) > 1:
        raise ValueError("it is a stack of images, which must be saved one to a file")
    page = series.keyframe
    # Channels of unequal depth are widened to 8 bits as they are read.
    bits = page.bitspersample if isinstance(page.bitspersample, int) else 8
    return page, bits, curves.from_profile(page.iccprofile or file.pages.first.iccprofile)


def everyday(path: Path) -> Stored:
    """PNG, JPEG and their like, told apart by their contents."""
    data = path.read_bytes()
    if (at := _jpeg_depth_place(data)) and data[at] != 8:
        return _deep_jpeg(data, at)
    # Given a path, Pillow maps the file into memory, and then garbles a rotated TIFF.
    with Image.open(io.BytesIO(data)) as image:
        check_pixels(image.width * image.height)
        # Pillow keeps only the high byte of 16-bit colour.
        if image.format == "PNG" and str(image.tile[0].args).endswith(";16B"):
            import imagecodecs

            values = imagecodecs.png_decode(data)
        elif image.format == "PPM" and image.mode == "I":
            values = np.asarray(image, dtype=np.uint16)
        elif image.mode.startswith(("I", "F")):
            values = np.asarray(image)
        else:
            mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
            values = np.asarray(image.convert(mode + "A" * image.has_transparency_data))
        return Stored(upright(values, _orientation(image)), stated_curve(image))


def stated_curve(image: Image.Image) -> Curve | None:
    if curve := curves.from_profile(image.info.get("icc_profile")):
        return curve
    if "srgb" in image.info:
        return SRGB
    return curves.from_gamma(1 / image.info["gamma"]) if image.info.get("gamma") else None


def _orientation(image: Image.Image) -> Any:
    return image.getexif().get(ExifTags.Base.Orientation, 1)


def _jpeg_depth_place(data: bytes) -> int | None:
    """Where a JPEG file gives its bit depth, which no decoder reports."""
    at = 2 if data.startswith(b"\xff\xd8") else len(data)
    while at + 4 < len(data) and data[at] == 0xFF:
        if data[at + 1] in _JPEG_FRAME_MARKERS:
            return at + 4
        at += 2 + int.from_bytes(data[at + 2 : at + 4])
    return None


def _deep_jpeg(data: bytes, at: int) -> Stored:
    import imagecodecs

    # Pillow reads the tags only of a file that claims 8 bits.
    with Image.open(io.BytesIO(data[:at] + b"\x08" + data[at + 1 :])) as tags:
        check_pixels(tags.width * tags.height)
        if tags.mode == "CMYK":
            raise ValueError("at more than 8 bits it must be grey or RGB")
        values = upright(imagecodecs.jpeg8_decode(data), _orientation(tags))
        return Stored(values, stated_curve(tags) or SRGB, 2 ** data[at] - 1)


def netpbm(path: Path) -> Stored:
    from netpbmfile import NetpbmFile

    with NetpbmFile(path) as file:
        check_pixels(file.width * file.height)
        if file.frames > 1:
            raise ValueError("it is a stack of images, which must be saved one to a file")
        values = file.asarray()
        values = values.astype(values.dtype.newbyteorder("="))
        if values.dtype.kind == "f":
            # A PFM file's rows run upwards.
            return Stored(values[::-1], LINEAR, darkest=HDR_DARKEST)
        if values.dtype == bool:
            return everyday(path)
        return Stored(values, white=file.maxval)


def radiance(path: Path) -> Stored:
    import imagecodecs

    return Stored(imagecodecs.rgbe_decode(path.read_bytes()), LINEAR, darkest=HDR_DARKEST)


def heif(path: Path) -> Stored:
    from pillow_heif import open_heif

    # The decoder turns the image upright itself.
    image = open_heif(path, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    check_pixels(image.size[0] * image.size[1])
    curve = curves.from_profile(image.info.get("icc_profile"))
    if curve is None and (codes := image.info.get("nclx_profile")):
        curve = curves.from_code_points(codes["transfer_characteristics"], codes["color_primaries"])
    return Stored(np.array(image), curve or SRGB, 2 ** image.info["bit_depth"] - 1)


def camera_raw(path: Path) -> Stored:
    """Demosaiced and white-balanced as shot, with no tone curve and no brightening."""
    import rawpy

    with path.open("rb") as file, rawpy.imread(file) as raw:
        check_pixels(raw.sizes.width * raw.sizes.height)
        values = raw.postprocess(
            gamma=(1, 1),
            no_auto_bright=True,
            adjust_maximum_thr=0,
            use_camera_wb=True,
            output_bps=16,
        )
    return Stored(values, LINEAR)


def openexr(path: Path) -> Stored:
    import OpenEXR

    header = OpenEXR.File(str(path), header_only=True).header()
    low, high = header["dataWindow"]
    check_pixels(int(np.prod(high - low + 1, dtype=np.int64)))
    channels = OpenEXR.File(str(path), separate_channels=True).channels()
    names = "RGB" if set("RGB") <= set(channels) else "Y"
    if names[0] not in channels:
        raise ValueError(f"it has the channels {', '.join(channels)}, and needs R, G and B, or Y")
    values = np.dstack([channels[name].pixels for name in names + "A" * ("A" in channels)])
    curve = LINEAR.with_primaries(tuple(header.get("chromaticities", curves.SRGB_PRIMARIES)))
    return Stored(values.astype(np.float32), curve, darkest=HDR_DARKEST)
