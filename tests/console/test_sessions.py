"""The list of sessions, and what is downloaded from it."""

import json
import zipfile

import pandas as pd
import pytest
from playwright.sync_api import expect

from natstim.control.export import FORMATS
from tests.console.support import (
    assert_accessible,
    assert_usable,
    button,
    download,
    field,
    press,
    row_of,
    run_a_little,
)
from tests.support.sessions import answer, store


def answered(rig, subject):
    answer(rig.logger, session := store(rig.logger, subject, count=1), 1)
    return session


def exported(page):
    return sorted(pd.read_csv(download(page, page.locator("#export")).path())["subject"])


def test_exactly_the_ticked_sessions_are_exported(page, rig):
    press(page, "Sessions")
    expect(page.locator("main")).to_contain_text("No sessions are stored yet.")
    for subject in ("anna", "bert", "cleo"):
        answered(rig, subject)
    expect(page.locator("#export")).to_be_disabled()
    for subject in ("anna", "bert"):
        field(page, "Subject").fill(subject)
        page.get_by_label(f"Tick {subject}").check()
    assert exported(page) == ["anna", "bert"]
    field(page, "Subject").fill("cleo")
    page.reload()
    expect(page.locator("#ticked")).to_have_text("2 ticked, 2 outside this filter")
    expect(page.locator("#export")).to_have_text("Export 2 sessions")
    assert exported(page) == ["anna", "bert"]

    field(page, "Subject").fill("noise")
    expect(page.locator("main")).to_contain_text("No session matches these filters.")
    press(page, "Clear the filters")
    field(page, "Protocol").select_option("noise")
    expect(page.locator("tbody tr")).to_have_count(3)
    rig.erase_subject("anna")
    expect(page.locator("#export")).to_have_text("Export 1 session")
    assert exported(page) == ["bert"]


@pytest.mark.acceptance
def test_the_list_follows_a_session_from_its_start_to_its_erasure(page, rig, files):
    press(page, "Sessions")
    session = run_a_little(rig, files.long, "p01")
    row = row_of(page, "p01")
    expect(row).to_contain_text("on the display")
    expect(row.locator(".number")).not_to_have_text(row.locator(".number").inner_text())
    rig.display.stop()
    expect(row).to_contain_text(f"{rig.logger.session(session.id).answered} of 600unfinished")
    rig.erase_subject("p01")
    expect(row).to_have_count(0)
    press(page, "Run")
    expect(page.locator("#who")).to_contain_text("No session")


@pytest.mark.acceptance
def test_downloads_are_named_and_a_report_survives_a_reload(page, rig, files):
    day = rig.run(rig.prepare(files.short, "山田")).created[:10]
    name = f"short_山田_simulated_{day}"
    press(page, "Sessions")
    page.route("**/api/jobs", lambda route: route.abort())
    with page.expect_response("**/api/begin"):
        press(row_of(page, "山田"), "Report")
    page.goto("about:blank")
    page.unroute("**/api/jobs")
    with page.expect_download() as started:
        page.go_back()
    assert started.value.suggested_filename == f"report_{name}.html"
    assert "山田" in started.value.path().read_text("utf-8")

    page.get_by_label("Tick all").check()
    files = {}
    for format in (*FORMATS, "dictionary"):
        field(page, "Format").select_option(format)
        files[format] = download(page, page.locator("#export"))
        assert (name in files[format].suggested_filename) == (format != "bundle")
    assert "山田" not in files["bundle"].suggested_filename
    page.get_by_label("Anonymize").check()
    anonymized = download(page, page.locator("#export"))
    assert "山田" not in anonymized.suggested_filename + anonymized.path().read_text("utf-8")
    assert (
        f"bids_{name}/dataset_description.json" in zipfile.ZipFile(files["bids"].path()).namelist()
    )
    assert "rt_ms" in json.dumps(json.loads(files["dictionary"].path().read_text("utf-8")))


@pytest.mark.acceptance
def test_a_session_is_noted_set_aside_and_taken_back_by_keyboard(page, rig):
    def type_after(name, text):
        button(row, name).focus()
        page.keyboard.press("Enter")
        expect(page.locator("dialog input")).to_be_focused()
        assert_accessible(page)
        page.keyboard.type(f"{text}\n")

    session, row = answered(rig, "p01"), row_of(page, "p01")
    press(page, "Sessions")
    type_after("Note", "<b>new glasses")
    expect(row).to_contain_text("Note: <b>new glasses")
    expect(button(row, "Note")).to_be_focused()
    type_after("Set aside", "fell asleep")
    expect(button(row, "Take back")).to_be_focused()
    stored = rig.logger.session(session.id)
    assert (stored.note, stored.set_aside) == ("<b>new glasses", "fell asleep")
    page.keyboard.press("Enter")
    expect(button(row, "Set aside")).to_be_focused()
    assert rig.logger.session(session.id).set_aside == ""


def test_note_from_a_stale_tab_is_not_saved(page, rig):
    session = answered(rig, "p01")
    press(page, "Sessions")
    press(row_of(page, "p01"), "Note")
    rig.logger.set_note(session.id, "from the other tab")
    page.locator("dialog input").fill("from this tab")
    press(page, "Save the note")
    expect(page.locator("dialog")).to_contain_text("It is now: from the other tab")
    assert rig.logger.session(session.id).note == "from the other tab"


@pytest.mark.acceptance
def test_a_long_list_keeps_its_controls_and_errors_in_sight(page, rig):
    for _ in range(59):
        store(rig.logger, "p01", count=1)
    answer(rig.logger, store(rig.logger, "w" * 100), 1)
    press(page, "Sessions")
    expect(page.locator("#listed")).to_contain_text("Showing 50 of 60 sessions")
    page.get_by_label("Tick all").check()
    expect(page.locator("#export")).to_have_text("Export 60 sessions")
    press(page, "Untick all")
    press(page, "Show more")
    page.get_by_label("Tick p01").last.check()
    expect(page.locator("#report")).to_be_in_viewport()
    page.locator("#report").click()
    expect(page.locator("#tray .problem")).to_be_in_viewport()
    assert_usable(page)
