"""Looking after the rig, and what the page says when part of it fails."""

import sqlite3
import subprocess
from contextlib import closing

import pytest
from playwright.sync_api import expect

from natstim.launch.supervisor import free_ports
from natstim.v1.display_pb2 import STATE_FAILED
from tests.console.support import (
    PACED,
    assert_usable,
    button,
    console,
    download,
    field,
    press,
    run_a_little,
    start,
)
from tests.services.display.emulators import CedrusPad
from tests.services.display.support import xvfb
from tests.support.processes import eventually, natstim
from tests.support.sessions import store


@pytest.fixture
def own_display(lab, rig):
    """For a test that ends or changes the display."""
    yield
    lab.start_display()


@pytest.mark.acceptance
def test_a_cut_off_session_stays_in_view_until_it_is_resumed(page, lab, rig, files, own_display):
    session = run_a_little(rig, files.long, "p01")
    expect(page.locator("#state")).to_have_text("running")
    expect(page.locator("#alerts")).to_be_empty()
    lab.processes["display"].kill()
    expect(page.locator("#health .warn")).to_have_text(["display down"])
    expect(page.locator("#state")).to_have_text("unknown")
    notice = page.locator(".cut-off")
    expect(button(notice, "Resume")).to_be_disabled()

    lab.start_display(PACED + "distance_cm = 60")
    page.reload()
    expect(page.locator("#state")).to_have_text("cut off")
    answered = rig.logger.session(session.id).answered
    where = f"p01 in long (simulated) was cut off after {answered} of 600 trials."
    expect(notice).to_contain_text(where)
    assert "`" not in page.locator("body").inner_text()
    assert_usable(page)
    start(page, files.short, "p02")
    expect(page.locator("#count")).to_have_text("4 of 4")
    expect(notice).to_contain_text(where)

    press(notice, "Resume")
    expect(page.locator(".question")).to_contain_text("distance_cm was 90.0, and is 60.0")
    expect(page.locator(".question")).not_to_contain_text("--")
    press(page, "Go on with the changed rig")
    expect(page.locator("#session")).to_contain_text(f"resumed after {answered} trials")
    press(page, "Stop")
    expect(page.locator("#state")).to_have_text("stopped")
    press(page, "Sessions")
    expect(page.locator("tbody")).to_contain_text("unfinished")
    expect(notice).to_have_count(0)


@pytest.mark.acceptance
def test_an_unplugged_box_holds_the_session(page, lab, rig, files, tmp_path, own_display):
    with xvfb("640x480") as screen, CedrusPad(tmp_path) as pad:
        box = f'response = "cedrus"\nresponse_port = "{pad.port}"\n'
        slow_screen = "vsync = false\ntones = false\nrefresh_hz = 20\ndistance_cm = 43"
        lab.start_display(box + slow_screen, screen)
        start(page, files.short, "p01")
        expect(page.locator(".question")).to_contain_text("built-in pictures")
        expect(page.locator(".question")).not_to_contain_text("--")
        press(page, "Use the built-in pictures")
        expect(page.locator("#reason")).to_have_text("Waiting for the observer's press.")
        expect(field(page, "Corpus")).to_have_value("")
        pad.press(3)
        eventually(lambda: rig.display.status().trial.number)
        pad.unplug()
        expect(page.locator("#state")).to_have_text("waiting")
        expect(page.locator("#reason")).to_contain_text("unplugged")
        press(page, "Rig")
        expect(page.locator("#alerts")).to_contain_text("p01 in short is held up")
        pad.plug()
        expect(page.locator("#alerts")).to_be_empty()
        press(page, "Run")
        eventually(lambda: pad.press(3) or rig.display.status().summary.answered)
        expect(page.locator("#count")).not_to_have_text("0 of 4")
        press(page, "Stop")
        expect(page.locator("#state")).to_have_text("stopped")

        pad.unplug()
        press(page, "Rig")
        press(page, "Check the rig")
        expect(page.locator("#verdict")).to_contain_text("The rig failed its check")
        expect(page.locator("tr", has_text="CedrusPad")).to_contain_text("fail")
        lab.end("display")


