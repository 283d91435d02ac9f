"""What flip times say about a screen."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from natstim_display.devices.clock import Clock
from natstim_display.screen.geometry import nearest

_SETTLING_FRAMES = 12
_TRIES = 3
_PAUSES, _DEEPEST_QUEUE = 3, 4


class Flip(NamedTuple):
    time: float
    """When the picture appeared, on the host's clock."""
    missed: int
    """How many retraces since the flip before it brought no new picture."""


@dataclass(frozen=True)
class Refresh:
    hz: float
    jitter_ms: float
    """The standard deviation of the intervals that lasted one frame."""
    dropped: int
    frames: int
    queued: bool = False
    """Whether a flip returns while its picture still waits in the driver's queue."""


def intervals(flips: Sequence[float]) -> list[float]:
    return [later - earlier for earlier, later in pairwise(flips)]


def dropped_frames(gaps: Sequence[float], hz: float) -> int:
    """How many retraces went by with no new picture."""
    return sum(nearest(gap * hz) - 1 for gap in gaps if gap * hz >= 1.5)


def measure_refresh(flip: Callable[[], float], clock: Clock, frames: int) -> Refresh | None:
    """None if flips do not wait for a vertical blank.

    Steady flips prove nothing, since a slow renderer is steady too. But only a retrace keeps
    the beat when every other frame is handed in half a period late.
    """
    for _ in range(_TRIES):  # A new window may still be fading in.
        period = statistics.median(intervals([flip() for _ in range(_SETTLING_FRAMES)]))
        if not 1 / 520 < period < 1 / 19:
            continue
        flips = [flip()]
        for frame in range(frames):
            clock.sleep(frame % 2 * period / 2)
            flips.append(flip())
        gaps = intervals(flips)
        steady = [gap for gap in gaps if abs(gap / period - 1) < 0.2]
        if len(steady) >= 0.75 * frames:
            hz = 1 / statistics.fmean(steady)
            jitter, dropped = 1000 * statistics.stdev(steady), dropped_frames(gaps, hz)
            return Refresh(hz, jitter, dropped, frames, _is_queued(flip, clock, hz))
    return None


def _is_queued(flip: Callable[[], float], clock: Clock, hz: float) -> bool:
    """A full queue gives steady flips too, each a frame early. An empty one returns at once.

    So pause until any queue has run dry, hand in a frame between two retraces, and see whether
    the flip waits for the next.
    """
    off_beat = 0
    for _ in range(_PAUSES):
        # These fill any queue again, which puts the last of them on the beat.
        last = [flip() for _ in range(_DEEPEST_QUEUE)][-1]
        clock.sleep(last + (_DEEPEST_QUEUE + 0.4) / hz - clock.now())
        frames = (flip() - last) * hz
        off_beat += abs(frames - nearest(frames)) > 0.2
    return off_beat > _PAUSES / 2
