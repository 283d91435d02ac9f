"""The same picture, saved in the ways that people save pictures, gives the same luminance."""

import hashlib
import sys

import imagecodecs
import numpy as np
import OpenEXR
import pillow_heif
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ExifTags, Image, ImageOps, PngImagePlugin

from natstim.errors import InputError
from natstim.images import Corpus, read_luminance

GREY = np.random.default_rng(0).integers(256, size=(12, 20), dtype=np.uint8)
DEEP = np.array([[0, 255, 256, 32768, 65535]] * 6, dtype=np.uint16)


def stacked(values, channels):
    """Grey as grey and alpha, RGB or RGBA."""
    opaque = np.full_like(values, np.iinfo(values.dtype).max)
    return np.dstack([values] * (1 if channels == 2 else 3) + [opaque] * (channels % 2 == 0))


def with_palette(path):
    image = Image.fromarray(255 - GREY).convert("P")
    image.putpalette(np.arange(255, -1, -1, dtype=np.uint8).repeat(3).tobytes())
    image.save(path)


def save_heic(path, values, **options):
    mode = "RGB" if values.dtype == np.uint8 else "RGB;16"
    image = pillow_heif.from_bytes(mode, values.shape[1::-1], values.tobytes())
    image.save(path, quality=-1, chroma=444, matrix_coefficients=0, **options)


EIGHT_BIT = {
    "upper.PNG": lambda path: Image.fromarray(GREY).save(path),
    "rgb.png": lambda path: Image.fromarray(stacked(GREY, 3)).save(path),
    "rgba.png": lambda path: Image.fromarray(stacked(GREY, 4)).save(path),
    "alpha.png": lambda path: Image.fromarray(stacked(GREY, 2)).save(path),
    "palette.png": with_palette,
    "palette.tif": with_palette,
    "lzw.tiff": lambda path: Image.fromarray(GREY).save(path, compression="tiff_lzw"),
    "white-is-zero.tif": lambda path: tifffile.imwrite(path, 255 - GREY, photometric="miniswhite"),
    "grey.bmp": lambda path: Image.fromarray(GREY).save(path),
    "grey.pgm": lambda path: Image.fromarray(GREY).save(path),
    "colour.ppm": lambda path: Image.fromarray(stacked(GREY, 3)).save(path),
    "grey.gif": lambda path: Image.fromarray(GREY).save(path),
    "lossless.heic": lambda path: save_heic(path, stacked(GREY, 3)),
    "lossless.webp": lambda path: Image.fromarray(GREY).save(path, lossless=True),
    "really-png.jpg": lambda path: Image.fromarray(GREY).save(path, format="PNG"),
    "bytes.npy": lambda path: np.save(path, GREY),
}
SIXTEEN_BIT = {
    "grey.png": lambda path: Image.fromarray(DEEP).save(path),
    "alpha.png": lambda path: path.write_bytes(imagecodecs.png_encode(stacked(DEEP, 2))),
    "rgb.png": lambda path: path.write_bytes(imagecodecs.png_encode(stacked(DEEP, 3))),
    "rgba.png": lambda path: path.write_bytes(imagecodecs.png_encode(stacked(DEEP, 4))),
    "grey.pgm": lambda path: Image.fromarray(DEEP).save(path),
    "colour.ppm": lambda path: path.write_bytes(
        b"P6 # scan\n5 6 65535\n" + stacked(DEEP, 3).astype(">u2").tobytes()
    ),
    "plain.ppm": lambda path: path.write_text(
        "P3 5 6 65535 " + " ".join(map(str, stacked(DEEP, 3).ravel())) + "\n"
    ),
    "big-endian.tif": lambda path: tifffile.imwrite(path, DEEP, byteorder=">"),
    "white-is-zero.tif": lambda path: tifffile.imwrite(path, ~DEEP, photometric="miniswhite"),
    "rgb.tif": lambda path: tifffile.imwrite(path, stacked(DEEP, 3), compression="lzw"),
    "planes.tif": lambda path: tifffile.imwrite(
        path, np.stack([DEEP] * 3), photometric="rgb", planarconfig="separate"
    ),
    "float.tif": lambda path: tifffile.imwrite(path, (DEEP / 65535).astype(np.float32)),
    "big-endian.npy": lambda path: np.save(path, DEEP.astype(">u2")),
    "float.npy": lambda path: np.save(path, np.asfortranarray(DEEP / 65535)),
}


