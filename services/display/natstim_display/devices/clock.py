"""Time, which everything else is handed."""

import time


class Clock:
    """Seconds on the host's steadiest counter."""

    def now(self) -> float:
        return time.perf_counter()

    def sleep(self, seconds: float) -> None:
        time.sleep(max(seconds, 0))

    def nap(self) -> None:
        """The wait between two polls of a device."""
        self.sleep(0.001)

    def since_1970(self, moment: float) -> float:
        return time.time() - (self.now() - moment)
