"""Studies, the preview and the gallery."""

import base64
import io
import json
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.console.support import assert_usable, button, field, press, row_of


@pytest.mark.acceptance
def test_a_participant_is_enrolled_and_taken_through_a_study(page, rig, files):
    def enrol(subject, age):
        field(page, "Subject").fill(subject)
        field(page, "age").fill(age)
        field(page, "hand").select_option("left")
        press(page, "Enrol")

    press(page, "Studies")
    field(page, "Study").select_option(str(files.pilot))
    expect(page.locator("main")).to_contain_text("Nobody is enrolled yet.")
    enrol("p01", "twenty")
    expect(page.locator("#tray")).to_contain_text("age must be a number")
    for subject, age in (("p01", "24"), ("p02", "n/a")):
        enrol(subject, age)
        expect(row_of(page, subject)).to_contain_text(f"age {age}, hand left")
        expect(field(page, "Subject")).to_have_value("")
    expect(row_of(page, "p02").locator("li")).to_have_text(["second: to do", "short: to do"])
    for subject, question in (("p01\u200b", "change age from 24 to 30"), ("P01", "there is p01")):
        enrol(subject, "30")
        expect(page.locator("#tray")).to_contain_text(question)
        press(page, "No")
    assert [json.loads(one.fields_json)["age"] for one in rig.logger.enrolments()] == [24, ""]
    enrol("p01\u200b", "30")
    press(page, "Replace them")
    expect(row_of(page, "p01")).to_contain_text("age 30")
    expect(field(page, "Subject")).to_have_value("")
    assert_usable(page)

    for number, protocol in enumerate(("second", "short"), 1):
        press(row_of(page, "p02"), f"Start session {number}")
        expect(page.locator("#who")).to_have_text(f"p02 in {protocol} (simulated)")
        press(page, "Studies")
        expect(row_of(page, "p02")).to_contain_text(f"{protocol}: done")
    expect(page.locator("main")).to_contain_text("1 of 2 have finished.")
    places = [(each.session.study, each.session.study_place) for each in rig.logger.sessions()]
    assert places == [("pilot", 1), ("pilot", 2)]


def test_the_preview_has_the_sizes_and_durations_that_a_session_then_gets(page, rig, files):
    def show(protocol):
        field(page, "Protocol or study").select_option(str(protocol))
        expect(page.locator(".step")).to_have_count(0)
        press(page, "Show")

    press(page, "Preview")
    show(files.tracked)
    expect(page.locator("#trials")).to_have_text("12")
    assert rig.logger.sessions() == []
    summary = rig.run(rig.prepare(files.tracked, "p01"))
    answer = next(rig.logger.trials(summary.session.id)).answer
    frames = next(step.frames for step in answer.steps if step.onset_ms == 0)
    step = page.locator(".step", has=page.locator("image")).first
    expect(step).to_contain_text(f"{answer.measured_ms:.0f} ms, {frames} frames (204 ms asked)")
    expect(step).to_contain_text(f"natural: {answer.size_deg:.2f}° × {answer.size_deg:.2f}°")
    expect(page.locator("#length")).to_have_text("about 1 min")
    assert_usable(page)

    expect(page.locator("main")).to_contain_text("The screen and devices can run it.")
    show(files.inexact)
    expect(page.locator("main .problem")).to_contain_text(re.compile("would not start.*not 0.7°"))
    show(files.table)
    expect(step).to_contain_text("dark.png")
    box = step.locator("image").first.bounding_box()
    assert box["width"] / box["height"] == pytest.approx(2, rel=0.05)
    field(page, "Protocol or study").select_option(str(files.pilot))
    field(page, "Session").select_option("second")
    press(page, "Show")
    expect(page.get_by_role("heading", name="second (simulated screen)")).to_be_visible()


def assert_shows(page, stimulus):
    for texture, image in zip(stimulus.textures, page.locator("main img").all(), strict=True):
        png = base64.b64decode(image.get_attribute("src").partition(",")[2])
        shown = (np.asarray(Image.open(io.BytesIO(png))) / 255) ** 2.2
        assert shown == pytest.approx(texture, abs=0.005)


@pytest.mark.acceptance
def test_the_gallery_shows_what_stimgen_makes_of_the_settings_beside_it(page, rig):
    press(page, "Gallery")
    caption = page.locator("figcaption")
    field(page, "Model").select_option("l2")
    field(page, "Patch size").fill("3")
    field(page, "binary").check()
    press(page, "Next seed")
    expect(caption).to_contain_text("binary, seed 2, morph 1.")
    expect(button(page, "Next seed")).to_be_focused()
    settings = {"seed": 2, "natural": 0, "manipulations": ["binary"]}
    assert_shows(page, rig.stimgen.generate("l2", 3, **settings))

    for share in (0.75, 0.25):
        page.get_by_role("slider").fill(str(share))
    expect(caption).to_contain_text("morph 0.25.")
    assert_shows(page, rig.stimgen.generate("l2", 3, morph=0.25, **settings))
    expect(page.locator("main")).to_contain_text("16 of 64 tiles")
    assert_usable(page)

    field(page, "Model").select_option("theirs (imported, 3×3)")
    expect(page.locator("main img")).to_have_count(0)
    page.get_by_role("slider").fill("1")
    field(page, "Reference").select_option("l2")
    press(page, "Show")
    expect(caption).to_be_visible()
    page.reload()
    expect(page.locator(".textures div")).to_contain_text(["l2", "theirs"])
    assert_shows(page, rig.stimgen.generate("theirs", 3, reference="l2", **settings))

    field(page, "Patch size").fill("99")
    press(page, "Show")
    expect(page.locator("#tray")).to_contain_text("from 2 to 32")
    expect(page.locator("main img")).to_have_count(0)
