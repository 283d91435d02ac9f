"""The loop that shows a timeline, frame by frame, and takes the answers. It knows no task."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from natstim.errors import DeviceError
from natstim.experiment import markers
from natstim_display.gaze.fixation import BrokenFixation, FixationMonitor
from natstim_display.responses import Press
from natstim_display.screen.scenes import Scene
from natstim_display.session.control import Command
from natstim_display.session.frame_driver import FrameDriver, Interrupted
from natstim_display.trial import events
from natstim_display.trial.attempt_log import MAX_EVENTS, AttemptLog, Incident, ShownStep
from natstim_display.trial.timeline import PlannedStep, Timeline

ABSENT_SECONDS = 600
"""A question left this long with no answer pauses the session."""
UNSETTLED_SECONDS = 30
"""So does a gaze that will not settle for this long, as when the tracker needs calibrating."""
EARLY_PRESS = "early press"


@contextmanager
def no_collection() -> Iterator[None]:
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


class Player:
    """Plays one attempt. Its pictures must be on the graphics card already."""

    def __init__(self, driver: FrameDriver, timeline: Timeline, quiet_at: float | None) -> None:
        """`quiet_at` is when the last tone will be over, if one is sounding."""
        self._driver, self._timeline, self._quiet_at = driver, timeline, quiet_at
        self._apparatus = apparatus = driver.apparatus
        self._clock, self._publish = apparatus.clock, apparatus.events.publish
        self._gaze = apparatus.gaze if timeline.needs_gaze else None
        self._monitor = FixationMonitor()
        self._log = AttemptLog(timeline)
        self._buttons = {button for step in timeline.steps for button in step.choices}
        self._pressed_early = False
        self._keeps_beat = False

    def play(self, steps: Sequence[PlannedStep]) -> AttemptLog:
        """However it ends, the screen is left blank.

        Raises what `FrameDriver.poll` raises, unless the scored question has its answer by then.
        """
        log, steps = self._log, [step for step in steps if step.length != 0]
        with no_collection():
            try:
                for step in steps:
                    shown = ShownStep(step, len(log.flips))
                    log.steps.append(shown)
                    try:
                        self._play_step(shown)
                    finally:
                        shown.end = len(log.flips)
                    if step.choices and not shown.press:
                        break
                    if step.choices and step is not steps[-1]:
                        # This frame tells one question from the next, and carries a pixel marker.
                        self._flip(step.cleared)
            except BrokenFixation as broken:
                log.broken_fixation = True
                log.incidents.append(Incident(broken.kind, broken.time))
            except Interrupted, DeviceError:
                # The answer stands. The pause or the lost device is met again at the next poll.
                if not any(shown.press for shown in log.steps):
                    raise
            finally:
                self._flip(self._timeline.blank)
        return log

    def _play_step(self, shown: ShownStep) -> None:
        step, frame = shown.step, 0
        onset = self._flip(scene := step.scene(0), step.step.marker)
        self._publish(events.StepShown(onset, step))
        waits_for_gaze = step.length is None and not step.choices
        self._monitor.begin_step(onset, step.gaze, waits_for_gaze)
        while True:
            if frame == step.ramp:
                self._publish(events.FullStrength(step))
            frame += 1
            # Read before the poll, so that no press within the deadline is missed.
            elapsed = self._clock.now() - onset
            self._poll(shown, onset)
            if frame == step.length or shown.press or elapsed >= step.deadline:
                return
            if waits_for_gaze and self._monitor.settled:
                return
            if step.length is None:
                self._check_presence(elapsed, waits_for_gaze)
            due = step.reminder if self._pressed_early and step.reminder else step.scene(frame)
            # With no flips to wait for, the keyboard is read every millisecond. The second flip
            # ends a pixel marker.
            if step.is_still and frame > 1 and due is scene:
                self._keeps_beat = False
                self._clock.nap()
            else:
                self._flip(scene := due)

    def _flip(self, scene: Scene, marker: int = 0) -> float:
        flip = self._driver.show(scene, marker)
        self._log.flips.append(flip if self._keeps_beat else flip._replace(missed=0))
        self._keeps_beat = True
        return flip.time

    def _poll(self, shown: ShownStep, onset: float) -> None:
        presses = self._driver.poll()
        self._apparatus.markers.check_sending()
        if self._gaze:
            self._monitor.judge(self._gaze.poll(), self._clock.now())
        for press in presses:
            if not shown.press:
                self._take(press, shown, onset)
        if self._quiet_at is not None and self._clock.now() >= self._quiet_at:
            self._quiet_at = None
            if not shown.step.boxes:
                self._apparatus.speaker.rest()

    def _take(self, press: Press, shown: ShownStep, onset: float) -> None:
        step, log = shown.step, self._log
        if step.choices and press.time >= onset:
            if press.button in step.choices and press.time - onset <= step.deadline:
                shown.press, self._pressed_early = press, False
                is_first = step is self._timeline.question
                code = markers.FIRST_RESPONSE if is_first else markers.FIRST_RATING
                self._publish(events.Responded(press.time, code + step.choices[press.button]))
        elif press.button in self._buttons and press.time >= log.flips[0].time:
            self._pressed_early = True
            if len(log.incidents) < MAX_EVENTS:
                log.incidents.append(Incident(EARLY_PRESS, press.time, press.button))

    def _check_presence(self, elapsed: float, waits_for_gaze: bool) -> None:
        limit = UNSETTLED_SECONDS if waits_for_gaze else ABSENT_SECONDS
        if elapsed > limit:
            what = "The gaze did not settle" if waits_for_gaze else "There was no answer"
            self._driver.control.ask(Command.ESCAPE, f"{what} in {limit} seconds.")
