"""What each window system needs that pyglet leaves undone."""

import ctypes
import os
import subprocess
from contextlib import ExitStack
from importlib import import_module
from typing import Any

from pyglet.window import key

from natstim_display.devices.clock import Clock
from natstim_display.graphics.flips import CounterTimer, FlipTimer
from natstim_display.screen.key_map import read_key_map
from natstim_display.screen.x_server import x_server
from natstim_display.settings import RigSettings

_OWN_X_SCREEN = (
    "Give the stimulus monitor an X screen of its own, or switch the others off: docs/rig.md, "
    '"A second monitor".'
)
_EXACT_OUTPUT = {"dither": "off", "dithering mode": "off", "Broadcast RGB": "Full"}
"""The settings of AMD's, nouveau's and Intel's drivers that change pixels on their way out."""


class Desktop:
    """The desktop around one open window. Whatever it changes, `undo` puts back."""

    def __init__(self, window: Any, settings: RigSettings, undo: ExitStack) -> None:
        self._window, self._settings, self._undo = window, settings, undo

    def flip_timer(self, clock: Clock) -> FlipTimer:
        return FlipTimer(self._window, clock)

    def flip_obstacles(self, screens: list[Any], timer: FlipTimer) -> list[str]:
        """Why the window cannot be page-flipped, each with its remedy."""
        if self._settings.fullscreen:
            return []
        return ["The window does not cover its screen: set fullscreen = true."]

    def pass_pixels_unchanged(self) -> None:
        pass

    def stay_awake(self) -> None:
        """Called every second. Presses on a box do not count as activity."""

    def key_name(self, symbol: int) -> str:
        return str(key.symbol_string(symbol).lstrip("_").lower())


class MacOS(Desktop):
    def __init__(self, window: Any, settings: RigSettings, undo: ExitStack) -> None:
        super().__init__(window, settings, undo)
        if settings.fullscreen:
            # pyglet releases a captured display only if it has changed the video mode.
            undo.callback(window.screen.release_display)
        awake = undo.enter_context(subprocess.Popen(["caffeinate", "-d", "-w", str(os.getpid())]))
        undo.callback(awake.terminate)


class Windows(Desktop):
    def __init__(self, window: Any, settings: RigSettings, undo: ExitStack) -> None:
        super().__init__(window, settings, undo)
        # pyglet turns vsync off in any window that is not fullscreen.
        window.context.set_vsync(settings.vsync)

    def stay_awake(self) -> None:
        system_and_display = 0x3
        ctypes.windll.kernel32.SetThreadExecutionState(system_and_display)  # type: ignore[attr-defined,unused-ignore]


class X11(Desktop):
    def __init__(self, window: Any, settings: RigSettings, undo: ExitStack) -> None:
        super().__init__(window, settings, undo)
        self._server = undo.enter_context(x_server(os.environ["DISPLAY"]))
        self._key_names = read_key_map(self._server).names
        if self._server.screen and settings.response == "keyboard":
            # The window manager of the first X screen would keep the keyboard for itself.
            window.activate()

    def flip_timer(self, clock: Clock) -> FlipTimer:
        glx = import_module("pyglet.gl.glx")
        listed = glx.glXQueryExtensionsString(self._window.context.x_display, self._server.screen)
        extensions = ctypes.string_at(listed).split()
        if self._settings.vsync and b"GLX_OML_sync_control" in extensions:
            return CounterTimer(self._window, clock, b"GLX_INTEL_swap_event" in extensions)
        return super().flip_timer(clock)

    def flip_obstacles(self, screens: list[Any], timer: FlipTimer) -> list[str]:
        server, screen = self._server, self._window.screen
        if server.is_behind_wayland():
            return ["Wayland passes frames on when it likes: log in to an Xorg session."]
        obstacles = super().flip_obstacles(screens, timer)
        if is_mirrored(screens, screen):
            obstacles.append(f"The picture is mirrored on another monitor. {_OWN_X_SCREEN}")
        elif (screen.width, screen.height) != server.size():
            whole = "{}×{}".format(*server.size())
            obstacles.append(f"The monitor is only part of an X screen of {whole}. {_OWN_X_SCREEN}")
        # A compositor may step aside for a fullscreen window, but only the driver can confirm it.
        if server.has_compositor() and not timer.reports_page_flips:
            obstacles.append("A compositor may hold each frame back: turn it off.")
        return obstacles

    def pass_pixels_unchanged(self) -> None:
        if (output := getattr(self._window.screen, "output_id", None)) is None:
            return
        for name, value in _EXACT_OUTPUT.items():
            before, wanted = self._server.output_setting(output, name), self._server.atom(value)
            if before is not None and before != wanted:
                self._undo.callback(self._server.set_output, output, name, before)
                self._server.set_output(output, name, wanted)

    def stay_awake(self) -> None:
        self._server.stay_awake()

    def key_name(self, symbol: int) -> str:
        from pyglet.libs.x11 import xlib

        # pyglet gives a symbol that it does not know as the keycode, shifted left.
        keycode = symbol >> 32 or xlib.XKeysymToKeycode(self._window.context.x_display, symbol)
        name = super().key_name(symbol)
        is_latin = len(name) == 1
        return name if is_latin else self._key_names.get(keycode, name)


def is_mirrored(screens: list[Any], screen: Any) -> bool:
    return any(
        other.x < screen.x + screen.width
        and screen.x < other.x + other.width
        and other.y < screen.y + screen.height
        and screen.y < other.y + other.height
        for other in screens
        if other is not screen
    )


DESKTOPS: dict[str, type[Desktop]] = {"darwin": MacOS, "win32": Windows, "linux": X11}
