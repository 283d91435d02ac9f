"""Refusing sizes and durations that a screen would round too far from what is asked."""

import math
from collections.abc import Sequence
from itertools import dropwhile

from natstim.errors import InputError
from natstim.sessions.frames import frames_of
from natstim.v1.session_pb2 import Presentation
from natstim_display.screen.geometry import Geometry
from natstim_display.trial.layout import Size, block_side


class RoundingError(InputError):
    """`advice` changes the protocol, so it applies only before a session is stored."""

    def __init__(self, cause: str, advice: str) -> None:
        super().__init__(f"{cause} {advice}")
        self.cause = cause


def check_sizes(presentation: Presentation, sizes: Sequence[Size], geometry: Geometry) -> None:
    for item in (item for step in presentation.steps for item in step.items if not item.smooth):
        size, asked = sizes[item.texture], item.size_deg
        side = block_side(geometry, item, size)
        shown = geometry.degrees(max(1, side) * size.width)
        if not side or _too_far(shown, asked, presentation):
            sides = _neighbours(geometry.pixels(asked) / size.width)
            near = " or ".join(f"{geometry.degrees(one * size.width):.2f}°" for one in sides)
            raise RoundingError(
                f"A texture {size.width} pixels wide would be {shown:.2f}° on this screen, not "
                f"{asked:g}°, since each of its pixels is a block of whole screen pixels.",
                f'Make it {near}, or resample it with scaling = "smooth".',
            )


def check_durations(presentation: Presentation, hz: float) -> None:
    """The steps before the first texture are no part of the stimulus, and may be rounded freely."""
    for step in dropwhile(lambda step: not step.items, presentation.steps):
        asked = step.duration_ms
        shown = 1000 * frames_of(asked, hz, at_least=int(bool(step.items))) / hz
        if asked and _too_far(shown, asked, presentation):
            near = " or ".join(f"{1000 * one / hz:.1f}" for one in _neighbours(asked * hz / 1000))
            raise RoundingError(
                f"The step {step.name!r} would last {shown:.1f} ms at {hz:.0f} Hz, not {asked:g} "
                "ms, since a screen shows whole frames.",
                f"Make it {near} ms.",
            )


def _too_far(shown: float, asked: float, presentation: Presentation) -> bool:
    return 0 < presentation.tolerance * asked < abs(shown - asked)


def _neighbours(value: float) -> list[int]:
    return sorted({max(1, math.floor(value)), max(1, math.ceil(value))})
