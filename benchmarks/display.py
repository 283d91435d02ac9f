"""The display beside PsychoPy and the first release, on one Xvfb at 1280×1024.

Two trials: a pair of 512-pixel textures, and three such intervals with masks and a fixation mark.
Each runs in a fresh process, so start-up and memory include all its imports. Xvfb has no vertical
blank and draws in software: these are costs of drawing, not timings of any monitor.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.common import ROOT, print_table, released, running
from tests.services.display.support import xvfb

PSYCHOPY = Path(os.environ.get("NATSTIM_PSYCHOPY", ROOT / ".peers/psychopy/bin/python"))
MEASURES = {"frame": "time per frame, ms", "first": "first frame, s", "memory": "peak memory, MB"}
COMPARISONS = (
    ("pair", "release", {"frame": 1}),
    ("pair", "psychopy", {"frame": 0.5, "first": 0.25, "memory": 0.5}),
    ("intervals", "psychopy", {"frame": 0.5, "memory": 0.5}),
)
"""A trial, a peer, and the highest ratio that is wanted of each measure."""


def run(tool, trial, screen, home):
    # A home of its own keeps PsychoPy's preferences out of the user's.
    environment = screen.environment | {"HOME": home}
    if tool == "release":
        environment |= running(released())
    python = PSYCHOPY if tool == "psychopy" else sys.executable
    command = [python, "-P", ROOT / "benchmarks/display_frames.py", tool, trial, str(time.time())]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{tool} failed:\n{done.stderr}")
    return json.loads(next(line for line in done.stdout.splitlines() if line.startswith("{")))


def main(runs=3):
    if not PSYCHOPY.exists():
        sys.exit(f"There is no {PSYCHOPY}. Install psychopy-lib there, or set NATSTIM_PSYCHOPY.")
    results = {(tool, trial): [] for trial, peer, _ in COMPARISONS for tool in ("natstim", peer)}
    with xvfb("1280x1024") as screen, tempfile.TemporaryDirectory() as home:
        # The first round fills the tools' caches, and is not counted.
        for _ in range(1 + int(runs)):
            for tool, trial in results:
                results[tool, trial].append(run(tool, trial, screen, home))
    rows = []
    for trial, peer, targets in COMPARISONS:
        name = {"psychopy": "PsychoPy", "release": "natstim"}[peer]
        name += f" {results[peer, trial][0]['version']}"
        for key, target in targets.items():
            ours, theirs = (
                statistics.median(one[key] for one in results[tool, trial][1:])
                for tool in ("natstim", peer)
            )
            figures = f"{ours:.3g}", name, f"{theirs:.3g}", f"{ours / theirs:.2f}", f"≤ {target}"
            rows.append((f"{trial.capitalize()}: {MEASURES[key]}", *figures))
    print_table(("", "natstim (M16)", "Peer", "Its figure", "Ratio", "Target"), rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
