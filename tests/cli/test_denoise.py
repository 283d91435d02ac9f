import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, PngImagePlugin
from typer.testing import CliRunner

import natstim
from natstim.cli.commands.denoise import app
from natstim.cortex import psnr
from natstim.errors import NatstimError
from natstim.images import read_luminance
from natstim.images.formats import read_stored
from natstim.restoration import denoising

CLEAN = 0.3 + 0.4 * (np.hypot(*np.mgrid[-24:24, -30:30]) < 15)


@pytest.fixture(scope="module")
def prior(tmp_path_factory):
    path = tmp_path_factory.mktemp("prior") / "ica.npz"
    natstim.fit("ica", natstim.Corpus.builtin(), patch_size=4, count=5000).save(path)
    return path


def denoise(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def noisy(channels, peak):
    return peak * (
        CLEAN[..., None] + np.random.default_rng(0).normal(0, 0.05, (*CLEAN.shape, channels))
    )


@pytest.fixture
def small_default_prior(monkeypatch):
    usual = denoising.usual_prior
    monkeypatch.setattr(
        denoising, "usual_prior", lambda method: (usual(method)[0].replace("64", "2"), 5)
    )


def test_an_image_alone_is_enough(tmp_path, small_default_prior):
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(noisy(1, 255).astype(np.uint8)))
    denoise(tmp_path / "a.png")
    assert psnr(255 * CLEAN, read_stored(tmp_path / "a-denoised.png").values) > 26 + 6
    with pytest.raises(NatstimError, match="--overwrite"):
        denoise(tmp_path / "a.png")


@pytest.mark.parametrize("suffix", [".png", ".TIF", ".npy"])
@pytest.mark.parametrize(("kind", "channels"), [(np.uint8, 2), (np.uint16, 1), (np.uint16, 4)])
def test_depth_colour_and_transparency_are_kept(tmp_path, prior, suffix, kind, channels):
    peak = np.iinfo(kind).max
    before = noisy(channels, peak).astype(kind)
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(before))
    denoise(
        tmp_path / "a.png",
        "--model",
        prior,
        "--noise",
        0.05 * peak,
        "--out",
        tmp_path / f"b{suffix}",
    )
    after = np.atleast_3d(read_stored(tmp_path / f"b{suffix}").values)
    assert (after.dtype, after.shape) == (before.dtype, before.shape)
    assert psnr(peak * CLEAN, after[..., 0], peak) > 26 + 4
    assert np.array_equal(after[..., -1], before[..., -1]) == (channels > 1)


def test_floats_are_never_rounded_into_a_png(tmp_path, prior):
    tifffile.imwrite(tmp_path / "a.tif", noisy(1, 1)[..., 0].astype(np.float32) - 0.5)
    with pytest.raises(NatstimError, match="without loss"):
        denoise(tmp_path / "a.tif", "--out", tmp_path / "b.png")
    denoise(tmp_path / "a.tif", "--model", prior)
    assert psnr(CLEAN - 0.5, tifffile.imread(tmp_path / "a-denoised.tif"), 1) > 26 + 4


def test_a_mask_is_filled_in_and_the_rest_is_kept(tmp_path, small_default_prior):
    clean, missing = np.rint(255 * CLEAN).astype(np.uint8), np.zeros(CLEAN.shape, bool)
    missing[24] = True
    Image.fromarray(clean * ~missing).save(tmp_path / "a.png")
    Image.fromarray(missing).save(mask := tmp_path / "mask.png")
    denoise(tmp_path / "a.png", "--mask", mask, "--noise", 0)
    filled = read_stored(tmp_path / "a-denoised.png").values
    assert np.array_equal(filled[~missing], clean[~missing])
    assert np.median(np.abs(filled[missing] - 255 * CLEAN[missing])) < 3
    with pytest.raises(NatstimError, match="Only a mixture"):
        denoise(tmp_path / "a.png", "--mask", mask, "--method", "shrinkage")


def with_gamma(gamma, kind, channels):
    def write(path):
        (info := PngImagePlugin.PngInfo()).add(b"gAMA", round(100_000 / gamma).to_bytes(4))
        values = noisy(channels, np.iinfo(kind).max).astype(kind).squeeze()
        Image.fromarray(values).save(path, pnginfo=info)

    return write


def with_profile(name, bits):
    profile = name and imagecodecs.cms_profile(name)
    values = (noisy(3, 2**bits - 1) * [1, 0.7, 0.2]).astype(np.min_scalar_type(2**bits - 1))
    return lambda path: tifffile.imwrite(path, values, bitspersample=bits, iccprofile=profile)


TAGGED = {
    "twelve.tif": with_profile(None, 12),
    "twelve-srgb.tif": with_profile("srgb", 12),
    "adobe.tif": with_profile("adobergb", 8),
    "gamma.png": with_gamma(1.8, np.uint16, 1),
    "gamma-colour.png": with_gamma(1.8, np.uint8, 3),
    "linear.png": with_gamma(1, np.uint8, 1),
    "twelve.jpg": lambda path: path.write_bytes(
        imagecodecs.jpeg8_encode(noisy(1, 4095).astype(np.uint16), 95, bitspersample=12)
    ),
}


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("name", TAGGED)
def test_the_copy_stands_for_the_same_light(tmp_path, prior, name, suffix):
    TAGGED[name](path := tmp_path / name)
    denoise(path, "--model", prior, "--noise", 0, "--out", out := tmp_path / f"copy{suffix}")
    np.testing.assert_allclose(read_luminance(out), read_luminance(path), atol=5e-5)


def test_an_array_file_cannot_take_a_curve(tmp_path):
    TAGGED["gamma.png"](tmp_path / "a.png")
    with pytest.raises(NatstimError, match="tone curve"):
        denoise(tmp_path / "a.png", "--out", tmp_path / "b.npy")
