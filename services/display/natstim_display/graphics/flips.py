"""Finding out when a swap of buffers has really happened."""

import ctypes
from ctypes import byref, c_int, c_int64, c_ulong, c_void_p
from importlib import import_module
from typing import Any

from pyglet import gl

from natstim.errors import DeviceError
from natstim_display.devices.clock import Clock
from natstim_display.screen.surface import Retrace

_LEEWAY = 0.002
"""A driver stamps the first line of the picture, and wakes us in the blank just before it."""


class FlipTimer:
    """For a driver with no counters. It is right only if that keeps no queue of frames."""

    method = "finish"
    reports_page_flips = False
    page_flips: bool | None = None
    """Whether the last swap was a page flip; None if the driver does not say."""

    def __init__(self, window: Any, clock: Clock) -> None:
        self._window, self._clock = window, clock

    def swap(self) -> Retrace | None:
        self._window.flip()
        # The swap is only asked for. Drawing into the new back buffer waits until it is done.
        gl.glEnable(gl.GL_SCISSOR_TEST)
        gl.glScissor(0, 0, 1, 1)
        gl.glClear(gl.GL_COLOR_BUFFER_BIT)
        gl.glDisable(gl.GL_SCISSOR_TEST)
        gl.glFinish()
        return None


class _SwapEvent(ctypes.Structure):
    _fields_ = (
        *(("type", c_int), ("serial", c_ulong), ("sent", c_int), ("display", c_void_p)),
        *(("drawable", c_ulong), ("kind", c_int)),
    )


class CounterTimer(FlipTimer):
    """Mesa queues frames, so only its counters (GLX_OML_sync_control) tell when one is up."""

    def __init__(self, window: Any, clock: Clock, has_events: bool) -> None:
        from pyglet.gl import glxext_arb
        from pyglet.libs.x11 import xlib

        super().__init__(window, clock)
        self.method, self.reports_page_flips = "counters", has_events
        self._glx, self._xlib = glxext_arb, xlib
        self._display, self._drawable = window.context.x_display, window.context.glx_window
        if has_events:
            glx, first_event = import_module("pyglet.gl.glx"), c_int()
            glx.glXQueryExtension(self._display, byref(c_int()), byref(first_event))
            self._event_type = first_event.value + 1
            mask = glxext_arb.GLX_BUFFER_SWAP_COMPLETE_INTEL_MASK
            glx.glXSelectEvent(self._display, self._drawable, mask)

    def swap(self) -> Retrace:
        asked = self._clock.now()
        self._window.flip()
        microseconds, retraces = c_int64(), c_int64()
        # A target of 0 waits for every swap so far, which also keeps the queue empty.
        if not self._glx.glXWaitForSbcOML(
            self._display, self._drawable, 0, byref(microseconds), byref(retraces), byref(c_int64())
        ):
            raise DeviceError("The graphics driver has stopped reporting flips. Restart X.")
        now, stamp = self._clock.now(), microseconds.value / 1e6
        # Some drivers give zeros, or another clock's time. The wait's end then stands in.
        is_sound = asked - _LEEWAY <= stamp <= now + _LEEWAY
        self._take_events()
        self.method = "copied" if self.page_flips is False else "counters" if is_sound else "wait"
        return Retrace(stamp if is_sound else now, retraces.value or None)

    def _take_events(self) -> None:
        event = self._xlib.XEvent()
        while self.reports_page_flips and self._xlib.XCheckTypedEvent(
            self._display, self._event_type, byref(event)
        ):
            kind = _SwapEvent.from_buffer(event).kind
            self.page_flips = kind == self._glx.GLX_FLIP_COMPLETE_INTEL
