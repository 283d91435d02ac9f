"""Writes the fixtures in this directory. It runs on release 0.2.0 (commit 174064f), not this code.

Install that commit's requirements/dev.txt on Python 3.11, and run this file with `python -P`.
The fixtures are never regenerated: a later release gets a directory of its own. Every session is
simulated.
"""

import hashlib
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image

import natstim
from natstim.control.export import export
from natstim.control.trials import OwnTrial
from natstim.launch.supervisor import Supervisor, free_ports
from natstim.v1.session_pb2 import Answer
from natstim_logger.database import Database

HERE = Path(__file__).parent
NO_TRAINING = "patch_sizes = [3]\n[training]\ntrials_per_model = 0\n"
INPUT_FILES = {
    "day1.toml": f'models = ["ica", "rnd"]\ntrials_per_cell = 3\n{NO_TRAINING}',
    "day2.toml": f'models = ["mec2"]\ntask = "oddity"\ntrials_per_cell = 3\n{NO_TRAINING}',
    "study.toml": (
        'sessions = ["day1.toml", "day2.toml"]\n'
        '[participant]\nage = "number"\nhand = ["left", "right"]\ncontact = "text"\n'
        "[attention]\ntrials = 1\n[exclude]\nmedian_rt_below_ms = 1\n"
    ),
    "track.toml": (
        f'models = ["l2"]\n{NO_TRAINING}'
        '[adaptive]\nvary = "morph"\nlevels = [0.125, 0.25, 0.5, 0.75, 1]\ntrials = 8\n'
    ),
    "table.toml": 'stimuli = "table.csv"\ntrials_per_cell = 2\n',
    "table.csv": "left,right,answer,category\na.png,b.png,left,x\nb.png,a.png,right,y\n",
}
TRACK_CORRECT = [True, True, True, False, True, True, False, True]


def run_command(*arguments):
    subprocess.run([sys.executable, "-P", "-m", "natstim", *map(str, arguments)], check=True)


def write_archive(name, root, pattern="**/*"):
    with zipfile.ZipFile(HERE / name, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(root.glob(pattern)):
            # The cache's patch samples and scores are large, and are recomputed on demand.
            is_recomputed = path.name.startswith(("patches-", "scores-", "clusters-"))
            if path.is_file() and path.suffix != ".lock" and not is_recomputed:
                archive.write(path, path.relative_to(root))


def answer_track(rig, subject, trial_count, setup):
    """Record scripted answers as the display would, and stop after `trial_count` trials."""
    session_id = rig.prepare(HERE / "track.toml", subject, seed=5).session.id
    for is_correct in TRACK_CORRECT[:trial_count]:
        trial, _ = rig.logger.next_trial(session_id)
        attempt_id = f"{session_id}-{trial.number}"
        rig.logger.start_attempt(attempt_id, session_id, trial.number, setup)
        response = trial.natural if is_correct else 1 - trial.natural
        answer = Answer(response=response, rt_ms=3700, onset=1.8e9 + 5 * trial.number)
        rig.logger.record_answer(attempt_id, answer)


def run_sessions(rig):
    def run_study(subject, seed, **fields):
        return rig.run(rig.prepare(HERE / "study.toml", subject, seed, fields=fields))

    first = run_study("both-days", 1, age=24, hand="left", contact="locker 17, building C")
    run_study("both-days", 2)
    run_study("one-day", 3, age=31, hand="right", contact="n/a")
    fields = "--set=age=40", "--set=hand=right", "--set=contact=n/a"
    run_command("study", HERE / "study.toml", "--enrol=enrolled", *fields)
    run_study("withdrawn", 4, age=52, hand="left", contact="locker 3")
    rig.logger.set_note(first.session.id, "wore new glasses")

    setup = next(rig.logger.trials(first.session.id)).setup
    answer_track(rig, "half-track", 4, setup)
    answer_track(rig, "full-track", 8, setup)
    rig.run(rig.prepare(HERE / "table.toml", "table-subject", seed=6))
    pilot = rig.run(rig.prepare(HERE / "table.toml", "pilot", seed=7))
    rig.set_aside(pilot.session.id, "the door was open")

    rng = np.random.default_rng(8)
    trials = [
        OwnTrial(rng.random((2, 8, 8)), 0, factors={"level": 0.5}),
        OwnTrial(rng.random((3, 8, 8)), 2, task="oddity", confidence=3, factors={"level": 1}),
    ]
    rig.run(rig.add_trials(rig.new_session("script-subject", "script"), trials))


def write_migration_digests(directory):
    """What this release's migration made of the format 1 database: a digest of each message."""
    directory.mkdir()
    shutil.copy(HERE.parent / "natstim.sqlite", directory)
    Database(directory).close()
    with closing(sqlite3.connect(directory / "natstim.sqlite")) as connection:
        digests = {
            table: [
                hashlib.sha256(message).hexdigest()[:12]
                for (message,) in connection.execute(
                    f"SELECT message FROM {table} ORDER BY session, {number_column}"
                )
            ]
            for table, number_column in (("trials", "number"), ("answers", "trial"))
        }
    (HERE / "format1-migrated.json").write_text(json.dumps(digests))


def main(home):
    os.environ["NATSTIM_HOME"] = str(home)
    for name, text in INPUT_FILES.items():
        (HERE / name).write_text(text)
    for seed, name in enumerate(("a.png", "b.png")):
        Image.fromarray(np.random.default_rng(seed).integers(0, 256, (9, 9), np.uint8)).save(
            HERE / name
        )
    data = home / "data"
    with Supervisor(data, free_ports(), simulate=True) as supervisor:
        os.environ["NATSTIM_RIG"] = str(supervisor.address)
        run_command(
            "calibrate", "--levels=17", "--repeats=1", "--place=0,0", f"--out={home}/c.html"
        )
        with natstim.Rig() as rig:
            run_sessions(rig)
        run_command("backup", f"--out={home}/backup/before-erasure.sqlite")
        run_command("erase", "--subject=withdrawn", "--yes")
        run_command("backup", f"--out={home}/backup/natstim.sqlite")
        run_command("export", f"--out={home}/export/trials.csv")
        run_command("export", "--format=bids", f"--out={home}/export/bids")
        with natstim.Rig() as rig:
            sessions = [
                summary
                for summary in rig.logger.sessions()
                if summary.session.subject in ("both-days", "one-day", "table-subject")
            ]
            export(rig.logger, "bundle", home / "bundle", sessions)
            (HERE / "ica-3x3.npz").write_bytes(rig.stimgen.model_file("ica", 3))
    patches = np.sin(np.arange(4 * 9) ** 1.5).reshape(4, 3, 3)
    model = natstim.load(HERE / "ica-3x3.npz")
    log_densities = model.log_density(patches - patches.mean((1, 2), keepdims=True)).tolist()
    (HERE / "ica-3x3.json").write_text(
        json.dumps({"digest": model.digest, "log_densities": log_densities})
    )

    for path in (data / "logger").iterdir():
        if path.is_file() and path.name != "actions.jsonl":
            path.unlink()
    shutil.copy(home / "backup/natstim.sqlite", data / "logger")
    write_archive("data.zip", data)
    write_archive("backup.zip", home / "backup", "before-erasure.sqlite")
    write_archive("export.zip", home / "export")
    write_archive("bundle.zip", home / "bundle")
    write_migration_digests(home / "migrated")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(Path(temporary_directory))
