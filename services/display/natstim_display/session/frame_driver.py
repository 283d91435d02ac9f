"""The two things that happen in every frame of a session: a flip, and a look at the devices."""

from natstim_display.apparatus import Apparatus
from natstim_display.responses import Press
from natstim_display.screen.scenes import Scene
from natstim_display.session.control import Command, SessionControl


class Interrupted(Exception):
    """Someone has asked for the session to be paused or stopped."""


class FrameDriver:
    def __init__(self, apparatus: Apparatus, control: SessionControl) -> None:
        self.apparatus, self.control = apparatus, control
        self.show = apparatus.show

    def hold(self, scene: Scene, frames: int) -> None:
        for _ in range(frames):
            self.show(scene)
            self.poll()

    def poll(self) -> list[Press]:
        """Raises `Interrupted`, or `DeviceError` if the response box is gone."""
        presses = self.apparatus.responses.poll(self.take_keys())
        self.check_command()
        return presses

    def take_keys(self) -> list[str]:
        keys = self.apparatus.screen.surface.take_keys()
        for key in keys:
            if key == "escape":
                self.control.escape()
        return keys

    def check_command(self) -> None:
        if self.control.command is not Command.RUN:
            raise Interrupted
