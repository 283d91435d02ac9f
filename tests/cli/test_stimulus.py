import json

import numpy as np
import pytest
from PIL import Image
from scipy.io import loadmat
from typer.testing import CliRunner

import natstim
from natstim.cli.commands.stimulus import app
from natstim.common.folders import fits_folder
from natstim.errors import NatstimError
from natstim.images import read_luminance
from natstim.stimuli.generator import Generator
from natstim.stimuli.request import Request


def stimulus(out, *flags):
    arguments = ["--model", "l2", "--patch-size", 3, "--seed", 7, "--out", out, *flags]
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def expected(seed=7, **fields):
    generator = Generator({"builtin": natstim.Corpus.builtin()}, fits_folder())
    return generator.generate(Request("l2", 3, seed, **fields))


def test_a_png_has_16_linear_bits_and_says_which_texture_is_natural(tmp_path):
    stimulus(tmp_path / "s.PNG", "--scale", 2)
    with Image.open(tmp_path / "s.PNG") as image:
        codes, about = np.asarray(image), json.loads(image.info["natstim"])
    assert (codes.dtype, codes.shape) == (np.uint16, (48, 48 + 6 + 48))
    assert not codes[:, 48:54].any()
    for texture, shown in zip(expected().textures, (codes[:, :48], codes[:, 54:]), strict=True):
        np.testing.assert_allclose(shown, np.kron(texture, np.full((2, 2), 65535.0)), atol=0.5)
    assert (about["natural"], about["pixel_hash"]) == (expected().natural, expected().pixel_hash)
    np.testing.assert_allclose(read_luminance(tmp_path / "s.PNG"), codes / 65535, atol=1e-4)


def test_an_npz_holds_the_stimulus_and_its_origin(tmp_path):
    flags = "--alternatives", 4, "--natural", 3, "--manipulation", "binary+high-contrast"
    stimulus(tmp_path / "s.npz", *flags)
    wanted = expected(alternatives=4, natural=3, manipulations=["binary", "high-contrast"])
    with np.load(tmp_path / "s.npz", allow_pickle=False) as saved:
        for name, value in vars(wanted).items():
            np.testing.assert_array_equal(saved[name], value)
        assert saved["format"] == 2


def test_a_mat_set_has_consecutive_seeds_and_matlabs_index(tmp_path):
    stimulus(tmp_path / "s.mat", "--count", 12)
    saved, wanted = loadmat(tmp_path / "s.mat"), [expected(7 + step) for step in range(12)]
    np.testing.assert_array_equal(saved["textures"], [each.textures for each in wanted])
    assert saved["natural"].ravel().tolist() == [each.natural for each in wanted]
    np.testing.assert_array_equal(saved["natural_from_1"], saved["natural"] + 1)
    assert saved["pixel_hash"].tolist() == [each.pixel_hash for each in wanted]


def test_a_file_is_replaced_only_on_request(tmp_path):
    (out := tmp_path / "s.npz").write_text("mine")
    with pytest.raises(NatstimError, match="--overwrite"):
        stimulus(out)
    assert out.read_text() == "mine"
    stimulus(out, "--overwrite")
    assert np.load(out)["seed"] == 7


@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [
        ("s.jpg", [], r"Allowed: \.png, \.npz, \.mat"),
        ("s.png", ["--count", 2], "holds one stimulus"),
        ("s.mat", ["--count", 0], "count must be from 1"),
        ("s.mat", ["--count", 10**9], "count must be from 1 to 233,016"),
        ("s.mat", ["--model", "icaa"], "Did you mean 'ica'"),
        ("s.mat", ["--images", "nowhere"], "no folder"),
    ],
)
def test_bad_input_is_named_and_leaves_no_file(tmp_path, name, flags, message):
    with pytest.raises(NatstimError, match=message):
        stimulus(tmp_path / name, *flags)
    assert not list(tmp_path.iterdir())
