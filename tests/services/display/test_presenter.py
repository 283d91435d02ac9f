"""One trial, with a clock, flips and presses that the test scripts."""

import gc
import tracemalloc

import numpy as np
import pytest

from natstim.errors import DeviceError
from natstim_display.responses.keyboard import Keyboard
from natstim_display.screen.scenes import Quad, Scene
from natstim_display.session.control import Command
from natstim_display.session.frame_driver import Interrupted
from tests.services.display.scripted import ScriptedTrial
from tests.services.display.support import UNLIMITED, make_trial

PAPER = {"ramp_ms": 200, "hold_ms": 3000, "feedback_ms": 3900, "pause_ms": 500}
INTERVALS = {"hold_ms": 200, "gap_ms": 100, "mask_ms": 50, "pause_ms": 500}


@pytest.mark.parametrize(
    ("ms", "hz", "frames"), [(100, 60, 6), (100, 120, 12), (200, 85, 17), (30, 85, 3), (25, 100, 3)]
)
def test_durations_are_whole_frames(ms, hz, frames, off_screen):
    trial = make_trial(timing={"hold_ms": ms})
    script = ScriptedTrial(off_screen(refresh_hz=hz + 1e-6), trial)
    answer = script.present()
    assert script.strengths() == [1] * frames
    assert answer.requested_ms == pytest.approx(1000 * frames / hz)
    assert answer.measured_ms == pytest.approx(answer.requested_ms)


def test_the_papers_trial_ramps_up_holds_and_ramps_down(off_screen):
    script = ScriptedTrial(off_screen(), make_trial(timing=PAPER))
    answer = script.present()
    ramp = np.sin(np.pi / 2 * (np.arange(12) + 0.5) / 12) ** 2
    np.testing.assert_allclose(script.strengths(), [*ramp, *[1] * 180, *ramp[::-1]])
    assert not script.shown[-1].quads
    assert (answer.window_ms, answer.dropped_frames) == (pytest.approx(3400), 0)
    assert list(answer.flip_intervals_us) == [16_667] * 204


@pytest.mark.parametrize("background", [0, 0.3])
def test_the_ramp_scales_linear_luminance_from_the_background(background, off_screen):
    trial, textures = make_trial(timing={"ramp_ms": 50, "hold_ms": 1}, background=background)
    seen = []

    def look(script):
        for quad in script.screen.scene.quads[:1]:
            step = quad.box.width // 24
            seen.append(script.screen.encoding.decode(script.screen.read(quad.box)[::step, ::step]))

    apparatus = off_screen(encoding="m16", gamma=2)
    ScriptedTrial(apparatus, (trial, textures), on_flip=look).present()
    halfway = (background + textures[0]) / 2
    np.testing.assert_allclose(seen[1] ** 2, halfway, atol=3e-5)
    np.testing.assert_allclose(seen[3] ** 2, textures[0], atol=3e-5)


def test_a_delayed_flip_is_flagged_and_lengthens_the_stimulus(off_screen):
    trial = make_trial(shape=(1024, 1024), timing=PAPER, size_deg=11)
    answer = ScriptedTrial(off_screen(resolution=(2600, 1200)), trial, delays={5: 0.025}).present()
    assert answer.dropped_frames == 1
    assert (answer.requested_ms, answer.measured_ms) == pytest.approx((3400, 3400 + 1000 / 60))
    assert answer.flip_intervals_us[4] == 33_333


@pytest.mark.parametrize("vsync", [True, False])
def test_each_dropped_frame_is_found_wherever_it_falls(vsync, off_screen):
    apparatus = off_screen(refresh_hz=100, vsync=vsync)
    swap = apparatus.screen.surface.swap
    for flip in range(1, 11):
        delays = {flip: 0.016, flip % 10 + 1: 0.036}
        apparatus.screen.surface.swap = swap
        answer = ScriptedTrial(
            apparatus, make_trial(timing={"hold_ms": 100}), delays=delays
        ).present()
        late = {at + 1 for at, gap in enumerate(answer.flip_intervals_us) if gap > 15_000}
        assert late == set(delays)
        assert answer.dropped_frames >= 4 if not vsync else answer.dropped_frames == 4