@pytest.mark.parametrize("name", EIGHT_BIT)
def test_eight_bit_files_give_the_same_patches(tmp_path, name):
    Image.fromarray(GREY).save(tmp_path / "plain.png")
    EIGHT_BIT[name](tmp_path / name)
    plain, other = (Corpus(tmp_path / each).patches(3, 50) for each in ("plain.png", name))
    assert_array_equal(other, plain)


@pytest.mark.parametrize("name", SIXTEEN_BIT)
def test_sixteen_bits_are_never_cut_to_eight(tmp_path, name):
    SIXTEEN_BIT[name](tmp_path / name)
    assert_allclose(
        read_luminance(tmp_path / name), [[0, 0.003891, 0.003906, 0.500008, 1]] * 6, atol=1e-6
    )


def test_srgb_is_decoded_before_the_channels_are_weighed(tmp_path):
    colours = [[[255, 0, 0], [0, 255, 0], [0, 0, 255], [128] * 3, [10] * 3]]
    Image.fromarray(np.array(colours, dtype=np.uint8)).save(path := tmp_path / "colours.png")
    assert_allclose(read_luminance(path), [[0.2126, 0.7152, 0.0722, 0.21586, 0.003035]], rtol=1e-4)
    assert read_luminance(path, "linear")[0, 3] == pytest.approx(128 / 255)


@pytest.mark.parametrize(
    ("chunk", "content", "middle"),
    [
        (b"sRGB", b"\0", 0.21405),
        (b"gAMA", (45455).to_bytes(4), 0.5**2.2),
        (b"gAMA", (55556).to_bytes(4), 0.5**1.8),
        (b"gAMA", (100_000).to_bytes(4), 0.5),
    ],
)
def test_a_png_that_declares_its_transfer_is_believed(tmp_path, chunk, content, middle):
    (info := PngImagePlugin.PngInfo()).add(chunk, content)
    Image.fromarray(DEEP).save(tmp_path / "declared.png", pnginfo=info)
    assert read_luminance(tmp_path / "declared.png")[0, 3] == pytest.approx(middle, abs=1e-4)


@pytest.mark.parametrize(
    ("profile", "middle"),
    [
        (imagecodecs.cms_profile("srgb"), 0.21405),
        (imagecodecs.cms_profile("gray", gamma=2.2), 0.5**2.2),
        (imagecodecs.cms_profile("gray", gamma=1.0), 0.5),
        (b"damaged" * 30, 0.5),
    ],
    ids=["srgb", "gamma", "linear", "damaged"],
)
def test_an_editors_sixteen_bit_export_is_read_by_its_profile(tmp_path, profile, middle):
    tifffile.imwrite(tmp_path / "export.tif", stacked(DEEP, 3), iccprofile=profile)
    Image.fromarray(DEEP).save(tmp_path / "export.png", icc_profile=profile)
    for name in "export.tif", "export.png":
        assert read_luminance(tmp_path / name)[0, 3] == pytest.approx(middle, abs=1e-4)


def test_a_four_bit_tiff_reaches_white(tmp_path):
    tifffile.imwrite(tmp_path / "coarse.tif", np.full((8, 8), 15, np.uint8), bitspersample=4)
    assert_allclose(read_luminance(tmp_path / "coarse.tif"), 1)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("suffix", "mode"), [("jpg", "L"), ("png", "L"), ("tif", "L"), ("tif", "P"), ("tif", "CMYK")]
)
def test_exif_rotation_is_applied_once(tmp_path, suffix, mode, orientation):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = orientation
    Image.fromarray(GREY).convert(mode).save(path := tmp_path / f"turned.{suffix}", exif=exif)
    with path.open("rb") as file, Image.open(file) as image:
        expected = np.asarray(ImageOps.exif_transpose(image).convert("L"))
    assert expected.shape == (GREY.shape if orientation < 5 else GREY.T.shape)
    assert_allclose(read_luminance(path, "linear"), expected / 255)


def test_van_hateren_files_are_big_endian_linear_and_lose_their_border(tmp_path):
    values = np.arange(1024 * 1536).reshape(1024, 1536) % 15_333
    values.astype(">u2").tofile(tmp_path / "imk00001.IML")
    assert_allclose(read_luminance(tmp_path / "imk00001.IML"), values[2:-2, 2:-2] / 65535)


def cut_short(path):
    Image.fromarray(np.tile(GREY, (20, 20))).save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


