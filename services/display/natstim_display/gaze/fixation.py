"""Whether the gaze has settled in a trial's windows, and stayed there."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from natstim.errors import DeviceError
from natstim.v1.session_pb2 import GazeWindow
from natstim_display.gaze import GazeSample

LEFT_WINDOW, LONG_BLINK, NO_SAMPLES = "gaze left the window", "long blink", "no gaze samples"
_LONGEST_INTERVAL = 0.1
"""Seconds between two samples of a working tracker, and from a sample to its arrival."""
_STOPPED_SECONDS = 2.0


class GazeLostError(DeviceError):
    """The stream has stopped."""


class BrokenFixation(Exception):
    def __init__(self, kind: str, time: float) -> None:
        self.kind, self.time = kind, time


class _Period(NamedTuple):
    start: float
    window: GazeWindow | None
    waits: bool


class FixationMonitor:
    """Each sample is held to the window of the step in which it was taken, however late it is."""

    def __init__(self) -> None:
        self._periods = [_Period(-math.inf, None, False)]
        self._last_seen = self._last_sample = -math.inf
        self._inside_since = math.inf
        self.settled = False
        """Whether the step that waits for the gaze may end."""

    def begin_step(self, onset: float, window: GazeWindow | None, waits: bool = False) -> None:
        self._periods.append(_Period(onset, window, waits))
        self._inside_since, self.settled = math.inf, False

    def judge(self, samples: Iterable[GazeSample], now: float) -> None:
        """Raises `BrokenFixation`, or `GazeLostError` in a step that waits for the gaze."""
        for sample in samples:
            self._judge(sample)
            self._last_sample = sample.time
            if not math.isnan(sample.eccentricity_deg):
                self._last_seen = sample.time
        latest = self._periods[-1]
        if latest.waits and now - max(self._last_sample, latest.start) > _STOPPED_SECONDS:
            raise GazeLostError("The gaze stream has stopped. Check the eye tracker.")
        # Samples of the last moments may still be on their way.
        self._check_unseen(now - _LONGEST_INTERVAL, NO_SAMPLES)

    def _judge(self, sample: GazeSample) -> None:
        time, eccentricity = sample
        self._check_unseen(time, LONG_BLINK if math.isnan(eccentricity) else NO_SAMPLES)
        _, window, waits = self._period_at(time)
        if window is None:
            return
        if not waits:
            if eccentricity > window.radius_deg:
                raise BrokenFixation(LEFT_WINDOW, time)
        elif self._periods[-1].start <= time:
            inside = eccentricity <= window.radius_deg
            if not inside or time - self._last_sample > _LONGEST_INTERVAL:
                self._inside_since = math.inf
            if inside:
                self._inside_since = min(self._inside_since, time)
            self.settled = time - self._inside_since >= window.settle_ms / 1000

    def _check_unseen(self, until: float, kind: str) -> None:
        """The eye was not seen from the last good sample until then. Only held steps count."""
        unseen, end = 0.0, until
        for start, window, waits in reversed(self._periods):
            if start >= end:
                continue
            if window is not None and not waits:
                unseen += end - max(start, self._last_seen)
                allowed = window.blink_ms / 1000
                if unseen > (allowed if kind == LONG_BLINK else max(allowed, _LONGEST_INTERVAL)):
                    raise BrokenFixation(kind, end)
            if start <= self._last_seen:
                return
            end = start

    def _period_at(self, time: float) -> _Period:
        return next(period for period in reversed(self._periods) if period.start <= time)
