"""What the window does to the desktop around it: screens, keys, gamma table and screensaver."""

import ctypes
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from natstim.v1 import display_pb2 as pb
from natstim_display.devices.priority import NICENESS, has_priority, raise_priority
from natstim_display.graphics import load_opengl
from natstim_display.screen.gamma_table import identity
from natstim_display.screen.x_server import x_server
from natstim_display.settings import RigSettings
from tests.services.display import emulators, on_x
from tests.services.display.support import XServer, display, xvfb
from tests.support.processes import eventually

BY_CLOCK = {"vsync": False, "tones": False}


@pytest.fixture(scope="module")
def screen():
    with xvfb("320x240") as server:
        yield server


@pytest.fixture(scope="module")
def call(screen):
    with on_x.process_on(screen.name) as call:
        yield call


def test_on_a_second_x_screen_window_mode_and_gamma_table_are_all_there(logger, tmp_path):
    command = (
        "Xvfb -displayfd 1 -noreset -nolisten tcp -wr -screen 0 400x300x24 -screen 1 320x200x24"
    )
    with ExitStack() as running:
        process = running.enter_context(subprocess.Popen(command.split(), stdout=subprocess.PIPE))
        running.callback(process.terminate)
        number = int(process.stdout.readline())
        screens = [XServer(f":{number}.{index}") for index in (0, 1)]
        server = running.enter_context(x_server(screens[0].name))
        crtcs = []
        for one in screens:
            with on_x.process_on(one.name) as call:
                crtcs.append(call(on_x.first_monitor)[0])
            server.set_gamma(crtcs[-1], dim := [list(range(256))] * 3)

        rig = {"resolution": [320, 200], "keep_open": True}
        with display(tmp_path, logger, screens[1], **rig, **BY_CLOCK) as (client, _):
            # Both screens start white, and natstim's window is black.
            eventually(lambda: screens[1].grab().max() == 0)
            assert screens[0].grab().min() == 255
            assert [server.gamma(crtc) for crtc in crtcs] == [dim, identity(256, "full")]
            assert "320×200 at 0,0 of X screen 1" in next(iter(client.self_test())).detail
        assert server.gamma(crtcs[1]) == dim


R, U, F, J, Q, Y, ONE, NUM_ONE, LEFT = 27, 30, 41, 44, 24, 29, 10, 87, 113


@pytest.mark.parametrize(
    ("layout", "letters", "label"),
    [
        ("us", "rufjqy", "the R key"),
        ("ru", "rufjqy", "the R (К) key"),
        ("gr", "rufjqy", "the R (Ρ) key"),
        ("il", "rufjqy", "the R (ר) key"),
        ("de", "rufjqz", "the R key"),
        ("fr", "rufjay", "the R key"),
        ("ru,fr", "rufjay", "the R (К) key"),
    ],
)
def test_answer_keys_work_and_are_named_under_any_layout(layout, letters, label, call, tmp_path):
    keys = call(on_x.keys_under, tmp_path, layout, [R, U, F, J, Q, Y, ONE, NUM_ONE, LEFT])
    assert keys == ([*letters, "1", "num_1", "left"], label)


def test_the_screensaver_is_held_off_only_while_the_window_is_open(screen, logger, tmp_path):
    x11, saver = ctypes.CDLL("libX11.so.6"), ctypes.CDLL("libXss.so.1")
    x11.XOpenDisplay.restype, x11.XDefaultRootWindow.restype = ctypes.c_void_p, ctypes.c_ulong
    server = ctypes.c_void_p(x11.XOpenDisplay(screen.name.encode()))

    def idle_ms():
        """The screensaver and power saving both go by this."""
        info = (ctypes.c_ulong * 5)()
        saver.XScreenSaverQueryInfo(server, ctypes.c_ulong(x11.XDefaultRootWindow(server)), info)
        return info[3]

    def was_reset():
        before = idle_ms()
        time.sleep(0.1)
        return idle_ms() < before

    with display(tmp_path, logger, screen, keep_open=True, **BY_CLOCK):
        for _ in range(2):
            eventually(was_reset)
    eventually(lambda: idle_ms() > 1200)
    x11.XCloseDisplay(server)


def old_kernel(entries):
    """drm_color_lut_extract, before and after it took up OpenGL's rounding."""
    return np.minimum((np.array(entries) + 128) >> 8, 255)


def new_kernel(entries):
    return (np.array(entries) * 255 + 32767) // 65535


def test_only_the_halfway_table_is_the_identity_under_both_kernels():
    def wrong(name):
        ramp = identity(256, name)[0]
        return [(kernel(ramp) != np.arange(256)).sum() for kernel in (old_kernel, new_kernel)]

    assert (wrong("full"), wrong("i/256"), wrong("halfway")) == ([127, 0], [0, 127], [0, 0])