@pytest.mark.acceptance
def test_the_rig_is_checked_and_backed_up(page, lab, rig, tmp_path):
    store(rig.logger)
    press(page, "Rig")
    expect(page.locator("#calibration")).to_contain_text("no calibration")
    rows = [f"{step / 8},{1 + 99 * (step / 8) ** 2}" for step in range(9)]
    (tmp_path / "crt.csv").write_text("\n".join(["level,luminance", *rows]))
    natstim("calibrate", f"--rig={lab.address}", "--readings=crt.csv", cwd=tmp_path)
    expect(page.locator("#calibration")).to_contain_text("0 days old (simulated)")
    points = page.locator("#calibration polyline").get_attribute("points").split()
    black, middle, white = (float(points[at].split(",")[1]) for at in (0, len(points) // 2, -1))
    assert (middle - black) / (white - black) == pytest.approx(0.25, abs=0.01)

    press(page, "Check the rig")
    expect(page.locator("#verdict")).to_contain_text("The simulated rig passed.")
    expect(page.locator("#check tr", has_text="calibration")).to_contain_text("1.00 to 100.0 cd/m²")
    free = rig.logger.storage().free_bytes
    number, unit = page.locator("#free").inner_text().split()
    assert float(number) * {"MB": 1e6, "GB": 1e9}[unit] == pytest.approx(free, rel=0.2)
    assert_usable(page)

    backup = download(page, button(page, "Back up"))
    assert backup.suggested_filename.startswith("natstim-backup-")
    with closing(sqlite3.connect(backup.path())) as database:
        assert database.execute("SELECT subject FROM sessions").fetchall() == [("p01",)]


@pytest.mark.acceptance
def test_a_rig_that_is_down_is_named_in_the_pages_words(blank_page):
    page = blank_page
    with console("--rig", f"127.0.0.1:{free_ports()}") as url:
        page.goto(url)
        expect(page.locator("#alerts p")).to_contain_text("No answer from stimgen, display, and")
        expect(page.locator("#health .warn")).to_have_count(3)
        expect(button(page, "Start")).to_be_disabled()
        press(page, "Gallery")
        press(page, "Show")
        expect(page.locator("#tray p")).to_contain_text("Part of the rig does not answer.")
        assert_usable(page)
    expect(page.locator("#alerts")).to_contain_text("The console has ended")


@pytest.fixture
def small_disk(lab, rig, tmp_path):
    """Mounting it needs root."""
    (folder := tmp_path / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=128m", "tmpfs", folder], check=True)
    lab.start("logger", data=folder / "logger")
    yield folder
    rig.display.stop()
    lab.start("logger")
    subprocess.run(["umount", folder], check=True)


@pytest.mark.acceptance
def test_a_full_disk_is_named_and_the_session_goes_on_after_it(page, rig, files, small_disk):
    start(page, files.long, "p01")
    expect(page.locator("#accuracy")).to_be_visible()
    (filler := small_disk / "filler").write_bytes(bytes(rig.logger.storage().free_bytes - 2**23))
    expect(page.locator("#alerts")).to_contain_text("The rig's disk is full.")
    expect(page.locator("#reason")).to_contain_text("disk is full")
    answered = rig.display.status().summary.answered
    press(page, "Rig")
    expect(page.locator("#free.warn")).to_be_visible()
    press(page, "Back up")
    expect(page.locator("#tray .problem")).to_contain_text("disk is full")

    filler.unlink()
    expect(page.locator("#alerts")).not_to_contain_text("disk is full")
    press(page, "Run")
    # Filled between two trials, the disk ends the session. In mid-trial it only holds it up.
    if rig.display.status().state == STATE_FAILED:
        press(page.locator(".cut-off"), "Resume")
    expect(page.locator("#count")).not_to_have_text(f"{answered} of 600")
    expect(page.locator("#alerts")).to_be_empty()
