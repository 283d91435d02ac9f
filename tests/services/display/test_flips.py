"""Flip times against a driver's own truth, and the layouts in which they cannot be trusted."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from natstim.errors import DeviceError
from natstim_display.screen.refresh import dropped_frames, measure_refresh
from natstim_display.simulation.clock import SimulatedClock
from tests.services.display import mesa, on_x
from tests.services.display.support import xvfb

NO_COUNTERS = b"GLX_ARB_create_context"


@pytest.fixture(scope="module")
def call():
    with xvfb("160x120") as server, on_x.process_on(server.name) as call:
        yield call


@pytest.mark.parametrize(
    ("driver", "method", "error_ms"),
    [
        ({"hz": 85}, "counters", 0.1),
        ({"hz": 240}, "counters", 0.1),
        # These two are stamped when the process wakes, which here is up to 1 ms late.
        ({"stamps": False}, "wait", 1),
        ({"buffers": 2, "extensions": NO_COUNTERS}, "finish", 1),
    ],
)
def test_each_onset_is_right_and_every_missed_frame_is_found(
    driver, method, error_ms, call, tmp_path
):
    used, flips, truth = call(on_x.flips_and_truth, tmp_path, **driver)
    (times, missed), (true_times, truly_missed) = np.transpose(flips), np.transpose(truth)
    assert used == method
    assert 1000 * abs(times - true_times).max() < error_ms
    assert truly_missed.sum() > 50
    np.testing.assert_array_equal(missed, truly_missed)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ({"extensions": NO_COUNTERS}, "queues frames"),
        ({"extensions": NO_COUNTERS, "buffers": 4}, "queues frames"),
        ({"kind": mesa.COPY}, "copies each frame"),
        ({"settings": {"fullscreen": False, "resolution": (100, 100)}}, "fullscreen = true"),
        ({"x_server": {"size": (1440, 900)}}, "part of an X screen of 1440×900"),
        ({"x_server": {"is_behind_wayland": True}}, "Xorg session"),
        (
            {"x_server": {"has_compositor": True}, "extensions": NO_COUNTERS, "buffers": 2},
            "compositor",
        ),
    ],
)
def test_a_screen_that_may_be_a_frame_off_is_refused(case, message, call, tmp_path):
    assert message in call(on_x.timing_refusal, tmp_path, **case)


def test_a_compositor_that_steps_aside_and_a_rig_that_keeps_time_by_the_clock_are_let_be(
    call, tmp_path
):
    assert call(on_x.timing_refusal, tmp_path, x_server={"has_compositor": True}) == ""
    assert call(on_x.timing_refusal, tmp_path, {"vsync": False}, {"size": (1440, 900)}) == ""


def test_a_rate_other_than_the_rig_files_is_refused_with_both(off_screen):
    screen = off_screen(refresh_hz=120).screen
    screen.surface._period = 1 / 60
    with pytest.raises(DeviceError, match=r"refresh_hz = 120.* 60\.0 Hz"):
        screen.measure()


def test_a_rate_other_than_the_video_modes_is_refused_with_both(off_screen):
    screen = off_screen().screen
    screen.measure()
    screen.surface.found = replace(screen.surface.found, mode_hz=59.94)
    screen.check_timing()
    screen.surface.found = replace(screen.surface.found, mode_hz=120)
    with pytest.raises(DeviceError, match=r"60\.0 Hz, but the video mode has 120\.0"):
        screen.check_timing()


@given(st.lists(st.tuples(st.integers(1, 5), st.floats(-0.4, 0.4))), st.floats(20, 500))
def test_dropped_frames_are_counted_through_jitter(steps, hz):
    gaps = [(retraces + jitter) / hz for retraces, jitter in steps]
    assert dropped_frames(gaps, hz) == sum(retraces - 1 for retraces, _ in steps)


@pytest.mark.parametrize("seconds", [0.0001, 0.004, 1 / 60])
def test_a_steady_renderer_is_not_taken_for_a_vertical_blank(seconds):
    clock = SimulatedClock()
    assert measure_refresh(lambda: clock.sleep(seconds) or clock.now(), clock, 30) is None


def test_the_rate_is_measured_through_jitter_and_a_missed_retrace():
    clock, rng = SimulatedClock(), np.random.default_rng(0)
    flips = iter(range(10_000))

    def flip():
        retrace = math.floor(clock.now() * 85) + 1 + (next(flips) == 50)
        clock.sleep(retrace / 85 + rng.uniform(1e-5, 1e-3) - clock.now())
        return clock.now()

    refresh = measure_refresh(flip, clock, 300)
    assert (refresh.hz, refresh.dropped) == (pytest.approx(85, abs=0.05), 1)
    assert refresh.jitter_ms == pytest.approx(1 / math.sqrt(6), rel=0.15)
    assert not refresh.queued