def test_the_bits_sharp_finds_the_cards_identity_and_dithering_is_off_meanwhile(
    screen, call, logger, tmp_path
):
    crtc, output = call(on_x.first_monitor)

    def through_the_card(count):
        return old_kernel(server.gamma(crtc)[0])[screen.grab((0, 1, count, 2))[0]]

    def pixel_path(**settings):
        parts = {"encoding": "mono++", "processor": "bits#", "processor_port": bits.port}
        with display(tmp_path, logger, screen, keep_open=True, **parts, **BY_CLOCK | settings) as (
            client,
            _,
        ):
            assert server.output_setting(output, "dither") == server.atom("off")
            return next(one for one in list(client.self_test()) if one.part == "pixel path")

    with x_server(screen.name) as server, emulators.BitsSharp(tmp_path, through_the_card) as bits:
        server.set_output(output, "dither", server.atom("on"))
        original = server.gamma(crtc)
        assert pixel_path(gamma_table="full").outcome == pb.OUTCOME_FAIL
        assert 'the gamma table "halfway"' in pixel_path().detail
        assert pixel_path().outcome == pb.OUTCOME_PASS
        assert server.output_setting(output, "dither") == server.atom("on")
        assert server.output_setting(output, "Broadcast RGB") is None
        assert server.gamma(crtc) == original


@pytest.fixture
def desktops():
    load_opengl(off_screen=True)
    from natstim_display.graphics import desktops

    return desktops


def test_monitors_that_overlap_are_mirrored_and_neighbours_are_not(desktops):
    ours, beside, smaller = (
        SimpleNamespace(x=x, y=0, width=width, height=600)
        for x, width in ((0, 800), (800, 800), (0, 640))
    )
    assert not desktops.is_mirrored([ours, beside], ours)
    assert desktops.is_mirrored([smaller, ours, beside], ours)


def test_macos_gets_its_display_back_and_is_kept_awake(desktops, tmp_path, monkeypatch):
    script = tmp_path / "caffeinate"
    script.write_text(f'#!/bin/sh\necho "$$ $*" > {tmp_path}/said\nexec sleep 60\n')
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    window = Mock()
    with ExitStack() as undo:
        desktops.MacOS(window, RigSettings(), undo)
        said = tmp_path / "said"
        pid, *flags = eventually(lambda: said.exists() and said.read_text().split())
        assert "-d" in flags
        window.screen.release_display.assert_not_called()
    window.screen.release_display.assert_called_once()
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid), 0)


def test_a_window_on_windows_gets_vsync(desktops):
    window = Mock()
    desktops.Windows(window, RigSettings(fullscreen=False, resolution=(99, 99)), ExitStack())
    window.context.set_vsync.assert_called_once_with(True)


def test_stop_handlers_outlast_an_event_loop_that_replaces_them_as_cocoas_does():
    script = """if True:
        import signal, sys
        from natstim_display.graphics import load_opengl

        def as_cocoa(event, details):
            if event == "import" and details[0].startswith("pyglet.app."):
                print("replaced", end=" ")
                signal.signal(signal.SIGTERM, lambda *_: None)

        signal.signal(signal.SIGTERM, print)
        sys.addaudithook(as_cocoa)
        load_opengl(off_screen=True)
        print(signal.getsignal(signal.SIGTERM) is print)
    """
    said = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert (said[0], said[-1]) == ("replaced", "True")


def test_priority_is_asked_for_and_a_refusal_is_no_error(monkeypatch):
    niceness, allowed = [0], [False]

    def setpriority(which, who, value):
        if not allowed[0]:
            raise PermissionError
        niceness[0] = value

    monkeypatch.setattr(os, "getpriority", lambda *_: niceness[0])
    monkeypatch.setattr(os, "setpriority", setpriority)
    raise_priority()
    assert not has_priority()
    allowed[0] = True
    raise_priority()
    assert (has_priority(), niceness) == (True, [NICENESS])


def test_looking_for_sound_prints_nothing_where_there_is_no_card():
    script = """if True:
        from natstim_display.devices.speaker import Loudspeaker
        from natstim_display.graphics import load_opengl

        load_opengl(off_screen=True)
        print(Loudspeaker().find())
    """
    no_card = {
        "PULSE_SERVER": "unix:/nonexistent",
        "ALSOFT_DRIVERS": "alsa",
        "ALSA_CONFIG_PATH": os.devnull,
    }
    done = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | no_card, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("None\n", "")
