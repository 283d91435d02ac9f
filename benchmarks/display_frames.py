"""One run for `benchmarks.display`, in any tool's environment. Prints its figures as JSON.

Each tool goes through its whole loop for a trial: it draws, flips and reads the keyboard.
"""

import json
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

TRIALS = 5
SIDE = 512
HOLD, MASK, GAP = 12, 6, 6
"""Frames in each of the three intervals. The two textures side by side get 60."""
QUESTION = "Which was the odd one?\n\nFirst: the 1 key\nSecond: the 2 key\nThird: the 3 key"


def textures(trial):
    return list(np.random.default_rng(0).random((2 if trial == "pair" else 6, SIDE, SIDE), "f"))


def natstim(trial, on_first_frame):
    """This version, or the first release if that is on the path."""
    import natstim_display.main  # noqa: F401  (All that the service loads, gRPC included.)
    from natstim.v1.display_pb2 import Status
    from natstim_display.apparatus import Apparatus
    from natstim_display.settings import RigSettings

    # Its rate is never measured, so the screen is not paced and each frame follows at once.
    settings = RigSettings(encoding="m16", vsync=False, tones=False, refresh_hz=100)
    apparatus = Apparatus(settings, Path(tempfile.mkdtemp(dir=Path.home())), simulated=False)
    apparatus.open_screen(apparatus.curve())
    size_deg, surface = apparatus.screen.geometry.degrees(SIDE), apparatus.screen.surface

    if sys.argv[1] == "release":
        from natstim_display.board import Board
        from natstim_display.booth import Booth

        from natstim.v1.session_pb2 import Layout, Timing, Trial

        presenter, arguments = Booth(apparatus, Board(Status())), [lambda onset: None]
        stored = Trial(timing=Timing(hold_ms=600), layout=Layout(size_deg=size_deg, gap_deg=1))
    else:
        from natstim.experiment.design import Design
        from natstim.experiment.tasks import make_task
        from natstim.experiment.wording import Text
        from natstim.sessions.building import blank_trial
        from natstim_display.session.control import SessionControl
        from natstim_display.session.presenter import TrialPresenter

        presenter, arguments = TrialPresenter(apparatus, SessionControl(Status()), Text()), []
        timing, layout, task = {"ramp_ms": 0, "pause_ms": 0}, {"size_deg": size_deg}, {}
        if trial == "pair":
            timing |= {"hold_ms": 600}
        else:
            timing |= {"hold_ms": 10 * HOLD, "mask_ms": 10 * MASK, "gap_ms": 10 * GAP}
            layout |= {"fixation_deg": 0.3, "background": 0.5}
            task = {"task": "oddity", "alternatives": 3}
        stored = blank_trial(make_task(Design(timing=timing, layout=layout, **task)), "test", {})

    def take_keys(real=surface.take_keys):
        on_first_frame()
        is_over = not any(quad.box.width == SIDE for quad in apparatus.screen.scene.quads)
        return real() + ["left", "1"] * is_over

    def run():
        presenter.load(stored, pixels)
        surface.take_keys = take_keys
        return statistics.fmean(presenter.present(*arguments).flip_intervals_us) / 1000

    pixels = textures(trial)
    return run, sys.modules["natstim"].__version__


def psychopy(trial, on_first_frame):
    from psychopy import __version__, event, visual

    background = -1 if trial == "pair" else 0
    window = visual.Window(
        (1280, 1024), fullscr=True, units="pix", color=background, useFBO=True, checkTiming=False
    )
    images = [
        visual.ImageStim(window, 2 * texture - 1, size=SIDE, interpolate=False)
        for texture in textures(trial)
    ]
    if trial == "pair":
        images[0].pos, images[1].pos = (-275, 0), (275, 0)
        frames, question = [images] * 60, []
    else:
        cross = visual.ShapeStim(window, vertices="cross", size=12, fillColor=-1, lineColor=None)
        frames, question = [], [visual.TextStim(window, QUESTION, color=-1, height=30)]
        for image, mask in zip(images[:3], images[3:], strict=True):
            frames += [[cross]] * GAP * bool(frames)
            frames += [[cross, image]] * HOLD + [[cross, mask]] * MASK

    def run():
        flips = []
        for stimuli in [*frames, question]:
            for stimulus in stimuli:
                stimulus.draw()
            window.flip()
            flips.append(time.perf_counter())
            event.getKeys()
            on_first_frame()
        return 1000 * (flips[-1] - flips[0]) / len(frames)

    return run, __version__


def main(tool, trial, started):
    figures = {}

    def on_first_frame():
        figures.setdefault("first", time.time() - float(started))

    run, figures["version"] = (psychopy if tool == "psychopy" else natstim)(trial, on_first_frame)
    figures["frame"] = statistics.median(run() for _ in range(TRIALS))
    # Unlike getrusage, this does not count the process that started this one.
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    print(json.dumps(figures | {"memory": int(peak[1]) * 1024 / 1e6}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