def test_a_press_before_the_window_never_counts(off_screen):
    presses = [("left", 3.2), ("left", 3.399), ("q", 3.5), ("right", 3.85), ("left", 3.851)]
    answer = ScriptedTrial(off_screen(), make_trial(timing=PAPER), presses).present()
    assert answer.response == 1
    assert answer.rt_ms - answer.window_ms == pytest.approx(450)
    assert answer.rt_ms == answer.box_rt_ms <= answer.host_rt_ms
    early = [(event.kind, round(event.time_ms), event.detail) for event in answer.events]
    assert early == [("early press", 3200, "left"), ("early press", 3399, "left")]


@pytest.mark.parametrize("early", [[], [("left", 0.05)], [("left", 0.099)]])
def test_only_an_observer_who_pressed_too_early_is_told_to_answer(early, off_screen):
    script = ScriptedTrial(off_screen(), make_trial(timing={"hold_ms": 100}), [*early, ("left", 2)])
    script.present()
    pictures = script.presenter.timeline.pictures
    waiting = [pictures[quad.slot] for quad in script.shown[-2].quads]
    reminder = "Answer now.\n\nLeft: the left arrow key\nRight: the right arrow key"
    assert waiting == [reminder] * len(early)


def test_a_key_struck_in_the_last_frame_is_early_too(off_screen):
    apparatus, keys = off_screen(), [(0.095, "left"), (0.55, "right")]
    script = ScriptedTrial(apparatus, make_trial(timing={"hold_ms": 100}))
    apparatus.responses = Keyboard(apparatus.settings, apparatus.clock)

    def take_keys():
        is_due = keys and apparatus.clock.now() > script.box.onset + keys[0][0]
        return [keys.pop(0)[1]] if is_due else []

    apparatus.screen.surface.take_keys = take_keys
    answer = script.present()
    assert (answer.response, answer.rt_ms) == (1, pytest.approx(550, abs=11))
    assert not answer.HasField("box_rt_ms")
    assert [event.kind for event in answer.events] == ["early press"]


def test_each_step_of_a_masked_trial_is_recorded_with_its_frames_and_drops(off_screen):
    trial = make_trial(task="intervals", timing=INTERVALS, confidence=4)
    presses = [("right", 1), ("left", 1.2), ("3", 1.5)]
    answer = ScriptedTrial(off_screen(), trial, presses, delays={12: 0.02, 22: 0.04}).present()
    steps = [(s.name, round(s.onset_ms * 0.06), s.frames, s.dropped_frames) for s in answer.steps]
    assert steps[:6] == [
        ("pause", -30, 30, 0),
        ("interval 1", 0, 12, 1),
        ("mask of interval 1", 13, 3, 0),
        ("gap 1", 16, 6, 0),
        ("interval 2", 22, 12, 2),
        ("mask of interval 2", 36, 3, 0),
    ]
    assert [(name, drops) for name, *_, drops in steps[6:]] == [("answer", 0), ("confidence", 0)]
    assert (answer.requested_ms, answer.measured_ms) == pytest.approx((600, 650))
    assert (answer.dropped_frames, len(answer.flip_intervals_us)) == (3, 36)
    assert (answer.response, answer.rt_ms, answer.window_ms) == pytest.approx((1, 1000, 650))
    (rating,) = answer.later_responses
    assert (rating.step, rating.option) == ("confidence", 2)
    assert rating.rt_ms == pytest.approx(1500 - answer.steps[-1].onset_ms)


@pytest.mark.parametrize(("timing", "opens"), [({"hold_ms": 100}, 0.1), ({}, 0)])
@pytest.mark.parametrize(("late", "counts"), [(-0.001, True), (0.001, False)])
def test_a_press_counts_up_to_the_deadline(timing, opens, late, counts, off_screen):
    trial = make_trial(timing=timing | {"deadline_ms": 500}, confidence=2)
    presses = [("right", opens + 0.5 + late), ("left", 3)]
    answer = ScriptedTrial(off_screen(), trial, presses).present()
    assert answer.HasField("response") == bool(answer.later_responses) == counts
    assert (answer.steps[-1].name == "confidence") == counts


