"""The simulated observer's eyes."""

from natstim.common.settings import Settings
from natstim_display.gaze import GazeSample, GazeSource


class SteadyGaze(GazeSource[Settings]):
    """It never leaves the centre of the screen."""

    name = "simulated"

    def poll(self) -> list[GazeSample]:
        return [GazeSample(self.clock.now(), 0.0)]
