"""The display's share of the processor."""

import ctypes
import os
import sys
from contextlib import suppress

NICENESS = -10
_WINDOWS_HIGH = 0x80


def raise_priority() -> None:
    """Go ahead of fitting and exporting on the same PC, if the system allows it.

    Call it before starting threads: on Linux only later ones inherit it.
    """
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetPriorityClass(ctypes.c_void_p(-1), _WINDOWS_HIGH)
    elif os.getpriority(os.PRIO_PROCESS, 0) > NICENESS:
        with suppress(PermissionError):
            os.setpriority(os.PRIO_PROCESS, 0, NICENESS)


def has_priority() -> bool:
    if sys.platform == "win32":
        return bool(ctypes.windll.kernel32.GetPriorityClass(ctypes.c_void_p(-1)) == _WINDOWS_HIGH)
    return os.getpriority(os.PRIO_PROCESS, 0) < 0
