"""A clock that jumps to the next moment that matters."""

import time

from natstim_display.devices.clock import Clock


class SimulatedClock(Clock):
    def __init__(self, speed: float | None = None) -> None:
        """`speed` is the most simulated seconds to a real one; by default there is no limit."""
        self._speed = speed
        self._now = 0.0
        self._start = time.time()
        self._owed = 0.0

    def now(self) -> float:
        return self._now

    def sleep(self, seconds: float) -> None:
        if seconds > 0:
            self._now += seconds
            if self._speed:
                self._owed += seconds / self._speed
                # The system cannot sleep for microseconds.
                if self._owed > 0.002:
                    time.sleep(self._owed)
                    self._owed = 0

    def nap(self) -> None:
        self.sleep(0.02)

    def since_1970(self, moment: float) -> float:
        return self._start + moment
