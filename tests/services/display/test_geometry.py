import math
from types import SimpleNamespace

import numpy as np
import pytest

from natstim.errors import DeviceError, InputError
from natstim.v1.session_pb2 import GridPlace, Item, Place
from natstim_display.encodings import ENCODINGS
from natstim_display.screen.geometry import Box, Geometry
from natstim_display.screen.scenes import Quad, Scene
from natstim_display.screen.surface import SurfaceInfo, corruptions
from natstim_display.settings import RigSettings
from natstim_display.trial.layout import Size, frame_round, item_boxes
from natstim_display.trial.pictures import texture_picture
from natstim_display.trial.rounding import check_durations, check_sizes
from natstim_display.trial.timeline import Picture
from tests.services.display.support import make_trial


def geometry(width=1280, height=1024, **settings):
    settings = RigSettings(**{"width_cm": 40, "distance_cm": 90} | settings)
    return Geometry(settings, width, height, width / settings.width_cm)


def boxes(alternatives=2, width=40, height=40, screen=None, **layout):
    trial, textures = make_trial(1, alternatives, (height, width), **{"size_deg": 5} | layout)
    sizes, screen = [Size(height, width)] * len(textures), screen or geometry()
    check_sizes(trial.presentation, sizes, screen)
    return item_boxes(screen, trial.presentation.steps[1].items, sizes, with_frames=True)


def test_sizes_are_whole_pixels():
    # 5° at 90 cm is 7.859 cm, or 251.5 pixels: 6.29 for each of 40.
    assert boxes() == (Box(375, 392, 240, 240), Box(665, 392, 240, 240))
    assert boxes(scaling="smooth") == (Box(364, 386, 251, 251), Box(665, 386, 251, 251))


def test_places_count_rightward_and_upward_and_a_texture_keeps_its_proportions():
    placed = boxes(height=20, places_deg=[(-4, 0), (4, 3)])
    assert placed == (Box(319, 452, 240, 120), Box(721, 301, 240, 120))
    assert geometry().centre_of(placed[1]) == pytest.approx((4, 3), abs=0.02)


def test_items_of_mixed_sizes_are_centred_in_places_as_large_as_the_largest():
    items = [
        Item(texture=at, size_deg=size, grid=GridPlace(columns=2, rows=1, column=at, gap_deg=1))
        for at, size in enumerate((5, 2))
    ]
    placed = item_boxes(geometry(), items, [Size(40, 40), Size(100, 50)])
    assert placed == (Box(375, 392, 240, 240), Box(735, 412, 100, 200))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"size_deg": 13}, "do not fit the screen: they need 2"),
        ({"alternatives": 4, "size_deg": 10}, "and it has 25.1° × 20.2°"),
        ({"height": 400}, "do not fit"),
        ({"places_deg": [(0, 0), (12, 0)]}, "do not fit"),
        ({"places_deg": [(0, 0), (2, 0)]}, "overlap"),
        ({"width": 1024}, 'Make it 20.16°, or resample it with scaling = "smooth"'),
        ({"width": 128, "size_deg": 4, "tolerance": 0.1}, r"be 5.09° .*not 4°.*2.55° or 5.09°"),
        ({"screen": geometry(photodiode="top-left", photodiode_cm=15)}, "photodiode"),
    ],
)
def test_what_cannot_be_shown_as_asked_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        boxes(**settings)


@pytest.mark.parametrize(
    ("item", "message"),
    [
        (Item(size_deg=math.nan), "size_deg"),
        (Item(size_deg=1, place=Place(x_deg=85)), "x_deg"),
        (Item(size_deg=1, grid=GridPlace(columns=2, rows=1, column=2)), "column must be"),
    ],
)
def test_an_impossible_item_is_refused(item, message):
    with pytest.raises(InputError, match=message):
        item_boxes(geometry(), [item], [Size(8, 8)])


def test_smooth_scaling_reaches_the_sizes_that_blocks_cannot():
    for width, size in ((128, 4), (256, 2.7), (1024, 5)):
        box, _ = boxes(width=width, size_deg=size, tolerance=0.1, scaling="smooth")
        assert geometry().degrees(box.width) == pytest.approx(size, abs=0.01)


def test_a_duration_that_frames_cannot_match_is_refused_but_the_pause_is_not():
    def check(hz, **timing):
        check_durations(make_trial(timing=timing, tolerance=0.1)[0].presentation, hz)

    with pytest.raises(InputError, match=r"would last 16\.7 ms at 60 Hz, not 5 ms.* 16\.7 ms\.$"):
        check(60, hold_ms=5)
    with pytest.raises(InputError, match=r"'mask of stimulus'.* 16\.7 or 33\.3 ms"):
        check(60, hold_ms=100, mask_ms=25)
    check(200, hold_ms=5)
    check(60, hold_ms=17, pause_ms=5)