@pytest.mark.parametrize(("pause", "frames"), [(0, 15), (500, 45)])
def test_jitter_lengthens_the_pause_alone(pause, frames, off_screen):
    trial, textures = make_trial(timing={"hold_ms": 100, "pause_ms": pause})
    trial.jitter_ms = 250
    answer = ScriptedTrial(off_screen(), (trial, textures)).present()
    assert [step.frames for step in answer.steps[:2]] == [frames, 6]


def test_contrast_scales_a_texture_about_its_mean(off_screen):
    trial, textures = make_trial(contrast=0.25, timing={"hold_ms": 1})
    script = ScriptedTrial(off_screen(encoding="m16", gamma=1), (trial, textures))
    script.present()
    script.screen.show(scene := script.shown[0])
    for quad, texture in zip(scene.quads, textures, strict=True):
        step = quad.box.width // 24
        seen = script.screen.encoding.decode(script.screen.read(quad.box)[::step, ::step])
        np.testing.assert_allclose(seen, 0.25 * texture + 0.75 * texture.mean(), atol=3e-5)


@pytest.mark.parametrize(
    ("places", "buttons"),
    [
        ([(4, 2), (-4, -6)], ["right", "left"]),
        ([(4, -4), (4, 4.2), (-4, 4), (-4, -4)], ["j", "u", "r", "f"]),
    ],
)
def test_buttons_follow_the_places_on_the_screen(places, buttons, off_screen):
    trial = make_trial(alternatives=len(places), places_deg=places)
    choices = ScriptedTrial(off_screen(), trial).presenter.timeline.question.choices
    assert sorted(choices, key=choices.get) == buttons


@pytest.mark.parametrize("pause", [0, 100, 500])
def test_a_tone_is_neither_cut_short_nor_left_playing_beside_a_stimulus(pause, off_screen):
    apparatus, rests = off_screen(), []
    script = ScriptedTrial(apparatus, make_trial(timing={"hold_ms": 50, "pause_ms": pause}))
    apparatus.speaker.rest = lambda: rests.append(apparatus.clock.now())
    began = apparatus.clock.now()
    script.presenter.tell(True)
    script.presenter.get_ready()
    script.present()
    assert began + 0.299 < rests[0] <= rests[-1] < script.box.onset
    assert script.box.onset - began < max(0.3, pause / 1000) + 0.07


def test_with_unlimited_viewing_the_answer_ends_the_stimulus(off_screen):
    trial = make_trial(alternatives=4, timing=UNLIMITED)
    script = ScriptedTrial(off_screen(), trial, [("r", -0.01), ("f", 7.005)])
    answer = script.present()
    assert (answer.response, answer.rt_ms, answer.window_ms) == (2, pytest.approx(7005), 0)
    assert not answer.HasField("requested_ms")
    assert 7005 < answer.measured_ms < 7005 + 2000 / 60
    assert script.strengths()[-1] == 1


def test_an_observer_who_has_left_pauses_the_session(off_screen):
    script = ScriptedTrial(off_screen(), make_trial(timing=UNLIMITED), presses=[])
    with pytest.raises(Interrupted):
        script.present()
    assert script.control.command is Command.ESCAPE
    assert not script.screen.scene.quads


