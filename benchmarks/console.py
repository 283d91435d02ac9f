"""How long the console's list of 2,000 sessions takes to appear, and to follow a filter.

    python -m benchmarks.console [SESSIONS]

It needs chromium on PATH, and the first release's tree in $NATSTIM_RELEASED. Each console gets a
simulated rig of its own version, with the same number of one-trial sessions.
"""

import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from benchmarks.common import ROOT, print_table, released, running
from natstim.launch.supervisor import free_ports

REPEATS = 5
FILL = """
import sys
import numpy as np
from natstim.control.rig import Rig
from natstim.control.trials import OwnTrial

trial = OwnTrial(np.random.default_rng(0).random((2, 8, 8)), 0)
with Rig(sys.argv[1]) as rig:
    for number in range(int(sys.argv[2])):
        session = rig.new_session(f"p{number % 500:03}", f"exp{number % 4}").session
        rig.logger.store_session(session, [trial.stored(1)])
"""
# Each waits for a task after the next frame, so that layout and painting count.
PAINTED = """
window.painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
window.listed = async () => {
  while (!document.querySelector("#sessions tbody tr")) await painted();
  await painted();
  return performance.now();
};
"""
OPEN = """() => {
  [...document.querySelectorAll("nav button")].find((b) => b.textContent === "Sessions").click();
  return listed();
}"""
FILTER = """async (text) => {
  const input = document.querySelector("#sessions input[type=search]");
  const began = performance.now();
  input.value = text;
  input.dispatchEvent(new Event("input", { bubbles: true }));
  await painted();
  return [performance.now() - began, document.querySelectorAll("#sessions tbody tr").length];
}"""


@contextmanager
def command(environment, *arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    arguments = [sys.executable, "-P", "-m", "natstim", *arguments]
    with subprocess.Popen(arguments, env=environment, **pipes) as process:
        try:
            yield process.stdout
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate()


@contextmanager
def console(tree, sessions):
    """Gives the address of this tree's console, on a rig with so many sessions."""
    port = free_ports()
    address = f"127.0.0.1:{port}"
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {"NATSTIM_HOME": home} | running(tree)
        with command(environment, "rig", "--simulate", f"--port={port}") as output:
            if not any("ready" in line for line in output):
                sys.exit(f"The rig of {tree} did not start.")
            fill = [sys.executable, "-P", "-c", FILL, address, str(sessions)]
            subprocess.run(fill, env=environment, check=True)
            with command(environment, "console", "--no-browser", f"--rig={address}") as output:
                yield output.readline().strip()


def measure(browser, url):
    """Milliseconds: the first list of a new console, a later one, and the slowest keystroke."""
    opening, filtering = [], []
    for _ in range(REPEATS):
        with browser.new_context(viewport={"width": 1366, "height": 650}) as context:
            context.add_init_script(PAINTED)
            page = context.new_page()
            page.goto(url)
            opening.append(page.evaluate(OPEN))
            typed = [page.evaluate(FILTER, text) for text in ("p", "p0", "p00", "p007", "")]
            if not 0 < typed[3][1] < typed[4][1]:
                sys.exit("The filter did not narrow the list.")
            filtering.append(max(ms for ms, _ in typed))
    return opening[0], statistics.median(opening[1:]), statistics.median(filtering)


def main():
    sessions = int(sys.argv[1]) if sys.argv[1:] else 2000
    times = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for tree in (released(), ROOT):
            with console(tree, sessions) as url:
                times.append(measure(browser, url))
    jobs = "From the address to the list, first time", "The same, later", "Slowest keystroke"
    print_table(
        (f"{sessions:,} simulated sessions", "First release, ms", "Now, ms", "Ratio"),
        (
            (job, f"{before:.0f}", f"{now:.0f}", f"{before / now:.1f}")
            for job, before, now in zip(jobs, *times, strict=True)
        ),
    )


if __name__ == "__main__":
    main()
