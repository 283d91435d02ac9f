"""What is on the screen in one frame, as a plain value."""

from typing import NamedTuple

from natstim_display.screen.geometry import Box


class Quad(NamedTuple):
    """A box of luminance `level`, blended by `strength` toward the texture in `slot`."""

    box: Box
    level: float
    slot: int | None = None
    strength: float = 0.0


class Scene(NamedTuple):
    background: float = 0.0
    quads: tuple[Quad, ...] = ()


def ink(background: float) -> float:
    """The luminance of text and fixation: clear against the background, without glare."""
    return background + 0.4 if background < 0.4 else 0.0
