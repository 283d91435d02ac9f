"""One trial on the simulated screen, with flips and presses that a test scripts."""

import math

from natstim.experiment.wording import Text
from natstim.v1.display_pb2 import Status
from natstim_display.responses import Press
from natstim_display.responses.keyboard import Keyboard
from natstim_display.session.control import SessionControl
from natstim_display.session.presenter import TrialPresenter
from natstim_display.trial import events


class ScriptedBox(Keyboard):
    """A box with a timer, whose presses are given in seconds from stimulus onset."""

    onset = math.inf

    def poll(self, keys):
        due = [press for press in self.script if self.onset + press[1] <= self.clock.now()]
        self.script = self.script[len(due) :]
        return [Press(button, self.clock.now(), self.onset + at) for button, at in due]


class ScriptedTrial:
    def __init__(self, apparatus, trial, presses=(("left", 5),), delays=None, on_flip=None):
        """`delays` holds up flips, by their number from onset, for so many seconds."""
        self.apparatus, self.screen = apparatus, apparatus.screen
        self.box = apparatus.responses = ScriptedBox(apparatus.settings, apparatus.clock)
        self.box.script = list(presses)
        self.shown, self._first = [], math.inf
        # With no simulated observer.
        apparatus.events = events.EventStream()
        apparatus.events.subscribe(self._note_onset)
        if apparatus.markers.outputs:
            apparatus.events.subscribe(apparatus.markers)
        apparatus.take_screen(demo=False)
        self.control = SessionControl(Status())
        self.presenter = TrialPresenter(apparatus, self.control, Text())
        self.presenter.load(*trial)
        self.present = self.presenter.present
        swap = self.screen.surface.swap

        def watched_swap():
            apparatus.clock.sleep((delays or {}).get(len(self.shown) - self._first, 0))
            self.shown.append(self.screen.scene)
            if on_flip:
                on_flip(self)
            swap()

        self.screen.surface.swap = watched_swap

    def strengths(self):
        """Of the first texture, in each frame that has it."""
        textures = ([quad for quad in scene.quads if quad.slot == 0] for scene in self.shown)
        return [quads[0].strength for quads in textures if quads]

    def _note_onset(self, event):
        if isinstance(event, events.StepShown) and event.step.boxes and self._first == math.inf:
            self.box.onset, self._first = event.time, len(self.shown) - 1
