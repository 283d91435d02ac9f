"""Every `>>>` example runs, with the names that docs/reference/index.rst says are imported."""

import doctest
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import natstim
from natstim.analysis import read_trials
from natstim.control.export import export
from natstim.launch.supervisor import Supervisor, free_ports
from tests.support.sessions import write_protocol

ROOT = Path(__file__).parents[1]
SOURCES = [path for path in sorted(ROOT.glob("natstim/**/*.py")) if b">>> " in path.read_bytes()]


@pytest.fixture(scope="module")
def working_directory(tmp_path_factory):
    """A rig with one session, and the files that examples take as the reader's own."""
    directory = tmp_path_factory.mktemp("examples")
    (directory / "my-photos").mkdir()
    pixels = np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)
    Image.fromarray(pixels).save(directory / "my-photos/photo.png")
    with (
        Supervisor(directory / "rig", free_ports(), simulate=True) as supervisor,
        pytest.MonkeyPatch.context() as monkeypatch,
    ):
        monkeypatch.setenv("NATSTIM_RIG", str(supervisor.address))
        monkeypatch.chdir(directory)
        with natstim.Rig() as rig:
            rig.run(rig.prepare(write_protocol(directory / "short.toml"), "s01"))
            export(rig.logger, "csv", "trials.csv")
        yield


@pytest.mark.usefixtures("working_directory")
@pytest.mark.parametrize("path", SOURCES, ids=lambda path: str(path.relative_to(ROOT)))
def test_docstring_examples_run(path):
    module_name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    cortex = import_module("natstim.cortex")
    names = {name: getattr(cortex, name) for name in cortex.__all__}
    names |= {name: getattr(natstim, name) for name in natstim.__all__}
    names |= {"natstim": natstim, "np": np, "Path": Path, "read_trials": read_trials}
    results = doctest.testmod(import_module(module_name), extraglobs=names)
    assert (results.failed, results.skipped) == (0, 0)
    assert results.attempted == path.read_text("utf-8").count(">>> ")
