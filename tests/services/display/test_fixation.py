"""Fixation control, against gaze that the test scripts on the simulated clock."""

import json
import math

import numpy as np
import pytest

from natstim.errors import DeviceError, InputError
from natstim.v1 import display_pb2 as pb
from natstim_display.gaze import GazeSample
from natstim_display.gaze.fixation import GazeLostError
from natstim_display.session.frame_driver import Interrupted
from tests.services.display.scripted import ScriptedTrial
from tests.services.display.support import (
    display,
    make_trial,
    reach,
    run_here,
    store,
    xvfb,
)
from tests.support.processes import eventually

TIMING = {"pause_ms": 200, "hold_ms": 500}
FIXATION = {"window_deg": 2, "settle_ms": 300, "blink_ms": 150}
AWAY, BLINK, SILENT = 2.1, math.nan, None


class ScriptedGaze:
    """Samples at 500 Hz that arrive 20 ms late. `spells` are (from, to, what), after `start()`."""

    name = "scripted"

    def __init__(self, clock, spells, start):
        self._clock, self._spells, self._start = clock, spells, start
        self._next = clock.now()

    def connect(self):
        pass

    close = connect

    def poll(self):
        times = np.arange(self._next, self._clock.now() - 0.02, 0.002)
        self._next += 0.002 * len(times)
        samples = (GazeSample(time, self._at(time - self._start())) for time in times)
        return [sample for sample in samples if sample.eccentricity_deg is not SILENT]

    def _at(self, time):
        return next((what for begin, end, what in self._spells if begin <= time < end), 1.9)


def play(apparatus, spells, from_onset=True):
    script = ScriptedTrial(apparatus, make_trial(timing=TIMING, fixation=FIXATION), [("left", 1.5)])
    began = apparatus.clock.now()
    start = (lambda: script.box.onset) if from_onset else (lambda: began)
    apparatus.gaze = ScriptedGaze(apparatus.clock, spells, start)
    return script


@pytest.mark.parametrize(
    ("spells", "kind", "at_ms"),
    [
        ([], None, None),
        ([(0.1, 0.104, AWAY)], "gaze left the window", 100),
        # This sample arrives when the stimulus has gone.
        ([(0.494, 0.498, AWAY)], "gaze left the window", 494),
        ([(0.501, 9, AWAY)], None, None),
        ([(0.1, 0.24, BLINK)], None, None),
        ([(0.1, 0.24, BLINK), (0.25, 0.39, BLINK)], None, None),
        ([(0.1, 0.26, BLINK)], "long blink", 250),
        ([(0.4, 9, BLINK)], None, None),
        ([(0.1, 0.24, SILENT)], None, None),
        ([(0.1, 0.26, SILENT)], "no gaze samples", 260),
        ([(0.1, 9, SILENT)], "no gaze samples", 250),
        ([(0.1, 0.2, BLINK), (0.2, 9, SILENT)], "no gaze samples", 250),
        ([(0.4, 9, SILENT)], None, None),
    ],
)
def test_exactly_the_right_gaze_breaks_a_trial(spells, kind, at_ms, off_screen):
    script = play(off_screen(), spells)
    answer = script.present()
    assert (answer.broken_fixation, answer.HasField("response")) == (bool(kind), not kind)
    events = [(event.kind, event.time_ms) for event in answer.events]
    assert events == ([(kind, pytest.approx(at_ms, abs=17))] if kind else [])
    assert not script.shown[-1].quads
    if kind == "gaze left the window":
        assert answer.measured_ms < at_ms + 20 + 34


@pytest.mark.parametrize("what", [AWAY, BLINK, SILENT])
def test_the_trial_waits_until_the_gaze_has_rested_in_the_window(what, off_screen):
    answer = play(off_screen(), [(0, 1, what), (1.2, 1.4, what)], from_onset=False).present()
    waiting, pause, *_ = answer.steps
    assert not answer.broken_fixation
    assert pause.onset_ms - waiting.onset_ms == pytest.approx(1400 + 300 + 20, abs=40)


def test_a_break_before_the_stimulus_shows_none(off_screen):
    script = play(off_screen(), [(0.45, 9, AWAY)], from_onset=False)
    answer = script.present()
    assert (answer.broken_fixation, answer.measured_ms, script.strengths()) == (True, 0, [])
    assert [step.name for step in answer.steps] == ["fixate", "pause"]


def test_a_wait_ends_if_the_stream_stops_or_the_gaze_never_settles(off_screen):
    with pytest.raises(GazeLostError):
        play(off_screen(), [(0.1, 99, SILENT)], from_onset=False).present()
    script = play(off_screen(), [(0, 99, AWAY)], from_onset=False)
    with pytest.raises(Interrupted):
        script.present()
    assert script.control.pause_reason == "The gaze did not settle in 30 seconds."


def test_a_session_waits_for_a_tracker_that_is_gone(off_screen, logger):
    apparatus, calls, mended = off_screen(), [], []

    def connect():
        calls.append(1)
        if len(calls) > 2 and not mended:
            raise DeviceError("No samples.")

    def mend(control):
        eventually(lambda: control.status.reason == "No samples.")
        mended.append(control.status.summary.answered)

    apparatus.gaze.connect = connect
    session = store(logger, [make_trial(n, fixation=FIXATION) for n in (1, 2)])
    assert run_here(apparatus, logger, session, mend).state == pb.STATE_FINISHED
    assert mended == [1]
    assert [record.attempts for record in logger.trials(session)] == [1, 1]


def test_a_rig_with_no_tracker_refuses_gaze_windows(off_screen, logger):
    apparatus = off_screen()
    apparatus.gaze = None
    with pytest.raises(InputError, match="no eye tracker"):
        run_here(apparatus, logger, store(logger, [make_trial(fixation=FIXATION)]))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"source": "eyelink"}, "Allowed: lsl, mouse"),
        ({"source": "lsl", "origin": "corner"}, r"\[gaze\] in the rig file: unit: This key is"),
        ({"source": "mouse", "unit": "pixels"}, "Unknown key 'unit'"),
    ],
)
def test_a_wrong_gaze_table_is_named(table, message, off_screen):
    with pytest.raises(InputError, match=message):
        off_screen(gaze=table)


def test_the_mouse_stands_in_for_the_tracker_and_the_data_say_so(logger, tmp_path):
    fixation = FIXATION | {"settle_ms": 0, "blink_ms": 60_000}
    trial = make_trial(timing={}, fixation=fixation, background=0.5, fixation_deg=0.5)
    session = store(logger, [trial], simulated=False)
    rig = {"vsync": False, "tones": False, "refresh_hz": 30, "gaze": {"source": "mouse"}}
    with xvfb("320x240") as screen, display(tmp_path, logger, screen, **rig) as (client, _):
        client.run(session)
        screen.move_mouse(20, 20)
        eventually(lambda: client.status().awaiting_observer)
        screen.press("space")
        eventually(lambda: next(logger.trials(session)).attempts)
        # 2° is 19 pixels.
        screen.move_mouse(160 + 16, 120)
        eventually(lambda: len(np.unique(screen.grab())) > 100 and screen.grab().max() > 200)
        screen.move_mouse(160 + 16, 120 + 16)
        assert reach(client, pb.STATE_FINISHED, pb.STATE_FAILED).summary.broken_fixations == 1
    (record,) = logger.trials(session)
    assert [step.name for step in record.answer.steps] == ["fixate", "stimulus"]
    assert record.answer.events[0].kind == "gaze left the window"
    assert json.loads(record.setup.rig_json)["gaze_source"] == "mouse"
