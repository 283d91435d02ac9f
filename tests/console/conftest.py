import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from natstim.console.actions import Actions
from natstim.control.rig import Rig
from natstim.models.samples import Samples
from tests.console.support import Lab, console
from tests.support.processes import at_home, eventually
from tests.support.sessions import write_protocol

LONG = """
description = "<i>Long enough to pause.</i>"
models = ["rnd", "l2"]
patch_sizes = [3, 4]
trials_per_cell = 150
[training]
trials_per_model = 0
"""
TRACKED = """
models = ["rnd", "l2"]
patch_sizes = [3]
[adaptive]
vary = "morph"
levels = [0.125, 0.25, 0.5, 1.0]
trials = 6
[timing]
ramp_ms = 0
hold_ms = 204
[training]
trials_per_model = 0
"""
STUDY = """
sessions = ["short.toml", "second.toml"]
[participant]
age = "number"
hand = ["left", "right"]
"""


@pytest.fixture(scope="package")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("experiments")
    for name in ("short", "second", "edited"):
        write_protocol(folder / f"{name}.toml")
    write_protocol(folder / "huge.toml", extra="[layout]\nsize_deg = 40")
    write_protocol(folder / "inexact.toml", extra="[layout]\nsize_deg = 0.7")
    texts = {"long": LONG, "tracked": TRACKED, "pilot": STUDY, "table": 'stimuli = "table.csv"'}
    for name, text in texts.items():
        (folder / f"{name}.toml").write_text(text)
    for name, grey in (("dark", 60), ("light", 200)):
        Image.new("L", (40, 20), grey).save(folder / f"{name}.png")
    (folder / "table.csv").write_text("picture_1,picture_2,answer\ndark.png,light.png,1\n")
    return SimpleNamespace(**{path.stem: path for path in folder.glob("*.toml")})


@pytest.fixture(scope="package")
def lab(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("lab"))
    (models := lab.folder / "models").mkdir()
    samples = np.random.default_rng(0).normal(0, 0.3, (2000, 3, 3))
    Samples(
        name="theirs",
        patch_size=3,
        patches=(samples - samples.mean((1, 2), keepdims=True)).astype("f4"),
    ).save(models / "theirs.npz")
    try:
        lab.start("logger")
        lab.start_stimgen()
        lab.start_display()
        yield lab
    finally:
        lab.end("display", "stimgen", "logger")


@pytest.fixture(scope="package")
def url(lab, files):
    with console(*vars(files).values(), "--rig", lab.address, env=at_home(lab.pc)) as address:
        yield address


@pytest.fixture
def rig(lab, monkeypatch):
    """Each test finds the display free and the logger empty."""
    monkeypatch.setenv("NATSTIM_HOME", str(lab.pc))
    with Rig(str(lab.address)) as rig:
        yield rig
        eventually(lambda: not any(rig.health().values()))
        rig.display.stop()
        stored = [each.session for each in rig.logger.sessions()] + rig.logger.enrolments()
        for subject in {each.subject for each in stored}:
            rig.erase_subject(subject)


@pytest.fixture
def action_names(rig):
    return list(Actions(rig).by_name)


@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "The console's tests need chromium on PATH."
    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright:
        # The rule stands in for a site whose name has been pointed at this machine.
        rules = "--host-resolver-rules=MAP rebound.test 127.0.0.1"
        yield playwright.chromium.launch(
            executable_path=chromium, args=[rules, "--no-proxy-server"]
        )


@pytest.fixture
def blank_page(browser):
    with browser.new_context(viewport={"width": 1366, "height": 650}) as context:
        context.set_default_timeout(90_000)
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors


@pytest.fixture
def page(rig, url, blank_page):
    """The console, with no job left over from another test."""
    root, _, key = url.partition("#key=")

    def post(action, body):
        headers = {"Authorization": f"Bearer {key}"}
        return blank_page.request.post(f"{root}api/{action}", headers=headers, data=body).json()

    for job in post("jobs", "{}").values():
        post("dismiss", {"job": job["id"]})
    eventually(lambda: not post("sessions", "{}")["list"])
    blank_page.goto(url)
    expect(blank_page.locator("#health li")).to_have_text(["stimgen", "display", "logger"])
    return blank_page
