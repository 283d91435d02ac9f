"""From milliseconds to whole frames, and back."""

import math


def frames_of(duration_ms: float, refresh_hz: float, at_least: int = 0) -> int:
    """Halves go up. Give `at_least` = 1 for the duration of a step that has items."""
    return max(at_least, math.floor(duration_ms * refresh_hz / 1000 + 0.5))


def shown_ms(setting: str, asked_ms: float, refresh_hz: float) -> float:
    """What a duration setting comes to on a screen.

    The rate counts as whole, so that its measuring error does not make one level into two.
    """
    has_items = asked_ms > 0 and setting in ("hold_ms", "mask_ms", "feedback_ms")
    return round(1000 * frames_of(asked_ms, refresh_hz, int(has_items)) / round(refresh_hz), 2)


FRAME_SETTINGS = ("ramp_ms", "hold_ms", "gap_ms", "mask_ms", "feedback_ms", "pause_ms")
"""The settings that are rounded to frames."""
