"""Starting and watching sessions, in Chromium, on a paired rig."""

import json
from collections import defaultdict

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from natstim.v1.session_pb2 import Answer
from tests.console.support import (
    assert_usable,
    button,
    field,
    press,
    row_of,
    run_a_little,
    start,
)
from tests.support import sessions
from tests.support.processes import eventually
from tests.support.sessions import write_protocol


def accuracy_rows(rig, session_id, factor):
    right = defaultdict(list)
    for each in rig.logger.trials(session_id, answered_only=True):
        level = json.loads(each.trial.factors_json)[factor]
        right[level].append(each.answer.response == each.trial.natural)
    return [
        f"{level}{int(100 * sum(its) / len(its) + 0.5)}% of {len(its)}"
        for level, its in sorted(right.items())
    ]


def test_a_session_is_started_watched_and_steered(page, url, rig, files):
    subject, seed, requested = "<b>p01", str(2**53 - 1), []
    page.on("request", lambda request: requested.append(request.url))
    assert "key" not in page.url
    field(page, "Corpus").select_option("builtin")
    start(page, files.long, subject, seed)
    expect(page.locator("#who")).to_have_text(f"{subject} in long (simulated)")
    expect(page.locator("#start")).to_contain_text("<i>Long enough to pause.</i>")
    for label in ("Subject", "Seed", "Corpus"):
        expect(field(page, label)).to_have_value("")
    eventually(lambda: rig.display.status().summary.answered > 8)
    press(page, "Pause")
    expect(page.locator("#state")).to_have_text("paused")
    expect(button(page, "Pause")).to_be_focused()

    summary = rig.display.status().summary
    session = summary.session.id
    expect(page.locator("#accuracy tbody tr")).to_have_text(accuracy_rows(rig, session, "model"))
    field(page, "Accuracy by").select_option("patch_size")
    page.reload()
    rows = accuracy_rows(rig, session, "patch_size")
    expect(page.locator("#accuracy tbody tr")).to_have_text(rows)
    expect(page.locator("#count")).to_have_text(f"{summary.answered} of 600")
    expect(page.locator("#session")).to_have_text(f"{session[:9]}, from its first trial")
    expect(page.locator("#seed")).to_have_text(seed)
    expect(page.locator("#corpus")).to_have_text("builtin")
    expect(page.locator("#miniature img")).to_have_count(2)
    expect(button(page, "Start")).to_be_disabled()
    assert_usable(page)
    press(page, "Resume")
    expect(page.locator("#count")).not_to_have_text(f"{summary.answered} of 600")
    press(page, "Stop")
    expect(page.locator("#state")).to_have_text("stopped")

    answered = rig.logger.session(session).answered
    start(page, files.long, subject)
    expect(page.locator("#session")).to_have_text(f"{session[:9]}, resumed after {answered} trials")
    assert page.locator("b, i").count() == 0
    ours = (url.partition("#")[0], "data:", "blob:")
    assert [address for address in requested if not address.startswith(ours)] == []


@pytest.mark.acceptance
def test_each_track_is_drawn_with_the_levels_that_were_shown(page, rig, files):
    summary = rig.run(rig.prepare(files.tracked, "p01"))
    expect(page.locator("#state")).to_have_text("finished")
    records = list(rig.logger.trials(summary.session.id))
    expect(page.locator(".track circle")).to_have_count(12)
    for track, figure in zip(summary.tracks, page.locator(".track").all(), strict=True):
        its = [each for each in records if each.trial.track == track.number]
        levels = [json.loads(each.trial.factors_json)["morph"] for each in its]
        dots = figure.locator("circle").all()
        heights = [-float(dot.get_attribute("cy")) for dot in dots]
        assert list(np.sign(np.diff(heights))) == list(np.sign(np.diff(levels)))
        assert [dot.get_attribute("class") == "right" for dot in dots] == [
            each.answer.response == each.trial.natural for each in its
        ]
        said = f"Estimate {track.estimate:.4g}" if track.HasField("estimate") else "No estimate yet"
        expect(figure).to_contain_text(said)
    assert_usable(page)


def test_dropped_frames_and_broken_fixations_are_counted(page, rig):
    session = sessions.store(rig.logger, count=3)
    answers = Answer(response=0, dropped_frames=3), Answer(broken_fixation=True)
    for trial, answer in enumerate(answers, 1):
        rig.logger.record_answer(sessions.start(rig.logger, session, trial), answer)
    rig.start(rig.logger.session(session.id), changed_rig=True)
    expect(page.locator("#dropped.warn")).to_have_text("3")
    expect(page.locator("#broken.warn")).to_have_text("1")