def test_accepted_trial_fits_screen_including_feedback_border():
    rng, accepted_count = np.random.default_rng(0), 0
    for _ in range(100):
        count, width, height = rng.integers((2, 1, 1), (9, 65, 65)).tolist()
        try:
            placed = boxes(count, width, height, size_deg=rng.uniform(1, 8))
        except InputError:
            continue
        accepted_count += 1
        for box in placed:
            assert box.width / width == box.height / height == box.width // width
            for side in frame_round(geometry(), box):
                assert min(side.left, side.top, 1280 - side.right, 1024 - side.bottom) >= 0
                assert not any(side.overlaps(other) for other in placed)
    assert 40 < accepted_count < 100


def test_resampling_keeps_a_slow_grating_and_averages_a_fine_one_in_linear_light():
    def grating(side, cycles):
        wave = 0.5 + 0.4 * np.cos(2 * np.pi * cycles * (np.arange(side) + 0.5) / side)
        return np.tile(wave, (side, 1)).astype(np.float32)

    def resampled(texture, side):
        return texture_picture(Picture(0, 1, Size(side, side)), [texture])

    np.testing.assert_allclose(resampled(grating(64, 2), 201), grating(201, 2), atol=0.005)
    np.testing.assert_allclose(resampled(grating(512, 2), 100), grating(100, 2), atol=0.005)
    np.testing.assert_allclose(resampled(grating(512, 200), 100)[:, 3:-3], 0.5, atol=0.01)
    edges = resampled((np.indices((8, 8)).sum(axis=0) % 2).astype(np.float32), 50)
    assert (edges.min(), edges.max()) == (0, 1)


def test_on_a_retina_screen_pixels_are_the_devices(off_screen, monkeypatch, tmp_path):
    screen = off_screen(resolution=(1600, 1200), gamma=1).screen
    from natstim_display.graphics import window

    monkeypatch.setattr(window, "sys", SimpleNamespace(platform="darwin"))
    retina = SimpleNamespace(x=0, y=0, width=800, height=600, get_scale=lambda: 2.0)
    retina.display, retina.get_display_id = None, lambda: 1
    display = SimpleNamespace(get_screens=lambda: [retina], get_default_screen=lambda: retina)
    monkeypatch.setattr(window.pyglet.display, "get_display", lambda: display)
    surface = window.Window(RigSettings(), tmp_path)
    surface.survey()
    assert surface.found.size == (1600, 1200)
    assert window._is_scaled(retina)
    assert screen.geometry.pixels(1) == pytest.approx(1600 / 30 * 50 * math.radians(1), 1e-4)

    control = (np.indices((64, 64)).sum(axis=0) % 2).astype(np.float32)
    screen.upload(0, control)
    box = screen.geometry.box_at(0, 0, 64, 64)
    screen.show(Scene(0.2, (Quad(box, 0, 0, 1),)))
    seen = screen.read(box.grown(1))[..., 0]
    np.testing.assert_array_equal(seen, np.pad(255 * control, 1, constant_values=51))


def test_the_window_must_land_on_the_chosen_screen(off_screen):
    off_screen()
    from natstim_display.graphics.window import check_landing, choose_screen

    screens = [SimpleNamespace(x=x, y=0, width=1920, height=1080, display=None) for x in (0, 1920)]
    check_landing(screens, choose_screen(screens, 1), (1920, 0))
    with pytest.raises(DeviceError, match=r"opened on screen 0: .* not on screen 1"):
        check_landing(screens, screens[1], (0, 0))


@pytest.mark.parametrize(
    ("found", "message"),
    [
        ({"gun_bits": (10, 10, 10)}, "10/10/10 bits per gun, not 8"),
        ({"gun_bits": (5, 6, 5)}, "depth to 24"),
        ({"scaled": True}, "HiDPI"),
        ({"size": (640, 480)}, "fullscreen"),
        ({"identity_gamma_table": False}, "gamma table"),
    ],
)
def test_what_would_corrupt_a_high_bit_mode_is_named(found, message):
    found = SurfaceInfo(**{"size": (800, 600), "screen_size": (800, 600), "screen": "0"} | found)
    (fault,) = corruptions(found, ENCODINGS["m16"](RigSettings()))
    assert message in fault
    assert not corruptions(found, ENCODINGS["8-bit"](RigSettings()))
