"""Plays trials in a real window, presses real keys, and reads each frame back from the X server.

A process can have only one kind of OpenGL, so `test_tasks.py` runs this as a program.
"""

import os
import pickle
import sys
from pathlib import Path

import pytest

from natstim.experiment.wording import Text
from natstim.v1.display_pb2 import Status
from natstim_display.apparatus import Apparatus
from natstim_display.session.control import SessionControl
from natstim_display.session.presenter import TrialPresenter
from natstim_display.settings import RigSettings
from natstim_display.trial import events
from tests.services.display import emulators
from tests.services.display.support import XServer, make_trial

PAD_KEYS = {"top": 1, "left": 3, "middle": 4, "right": 5, "bottom": 6}
RESPONSEPIXX_BITS = ("red", "yellow", "green", "blue", "white")


def play(folder, rig, cases, press):
    """For each case: its frames, and its answer. `case["presses"]` are the buttons to press."""
    server = XServer(os.environ["DISPLAY"])
    apparatus = Apparatus(RigSettings(**rig), folder, simulated=False)
    apparatus.start()
    apparatus.take_screen(demo=False)
    presenter = TrialPresenter(apparatus, SessionControl(Status()), Text())
    frames, presses, due, results = [], [], [], []
    show = apparatus.screen.show

    def show_and_read(scene):
        flip = show(scene)
        frames.append(server.grab()[..., 0])
        # A frame after the question's first, so that the press cannot be taken for an early one.
        if due:
            apparatus.clock.sleep(0.04)
            press(due.pop())
        return flip

    def on_event(event):
        if isinstance(event, events.StepShown) and event.step.choices:
            due.append(presses.pop(0))

    apparatus.screen.show = show_and_read
    apparatus.events.subscribe(on_event)
    for case in cases:
        presenter.load(*make_trial(**case["trial"]))
        presenter.get_ready()
        frames, presses = [], list(case["presses"])
        results.append((frames, presenter.present().SerializeToString()))
        frames = []
    apparatus.close()
    return results


def main(folder):
    rig, cases = pickle.loads((folder / "asked").read_bytes())
    results = {}
    keyboard = XServer(os.environ["DISPLAY"])
    results["keyboard"] = play(folder, rig, cases["keyboard"], keyboard.press)

    with emulators.CedrusPad(folder) as pad:
        box = rig | {"response": "cedrus", "response_port": pad.port}
        results["cedrus"] = play(folder, box, cases["cedrus"], lambda b: pad.press(PAD_KEYS[b]))

    unit = emulators.install_vpixx(pytest.MonkeyPatch())
    unit.getTime = (now := emulators.time.perf_counter)

    def press(button):
        unit.change(now(), 0xFFFFFF ^ 1 << RESPONSEPIXX_BITS.index(button))
        unit.change(now() + 0.031, 0xFFFFFF)

    box = rig | {"response": "responsepixx"}
    results["responsepixx"] = play(folder, box, cases["responsepixx"], press)
    (folder / "seen").write_bytes(pickle.dumps(results))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