BROKEN = {
    "empty.png": (lambda path: path.touch(), "Cannot read"),
    "text.tif": (lambda path: path.write_text("not an image"), "Cannot read"),
    "cut.jpg": (cut_short, "truncated"),
    "cut.png": (cut_short, "truncated"),
    "cut.tif": (cut_short, "Cannot read"),
    **dict.fromkeys(
        ["text.heic", "text.nef", "text.exr", "text.ppm", "text.hdr"],
        (lambda path: path.write_text("not an image" * 20), "Cannot read"),
    ),
    "short.iml": (lambda path: path.write_bytes(bytes(100)), "3,145,728"),
    "stack.npy": (lambda path: np.save(path, np.ones((9, 9, 9))), "shape"),
    "stack.tif": (lambda path: tifffile.imwrite(path, np.stack([DEEP] * 6)), "stack"),
    "pickle.npy": (lambda path: np.save(path, np.full((9, 9), None)), "Cannot read"),
    "nan.npy": (lambda path: np.save(path, np.full((9, 9), np.nan)), "NaN"),
    "logs.npy": (lambda path: np.save(path, GREY - 128.0), "negative"),
    "huge.png": (lambda path: Image.new("1", (9000, 9000)).save(path), "limit is 80,000,000"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_is_named_with_its_fault(tmp_path, name):
    write, fault = BROKEN[name]
    Image.fromarray(GREY).save(tmp_path / "sound.png")
    write(tmp_path / name)
    with pytest.raises(InputError, match=fault) as error:
        Corpus(tmp_path).patches(3, 100)
    assert name in str(error.value)


SRGB_PROFILE = imagecodecs.cms_profile("srgb")
RAMP = np.tile(np.linspace(0, 1, 64), (48, 1))


def srgb(values):
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


@pytest.mark.parametrize("bits", [3, 4, 6, 10, 12, 14, 16, 32])
@pytest.mark.parametrize("photometric", ["minisblack", "miniswhite"])
def test_a_tiff_of_any_depth_has_the_same_white_and_transparency(tmp_path, bits, photometric):
    white = 2**bits - 1
    levels = np.rint(RAMP * white)
    alpha = np.where(RAMP < 0.5, 0, white)
    grey = levels if photometric == "minisblack" else white - levels
    tifffile.imwrite(
        path := tmp_path / "ramp.tif",
        np.dstack([grey, alpha]).astype(np.min_scalar_type(white)),
        bitspersample=bits,
        photometric=photometric,
        extrasamples=["unassalpha"],
        iccprofile=SRGB_PROFILE,
    )
    assert_allclose(read_luminance(path), srgb(levels / white))
    assert_array_equal(Corpus(path).picture(0).opaque, RAMP >= 0.5)


def test_a_sixteen_bit_png_may_name_a_transparent_level(tmp_path):
    Image.fromarray(DEEP).save(path := tmp_path / "keyed.png", transparency=256)
    assert_array_equal(Corpus(path).picture(0).opaque, DEEP != 256)


def with_preview(path, subifds=1):
    with tifffile.TiffWriter(path) as file:
        file.write(GREY[::4, ::4], subfiletype=subifds, subifds=subifds, metadata=None)
        file.write(GREY, metadata=None)


@pytest.mark.parametrize("subifds", [0, 1])
def test_a_preview_is_not_taken_for_the_picture(tmp_path, subifds):
    with_preview(tmp_path / "scan.tif", subifds)
    assert_allclose(read_luminance(tmp_path / "scan.tif"), srgb(GREY / 255))


def test_twelve_bit_jpeg_and_ppm_reach_white(tmp_path):
    levels = np.rint(4095 * RAMP).astype(np.uint16)
    (tmp_path / "a.jpg").write_bytes(imagecodecs.jpeg8_encode(levels, 100, bitspersample=12))
    assert_allclose(read_luminance(tmp_path / "a.jpg"), srgb(RAMP), atol=2e-3)
    (tmp_path / "a.ppm").write_bytes(b"P6 64 48 4095\n" + levels.repeat(3).astype(">u2").tobytes())
    assert_allclose(read_luminance(tmp_path / "a.ppm"), RAMP, atol=2e-4)


def test_a_wide_gamut_profile_gives_its_own_curve_and_luminances(tmp_path):
    colours = np.array([[[255, 0, 0], [0, 255, 0], [0, 0, 255], [128] * 3]], np.uint8)
    profile = imagecodecs.cms_profile("adobergb")
    Image.fromarray(colours).save(path := tmp_path / "adobe.png", icc_profile=profile)
    # From the Adobe RGB (1998) specification.
    expected = [[0.29734, 0.62736, 0.07529, (128 / 255) ** (563 / 256)]]
    assert_allclose(read_luminance(path), expected, atol=2e-4)
    assert np.isfinite(next(Corpus(path).images())).all()


@pytest.mark.parametrize(
    ("transfer", "level", "light"),
    # sRGB's middle grey; then the reference white of ITU-R BT.2408, in PQ and in HLG.
    [(13, 0.5, 0.214), (16, 0.58, 0.0203), (18, 0.75, 0.265)],
)
def test_a_ten_bit_heic_is_read_by_its_stated_curve(tmp_path, transfer, level, light):
    values = np.full((16, 16, 3), round(level * 1023) << 6, np.uint16)
    values[:, :8] = 0
    save_heic(path := tmp_path / "a.heic", values, transfer_characteristics=transfer)
    assert read_luminance(path)[0, -1] == pytest.approx(light, rel=0.012)
    assert np.isfinite(next(Corpus(path).images())).all()


def test_a_heic_is_turned_upright_once(tmp_path):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    save_heic(path := tmp_path / "a.heic", stacked(GREY, 3), exif=exif.tobytes())
    assert_allclose(read_luminance(path), srgb(np.rot90(GREY, -1) / 255))


def test_a_raw_file_is_linear_above_its_black_level_and_not_brightened(tmp_path):
    light = 0.05 + 0.4 * RAMP
    tags = [
        (33421, "H", 2, (2, 2)),  # CFARepeatPatternDim
        (33422, "B", 4, (0, 1, 1, 2)),  # CFAPattern
        (50706, "B", 4, (1, 4, 0, 0)),  # DNGVersion
        (50714, "H", 1, 512),  # BlackLevel
        (50717, "H", 1, 16383),  # WhiteLevel
        (50728, "2I", 3, (1, 1) * 3),  # AsShotNeutral
    ]
    sensor = np.rint(512 + light * (16383 - 512)).astype(np.uint16)
    tifffile.imwrite(path := tmp_path / "a.DNG", sensor, photometric="cfa", extratags=tags)
    assert_allclose(read_luminance(path)[4:-4, 4:-4], light[4:-4, 4:-4], rtol=5e-3)


HIGH_RANGE = {
    "rgb.exr": lambda path, light: OpenEXR.File({}, dict.fromkeys("RGB", light)).write(str(path)),
    "grey.exr": lambda path, light: OpenEXR.File({}, {"Y": light}).write(str(path)),
    "a.pfm": lambda path, light: Image.fromarray(light).save(path),
    "a.hdr": lambda path, light: path.write_bytes(imagecodecs.rgbe_encode(np.dstack([light] * 3))),
}


@pytest.mark.parametrize("name", HIGH_RANGE)
def test_high_dynamic_range_keeps_its_shadows_beside_the_sun(tmp_path, name):
    light = np.geomspace(1e-3, 1e6, 1200, dtype=np.float32).reshape(30, 40)
    HIGH_RANGE[name](tmp_path / name, light)
    assert_allclose(read_luminance(tmp_path / name), light, rtol=0.01)
    assert_allclose(next(Corpus(tmp_path / name).images()), np.log(light), atol=0.03)


def test_a_folder_with_photographs_that_cannot_be_read_is_refused(tmp_path, monkeypatch):
    Image.fromarray(GREY).save(tmp_path / "one.jpg")
    (tmp_path / "notes.txt").touch()
    (other := tmp_path / "two.AVIF").touch()
    with pytest.raises(InputError, match=r"two.AVIF .*Convert"):
        Corpus(tmp_path)
    other.rename(tmp_path / "two.cr3")
    monkeypatch.setitem(sys.modules, "rawpy", None)
    with pytest.raises(InputError, match=r"two.cr3 .*pip install .\.\[photos\]"):
        Corpus(tmp_path)


def tagged(profile):
    return lambda path: Image.fromarray(stacked(GREY, 3)).save(path, icc_profile=profile)


@pytest.mark.parametrize(
    ("name", "write", "changed"),
    [
        ("plain.jpg", tagged(None), False),
        ("srgb.jpg", tagged(SRGB_PROFILE), False),
        ("srgb.tif", tagged(SRGB_PROFILE), False),
        ("adobe.jpg", tagged(imagecodecs.cms_profile("adobergb")), True),
        ("twelve.tif", lambda path: tifffile.imwrite(path, DEEP >> 4, bitspersample=12), True),
        ("preview.tif", with_preview, True),
    ],
)
def test_a_digest_of_the_first_release_holds_only_where_the_pixels_do(
    tmp_path, name, write, changed
):
    write(path := tmp_path / name)
    released = hashlib.sha256(b"1 auto True" + hashlib.sha256(path.read_bytes()).digest())
    assert (Corpus(path).digest != released.hexdigest()) == changed
