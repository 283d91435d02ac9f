"""Makes the files beside this one. It runs on the first release (commit 7263be6), not on this code.

Unpack that commit, put it and its three service folders on PYTHONPATH, and run this with
`python -P`. The files are never made anew for a later release: it gets a folder of its own.
"""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import numpy as np
from natstim.control.supervisor import Supervisor, free_ports

from natstim.control import rig as rig_module
from natstim.control.trials import OwnTrial
from natstim.experiment.plan import plan_trials
from natstim.experiment.presentation import Layout, Timing
from natstim.v1.session_pb2 import Answer

HERE = Path(__file__).parent
TWO = """
models = ["l2", "rnd"]
patch_sizes = [3]
trials_per_cell = 3
catch_trials = 1
[training]
trials_per_model = 1
patch_size = 3
"""
FOUR = """
models = ["l2"]
patch_sizes = [3]
conditions = ["unperturbed", "binary"]
trials_per_cell = 2
alternatives = 4
[training]
trials_per_model = 0
[timing]
viewing = "unlimited"
feedback_ms = 0
[layout]
size_deg = 3
places_deg = [[-4, 0], [0, 4], [4, 0], [0, -4]]
background = 0.25
fixation_deg = 0.2
"""


def natstim(*arguments):
    subprocess.run([sys.executable, "-P", "-m", "natstim", *map(str, arguments)], check=True)


def answer_some(rig, summary, responses, setup):
    """As the display would, but it stops at a known trial. Trial 2 is interrupted once."""
    session = summary.session.id
    for trial, response in enumerate(responses, 1):
        if trial == 2:
            rig.logger.start_attempt(f"{session}-paused", session, trial, setup)
            rig.logger.record_interruption(f"{session}-paused", "paused")
        rig.logger.start_attempt(f"{session}-{trial}", session, trial, setup)
        answer = Answer(
            response=response,
            rt_ms=3700.25 + trial,
            host_rt_ms=3701.5 + trial,
            box_rt_ms=3700.25 + trial,
            window_ms=3400,
            onset=1.7e9 + 5 * trial,
            requested_ms=3400,
            measured_ms=3416.67,
            dropped_frames=1,
            flip_intervals_us=[16_667] * 203 + [33_333],
            size_deg=3.02,
            discarded_bytes=trial - 1,
        )
        rig.logger.record_answer(f"{session}-{trial}", answer)
    rig.logger.start_attempt(f"{session}-cut-off", session, len(responses) + 1, setup)


def run_sessions(rig):
    finished = rig.run(rig.prepare(HERE / "two.toml", "007", seed=1))
    setup = next(rig.logger.trials(finished.session.id)).setup
    rig.run(rig.prepare(HERE / "four.toml", "Zoë", seed=2))
    pilot = rig.run(rig.prepare(HERE / "two.toml", "pilot", seed=1))
    rig.logger.set_aside(pilot.session.id, "the door was open")
    answer_some(rig, rig.prepare(HERE / "two.toml", "half-done", seed=3), [0, 1, 0], setup)

    # All of exp1's settings, but only its first trials: the whole would take 7 MB.
    with patch.object(rig_module, "plan_trials", lambda *given: plan_trials(*given)[:4]):
        answer_some(rig, rig.prepare("exp1", "half-of-exp1", seed=4), [1, 0], setup)

    rng = np.random.default_rng(5)
    trials = [
        OwnTrial(rng.random((2, 6, 9)), 0, message="Choose the brighter one."),
        OwnTrial(
            rng.random((4, 8, 8)),
            3,
            condition="contrast 0.40",
            timing=Timing(hold_ms=500, feedback_ms=0, ramp_ms=0, pause_ms=0),
            layout=Layout(size_deg=4, background=0.5, gap_deg=0),
        ),
        OwnTrial(rng.random((2, 8, 8)), 1, "mine", 2, timing=Timing(viewing="unlimited")),
    ]
    rig.run(rig.add_trials(rig.new_session("script", "own-textures"), trials))
    rig.new_session("script", "no-trials")


def main(home):
    os.environ["NATSTIM_HOME"] = str(home)
    (HERE / "two.toml").write_text(TWO.lstrip())
    (HERE / "four.toml").write_text(FOUR.lstrip())
    with Supervisor(home / "data", free_ports(), simulate=True) as supervisor:
        os.environ["NATSTIM_RIG"] = str(supervisor.address)
        natstim("calibrate", "--levels=17", "--repeats=1", "--place=0,0", f"--out={home}/c.html")
        with rig_module.Rig() as rig:
            run_sessions(rig)
        natstim("export", f"--out={HERE}/trials.csv", "--overwrite")
        (HERE / "trials.dictionary.json").unlink()
        natstim("backup", f"--out={home}/backup.sqlite")
    with closing(sqlite3.connect(home / "backup.sqlite")) as backup:
        assert backup.execute("PRAGMA user_version").fetchone() == (1,)
    shutil.copy(home / "backup.sqlite", HERE / "natstim.sqlite")
    (calibration,) = (home / "data" / "display").glob("calibrations/*.json")
    shutil.copy(calibration, HERE / "calibration.json")

    # These keys open nothing: no rig has them but the one that a test starts.
    natstim("pair", f"--out={HERE}/pairing.json", "--overwrite")
    shutil.copytree(home / "config" / "keys", HERE / "test-only-keys", dirs_exist_ok=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
