"""The mouse in place of an eye tracker, for piloting."""

from natstim.common.settings import Settings
from natstim_display.gaze import GAZE_SOURCES, GazeSample, GazeSource


@GAZE_SOURCES.register("mouse")
class Mouse(GazeSource[Settings]):
    name = "mouse"
    table_type = Settings

    def connect(self) -> None:
        if self.screen.is_open:
            self.screen.surface.show_mouse(True)

    def poll(self) -> list[GazeSample]:
        eccentricity = self.screen.geometry.eccentricity(*self.screen.surface.mouse())
        return [GazeSample(self.clock.now(), eccentricity)]
