"""Trials of a real window that need a process of their own, since pyglet reads DISPLAY once."""

import multiprocessing
import os
import subprocess
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from unittest.mock import patch

import numpy as np

from natstim.calibration.curve import Curve
from natstim.errors import DeviceError
from natstim_display.encodings import ENCODINGS
from natstim_display.graphics import load_opengl
from natstim_display.responses.keyboard import Keyboard
from natstim_display.screen.scenes import Scene
from natstim_display.screen.screen import Screen
from natstim_display.settings import RigSettings
from natstim_display.simulation.clock import SimulatedClock
from tests.services.display.mesa import Driver
from tests.support.processes import eventually


@contextmanager
def process_on(display):
    """Gives a function that makes a call in a process with this DISPLAY."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, _connect, (display,)) as pool:
        yield lambda call, *arguments, **options: pool.submit(call, *arguments, **options).result()


def _connect(display):
    os.environ["DISPLAY"] = display
    load_opengl(off_screen=False)


@contextmanager
def opened(data, clock=None, **settings):
    from natstim_display.graphics.window import Window

    settings, clock = RigSettings(**settings), clock or SimulatedClock()
    window = Window(settings, data, clock)
    with closing(Screen(settings, window, ENCODINGS[settings.encoding](settings), clock)) as screen:
        screen.open(Curve.power(1))
        yield screen


def _driver(**options):
    clock = SimulatedClock()
    clock.sleep(5000)
    return Driver(clock, **options)


def flips_and_truth(data, **options):
    """Show 400 frames, some of them late. Gives the method, our flips, and the driver's own."""
    driver, rng = _driver(**options), np.random.default_rng(1)
    with driver.installed(), opened(data, driver.clock) as screen:
        screen.measure()
        screen.check_timing()
        first, flips = len(driver.retraces), []
        for frames in rng.choice([0.1, 0.8, 1.05, 1.6, 3.2], 400, p=[0.7, 0.1, 0.1, 0.05, 0.05]):
            driver.clock.sleep(frames / driver.hz)
            flips.append(tuple(screen.show(Scene())))
        missed = np.diff(driver.retraces[first - 1 :]) - 1
        truth = [(driver.shown_at(first + at), count) for at, count in enumerate(missed)]
        return screen.flip_method, flips, truth


def timing_refusal(data, settings=(), x_server=(), **options):
    """Why a session would be refused. `x_server` gives answers in place of the real server's."""
    from natstim_display.screen.x_server import XServer

    driver = _driver(**options)
    answers = {name: lambda _, answer=answer: answer for name, answer in dict(x_server).items()}
    with (
        patch.multiple(XServer, stay_awake=XServer.stay_awake, **answers),
        driver.installed(),
        opened(data, driver.clock, **dict(settings)) as screen,
    ):
        screen.measure()
        try:
            screen.check_timing()
        except DeviceError as error:
            return str(error)
    return ""


def keys_under(data, layout, keycodes):
    """The names that these keys get, and what the screen calls the R key."""
    subprocess.run(["setxkbmap", "-layout", layout], check=True)
    with opened(data, vsync=False) as screen:
        keyboard, keys = Keyboard(RigSettings(), SimulatedClock()), []
        keyboard.connect()
        subprocess.run(["xdotool", "key", *map(str, keycodes)], check=True)
        eventually(lambda: keys.extend(screen.surface.take_keys()) or len(keys) >= len(keycodes))
        return keys, keyboard.label("r")


def first_monitor():
    import pyglet

    screen = pyglet.display.get_display().get_default_screen()
    return screen.crtc_id, screen.output_id
