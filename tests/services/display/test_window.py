"""A real window on a private X server, with real key presses."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest

from natstim.errors import DeviceError, StateError
from natstim.rpc.address import Address
from natstim.v1 import display_pb2 as pb
from natstim_display.screen.gamma_table import identity
from natstim_display.screen.x_server import x_server
from natstim_display.simulation import crt
from tests.services.display import emulators
from tests.services.display.support import (
    XServer,
    display,
    journal_lines,
    make_shape,
    make_trial,
    reach,
    store,
    write_rig,
    xvfb,
)
from tests.support.processes import eventually, free_ports, natstim

SHAPE = make_shape()
UNTIL_ANSWERED = {"pause_ms": 50}
NO_EXTRAS = {"vsync": False, "tones": False, "refresh_hz": 30}


@pytest.fixture(scope="module")
def screen():
    with xvfb("640x480") as server:
        yield server


def go_on(client, press):
    eventually(lambda: client.status().awaiting_observer)
    press()


def halves(pixels):
    """What is lit on each side of the screen, cropped."""
    for half in np.split(pixels, 2, axis=1):
        rows, columns = np.nonzero(half)
        yield (
            half[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
            if len(rows)
            else half
        )


def shows(pixels, textures, tolerance):
    """Whether the left and right of the screen hold these, each pixel a square block."""
    for seen, texture in zip(halves(pixels), textures, strict=True):
        wanted = np.kron(texture, np.ones((len(seen) // len(texture),) * 2))
        if seen.shape != wanted.shape or abs(seen - wanted).max() > tolerance:
            return False
    return True


def test_keys_answer_and_the_side_logged_as_natural_shows_the_natural_texture(
    screen, logger, tmp_path
):
    trials = [make_trial(n, timing=UNTIL_ANSWERED, size_deg=5) for n in range(1, 5)]
    # Lifted off black, so that a texture's edge can be found.
    trials = [(trial, [0.1 + 0.9 * one for one in textures]) for trial, textures in trials]
    assert {trial.natural for trial, _ in trials} == {0, 1}
    session = store(logger, trials, simulated=False)
    with display(tmp_path, logger, screen, journal="journal") as (client, _):
        with pytest.raises(DeviceError, match="tones = false"):
            client.run(session)
        client.run(session, demo=True)
        go_on(client, lambda: screen.press("space"))
        for record, (_, textures) in zip(list(logger.trials(session)), trials, strict=True):
            codes = [255 * texture ** (1 / 2.2) for texture in textures]
            grey = eventually(
                lambda codes=codes: shows(seen := screen.grab()[..., 0], codes, 0.51) and [seen]
            )[0]
            # Only the natural texture has patches of unequal contrast.
            unevenness = [
                side.reshape(8, len(side) // 8, 8, -1).std((1, 3)).std() for side in halves(grey)
            ]
            assert np.argmax(unevenness) == record.trial.natural
            assert journal_lines(tmp_path / "journal")[-1]["step"] == "started"
            screen.press("Left" if record.trial.number <= 2 else "Right")
        assert reach(client, pb.STATE_FINISHED, pb.STATE_FAILED).reason == ""
    records = list(logger.trials(session))
    assert [record.answer.response for record in records] == [0, 0, 1, 1]
    rig = json.loads(records[0].setup.rig_json)
    assert (rig["demo"], rig["vsync"], rig["tones"]) == (True, False, False)
    assert rig["found"]["screen"] == "0: 640×480 at 0,0"


def windows(screen):
    search = ["xdotool", "search", "--onlyvisible", "--name", "natstim"]
    return subprocess.run(search, env=screen.environment, capture_output=True).stdout.split()


def test_escape_pauses_then_stops_and_the_window_is_there_only_meanwhile(screen, logger, tmp_path):
    trials = [make_trial(1, 4, timing=UNTIL_ANSWERED, background=0.5)]
    session = store(logger, trials, simulated=False)

    def escape_from_attempt(count):
        eventually(lambda: next(logger.trials(session)).attempts == count)
        screen.press("Escape")
        assert "observer" in reach(client, pb.STATE_PAUSED).reason

    with display(tmp_path, logger, screen, **NO_EXTRAS) as (client, _):
        client.preflight([SHAPE])
        assert not windows(screen)
        client.run(session)
        assert windows(screen)
        go_on(client, lambda: screen.press("r"))
        escape_from_attempt(1)
        screen.press("space")
        escape_from_attempt(2)
        client.run(session)
        go_on(client, lambda: screen.press("r"))
        escape_from_attempt(3)
        screen.press("Escape")
        reach(client, pb.STATE_STOPPED)
        assert not windows(screen)

        client.run(session)
        go_on(client, lambda: screen.press("r"))
        eventually(lambda: screen.press("f") or client.status().summary.answered)
    (record,) = logger.trials(session)
    assert (record.answer.response, record.interruptions) == (2, ["paused"] * 3)


def test_a_real_session_needs_a_vertical_blank(screen, logger, tmp_path):
    with display(tmp_path, logger, screen, tones=False) as (client, _):
        with pytest.raises(DeviceError, match="vsync = false"):
            client.run(store(logger, 1, simulated=False))
        assert not windows(screen)
        with pytest.raises(StateError, match="is for a simulated observer"):
            client.run(store(logger, 1))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"screen": 1}, "The screens found are 0: 640×480"),
        ({"encoding": "10-bit", "keep_open": True}, "a depth of 30"),
        ({"resolution": [800, 600], "keep_open": True}, "[800, 600], but screen 0: 640×480"),
    ],
)
def test_the_wrong_screen_stops_the_display_at_start(settings, message, screen, tmp_path):
    flags = f"--rig-file={write_rig(tmp_path, **settings)}", f"--port={free_ports()}"
    done = natstim(
        "serve", "display", f"--data={tmp_path}", *flags, env=screen.environment, expect=1
    )
    assert message in done.stderr


def test_a_screen_that_comes_after_the_display_is_picked_up(logger, tmp_path):
    # Far above the numbers that X servers choose for themselves.
    late = XServer(f":{free_ports()}")
    with display(tmp_path, logger, late, keep_open=True, **NO_EXTRAS) as (client, _):
        assert client.status().rig == "no screen found"
        with pytest.raises(DeviceError, match="no screen to draw on"):
            client.run(store(logger, 1, simulated=False))
        assert "no screen to draw on" in str(list(client.self_test()))
        with xvfb("640x480", name=late.name):
            client.preflight([SHAPE])
            assert client.status().rig.startswith("640×480")


def test_at_depth_30_ten_bits_read_back_and_m16_is_refused(logger, tmp_path):
    with xvfb("320x240", depth=30) as deep:
        for encoding, part, words in (
            ("10-bit", 2, "All 1,024 codes"),
            ("m16", 0, "10/10/10 bits"),
        ):
            with display(tmp_path, logger, deep, encoding=encoding, **NO_EXTRAS) as (client, _):
                assert words in list(client.self_test())[part].detail


def test_the_gamma_table_is_identity_meanwhile_and_comes_back_bit_for_bit(logger, tmp_path):
    assert identity(256, "full")[0][::255] == [0, 65535]
    crtc = "import pyglet; print(pyglet.display.get_display().get_default_screen().crtc_id)"
    with xvfb("320x240") as server, x_server(server.name) as card:
        crtc = int(subprocess.check_output([sys.executable, "-c", crtc], env=server.environment))
        original = np.sort(np.random.default_rng(0).integers(65536, size=(3, 256))).tolist()
        card.set_gamma(crtc, original)
        for ending in (signal.SIGTERM, signal.SIGKILL):
            with display(tmp_path, logger, server, keep_open=True) as (_, process):
                assert card.gamma(crtc) == identity(256, "full")
                process.send_signal(ending)
                process.wait()
            assert card.gamma(crtc) == (
                original if ending == signal.SIGTERM else identity(256, "full")
            )
        with display(tmp_path, logger, server, **NO_EXTRAS) as (client, _):
            assert card.gamma(crtc) == original
            for _ in range(10):
                client.preflight([SHAPE])
            assert card.gamma(crtc) == original


def rig_of(client):
    return f"--rig={Address(client.address.host, client.address.port - 1)}"


@pytest.mark.acceptance
def test_m16_with_an_rb_530_and_a_calibration_from_the_photometer(screen, logger, tmp_path):
    noise = np.random.default_rng(0)

    def luminance(box=None):
        red, green, _ = np.moveaxis(screen.grab(box).astype(float), -1, 0)
        return crt.luminance((256 * red + green) / 65535)

    def light():
        return luminance((316, 236, 324, 244)).mean() * noise.normal(1, 0.005)

    trials = [make_trial(n, timing=UNTIL_ANSWERED, size_deg=5) for n in (1, 2)]
    trials = [(trial, [0.1 + 0.9 * one for one in textures]) for trial, textures in trials]
    session = store(logger, trials, simulated=False)

    def is_up(number):
        return shows(
            (luminance() - crt.BLACK) / (crt.WHITE - crt.BLACK), trials[number - 1][1], 0.005
        )

    with emulators.CedrusPad(tmp_path) as pad, emulators.ColorCal(tmp_path, light) as meter:
        devices = {"response": "cedrus", "response_port": pad.port}
        devices |= {"photometer": "colorcal", "photometer_port": meter.port}
        with display(tmp_path, logger, screen, encoding="m16", **devices, **NO_EXTRAS) as (
            client,
            _,
        ):
            with pytest.raises(StateError, match="natstim calibrate"):
                client.run(session)
            options = "--levels=17", "--repeats=1", "--place=0,0"
            natstim("calibrate", rig_of(client), *options, input="\n", cwd=tmp_path)

            client.run(session)
            go_on(client, lambda: pad.press(3))
            eventually(lambda: is_up(1))
            pad.send(b"\xff")
            pad.press(5)
            eventually(lambda: is_up(2))
            pad.unplug()
            assert "unplugged" in reach(client, pb.STATE_WAITING).reason
            assert not is_up(2)
            pad.plug()
            eventually(lambda: is_up(2))
            pad.press(3)
            assert reach(client, pb.STATE_FINISHED, pb.STATE_FAILED).reason == ""

    first, second = logger.trials(session)
    assert (first.answer.response, first.answer.discarded_bytes, first.attempts) == (1, 1, 1)
    assert (second.answer.response, second.interruptions) == (0, ["response box unplugged"])
    assert 0 < first.answer.rt_ms == first.answer.box_rt_ms <= first.answer.host_rt_ms + 3
    rig, calibration = map(json.loads, (first.setup.rig_json, first.setup.calibration_json))
    assert (rig["encoding"], rig["response"], rig["vsync"]) == ("m16", "Cedrus RB-530", False)
    assert calibration["source"] == "ColorCAL MKII"
    assert (tmp_path / "display/calibrations" / f"{calibration['id']}.json").exists()


def test_the_self_test_checks_the_cable_through_the_bits_sharp(screen, logger, tmp_path):
    def top_line(count):
        return screen.grab((0, 1, count, 2))[0]

    def findings():
        return {finding.part: finding for finding in client.self_test()}

    with emulators.BitsSharp(tmp_path, top_line) as bits:
        parts = {"encoding": "mono++", "processor": "bits#", "processor_port": bits.port}
        with display(tmp_path, logger, screen, **parts, **NO_EXTRAS) as (client, _):
            eventually(lambda: bits.mode == "monoPlusPlus")
            found = findings()
            assert found["framebuffer"].outcome == found["pixel path"].outcome == pb.OUTCOME_PASS
            assert found["calibration"].outcome == pb.OUTCOME_FAIL
            # A card that dithers its output, in one frame of four.
            frames = iter(range(1, 100))
            bits.see = lambda count: top_line(count) ^ (next(frames) % 4 == 0)
            fault = findings()["pixel path"]
            assert fault.outcome == pb.OUTCOME_FAIL
            assert "output dithering" in fault.detail
        eventually(lambda: bits.mode == "BitsPlusPlus")


def test_the_two_tones_reach_the_sound_system(screen, logger, tmp_path):
    """OpenAL can play into a file."""
    (tmp_path / "openal").write_text(
        f"[general]\nsample-type=int16\nchannels=mono\n[wave]\nfile={tmp_path / 'heard.wav'}\n"
    )
    sound = {"ALSOFT_DRIVERS": "wave", "ALSOFT_CONF": os.fspath(tmp_path / "openal")}
    with display(tmp_path, logger, screen, sound, vsync=False) as (client, _):
        found = {finding.part: finding for finding in client.self_test(0.1)}
    assert found["sound"].outcome == pb.OUTCOME_PASS
    assert "judge the pattern" in found["pixel path"].detail
    data = (tmp_path / "heard.wav").read_bytes()
    rate, samples = int.from_bytes(data[24:28], "little"), np.frombuffer(data[68:], "<i2")
    loud = np.flatnonzero(abs(samples) > 1000)
    tones = np.split(loud, np.flatnonzero(np.diff(loud) > rate // 20) + 1)
    pitches = [abs(np.fft.rfft(samples[tone[0] : tone[-1]], rate)).argmax() for tone in tones]
    assert pitches == pytest.approx([880, 330], abs=5)
