"""Runs each client example as its header says."""

import base64
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from natstim import StimgenClient
from tests.support.processes import service

ROOT = Path(__file__).parents[2]
EXAMPLES, PEERS = ROOT / "examples", ROOT / ".peers"


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with service("stimgen", tmp_path_factory.mktemp("cache")) as (address, _):
        yield address


@pytest.fixture(scope="module")
def expected(address):
    with StimgenClient(address) as client:
        return client.generate("ica", 5, seed=1)


def test_python(address, expected):
    printed = run(sys.executable, EXAMPLES / "python/stimuli.py", address)
    assert f"Pixel hash: {expected.pixel_hash}" in printed
    assert re.search(r"shuffle: (\S+) and \1 nats", printed)


def test_node(address, expected):
    assert (EXAMPLES / "node/node_modules").is_dir(), "run npm install in examples/node"
    printed = run("node", EXAMPLES / "node/stimuli.js", address)
    assert f"Pixel hash: {expected.pixel_hash}" in printed
    assert f"Texture {expected.natural} is natural" in printed
    assert (
        float(re.search(r"pixel is (\S+)", printed)[1])
        == expected.textures[expected.natural, 0, -1]
    )
    assert "Streamed 200 stimuli" in printed


def test_grpcurl(address, expected):
    path = os.pathsep.join([str(PEERS / "grpcurl/bin"), os.environ["PATH"]])
    assert shutil.which("grpcurl", path=path), (
        "put grpcurl on PATH, or run: micromamba create -p .peers/grpcurl -c conda-forge grpcurl"
    )
    printed = run("sh", EXAMPLES / "grpcurl/stimuli.sh", address, env=os.environ | {"PATH": path})
    corpora, *_, fitted, single, many = json.loads("[" + printed.replace("}\n{", "},{") + "]")
    assert corpora["corpora"][0]["name"] == "builtin"
    assert fitted["fit"]["digest"] == expected.model_digest
    assert base64.b64decode(single["stimulus"]["textures"]) == expected.textures.tobytes()
    assert [each["seed"] for each in many["stimuli"]] == ["1", "2", "3"]


# Runs the script unchanged. Where it waits for a key, this saves the screen and presses a real one.
OBSERVER = """
import runpy, subprocess, sys
from PIL import ImageGrab
from psychopy import core, event

def look_and_press(*arguments, wait=event.waitKeys, shown=[], **options):
    window = core.openWindows[0]()
    core.wait(0.5)
    left, top = window.winHandle.get_location()
    ImageGrab.grab((left, top, left + 600, top + 300)).save(f"{len(shown)}.png")
    shown.append(True)
    press = f"sleep 0.5; xdotool windowfocus {window.winHandle._window} key Left"
    subprocess.Popen(press, shell=True)
    return wait(*arguments, **options)

event.waitKeys = look_and_press
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.mark.acceptance
def test_psychopy_shows_the_textures_upright_and_unsmoothed(address, tmp_path):
    python, script = PEERS / "psychopy/bin/python", EXAMPLES / "psychopy/trials.py"
    assert "natstim" not in run("uv", "pip", "freeze", "--python", python)
    screen = "xvfb-run", "-a", "-s", "-screen 0 1024x768x24"
    environment = os.environ | {"HOME": str(tmp_path)}
    printed = run(*screen, python, "-c", OBSERVER, script, address, cwd=tmp_path, env=environment)
    with StimgenClient(address) as client:
        for seed in range(3):
            stimulus = client.generate("ica", 5, seed)
            assert f"seed {seed}: {'wrong' if stimulus.natural else 'correct'}" in printed
            shown = np.asarray(Image.open(tmp_path / f"{seed}.png").convert("L"))
            for texture, left in zip(stimulus.textures, (30, 330), strict=True):
                blocks = np.kron(255 * texture, np.ones((6, 6)))
                np.testing.assert_allclose(shown[30:270, left : left + 240], blocks, atol=1)
