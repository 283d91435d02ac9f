import csv
import io
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

from natstim import StimgenClient
from natstim.launch.supervisor import Supervisor, free_ports
from tests.stimuli.plugins import install
from tests.support.processes import natstim, service

PLUGIN = Path(__file__).parents[2] / "examples/plugin"
PROTOCOL = """
models = ["gaussian", "gps"]
patch_sizes = [3]
conditions = ["unperturbed", "negative+binary"]
trials_per_cell = 2

[training]
trials_per_model = 0
"""


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    entry_points = tomllib.loads((PLUGIN / "pyproject.toml").read_text())["project"]["entry-points"]
    return install(PLUGIN / "natstim_example.py", entry_points, tmp_path_factory.mktemp("site"))


def test_stimgen_serves_the_model_and_the_manipulation(environment, tmp_path):
    with (
        service("stimgen", tmp_path, env=environment) as (address, _),
        StimgenClient(address) as client,
    ):
        assert client.fit("gaussian", 3).bits_over_gaussian == pytest.approx(0, abs=1e-9)
        plain = client.generate("gaussian", 3, 1)
        negative = client.generate("gaussian", 3, 1, manipulations=["negative"])
    assert plain.log_densities[0] == pytest.approx(plain.log_densities[1])
    np.testing.assert_allclose(negative.textures, 1 - plain.textures, atol=1e-7)


def test_a_protocol_can_name_them(environment, tmp_path):
    (tmp_path / "mine.toml").write_text(PROTOCOL)
    done = natstim("run", tmp_path / "mine.toml", "--subject", "p1", "--dry-run", env=environment)
    trials = list(csv.DictReader(io.StringIO(done.stdout)))
    assert sum(t["model"] == "gaussian" and "negative" in t["condition"] for t in trials) == 2


def test_editing_the_model_makes_a_new_fit(environment, tmp_path):
    def fit(source):
        (tmp_path / "natstim_example.py").write_text(source)
        path = os.pathsep.join([str(tmp_path), environment["PYTHONPATH"]])
        flags = "--patch-size", 2, "--count", 500
        return natstim("fit", "gaussian", *flags, env=environment | {"PYTHONPATH": path}).stdout

    source = (PLUGIN / "natstim_example.py").read_text()
    assert fit(source) != fit(source.replace("np.sqrt(variances)", "2 * np.sqrt(variances)"))


@pytest.mark.acceptance
def test_a_session_runs_with_them(environment, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", environment["PYTHONPATH"])
    (tmp_path / "mine.toml").write_text(PROTOCOL)
    with Supervisor(tmp_path / "rig", free_ports(), simulate=True) as rig:
        natstim("run", tmp_path / "mine.toml", "--subject", "p1", "--rig", rig.address)
        natstim("export", "--format", "csv", "--out", tmp_path / "t.csv", "--rig", rig.address)
    trials = csv.DictReader(io.StringIO((tmp_path / "t.csv").read_text("utf-8-sig")))
    assert sum(t["model"] == "gaussian" and "negative" in t["condition"] for t in trials) == 2


@pytest.mark.acceptance
def test_it_builds_and_installs(tmp_path):
    install = ["uv", "pip", "install", "--python", sys.executable, "--target", tmp_path]
    subprocess.run([*install, PLUGIN], check=True)
    wanted = "--model", "gaussian", "--manipulation", "negative", "--patch-size", 3
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    natstim("stimulus", *wanted, "--out", tmp_path / "s.npz", env=environment)
    assert np.load(tmp_path / "s.npz")["condition"] == "negative"
