"""Everything that touches OpenGL. Only the main thread may call it."""

import signal
import sys

from natstim.errors import DeviceError


def load_opengl(off_screen: bool) -> None:
    """Call before importing this package's modules: pyglet reads its options once."""
    import pyglet

    pyglet.options.debug_gl = False
    pyglet.options.shadow_window = False
    pyglet.options.headless = off_screen and sys.platform == "linux"
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        import pyglet.app
        import pyglet.gl
        import pyglet.window
    except ImportError as error:
        raise DeviceError(
            f"OpenGL is missing ({error}). On Debian: apt install libgl1 libegl1 libgl1-mesa-dri"
        ) from None
    # On macOS pyglet puts in handlers that end the process at once, with no orderly stop.
    for number, handler in handlers.items():
        if signal.getsignal(number) is not handler:
            signal.signal(number, handler)
