"""A window on the chosen monitor."""

import math
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyglet
from pyglet import gl

from natstim.errors import DeviceError
from natstim_display.devices.clock import Clock
from natstim_display.encodings import Encoding
from natstim_display.graphics.desktops import DESKTOPS, is_mirrored
from natstim_display.graphics.renderer import Renderer
from natstim_display.screen.gamma_table import GammaTables
from natstim_display.screen.surface import NoScreenError, Retrace, Surface, SurfaceInfo
from natstim_display.settings import IdentityTable, RigSettings


def new_window(screen: Any, gun_bits: int, **options: Any) -> Any:
    config = gl.Config(  # type: ignore[abstract]
        major_version=3,
        minor_version=3,
        double_buffer=True,
        red_size=gun_bits,
        green_size=gun_bits,
        blue_size=gun_bits,
    )
    try:
        return pyglet.window.Window(screen=screen, config=config, caption="natstim", **options)
    except pyglet.window.WindowException, gl.ContextException, gl.ConfigException:
        raise DeviceError(
            f"The screen offers no OpenGL 3.3 framebuffer with {gun_bits} bits per gun. Install "
            f"the card's driver (or libgl1-mesa-dri); X needs a depth of {3 * gun_bits}."
        ) from None


def describe(screens: Sequence[Any], screen: Any) -> str:
    place = f"{screens.index(screen)}: {screen.width}×{screen.height} at {screen.x},{screen.y}"
    x_screen = getattr(screen.display, "x_screen", 0)
    return f"{place} of X screen {x_screen}" if x_screen else place


def choose_screen(screens: Sequence[Any], number: int) -> Any:
    if number >= len(screens):
        found = "; ".join(describe(screens, screen) for screen in screens)
        raise DeviceError(f"The rig file asks for screen {number}. The screens found are {found}.")
    return screens[number]


def check_landing(screens: Sequence[Any], wanted: Any, corner: tuple[int, int]) -> None:
    """A window manager may put the window on another screen than the one asked for."""
    landed = min([wanted, *screens], key=lambda one: math.dist(corner, (one.x, one.y)))
    if landed is not wanted:
        raise DeviceError(
            f"The window opened on screen {describe(screens, landed)}, not on screen "
            f"{describe(screens, wanted)}. Make that one primary, or run with no window manager."
        )


