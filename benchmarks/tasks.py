"""Making and storing a session of each task, over gRPC: the time a trial, at three lengths."""

import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import natstim
from benchmarks.common import print_table, timed
from natstim.experiment.tasks import TASKS
from natstim.launch.supervisor import Supervisor, free_ports

LENGTHS = 100, 1000, 10_000
MODELS = 'models = ["l2", "mec4"]\npatch_sizes = [5]\ntraining.trials_per_model = 0\n'


def of_task(task, trials):
    mask = "timing.mask_ms = 100\n" * (task != "choice")
    return f'{MODELS}task = "{task}"\ntrials_per_cell = {trials // 2}\n{mask}'


def adaptive(trials):
    """Ten tracks, each trial with the pixels of all five levels."""
    return (
        f"{MODELS}vary.hold_ms = [200, 400, 600, 800, 1000]\n"
        f'[adaptive]\nvary = "morph"\nlevels = [0.125, 0.25, 0.5, 0.75, 1]\ntrials = {trials // 10}'
    )


def own_pictures(trials):
    """Each trial has a picture of its own, and one that it shares."""
    rng = np.random.default_rng(trials)
    for number in range(trials + 1):
        Image.fromarray(rng.integers(256, size=(64, 64), dtype=np.uint8)).save(f"{number}.png")
    rows = "".join(f"0.png,{number + 1}.png,{number % 2 + 1}\n" for number in range(trials))
    Path("table.csv").write_text(f"picture_1,picture_2,answer\n{rows}")
    return 'stimuli = "table.csv"'


def row(rig, name, protocol_of):
    each = []
    # The first fits the models.
    for subject, trials in enumerate((LENGTHS[0], *LENGTHS)):
        (path := Path(f"{name}.toml")).write_text(protocol_of(trials))
        summary, seconds = timed(partial(rig.prepare, path, f"p{subject}"))
        assert summary.trials == trials
        each.append(1000 * seconds / trials)
    return name, *(f"{ms:.2f}" for ms in each[1:]), f"{each[-1] / each[-2]:.2f}"


def main():
    protocols = {task: partial(of_task, task) for task in TASKS.names()}
    protocols |= {"adaptive morph": adaptive, "own pictures": own_pictures}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(NATSTIM_HOME=folder, NATSTIM_LOG="warning")
        with Supervisor(Path("data"), free_ports(), True, []) as children:
            rig = natstim.Rig(str(children.address))
            header = "ms a trial", *(f"{each:,}" for each in LENGTHS), "last to middle (target: 1)"
            print_table(header, (row(rig, *each) for each in protocols.items()))


if __name__ == "__main__":
    main()
