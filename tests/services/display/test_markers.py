"""Marker outputs, each read at the far end of its cable."""

import struct
import threading

import pytest

from natstim.control.export.code_book import CodeBook
from natstim.errors import DeviceError, InputError
from natstim.v1 import display_pb2 as pb
from natstim_display.encodings import ENCODINGS
from natstim_display.markers.cedrus_lines import CedrusLines, CedrusTable
from natstim_display.markers.sender import MarkerSender
from natstim_display.markers.serial_box import SerialBox
from natstim_display.responses.cedrus import Cedrus
from natstim_display.screen.geometry import Box
from natstim_display.settings import RigSettings
from tests.services.display import emulators
from tests.services.display.scripted import ScriptedTrial
from tests.services.display.support import make_trial, run_here, store, watch_flips
from tests.support.processes import eventually

MASKED = {"pause_ms": 50, "hold_ms": 50, "gap_ms": 50, "mask_ms": 50}


class TriggerBox(emulators.Emulator):
    """Each byte becomes the level of eight lines."""

    def split(self, pending):
        return (pending[0], pending[1:]) if pending else (None, pending)

    def reply(self, command):
        return None


@pytest.fixture
def wired(off_screen, monkeypatch):
    """A simulated rig whose marker outputs do send."""

    def sender(outputs, live):
        return MarkerSender(outputs, live=True)

    monkeypatch.setattr("natstim_display.apparatus.MarkerSender", sender)
    return off_screen


def rated_trials(count):
    return [
        make_trial(n, task="intervals", timing=MASKED, confidence=4) for n in range(1, count + 1)
    ]


def promised(record):
    """What docs/markers.md promises for such a trial."""
    answer = record.answer
    steps = [2, 33, 4, 3, 8, 4, 5]
    feedback = 20 if answer.response == record.trial.natural else 21
    return [*steps, 10 + answer.response, 6, 22 + answer.later_responses[0].option, feedback]


def stored_codes(logger, session):
    """Checks the stored markers against the docs, the export's code book and the steps' times."""
    records = list(logger.trials(session))
    for record in records:
        answer, exported = record.answer, CodeBook()
        exported.add(record.trial, {"marker_code": None})
        meanings = {entry["code"]: entry["events"] for entry in exported.entries()}
        (rating,) = answer.later_responses
        answers = iter([f"response={answer.response}", f"confidence={rating.option}"])
        for marker in answer.markers:
            event = next(answers) if marker.event == "response" else marker.event
            assert event in meanings[marker.code]
        assert [marker.code for marker in answer.markers] == promised(record)
        times = {one.event: 1000 * (one.time - answer.onset) for one in answer.markers[::-1]}
        assert [times[step.name] for step in answer.steps] == pytest.approx(
            [step.onset_ms for step in answer.steps], abs=0.01
        )
        assert times["response"] == pytest.approx(answer.rt_ms, abs=0.01)
    return [code for record in records for code in promised(record)]


@pytest.mark.parametrize("ends_pulse", [False, True])
def test_a_trigger_box_gets_each_code_as_a_byte(ends_pulse, wired, logger, tmp_path):
    session = store(logger, rated_trials(4))
    with TriggerBox(tmp_path) as box:
        table = {"port": box.port, "pulse_ms": 1, "ends_pulse": ends_pulse}
        run_here(wired(markers={"serial": table}), logger, session)
        codes = stored_codes(logger, session)
        wanted = codes if ends_pulse else [0, *(level for code in codes for level in (code, 0))]
        eventually(lambda: len(box.commands) >= len(wanted))
        assert box.commands == wanted


@pytest.mark.parametrize("model", ["c-pod", "StimTracker", "StimTracker 1"])
def test_cedrus_lines_get_each_code_and_the_pulse_length_once(model, wired, logger, tmp_path):
    session = store(logger, rated_trials(2))
    with emulators.CedrusPad(tmp_path, model) as pod:
        run_here(wired(markers={"cedrus": {"port": pod.port, "pulse_ms": 3}}), logger, session)
        wanted = [b"mh" + struct.pack("<H", code) for code in stored_codes(logger, session)]
        eventually(lambda: pod.commands[-len(wanted) :] == wanted)
        assert [one for one in pod.commands if one.startswith(b"mp")] == [b"mp\3\0\0\0"]


def test_markers_share_the_pads_own_port_even_after_it_is_plugged_in_anew(off_screen, tmp_path):
    from natstim_display.devices.clock import Clock

    screen = off_screen().screen
    with emulators.CedrusPad(tmp_path, "RB-740") as pad:
        box = Cedrus(RigSettings(response="cedrus", response_port=pad.port), Clock())
        lines = CedrusLines(CedrusTable(through_pad=True, lines=16), screen, box)
        lines.check_rig()
        for code in (5, 300):
            box.connect()
            lines.connect()
            lines.send(code, 0)
            pad.press(3)
            assert eventually(lambda: box.poll(()))[0].button == "3"
            eventually(lambda code=code: pad.commands[-1] == b"mh" + struct.pack("<H", code))
            pad.unplug()
            with pytest.raises(DeviceError):
                lines.send(code, 0)
            pad.plug()
        box.close()


