"""Installs outside the checkout, in fresh environments."""

import subprocess
import sys
from pathlib import Path

import pytest

from natstim.launch.supervisor import free_ports
from natstim.rpc.stimgen import StimgenClient
from tests.support.processes import eventually
from tests.support.sessions import write_protocol
from tests.test_tutorials import RESULTS, check_tutorial

pytestmark = pytest.mark.acceptance
ROOT = Path(__file__).parents[1]
UV = [sys.executable, "-m", "uv"]


def run(*command, cwd, check=True):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert not (check and done.returncode), done.stderr
    return done.stdout + done.stderr


def install(folder, requirement, *options):
    run(*UV, "venv", "--python", sys.executable, "env", cwd=folder)
    run(*UV, "pip", "install", "--compile-bytecode", "-p", "env", requirement, *options, cwd=folder)
    return folder / "env/bin/natstim"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    # Built from the source archive, so that a file missing from that shows too.
    run(*UV, "build", "--out-dir", folder, cwd=ROOT)
    (built,) = folder.glob("*.whl")
    return built


@pytest.mark.parametrize(
    ("source", "resolution"), [("wheel", "lowest-direct"), ("wheel", "highest"), ("git", "highest")]
)
def test_everything_installs_and_runs_the_demo(tmp_path, wheel, source, resolution):
    url = wheel.as_uri() if source == "wheel" else f"git+{ROOT.as_uri()}"
    # Listing the project's own requirements makes "direct" mean them.
    options = "--resolution", resolution, "-r", ROOT / "pyproject.toml", "--extra", "all"
    command = install(tmp_path, f"natstim[all] @ {url}", *options)
    assert "percent correct" in run(command, "demo", "--simulate", "--out", "demo", cwd=tmp_path)
    assert len((tmp_path / "demo/trials.csv").read_text("utf-8").splitlines()) == 25
    run(command, "report", "demo/trials.csv", "--out", "again.html", cwd=tmp_path)


def test_the_tutorials_work_from_a_wheel(tmp_path, wheel):
    programs = install(tmp_path, f"natstim[all] @ {wheel.as_uri()}").parent
    for name in RESULTS:
        (tmp_path / name).mkdir()
        check_tutorial(name, tmp_path / name, programs)


def test_the_plain_install_fits_serves_and_controls_with_no_pyglet(tmp_path, wheel, simulated_rig):
    command = install(tmp_path, wheel)
    packages = run(*UV, "pip", "list", "-p", "env", cwd=tmp_path)
    assert "grpcio" in packages
    assert "pyglet" not in packages

    assert "lp" in run(command, "fit", "lp", "--patch-size", 3, cwd=tmp_path)
    protocol, there = write_protocol(tmp_path / "mine.toml"), f"--rig={simulated_rig}"
    assert "4 of 4" in run(command, "run", protocol, "--subject=plain", there, cwd=tmp_path)
    run(command, "report", "--subject=plain", "--out=report.html", there, cwd=tmp_path)
    assert '".[rig]"' in run(command, "serve", "display", cwd=tmp_path, check=False)

    address = f"127.0.0.1:{free_ports()}"
    with subprocess.Popen(
        [command, "serve", "stimgen", "--listen", address], cwd=tmp_path
    ) as server:
        try:
            stimulus = eventually(lambda: StimgenClient(address).generate("ica", 5, seed=1))
        finally:
            server.terminate()
    assert stimulus.textures.shape == (2, 40, 40)


@pytest.mark.parametrize(
    "platform",
    [
        "x86_64-manylinux_2_28",
        "aarch64-manylinux_2_28",
        "aarch64-apple-darwin",
        "x86_64-apple-darwin",
        "x86_64-pc-windows-msvc",
    ],
)
def test_all_extras_resolve_to_locked_wheels(platform, monkeypatch):
    monkeypatch.setenv("MACOSX_DEPLOYMENT_TARGET", "14.0")
    resolved = run(
        *(*UV, "pip", "compile", "pyproject.toml", "--extra=all", "--only-binary=:all:"),
        *(f"--python-platform={platform}", "--constraints=requirements/dev.txt"),
        cwd=ROOT,
    )
    assert ("rawpy==" in resolved) == (platform != "x86_64-apple-darwin")