@pytest.mark.acceptance
def test_the_form_changes_only_when_the_experimenter_changes_it(page, lab, rig, files, tmp_path):
    expect(field(page, "Protocol")).to_have_value("")
    field(page, "Corpus").select_option("builtin")
    start(page, "exp1", "p01", "1O5")
    expect(page.locator("#tray")).to_contain_text("The seed must be a whole number")
    assert rig.logger.sessions() == []

    (photos := tmp_path / "photos").mkdir()
    noise = np.random.default_rng(0).integers(1, 255, (256, 256), np.uint8)
    Image.fromarray(noise).save(photos / "noise.png")
    try:
        lab.start_stimgen(f"--images={photos}")
        expect(field(page, "Corpus")).to_contain_text("photos")
        for _ in range(2):
            typed = {"Protocol": "exp1", "Subject": "p01", "Seed": "1O5", "Corpus": "builtin"}
            for label, value in typed.items():
                expect(field(page, label)).to_have_value(value)
            page.reload()
    finally:
        lab.start_stimgen()
    expect(page.locator("#tray")).to_contain_text("The seed must be a whole number")
    field(page, "Seed").fill("105")
    expect(page.locator("#tray")).to_be_empty()


@pytest.mark.acceptance
def test_someone_who_has_finished_is_started_only_after_a_question(page, rig, files):
    rig.run(rig.prepare(files.short, "p01"))
    start(page, files.short, "p01")
    question = page.locator(".question")
    expect(question).to_contain_text("p01 has done short already")
    expect(question).to_be_focused()
    assert_usable(page)
    press(page, "No")
    expect(button(page, "Start")).to_be_focused()
    assert len(rig.logger.sessions()) == 1
    page.keyboard.press("Enter")
    press(page, "Start another")
    eventually(lambda: [each.finished for each in rig.logger.sessions()] == [True, True])


def test_a_changed_protocol_is_put_in_the_pages_words(page, rig, files):
    rig.prepare(write_protocol(files.edited, trials=4), "p01")
    start(page, write_protocol(files.edited, trials=2), "p01")
    expect(page.locator("#tray")).to_contain_text("the protocol has changed")
    expect(page.locator("#tray")).not_to_contain_text("--")
    press(page, "Begin a new session")
    expect(page.locator("#count")).to_have_text("2 of 2")


@pytest.mark.acceptance
def test_the_rig_refuses_to_resume_what_is_set_aside_or_out_of_turn(page, rig, files):
    session = run_a_little(rig, files.long, "p01")
    press(page, "Sessions")
    press(row_of(page, "p01"), "Set aside")
    field(page, "Reason").fill("asleep")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("Stop it first, under Run.")
    page.keyboard.press("Escape")
    rig.display.stop()
    answered = rig.logger.session(session.id).answered

    with rig.display.reserved("p02", "long"):
        press(row_of(page, "p01"), "Resume")
        expect(page.locator("#tray")).to_contain_text("p02")

    # The page has not yet heard that the session was set aside.
    page.route("**/api/sessions", lambda route: route.fulfill(body="null"))
    page.wait_for_event("request", lambda request: request.url.endswith("sessions"))
    rig.set_aside(session.id, "asleep")
    press(row_of(page, "p01"), "Resume")
    expect(page.locator("#tray")).to_contain_text("Take it back under Sessions")
    page.unroute("**/api/sessions")
    press(page, "Run")
    expect(page.locator("#state")).to_have_text("set aside")
    expect(button(page, "Resume")).to_be_disabled()
    assert rig.logger.session(session.id).answered == answered


@pytest.mark.acceptance
def test_a_preparation_outlives_a_reload_and_can_be_cancelled(page, rig, files):
    # A second preparation for the same subject and protocol waits for the first.
    with rig.display.reserved("p01", "huge"):
        start(page, files.huge, "p01")
        expect(page.locator("#tray progress")).to_be_visible()
        page.reload()
        expect(page.locator("#tray")).to_contain_text("Preparing a session")
        assert_usable(page)
        field(page, "Subject").fill("p0")
    expect(page.locator("#tray .problem")).to_contain_text("huge.toml")
    field(page, "Subject").fill("p02")
    page.reload()
    expect(page.locator("#tray .problem")).to_contain_text("huge.toml")

    with rig.display.reserved("p01", "short"):
        start(page, files.short, "p01")
        press(page, "Cancel")
        expect(page.locator("#tray")).to_contain_text("Cancelling")
    expect(page.locator("#tray")).to_be_empty()
    expect(button(page, "Start")).to_be_focused()
    assert rig.logger.sessions() == []