class Window(Surface):
    flip_method = "finish"
    _mouse: tuple[float, float] | None = None

    def __init__(self, settings: RigSettings, data: Path, clock: Clock | None = None) -> None:
        self._settings, self._clock = settings, clock or Clock()
        self._awake_at = -math.inf
        self._keys: list[str] = []
        self._undo = ExitStack()
        self._tables = GammaTables(data)

    def survey(self) -> None:
        self._find_screens()
        self._tables.restore()

    def open(self, encoding: Encoding) -> None:
        settings = self._settings
        screens, screen = self._find_screens()
        self._tables.restore()
        width, height = settings.resolution or self.found.size
        if settings.fullscreen and (width, height) != self.found.size:
            raise DeviceError(
                f"The rig file says resolution = [{width}, {height}], but screen "
                f"{self.found.screen} differs. Set the video mode, or correct the file."
            )
        with ExitStack() as undo:
            size = (
                {"fullscreen": True} if settings.fullscreen else {"width": width, "height": height}
            )
            self._window = window = new_window(
                screen, encoding.gun_bits, vsync=settings.vsync, **size
            )
            undo.callback(window.close)
            self._desktop = desktop = DESKTOPS[sys.platform](window, settings, undo)
            window.push_handlers(
                on_key_press=self._on_key_press,
                on_close=self._on_close,
                on_mouse_motion=self._on_mouse,
                on_mouse_drag=self._on_mouse,
                on_mouse_enter=self._on_mouse,
            )
            window.set_mouse_visible(False)
            if not settings.fullscreen and settings.screen is not None:
                window.set_location(screen.x, screen.y)
            _wait_for_size(window, self.found.size)
            if settings.fullscreen or settings.screen is not None:
                check_landing(screens, screen, window.get_location())
            undo.callback(self._tables.restore)
            if encoding.high_bit or "pixel" in settings.markers:
                desktop.pass_pixels_unchanged()
            self._timer = desktop.flip_timer(self._clock)
            self.flip_method, self.page_flips = self._timer.method, None
            config, mode = window.config, screen.get_mode()
            obstacles = desktop.flip_obstacles(screens, self._timer)
            if _is_scaled(screen) and sys.platform == "linux":
                obstacles.append("The picture is scaled or rotated: turn that off in xrandr.")
            self.found = SurfaceInfo(
                size=window.get_framebuffer_size(),
                screen_size=self.found.screen_size,
                screen=self.found.screen,
                renderer=window.context.get_info().get_renderer(),
                gun_bits=(config.red_size, config.green_size, config.blue_size),
                scaled=bool(config.samples) or _is_scaled(screen),
                mirrored=is_mirrored(screens, screen),
                mode_hz=(mode and mode.rate) or None,
                flip_obstacles=tuple(obstacles),
            )
            self.try_gamma_table(settings.gamma_table or self._tables.choose(self.found.renderer))
            self._keys.clear()
            self._undo = undo.pop_all()

    def new_canvas(self, encoding: Encoding) -> Renderer:
        return Renderer(encoding, *self.found.size, off_screen=False)

    def swap(self) -> Retrace | None:
        retrace = self._timer.swap()
        self.flip_method, self.page_flips = self._timer.method, self._timer.page_flips
        return retrace

    def try_gamma_table(self, name: IdentityTable) -> None:
        crtc = getattr(self._window.screen, "crtc_id", None)
        # Of two monitors with one picture, only the rig file can say which the observer sees.
        is_known = not self.found.mirrored or self._settings.screen is not None
        loaded = crtc is not None and is_known and self._tables.set_identity(crtc, name)
        self.found = replace(
            self.found, identity_gamma_table=loaded, gamma_table=name if loaded else None
        )

    def keep_gamma_table(self) -> None:
        if self.found.gamma_table:
            self._tables.keep(self.found.renderer, self.found.gamma_table)

    def take_keys(self) -> list[str]:
        self._window.dispatch_events()
        if (now := time.monotonic()) - self._awake_at > 1:
            self._awake_at = now
            self._desktop.stay_awake()
        pressed, self._keys = self._keys, []
        return pressed

    def mouse(self) -> tuple[float, float]:
        return self._mouse or super().mouse()

    def show_mouse(self, visible: bool) -> None:
        self._window.set_mouse_visible(visible)

    def close(self) -> None:
        self._undo.close()

    def _find_screens(self) -> tuple[list[Any], Any]:
        """Monitors come and go, so they are listed anew for each window."""
        try:
            display = pyglet.display.get_display()
        except Exception as error:  # Each platform has its own class.
            raise NoScreenError(
                f"There is no screen to draw on ({error}). Start the X server and set DISPLAY to "
                "its name, or pass --simulate to draw off screen."
            ) from None
        if sys.platform == "linux":
            from pyglet.libs.x11 import xlib

            # pyglet lists the monitors of the X screen in DISPLAY, but opens windows on screen 0.
            display.x_screen = xlib.XDefaultScreen(display._display)  # type: ignore[attr-defined]
        default, screens = display.get_default_screen(), display.get_screens()
        if (number := self._settings.screen) is None:
            number = [one.get_display_id() for one in screens].index(default.get_display_id())
        screen = choose_screen(screens, number)
        ratio = _pixels_per_point(screen)
        whole = round(screen.width * ratio), round(screen.height * ratio)
        width, height = self._settings.resolution or whole
        size = whole if self._settings.fullscreen else (round(width * ratio), round(height * ratio))
        self.found = SurfaceInfo(size, whole, describe(screens, screen))
        return screens, screen

    def _on_key_press(self, symbol: int, modifiers: int) -> bool:
        self._keys.append(self._desktop.key_name(symbol))
        return True

    def _on_mouse(self, x: float, y: float, *_: object) -> None:
        self._mouse = x, self.found.size[1] - y

    def _on_close(self) -> bool:
        self._keys.append("escape")
        return True


def _wait_for_size(window: Any, size: tuple[int, int]) -> None:
    """A window manager may make the window fullscreen only after it has shown it."""
    give_up = time.monotonic() + 2
    window.dispatch_events()
    while window.get_framebuffer_size() != size and time.monotonic() < give_up:
        time.sleep(0.01)
        window.dispatch_events()


def _pixels_per_point(screen: Any) -> float:
    """Only macOS measures screens and windows in anything but device pixels."""
    return float(screen.get_scale()) if sys.platform == "darwin" else 1.0


def _is_scaled(screen: Any) -> bool:
    if not hasattr(screen, "crtc_id"):
        return _pixels_per_point(screen) != 1
    mode = screen.get_mode()
    return mode is not None and (mode.width, mode.height) != (screen.width, screen.height)
