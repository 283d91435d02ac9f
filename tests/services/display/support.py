"""Sessions of made-up textures, a private X server, and a display service to run them on."""

import json
import os
import random
import subprocess
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
from PIL import ImageGrab

from natstim.experiment.design import Design
from natstim.experiment.presentation import Layout
from natstim.experiment.tasks import MODEL, make_task
from natstim.rpc.display import DisplayClient, shape_of
from natstim.sessions.building import blank_trial
from natstim.sessions.textures import pack_texture
from natstim.v1 import display_pb2 as pb
from natstim.v1.session_pb2 import Session
from natstim_display.session.control import SessionControl
from natstim_display.session.host import SessionHost
from tests.support.processes import eventually, service

BRIEF = {"ramp_ms": 50, "hold_ms": 100, "feedback_ms": 100, "pause_ms": 50}
OVER = (pb.STATE_FINISHED, pb.STATE_FAILED, pb.STATE_STOPPED)
UNLIMITED = {"ramp_ms": 50, "feedback_ms": 100, "pause_ms": 50}


def make_trial(number=1, alternatives=2, shape=(24, 24), timing=BRIEF, message="", **settings):
    """A trial and its textures. `settings` are a protocol's, or those of its layout.

    A natural texture is noise whose contrast varies from patch to patch; a model's is even.
    With no hold_ms, viewing is unlimited. Any rounding is allowed unless a tolerance is given.
    """
    layout = {key: settings.pop(key) for key in Layout.model_fields if key in settings}
    viewing = "timed" if "hold_ms" in timing else "unlimited"
    design = Design(
        alternatives=alternatives,
        timing={"ramp_ms": 0, "feedback_ms": 0, "pause_ms": 0, "viewing": viewing} | timing,
        layout={"size_deg": 3} | layout,
        **settings,
    )
    task, rng = make_task(design), np.random.default_rng(number)
    trial = blank_trial(task, "test", {"model": "even"})
    trial.number, trial.message, trial.natural = number, message, rng.integers(alternatives)
    trial.presentation.tolerance = layout.get("tolerance", 0)

    kinds = list(task.kinds(trial.natural, random.Random(number)))
    kinds += ["mask"] * len(kinds) * bool(design.timing.mask_ms)
    trial.sources[:] = ["mask" if kind == "mask" else "script" for kind in kinds]
    textures = rng.uniform(-0.25, 0.25, (len(kinds), *shape))
    rows, columns = (np.arange(side) * 8 // side for side in shape)
    for texture, kind in zip(textures, kinds, strict=True):
        # Masks look natural, so that an observer who judged them would go wrong.
        if kind != MODEL:
            texture *= rng.choice([0.05, 2], (8, 8), p=[0.75, 0.25])[np.ix_(rows, columns)]
    return trial, list((textures + 0.5).astype(np.float32))


def make_shape(**settings):
    return shape_of(*make_trial(**settings))


def store(logger, trials, simulated=True, session_id=None, seed=1, **fields):
    """Store `trials`, which is a number or a list from `make_trial`. Returns the session's id."""
    if isinstance(trials, int):
        trials = map(make_trial, range(1, trials + 1))
    session_id = session_id or str(uuid.uuid4())
    fields = {"subject": "s1", "protocol": "own", "corpus": "own"} | fields
    session = Session(id=session_id, simulated=simulated, seed=seed, **fields)
    packed = ((trial, [pack_texture(one) for one in textures]) for trial, textures in trials)
    logger.store_session(session, packed)
    return session_id


def write_rig(folder, **settings):
    def toml(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key} = {toml(one)}" for key, one in value.items()) + "}"
        return json.dumps(value)

    path = folder / "rig.toml"
    path.write_text("".join(f"{key} = {toml(value)}\n" for key, value in settings.items()))
    return path


def run_here(apparatus, logger, session, meanwhile=lambda control: None, **request):
    """Run a session in this process, with `meanwhile` on another thread. Gives the last status."""
    control = SessionControl(pb.Status())
    host = SessionHost(apparatus, control, logger)
    runner = host.begin(host.runnable(session), pb.RunRequest(session_id=session, **request))

    def other_thread():
        try:
            meanwhile(control)
        except BaseException:
            control.stop()
            raise

    with ThreadPoolExecutor() as pool:
        other = pool.submit(other_thread)
        runner.run()
        other.result()
    return control.status


class Failing:
    """A logger whose `method` raises from its nth call on, until `mended` is set."""

    def __init__(self, logger, method, nth, error):
        self._logger, self._method, self._left, self._error = logger, method, nth - 1, error
        self.mended = threading.Event()

    def __getattr__(self, name):
        def call(*arguments):
            self._left -= name == self._method
            if name == self._method and self._left < 0 and not self.mended.is_set():
                raise self._error
            return getattr(self._logger, name)(*arguments)

        return call


def watch_flips(apparatus, look):
    """Gives a list that grows by `look(screen)` at each flip."""
    seen, surface = [], apparatus.screen.surface
    swap = surface.swap
    surface.swap = lambda: seen.append(look(apparatus.screen)) or swap()
    return seen


def journal_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@contextmanager
def display(folder, logger, screen=None, environment=(), **settings):
    """A display on an X server, or with none a simulated one. Gives its client and its process."""
    flags = [f"--logger={logger.address}", f"--rig-file={write_rig(folder, **settings)}"]
    environment = (screen.environment if screen else os.environ) | dict(environment)
    if not screen:
        flags.append("--simulate")
    with (
        service("display", folder / "display", *flags, env=environment) as (address, process),
        DisplayClient(address) as client,
    ):
        yield client, process


def reach(client, *states):
    """Wait for one of these states, and return the status."""
    return eventually(lambda: (status := client.status()).state in states and status)


class XServer:
    def __init__(self, name):
        self.name = name
        # No test is to be heard, or to depend on the machine's sound system.
        silence = {"PULSE_SERVER": "unix:/nonexistent", "ALSOFT_DRIVERS": "none"}
        self.environment = os.environ | silence | {"DISPLAY": name}

    def press(self, key):
        subprocess.run(["xdotool", "key", key], env=self.environment, check=True)

    def move_mouse(self, x, y):
        subprocess.run(["xdotool", "mousemove", str(x), str(y)], env=self.environment, check=True)

    def grab(self, box=None):
        return np.asarray(ImageGrab.grab(box, xdisplay=self.name))


@contextmanager
def xvfb(size="800x600", depth=24, name=None):
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", f"{size}x{depth}", "-noreset"]
    command += [name] if name else []
    with subprocess.Popen(
        [*command, "-nolisten", "tcp"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            yield XServer(f":{int(server.stdout.readline())}")
        finally:
            server.terminate()
