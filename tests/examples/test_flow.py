"""A PyTorch flow as a stimulus, by its samples and by its density."""

import csv
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

import natstim
from natstim.models.matching import TOLERANCE
from tests.stimuli.plugins import install
from tests.support.processes import natstim as run

pytestmark = pytest.mark.acceptance
EXAMPLE = Path(__file__).parents[2] / "examples/flow"
# More threads only slow so small a network down.
ONE_THREAD = {"OMP_NUM_THREADS": "1"}


def test_from_its_samples_to_a_session(simulated_rig, tmp_path):
    patches, samples, table = (tmp_path / name for name in ("p.npy", "s.npy", "trials.csv"))
    np.save(patches, natstim.Corpus.builtin().patches(5, 10_000))
    train = [
        sys.executable,
        EXAMPLE / "small_flow.py",
        patches,
        samples,
        "--steps=50",
        "--count=256",
    ]
    subprocess.run(train, check=True, env=os.environ | ONE_THREAD)
    run("import-samples", samples, "--name", "my-flow", "--rig", simulated_rig)

    session = "--subject", "flow", "--corpus", "builtin", "--rig", simulated_rig
    refused = run("run", EXAMPLE / "my-flow.toml", *session, expect=2)
    assert "256 samples of 5×5, and 3,200 are needed" in refused.stderr
    (short := tmp_path / "short.toml").write_text(
        'models = ["my-flow"]\npatch_sizes = [5]\ntrials_per_cell = 4\n'
        "[training]\ntrials_per_model = 0"
    )
    run("run", short, *session)
    run("export", "--format", "csv", "--out", table, "--subject", "flow", "--rig", simulated_rig)
    trials = csv.DictReader(table.read_text("utf-8-sig").splitlines())
    assert [trial["model"] for trial in trials] == ["my-flow"] * 4


def test_from_its_density_to_a_stimulus(tmp_path):
    entry_points = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"][
        "entry-points"
    ]
    environment = install(EXAMPLE / "natstim_flow.py", entry_points, tmp_path) | ONE_THREAD
    environment["PYTHONPATH"] += os.pathsep + str(EXAMPLE)
    script = f"""
import numpy as np, natstim
from natstim.stimuli.recipe import Recipe
from natstim.stimuli.request import Request

pool = natstim.Corpus.builtin().patches(3, 10_000)
natstim.fit("flow", pool, steps=100).save("flow.npz")
flow = natstim.load("flow.npz")
assert flow.log_density(pool).mean() > natstim.fit("rnd", pool).log_density(pool).mean()
natural = pool[:640]
matched = flow.shuffle(natural)
assert np.abs(flow.log_density(matched) - flow.log_density(natural)).max() < {TOLERANCE} + 1e-3
assert np.isclose(matched, natural).all(axis=(1, 2)).mean() < 0.05
assert "samples:flow" in Recipe(flow, pool).make(Request("flow", 3, 1)).sources
"""
    subprocess.run([sys.executable, "-c", script], check=True, env=environment, cwd=tmp_path)
