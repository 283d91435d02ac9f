"""What pyglet does not ask an X server: gamma tables, outputs' settings and the keyboard's map."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import POINTER, byref, c_char_p, c_int, c_long, c_ulong, c_ushort, c_void_p

from natstim.errors import DeviceError

Table = list[list[int]]
"""Red, green and blue ramps of 16-bit entries."""

_ATOM = c_ulong(4)
"""The type of a property whose value is a name."""


class _Gamma(ctypes.Structure):
    _fields_ = (("size", c_int), ("ramps", POINTER(c_ushort) * 3))


class XServer:
    """A connection of its own. RandR numbers each output, and its controller (CRTC)."""

    def __init__(self, name: str) -> None:
        self._x11, self._randr = ctypes.CDLL("libX11.so.6"), ctypes.CDLL("libXrandr.so.2")
        x11, randr = self._x11, self._randr
        x11.XOpenDisplay.restype = c_void_p
        for call in (x11.XInternAtom, x11.XGetSelectionOwner, x11.XkbKeycodeToKeysym):
            call.restype = c_ulong
        randr.XRRGetCrtcGamma.restype = randr.XRRAllocGamma.restype = POINTER(_Gamma)
        self._server = c_void_p(x11.XOpenDisplay(c_char_p(name.encode())))
        if not self._server:
            raise DeviceError(f"Cannot reach the X server {name!r}.")
        self.screen: int = x11.XDefaultScreen(self._server)

    def close(self) -> None:
        self._x11.XCloseDisplay(self._server)

    def size(self) -> tuple[int, int]:
        """Of the whole X screen, which may span several monitors."""
        where = self._server, self.screen
        return self._x11.XDisplayWidth(*where), self._x11.XDisplayHeight(*where)

    def is_behind_wayland(self) -> bool:
        unused = [byref(c_int()) for _ in range(3)]
        return bool(self._x11.XQueryExtension(self._server, b"XWAYLAND", *unused))

    def has_compositor(self) -> bool:
        selection = self.atom(f"_NET_WM_CM_S{self.screen}")
        return bool(self._x11.XGetSelectionOwner(self._server, c_ulong(selection)))

    def stay_awake(self) -> None:
        """Count as activity, for the screensaver and for power saving."""
        self._x11.XResetScreenSaver(self._server)
        self._x11.XFlush(self._server)

    def keysyms(self, keycode: int) -> list[int]:
        """What the key types unshifted, in each of the keyboard's layouts."""
        return [self._x11.XkbKeycodeToKeysym(self._server, keycode, group, 0) for group in range(4)]

    def gamma(self, crtc: int) -> Table:
        gamma = self._randr.XRRGetCrtcGamma(self._server, c_ulong(crtc))
        if not gamma:
            return [[], [], []]
        table = [ramp[: gamma.contents.size] for ramp in gamma.contents.ramps]
        self._randr.XRRFreeGamma(gamma)
        return table

    def set_gamma(self, crtc: int, table: Table) -> None:
        gamma = self._randr.XRRAllocGamma(len(table[0]))
        for ramp, entries in zip(gamma.contents.ramps, table, strict=True):
            for index, entry in enumerate(entries):
                ramp[index] = entry
        self._randr.XRRSetCrtcGamma(self._server, c_ulong(crtc), gamma)
        self._randr.XRRFreeGamma(gamma)
        self._x11.XSync(self._server, False)

    def atom(self, name: str) -> int:
        return int(self._x11.XInternAtom(self._server, name.encode(), False))

    def output_setting(self, output: int, name: str) -> int | None:
        """The atom that is a setting's value, or None if the driver has no such setting."""
        value, count = POINTER(c_ulong)(), c_ulong()
        self._randr.XRRGetOutputProperty(
            *(self._server, c_ulong(output), c_ulong(self.atom(name))),
            *(c_long(0), c_long(1), False, False, _ATOM),
            *(byref(c_ulong()), byref(c_int()), byref(count), byref(c_ulong()), byref(value)),
        )
        atom = value[0] if count.value else None
        self._x11.XFree(value)
        return atom

    def set_output(self, output: int, name: str, atom: int) -> None:
        where = self._server, c_ulong(output), c_ulong(self.atom(name))
        self._randr.XRRChangeOutputProperty(*where, _ATOM, 32, 0, byref(c_ulong(atom)), 1)
        self._x11.XSync(self._server, False)


@contextmanager
def x_server(name: str) -> Iterator[XServer]:
    server = XServer(name)
    try:
        yield server
    finally:
        server.close()
