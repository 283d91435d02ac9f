"""The versions that a fresh clone installs."""

import os
import shutil
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
INTEL_MAC = {"sys_platform": "darwin", "platform_machine": "x86_64"}
APPLE_SILICON = {"sys_platform": "darwin", "platform_machine": "arm64"}


def get_specifiers(environment):
    """Return the version specifier of each requirement that applies, extras included."""
    extras = PROJECT["optional-dependencies"].values()
    requirements = [
        Requirement(line) for lines in (PROJECT["dependencies"], *extras) for line in lines
    ]
    return {
        requirement.name: requirement.specifier
        for requirement in requirements
        if not requirement.marker or requirement.marker.evaluate(environment)
    }


def test_python_version_is_the_same_everywhere():
    version = (ROOT / ".python-version").read_text().strip()
    assert version == "{}.{}".format(*sys.version_info)
    assert PROJECT["requires-python"] == f">={version}"
    for name in ("Dockerfile", "compose.yaml"):
        assert f"python:{version}-slim" in (ROOT / "deploy" / name).read_text()


def test_test_environment_has_no_package_that_limits_numpy_or_needs_torch():
    locked = (ROOT / "requirements/dev.txt").read_text()
    assert f"numpy=={metadata.version('numpy')}\n" in locked
    assert [
        name for name in ("scipy-stubs", "numpy-typing-compat", "torch") if name in locked
    ] == []


def test_intel_mac_constraints_apply_to_no_other_platform():
    intel, apple = get_specifiers(INTEL_MAC), get_specifiers(APPLE_SILICON)
    assert apple.keys() - intel.keys() == {"rawpy"}
    assert not list(apple["cryptography"].filter(["48.0.1"]))
    assert list(intel["cryptography"].filter(["48.0.1", "51.0.1"])) == ["48.0.1"]


@pytest.fixture
def create_environment(tmp_path):
    """Run the script in an empty clone, with only the given programs on PATH."""

    def run(**programs):
        (bin_directory := tmp_path / "bin").mkdir()
        for name in ("cat", "dirname"):
            (bin_directory / name).symlink_to(shutil.which(name))
        for name, script in programs.items():
            (bin_directory / name).write_text(f"#!/bin/sh\n{script}\n")
            (bin_directory / name).chmod(0o755)
        shutil.copy(ROOT / ".python-version", tmp_path)
        environment = os.environ | {"PATH": str(bin_directory), "PYTHON": ""}
        command = ROOT / "tools/create-environment"
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    return run


def test_older_python_uses_uv(create_environment, tmp_path):
    assert create_environment(python3="exit 1", uv='echo "$@" >> calls').returncode == 0
    assert "--python 3.15 .venv" in (tmp_path / "calls").read_text()


def test_older_python_without_uv_prints_one_line(create_environment):
    result = create_environment(python3="exit 1")
    (line,) = result.stderr.splitlines()
    assert (result.returncode, line.startswith("natstim needs Python 3.15")) == (1, True)
