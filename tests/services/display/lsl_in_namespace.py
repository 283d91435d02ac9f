"""A real display between an independent recorder and a scripted eye tracker. See `test_lsl.py`."""

import json
import math
import os
import socket
import threading
import time

import pytest

from natstim.errors import DeviceError
from natstim.v1 import display_pb2 as pb
from natstim_display.devices.clock import Clock
from natstim_display.gaze.lsl_stream import GazeStream, StreamTable
from tests.services.display.support import display, make_trial, reach, store, xvfb
from tests.support.processes import eventually

assert [name for _, name in socket.if_nameindex()] == ["lo"], "Run this through test_lsl.py."

CENTRE, NEAR, AWAY, BLINK, SILENT = (160, 120), (175, 120), (160, 141), (math.nan,) * 2, None
STIMULUS = 33


@pytest.fixture(scope="module")
def lsl(tmp_path_factory):
    (settings := tmp_path_factory.mktemp("lsl") / "lsl_api.cfg").write_text(
        "[multicast]\nResolveScope = machine\nListenAddress = 127.0.0.1\n"
        "[ports]\nIPv6 = disable\n[lab]\nKnownPeers = {127.0.0.1}\n[log]\nlevel = -3\n"
    )
    os.environ["LSLAPICFG"] = str(settings)
    import pylsl

    return pylsl


class Tracker:
    """Sends 200 samples a second: a pupil size, and then `gaze` as x and y."""

    def __init__(self, lsl, name="eyes", late=0):
        self._lsl, self._late, self.gaze, self._on = lsl, late, CENTRE, True
        self._outlet = lsl.StreamOutlet(lsl.StreamInfo(name, "Gaze", 3, 200, "float32", ""))
        self._thread = threading.Thread(target=self._send)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._on = False
        self._thread.join()
        del self._outlet

    def _send(self):
        while self._on:
            if gaze := self.gaze:
                self._outlet.push_sample([4, *gaze], self._lsl.local_clock() - self._late)
            time.sleep(0.005)


def test_a_recorder_gets_every_marker_and_the_gaze_breaks_the_right_trials(lsl, logger, tmp_path):
    # Where the eye goes once the stimulus is up, for how many samples' time, and what comes of it.
    script = [
        (NEAR, 0.1, None),
        (AWAY, None, "gaze left the window"),
        (BLINK, 0.1, None),
        (BLINK, None, "long blink"),
        (SILENT, None, "no gaze samples"),
        (CENTRE, 0, None),
    ]
    fixation = {"window_deg": 2, "settle_ms": 50, "blink_ms": 1500}
    trials = [make_trial(n, timing={"pause_ms": 100}, fixation=fixation) for n in range(1, 7)]
    session = store(logger, trials, simulated=False, subject="Erika")
    gaze = {"source": "lsl", "unit": "pixels", "origin": "corner", "channels": [2, 3]}
    rig = {"vsync": False, "tones": False, "refresh_hz": 30, "gaze": gaze, "markers": {"lsl": {}}}
    received = []

    def receive_until(code):
        while True:
            sample, stamp = inlet.pull_sample(60)
            received.append((int(sample[0]), stamp + inlet.time_correction(10)))
            if received[-1][0] == code:
                return

    with xvfb("320x240") as screen, display(tmp_path, logger, screen, **rig) as (client, _):
        with pytest.raises(DeviceError, match="Nothing is recording"):
            client.run(session)
        (stream,) = lsl.resolve_byprop("type", "Markers", timeout=30)
        (inlet := lsl.StreamInlet(stream)).open_stream(30)
        with pytest.raises(DeviceError, match='0 LSL streams of type "Gaze"'):
            client.run(session)

        with Tracker(lsl) as tracker:
            client.run(session)
            eventually(lambda: client.status().awaiting_observer)
            screen.press("space")
            for number, (place, seconds, _) in enumerate(script, 1):
                receive_until(STIMULUS)
                tracker.gaze = place
                if seconds is not None:
                    time.sleep(seconds)
                    tracker.gaze = CENTRE
                    eventually(lambda: screen.grab().any())
                    time.sleep(0.1)
                    screen.press("Left")
                eventually(lambda number=number: client.status().summary.answered == number)
                if place is SILENT:
                    assert "gaze" in reach(client, pb.STATE_WAITING).reason.lower()
                tracker.gaze = CENTRE
            assert reach(client, pb.STATE_FINISHED, pb.STATE_FAILED).reason == ""
        records = list(logger.trials(session))
        receive_until(records[-1].answer.markers[-1].code)
        assert "Erika" not in inlet.info(10).as_xml()

    for record, (_, _, kind) in zip(records, script, strict=True):
        assert [event.kind for event in record.answer.events] == [kind] * bool(kind)
        assert (record.attempts, record.answer.broken_fixation) == (1, bool(kind))
    assert json.loads(records[0].setup.rig_json)["gaze_source"] == "lsl"

    epoch = max(time.time() - lsl.local_clock() for _ in range(10))
    stored = [marker for record in records for marker in record.answer.markers]
    assert [code for code, _ in received] == [marker.code for marker in stored]
    errors = [
        epoch + stamp - marker.time for (_, stamp), marker in zip(received, stored, strict=True)
    ]
    onsets = [epoch + stamp for code, stamp in received if code == STIMULUS]
    errors += [onset - record.answer.onset for onset, record in zip(onsets, records, strict=True)]
    print(f"{len(stored)} markers, at most {1000 * max(map(abs, errors)):.3f} ms off")
    assert max(map(abs, errors)) < 0.001


@pytest.mark.parametrize(
    ("table", "gaze", "eccentricity"),
    [
        # 5° at 50 cm is 4.37 cm, of a screen that is 30 cm and 1280 pixels wide.
        ({"unit": "pixels", "origin": "centre"}, (0, -186.6), 5),
        ({"unit": "fraction", "origin": "corner"}, (0.5 + 4.374 / 30, 0.5), 5),
        ({"unit": "degrees", "origin": "centre"}, (3, -4), 5),
        ({"unit": "pixels", "origin": "corner", "missing": 0}, (0, 0), math.nan),
    ],
)
def test_a_trackers_units_become_degrees(table, gaze, eccentricity, lsl, off_screen):
    source = GazeStream(StreamTable(channels=(2, 3), **table), off_screen().screen, Clock())
    with Tracker(lsl) as tracker:
        tracker.gaze = gaze
        source.connect()
        sample = eventually(source.poll)[-1]
    assert sample.eccentricity_deg == pytest.approx(eccentricity, abs=0.01, nan_ok=True)


def test_a_stream_that_cannot_be_trusted_is_refused(lsl, off_screen):
    screen = off_screen().screen
    with Tracker(lsl), Tracker(lsl, "slow", late=50):
        for table, message in (
            ({}, "There are 2 LSL streams"),
            ({"name": "slow"}, r"time stamps are 5\d\.\d s off"),
            ({"name": "eyes", "channels": (3, 4)}, "it has 3 channels"),
        ):
            table = StreamTable(unit="pixels", origin="corner", **table)
            with pytest.raises(DeviceError, match=message):
                GazeStream(table, screen, Clock()).connect()
