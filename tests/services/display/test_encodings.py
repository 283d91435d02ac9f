"""Pixels read back from OpenGL, against each device's rule written out here."""

import math

import numpy as np
import pytest

from natstim.calibration.curve import Curve
from natstim_display.encodings import ENCODINGS
from natstim_display.screen.geometry import Box
from natstim_display.screen.scenes import Quad, Scene

BOOSTS = (
    2 * [(0, 0, 0)] + 3 * [(0, 0, 1)] + 2 * [(1, 0, 0)] + 2 * [(1, 0, 1)]
    + 2 * [(0, 1, 0)] + 3 * [(0, 1, 1)] + 2 * [(1, 1, 0)]
)  # fmt: skip


def switched(code, ratio=128):
    blue = min(255, math.floor(code / ratio))
    return math.floor(code - ratio * blue + 0.5), 0, blue


RULES = {
    "8-bit": (256, lambda code: (code, code, code)),
    "10-bit": (1024, lambda code: (code, code, code)),
    "mono++": (16384, lambda code: (code // 64, code % 64 * 4, 0)),
    "m16": (65536, lambda code: (code // 256, code % 256, 0)),
    "bit-stealing": (4096, lambda code: [min(255, code // 16 + up) for up in BOOSTS[code % 16]]),
    "videoswitcher": (255 * 129 + 1, switched),
}


def draw(screen, luminances):
    """Rows of 256 pixels, through the shader and back."""
    rows = np.resize(luminances, (-(-len(luminances) // 256), 256)).astype(np.float32)
    box = Box(3, 5, 256, len(rows))
    screen.upload(0, rows)
    screen.show(Scene(0, (Quad(box, 0, 0, 1),)))
    return screen.read(box).reshape(-1, 3)[: len(luminances)]


@pytest.fixture
def uncorrected(off_screen):
    return lambda **settings: off_screen(gamma=1, resolution=(320, 320), **settings).screen


@pytest.mark.parametrize("name", ENCODINGS.names())
def test_every_code_reads_back_exactly_and_decodes(name, uncorrected):
    count, rule = RULES[name]
    screen = uncorrected(encoding=name)
    pixels = draw(screen, np.arange(count) / (count - 1))
    np.testing.assert_array_equal(pixels, [rule(code) for code in range(count)])
    decoded = screen.encoding.decode(pixels) * (count - 1)
    assert abs(decoded - np.arange(count)).max() <= screen.encoding.slack
    assert (np.diff(decoded) >= 0).all()


@pytest.mark.parametrize(
    ("name", "drive", "pixel"),
    [
        ("mono++", 10000 / 16383, (156, 64, 0)),
        ("mono++", 1, (255, 252, 0)),
        ("m16", 4660 / 65535, (18, 52, 0)),
        ("bit-stealing", 2053 / 4095, (129, 128, 128)),
        ("bit-stealing", 2063 / 4095, (129, 129, 128)),
        ("videoswitcher", 0.25, (32, 0, 64)),
        ("videoswitcher", 0.75, (95, 0, 192)),
        ("videoswitcher", 1, (255, 0, 255)),
    ],
)
def test_worked_examples(name, drive, pixel, uncorrected):
    assert tuple(draw(uncorrected(encoding=name), [drive])[0]) == pixel


def test_a_video_switcher_with_its_own_ratio_is_right_to_one_step(uncorrected):
    drive = np.linspace(0, 1, 20_000)
    red, green, blue = draw(uncorrected(encoding="videoswitcher", blue_to_red=126.3), drive).T
    assert not green.any()
    assert abs(red + 126.3 * blue - drive * 255 * 127.3).max() < 1.01


def test_gamma_is_corrected_before_packing(off_screen):
    screen = off_screen(encoding="m16", gamma=2.2, resolution=(320, 320)).screen
    assert tuple(draw(screen, [0.5])[0]) == (186, 208, 0)
    wanted = np.linspace(0, 1, 10_001)
    red, green, _ = draw(screen, wanted).T.astype(float)
    assert abs(((256 * red + green) / 65535) ** 2.2 - wanted).max() < 2e-5


def test_noisy_bit_is_right_on_average_and_fresh_in_each_pixel_and_frame(uncorrected):
    screen = uncorrected(dither=True)
    frames = []
    for _ in range(2):
        screen.show(Scene(127.25 / 255))
        frames.append(screen.read(screen.geometry.whole)[..., 0].astype(float))
    first, second = frames
    assert set(np.unique(first)) == {127, 128}
    assert first.mean() == pytest.approx(127.25, abs=0.006)
    for one, other in ((first, second), (first[1:], first[:-1]), (first[:, 1:], first[:, :-1])):
        assert abs(np.corrcoef(one.ravel(), other.ravel())[0, 1]) < 0.015
    np.testing.assert_array_equal(np.unique(draw(screen, [0, 1] * 30_000)), [0, 255])


def test_background_and_text_are_encoded_too(uncorrected):
    screen = uncorrected(encoding="m16")
    coverage, background = screen.typeset("Grüße"), 4660 / 65535
    screen.upload(0, background + 0.4 * coverage)
    box = screen.geometry.box_at(0, 0, *coverage.shape[::-1])
    screen.show(Scene(background, (Quad(box, background, 0, 1.0),)))
    pixels = screen.read(screen.geometry.whole)
    words = 256 * pixels[..., 0].astype(int) + pixels[..., 1]
    assert not pixels[..., 2].any()
    assert words[0, 0] == words[-1, -1] == words.min() == 4660
    assert 4660 + 0.3 * 65535 < words.max() <= 4660 + 0.4 * 65535 + 1


def test_a_new_curve_reaches_the_background(uncorrected):
    screen = uncorrected()
    for gamma, grey in ((1, 64), (2, 128)):
        screen.open(Curve.power(gamma))
        screen.show(Scene(0.252))
        assert screen.read(Box(0, 0, 1, 1))[0, 0, 0] == grey


@pytest.mark.parametrize("settings", [{"encoding": "m16"}, {"dither": True}])
def test_the_raw_pixel_passes_by_gamma_dither_and_encoding(settings, off_screen):
    screen = off_screen(**settings).screen
    for screen.raw_pixel in ((0, 0, 0), (5, 128, 255)):
        screen.show(Scene(1.0, (Quad(Box(0, 0, 9, 9), 1.0),)))
        corner = screen.read(Box(0, 0, 2, 2))
        assert tuple(corner[0, 0]) == screen.raw_pixel
        assert corner[0, 1, 0] == corner[1, 0, 0] == 255