def test_nothing_is_collected_uploaded_or_built_within_a_trial(off_screen, monkeypatch):
    timing = INTERVALS | {"ramp_ms": 50}
    settings = {"task": "oddity", "confidence": 4, "scaling": "smooth", "fixation_deg": 0.3}
    trial = make_trial(1, 3, (128, 128), timing, **settings, text={"question": ""})
    collecting, peaks = [], []

    def look(_):
        collecting.append(gc.isenabled())
        held, peak = tracemalloc.get_traced_memory()
        peaks.append(peak - held)
        tracemalloc.reset_peak()

    presses = [("1", 0.1), ("1", 2), ("2", 3)]
    script = ScriptedTrial(off_screen(resolution=(320, 240)), trial, presses, on_flip=look)
    from pyglet import gl

    # The first frame of a background finds its colour, and comes before the trial.
    monkeypatch.setattr(script.screen.surface, "off_screen", False)
    script.presenter.clear()
    collecting.clear()
    for call in ("glGenTextures", "glTexImage2D", "glTexSubImage2D", "glReadPixels"):
        monkeypatch.setattr(gl, call, lambda *_, call=call: pytest.fail(call))
    for kind in (Scene, Quad):
        monkeypatch.setattr(kind, "__new__", lambda *_, **__: pytest.fail("a new scene"))
    tracemalloc.start()
    try:
        answer = script.present()
        kept = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert len(answer.steps) == 11
    assert not any(collecting)
    assert gc.isenabled()
    # A texture has 65,536 bytes. A flip's time is all that may be kept of a frame.
    assert max(peaks) < 4000
    assert kept < 300 * len(collecting)


def test_the_photodiode_patch_is_white_exactly_while_the_stimulus_is_up(off_screen):
    apparatus = off_screen(photodiode="bottom-right")
    corner = apparatus.screen.geometry.photodiode
    assert (corner.right, corner.bottom) == (1280, 1024)
    greys = []
    trial = make_trial(timing={"ramp_ms": 17, "hold_ms": 33}, background=0.5)
    ScriptedTrial(
        apparatus, trial, on_flip=lambda it: greys.append(it.screen.read(corner).mean())
    ).present()
    assert greys == [255, 255, 255, 255, 0, 0, 0]


@pytest.mark.parametrize(("background", "grey"), [(0, 255), (1, 0)])
def test_after_an_error_the_natural_texture_comes_back_framed(background, grey, off_screen):
    trial, textures = make_trial(alternatives=4, timing=PAPER, background=background)
    script = ScriptedTrial(off_screen(), (trial, textures))
    script.presenter.follow_up(True)
    assert script.strengths() == []
    script.presenter.follow_up(False)
    assert script.strengths() == [1] * 234
    script.screen.show(script.shown[-2])
    for index, quad in enumerate(script.screen.scene.quads[:4]):
        ring = script.screen.read(quad.box.grown(5))[..., 0]
        edges = {*ring[0], *ring[-1], *ring[:, 0], *ring[:, -1]}
        assert edges == {grey if index == trial.natural else 255 - grey}


def test_the_fixation_mark_is_there_before_during_and_after(off_screen):
    apparatus = off_screen()
    centre, greys = apparatus.screen.geometry.box_at(0, 0, 2, 2), []
    look = lambda script: greys.append(script.screen.read(centre).min())  # noqa: E731
    ScriptedTrial(apparatus, make_trial(fixation_deg=0.3), on_flip=look).present()
    assert min(greys) > 128


@pytest.mark.parametrize("cause", [Interrupted, DeviceError("Unplugged.")])
def test_an_interruption_during_the_rating_keeps_the_answer(cause, off_screen):
    script = ScriptedTrial(off_screen(), make_trial(confidence=4), [("right", 0.5)])
    poll = script.box.poll

    def poll_until_answered(keys):
        if not script.box.script:
            raise cause
        return poll(keys)

    script.box.poll = poll_until_answered
    answer = script.present()
    assert (answer.response, list(answer.later_responses)) == (1, [])
    assert answer.steps[-1].name == "confidence"
    assert not script.shown[-1].quads


def test_the_observer_is_told_when_the_same_buttons_mean_other_places(off_screen):
    in_a_row = make_trial(alternatives=3)
    script = ScriptedTrial(off_screen(), in_a_row)
    presenter = script.presenter
    presenter.pressed_to_go_on = lambda: True
    presenter.prompt("")
    presenter.load(*make_trial(alternatives=3, size_deg=2))
    assert not presenter.has_new_buttons
    presenter.load(*make_trial(alternatives=3, eccentricity_deg=5))
    assert presenter.has_new_buttons
