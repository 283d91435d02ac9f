"""A report of people and simulated observers, on the screen and on paper."""

import shutil
import subprocess

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

from natstim.analysis import Results
from natstim.analysis.report import build_report
from tests.analysis.tables import TIMED, cell, table, unscored, varied

SUBJECTS = ("山田", "<b>a-very-long-participant-id-0001-with-no-end")
PRINTED_WIDTH = 688
"""CSS pixels between the margins of A4."""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    rig = TIMED | {"onset_s": 1.8e9, "vsync": True, "calibration": "c1", "dropped_frames": 0}
    cells = []
    for at, subject in enumerate(SUBJECTS):
        own = rig | {"subject": subject}
        cells += [cell(20, 20, model="rnd", **own), cell(12 + at, 20, model="l2", **own)]
        cells += [cell(19, 20, model="l2", condition="high-contrast+binary", null_level=0.8, **own)]
        cells += [cell(5, 10, model="natural", **own), unscored(cell(0, 2, **own), "unanswered")]
        cells += [cell(1, 1, model="l2", **own | {"dropped_frames": 3})]
        own |= {"protocol": "periphery", "simulated": True, "task": "yes-no"}
        cells += [varied(15 + at, 20, {"eccentricity_deg": x}, **own) for x in (0, 5, 10)]
    path = tmp_path_factory.mktemp("report") / "report.html"
    build_report(Results(table(*cells))).save(path)
    return path


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser, report):
    with browser.new_context() as context:
        context.set_default_timeout(90_000)
        page = context.new_page()
        page.goto(report.as_uri())
        yield page


def test_it_opens_with_who_when_the_apparatus_and_the_result(page):
    opening = page.locator("dl").first.inner_text()
    for words in ("2 people", "2 simulated observers", "山田", "2027-01-15", "calibrated (c1)"):
        assert words in opening
    assert "to 100% for rnd" in opening
    assert "dropped in 2 trials" in " ".join(page.locator(".note").all_inner_texts())
    assert page.get_by_text("Catch trials:").is_visible()
    assert page.locator("b").count() == 0
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


def test_a_folded_table_opens_and_axe_finds_nothing_serious(page):
    folded = page.locator(".table:has(details)").first
    assert not folded.locator("table").is_visible()
    folded.locator("summary").click()
    assert folded.locator("table").is_visible()

    def serious():
        found = Axe().run(page).response["violations"]
        return [each["id"] for each in found if each["impact"] in ("serious", "critical")]

    assert serious() == []
    page.evaluate("document.images[0].removeAttribute('alt')")
    assert serious() == ["image-alt"]


def test_every_table_prints_legibly_and_says_whether_it_is_simulated(page):
    page.emulate_media(media="print")
    page.set_viewport_size({"width": PRINTED_WIDTH, "height": 1000})
    tables = page.eval_on_selector_all(
        "table",
        """tables => tables.map(table => {
            let part = table.closest('.table');
            while (part.tagName != 'H2') part = part.previousElementSibling;
            return {
                part: part.textContent, head: table.tHead.textContent, width: table.offsetWidth,
                points: 0.75 * parseFloat(getComputedStyle(table).fontSize),
            };
        })""",
    )
    assert len(tables) > 20
    for each in tables:
        # A wider table would make the browser shrink every page.
        assert 0 < each["width"] <= PRINTED_WIDTH, each
        assert each["points"] >= 8
        of_people = each["part"] == "Data set 1: exp1"
        assert ("simulated" in each["head"].lower()) != of_people, each


def test_no_printed_page_ends_with_a_heading_or_a_caption_whose_table_follows(page):
    leading = page.locator("h2, h3, .caption").all_text_contents()
    text = subprocess.run(
        ["pdftotext", "-layout", "-", "-"],
        input=page.pdf(format="A4"),
        capture_output=True,
        check=True,
    ).stdout.decode()
    sheets = [
        [line.strip() for line in sheet.splitlines() if line.strip()]
        for sheet in text.split("\f")[:-1]
    ]
    assert len(sheets) > 5
    for number, (*_, last, footer) in enumerate(sheets, 1):
        assert footer == f"{number} / {len(sheets)}"
        assert not any(words.endswith(last) for words in leading), last
