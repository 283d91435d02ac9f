"""Lab Streaming Layer, which is loaded only when the rig file asks for it."""

from typing import Any

from natstim.errors import DeviceError
from natstim_display.devices.clock import Clock


def load_lsl() -> Any:
    try:
        import pylsl
    except ImportError, RuntimeError:  # pylsl raises the second if it finds no liblsl.
        raise DeviceError(
            'Lab Streaming Layer needs pylsl and its liblsl. In the clone: pip install ".[lsl]"'
        ) from None
    return pylsl


def lsl_clock_lead(clock: Clock) -> float:
    """Seconds by which LSL's clock is ahead of `clock`."""
    # Being held up between the two readings can only make the difference smaller.
    return float(max(load_lsl().local_clock() - clock.now() for _ in range(3)))
