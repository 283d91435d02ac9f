"""A graphics driver with a vertical blank, under a real window, on a simulated clock.

It follows Mesa's loader_dri3_helper.c and the X server's Present extension. A swap is only
queued, for the first retrace that no earlier swap has taken. Drawing takes any idle buffer, and
waits only if there is none. A buffer is idle once a later one is on the screen.
"""

import ctypes
import math
import struct
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import numpy as np

FLIP, COPY = 0x8182, 0x8181
EXTENSIONS = b"GLX_ARB_create_context GLX_INTEL_swap_event GLX_OML_sync_control"


class Driver:
    def __init__(self, clock, hz=85, buffers=3, extensions=EXTENSIONS, kind=FLIP, stamps=True):
        self.clock, self.hz, self._buffers, self._kind = clock, hz, buffers, kind
        self._extensions, self._stamps = ctypes.create_string_buffer(extensions), stamps
        self._events_for, self._lateness = None, np.random.default_rng(0)
        self.retraces = []
        """At which retrace each swap reached the screen."""

    def shown_at(self, swap):
        return self.retraces[swap] / self.hz

    @contextmanager
    def installed(self):
        from pyglet import gl
        from pyglet.gl import glx, glxext_arb

        with ExitStack() as patches:
            for module, name, stand_in in (
                (glx, "glXQueryExtensionsString", lambda display, screen: self._extensions),
                (glx, "glXSelectEvent", self._select),
                (glx, "glXSwapBuffers", self._swap),
                (glxext_arb, "glXWaitForSbcOML", self._wait_for_swaps),
                (gl, "glFinish", self._wait_for_buffer),
            ):
                patches.enter_context(patch.object(module, name, stand_in))
            yield self

    def _select(self, display, drawable, mask):
        self._events_for = drawable if mask & 0x04000000 else None

    def _swap(self, display, drawable):
        self._wait_for_buffer()
        after_last = self.retraces[-1] + 1 if self.retraces else 0
        self.retraces.append(max(math.floor(self.clock.now() * self.hz) + 1, after_last))

    def _wait_for_buffer(self):
        # One buffer is on the screen, and each queued swap holds another.
        if len(self.retraces) >= self._buffers - 1:
            self._wait_until(self.shown_at(1 - self._buffers))

    def _wait_for_swaps(self, display, drawable, target, microseconds, retrace, swaps):
        swap = (target or len(self.retraces)) - 1
        self._wait_until(self.shown_at(swap))
        microseconds._obj.value = round(1e6 * self.shown_at(swap)) if self._stamps else 0
        retrace._obj.value, swaps._obj.value = self.retraces[swap], swap + 1
        if self._events_for == drawable:
            self._send_event(display, drawable)
        return 1

    def _send_event(self, display, drawable):
        """Into Xlib's real queue, laid out as GLXBufferSwapComplete is in GL/glx.h."""
        from pyglet.gl import glx
        from pyglet.libs.x11 import xlib

        first, event = ctypes.c_int(), xlib.XEvent()
        glx.glXQueryExtension(display, ctypes.byref(ctypes.c_int()), ctypes.byref(first))
        fields = first.value + 1, 0, 0, 0, drawable, self._kind, 0, 0, 0
        struct.pack_into("iLiPLiqqq", event, 0, *fields)
        xlib.XPutBackEvent(display, ctypes.byref(event))

    def _wait_until(self, moment):
        """The scheduler wakes a process up to a millisecond late."""
        if moment > self.clock.now():
            self.clock.sleep(moment - self.clock.now() + self._lateness.uniform(1e-5, 1e-3))
