"""VPixx units, through the maker's own library."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, Literal

from natstim.errors import DeviceError

_CLASSES = {
    "datapixx": ("DATAPixx", "DATAPixx2", "DATAPixx3"),
    "viewpixx": ("VIEWPixx3D", "VIEWPixx"),
    "propixx": ("PROPixxCTRL",),
}
"""By the library's module, which is also the rig file's name for the processor."""


def open_unit(family: str | None) -> Any:
    """Each model has a class of its own, which refuses the others. With no family, any will do."""
    with talking():
        failure: Exception = RuntimeError()
        for name in [family] if family in _CLASSES else _CLASSES:
            module = import_module(f"pypixxlib.{name}")
            for model in _CLASSES[str(name)]:
                try:
                    return getattr(module, model)()
                except Exception as error:
                    failure = error
        raise failure


def set_pixel_mode(family: str | None, guns: Literal["RGB", "GB", "B"], on: bool) -> None:
    """While it is on, these guns of each frame's top left pixel set the digital outputs.

    Red is outputs 0 to 7, green 8 to 15 and blue 16 to 23.
    """
    open_unit(family)
    with talking():
        from pypixxlib import _libdpx

        variant = "" if guns == "RGB" else guns
        getattr(_libdpx, f"DPx{'Enable' if on else 'Disable'}DoutPixelMode{variant}")()
        _libdpx.DPxWriteRegCache()


@contextmanager
def talking() -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise DeviceError(
            "VPixx devices need pypixxlib, which comes with VPixx's software. Install it in the "
            "display's environment."
        ) from None
    except Exception as error:  # The library documents no one class for its failures.
        raise DeviceError(
            f"The VPixx unit does not answer ({error}). Check its power and its USB cable, that "
            "VPixx's service vpixx-device-server is running, and that Psychtoolbox is not."
        ) from None
