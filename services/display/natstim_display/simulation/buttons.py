"""The buttons that the simulated observer presses."""

from collections.abc import Sequence

from natstim_display.responses import Press, ResponseDevice, numbered


class SimulatedButtons(ResponseDevice):
    name = "simulated observer"
    all_buttons = numbered(9)[9]
    _planned: Press | None = None

    def buttons(self, count: int, square: bool = False) -> Sequence[str]:
        return self.all_buttons[:count]

    def plan(self, press: Press | None) -> None:
        """Press a button when its time has come. It replaces any press that is still to come."""
        self._planned = press

    def poll(self, keys: Sequence[str]) -> list[Press]:
        press, now = self._planned, self.clock.now()
        if press is None or now < press.time:
            return []
        self._planned = None
        return [Press(press.button, now)]