@pytest.mark.parametrize("encoding", [*ENCODINGS.names(), "dither"])
def test_pixel_codes_read_back_exactly_under_each_encoding(encoding, wired, monkeypatch):
    unit = emulators.install_vpixx(monkeypatch)
    rig = {"dither": True} if encoding == "dither" else {"encoding": encoding}
    rig |= {"resolution": (320, 240), "photodiode": "top-left", "markers": {"pixel": {}}}
    rig |= {"keep_open": True}
    if encoding == "10-bit":
        with pytest.raises(InputError, match="8 bits a gun"):
            wired(**rig)
        return
    trial, textures = make_trial(
        timing={"pause_ms": 50, "hold_ms": 50, "feedback_ms": 50}, background=0.5
    )
    trial.presentation.steps[1].marker = 255
    script = ScriptedTrial(apparatus := wired(**rig), (trial, textures))
    assert unit.pixel_mode == "RGB"
    pixels = watch_flips(apparatus, lambda screen: screen.read(Box(0, 0, 1, 1))[0, 0].tolist())
    script.present()
    script.presenter.tell(False)
    script.presenter.follow_up(False)
    script.presenter.say("A break")
    assert pixels == [[code, 0, 0] for code in (2, 0, 0, 255, 0, 0, 5, 0, 10, 21, 7, 0, 0, 0, 0)]
    apparatus.markers.close()
    assert unit.pixel_mode is None


def test_an_output_that_hangs_delays_no_frame(wired, monkeypatch, tmp_path):
    trial_is_over, sent = threading.Event(), []
    monkeypatch.setattr(
        SerialBox, "send", lambda _, code, time: sent.append(trial_is_over.wait(20))
    )
    with TriggerBox(tmp_path) as box:
        apparatus = wired(markers={"serial": {"port": box.port}})
        answer = ScriptedTrial(apparatus, make_trial()).present()
        trial_is_over.set()
        apparatus.markers.close()
    assert sent == [True] * len(answer.markers) == [True] * 4


def test_a_box_that_is_unplugged_in_a_trial_holds_the_session(wired, logger, tmp_path):
    session = store(logger, [make_trial(1, timing={"hold_ms": 400_000})])
    with TriggerBox(tmp_path) as box:
        apparatus = wired(markers={"serial": {"port": box.port}}, simulation_speed=400)
        arm = apparatus.responses.arm

        def unplug_once():
            box.unplug()
            apparatus.responses.arm = arm

        def plug(control):
            eventually(lambda: control.status.state == pb.STATE_WAITING)
            assert "trigger box" in control.status.reason
            box.plug()

        apparatus.responses.arm = unplug_once
        assert run_here(apparatus, logger, session, plug).state == pb.STATE_FINISHED
        eventually(lambda: 33 in box.commands)
    (record,) = logger.trials(session)
    assert record.interruptions == ["marker output lost"]
    with pytest.raises(DeviceError, match="trigger box"):
        run_here(wired(markers={"serial": {"port": box.port}}), logger, store(logger, 1))


def test_codes_that_an_output_cannot_carry_are_refused(off_screen, logger):
    trial, textures = make_trial(timing={"hold_ms": 17})
    for markers, code, message in (
        ({"serial": {"port": "none"}}, 256, "carries at most 255"),
        ({"pixel": {}}, 256, "carries at most 255"),
        ({"cedrus": {"lines": 16}}, 65_536, "carries at most 65535"),
        ({"cedrus": {"pulse_ms": 20}}, 33, r"lasts 16\.7 ms, but .* needs 22 ms"),
    ):
        trial.presentation.steps[1].marker = code
        with pytest.raises(InputError, match=message):
            run_here(
                off_screen(markers=markers, keep_open=True),
                logger,
                store(logger, [(trial, textures)]),
            )


def test_a_simulated_rig_lists_markers_but_opens_no_port(off_screen, logger):
    session = store(logger, rated_trials(1))
    run_here(off_screen(markers={"serial": {"port": "none"}}), logger, session)
    assert stored_codes(logger, session)
    run_here(off_screen(), logger, session := store(logger, 1))
    assert not next(logger.trials(session)).answer.markers


@pytest.mark.parametrize(
    ("markers", "message"),
    [
        ({"parallel": {}}, "Allowed: cedrus, lsl, pixel, serial"),
        ({"serial": {}}, r"\[markers.serial\] in the rig file: port: This key is required"),
        ({"pixel": {}}, "needs keep_open = true"),
        ({"cedrus": {"through_pad": True}}, 'goes with response = "cedrus"'),
    ],
)
def test_a_wrong_marker_table_is_named(markers, message, off_screen):
    with pytest.raises(InputError, match=message):
        off_screen(markers=markers)
