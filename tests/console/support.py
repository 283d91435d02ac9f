"""A paired rig whose services can be ended one by one, the console's command, and the page."""

import os
import signal
import subprocess
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from natstim.launch.supervisor import free_ports
from natstim.rpc.address import LOOPBACK, SERVICES, Address
from tests.support.processes import NATSTIM, at_home, eventually, natstim, service

SIZES = [(1366, 650), (961, 700), (768, 1024)]
PACED = "simulation_speed = 20\n"
"""A few trials a second, so that a long session outlasts the slowest browser."""


class Lab:
    """The rig and the control PC each have a home of their own, and share only a pairing."""

    def __init__(self, folder):
        self.folder, self.pc = folder, folder / "pc"
        self.address = Address(LOOPBACK, free_ports())
        self.processes, self._running = {}, {name: ExitStack() for name in SERVICES}
        self._environment = at_home(folder / "rig")
        natstim("pair", env=self._environment, cwd=folder)
        natstim("pair", "control-pc.pairing.json", env=at_home(self.pc), cwd=folder)

    def start(self, name, *flags, data=None, environment=()):
        self.end(name)
        port, environment = self.address.of(name).port, self._environment | dict(environment)
        running = service(name, data or self.folder / name, *flags, port=port, env=environment)
        # Waiting for the service takes the PC's keys.
        with patch.dict(os.environ, NATSTIM_HOME=str(self.pc)):
            self.processes[name] = self._running[name].enter_context(running)[1]

    def start_stimgen(self, *flags):
        self.start("stimgen", f"--models={self.folder / 'models'}", *flags)

    def start_display(self, settings=PACED, screen=None):
        (rig_file := self.folder / "rig.toml").write_text(settings)
        flags = [f"--rig-file={rig_file}", *([] if screen else ["--simulate"])]
        display = screen.environment | {"NATSTIM_HOME": str(self.folder / "rig")} if screen else {}
        self.start("display", *flags, environment=display)

    def end(self, *names):
        for name in names:
            self._running[name].close()


@contextmanager
def console(*arguments, ending=signal.SIGINT, **options):
    """Gives the address that the command prints."""
    command = [*NATSTIM, "console", "--no-browser", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes, **options) as run:
        try:
            yield run.stdout.readline().strip()
        finally:
            run.send_signal(ending)
            errors = run.communicate(timeout=60)[1]
    assert "Traceback" not in errors, errors
    assert run.returncode == (0 if ending == signal.SIGINT else -ending)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True).first


def press(within, name):
    button(within, name).click()


def field(within, label):
    return within.get_by_label(label, exact=True)


def start(page, protocol, subject, seed=""):
    press(page, "Run")
    field(page, "Protocol").select_option(str(protocol))
    field(page, "Subject").fill(subject)
    field(page, "Seed").fill(seed)
    press(page, "Start")


def row_of(page, subject):
    return page.locator("main tbody tr").filter(has=page.get_by_text(subject))


def download(page, control):
    with page.expect_download() as started:
        control.click()
    expect(page.locator("#tray")).to_be_empty()
    return started.value


def run_a_little(rig, protocol, subject, trials=2):
    """Leaves the session running."""
    rig.start(summary := rig.prepare(protocol, subject))
    eventually(lambda: rig.display.status().summary.answered >= trials)
    return summary.session


def assert_accessible(page):
    violations = Axe().run(page).response["violations"]
    serious = [each for each in violations if each["impact"] in ("serious", "critical")]
    assert [(each["id"], [node["html"] for node in each["nodes"]]) for each in serious] == []


_MISPLACED = """() => [...document.querySelectorAll(".card :is(button, input, select, table, svg)")]
    .filter((element) => {
        const own = element.getBoundingClientRect();
        const card = element.closest(".card").getBoundingClientRect();
        const miniature = document.querySelector("#miniature")?.getBoundingClientRect();
        const covered = element.matches("table") && miniature
            && own.right > miniature.left && own.bottom > miniature.top;
        return covered || own.left < card.left || own.right > Math.min(card.right, innerWidth);
    })
    .map((element) => element.outerHTML.slice(0, 100))"""


def assert_usable(page):
    """At each size nothing leaves its card or covers a table, and axe finds nothing serious."""
    for width, height in reversed(SIZES):
        page.set_viewport_size({"width": width, "height": height})
        assert page.evaluate(_MISPLACED) == [], width
        for part in page.locator("#tray button, #tray .problem, #alerts button").all():
            expect(part).to_be_in_viewport(ratio=0.99)
    assert_accessible(page)
