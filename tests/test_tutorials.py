"""Each tutorial, typed in as it is written."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from natstim.launch.supervisor import free_ports
from tests.support.processes import at_home

FOLDER = Path(__file__).parents[1] / "docs/tutorials"
RESULTS = {
    "replicate": ("660 of 660", ["pair.png", "report.html", "trials.csv"]),
    "threshold": ("All of them match", ["plan.csv", "thresholds.csv", "bundle/bundle.json"]),
    "own-model": ("160 of 160", ["models.html", "gmm.png", "mine.html"]),
}


def follow(page, folder, programs):
    """Returns what the commands printed."""
    port, printed = free_ports(), ""
    path = f"{programs}{os.pathsep}{os.environ['PATH']}"
    env = at_home(folder / "home") | {"NATSTIM_RIG": f"127.0.0.1:{port}", "PATH": path}
    options = {"cwd": folder, "env": env, "encoding": "utf-8"}
    with ExitStack() as running:
        for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page, re.M | re.S):
            if language != "sh":
                (folder / block.split()[1]).write_text(block, "utf-8")
            elif block.startswith("natstim rig"):
                command = [*shlex.split(block), f"--port={port}"]
                rig = subprocess.Popen(command, stderr=subprocess.PIPE, **options)
                running.enter_context(rig)
                running.callback(rig.terminate)
                assert any("is ready" in line for line in rig.stderr)
            else:
                done = subprocess.run(["sh", "-ec", block], capture_output=True, **options)
                assert done.returncode == 0, done.stderr
                printed += done.stdout
    return printed


def check_tutorial(name, folder, programs):
    said, files = RESULTS[name]
    assert said in follow((FOLDER / f"{name}.md").read_text("utf-8"), folder, programs)
    assert [name for name in files if not (folder / name).stat().st_size] == []


@pytest.mark.parametrize("name", sorted(page.stem for page in FOLDER.glob("*.md")))
@pytest.mark.acceptance
def test_a_tutorial_works_as_written(name, tmp_path):
    check_tutorial(name, tmp_path, Path(sys.executable).parent)
