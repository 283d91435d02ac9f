import json
from datetime import timedelta
from itertools import cycle

import numpy as np
import pytest

from natstim.calibration.procedure import from_readings
from natstim.errors import StateError
from natstim.experiment.wording import Text
from natstim.v1.display_pb2 import OUTCOME_FAIL, OUTCOME_NOTE, OUTCOME_PASS
from natstim_display.checks.self_test import SelfTest
from natstim_display.encodings import ENCODINGS
from natstim_display.session.preflight import take_rig
from tests.services.display.emulators import CedrusPad
from tests.support.processes import eventually

READINGS = [(level / 8, 0.5 + 80 * (level / 8) ** 2) for level in range(9)]


def findings(apparatus):
    return {finding.part: finding for finding in SelfTest(apparatus, 0, lambda: True).run()}


@pytest.mark.parametrize("name", ENCODINGS.names())
def test_the_framebuffer_passes_unless_a_driver_meddles(name, off_screen, monkeypatch):
    apparatus = off_screen(encoding=name, resolution=(200, 200))
    assert findings(apparatus)["framebuffer"].outcome == OUTCOME_PASS
    read = apparatus.screen.read
    monkeypatch.setattr(apparatus.screen, "read", lambda box: read(box) // 4 * 4)
    assert findings(apparatus)["framebuffer"].outcome == OUTCOME_FAIL


def test_dropped_frames_fail_the_refresh(off_screen):
    apparatus = off_screen()
    swap, flips = apparatus.screen.surface.swap, iter(range(10_000))

    def stuttering_swap():
        apparatus.clock.sleep(0.02 * (next(flips) % 30 == 29))
        swap()

    apparatus.screen.surface.swap = stuttering_swap
    refresh = findings(apparatus)["refresh"]
    assert refresh.outcome == OUTCOME_FAIL
    assert "10 of 300 frames dropped" in refresh.detail


def test_an_old_calibration_fails(off_screen):
    apparatus = off_screen()
    assert findings(apparatus)["calibration"].outcome == OUTCOME_NOTE
    fresh = from_readings(READINGS, apparatus.mode(), "test")
    apparatus.calibrations.add(fresh.model_copy(update={"date": fresh.date - timedelta(days=91)}))
    old = findings(apparatus)["calibration"]
    assert old.outcome == OUTCOME_FAIL
    assert "91 days old" in old.detail


def test_a_change_of_video_mode_does_not_quietly_drop_the_calibration(off_screen):
    apparatus = off_screen()
    earlier = apparatus.mode().model_copy(update={"simulated": False, "resolution": (800, 600)})
    apparatus.calibrations.add(from_readings(READINGS, earlier, "test"))
    with pytest.raises(StateError, match="another screen, video mode or encoding"):
        apparatus.check_calibration()
    off_screen(gamma=2.2).check_calibration()


def test_a_calibration_holds_only_at_the_refresh_rate_that_it_was_made_at(off_screen):
    apparatus = off_screen(encoding="m16", resolution=(400, 300))
    clock, surface = apparatus.clock, apparatus.screen.surface

    def set_rate(hz):
        surface.swap = lambda: clock.sleep(
            (np.floor(clock.now() * hz + 1e-3) + 1) / hz - clock.now()
        )

    set_rate(85)
    apparatus.adopt(from_readings(READINGS, apparatus.mode(), "test"))
    set_rate(60)
    with pytest.raises(StateError, match="no calibration for m16 in this video mode"):
        take_rig(apparatus, [], Text(), demo=True)
    set_rate(85)
    take_rig(apparatus, [], Text(), demo=True)
    assert json.loads(apparatus.setup(demo=True).calibration_json)["measured_hz"] == pytest.approx(
        85
    )


def with_light_sensor(off_screen, tracker, delay, corner="top-left"):
    """The simulated screen as a real one, whose square lights `delay()` seconds after a flip."""
    sensor = {"light_sensor": 1, "light_sensor_port": tracker.port, "photodiode": corner}
    apparatus = off_screen(resolution=(200, 200), tones=False, **sensor)
    apparatus.simulated = False
    screen, clock = apparatus.screen, apparatus.clock
    swap, tracker.now, was_lit = screen.surface.swap, clock.now, [False]
    tracker.commands.clear()

    def swap_and_shine():
        # The simulated clock must not run on while a command is on its way.
        tracker.wait_until_idle()
        swap()
        is_lit = bool(screen.read(screen.geometry.photodiode).min() == 255)
        if is_lit != was_lit[0] and (seconds := delay()) is not None:
            tracker.light(clock.now() + seconds, is_lit)
        was_lit[0] = is_lit

    screen.surface.swap = swap_and_shine
    return apparatus


def recorded_offset(apparatus):
    return json.loads(apparatus.setup(demo=False).rig_json)["onset_offset_ms"]


def test_a_light_sensor_gives_the_true_onset_and_each_attempt_records_it(off_screen, tmp_path):
    with CedrusPad(tmp_path, "StimTracker") as tracker:
        apparatus = with_light_sensor(off_screen, tracker, lambda: 0.0073)
        assert recorded_offset(apparatus) is None
        assert findings(apparatus)["onset"].outcome == OUTCOME_PASS
        eventually(lambda: not tracker.reported)
        offset = recorded_offset(apparatus)
        assert offset == pytest.approx(7.3, abs=0.5)
        # It outlasts a restart, but not a change of rate.
        for rate, expected in ((60, offset), (85, None)):
            later = off_screen(resolution=(200, 200), photodiode="top-left", refresh_hz=rate)
            later.screen.measure()
            assert recorded_offset(later) == expected

        late = findings(with_light_sensor(off_screen, tracker, lambda: 0.024))["onset"]
        assert (late.outcome, "over a frame late" in late.detail) == (OUTCOME_NOTE, True)
        low = with_light_sensor(off_screen, tracker, lambda: 0.024, "bottom-left")
        assert findings(low)["onset"].outcome == OUTCOME_PASS


@pytest.mark.parametrize(
    ("delays", "message"),
    [([None], "did not see"), ([0.002] * 9 + [0.0187] * 2, "unsteady"), ([-0.0167], "early")],
)
def test_light_that_is_absent_unsteady_or_early_fails(delays, message, off_screen, tmp_path):
    with CedrusPad(tmp_path, "StimTracker") as tracker:
        apparatus = with_light_sensor(off_screen, tracker, cycle(delays).__next__)
        onset = findings(apparatus)["onset"]
    assert (onset.outcome, message in onset.detail) == (OUTCOME_FAIL, True)
    assert recorded_offset(apparatus) is None


@pytest.mark.parametrize(
    ("method", "page_flips", "part", "outcome"),
    [
        ("counters", True, "flips", OUTCOME_PASS),
        ("finish", None, "flips", OUTCOME_NOTE),
        ("copied", False, "refresh", OUTCOME_FAIL),
    ],
)
def test_only_confirmed_page_flips_pass(method, page_flips, part, outcome, off_screen):
    apparatus = off_screen(resolution=(200, 200), tones=False)
    apparatus.simulated, surface = False, apparatus.screen.surface
    surface.flip_method, surface.page_flips = method, page_flips
    assert findings(apparatus)[part].outcome == outcome
